"""The examples of spacy-llm's REL task, in which `dep` is the head and `dest` the tail."""

from ..io.fields import first_has, get, get_id, get_list, get_name
from ..records import UNTYPED, Entity, Link, Record
from .base import Context, Format, Item, json_reader


def _read(item: Item, context: Context) -> Record:
    record = Record(get(item, "text", str), id=get_id(item, "id"))
    for entity in get_list(item, "ents", dict):
        start, end = get(entity, "start_char", int), get(entity, "end_char", int)
        label, text = get_name(entity, "label", UNTYPED), get(entity, "text", str, "")
        record.entities.append(Entity(start, end, label, text=text))
    for link in get_list(item, "relations", dict):
        head, tail = get(link, "dep", int), get(link, "dest", int)
        record.relations.append(Link(head, tail, get_name(link, "relation")))
    return record


FORMAT = Format(
    "spacy-llm", json_reader(_read), lambda item: first_has(item, "ents", "start_char"), "chars"
)
