"""JSON with a text, a list of entities by character offsets and a list of relations between them:
the native format, spacy-llm's examples and UBIAI's export."""

from ..io.fields import first_has, get, get_id, get_list, get_name
from ..io.native import read_entity, record_from_json
from ..records import Link, Record
from .base import Context, Format, Item, RecordBuilder, make_reader


def _is_native(item: Item) -> bool:
    return "text" in item and first_has(item, "entities", "start")


def _read_spacy_llm(item: Item, context: Context) -> Record:
    record = Record(get(item, "text", str), id=get_id(item, "id"))
    for entity in get_list(item, "ents", dict):
        record.entities.append(read_entity(entity, ("start_char", "end_char", "label")))
    for link in get_list(item, "relations", dict):
        head, tail = get(link, "dep", int), get(link, "dest", int)
        record.relations.append(Link(head, tail, get_name(link, "relation")))
    return record


def _is_ubiai(item: Item) -> bool:
    return isinstance(item.get("document"), str) and "tokens" in item and "text" not in item


def _read_ubiai(item: Item, context: Context) -> Record:
    record = Record(get(item, "document", str), id=get_id(item, "documentName"))
    builder = RecordBuilder(record, context)
    for span in get_list(item, "tokens", dict):
        entity = read_entity(span, ("start", "end", "entityLabel"))
        builder.add(get(span, "token_start", int), entity)
    for link in get_list(item, "relations", dict):
        head, tail = get(link, "head", int), get(link, "child", int)
        builder.link(head, tail, get_name(link, "relationLabel"))
    return record


NATIVE = Format("native", make_reader(lambda item, _: record_from_json(item)), _is_native, "chars")
SPACY_LLM = Format(
    "spacy-llm",
    make_reader(_read_spacy_llm),
    lambda item: first_has(item, "ents", "start_char"),
    "chars",
)
UBIAI = Format("ubiai", make_reader(_read_ubiai), _is_ubiai, "chars", annotators=True)
