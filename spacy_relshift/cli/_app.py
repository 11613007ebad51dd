"""The Typer application, and the printing that its commands share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import typer
import wasabi
from typer.core import TyperGroup

from ..errors import RelshiftError

# The arguments whose flag has another name.
_FLAGS = {
    "columns": "column",
    "entity_types": "entity-type",
    "n_draws": "draws",
    "negative_labels": "negative-label",
    "output_format": "format",
}


@contextmanager
def reporting_errors() -> Iterator[None]:
    """End the program with one line, and no traceback, on an error that users are meant to read."""
    try:
        yield
    except RelshiftError as error:
        typer.echo(f"Error: {with_flags(error)}", err=True)
        raise typer.Exit(1) from None


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with reporting_errors():
            return super().invoke(ctx)


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def relshift() -> None:
    """Relation extraction for spaCy, with correction for label shift."""


def with_flags(message: object) -> str:
    """Reword a message of the library for the shell: `max_length=9` becomes --max-length 9."""

    def to_flag(match: re.Match[str]) -> str:
        flag = "--" + _FLAGS.get(match[1], match[1].replace("_", "-"))
        return f"{flag} {match[2] or ''}".strip() if flag in _list_flags() else match[0]

    return re.sub(r"`([a-z_]+)(?:=([^`]*))?`", to_flag, str(message))


@cache
def _list_flags() -> set[str]:
    commands = typer.main.get_group(app).commands.values()
    return {flag for command in commands for param in command.params for flag in param.opts}


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], *, left: int = 1) -> None:
    """Print a table whose first `left` columns are text and whose others are figures."""
    aligns: Any = ["l" if column < left else "r" for column in range(len(header))]
    cells = [[str(cell) for cell in row] for row in rows]
    typer.echo(wasabi.table(cells, header=header, divider=True, aligns=aligns, max_col=60))
