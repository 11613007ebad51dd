"""The options and the summary that the commands which write a corpus share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from ..errors import RelshiftError
from ._app import with_flags

if TYPE_CHECKING:
    from ..corpus.counts import CorpusCounts
    from ..corpus.tally import Tally

OUTPUT = typer.Argument(
    ..., help="A .spacy, .jsonl or .pubtator file. With --split, it may be a folder."
)
LANG = typer.Option("en", help="The language whose tokenizer is used.")
ENCODING = typer.Option("utf-8", help="The encoding of text files.")
SEED = typer.Option(0, help="The seed for what is drawn at random.")
SPLIT = typer.Option(
    None,
    metavar="SHARES",
    help="Divide the documents, as 0.8,0.1,0.1 or train=90,dev=10. OUTPUT data.spacy then gives "
    "data-train.spacy and so on, and a folder gets train.spacy and so on.",
)


def parse_assignments(values: Iterable[str] | None, option: str) -> dict[str, str]:
    """Read the values of an option that is given as NAME=VALUE, once for each name."""
    assignments = {}
    for value in values or ():
        name, _, target = value.partition("=")
        if not name.strip() or not target.strip():
            raise RelshiftError(f"{option} needs two names with = between them, not '{value}'.")
        assignments[name.strip()] = target.strip()
    return assignments


def print_outcome(counts: "CorpusCounts", tally: "Tally") -> None:
    """Print the totals, all that was repaired or skipped, and the files."""
    typer.echo(
        f"{counts.docs:,} docs, {counts.entities:,} entities, "
        f"{counts.relations.total():,} {counts.unit}. "
        f"{counts.negative_share:.1%} of {counts.pairs:,} ordered pairs are negative."
    )
    for line in tally.lines():
        typer.echo(with_flags(line))
    if not tally.total("repaired") and not tally.total("skipped"):
        typer.echo("Nothing was repaired or skipped.")
    for path, count in counts.files.items():
        typer.echo(f"Wrote {count:,} docs to {path}")
