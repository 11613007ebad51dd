"""GLiREL's JSONL: tokens, and entities and relations by token offsets with the end inclusive."""

from ...errors import RelshiftError
from ..io.fields import expect, expect_range, get, get_id, get_list, get_name
from ..records import UNTYPED, Record
from .base import (
    Context,
    Format,
    Item,
    Linker,
    fit_tokens,
    from_sentences,
    json_reader,
    token_entity,
)


def _read(item: Item, context: Context) -> Record:
    record = from_sentences([get_list(item, "tokenized_text", str, required=True)])
    record.id = get_id(item, "id")
    linker = Linker(record, context)

    def add(position: object, label: str, name: object) -> tuple[int, int]:
        first, last = place = expect_range(position, "An entity's position")
        if place not in linker.index:
            # Some of its data sets have exclusive ends, which the name shows.
            fitted = fit_tokens(record, first, last + 1, name if type(name) is str else "", context)
            linker.add(place, token_entity(record, *fitted, label))
        return place

    for entity in get_list(item, "ner", list):
        if len(entity) < 3:
            raise RelshiftError(f'an item of "ner" must be [first, last, type], not {entity}.')
        add(entity[:2], expect(entity[2], str, "An entity's type"), entity[3:] and entity[3])
    for link in get_list(item, "relations", dict):
        head, tail = (
            add(end.get("position"), get_name(end, "type", UNTYPED), end.get("mention"))
            for end in (get(link, "head", dict), get(link, "tail", dict))
        )
        linker.link(head, tail, get_name(link, "relation_text"))
    return record


FORMAT = Format("glirel", json_reader(_read), lambda item: "tokenized_text" in item)
