"""Joining the records that repeat one text, each with another pair."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from ..records import Range, Record
from ..tally import Tally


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
    reason = "record that repeats an earlier text, joined to it"
    tally.add("note", reason, group[1].where, len(group) - 1)
    merged = Record(first.text, tokens=first.tokens, sents=first.sents, id=first.id)
    merged.meta, merged.where = dict(first.meta), first.where
    ids = list(dict.fromkeys(record.id for record in group))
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
