"""Reading a table of systems' scores on data sets."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy

from ...corpus.io.tables import NUMBER, Table, fold_name, read_table
from ...errors import RelshiftError, warn

Layout = Literal["columns", "rows"]

MAX_SYSTEMS = 200
MAX_SCORES = 1_000_000

_SYSTEM_WORDS = ("system", "model", "method", "algorithm", "classifier", "representation")
_DATA_WORDS = ("dataset", "data", "corpus", "corpora", "task", "domain", "benchmark", "typepair")
_SUMMARY = re.compile(r"(mean|average|avg|median|total)(rank|score)?")
_REMARKS = re.compile("(?i)note|remark|comment")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class ScoreTable(NamedTuple):
    """`scores` has a row for each data set and a column for each system."""

    systems: list[str]
    data_sets: list[str]
    scores: numpy.ndarray


class _Cell(NamedTuple):
    text: str
    where: str


def read_scores(
    path: Path,
    *,
    systems: Layout | None = None,
    control: str | None = None,
    encoding: str = "utf-8",
) -> ScoreTable:
    """Read a grid with names down a column, or a list of system, data set and score.

    systems (Layout | None): Where a grid has its systems. By default its corner cell or the place
        of `control` tells.
    """
    table = read_table(path, encoding=encoding)
    rows, n_cells = [], 0
    for row in table.rows:
        rows.append(([cell.strip() for cell in row.cells], table.where(row)))
        if (n_cells := n_cells + len(row.cells)) > MAX_SCORES:
            raise RelshiftError(f"{path} has more than {MAX_SCORES:,} cells, which is the limit.")
    # Spreadsheets save the empty columns beside a table.
    used = [i for i, name in enumerate(table.header) if name or any(row[i] for row, _ in rows)]
    system, data_set = table.find(_SYSTEM_WORDS), table.find(_DATA_WORDS)
    used = _drop_remarks(table, [row for row, _ in rows], used, {system, data_set} - {None})
    if len(used) == 3 and system is not None and data_set is not None:
        (score,) = set(used) - {system, data_set}
        entries = [(row[system], row[data_set], _Cell(row[score], where)) for row, where in rows]
    else:
        first, *others = used
        entries = [
            (table.header[i], row[first], _Cell(row[i], where))
            for row, where in rows
            for i in others
        ]
        if entries and (systems or _find_layout(table, first, entries, control)) == "rows":
            entries = [(down, across, cell) for across, down, cell in entries]
    return _fill_grid(path, entries)


def _drop_remarks(table: Table, rows: list[list[str]], used: list[int], named: set) -> list[int]:
    """Put a column of names first, and leave out row numbers and any other that has no score."""
    worded = [i for i in used if not any(NUMBER.fullmatch(row[i]) for row in rows)]
    filled = [i for i in worded if all(row[i] for row in rows)]
    if not rows or not (keys := sorted(named) or filled[:1]):
        return used
    counting = [[str(number + first) for number in range(len(rows))] for first in (0, 1)]
    dropped = [
        i
        for i in used
        if i not in keys
        and (
            (i in worded and (any(row[i] for row in rows) or _REMARKS.match(table.header[i])))
            or (i < keys[0] and [row[i] for row in rows] in counting)
        )
    ]
    for i in dropped:
        warn(f"The column '{table.header[i]}' holds no scores, and is left out.")
    return [*keys, *(i for i in used if i not in (*keys, *dropped))]


def _find_layout(
    table: Table, first: int, entries: list[tuple[str, str, _Cell]], control: str | None
) -> Layout:
    if control is not None:
        across, down = ({str(entry[i]).casefold() for entry in entries} for i in (0, 1))
        if control.casefold() in across ^ down:
            return "columns" if control.casefold() in across else "rows"
    corner = fold_name(table.header[first])
    if corner.startswith(_SYSTEM_WORDS):
        return "rows"
    if not corner.startswith(_DATA_WORDS):
        warn(
            f"{table.path} doesn't say whether its rows are data sets or systems, so its columns "
            "are taken as the systems. If that is wrong, give `systems=rows`."
        )
    return "columns"


def _fill_grid(path: Path, entries: list[tuple[str, str, _Cell]]) -> ScoreTable:
    cells: dict[tuple[str, str], _Cell] = {}
    summaries = set()
    for system, data_set, cell in entries:
        if _SUMMARY.fullmatch(fold_name(data_set)):
            summaries.add(data_set)
        elif not (system and data_set):
            raise RelshiftError(f"{cell.where}: a score's row or column has no name. Give it one.")
        elif cells.setdefault((system, data_set), cell) is not cell:
            raise RelshiftError(
                f"{cell.where}: a second score for '{system}' on '{data_set}'. The tests need one "
                "score for each, so average repeated runs, or give them different names."
            )
    for name in sorted(summaries):
        warn(f"'{name}' is not a data set, and is left out.")
    systems, data_sets = (list(dict.fromkeys(key[i] for key in cells)) for i in (0, 1))
    if not 2 <= len(systems) <= MAX_SYSTEMS or len(data_sets) < 2:
        raise RelshiftError(
            f"{path} has {len(systems)} system(s) and {len(data_sets)} data set(s). The tests need "
            f"2 to {MAX_SYSTEMS} systems and at least 2 data sets: a header with the systems' "
            "names, then a row for each data set that starts with its name."
        )
    decimal_comma = _has_decimal_commas(list(cells.values()))

    def read(system: str, data_set: str) -> float:
        cell = cells.get((system, data_set), _Cell("", str(path)))
        text = cell.text.removesuffix("%").replace("−", "-")
        with suppress(ValueError):
            if math.isfinite(value := float(text.replace(",", ".") if decimal_comma else text)):
                return value
        problem = f"'{cell.text}', which is not a number" if cell.text else "missing"
        raise RelshiftError(
            f"{cell.where}: the score of '{system}' on '{data_set}' is {problem}. Every system "
            "needs a score on every data set: fill it in, or remove that data set or that system."
        )

    scores = numpy.array([[read(system, name) for system in systems] for name in data_sets])
    _check_percentages(cells)
    return ScoreTable(systems, data_sets, scores)


def _has_decimal_commas(cells: list[_Cell]) -> bool:
    commas = [cell for cell in cells if "," in cell.text]
    if commas and (
        any("." in cell.text for cell in cells)
        or all(_THOUSANDS.fullmatch(cell.text) for cell in commas)
    ):
        raise RelshiftError(
            f"{commas[0].where}: the comma in '{commas[0].text}' could mark decimals or thousands. "
            "Write the scores with a decimal point and no thousands separator."
        )
    return bool(commas)


def _check_percentages(cells: dict[tuple[str, str], _Cell]) -> None:
    marked = [cell for cell in cells.values() if cell.text.endswith("%")]
    if 0 < len(marked) < len(cells):
        raise RelshiftError(
            f"{marked[0].where}: '{marked[0].text}' is a percentage, and other scores are not. "
            "Write them all in one way."
        )
