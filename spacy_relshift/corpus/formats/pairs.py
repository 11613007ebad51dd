"""The JSON corpora that give one labelled pair at a time: TACRED, OpenNRE's and FewRel."""

from collections.abc import Iterator
from pathlib import Path

from ...errors import RelshiftError, located
from ..io.fields import expect_list, expect_range, first_has, get, get_id, get_list, get_name
from ..io.jsonstream import read_json
from ..records import UNTYPED, Entity, Range, Record
from ..repair.mentions import closest_pair
from .base import (
    Context,
    Format,
    Item,
    fit_tokens,
    from_tokens,
    make_reader,
    set_pair,
    token_entity,
)


def _is_tacred(item: Item) -> bool:
    return "subj_start" in item and ("token" in item or "tokens" in item)


def _read_tacred(item: Item, context: Context) -> Record:
    """Its token offsets have inclusive ends."""
    record = from_tokens(item, "tokens" if "tokens" in item else "token", "id")
    if (document := get_id(item, "docid")) is not None:
        record.meta["document"] = document
    ends = []
    for role in ("subj", "obj"):
        start, last = get(item, f"{role}_start", int), get(item, f"{role}_end", int)
        ends.append(token_entity(record, start, last + 1, get_name(item, f"{role}_type", UNTYPED)))
    return set_pair(record, ends[0], ends[1], get_name(item, "relation"))


def _is_opennre(item: Item) -> bool:
    placed = isinstance(item.get("h"), dict) and "pos" in item["h"]
    return placed and "t" in item and ("token" in item or "text" in item)


def _read_opennre(item: Item, context: Context) -> Record:
    """Its offsets count tokens beside "token", and characters beside "text" alone."""
    if "token" in item:
        record = from_tokens(item, "token", "id")
    else:
        text = get(item, "text", str)
        record = Record(text, sents=[(0, len(text))], id=get_id(item, "id"))
    head, tail = (_read_entity(get(item, role, dict), record, context) for role in ("h", "t"))
    return set_pair(record, head, tail, get_name(item, "relation"))


def _read_entity(item: Item, record: Record, context: Context) -> Entity:
    start, end = expect_range(item.get("pos"), '"pos"')
    label, kb_id = get_name(item, "type", UNTYPED), get_name(item, "id", "")
    name = get_name(item, "name", "")
    if record.tokens is None:
        return Entity(start, end, label, kb_id, name)
    return token_entity(record, *fit_tokens(record, start, end, name, context), label, kb_id)


def _is_fewrel(item: Item) -> bool:
    return any(first_has(item, key, "h") and first_has(item, key, "tokens") for key in item)


def _split_fewrel(path: Path, context: Context) -> Iterator[tuple[str, tuple[Item, str]]]:
    """It is one object that maps each label to its pairs."""
    for place, by_label in read_json(path, context.encoding):
        for label in by_label:
            with located(place):
                items = get_list(by_label, label, dict)
            for number, item in enumerate(items, 1):
                yield f"{path}, item {number} of {label}", (item, label)


def _read_fewrel(entry: tuple[Item, str], context: Context) -> Record:
    item, label = entry
    record = from_tokens(item, "tokens")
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


TACRED = Format("tacred", make_reader(_read_tacred), _is_tacred, one_pair_each=True)
OPENNRE = Format("opennre", make_reader(_read_opennre), _is_opennre, "chars", one_pair_each=True)
FEWREL = Format("fewrel", make_reader(_read_fewrel, _split_fewrel), _is_fewrel, one_pair_each=True)
