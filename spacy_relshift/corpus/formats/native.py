"""Native JSONL."""

from ..io.fields import first_has
from ..io.native import record_from_json
from .base import Format, Item, json_reader


def _recognise(item: Item) -> bool:
    return "text" in item and first_has(item, "entities", "start")


FORMAT = Format("native", json_reader(lambda item, _: record_from_json(item)), _recognise, "chars")
