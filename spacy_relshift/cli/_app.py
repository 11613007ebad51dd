"""The Typer application, and the printing that its commands share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

import typer
import wasabi
from typer.core import TyperGroup

from ..errors import RelshiftError

# The commands by task, in the order of --help.
_TASKS = {
    "Make a pipeline": ("zero-shot", "train", "distil", "init-config"),
    "Use it": ("extract", "graph"),
    "Measure and improve it": ("evaluate", "sample", "calibrate", "compare"),
    "Prepare training data": ("convert", "inspect", "supervise", "discover", "name-clusters"),
}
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

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for task, names in _TASKS.items():
            summaries = [(self.commands[name].help or "").partition("\n")[0] for name in names]
            with formatter.section(task):
                formatter.write_dl([*zip((n.ljust(width) for n in names), summaries, strict=True)])


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"spacy-relshift {version('spacy-relshift')}")
        raise typer.Exit


@app.callback()
def relshift(
    _: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Relation extraction for spaCy, with correction for label shift.

    \b
    Start with no labels:
      relshift zero-shot general model
    Or with annotations:
      relshift train annotations.jsonl model
    Then find the relations in your text:
      relshift extract model texts.txt relations.csv

    For a command's options, run: relshift COMMAND --help
    """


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
