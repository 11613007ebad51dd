"""Starting an extractor from the ready model's weights, with types and labels of its own."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any

import numpy
from numpy import ndarray
from spacy.language import Language
from spacy.training import Example
from spacy.util import load_model, logger
from thinc.api import Model, to_numpy

from ...credits import credit_pipeline
from ...doc import NO_RELATION
from ...errors import RelshiftError
from ...models.entities import index_spans
from ...models.transformer.loading import find_transformers
from ...models.transformer.sources import ENGLISH_ENCODER
from ...saved import READY
from ..candidates import Candidates
from .builder import TargetBuilder

# The ready model reads this many words of the data, and more only for a label that they lack.
_WORDS = 5000
# A label that agrees less with every old one starts afresh.
_MIN_AGREEMENT = 0.1
# What a name that is spelt much alike adds. It decides where the data has too few examples to.
_NAME_MERIT = 0.3
_ALIKE = 0.75


def start_from_ready(
    extractor: Any, builder: TargetBuilder, examples: Iterable[Example], nlp: Language | None
) -> None:
    """Replace an initialised extractor's weights. One with another encoder keeps its own."""
    model = extractor.model
    if not model.has_ref("links"):
        raise RelshiftError("from_ready needs a spacy-relshift.DocumentModel.v1 as the model.")
    if [layer.attrs["name"] for layer in find_transformers(model)] != [ENGLISH_ENCODER]:
        logger.info("The encoder is not the ready model's, so training starts from it alone")
        return
    pipeline = load_model(READY)
    ready: Any = pipeline.get_pipe("relation_extractor")
    if nlp is not None:
        credit_pipeline(nlp, pipeline)
    _copy_shared(model, ready.model)

    candidates, targets = builder.find(builder.take_in(list(_choose(extractor, examples))))
    by_type, by_label = _ask(ready, candidates)
    types = NO_RELATION, *(extractor.entity_labels or extractor.cfg["entity_types"])
    old_types, gold = (
        (NO_RELATION, *ready.entity_labels),
        numpy.equal.outer(candidates.types, types),
    )
    # A type shares a softmax with the others, so it starts as an old one however little they agree.
    nearest = _match(types, old_types, gold, by_type, 0.0)
    if extractor.entity_labels:
        own, old = (m.get_ref("entities").get_ref("classifier") for m in (model, ready.model))
        _inherit(own, old, nearest)
        extractor.cfg["max_width"] = max(extractor.cfg["max_width"], ready.cfg["max_width"])

    labels, old_labels = ((NO_RELATION, *pipe.labels) for pipe in (extractor, ready))
    renamed = [old_types[nearest[types.index(name)]] for name in candidates.types]
    by_label = ready.pairing.shift(candidates._replace(types=renamed), by_label, old_labels, True)
    nearest = _match(labels, old_labels, to_numpy(targets), by_label, _MIN_AGREEMENT)
    own, old = (m.get_ref("classifier").layers[0] for m in (model, ready.model))
    _inherit(own, old, nearest)


def _copy_shared(model: Model, ready: Model) -> None:
    """Copy the weights whose shapes don't depend on the types and labels."""

    def list_layers(model: Model) -> Iterator[Model]:
        entities = model.get_ref("entities")
        heads = entities.layers[0], entities.get_ref("network"), model.get_ref("pairs").layers[0]
        for part in (model.get_ref("tok2vec"), *heads, model.get_ref("links")):
            yield from part.walk()

    for layer, old in zip(list_layers(model), list_layers(ready), strict=True):
        # A head that the extractor has no use for was not initialised.
        for name in filter(layer.has_param, layer.param_names):
            if layer.get_param(name).shape != old.get_param(name).shape:
                raise RelshiftError("from_ready needs the ready model's hidden_width, 256.")
            layer.set_param(name, old.get_param(name).copy())
    (own,), (theirs,) = map(find_transformers, (model, ready))
    own.transformer.load_state_dict(theirs.transformer.state_dict())


def _choose(extractor: Any, examples: Iterable[Example]) -> Iterator[Example]:
    n_words, unseen = 0, set(extractor.labels)
    for example in examples:
        labels = {relation.label for relation in extractor.pairing.get_gold(example.reference)}
        if n_words < _WORDS or labels & unseen:
            yield example
        n_words += len(example)
        unseen -= labels
        if n_words >= _WORDS and not unseen:
            return


def _ask(ready: Any, candidates: Candidates) -> tuple[ndarray, ndarray]:
    """RETURNS (tuple): The probabilities of each argument's old types, and each pair's labels."""
    model, batch = ready.model, candidates.batch
    if not len(batch.pairs):
        by_type = numpy.zeros((len(batch.types), 1 + len(ready.entity_labels)))
        return by_type, ready.runner.classify(None, batch)
    tokens = model.ops.xp.concatenate(model.get_ref("tok2vec").predict(batch.docs))
    spans = model.get_ref("entities").layers[1].predict((tokens, index_spans(batch.arguments)))
    logits = model.get_ref("pairs").predict((tokens, batch))
    return to_numpy(spans), ready.runner.classify(logits, batch)


def _match(
    names: Sequence[str], old_names: Sequence[str], gold: ndarray, scores: ndarray, least: float
) -> dict[int, int]:
    """For each column of `gold`, find the column of `scores` with the best F1, if it is enough."""
    merits = 2 * gold.T @ scores / (gold.sum(axis=0)[:, None] + scores.sum(axis=0) + 1)
    spellings = [name.lower() for name in old_names]
    for row, name in enumerate(names):
        for alike in get_close_matches(name.lower(), spellings, 1, _ALIKE):
            merits[row, spellings.index(alike)] += _NAME_MERIT
    best = enumerate((merits[1:, 1:].argmax(axis=1) + 1).tolist(), 1)
    nearest = {row: column for row, column in best if merits[row, column] >= least}
    for row, column in nearest.items():
        logger.info("'%s' starts as the ready model's '%s'", names[row], old_names[column])
    return {0: 0, **nearest}


def _inherit(classifier: Model, old: Model, nearest: dict[int, int]) -> None:
    weights: Any = classifier.layers[0]
    old_weights: Any = old.layers[0]
    for name in weights.param_names:
        weights.get_param(name)[[*nearest]] = old_weights.get_param(name)[[*nearest.values()]]
