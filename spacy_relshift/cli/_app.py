"""The Typer application, and the printing that its commands share."""

from collections.abc import Iterable, Sequence
from typing import Any

import typer
import wasabi

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def relshift() -> None:
    """Relation extraction for spaCy, with correction for label shift."""


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], *, left: int = 1) -> None:
    """Print a table whose first `left` columns are text and whose others are figures."""
    aligns: Any = ["l" if column < left else "r" for column in range(len(header))]
    cells = [[str(cell) for cell in row] for row in rows]
    typer.echo(wasabi.table(cells, header=header, divider=True, aligns=aligns, max_col=60))
