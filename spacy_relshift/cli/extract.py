import os
import sys
from functools import partial
from pathlib import Path

import typer

from ._app import app, with_flags
from ._corpus import ENCODING
from ._model import CODE, ENTITIES_FROM, ENTITY_MAP, get_arguments
from ._next import print_next


@app.command("extract")
def extract_cli(
    model: str = typer.Argument(
        ..., help="A folder, an installed package, or en for the ready model."
    ),
    source: Path = typer.Argument(
        ...,
        metavar="INPUT",
        help="Text, .md, .html, JSONL, a table, a DocBin, PubTator, BioC, or a folder. "
        "Give - for lines of text or JSONL on standard input.",
    ),
    output: Path = typer.Argument(
        ...,
        help="A .jsonl, .jsonl.gz, .spacy, .csv or .tsv file, or a folder for shards. "
        "Give - for JSONL on standard output.",
    ),
    entities_from: list[str] | None = ENTITIES_FROM,
    entity_map: list[str] | None = ENTITY_MAP,
    entities: str | None = typer.Option(
        None,
        metavar="auto|gold|predicted",
        help="Use the input's entities (gold), the pipeline's (predicted), or a document's own "
        "if it has any (auto). Default: auto, or predicted with --entities-from.",
    ),
    output_format: str | None = typer.Option(
        None, "--format", help="The format of shards: jsonl (default), jsonl.gz, spacy, csv or tsv."
    ),
    errors: Path | None = typer.Option(
        None, help="Where to list documents that failed. Default: OUTPUT.errors.jsonl."
    ),
    encoding: str = ENCODING,
    text_unit: str = typer.Option(
        "auto", metavar="auto|line|paragraph|file", help="What one document is in plain text."
    ),
    text_key: str = typer.Option("text", help="The field or the column that holds the text."),
    max_length: int = typer.Option(1_000_000, min=1, help="The longest text, in characters."),
    workers: int = typer.Option(1, min=1, help="The number of local processes."),
    scheduler: str | None = typer.Option(
        None, metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."
    ),
    threads: int = typer.Option(1, min=1, help="The number of threads in each process."),
    gpu_id: int = typer.Option(-1, "--gpu-id", "-g", help="The workers' GPU, or -1 for none."),
    code: Path | None = CODE,
) -> None:
    """Find the relations in texts.

    A run into a folder resumes where it stopped.
    """
    arguments = get_arguments(locals(), gpu_id=gpu_id, code=code)
    from ..workflows.extract.command import default_errors_path, extract

    piped = str(output) == "-"
    echo = partial(typer.echo, err=piped)
    try:
        summary = extract(**arguments, say=lambda line: echo(with_flags(line)))
    except BrokenPipeError:
        if not piped:
            raise
        # The reader has all that it wants. Python would try to flush the rest as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    found = f"{summary.facts:,} facts" if summary.facts else f"{summary.relations:,} relations"
    found += f" from {summary.docs:,} documents"
    echo(f"Wrote {found}" if piped else f"Saved {found} to {output}")
    echo(
        f"Entities: {summary.entities:,}; gold in {summary.given:,} documents, "
        f"predicted in {summary.docs - summary.given:,}"
    )
    if summary.shards:
        echo(f"Shards: {summary.shards:,}, of which {summary.resumed:,} were already done")
    if summary.repaired:
        echo(f"Repaired: {summary.repaired:,} offsets that missed their text or its tokens")
    if summary.failed:
        errors = errors or default_errors_path(output)
        where = f"in {errors}" if errors else "above"
        echo(f"Skipped {summary.failed:,} with errors, listed {where}")
        echo(f"The first: {with_flags(summary.first_failure)}")
    # `graph` reads one table, but no folder of them.
    if summary.shards and (output_format or "").lower().endswith("sv"):
        typer.echo("\nNext, open the tables in a spreadsheet.")
    elif not piped:
        print_next("merge the repeated relations into facts", "graph", output, "graph.html")
