"""The spreadsheet in which a sample is corrected, which `corpus.formats.table` reads back."""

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
    "For a second label or a missing pair, copy a row and change its label, head or tail.",
    "Work from the top. If you stop early, delete the rows that you have not checked.",
)
_ENDS = {"head": "#0b5cad", "tail": "#a8430a"}
_WIDTHS = {"sentence": 70, "head": 24, "label": 20, "tail": 24}
# Excel's limits.
_MAX_ROWS, _MAX_CHARS = 1_048_575, 32_767

_Row = dict[str, Any]


def write_review_sheet(path: Path, records: Sequence[Record], labels: Sequence[Label]) -> None:
    """Write a row for each of the records' `pairs`, and one more for each further label."""
    rows = [row for n, record in enumerate(records, 1) for row in _list_rows(n, record)]
    if not rows:
        raise RelshiftError("The sample has no candidate pair, so no row. Try `with_pairs`.")
    header = [name for name in rows[0] if any(row[name] != "" for row in rows)]
    with atomic_output(path) as staged:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(staged, header, rows, labels)
            return
        # Excel takes a file with no byte-order mark for the system's own encoding.
        with open_table(staged, header, encoding="utf-8-sig") as write_row:
            for row in rows:
                write_row(row[name] for name in header)


def _list_rows(number: int, record: Record) -> Iterator[_Row]:
    record = replace(record, text=xml_text(record.text.replace("\f", "\n").replace("\v", "\n")))
    shorten_line_ends(record)
    found = defaultdict(list)
    for link in record.relations:
        found[link.head, link.tail].append(link.label)
    for pair in sorted({*(record.pairs or ()), *found}, key=lambda pair: (sorted(pair), pair)):
        ends = {role: record.entities[index] for role, index in zip(_ENDS, pair, strict=True)}
        head, tail = (record.text[end.start : end.end] for end in ends.values())
        for label in found[pair] or [_NEGATIVE]:
            row = {"number": number, "sentence": record.text}
            row |= {"head": head, "label": label, "tail": tail}
            for part, field in (("type", 2), ("start", 0), ("end", 1), ("id", 3)):
                row |= {f"{role}_{part}": end[field] for role, end in ends.items()}
            meta = {key: str(record.meta.get(key, "")) for key in ("document", "sampling")}
            yield row | {"id": record.id} | meta


def _write_workbook(
    path: Path, header: list[str], rows: list[_Row], labels: Sequence[Label]
) -> None:
    longest = max(to_utf16(row["sentence"], len(row["sentence"])) for row in rows)
    if len(rows) > _MAX_ROWS or longest > _MAX_CHARS:
        raise RelshiftError(
            f"A workbook holds {_MAX_ROWS:,} rows and {_MAX_CHARS:,} characters a cell. The sample "
            f"has {len(rows):,} rows and a sentence of {longest:,}. Write it as .html or .csv."
        )
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(path, options) as book:
        sheet, bold = book.add_worksheet("Pairs"), book.add_format({"bold": True})
        inks = {role: book.add_format({"bold": True, "color": c}) for role, c in _ENDS.items()}
        # The text format keeps a name that is typed in from becoming a date or a formula.
        cell = {"valign": "top", "text_wrap": True, "num_format": "@"}
        styles = {
            (shade, name): book.add_format(
                cell | {"bg_color": colour, "color": _ENDS.get(name, "black"), "bottom": 7}
            )
            for shade, colour in enumerate(("#eef2f7", "white"))
            for name in header
        }
        sheet.write_row(0, 0, header, bold)
        shade = 0
        for line, row in enumerate(rows, 1):
            shade ^= line == 1 or row["number"] != rows[line - 2]["number"]
            for column, name in enumerate(header):
                value, style = row[name], styles[shade, name]
                if name == "sentence":
                    sheet.write_rich_string(line, column, *_mark_ends(row, inks), style)
                elif isinstance(value, str):
                    sheet.write_string(line, column, value, style)
                else:
                    sheet.write_number(line, column, value, style)
        for column, name in enumerate(header):
            sheet.set_column(column, column, _WIDTHS.get(name, 20 if name.endswith("id") else 13))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(header) - 1)

        key = book.add_worksheet(KEY_SHEET)
        key.set_column(0, 0, _WIDTHS["label"] + 8)
        key.write_column(0, 0, _ADVICE)
        top = len(_ADVICE) + 1
        key.write_row(top, 0, ("Label", "Meaning"), bold)
        for line, label in enumerate([Label(_NEGATIVE), *labels], top + 1):
            unless = [f"Unless: {sentence}" for sentence in label.unless]
            key.write_string(line, 0, label.name)
            key.write_string(
                line, 1, " ".join([*label.says, *unless, "(symmetric)" * label.symmetric])
            )
        # A list that is spelled out could have only 255 characters.
        choices = {"validate": "list", "source": f"='{KEY_SHEET}'!$A${top + 2}:$A${line + 1}"}
        choices |= {"error_type": "warning", "error_message": "The model has no such label."}
        sheet.data_validation(1, header.index("label"), _MAX_ROWS, header.index("label"), choices)


def _mark_ends(row: _Row, inks: dict[str, Any]) -> Iterator[Any]:
    """Cut a sentence into parts, with a format before those of the head and the tail."""
    places = {role: range(row[f"{role}_start"], row[f"{role}_end"]) for role in inks}
    edges = {edge for place in places.values() for edge in (place.start, place.stop)}
    inner_first = sorted(places, key=lambda role: len(places[role]))
    for start, end in pairwise(sorted({0, *edges, len(row["sentence"])})):
        yield from [inks[role] for role in inner_first if start in places[role]][:1]
        yield row["sentence"][start:end]
