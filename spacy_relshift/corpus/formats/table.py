"""One pair a row, in a table or in JSON: a text, a head, a tail and a label."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ...errors import RelshiftError
from ..io.fields import expect
from ..io.jsonstream import parse_literal, read_json
from ..io.parquet import PARQUET_SUFFIX
from ..io.sources import content_suffix, read_start
from ..io.tables import (
    END_NAMES,
    NUMBER,
    TABLE_SUFFIXES,
    UNREAD_WORKBOOKS,
    Row,
    Table,
    find_columns,
    fold_name,
    from_cell_text,
    name_end_columns,
    read_tables,
    require_roles,
)
from ..records import UNTYPED, Entity, Range, Record
from ..repair.mentions import closest_pair, find_mentions, inside_word
from ..repair.reviews import AS_DRAWN, CHECKED, MODEL_LABELS, Cells, keep_checked
from .base import Context, Format, Item, fold_keys, make_reader, set_pair
from .semeval import read_tagged

# The sheet on which `sample` explains the labels.
KEY_SHEET = "Labels and help"

_PARTS = {
    "": ("", "text", "name", "entity", "word", "mention"),
    "_start": (
        "start",
        "begin",
        "start_char",
        "start_offset",
        "offset",
        "start_idx",
        "start_index",
    ),
    "_end": ("end", "end_char", "end_offset", "end_idx", "end_index"),
    "_span": ("span", "pos", "position"),
    "_type": ("type", "label"),
    "_id": ("id", "kb_id"),
}
_COLUMNS: dict[str, Sequence[str]] = {
    "text": ("text", "sentence", "sent", "context"),
    "label": ("label", "relation", "relation_type", "relation_label", "predicate", "rel"),
    **name_end_columns(_PARTS),
    "id": ("id",),
    "document": ("document", "document_id", "doc_id", "article_id", "file_id"),
    **{name: (name,) for name in ("sampling", CHECKED, AS_DRAWN, MODEL_LABELS)},
}
# The sheets of `sample` have these columns, in every release.
_SAMPLE_HEADER = {"number", "sentence", "headstart", "tailstart", "id", "document"}
_N_SAMPLED = 200
_DIGIT = re.compile(r"\d")


def _holds_a_pair(item: Item) -> bool:
    keys = fold_keys(item)
    spellings = ((role, fold_name(name)) for role, names in _COLUMNS.items() for name in names)
    found = {role: keys[name] for role, name in spellings if name in keys}
    ends = all(
        end in found or f"{end}_start" in found or f"{end}_span" in found for end in END_NAMES
    )
    text = found.get("text")
    return isinstance(text, str) and "label" in found and (ends or "<e1>" in text.lower())


def _read_rows(path: Path, context: Context) -> Iterator[tuple[str, Cells]]:
    """Give each row's place, and its cells by their role in a pair."""
    is_table = content_suffix(path) in (*TABLE_SUFFIXES, *UNREAD_WORKBOOKS)
    is_json = content_suffix(path) == PARQUET_SUFFIX or (
        not is_table and read_start(path, context.encoding).lstrip().startswith(("{", "["))
    )
    sampled, is_sample = [], cache(lambda header: {*map(fold_name, header)} >= _SAMPLE_HEADER)
    for where, table, columns, cells in (_read_json if is_json else _read_table)(path, context):
        row = {role: cells[index] for role, index in columns.items()}
        for end in () if "<e1>" in str(row.get("text")).lower() else END_NAMES:
            if not ({f"{end}_start", f"{end}_end"} <= row.keys() or f"{end}_span" in row):
                require_roles(table, columns, [end])
        if CHECKED in row or AS_DRAWN in row or is_sample(tuple(table.header)):
            sampled.append((where, _flatten(row)))
        else:
            yield where, _flatten(row)
    if sampled:
        yield from keep_checked(sampled, path, context.tally, _undo_number)


def _read_json(path: Path, context: Context) -> Iterator[tuple[str, Table, dict[str, int], list]]:
    # Objects may differ in their keys, so they make one table with all that the first ones have.
    items = read_json(path, context.encoding, context.reject)
    first = list(islice(items, _N_SAMPLED))
    table = Table(path, list({key: None for _, item in first for key in item}), iter(()), 1, ",")
    columns = find_columns(table, _COLUMNS, context.columns)
    require_roles(table, columns, ("text", "label") if first else ())
    for where, item in chain(first, items):
        yield where, table, columns, [item.get(key) for key in table.header]


def _read_table(path: Path, context: Context) -> Iterator[tuple[str, Table, dict[str, int], list]]:
    names = [*chain(*_COLUMNS.values()), *context.columns.values()]
    usable, unusable = [], []
    for table in read_tables(path, encoding=context.encoding, columns=names):
        table.reject = context.reject
        try:
            usable.append((table, _find_roles(table, context)))
        except RelshiftError as error:
            unusable.append((table, error))
    if not usable:
        raise max(unusable, key=lambda found: len(found[0].header))[1]
    for table, reason in unusable:
        # A cover or a key to the labels has no texts. A sheet that has is data with a fault.
        if len(table.header) > 2 and {*map(fold_name, table.header)} & {*_COLUMNS["text"]}:
            context.reject(RelshiftError(f"Sheet '{table.sheet}' of {reason}"))
        elif table.sheet != KEY_SHEET:
            context.tally.add("note", "sheet with no table of pairs, passed over", table.sheet)
    for table, columns in usable:
        for row in table.rows:
            yield table.where(row), table, columns, list(map(from_cell_text, row.cells))


def _find_roles(table: Table, context: Context) -> dict[str, int]:
    columns = find_columns(table, _COLUMNS, context.columns)
    if not context.columns and not {"text", "label"} & columns.keys():
        start = [Row(table.header_line, table.header, table.sheet), *islice(table.rows, _N_SAMPLED)]
        if guessed := _guess_columns([row.cells for row in start]):
            columns, table.rows = guessed, chain(start, table.rows)
            read_as = ", ".join(f"{role} in column {i + 1}" for role, i in columns.items())
            reason = f"table with no header, read with the {read_as}"
            context.tally.add("note", reason, str(table.path))
    require_roles(table, columns, ("text", "label"))
    return columns


def _guess_columns(rows: list[list[str]]) -> dict[str, int]:
    """Tell the roles from the cells. There are none if they are unclear, or there is a header."""
    indices = range(len(rows[0]))
    text = max(indices, key=lambda i: sum(len(row[i]) for row in rows if row[i][:1] != "{"))

    def mostly(test: Any, columns: Any) -> list[int]:
        return [
            i
            for i in columns
            if test(rows[0], i) and sum(test(r, i) for r in rows) > 0.8 * len(rows)
        ]

    def is_name(row: list[str], i: int) -> bool:
        return bool(find_mentions(row[text], _flatten({"head": row[i]})["head"]))

    others = [i for i in indices if i != text and any(row[i].strip() for row in rows)]
    numbers = mostly(lambda row, i: bool(NUMBER.fullmatch(row[i])), others)
    found = {"text": text}
    if not mostly(lambda row, i: "<e1>" in row[i].lower(), [text]):
        if len(names := mostly(is_name, [i for i in others if i not in numbers])) != 2:
            return {}
        for end, name in zip(END_NAMES, names, strict=True):
            found[end] = name
            starts = mostly(
                lambda row, i, name=name: (
                    row[i].strip().isdecimal() and row[text].startswith(row[name], int(row[i][:9]))
                ),
                numbers,
            )
            found.update({f"{end}_start": i for i in starts[:1]})
    left = [i for i in others if i not in found.values()]
    labels = [i for i in left if i not in numbers] or left
    return {**found, "label": labels[0]} if len(labels) == 1 else {}


def _flatten(row: Mapping[str, Any]) -> Cells:
    """Spread an end that is a small object, or a span that is two numbers, over its roles."""
    values = dict(row)
    for end in END_NAMES:
        cell = values.get(end)
        if fields := cell if isinstance(cell, dict) else parse_literal(str(cell)):
            folded = fold_keys(fields)
            values[end] = ""
            for part, names in _PARTS.items():
                for name in [name for name in map(fold_name, names) if name in folded][:1]:
                    values[end + part] = folded[name]
        # "offset" may hold both numbers too.
        for role in (f"{end}_span", f"{end}_start"):
            numbers = str(values.get(role) or "").strip("[]() ").replace(":", ",").split(",")
            if len(numbers) == 2:
                values[f"{end}_start"], values[f"{end}_end"] = numbers
    return {role: "" if value is None else str(value) for role, value in values.items()}


def _read_row(cells: Cells, context: Context) -> Record:
    tagged = "<e1>" in cells["text"].lower()
    record = read_tagged(cells["text"], cells["label"]) if tagged else _locate(cells, context)
    values = {role: cell.strip() for role, cell in cells.items()}
    record.entities = [
        entity._replace(
            label=values.get(f"{role}_type") or UNTYPED, kb_id=values.get(f"{role}_id", "")
        )
        for role, entity in zip(END_NAMES, record.entities, strict=True)
    ]
    record.id = values.get("id") or None
    record.meta = {role: values[role] for role in ("document", "sampling") if values.get(role)}
    if not values["label"]:
        context.note("row with an empty label, taken as not checked; no_relation says it has none")
    return record


def _locate(cells: Cells, context: Context) -> Record:
    for role in END_NAMES:
        if spelling := _undo_number(cells, role):
            context.repaired("name that a spreadsheet made a number or a date, read at its offsets")
            cells[role] = spelling
    heads, tails = (_find_places(cells, role, context) for role in END_NAMES)
    if len(heads) + len(tails) > 2:
        context.note("row whose head or tail occurs more than once; the closest two were taken")
    places = closest_pair(heads, tails) or (heads[0], tails[0])
    head, tail = (
        Entity(*place, text=cells.get(role, "").strip())
        for role, place in zip(END_NAMES, places, strict=True)
    )
    return set_pair(Record(cells["text"]), head, tail, cells["label"])


def _undo_number(cells: Cells, role: str) -> str | None:
    """Give the words at a name's offsets if they were saved in another form: "2 May 1900" as
    "02-May-00", "007" as "7", or "1.0" as "1"."""
    name, *edges = (cells.get(role + part, "").strip() for part in ("", "_start", "_end"))
    if not (_DIGIT.search(name) and all(edge.isdecimal() and len(edge) < 10 for edge in edges)):
        return None
    text, (start, end) = cells["text"], map(int, edges)
    found = text[start:end]
    if found == name or not _DIGIT.search(found) or any(inside_word(text, i) for i in (start, end)):
        return None
    places = find_mentions(text, name)
    is_elsewhere = any(not (inside_word(text, i) or inside_word(text, j)) for i, j in places)
    return (
        found if not is_elsewhere or re.fullmatch(rf"\+?{re.escape(name)}[.,]?0*", found) else None
    )


def _find_places(cells: Cells, role: str, context: Context) -> list[Range]:
    text, name = cells["text"], cells.get(role, "").strip()
    start, end = (
        expect(cell, int, f"The {role}'s {edge}") if cell else None
        for edge in ("start", "end")
        for cell in [cells.get(f"{role}_{edge}", "").strip()]
    )
    if start is not None and start >= 0 and name and text.startswith(name, start):
        # Whether the end is inclusive makes no difference then.
        return [(start, start + len(name))]
    if start is not None and end is not None and text.strip():
        if not name:
            context.note(f"{role} whose offsets have no name to be checked against")
        return [(start, end)]
    if not (places := find_mentions(text, name)):
        raise RelshiftError(
            f"the {role} {name[:60]!r} is not in the text. Check which columns are read, and name "
            "them with `columns`."
        )
    # The name shows later what the start counts.
    return places if start is None else [(start, start + len(name.encode()))]


_read = make_reader(_read_row, _read_rows)
FORMAT = Format(
    "table", _read, _holds_a_pair, offsets="chars", one_pair_each=True, raw_line_ends=True
)
