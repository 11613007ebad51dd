"""The JSONL corpora that list entities as [first token, last token, type]: DyGIE's, with a document
a line, and CrossRE's and GLiREL's, with a sentence a line."""

import reprlib
from collections.abc import Iterable
from typing import Any

from ...errors import RelshiftError
from ..io.fields import expect, expect_list, expect_range, get, get_id, get_list, get_name
from ..records import UNTYPED, Record
from .base import (
    Context,
    Format,
    Item,
    RecordBuilder,
    fit_tokens,
    from_sentences,
    from_tokens,
    make_reader,
    token_entity,
)


def _is_dygie(item: Item) -> bool:
    return "sentences" in item and ("ner" in item or "doc_key" in item)


def _read_dygie(item: Item, context: Context) -> Record:
    sentences = get(item, "sentences", list)
    record = from_sentences([expect_list(sentence, str, "a sentence") for sentence in sentences])
    record.id = get_id(item, "doc_key")

    def entries(key: str) -> list[list[Any]]:
        groups = get_list(item, key, list)
        return [entry for group in groups for entry in expect_list(group, list, f'"{key}"')]

    _add_span_lists(record, entries("ner"), entries("relations"), context)
    context.skipped("coreference cluster", len(get(item, "clusters", list, [])))
    context.skipped("event", len(entries("events")))
    return record


def _is_crossre(item: Item) -> bool:
    return "ner" in item and isinstance(item.get("sentence"), list)


def _read_crossre(item: Item, context: Context) -> Record:
    record = from_tokens(item, "sentence", "doc_key")
    _add_span_lists(record, get_list(item, "ner", list), get_list(item, "relations", list), context)
    return record


def _add_span_lists(
    record: Record, entities: Iterable[list[Any]], relations: Iterable[list[Any]], context: Context
) -> None:
    """Add entities given as [first, last, type] and relations as [4 offsets, label, ...]."""
    builder = RecordBuilder(record, context)
    for entry in entities:
        (first, last), label = _split_entry(entry, 2, "An entity")
        builder.add((first, last), token_entity(record, first, last + 1, label))
    for entry in relations:
        offsets, label = _split_entry(entry, 4, "A relation")
        head, tail = tuple(offsets[:2]), tuple(offsets[2:])
        for first, last in (head, tail):
            if (first, last) not in builder.index:
                context.repaired(f"argument that is not among the entities, added as {UNTYPED}")
                builder.add((first, last), token_entity(record, first, last + 1))
        builder.link(head, tail, label)


def _split_entry(entry: list[Any], n_offsets: int, name: str) -> tuple[list[int], str]:
    if len(entry) <= n_offsets:
        raise RelshiftError(
            f"{name} needs {n_offsets} token offsets and a label, not {reprlib.repr(entry)}."
        )
    offsets = expect_list(entry[:n_offsets], int, "the offsets")
    return offsets, expect(entry[n_offsets], str, "A label")


def _read_glirel(item: Item, context: Context) -> Record:
    record = from_tokens(item, "tokenized_text", "id")
    builder = RecordBuilder(record, context)

    def add(position: object, label: str, name: object) -> tuple[int, int]:
        first, last = place = expect_range(position, "An entity's position")
        if place not in builder.index:
            # Some of its data sets have exclusive ends, which the name shows.
            fitted = fit_tokens(record, first, last + 1, name if type(name) is str else "", context)
            builder.add(place, token_entity(record, *fitted, label))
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
        builder.link(head, tail, get_name(link, "relation_text"))
    return record


DYGIE = Format("dygie", make_reader(_read_dygie), _is_dygie)
CROSSRE = Format("crossre", make_reader(_read_crossre), _is_crossre)
GLIREL = Format("glirel", make_reader(_read_glirel), lambda item: "tokenized_text" in item)
