"""`relshift sample`."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

import typer

from ._app import app, print_table, with_flags
from ._corpus import ENCODING, SEED
from ._model import CODE, ENTITIES_FROM, ENTITY_MAP, GPU_ID, MODEL, get_arguments
from ._next import print_next


@app.command("sample")
def sample_command(
    model: str = MODEL,
    source: Path = typer.Argument(..., metavar="INPUT", help="Target text, as extract reads it."),
    output: Path = typer.Argument(
        ...,
        help="A page (.html), a spreadsheet (.xlsx, .csv), .jsonl, or .json for Label Studio.",
    ),
    size: int = typer.Option(200, "--size", "-n", help="The number of sentences."),
    exclude: list[Path] = typer.Option(
        [], metavar="DATA", help="Leave out the sentences of these annotations. Repeatable."
    ),
    format: str = typer.Option(
        "native", help="For JSON: native, label-studio, prodigy or doccano."
    ),
    with_pairs: bool = typer.Option(
        False, "--with-pairs", help="Draw only from the sentences with two or more entities."
    ),
    entities: str | None = typer.Option(
        None, help="predicted (the default if the pipeline finds entities) or gold (INPUT's own)."
    ),
    entities_from: list[str] | None = ENTITIES_FROM,
    entity_map: list[str] | None = ENTITY_MAP,
    seed: int = SEED,
    encoding: str = ENCODING,
    gpu_id: int = GPU_ID,
    code: Path | None = CODE,
) -> None:
    """Draw sentences, pre-labelled, for you to correct."""
    arguments = get_arguments(locals())
    from ..corpus.repair.reviews import CHECKED
    from ..workflows.sample import sample

    result = sample(**arguments)
    n_paired = sum(len(record.entities) > 1 for record in result.records)
    typer.echo(
        f"Drew {len(result.records):,} of {result.population:,} {result.unit}. "
        f"{n_paired:,} have two or more {result.entities} entities."
    )
    print_table(("Label", "Suggested"), result.relations.items())
    for line in result.tally.lines():
        typer.echo(with_flags(line))
    if result.format == "label-studio":
        types = sorted({entity.label for record in result.records for entity in record.entities})
        typer.echo(f"The labelling interface:\n{_describe_interface(types, result.relations)}\n")
    order = f" from the top without passing over {result.unit}"
    corrected, when = output, ""
    if result.format == "page":
        corrected = output.with_suffix(".jsonl")
        when = f"move {corrected.name} from your downloads to the page's folder, and "
        advice = "Open it in a browser, correct as many sentences as you like, and press Save."
    elif result.format == "spreadsheet":
        advice = (
            f"Correct the column 'label'{order}, and put an x in the column '{CHECKED}' of the "
            "last row that you checked."
        )
    else:
        advice = f"Correct it{order}, and add the relations that the model missed."
    typer.echo(f"Wrote {output}. {advice}")
    options = {"entities": entities, "entities_from": entities_from, "entity_map": entity_map}
    purpose = f"{when}calibrate on the corrected file"
    print_next(purpose, "calibrate", model, corrected, "calibrated", code=code, **options)


def _describe_interface(types: Iterable[str], labels: Iterable[str]) -> str:
    lines = [
        "<View>",
        "  <Relations>",
        *(f'    <Relation value="{escape(label)}"/>' for label in labels),
        "  </Relations>",
        '  <Labels name="label" toName="text">',
        *(f'    <Label value="{escape(label)}"/>' for label in types),
        "  </Labels>",
        '  <Text name="text" value="$text"/>',
        "</View>",
    ]
    return "\n".join(lines)
