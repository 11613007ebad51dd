"""SpERT's JSON: a sentence's tokens, entities by token offsets, and relations between them.

TablERT's is the same, with a BIO or BILOU tag for each token in place of the entities.
"""

import re

from ...errors import RelshiftError
from ..io.fields import expect_list, get, get_list, get_name
from ..records import UNTYPED, Link, Record
from .base import Context, Format, Item, fit_tokens, from_tokens, make_reader, token_entity

_TAG_KEYS = ("tags", "ner_tags", "bio", "labels")
_TAG = re.compile(r"([BILUES])(?:[-_](.+))?", re.IGNORECASE)


def _recognise(item: Item) -> bool:
    return "tokens" in item and "entities" in item and "text" not in item


def _read(item: Item, context: Context) -> Record:
    record = from_tokens(item, "tokens", "orig_id", "id")
    for entity in get_list(item, "entities", dict):
        start, end = get(entity, "start", int), get(entity, "end", int)
        name = get_name(entity, "text", "") or get_name(entity, "name", "")
        place = fit_tokens(record, start, end, name, context)
        record.entities.append(token_entity(record, *place, get_name(entity, "type")))
    if "entities" not in item:
        key = next((key for key in _TAG_KEYS if key in item), "tags")
        tags = expect_list(get(item, key, list), str, f'"{key}"')
        record.entities = [token_entity(record, *found) for found in _read_tags(tags, record)]
    for link in get_list(item, "relations", dict):
        head, tail = get(link, "head", int), get(link, "tail", int)
        record.relations.append(
            Link(head, tail, get_name(link, "label" if "label" in link else "type"))
        )
    return record


def _read_tags(tags: list[str], record: Record) -> list[tuple[int, int, str]]:
    """Read BIO, BILOU or IOBES. An I that continues nothing starts an entity, as in IOB1."""
    if len(tags) != len(record.tokens or ()):
        raise RelshiftError(f"there are {len(tags)} tags for {len(record.tokens or ())} tokens.")
    found: list[tuple[int, int, str]] = []
    open_label = None
    for index, tag in enumerate(map(str.strip, tags)):
        if not (match := _TAG.fullmatch(tag)):
            if tag.upper() != "O":
                raise RelshiftError(
                    f"the tag {tag!r} is not O, nor B-, I-, L-, U-, E- or S- and a type."
                )
            open_label = None
            continue
        place, label = match[1].upper(), match[2] or UNTYPED
        start = found.pop()[0] if place in "ILE" and label == open_label else index
        found.append((start, index + 1, label))
        open_label = label if place in "BI" else None
    return found


def _is_tagged(item: Item) -> bool:
    tagged = any(isinstance(item.get(key), list) for key in _TAG_KEYS)
    return tagged and "tokens" in item and "entities" not in item and "spans" not in item


TAGGED = Format("tagged", make_reader(_read), _is_tagged)
FORMAT = Format("spert", make_reader(_read), _recognise)
