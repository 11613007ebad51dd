"""One name for each thing that the two Docs of an Example may both have. Scores, causes of errors
and calibration all compare by these names, whatever a candidate is."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import product
from typing import Any

from spacy.tokens import Doc, Span
from spacy.training import Example

from ..doc import NO_RELATION, Relation, get_candidates, get_pairs, get_relations, pair_offsets
from ..doc.arguments import SpanFinder, collect_arguments, get_arguments
from ..doc.blocks import CANDIDATES, get_blocks, scores_facts
from ..doc.facts import (
    get_facts,
    get_ids,
    group_mentions,
    has_facts,
    has_only_facts,
    is_local,
    place_facts,
    state_facts,
    with_id,
)
from ..doc.identity import is_linked
from ..doc.names import is_anaphor

# A pair's name is its head's and then its tail's: two character offsets each, or an id each.
Place = tuple[Any, ...]
Triple = tuple[Place, str]
Getter = Callable[[Doc], Iterable[Relation]]


def match_example(example: Example, overlap: bool = False) -> "MentionMatch":
    """overlap (bool): Take a predicted mention for the gold one that it overlaps most."""
    doc, reference = example.predicted, example.reference
    if not scores_facts(doc):
        by_ids = has_only_facts(reference) and bool(get_facts(reference))
        return (PooledMatch if by_ids else MentionMatch)(example, overlap)
    by_ids = has_facts(reference) or (any(_find_links(doc)) and all(_find_links(reference)))
    return (EntityMatch if by_ids else GroupedMatch)(example, overlap)


def make_namer(doc: Doc) -> Callable[[Span, Span], Place]:
    """Give a function that names a Doc's relation and the candidate that it came from alike."""
    return match_example(Example(doc, doc)).name


class MentionMatch:
    """Names a pair by the offsets of its two mentions."""

    level, unit = "relations", "sentences"
    # Whether the predicted Doc has the kind of name that the reference goes by.
    is_comparable = True

    def __init__(self, example: Example, overlap: bool = False) -> None:
        self.doc, self.reference = example.predicted, example.reference
        self.symmetric = get_symmetric_labels(self.doc)
        self.overlap = overlap
        self._to_offsets = make_aligner(self.doc, self.reference)

    def name(self, head: Span, tail: Span) -> Place:
        return self._locate(head, tail)

    def name_nearest(self, head: Span, tail: Span) -> Place:
        """Name each end as the gold one that it is most like."""
        return self._snap(head, tail)

    def _locate(self, head: Span, tail: Span) -> Place:
        return (self._snap if self.overlap else self._to_offsets)(head, tail)

    def _snap(self, head: Span, tail: Span) -> Place:
        gold, finder = self._gold_places
        ends = halve(self._to_offsets(head, tail))
        first, second = (end if (i := finder.find(*end)) is None else gold[i] for end in ends)
        return *first, *second

    @cached_property
    def _gold_places(self) -> tuple[list[Any], SpanFinder]:
        linked = [span for r in get_relations(self.reference) for span in (r.head, r.tail)]
        spans = (*get_arguments(self.reference), *linked)
        places: Any = sorted({self._to_offsets(span, span)[:2] for span in spans})
        return places, SpanFinder(places)

    @cached_property
    def listed(self) -> set[Place] | None:
        """The only pairs that count, if the reference lists them."""
        pairs = get_pairs(self.reference)
        return None if pairs is None else {self.name(*pair) for pair in pairs}

    @cached_property
    def gold(self) -> set[Triple]:
        return self._read(self.reference, get_relations)

    def predicted(self, getter: Getter = get_relations) -> set[Triple]:
        return self._read(self.doc, getter)

    def _read(self, doc: Doc, getter: Getter) -> set[Triple]:
        """The triples that count, with a symmetric one under the lesser of its two names."""
        triples = set()
        for place, label in self._list(doc, getter):
            places = self.list_orders(place, label)
            if self.listed is None or self.listed.intersection(places):
                triples.add((min(places), label))
        return triples

    def _list(self, doc: Doc, getter: Getter) -> Iterator[Triple]:
        found = (r for r in getter(doc) if self.counts(r.head) and self.counts(r.tail))
        return ((self.name(r.head, r.tail), r.label) for r in found)

    def counts(self, mention: Span) -> bool:
        """Annotations that don't mark a pronoun say nothing of it, or of its relations."""
        if mention.doc is not self.doc or not is_anaphor(mention):
            return True
        return self._gold_places[1].find(*self._to_offsets(mention, mention)[:2]) is not None

    def list_orders(self, place: Place, label: str) -> list[Place]:
        return [place, reverse(place)] if label in self.symmetric else [place]

    @cached_property
    def candidates(self) -> dict[Place, Relation]:
        scored = (
            c for c in get_candidates(self.doc) if self.counts(c.head) and self.counts(c.tail)
        )
        return {self.name(found.head, found.tail): found for found in scored}

    def list_gold_ends(self) -> set[Place]:
        return {halve(self.name(span, span))[0] for span in get_arguments(self.reference)}

    def show(self, doc: Doc, triples: Collection[Triple]) -> dict[Triple, Relation]:
        """Some triples of one of the two Docs, each as a relation between two mentions."""
        return self._index(get_relations(doc), triples)

    def _index(self, found: Iterable[Relation], kept: Collection[Triple]) -> dict[Triple, Relation]:
        keys = ((min(self.list_orders(self.name(r.head, r.tail), r.label)), r) for r in found)
        return {(place, r.label): r for place, r in keys if (place, r.label) in kept}

    def find_unit(self, place: Place) -> int:
        """Number the part of the Doc that a sample draws a pair with: here, its sentence."""
        return bisect_right(self._sentence_starts, min(place[0], place[2]))

    @cached_property
    def _sentence_starts(self) -> list[int]:
        sentences = self.doc.sents if self.doc.has_annotation("SENT_START") else ()
        return [self._to_offsets(sentence, sentence)[0] for sentence in sentences]

    def make_check(
        self, types: Mapping[str, str | None], spans_key: str
    ) -> Callable[[Span], str | None]:
        """Make a function that says what went wrong with a gold argument, if anything did.

        types (TypeTranslator): What the extractor calls each predicted type.
        """
        related = (*self.candidates.values(), *get_relations(self.doc))
        ends = [span for found in related for span in (found.head, found.tail)]
        spans = collect_arguments(self.doc, spans_key, ends)
        spans = [span for span in spans if types[span.label_] is not None]
        places: Any = [self._locate(span, span)[:2] for span in spans]
        finder = SpanFinder(places)

        def check(span: Span) -> str | None:
            place = self._locate(span, span)[:2]
            if (found := finder.find(*place)) is None:
                return "entity missed"
            if places[found] != place:
                return "boundary"
            is_same = types[spans[found].label_] in (span.label_, types[span.label_])
            return None if is_same else "type"

        return check


class GroupedMatch(MentionMatch):
    """Predicted facts against relations between mentions. Those don't say which mentions are one,
    so each goes by the first mention of its predicted entity, and a repeated fact counts once."""

    def name(self, head: Span, tail: Span) -> Place:
        return self._group(self._locate(head, tail))

    def name_nearest(self, head: Span, tail: Span) -> Place:
        return self._group(self._snap(head, tail))

    def _group(self, place: Place) -> Place:
        head, tail = (self._firsts.get(end, end) for end in halve(place))
        return *head, *tail

    @cached_property
    def _firsts(self) -> dict[Place, Place]:
        return {
            self._locate(span, span)[:2]: self._locate(spans[0], spans[0])[:2]
            for spans in group_mentions(self.doc).values()
            for span in spans
        }

    def find_unit(self, place: Place) -> int:
        """A document's subject is first named at its start, so the other entity decides."""
        return bisect_right(self._sentence_starts, max(place[0], place[2]))


class EntityMatch(MentionMatch):
    """Names a pair by its two ids. Relations between mentions state the facts of their entities."""

    level, unit = "facts", "documents"
    listed = None

    def name(self, head: Span, tail: Span) -> Place:
        return self._rename(head.doc, head.kb_id_, tail.kb_id_)

    name_nearest = name

    def counts(self, mention: Span) -> bool:
        return True

    def _rename(self, doc: Doc, *ids: str) -> Place:
        return tuple(self._local_ids.get(x, x) for x in ids) if doc is self.doc else ids

    @cached_property
    def _local_ids(self) -> dict[str, str]:
        """No linker can give an id that is local to a gold Doc, and unlinked ids are only names.
        Such an entity is matched, one to one, with the one that has the most of its mentions."""
        gold = {
            self._to_offsets(span, span): span
            for span in get_arguments(self.reference)
            if is_local(span) or not is_linked(span.kb_id_)
        }
        shared = Counter(
            (kb_id, get_ids(own)[0])
            for span in (get_arguments(self.doc) if gold else ())
            if (own := gold.get(self._to_offsets(span, span)))
            for kb_id in get_ids(span)
            if is_local(own) or not is_linked(kb_id)
        )
        taken = {kb_id for kb_id, _ in shared} & {kb_id for _, kb_id in shared}
        names = {kb_id: kb_id for kb_id in taken}
        for (found, true), _ in shared.most_common():
            if found not in names and true not in taken:
                names[found] = true
                taken.add(true)
        return names

    def _list(self, doc: Doc, getter: Getter) -> Iterator[Triple]:
        if getter is get_relations and has_facts(doc):
            facts: Any = ((fact.head, fact.tail, fact.label) for fact in get_facts(doc))
        else:
            facts = state_facts(getter(doc))
        return ((self._rename(doc, head, tail), label) for head, tail, label, *_ in facts)

    def list_gold_ends(self) -> set[Place]:
        return {(kb_id,) for kb_id in group_mentions(self.reference)}

    def show(self, doc: Doc, triples: Collection[Triple]) -> dict[Triple, Relation]:
        placed = self._index(place_facts(doc) if has_facts(doc) else get_relations(doc), triples)
        # The entities of the rest have no mention to show.
        return {
            (ids, label): placed.get((ids, label))
            or Relation(with_id(doc[:0], ids[0]), with_id(doc[:0], ids[1]), label)
            for ids, label in triples
        }

    def find_unit(self, place: Place) -> int:
        return 0

    def make_check(
        self, types: Mapping[str, str | None], spans_key: str
    ) -> Callable[[Span], str | None]:
        found = set(self._rename(self.doc, *group_mentions(self.doc)))
        gold = group_mentions(self.reference)
        finder = SpanFinder((span.start_char, span.end_char) for span in get_arguments(self.doc))

        @cache
        def explain(kb_id: str) -> str:
            places = ((span.start_char, span.end_char) for span in gold.get(kb_id, ()))
            is_seen = any(finder.find(*place) is not None for place in places)
            return "not linked" if is_seen else "entity missed"

        return lambda span: None if span.kb_id_ in found else explain(span.kb_id_)


class PooledMatch(EntityMatch):
    """Predicted relations between mentions against facts."""

    @cached_property
    def is_comparable(self) -> bool:  # type: ignore[override]
        return any(_find_links(self.doc))

    @cached_property
    def candidates(self) -> dict[Place, Relation]:
        """For each pair of entities, the pair of their mentions that is likeliest to be related."""
        pooled: dict[Place, Relation] = {}
        for pair in sorted(get_candidates(self.doc), key=lambda c: c["scores"].get(NO_RELATION, 0)):
            for ids in product(get_ids(pair.head), get_ids(pair.tail)):
                pooled.setdefault(self._rename(self.doc, *ids), pair)
        return pooled


def _find_links(doc: Doc) -> Iterator[bool]:
    return (is_linked(span.kb_id_) for span in get_arguments(doc))


def make_aligner(predicted: Doc, reference: Doc) -> Callable[[Span, Span], Place]:
    """Give a function that names a pair from either Doc of an Example, alike for both.

    spaCy lets the two texts differ in their whitespace, which then can't be counted.
    """
    if predicted[:].end_char == reference[:].end_char:
        return pair_offsets
    counts = {id(doc): _count_visible(doc) for doc in (predicted, reference)}

    def to_offsets(head: Span, tail: Span) -> Place:
        before = counts[id(head.doc)]
        return before[head.start], before[head.end], before[tail.start], before[tail.end]

    return to_offsets


def get_symmetric_labels(doc: Doc) -> set[str]:
    models = [block["header"]["model"] for _, block in get_blocks(doc, CANDIDATES)]
    return {label for model in models if model for label in model["symmetric"]}


def halve(place: Place) -> tuple[Place, Place]:
    return place[: len(place) // 2], place[len(place) // 2 :]


def reverse(place: Place) -> Place:
    head, tail = halve(place)
    return *tail, *head


def _count_visible(doc: Doc) -> list[int]:
    counts = [0]
    for token in doc:
        counts.append(counts[-1] + len("".join(token.text.split())))
    return counts
