"""Joining several people's annotations of one text."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations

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
        agreement = (
            f"their relations agree to F1 {200 * shared / total:.1f}"
            if total
            else "none gave a relation"
        )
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
