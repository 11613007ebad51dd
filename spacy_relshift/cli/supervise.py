from pathlib import Path

import typer

from ._app import app, print_table
from ._corpus import ENCODING, LANG, OUTPUT, SEED, SPLIT, parse_assignments, print_outcome
from ._model import CODE, ENTITIES_FROM, GPU_ID, get_arguments
from ._next import suggest_train

_MENTIONS = {
    "names": "Mentions are the table's names.",
    "input": "Mentions are the input's own entities (see --match-names).",
    "pipeline": "Mentions are the entities of --entities-from.",
}


@app.command("supervise")
def supervise_command(
    docs: Path = typer.Argument(..., help="Text, as extract reads it: a file or a folder."),
    kb: Path = typer.Argument(..., help="A CSV, TSV or xlsx table of head, relation and tail."),
    output: Path = OUTPUT,
    entities_from: list[str] | None = ENTITIES_FROM,
    facts: bool = typer.Option(
        False,
        "--facts",
        help="Label whole documents with facts between ids, not pairs of mentions.",
    ),
    match_names: bool = typer.Option(
        False, "--match-names", help="Look for the table's names even if DOCS has entities."
    ),
    ignore_case: bool = typer.Option(False, "--ignore-case", help="Match names in any case."),
    finder: Path | None = typer.Option(
        None, help="Where to save the entity finder. For OUTPUT data.spacy, it is data-entities."
    ),
    missing: Path | None = typer.Option(
        None, help="Write all the facts that were never found to this .csv or .tsv file."
    ),
    negative_rate: float = typer.Option(1.0, help="The share of negative pairs to keep."),
    sentence_window: int = typer.Option(0, help="The sentence boundaries that a pair may cross."),
    max_distance: int = typer.Option(100, help="The most tokens between a pair's mentions."),
    split: str | None = SPLIT,
    seed: int = SEED,
    lang: str = LANG,
    encoding: str = ENCODING,
    kb_encoding: str | None = typer.Option(None, help="KB's encoding, if it is not --encoding."),
    columns: list[str] | None = typer.Option(
        None,
        "--column",
        metavar="ROLE=NAME",
        help="Name a column of KB. Roles: relation, head, head_type, head_id, head_aliases, and "
        "the same four for tail. Repeatable.",
    ),
    gpu_id: int = GPU_ID,
    code: Path | None = CODE,
) -> None:
    """Label text from a table of facts (distant supervision)."""
    arguments = get_arguments(locals(), columns=parse_assignments(columns, "--column"))
    from ..workflows.supervise import supervise

    result = supervise(**arguments)
    typer.echo(_MENTIONS[result.mentions_from])
    if result.adapter is not None:
        typer.echo("\n".join(result.adapter.describe()))
    figures = (result.facts, result.facts_found, result.counts.relations)
    print_table(
        ("Relation", "Facts", "Facts found", "Labelled pairs"),
        [
            (label, *(f"{counts[label]:,}" for counts in figures))
            for label, _ in result.facts.most_common()
        ],
    )
    if n_missing := result.facts.total() - result.facts_found.total():
        more = " The first few (--missing FILE lists all):" * (n_missing > len(result.missing))
        typer.echo(f"{n_missing:,} facts were never found.{more}")
        print_table(("Head", "Relation", "Tail"), result.missing, left=3)
    print_outcome(result.counts, result.tally)
    typer.echo(f"Saved the entity finder. Use it with --entities-from {result.finder}")
    suggest_train(result.counts.files, lang=lang)
