"""UBIAI's JSON: entities under "tokens", and relations that name an entity by its first token."""

from ..io.fields import get, get_id, get_list, get_name
from ..records import UNTYPED, Entity, Record
from .base import Context, Format, Item, Linker, json_reader


def _recognise(item: Item) -> bool:
    return isinstance(item.get("document"), str) and "tokens" in item and "text" not in item


def _read(item: Item, context: Context) -> Record:
    record = Record(get(item, "document", str), id=get_id(item, "documentName"))
    linker = Linker(record, context)
    for span in get_list(item, "tokens", dict):
        start, end = get(span, "start", int), get(span, "end", int)
        label, text = get_name(span, "entityLabel", UNTYPED), get(span, "text", str, "")
        linker.add(get(span, "token_start", int), Entity(start, end, label, text=text))
    for link in get_list(item, "relations", dict):
        head, tail = get(link, "head", int), get(link, "child", int)
        linker.link(head, tail, get_name(link, "relationLabel"))
    return record


FORMAT = Format("ubiai", json_reader(_read), _recognise, "chars", annotators=True)
