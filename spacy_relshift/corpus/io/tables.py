"""Reading CSV, TSV and xlsx tables as people really save them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, islice, repeat
from pathlib import Path
from typing import NamedTuple

from ...doc.names import fold_text
from ...errors import RelshiftError, suggest, warn
from .sources import MAX_RECORD_CHARS, content_suffix, read_lines
from .workbooks import read_sheets

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx")
UNREAD_WORKBOOKS = {".xls": "Excel's old", ".ods": "LibreOffice's own", ".numbers": "Numbers' own"}
END_NAMES = {
    "head": ("head", "subject", "subj", "entity1", "e1", "arg1", "h"),
    "tail": ("tail", "object", "obj", "entity2", "e2", "arg2", "t"),
}

NUMBER = re.compile(r"\s*[-+\u2212]?[\d.,]*\d[.,]?(?:[eE][-+]?\d+)?\s*%?\s*")

_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 100
_FORMULA = re.compile(r"[\t\r]|\s*+[=+\-@]")
_NOT_IN_NAME = re.compile(r"[\W_]+")


class Row(NamedTuple):
    """A row's line number in the file, its cells as strings, and its sheet in a workbook."""

    line: int
    cells: list[str]
    sheet: str = ""


def _raise(error: RelshiftError) -> None:
    raise error


@dataclass
class Table:
    """A table's header, and its other rows, which can be read once.

    Every row has as many cells as the header, and none is blank. Header cells are stripped of
    white space and other cells are not, since offsets may count it.

    reject: Is given the error of a row that doesn't fit.
    """

    path: Path
    header: list[str]
    rows: Iterator[Row]
    header_line: int
    separator: str
    sheet: str = ""
    reject: Callable[[RelshiftError], object] = _raise

    def where(self, row: Row) -> str:
        place = f"sheet '{row.sheet}', row" if row.sheet else "line"
        return f"{self.path}, {place} {row.line}"

    def find(self, names: Iterable[str]) -> int | None:
        """Find the column for the first of some names that the header has, in any spelling."""
        folded = [fold_name(cell) for cell in self.header]
        for name in map(fold_name, names):
            if name and folded.count(name) > 1:
                raise RelshiftError(
                    f"{self.path} has several columns called '{self.header[folded.index(name)]}'. "
                    "Rename all but one."
                )
            if name and name in folded:
                return folded.index(name)
        return None

    def require(self, names: Sequence[str]) -> int:
        """Find a column as `find` does, or refuse the table."""
        index = self.find(names)
        if index is None:
            raise RelshiftError(
                f"{self.path} has no column '{names[0]}' in its header (line {self.header_line})."
                f" {suggest(names[0], filter(None, self.header))}"
            )
        return index


def fold_name(name: str) -> str:
    """Reduce a column's name so that "Head Start", "head_start" and "headStart" are equal."""
    return _NOT_IN_NAME.sub("", fold_text(name))


def cell_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would read as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell_text(text: str) -> str:
    """Undo `cell_text`."""
    return text[1:] if text.startswith("'") and cell_text(text[1:]) == text else text


def read_tables(path: Path, *, encoding: str = "utf-8", columns: Iterable[str] = ()) -> list[Table]:
    """Open a file's tables for streaming. Titles above a header and blank rows are passed over.
    Each sheet with cells in an xlsx file is a table.

    columns (Iterable[str]): Names that a header may have. The first row with most of them is
        the header. If none has two, it is the first row that is about as wide as the table.
    """
    known = {fold_name(name) for name in columns}
    if not path.is_file():
        raise RelshiftError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}.")
    if kind := UNREAD_WORKBOOKS.get(content_suffix(path)):
        raise RelshiftError(f"{path} is in {kind} format. Save it as .xlsx or .csv.")
    if content_suffix(path) == ".xlsx":
        found = [
            _start_table(path, map(Row, count(1), rows, repeat(name)), "", known)
            for name, rows in read_sheets(path)
        ]
    else:
        lines = read_lines(path, encoding)
        start = list(islice(lines, _SAMPLE_ROWS))
        separator = _find_separator(start, known)
        rows = _read_separated(chain(start, lines), separator, path)
        found = [_start_table(path, rows, separator, known)]
    if not any(found):
        raise RelshiftError(f"{path} is empty.")
    return [table for table in found if table]


def read_table(path: Path, *, encoding: str = "utf-8", columns: Iterable[str] = ()) -> Table:
    """Open a file as one table, with the arguments of `read_tables`. A workbook's sheets that
    have two of `columns` are joined. If none has, its first sheet that is no cover is read."""
    known = {fold_name(name) for name in columns}
    tables = read_tables(path, encoding=encoding, columns=known)
    if named := [table for table in tables if _count_known(table.header, known) > 1]:
        return _join_sheets(named, known) if len(named) > 1 else named[0]
    first, *others = [table for table in tables if sum(map(bool, table.header)) > 2] or [
        max(tables, key=lambda table: sum(map(bool, table.header)))
    ]
    if others:
        warn(f"Of {path}, only the sheet '{first.sheet}' is read. Save others as files.")
    return first


def find_columns(
    table: Table, usual: Mapping[str, Sequence[str]], given: Mapping[str, str]
) -> dict[str, int]:
    """Find the column for each role that has one, by its `usual` names. Those that the user has
    `given` come first, and must exist."""
    found = {}
    for role, name in given.items():
        if role not in usual:
            raise RelshiftError(f"`columns`: '{role}' is not a role. {suggest(role, usual)}")
        found[role] = table.require([name])
    for role, names in usual.items():
        index = None if role in found else table.find(names)
        if index is not None and index not in found.values():
            found[role] = index
    return found


def name_end_columns(parts: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Spell out the usual names of the head's and the tail's columns.

    parts (Mapping[str, Sequence[str]]): Endings by role: {"_id": ["id"]} gives the role "head_id"
        the names "head id", "subject id" and so on.
    """
    return {
        end + part: [f"{name} {ending}" for name in names for ending in endings]
        for end, names in END_NAMES.items()
        for part, endings in parts.items()
    }


def require_roles(table: Table, found: Collection[str], roles: Iterable[str]) -> None:
    """Refuse a table in which `find_columns` found no column for one of some roles."""
    for role in roles:
        if role not in found:
            header = [cell[:40] for cell in table.header[:30] if cell]
            raise RelshiftError(
                f"{table.path} has no column for the {role}. Its header (line {table.header_line}) "
                f"is {header}. Name the column with `columns={role}=NAME`, "
                "or add a header if that line is data."
            )


def _start_table(path: Path, rows: Iterator[Row], separator: str, known: set[str]) -> Table | None:
    rows = (row for row in rows if "".join(row.cells).strip())
    if not (sample := list(islice(rows, _SAMPLE_ROWS))):
        return None
    position = _find_header([row.cells for row in sample], known)
    line, header, sheet = sample[position]
    table = Table(path, [cell.strip() for cell in header], iter(()), line, separator, sheet)
    table.rows = _fit_rows(table, chain(sample[position + 1 :], rows))
    return table


def _join_sheets(tables: list[Table], known: set[str]) -> Table:
    """Put each sheet's cells under the header of the sheet that has the most columns."""
    widest = max(tables, key=lambda table: _count_known(table.header, known))
    missing = known.difference(map(fold_name, widest.header))
    for table in tables:
        if extra := missing.intersection(map(fold_name, table.header)):
            raise RelshiftError(
                f"{table.path}: the sheet '{table.sheet}' has the column '{min(extra)}', and the "
                f"sheet '{widest.sheet}' has not. Give the sheets the same headings."
            )
    places = [[table.find([name]) for name in widest.header] for table in tables]
    rows = (
        row._replace(cells=["" if index is None else row.cells[index] for index in indices])
        for table, indices in zip(tables, places, strict=True)
        for row in table.rows
    )
    return replace(widest, rows=rows)


def _count_known(cells: Iterable[str], known: set[str]) -> int:
    return len(known.intersection(fold_name(cell) for cell in cells if len(cell) < 100))


def _find_separator(lines: list[str], known: set[str]) -> str:
    # csv.Sniffer is misled by titles and by the commas in sentences.
    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        lines[0] = "\n"
        return hint[1]

    def merit(separator: str) -> tuple[int, int]:
        try:
            rows = list(csv.reader([line[:10_000] for line in lines], delimiter=separator))
        except csv.Error:
            return 0, 0
        named = max((_count_known(row, known) for row in rows), default=0)
        # A row counts for all its lines, or the paragraphs of one cell could outvote the table.
        widths = Counter(len(row) for row in rows if len(row) > 1 for _ in "".join(row).split("\n"))
        return named if named > 1 else 0, max(widths.values(), default=0)

    return max(_SEPARATORS, key=merit)


def _find_header(rows: list[list[str]], known: set[str]) -> int:
    named = [_count_known(row, known) for row in rows]
    if max(named) > 1 or (named[0] and len(rows[0]) == 1):
        return named.index(max(named))
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    counts = Counter(width for width in widths if width > 1)
    usual = max(counts, key=lambda width: (counts[width], width), default=1)
    # The corner above a column of row names is often empty.
    enough = max(usual - 1, min(usual, 2))
    position = next(position for position, width in enumerate(widths) if width >= enough)
    # Decimal commas make rows longer than their header. Its cells are names, and theirs numbers.
    above, own = ([bool(NUMBER.fullmatch(c)) for c in rows[p]] for p in (position - 1, position))
    is_data = position and widths[position - 1] > 2 and not any(above) and 2 * sum(own) > len(own)
    return position - 1 if is_data else position


def _fit_rows(table: Table, rows: Iterable[Row]) -> Iterator[Row]:
    width = len(table.header)
    for row in rows:
        if len(row.cells) != width:
            if width == 1 and table.separator:
                row = Row(row.line, [table.separator.join(row.cells).rstrip(table.separator)])
            elif table.separator and "".join(row.cells[width:]).strip():
                comma = ", as a number with a decimal comma does," * (table.separator == ",")
                table.reject(
                    RelshiftError(
                        f"{table.where(row)}: this row has {len(row.cells)} cells and the header "
                        f"has {width}. Put a cell that holds {table.separator!r}{comma} in double "
                        "quotes."
                    )
                )
                continue
            row = row._replace(cells=(row.cells + [""] * width)[:width])
        if row.cells != table.header:
            yield row


def _read_separated(lines: Iterable[str], separator: str, path: Path) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    taken: list[str] = []

    def remember() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(remember(), delimiter=separator, strict=True)
    number = 1
    while True:
        try:
            rows = [next(reader)]
            if separator == "\t" and _swallows_rows(taken, rows[0]):
                raise csv.Error
        except StopIteration:
            return
        except csv.Error:
            if separator != "\t":
                raise RelshiftError(
                    f"{path}, line {number}: a cell's double quotes don't pair up. Put the whole "
                    'cell in double quotes, and write each one inside it twice ("").'
                ) from None
            # Many programs write TSV with no quoting, so a cell may just start with a quote.
            rows = [line.rstrip("\r\n").split("\t") for line in taken]
        for offset, cells in enumerate(rows):
            yield Row(number + offset, cells)
        number += len(taken)
        taken.clear()


def _swallows_rows(lines: list[str], cells: list[str]) -> bool:
    """Whether what reads as one quoted cell of several lines is whole rows of unquoted TSV."""
    tabs = [line.count("\t") for line in lines if line.strip()]
    return len(tabs) > 1 and min(tabs) > 0 and sum(tabs) >= len(cells) and len(set(tabs)) == 1
