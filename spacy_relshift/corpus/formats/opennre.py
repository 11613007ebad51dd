"""OpenNRE's JSONL: one pair a line, by token offsets with "token" or characters with "text"."""

from ..io.fields import expect_range, get, get_id, get_list, get_name
from ..records import UNTYPED, Entity, Record
from .base import (
    Context,
    Format,
    Item,
    fit_tokens,
    from_sentences,
    json_reader,
    set_pair,
    token_entity,
)


def _recognise(item: Item) -> bool:
    return (
        isinstance(item.get("h"), dict)
        and "pos" in item["h"]
        and "t" in item
        and ("token" in item or "text" in item)
    )


def _read(item: Item, context: Context) -> Record:
    if "token" in item:
        record = from_sentences([get_list(item, "token", str, required=True)])
    else:
        text = get(item, "text", str)
        record = Record(text, sents=[(0, len(text))])
    record.id = get_id(item, "id")
    head, tail = (_read_entity(get(item, role, dict), record, context) for role in ("h", "t"))
    return set_pair(record, head, tail, get_name(item, "relation"))


def _read_entity(item: Item, record: Record, context: Context) -> Entity:
    start, end = expect_range(item.get("pos"), '"pos"')
    label, kb_id = get_name(item, "type", UNTYPED), get_name(item, "id", "")
    name = get_name(item, "name", "")
    if record.tokens is None:
        return Entity(start, end, label, kb_id, name)
    return token_entity(record, *fit_tokens(record, start, end, name, context), label, kb_id)


FORMAT = Format("opennre", json_reader(_read), _recognise, "chars", one_pair_each=True)
