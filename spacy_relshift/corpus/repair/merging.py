"""Joining the records of one text: several people's annotations, or one for each pair."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, groupby

from ..records import Entity, Link, Range, Record
from ..tally import Tally

# How many of a text's annotators must have given a relation.
_NEEDED: dict[str, Callable[[int], float]] = {
    "half": lambda n: n / 2,
    "majority": lambda n: (n + 1) / 2,
    "any": lambda n: 1,
    "all": lambda n: n,
}
POLICIES = (*_NEEDED, "last", "separate")
UNTOUCHED = "text that nobody has annotated"
# Agreement is measured among this many annotators of a text.
_MAX_COMPARED = 20

_Triple = tuple[Range, Range, str]


def merge_annotators(records: Sequence[Record], policy: str, tally: Tally) -> list[Record]:
    """Keep one of the records with each text, changed in place to what its annotators gave. A text
    that nobody has annotated is left out, or a model would learn that it holds nothing."""
    groups: dict[str, list[Record]] = {}
    for record in records:
        groups.setdefault(record.text, []).append(record)
    kept, shared, total, disputed = [], 0, 0, []
    for group in groups.values():
        copies = _choose_copies(group, tally)
        if policy == "separate" or not copies:
            kept += copies
            continue
        triples = list(map(_list_triples, copies))
        for one, other in combinations(triples[:_MAX_COMPARED], 2):
            shared += len(one.keys() & other.keys())
            total += len(one) + len(other)
        if len(copies) > 1:
            disputed.append(copies[0].where)
            if policy != "last":
                _vote(copies, triples, _NEEDED[policy](len(copies)))
        kept.append(copies[-1 if policy == "last" else 0])
    if disputed:
        agreement = "none gave a relation"
        if total:
            agreement = f"their relations agree to F1 {200 * shared / total:.1f}"
        reason = f"text with several annotators, joined as `annotators={policy}`; {agreement}"
        tally.add("note", reason, disputed[0], len(disputed))
    return kept


def _choose_copies(group: list[Record], tally: Tally) -> list[Record]:
    """Of the copies of one text, take the curator's, or else those that someone has worked on."""
    where = group[0].where
    if final := [record for record in group if record.state == "final"]:
        tally.add("note", "copy that a curator's version replaces", where, len(group) - len(final))
        return final
    # A project may start from suggestions, which a copy has from the moment that it is opened.
    starts = [(r.entities, r.relations) for r in group if r.state == "untouched"]
    copies = [
        record
        for record in group
        if record.state == "finished"
        or (record.entities and (record.entities, record.relations) not in starts)
    ]
    if copies:
        tally.add(
            "note", "copy of a text with no work in it, ignored", where, len(group) - len(copies)
        )
    else:
        tally.add("skipped", UNTOUCHED, where)
    return copies


def _list_triples(record: Record) -> dict[_Triple, Link]:
    places = [(entity.start, entity.end) for entity in record.entities]
    return {(places[k.head], places[k.tail], k.label.strip()): k for k in record.relations}


def _vote(copies: list[Record], triples: list[dict[_Triple, Link]], needed: float) -> None:
    votes = Counter(triple for found in triples for triple in found)
    agreed = [triple for triple, count in votes.items() if count >= needed]
    linked = {place for head, tail, _ in agreed for place in (head, tail)}
    marked = Counter(place for r in copies for place in {(e.start, e.end) for e in r.entities})
    kinds: dict[Range, Counter[Entity]] = {}
    for record in copies:
        related = {end for link in record.relations for end in link[:2]}
        for index, entity in enumerate(record.entities):
            # Of one person's two types for a span, that which a relation points at wins.
            counts = kinds.setdefault((entity.start, entity.end), Counter())
            counts[entity._replace(text="")] += 100 + (index in related)
    places = sorted(place for place in marked if marked[place] >= needed or place in linked)
    numbers = {place: number for number, place in enumerate(places)}
    first = copies[0]
    first.entities = [kinds[place].most_common(1)[0][0] for place in places]
    first.relations = [Link(numbers[head], numbers[tail], label) for head, tail, label in agreed]


def merge_repeats(records: Iterable[Record], tally: Tally) -> list[Record]:
    """Make one record of all that have the same text, tokens and document."""
    groups: dict[tuple[object, ...], list[Record]] = {}
    for record in records:
        key = record.text, tuple(record.tokens or ()), str(record.meta.get("document"))
        groups.setdefault(key, []).append(record)
    return [_merge(group, tally) for group in groups.values()]


def merge_runs(records: Iterable[Record], tally: Tally) -> list[Record]:
    """Join neighbouring lines that give one text again with one more relation each."""
    merged = []
    for _, run in groupby(records, key=lambda record: (record.text, record.id, record.meta)):
        group = list(run)
        one_each = all(len(record.relations) == 1 and not record.facts for record in group)
        alike = len({record.pairs is None for record in group}) == 1
        if one_each and alike and any(record != group[0] for record in group):
            merged.append(_merge(group, tally))
        else:
            merged += group
    return merged


def _merge(group: Sequence[Record], tally: Tally) -> Record:
    first = group[0]
    if len(group) == 1:
        return first
    ids = list(dict.fromkeys(record.id for record in group))
    # Rows that share an id say themselves that they are one text.
    if len(ids) > 1 or ids == [None]:
        reason = "record that repeats an earlier text, joined to it"
        tally.add("note", reason, group[1].where, len(group) - 1)
    merged = Record(first.text, tokens=first.tokens, sents=first.sents, id=first.id)
    merged.meta, merged.where = dict(first.meta), first.where
    if len(ids) > 1:
        merged.meta["ids"] = ids
    places: dict[Range, int] = {}
    pairs = []
    for record in group:
        moved = []
        for entity in record.entities:
            index = places.setdefault((entity.start, entity.end), len(places))
            if index == len(merged.entities):
                merged.entities.append(entity)
            elif merged.entities[index].label != entity.label:
                tally.add("repaired", "entity with two types, given the first", record.where)
            moved.append(index)
        for link in record.relations:
            merged.relations.append(link._replace(head=moved[link.head], tail=moved[link.tail]))
        pairs += [(moved[head], moved[tail]) for head, tail in record.pairs or ()]
    merged.pairs = None if first.pairs is None else list(dict.fromkeys(pairs))
    return merged
