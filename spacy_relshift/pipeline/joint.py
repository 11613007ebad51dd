"""The `joint_extractor` component."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, to_numpy
from thinc.types import Floats2d

from ..doc import get_pairs
from ..doc.arguments import clear_arguments, collect_arguments, has_arguments, set_arguments
from ..errors import RelshiftError
from ..models.batch import TokenBatch
from ..models.entities import Entities, choose_entities, learn_entities
from ..models.relation_model import SecondPass
from ..shift.priors import Priors
from .candidates import Candidates
from .extractor import RelationExtractor
from .suggester import BatchSuggester
from .training.name_swaps import NameSwapper
from .training.targets import AlignedExample

MAX_ENTITY_TOKENS = 40
# Entities nest in the output if this share of those in training overlap another.
_NESTED_SHARE = 0.01


class JointPredictions(NamedTuple):
    """What RelationExtractor predicts, and each Doc's entities, or None if it came with its own."""

    candidates: Candidates
    scores: ndarray
    entities: list[list[Span] | None]


class Reading(NamedTuple):
    """One pass over some Docs.

    certainty (ndarray): (n_arguments,) the probability that each is right.
    """

    tokens: Floats2d
    candidates: Candidates
    vectors: Floats2d
    entities: list[list[Span] | None]
    certainty: ndarray


class JointExtractor(RelationExtractor):
    """Also finds the entities, from the same pass of its encoder, unless a Doc has them already."""

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str = "joint_extractor",
        *,
        entity_threshold: float = 0.4,
        name_swap_rate: float = 0.2,
        **settings: Any,
    ) -> None:
        """
        model (Model): A JointModel.
        entity_threshold (float): The probability above which a span is an entity.
        name_swap_rate (float): The share of entities that training swaps for others of a type.
        settings (Any): As for RelationExtractor.
        """
        super().__init__(vocab, model, name, **settings)
        if not model.has_ref("entities"):
            raise RelshiftError(f"'{name}' needs a spacy-relshift.JointModel.v1 as its model.")
        if not isinstance(self.suggester, BatchSuggester):
            raise RelshiftError(
                f"'{name}' needs a spacy-relshift.PairSuggester.v1 as its suggester."
            )
        if not (0 < entity_threshold < 1 and 0 <= name_swap_rate <= 1):
            raise RelshiftError("entity_threshold and name_swap_rate must be between 0 and 1.")
        self.entity_threshold: float = entity_threshold
        self._swapper: NameSwapper = NameSwapper(name_swap_rate)
        self.cfg.update(entity_labels=[], max_width=1, n_entities=0, n_nested=0)

    @property
    def entity_labels(self) -> tuple[str, ...]:
        """The entity types that it finds."""
        return tuple(self.cfg["entity_labels"])

    def predict(self, docs: Iterable[Doc]) -> JointPredictions:  # type: ignore[override]
        """RETURNS (JointPredictions): The pairs, their raw probabilities, and the entities."""
        reading = self._read(list(docs))
        return JointPredictions(reading.candidates, self._score_reading(reading), reading.entities)

    def _score_reading(self, reading: Reading) -> ndarray:
        scores = self._classify(reading)
        scores[:, 1:] *= self._get_certainty(reading)[:, None]
        real = scores[:, 1:]
        rest = (1 - real).prod(axis=1) if self._is("multilabel") else 1 - real.sum(axis=1)
        scores[:, 0] = numpy.maximum(scores[:, 0], rest)
        return self._correct(scores, to_numpy(reading.vectors), self._is("multilabel"))

    def _classify(self, reading: Reading) -> ndarray:
        return to_numpy(self._classifier.predict(reading.vectors))

    def _get_certainty(self, reading: Reading) -> ndarray:
        """A relation holds only if both of its arguments are right."""
        return reading.certainty[reading.candidates.batch.pairs].prod(axis=1)

    def read_features(self, docs: Iterable[Doc]) -> tuple[Candidates, ndarray]:
        return self.encode(docs)

    def encode(self, docs: Iterable[Doc]) -> tuple[Candidates, ndarray]:
        reading = self._read(list(docs))
        return reading.candidates, to_numpy(reading.vectors)

    def set_annotations(self, docs: Iterable[Doc], predictions: JointPredictions) -> None:  # type: ignore[override]
        docs = list(docs)
        for doc, spans in zip(docs, predictions.entities, strict=True):
            if spans is not None:
                set_arguments(doc, spans, self.spans_key)
        super().set_annotations(docs, predictions[:2])

    def _read(self, docs: list[Doc]) -> Reading:
        self._check_trained()
        batch = TokenBatch(docs)
        tokens = self.model.ops.alloc2f(0, 0)
        found: list[list[Span]] = [[] for _ in docs]
        scores: dict[int, float] = {}
        given = [has_arguments(doc, self.spans_key) or get_pairs(doc) is not None for doc in docs]
        if batch.doc_bounds[-1]:
            tokens = self.model.ops.xp.concatenate(self.model.get_ref("tok2vec").predict(docs))
            if not all(given):
                spans = self.model.get_ref("entities").predict((tokens, batch, self._max_width))
                found = self._to_spans(batch, chosen := self._choose(spans))
                scores = dict(zip(map(id, chain(*found)), chosen.scores.tolist(), strict=True))
        entities = [None if own else spans for own, spans in zip(given, found, strict=True)]
        candidates, entities, certainty = self._pair_up(docs, entities, scores)
        self._warn_of_unseen_types(candidates)
        vectors = self.model.get_ref("pairs").predict((tokens, candidates.batch))
        return Reading(tokens, candidates, vectors, entities, certainty)

    def _pair_up(
        self, docs: list[Doc], entities: list[list[Span] | None], scores: dict[int, float]
    ) -> tuple[Candidates, list[Any], ndarray]:
        """scores (dict[int, float]): The probability of each entity that was found, by its `id`."""
        candidates = self._find(docs, arguments=entities)
        return candidates, entities, numpy.array([scores.get(id(s), 1.0) for s in candidates.spans])

    @property
    def _max_width(self) -> int:
        # New text has longer names than a small corpus does.
        return min(self.cfg["max_width"] + 2, MAX_ENTITY_TOKENS)

    def _choose(self, spans: Any) -> Entities:
        nested = self.cfg["n_nested"] > _NESTED_SHARE * self.cfg["n_entities"]
        return choose_entities(spans, threshold=self.entity_threshold, nested=nested)

    def _to_spans(self, batch: TokenBatch, entities: Entities) -> list[list[Span]]:
        labels = [0, *map(self.vocab.strings.add, self.entity_labels)]
        owners = batch.doc_bounds.searchsorted(entities.places[:, 0], side="right") - 1
        rows = zip(
            owners.tolist(),
            (entities.places - batch.doc_bounds[owners, None]).tolist(),
            entities.types.tolist(),
            strict=True,
        )
        found: list[list[Span]] = [[] for _ in batch.docs]
        for owner, (start, end), column in rows:
            found[owner].append(Span(batch.docs[owner], start, end, labels[column]))
        return found

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        priors: Priors | None = None,
    ) -> None:
        """As for RelationExtractor. The entity types are those in the examples."""
        super().initialize(get_examples, nlp=nlp, labels=labels, priors=priors)
        self.cfg["entity_labels"] = list(self.cfg["entity_types"])
        width = self.model.get_ref("pairs").layers[0].get_dim("token_width")
        X, Y = (self.model.ops.alloc2f(1, n) for n in (width, 1 + len(self.entity_labels)))
        self.model.get_ref("entities").initialize(X=X, Y=Y)

    def _align(self, examples: Iterable[Example]) -> list[AlignedExample]:
        """The arguments are always the gold ones, whatever an earlier component has set."""
        return super()._align(
            Example(clear_arguments(example.x.copy(), self.spans_key), example.y)
            if has_arguments(example.x, self.spans_key)
            else example
            for example in examples
        )

    def _learn(self, examples: Sequence[Example]) -> float:
        aligned = list(map(self._swap_names, self._take_in(examples)))
        batch = TokenBatch([item.doc for item in aligned])
        gold = [collect_arguments(doc, self.spans_key) for doc in batch.docs]
        entities = self._take_in_entities(batch, gold)
        annotated = [has_arguments(example.reference, self.spans_key) for example in examples]
        known = numpy.repeat(annotated, numpy.diff(batch.doc_bounds))
        head, xp = self.model.get_ref("entities"), self.model.ops.xp

        by_doc, backprop = self.model.get_ref("tok2vec").begin_update(batch.docs)
        losses: list[float] = []
        while True:
            tokens = xp.concatenate(by_doc)
            spans, d_tokens, loss = learn_entities(
                head, tokens, batch, self._max_width, entities, known
            )
            if not losses:
                found = self._to_spans(batch, self._choose(spans))
                arguments = list(map(_add_wrong_spans, aligned, gold, found))
                candidates, targets = self._find_targets(aligned, arguments)
                if len(targets) and not self._is("fixed_bias"):
                    self._count(targets)
            if len(targets):
                d_pairs, pair_loss = self._learn_pairs(tokens, candidates, targets)
                d_tokens, loss = d_tokens + d_pairs, loss + pair_loss
            losses.append(loss / len(tokens))
            again = backprop([d_tokens[a:b] for a, b in pairwise(batch.doc_bounds.tolist())])
            if not isinstance(again, SecondPass):
                return losses[0]
            by_doc, backprop = again.run()

    def _swap_names(self, item: AlignedExample) -> AlignedExample:
        return self._swapper(item, self.spans_key)

    def _learn_pairs(
        self, tokens: Floats2d, candidates: Candidates, targets: ndarray
    ) -> tuple[Floats2d, float]:
        """As for entities, the loss is a sum, so that a batch with one pair counts for little."""
        vectors, backprop_pairs = self.model.get_ref("pairs").begin_update(
            (tokens, candidates.batch)
        )
        scores, backprop_classifier = self._classifier.begin_update(vectors)
        d_scores, loss = self.loss(scores, self._to_device(targets))
        return backprop_pairs(backprop_classifier(d_scores * len(targets))), loss * len(targets)

    def _take_in_entities(self, batch: TokenBatch, gold: list[list[Span]]) -> Entities:
        """Learn any new entity types, and how long and how nested entities are."""
        spans = [span for doc_spans in gold for span in doc_spans]
        names = [self.entity_map.get(span.label_) or span.label_ for span in spans]
        labels = self.cfg["entity_labels"]
        if new := sorted(set(names).difference(labels)):
            labels += new
            self.cfg["entity_types"] = sorted({*self.cfg["entity_types"], *new})
            classifier = self.model.get_ref("entities").get_ref("classifier")
            classifier.attrs["resize_output"](classifier, 1 + len(labels))
        places = numpy.array([(span.start, span.end) for span in spans], "int64").reshape(-1, 2)
        places += batch.doc_bounds[:-1].repeat(list(map(len, gold)))[:, None]
        self.cfg["max_width"] = max([self.cfg["max_width"], *map(len, spans)])
        self.cfg["n_entities"] += len(spans)
        self.cfg["n_nested"] += int((places[1:, 0] < places[:-1, 1]).sum())
        types = numpy.array([labels.index(name) + 1 for name in names])
        return Entities(places, types, numpy.ones(len(types)))

    def finish_update(self, sgd: Optimizer) -> None:
        """Update the weights, a pretrained transformer's more slowly than the others."""
        rates = {
            shim.id: layer.attrs["relative_rate"]
            for layer in self.model.walk()
            if "relative_rate" in layer.attrs
            for node in layer.walk()
            for shim in node.shims
        }

        def step(key: tuple[int, str], weights: Any, gradient: Any) -> Any:
            return sgd(key, weights, gradient, lr_scale=rates.get(key[0], 1.0))

        self.model.finish_update(step)  # type: ignore[arg-type]


def _add_wrong_spans(
    item: AlignedExample, gold: list[Span], found: list[Span]
) -> list[Span] | None:
    """Add the spans that the model takes for entities, whose pairs are all negative. Where only
    some pairs are annotated, there is nothing to add."""
    if item.pairs is not None:
        return None
    by_place = {(span.start, span.end): span for span in gold}
    wrong = [span for span in found if (span.start, span.end) not in by_place][: max(len(gold), 3)]
    return sorted([*gold, *wrong], key=lambda span: (span.start, span.end))
