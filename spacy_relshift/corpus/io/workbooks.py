"""The cells of an xlsx workbook, as text."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from ...errors import RelshiftError
from .archives import ZIP_DAMAGE, check_members

MAX_EMPTY_CELLS = 10_000_000

# A cell that holds something, with its column's letters and its row's number.
_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]{1,4})(\d{1,9})["'][^<>]*(?<!/)>\s*<[^/]""")


def read_sheets(path: Path) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """YIELDS (tuple[str, Iterator[list[str]]]): Each sheet's name, and its rows from row 1."""
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            for sheet in book.sheets_metadata:
                if sheet.typ == SheetTypeEnum.WorkSheet:
                    rows = book.get_sheet_by_name(sheet.name).iter_rows()
                    yield sheet.name, (list(map(_to_text, row)) for row in rows)
    except (CalamineError, *ZIP_DAMAGE):
        raise RelshiftError(f"{path} is not a readable xlsx workbook. Save it again.") from None


def _check_size(path: Path) -> None:
    """calamine holds a sheet as a full grid, so one cell in a far corner takes gigabytes."""
    n_empty = 0
    with zipfile.ZipFile(path) as archive:
        check_members(archive.infolist(), path, "Save its sheets as CSV.")
        for member in archive.infolist():
            width = height = n_cells = 0
            for cell in _CELL.finditer(archive.read(member)):
                column = sum(26**i * (letter % 32) for i, letter in enumerate(cell[1][::-1]))
                width, height = max(width, column), max(height, int(cell[2]))
                n_cells += 1
            n_empty += width * height - n_cells
    if n_empty > MAX_EMPTY_CELLS:
        raise RelshiftError(
            f"{path} has over {MAX_EMPTY_CELLS:,} empty cells among its filled ones, the limit. "
            "Delete the cells that lie far below or beside the table, or save it as CSV."
        )


def _to_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # A program that took Excel's escape for text has escaped it again.
    return str(value).replace("_x000D_", "\r")
