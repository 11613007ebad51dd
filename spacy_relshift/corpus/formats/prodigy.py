"""Prodigy's JSONL, as `rel.manual` reads it and `db-out` writes it."""

from bisect import bisect_left
from pathlib import Path
from typing import Any

from ...errors import RelshiftError
from ..io.fields import first_has, get, get_id, get_list, get_name
from ..io.native import read_entity, read_ranges
from ..records import UNTYPED, Range, Record
from .base import Context, Format, Item, RecordBuilder, make_reader


def to_task(record: Record) -> dict[str, Any]:
    """Write a record that has tokens as a task for `rel.manual`."""
    text, tokens = record.text, record.tokens or []
    starts = [start for start, _ in tokens]
    spans = [
        {
            "start": start,
            "end": end,
            "token_start": bisect_left(starts, start),
            "token_end": bisect_left(starts, end) - 1,
            "label": label,
        }
        for start, end, label, *_ in record.entities
    ]
    return {
        "text": text,
        "tokens": [
            {"text": text[s:e], "start": s, "end": e, "id": i, "ws": text[e : e + 1].isspace()}
            for i, (s, e) in enumerate(tokens)
        ],
        "spans": spans,
        "relations": [
            {
                "head": spans[head]["token_end"],
                "child": spans[tail]["token_end"],
                "head_span": spans[head],
                "child_span": spans[tail],
                "label": label,
            }
            for head, tail, label, *_ in record.relations
        ],
        "id": record.id,
        "meta": record.meta,
    }


def _recognise(item: Item) -> bool:
    marked = "spans" in item or "_input_hash" in item or first_has(item, "relations", "child")
    return "text" in item and "entities" not in item and marked


def _read(path: Path, context: Context) -> list[Record]:
    records = list(make_reader(_read_task)(path, context))
    if any(record.state == "finished" for record in records):
        # Among answered tasks, the spans of one with no answer are only suggestions.
        for record in records:
            if record.state == "unknown":
                record.state = "untouched"
    return records


def _read_task(item: Item, context: Context) -> Record | None:
    answer = get(item, "answer", str, "accept")
    if answer != "accept":
        context.skipped(f"task with the answer '{answer}'")
        return None
    record = Record(get(item, "text", str), id=get_id(item, "id"), meta=get(item, "meta", dict, {}))
    if item.get("answer") is not None:
        record.state = "finished"
    tokens = get_list(item, "tokens", dict)
    try:
        record.tokens = read_ranges({"t": [t.get("text") for t in tokens]}, "t", record.text)
    except RelshiftError:
        context.repaired("task whose tokens don't spell its text, tokenized afresh")
    builder = RecordBuilder(record, context)
    spans = get_list(item, "spans", dict)
    for span in spans:
        builder.add(_place(span), read_entity(span))
    for relation in get_list(item, "relations", dict):
        ends = []
        for role in ("head", "child"):
            span = get(relation, f"{role}_span", dict, {})
            span = span or _span_at(get(relation, role, int), tokens, spans)
            if _place(span) not in builder.index:
                if not span.get("label"):
                    context.repaired(f"end of an arc on a bare token, made an entity {UNTYPED}")
                builder.add(_place(span), read_entity(span))
            ends.append(_place(span))
        builder.link(ends[0], ends[1], get_name(relation, "label"))
    return record


def _place(span: Item) -> Range:
    return get(span, "start", int), get(span, "end", int)


def _span_at(index: int, tokens: list[Item], spans: list[Item]) -> Item:
    """Find the span that a token belongs to, or else the token."""
    if not 0 <= index < len(tokens):
        if ending := [span for span in spans if span.get("token_end") == index]:
            return ending[0]
        raise RelshiftError(
            f'a relation refers to token {index}, but the task has {len(tokens)} "tokens". '
            'Export it with its tokens, or with "head_span" and "child_span".'
        )
    start, end = _place(tokens[index])
    around = [span for span in spans if _place(span)[0] <= start and end <= _place(span)[1]]
    return min(around, key=lambda span: _place(span)[1], default=tokens[index])


FORMAT = Format("prodigy", _read, _recognise, "chars", annotators=True)
