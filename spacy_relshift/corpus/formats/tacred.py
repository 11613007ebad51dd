"""TACRED's JSON: a sentence's tokens with one subject and one object, ends inclusive."""

from ..io.fields import get, get_id, get_list, get_name
from ..records import UNTYPED, Record
from .base import Context, Format, Item, from_sentences, json_reader, set_pair, token_entity


def _read(item: Item, context: Context) -> Record:
    key = "tokens" if "tokens" in item else "token"
    record = from_sentences([get_list(item, key, str, required=True)])
    record.id = get_id(item, "id")
    if (document := get_id(item, "docid")) is not None:
        record.meta["document"] = document
    ends = []
    for role in ("subj", "obj"):
        start, last = get(item, f"{role}_start", int), get(item, f"{role}_end", int)
        ends.append(token_entity(record, start, last + 1, get_name(item, f"{role}_type", UNTYPED)))
    return set_pair(record, ends[0], ends[1], get_name(item, "relation"))


def _recognise(item: Item) -> bool:
    return "subj_start" in item and ("token" in item or "tokens" in item)


FORMAT = Format("tacred", json_reader(_read), _recognise, one_pair_each=True)
