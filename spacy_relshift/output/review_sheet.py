"""The spreadsheet in which a sample is corrected, which `corpus.formats.table` reads back."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import xlsxwriter

from ..corpus.formats.table import KEY_SHEET
from ..corpus.records import Record
from ..corpus.repair.offsets import shorten_line_ends, to_utf16
from ..corpus.repair.reviews import AS_DRAWN, CHECKED, MODEL_LABELS, WATCHED
from ..errors import RelshiftError
from ..files import atomic_output
from .escaping import xml_text
from .review import Label
from .tables import open_table

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")

_NEGATIVE = "no_relation"
_ADVICE = (
    f"Correct the column 'label', with {_NEGATIVE} where the sentence states none.",
    "A row reads from its head to its tail. A symmetric label needs only one of a pair's two rows.",
    "For a second label, copy the row. For a missing pair, also change the names and their types.",
    f"Work from the top, and put an x in the column '{CHECKED}' of the last row that you checked.",
    "The rows down to the last x or change count, and the others are left out.",
)
_ENDS = {"head": "#0b5cad", "tail": "#a8430a"}
_WIDTHS = {"number": 10, "sentence": 72, "head": 24, "label": 24, "tail": 24, CHECKED: 18}
# Excel's limits.
_MAX_ROWS, _MAX_CHARS = 1_048_575, 32_767
_LINE_HEIGHT, _MAX_HEIGHT = 15, 409

_Row = dict[str, Any]


def write_review_sheet(path: Path, records: Sequence[Record], labels: Sequence[Label]) -> None:
    """Write a row for each of the records' `pairs`, and one more for each further label. A
    sentence that was drawn several times is asked once."""
    distinct: dict[str, Record] = {}
    for record in records:
        distinct.setdefault(record.text, record)
    rows = [row for n, record in enumerate(distinct.values(), 1) for row in _list_rows(n, record)]
    if not rows:
        raise RelshiftError("The sample has no candidate pair, so no row. Try `with_pairs`.")
    # In a cell, they outlast a workbook's being saved as CSV.
    rows[0][MODEL_LABELS] = json.dumps([label.name for label in labels], ensure_ascii=False)
    header = [name for name in rows[0] if name == CHECKED or any(row[name] != "" for row in rows)]
    with atomic_output(path) as staged:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(staged, header, rows, labels)
            return
        # Excel takes a file with no byte-order mark for the system's own encoding.
        with open_table(staged, header, encoding="utf-8-sig") as write_row:
            for row in rows:
                write_row(row[name] for name in header)


def _list_rows(number: int, record: Record) -> Iterator[_Row]:
    shorten_line_ends(record := replace(record))
    record.text = xml_text(re.sub("[\r\f\v]", "\n", record.text))
    found = defaultdict(list)
    for link in record.relations:
        found[link.head, link.tail].append(link.label)
    for pair in sorted({*(record.pairs or ()), *found}, key=lambda pair: (sorted(pair), pair)):
        ends = {role: record.entities[index] for role, index in zip(_ENDS, pair, strict=True)}
        head, tail = (record.text[end.start : end.end] for end in ends.values())
        for label in found[pair] or [_NEGATIVE]:
            row = {"number": number, "sentence": record.text}
            row |= {"head": head, "label": label, "tail": tail, CHECKED: ""}
            for part, field in (("type", 2), ("start", 0), ("end", 1), ("id", 3)):
                row |= {f"{role}_{part}": end[field] for role, end in ends.items()}
            meta = {key: str(record.meta.get(key, "")) for key in ("document", "sampling")}
            drawn = json.dumps([number, *(row[name] for name in WATCHED)], ensure_ascii=False)
            yield row | {"id": record.id} | meta | {AS_DRAWN: drawn, MODEL_LABELS: ""}


def _write_workbook(
    path: Path, header: list[str], rows: list[_Row], labels: Sequence[Label]
) -> None:
    longest = max(to_utf16(row["sentence"], len(row["sentence"])) for row in rows)
    if len(rows) > _MAX_ROWS or longest > _MAX_CHARS:
        raise RelshiftError(
            f"A workbook holds {_MAX_ROWS:,} rows and {_MAX_CHARS:,} characters a cell. The sample "
            f"has {len(rows):,} rows and a sentence of {longest:,}. Write it as .html or .csv."
        )
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("Pairs")
        _write_pairs(book, sheet, header, rows)
        column = header.index("label")
        cells = 1, column, _MAX_ROWS, column
        # The labels are in cells, since a list that is spelled out has only 255 characters.
        choices = {"validate": "list", "source": _write_key(book, labels), "error_type": "warning"}
        sheet.data_validation(*cells, choices | {"error_message": "The model has no such label."})
        rule = {"type": "cell", "criteria": "!=", "value": f'"{_NEGATIVE}"'}
        sheet.conditional_format(*cells, rule | {"format": book.add_format({"bold": True})})


def _write_pairs(book: Any, sheet: Any, header: list[str], rows: list[_Row]) -> None:
    inks = {role: book.add_format({"bold": True, "color": ink}) for role, ink in _ENDS.items()}
    # The text format keeps a name that is typed in from becoming a date or a formula.
    cell = {"valign": "top", "text_wrap": True, "num_format": "@", "bottom": 7}
    styles = [
        {
            n: book.add_format(cell | {"bg_color": shade, "color": _ENDS.get(n, "black")})
            for n in header
        }
        for shade in ("white", "#eef2f7")
    ]
    sheet.write_row(0, 0, header, book.add_format({"bold": True}))
    for line, row in enumerate(rows, 1):
        if line > 1 and row["number"] != rows[line - 2]["number"]:
            styles.reverse()
        # LibreOffice doesn't fit a row to its text.
        n_lines = sum(len(part) // _WIDTHS["sentence"] + 1 for part in row["sentence"].split("\n"))
        sheet.set_row(line, min(_LINE_HEIGHT * (n_lines + 0.3), _MAX_HEIGHT))
        for column, (name, style) in enumerate(styles[0].items()):
            if name == "sentence":
                sheet.write_rich_string(line, column, *_mark_ends(row, inks), style)
            elif isinstance(row[name], str):
                sheet.write_string(line, column, row[name], style)
            else:
                sheet.write_number(line, column, row[name], style)
    for column, name in enumerate(header):
        width = _WIDTHS.get(name, 24 if name.endswith("id") else 13)
        sheet.set_column(column, column, width, None, {"hidden": name in (AS_DRAWN, MODEL_LABELS)})
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows), len(header) - 1)


def _write_key(book: Any, labels: Sequence[Label]) -> str:
    """RETURNS (str): The range that lists the labels."""
    sheet, top = book.add_worksheet(KEY_SHEET), len(_ADVICE) + 1
    sheet.set_column(0, 0, _WIDTHS["label"])
    sheet.set_column(1, 1, _WIDTHS["sentence"])
    sheet.write_column(0, 0, _ADVICE)
    sheet.write_row(top, 0, ("Label", "Meaning"), book.add_format({"bold": True}))
    for line, label in enumerate([Label(_NEGATIVE), *labels], top + 1):
        meaning = [*label.says, *(f"Unless: {sentence}" for sentence in label.unless)]
        sheet.write_string(line, 0, label.name)
        sheet.write_string(line, 1, " ".join(meaning + ["Symmetric."] * label.symmetric))
    return f"='{KEY_SHEET}'!$A${top + 2}:$A${line + 1}"


def _mark_ends(row: _Row, inks: dict[str, Any]) -> Iterator[Any]:
    """Cut a sentence into parts, with a format before those of the head and the tail."""
    places = {role: range(row[f"{role}_start"], row[f"{role}_end"]) for role in inks}
    edges = {edge for place in places.values() for edge in (place.start, place.stop)}
    # Within a part, XlsxWriter would escape the likes of "_x000A_" twice.
    edges.update(match.end() for match in re.finditer("_(?=x)", row["sentence"]))
    inner_first = sorted(places, key=lambda role: len(places[role]))
    for start, end in pairwise(sorted({0, *edges, len(row["sentence"])})):
        yield from [inks[role] for role in inner_first if start in places[role]][:1]
        yield row["sentence"][start:end]
