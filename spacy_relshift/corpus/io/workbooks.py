"""The cells of an xlsx workbook, as text."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...errors import RelshiftError, warn
from .archives import MAX_UNPACKED_BYTES, ZIP_DAMAGE, check_members

MAX_EMPTY_CELLS = 10_000_000

_PLACE = re.compile(r"\$?([A-Za-z]*)\$?(\d*)")


def read_sheets(path: Path) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """YIELDS (tuple[str, Iterator[list[str]]]): Each visible sheet's name, and its rows."""
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            for sheet in book.sheets_metadata:
                if sheet.visible != SheetVisibleEnum.Visible:
                    warn(f"The sheet '{sheet.name}' of {path} is hidden, so it is not read.")
                elif sheet.typ == SheetTypeEnum.WorkSheet:
                    rows = book.get_sheet_by_name(sheet.name).iter_rows()
                    yield sheet.name, (list(map(_to_text, row)) for row in rows)
    except RelshiftError:
        raise
    except (CalamineError, expat.ExpatError, ValueError, *ZIP_DAMAGE):
        raise RelshiftError(f"{path} is not a readable xlsx workbook. Save it again.") from None


def _check_size(path: Path) -> None:
    """calamine holds a sheet as a full grid, so one cell in a far corner takes gigabytes. So does
    one long string that many cells share."""
    survey = _Survey()
    with zipfile.ZipFile(path) as archive:
        check_members(archive.infolist(), path, "Save its sheets as CSV.")
        for member in archive.infolist():
            data = archive.read(member)
            # A sheet may have any name.
            if b"sheetData" in data or member.filename.lower().endswith("sharedstrings.xml"):
                survey.read(data)
    if survey.n_empty > MAX_EMPTY_CELLS:
        raise RelshiftError(
            f"{path} has over {MAX_EMPTY_CELLS:,} empty cells among its filled ones, the limit. "
            "Delete the cells that lie far below or beside the table, or save it as CSV."
        )
    if sum(size * survey.uses[i] for i, size in enumerate(survey.sizes)) > MAX_UNPACKED_BYTES:
        raise RelshiftError(
            f"The cells of {path} hold over {MAX_UNPACKED_BYTES >> 30} GiB of text, the limit. "
            "Save it as CSV."
        )


class _Survey:
    """Measures the parts of a workbook. A row or a cell that states no place follows the last.

    sizes (list[int]): The length of each shared string.
    uses (Counter[int]): How many cells hold each.
    """

    def __init__(self) -> None:
        self.n_empty = 0
        self.sizes: list[int] = []
        self.uses: Counter[int] = Counter()

    def read(self, data: bytes) -> None:
        self._row = self._column = self._cell_row = self._width = self._height = self._n_cells = 0
        self._inside, self._is_shared = "", False
        parser = expat.ParserCreate()
        parser.buffer_text = parser.specified_attributes = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._add_text
        parser.Parse(data, True)
        self.n_empty += max(self._width * self._height - self._n_cells, 0)

    def _start(self, tag: str, attrs: dict[str, str]) -> None:
        name = tag.rpartition(":")[2]
        if name == "row":
            self._row, self._column = int(attrs.get("r", self._row + 1)), 0
        elif name == "c":
            letters, digits = _PLACE.findall(attrs.get("r", "")[:20])[0]
            column = sum(26**i * (ord(letter) % 32) for i, letter in enumerate(letters[::-1]))
            self._column, self._cell_row = column or self._column + 1, int(digits or self._row)
            self._inside, self._is_shared = name, attrs.get("t") == "s"
        elif name == "si":
            self._inside = name
            self.sizes.append(0)
        elif name in ("v", "is") and self._inside == "c":
            self._inside = name
            self._width = max(self._width, self._column)
            self._height = max(self._height, self._cell_row)
            self._n_cells += 1
        elif self._inside == "v":
            self._inside = ""

    def _add_text(self, text: str) -> None:
        if self._inside == "si":
            self.sizes[-1] += len(text)
        elif self._inside == "v" and self._is_shared and text.strip():
            self.uses[int(text)] += 1


def _to_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # A program that took Excel's escape for text has escaped it again.
    return str(value).replace("_x000D_", "\r")
