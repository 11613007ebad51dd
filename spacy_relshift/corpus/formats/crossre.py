"""CrossRE's JSONL: DyGIE's spans, for one sentence a line. A pair may have several labels."""

from ..io.fields import get_id, get_list
from ..records import Record
from .base import Context, Format, Item, from_sentences, json_reader
from .dygie import add_span_lists


def _read(item: Item, context: Context) -> Record:
    record = from_sentences([get_list(item, "sentence", str, required=True)])
    record.id = get_id(item, "doc_key")
    add_span_lists(record, get_list(item, "ner", list), get_list(item, "relations", list), context)
    return record


FORMAT = Format("crossre", json_reader(_read), lambda item: "sentence" in item and "ner" in item)
