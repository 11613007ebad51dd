"""From pairs of mentions to pairs of entities."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span

from ...doc.facts import get_ids, with_id
from ...models.facts import FactBatch
from ..candidates import Candidates, find_candidates
from ..suggester import Suggester

# The nearest pairs of mentions that are read for one pair of entities.
MAX_MENTION_PAIRS = 24
# What the suggester of a fact_extractor starts from. Sentences set no limit.
REACH: dict[str, Any] = {"sentence_window": 400, "max_distance": 400}


def find_fact_candidates(
    docs: Sequence[Doc], mentions: Iterable[Iterable[Span]], suggester: Suggester, **options: Any
) -> Candidates:
    """Find the ordered pairs of entities that the suggester offers any pair of mentions for.

    mentions (Iterable[Iterable[Span]]): Each Doc's, in text order.
    options (Any): As for `find_candidates`.
    RETURNS (Candidates): With a FactBatch, whose pairs join the entities' first mentions.
    """
    arguments = [[with_id(m, kb_id) for m in spans for kb_id in get_ids(m)] for spans in mentions]
    found = find_candidates(
        docs, suggester, given=[None] * len(docs), arguments=arguments, **options
    )
    batch, numbers = found.batch, {}  # type: ignore[var-annotated]
    owners = batch.doc_bounds.searchsorted(batch.arguments[:, 0], side="right").tolist()
    keys = zip(owners, (span.kb_id for span in found.spans), strict=True)
    entities = numpy.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype="int64")

    pairs = batch.pairs[entities[batch.pairs[:, 0]] != entities[batch.pairs[:, 1]]]
    facts = entities[pairs] @ [len(numbers), 1]
    order = numpy.lexsort((numpy.abs(numpy.diff(batch.arguments[pairs, 0])[:, 0]), facts))
    pairs, facts = pairs[order], facts[order]
    near = numpy.arange(len(facts)) - facts.searchsorted(facts) < MAX_MENTION_PAIRS
    pairs, starts = pairs[near], _find_starts(facts[near])
    firsts = numpy.unique(entities, return_index=True)[1]
    fields = batch.docs, batch.arguments, batch.types, firsts[entities[pairs[starts]]]
    return found._replace(
        batch=FactBatch(*fields, entities, pairs, numpy.append(starts, len(pairs)))
    )


def _find_starts(ordered: ndarray) -> ndarray:
    return numpy.flatnonzero(numpy.diff(ordered, prepend=-1))
