"""CSV and TSV files in which no cell becomes a formula."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..corpus.io.tables import cell_text

# Between the names of one entity in a cell.
NAME_SEPARATOR = " | "


@contextmanager
def open_table(
    path: Path, header: Iterable[str], *, encoding: str = "utf8"
) -> Iterator[Callable[[Iterable[Any]], None]]:
    """Start a table, separated by tabs if its suffix is .tsv.

    YIELDS (Callable): The function that writes a row.
    """
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")

        def write_row(row: Iterable[Any]) -> None:
            writer.writerow([cell_text(cell) if isinstance(cell, str) else cell for cell in row])

        write_row(header)
        yield write_row
