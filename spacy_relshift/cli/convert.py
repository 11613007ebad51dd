from pathlib import Path

import typer

from ._app import app, print_table
from ._corpus import ENCODING, LANG, OUTPUT, SEED, SPLIT, parse_assignments, print_outcome
from ._model import get_arguments
from ._next import suggest_train


@app.command("convert")
def convert_command(
    source: Path = typer.Argument(
        ..., metavar="INPUT", help="An annotation file, a folder or a zip file."
    ),
    output: Path = OUTPUT,
    format: str | None = typer.Option(
        None,
        help="native, prodigy, label-studio, doccano, ubiai, brat, webanno, spert, tagged, cotype, "
        "triples, semeval, tacred, opennre, fewrel, dygie, crossre, glirel, spacy-llm, docred, "
        "pubtator, bioc, ddi, drugprot, uima, spacy or table. By default the content decides.",
    ),
    lang: str = LANG,
    split: str | None = SPLIT,
    split_by: str | None = typer.Option(
        None, metavar="FIELD", help="The field of the metadata that names a text's document."
    ),
    seed: int = SEED,
    encoding: str = ENCODING,
    columns: list[str] | None = typer.Option(
        None,
        "--column",
        metavar="ROLE=NAME",
        help="Name a table's column. Roles: text, label, head, head_start, head_end, head_type, "
        "head_id, the same five for tail, id and document. Repeatable.",
    ),
    negative_labels: list[str] | None = typer.Option(
        None,
        "--negative-label",
        metavar="LABEL",
        help="A label that means no relation, in place of the usual spellings. Repeatable.",
    ),
    rename: list[str] | None = typer.Option(
        None, metavar="OLD=NEW", help="Rename a label. Repeatable."
    ),
    drop: list[str] | None = typer.Option(
        None, metavar="LABEL", help="Leave a label's relations out. Repeatable."
    ),
    reverse: list[str] | None = typer.Option(
        None, metavar="LABEL", help="Swap a label's head and tail. Repeatable."
    ),
    pairs: str = typer.Option(
        "auto",
        help="Which pairs are annotated: all (a pair with no label is negative), listed (only "
        "those with a label, negative or not), or auto (as the format has it).",
    ),
    offsets: str = typer.Option(
        "auto", help="What offsets count: chars, utf-16 (an emoji is two), or auto (what fits)."
    ),
    annotators: str = typer.Option(
        "half",
        help="How many of a text's annotators must give a relation: half, majority, any or all. "
        "Or last, to take the last copy, or separate, to keep each copy as a Doc.",
    ),
    strict: bool = typer.Option(False, "--strict", help="Stop at the first bad record."),
) -> None:
    """Convert, repair and split annotations."""
    arguments = get_arguments(locals(), columns=parse_assignments(columns, "--column"))
    arguments["rename"] = parse_assignments(rename, "--rename")
    from ..workflows.convert import convert

    result = convert(**arguments)
    counts = result.counts
    for name, count in result.formats.items():
        typer.echo(f"Read {count:,} {'file' if count == 1 else 'files'} in the format {name}.")
    if counts.relations:
        rows = [(label, f"{count:,}") for label, count in counts.relations.most_common()]
        print_table(("Label", counts.unit.capitalize()), rows)
    for label, count in result.negative_labels.items():
        typer.echo(f"Read '{label}' as no relation, {count:,} times (see --negative-label).")
    if not counts.relations:
        typer.echo("Warning: there are no relations. Were they left out of the export?")
    elif counts.pairs == counts.related_pairs:
        typer.echo(
            "Warning: no pair is negative, so a model would call every pair related. If one of the "
            "labels above means no relation, name it with --negative-label. If the pairs that the "
            "input leaves out are unrelated, give --pairs all."
        )
    print_outcome(counts, result.tally)
    suggest_train(counts.files, lang=lang)
