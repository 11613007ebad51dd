"""FewRel's JSON: one object that maps each label to its pairs."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...errors import RelshiftError, located
from ..io.fields import expect_list, first_has, get, get_list
from ..io.jsonstream import read_json
from ..records import Entity, Range, Record
from ..repair.mentions import closest_pair
from .base import Context, Format, Item, from_sentences, set_pair, token_entity


def _recognise(item: Item) -> bool:
    return any(first_has(item, key, "h") and first_has(item, key, "tokens") for key in item)


def _read(path: Path, context: Context) -> Iterator[Record]:
    for place, by_label in read_json(path, context.encoding):
        for label in by_label:
            with located(place):
                items = get_list(by_label, label, dict)
            for number, item in enumerate(items, 1):
                where = f"{path}, item {number} of {label}"
                with context.reading(where):
                    yield replace(_read_pair(item, label), where=where)


def _read_pair(item: Item, label: str) -> Record:
    record = from_sentences([get_list(item, "tokens", str, required=True)])
    heads, tails = (_read_mentions(item, role, record) for role in ("h", "t"))
    head, tail = closest_pair(list(heads), list(tails)) or (min(heads), min(tails))
    return set_pair(record, heads[head], tails[tail], label)


def _read_mentions(item: Item, role: str, record: Record) -> dict[Range, Entity]:
    value = get(item, role, list)
    lists = expect_list(value[2], list, f'"{role}"') if len(value) == 3 else []
    if not lists or not all(lists):
        raise RelshiftError(f'"{role}" must be [name, id, [[token indices], ...]].')
    mentions = {}
    for indices in lists:
        numbers = expect_list(indices, int, "a mention")
        entity = token_entity(record, min(numbers), max(numbers) + 1, kb_id=str(value[1] or ""))
        mentions[entity.start, entity.end] = entity
    return mentions


FORMAT = Format("fewrel", _read, _recognise, one_pair_each=True)
