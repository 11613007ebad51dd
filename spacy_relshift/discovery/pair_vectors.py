"""A trained relation extractor's own vectors for the pairs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy
from spacy.language import Language
from spacy.tokens import Span
from spacy.util import minibatch

from ..doc import pair_offsets, set_pairs
from ..entities.roles import get_entity_setters, get_extractors
from ..errors import RelshiftError
from ..progress import progress
from .condense import condense, standardise
from .contexts import Contexts
from .features import Count, Features, Size
from .pairs import copy_doc

_BATCH_SIZE = 32


def extractor(
    contexts: Contexts,
    *,
    nlp: Language | None = None,
    seed: int = 0,
    dimensions: Size = 32,
    neighbours: Count = 20,
) -> Features:
    """Represent a pair by a trained extractor's vectors for its two orders."""
    found = [n for n in get_extractors(nlp) if hasattr(nlp.get_pipe(n), "encode")] if nlp else []
    if nlp is None or not found:
        raise RelshiftError(
            "The representation 'extractor' needs a pipeline with a trained relation_extractor, "
            "as in `encoder=training/model-best`."
        )
    by_doc = defaultdict(list)
    for index, (head, _) in enumerate(contexts.pairs):
        by_doc[id(head.doc)].append(index)
    rows: dict[int, numpy.ndarray] = {}
    for batch in minibatch(progress(list(by_doc.values()), "Encoding"), _BATCH_SIZE):
        groups = [[contexts.pairs[index] for index in indices] for indices in batch]
        encoded = _encode(nlp, found[0], groups)
        rows.update(zip([index for indices in batch for index in indices], encoded, strict=True))
    features = standardise(numpy.vstack([rows[index] for index in range(len(rows))]))
    return condense(features, dimensions=dimensions, neighbours=neighbours, seed=seed)


def _encode(
    nlp: Language, name: str, groups: Sequence[Sequence[tuple[Span, Span]]]
) -> list[numpy.ndarray]:
    """Encode the pairs of some Docs, on copies that have the model's vocabulary."""
    copies = []
    for pairs in groups:
        doc = copy_doc(pairs[0][0].doc, nlp.vocab)
        moved = [[Span(doc, span.start, span.end, span.label_) for span in pair] for pair in pairs]
        set_pairs(doc, [*moved, *(pair[::-1] for pair in moved)])
        copies.append(doc)
    # The encoder may listen to an earlier component, or read its tags. The entities must stay.
    later = nlp.pipe_names[nlp.pipe_names.index(name) :]
    skipped = [*later, *get_entity_setters(nlp)]
    skipped += [other for other in nlp.pipe_names if nlp.get_pipe_meta(other).retokenizes]
    component: Any = nlp.get_pipe(name)
    candidates, vectors = component.encode(nlp.pipe(copies, disable=skipped))
    places = {
        (doc, pair_offsets(head, tail)): row
        for row, (doc, head, tail) in enumerate(candidates.iter_pairs())
    }
    return [
        vectors[[places[doc, pair_offsets(*order)] for order in (pair, pair[::-1])]].ravel()
        for doc, pairs in enumerate(groups)
        for pair in pairs
    ]
