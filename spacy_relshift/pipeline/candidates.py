"""The candidate pairs of a batch of Docs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy
from spacy.strings import get_string_id
from spacy.tokens import Doc, Span

from ..doc import get_pairs
from ..doc.arguments import SPANS_KEY, collect_arguments, find_unlisted, get_arguments, order_spans
from ..errors import RelshiftError, warn
from ..models.batch import PairBatch
from .suggester import BatchSuggester, Suggester, TypePairs

EntityMap = Mapping[str, str | None]
Arguments = Sequence[list[Span] | None] | None
SpanPairs = Sequence[tuple[Span, Span]]


class Candidates(NamedTuple):
    """
    batch (PairBatch): The arrays. Pairs are in text order, by head and then by tail.
    spans (list[Span]): The Span of each of `batch.arguments`.
    types (list[str]): Each one's entity type, after `entity_map`.
    mentions (Sequence): For each Doc, all that are to be set on it, or None to leave its own.
    notes (Mapping | None): More fields for each Doc's block of scores.
    """

    batch: PairBatch
    spans: list[Span]
    types: list[str]
    mentions: Sequence[list[Span] | None] = ()
    notes: Mapping[str, Sequence[bytes]] | None = None

    def iter_pairs(self) -> Iterator[tuple[int, Span, Span]]:
        """YIELDS (tuple[int, Span, Span]): Each pair's Doc index, head and tail."""
        pairs = self.batch.pairs.tolist()
        for doc, (head, tail) in zip(self.batch.pair_docs().tolist(), pairs, strict=True):
            yield doc, self.spans[head], self.spans[tail]


class TypeTranslator(dict[str, str | None]):
    """An `entity_map` that answers for every type. "*" stands for those that it doesn't name and
    training didn't see."""

    def __init__(self, entity_map: EntityMap, known: Collection[str] = ()) -> None:
        super().__init__(entity_map)
        self.known = known

    def __missing__(self, name: str) -> str | None:
        return name if name in self.known or not self.known else self.get("*", name)


def check_entity_map(value: EntityMap | None) -> dict[str, str | None]:
    mapping = dict(value or {})
    if not all(isinstance(k, str) and isinstance(v, str | None) for k, v in mapping.items()):
        raise RelshiftError(f'entity_map must look like {{"PERSON": "Peop"}}, got {value!r}.')
    return mapping


def find_candidates(
    docs: Sequence[Doc],
    suggester: Suggester,
    *,
    entity_map: TypeTranslator | None = None,
    type_pairs: TypePairs | None = None,
    given: Sequence[SpanPairs | None] | None = None,
    arguments: Arguments = None,
) -> Candidates:
    """Find the pairs to score: a Doc's `relation_pairs` if it has them, else the suggester's.

    entity_map (TypeTranslator | None): Translates types. None drops that type's spans.
    type_pairs (Collection | None): For a suggester with `learn_type_pairs`.
    given (Sequence | None): For each Doc, what to use in place of its `relation_pairs`.
    arguments (Sequence | None): And in place of its arguments, distinct and in text order.
    """
    docs = list(docs)
    listed: Any = [get_pairs(doc) for doc in docs] if given is None else given
    spans_key = get_spans_key(suggester)
    spans: list[Span] = []
    offsets: list[int] = []
    fixed: list[tuple[int, int]] = []
    skip = []
    # The arguments that a list of pairs speaks for, in the Docs of which it covers only a part.
    closed: list[int] = []
    by_batch = suggester if isinstance(suggester, BatchSuggester) else None
    n_tokens = 0
    for index, (doc, pairs) in enumerate(zip(docs, listed, strict=True)):
        unlisted: set[Span] = set()
        if pairs is not None and given is None:
            unlisted = set(find_unlisted(doc, get_arguments(doc, spans_key)))
            pairs = [(pair[0], pair[1]) for pair in pairs if pair[0] not in unlisted]
        if by_batch is None and (pairs is None or unlisted):
            own = _suggest(suggester, doc, entity_map)
            if pairs is not None:
                own = [*pairs, *(p for p in own if p[0] in unlisted and p[1] in unlisted)]
            pairs = own
        ends = [span for pair in pairs or () for span in pair]
        found = arguments and arguments[index]
        if not isinstance(found, list):
            found = collect_arguments(doc, spans_key, ends)
        elif ends and given is None:
            found = order_spans([*found, *ends])
        if entity_map:
            found = [s for s in found if entity_map[s.label_] is not None or s in ends]
        if pairs is not None:
            numbers = {(span.start, span.end): len(spans) + i for i, span in enumerate(found)}
            places = [numbers.get((span.start, span.end)) for span in ends]
            fixed += [p for p in zip(places[::2], places[1::2], strict=True) if _is_pair(*p)]  # type: ignore[misc]
            if unlisted:
                closed += [len(spans) + i for i, span in enumerate(found) if span not in unlisted]
            else:
                skip.append(index)
        elif len(found) < 2:
            found = []
        for span in found:
            offsets += (n_tokens + span.start, n_tokens + span.end)
        spans += found
        n_tokens += len(doc)

    types = [span.label_ for span in spans]
    if entity_map:
        types = [entity_map[name] or name for name in types]
    type_ids = {name: get_string_id(name) for name in set(types)}
    batch = PairBatch(
        docs,
        numpy.array(offsets, dtype="int64").reshape(-1, 2),
        numpy.array([type_ids[name] for name in types], dtype="uint64"),
        numpy.array(fixed, dtype="int64").reshape(-1, 2),
    )
    if spans:
        pairs_found = batch.pairs
        if by_batch is not None and len(skip) < len(docs):
            suggested = by_batch.suggest(batch, skip=skip, learned=type_pairs)
            if closed:
                suggested = suggested[~numpy.isin(suggested, closed).any(axis=1)]
            pairs_found = numpy.concatenate([pairs_found, suggested])
        keys = numpy.sort(pairs_found[:, 0] * len(spans) + pairs_found[:, 1])
        keys = keys[numpy.diff(keys, prepend=-1) > 0]
        batch.pairs = numpy.column_stack(numpy.divmod(keys, len(spans)))
    return Candidates(batch, spans, types)


def warn_of_unseen_types(name: str, found: Candidates, known: list[str], warned: set[str]) -> None:
    """Warn once of each entity type that an extractor was not trained on."""
    if unseen := set(found.types).difference(known, warned):
        warned |= unseen
        warn(
            f"'{name}' was not trained on the entity types {sorted(unseen)}, only on {known}. Set "
            'its entity_map to translate each, or add "*": None to leave them all out.'
        )


def get_spans_key(suggester: Suggester) -> str:
    return getattr(suggester, "spans_key", SPANS_KEY)


def _is_pair(head: int | None, tail: int | None) -> bool:
    return head is not None and tail is not None and head != tail


def _suggest(suggester: Suggester, doc: Doc, entity_map: TypeTranslator | None) -> SpanPairs:
    pairs = []
    for pair in suggester(doc):
        if len(pair) != 2 or not all(isinstance(s, Span) and s.doc is doc for s in pair):
            raise RelshiftError(
                f"A suggester must give (head, tail) pairs of Spans from its Doc, got {pair!r}."
            )
        if not entity_map or all(entity_map[span.label_] is not None for span in pair):
            pairs.append(pair)
    return pairs
