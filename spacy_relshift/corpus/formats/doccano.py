"""doccano's JSONL for sequence labelling with relations."""

from typing import Any

from ..io.fields import first_has, get, get_id, get_list, get_name
from ..io.native import read_entity
from ..records import Record
from ..repair.offsets import to_utf16
from .base import Context, Format, Item, RecordBuilder, make_reader

_OWN_FIELDS = ("id", "source_id", "text", "entities", "relations")


def to_task(record: Record) -> dict[str, Any]:
    """Write a record for import. doccano counts characters as the browser does."""
    return {
        "text": record.text,
        "entities": [
            {
                "id": number,
                "start_offset": to_utf16(record.text, start),
                "end_offset": to_utf16(record.text, end),
                "label": label,
            }
            for number, (start, end, label, *_) in enumerate(record.entities)
        ],
        "relations": [
            {"id": number, "from_id": head, "to_id": tail, "type": label}
            for number, (head, tail, label, *_) in enumerate(record.relations)
        ],
        "source_id": record.id,
        "meta": record.meta,
    }


def _recognise(item: Item) -> bool:
    untouched = item.get("entities") == [] and "Comments" in item
    return untouched or first_has(item, "entities", "start_offset")


def _read(item: Item, context: Context) -> Record:
    record = Record(get(item, "text", str), id=get_id(item, "source_id", "id"))
    record.meta = {key: value for key, value in item.items() if key not in _OWN_FIELDS and value}
    if isinstance(record.meta.get("meta"), dict):
        record.meta.update(record.meta.pop("meta"))
    builder = RecordBuilder(record, context)
    for number, fields in enumerate(get_list(item, "entities", dict)):
        entity = read_entity(fields, ("start_offset", "end_offset", "label"))
        builder.add(get_name(fields, "id", str(number)), entity)
    for link in get_list(item, "relations", dict):
        builder.link(get_name(link, "from_id"), get_name(link, "to_id"), get_name(link, "type"))
    return record


FORMAT = Format("doccano", make_reader(_read), _recognise, "utf-16", annotators=True)
