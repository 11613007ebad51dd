"""SpERT's JSON: a sentence's tokens, entities by token offsets, and relations between them."""

from ..io.fields import get, get_id, get_list, get_name
from ..records import Link, Record
from .base import Context, Format, Item, from_sentences, json_reader, token_entity


def _recognise(item: Item) -> bool:
    return "tokens" in item and "entities" in item and "text" not in item


def _read(item: Item, context: Context) -> Record:
    record = from_sentences([get_list(item, "tokens", str, required=True)])
    record.id = get_id(item, "orig_id", "id")
    for entity in get_list(item, "entities", dict):
        start, end = get(entity, "start", int), get(entity, "end", int)
        record.entities.append(token_entity(record, start, end, get_name(entity, "type")))
    for link in get_list(item, "relations", dict):
        head, tail = get(link, "head", int), get(link, "tail", int)
        record.relations.append(Link(head, tail, get_name(link, "type")))
    return record


FORMAT = Format("spert", json_reader(_read), _recognise)
