"""DyGIE's JSONL: a document's sentences, with spans by inclusive offsets into all its tokens."""

import reprlib
from collections.abc import Iterable
from typing import Any

from ...errors import RelshiftError
from ..io.fields import expect, expect_list, get, get_id, get_list
from ..records import UNTYPED, Record
from .base import Context, Format, Item, Linker, from_sentences, json_reader, token_entity


def add_span_lists(
    record: Record, entities: Iterable[list[Any]], relations: Iterable[list[Any]], context: Context
) -> None:
    """Add entities given as [first, last, type] and relations as [4 offsets, label, ...]."""
    linker = Linker(record, context)
    for entry in entities:
        (first, last), label = _split_entry(entry, 2, "An entity")
        linker.add((first, last), token_entity(record, first, last + 1, label))
    for entry in relations:
        offsets, label = _split_entry(entry, 4, "A relation")
        head, tail = tuple(offsets[:2]), tuple(offsets[2:])
        for first, last in (head, tail):
            if (first, last) not in linker.index:
                context.repaired(f"argument that is not among the entities, added as {UNTYPED}")
                linker.add((first, last), token_entity(record, first, last + 1))
        linker.link(head, tail, label)


def _split_entry(entry: list[Any], n_offsets: int, name: str) -> tuple[list[int], str]:
    if len(entry) <= n_offsets:
        raise RelshiftError(
            f"{name} needs {n_offsets} token offsets and a label, not {reprlib.repr(entry)}."
        )
    offsets = expect_list(entry[:n_offsets], int, "the offsets")
    return offsets, expect(entry[n_offsets], str, "A label")


def _read(item: Item, context: Context) -> Record:
    sentences = get(item, "sentences", list)
    record = from_sentences([expect_list(sentence, str, "a sentence") for sentence in sentences])
    record.id = get_id(item, "doc_key")

    def entries(key: str) -> list[list[Any]]:
        groups = get_list(item, key, list)
        return [entry for group in groups for entry in expect_list(group, list, f'"{key}"')]

    add_span_lists(record, entries("ner"), entries("relations"), context)
    context.skipped("coreference cluster", len(get(item, "clusters", list, [])))
    context.skipped("event", len(entries("events")))
    return record


def _recognise(item: Item) -> bool:
    return "sentences" in item and ("ner" in item or "doc_key" in item)


FORMAT = Format("dygie", json_reader(_read), _recognise)
