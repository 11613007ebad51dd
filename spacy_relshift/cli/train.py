"""`relshift train`."""

from pathlib import Path

import typer

from ._app import app
from ._corpus import ENCODING
from ._model import (
    CODE,
    ENTITIES_FROM,
    ENTITY_MAP,
    GPU_ID,
    SAMPLE,
    STEPS,
    VECTORS,
    get_arguments,
)
from ._next import suggest_extract
from .calibrate import print_fit
from .evaluate import print_scores


@app.command("train")
def train_command(
    data: list[Path] = typer.Argument(
        ...,
        help="Annotations, in any format that convert reads. A text in a later file replaces the "
        "same text in an earlier one.",
    ),
    output: Path = typer.Argument(..., help="The folder to save the pipeline in."),
    dev: Path | None = typer.Option(
        None, help="Annotations to score on. By default, a tenth of DATA is held out."
    ),
    sample: Path | None = SAMPLE,
    preset: str = typer.Option(
        "accurate", help="accurate (starts from the ready model) or fast (no download)."
    ),
    config: str | None = typer.Option(
        None, metavar="FILE", help="A training config, in place of a preset."
    ),
    encoder: str | None = typer.Option(
        None, metavar="NAME", help="For accurate: start from this Hugging Face model or folder."
    ),
    entities: str | None = typer.Option(
        None, help="gold learns only relations, for a pipeline that is given its entities."
    ),
    entities_from: list[str] | None = ENTITIES_FROM,
    entity_map: list[str] | None = ENTITY_MAP,
    vectors: str | None = VECTORS,
    symmetric: list[str] = typer.Option(
        [], metavar="LABEL", help="A label that holds both ways but is annotated once. Repeatable."
    ),
    names: Path | None = typer.Option(
        None,
        metavar="TABLE",
        help="For facts: a table of more names and their ids, for the linker.",
    ),
    lang: str | None = typer.Option(None, help="Default: that of --entities-from, or else en."),
    steps: int | None = STEPS,
    seed: int | None = typer.Option(None, help="The random seed. Default: 0, or the config's."),
    encoding: str = ENCODING,
    gpu_id: int = GPU_ID,
    code: Path | None = CODE,
) -> None:
    """Train a pipeline on annotations.

    It finds entities and their relations, or the facts of whole documents, in plain text.
    """
    vectors = None if vectors in ("", "null") else vectors
    arguments = get_arguments(locals(), config=config or None)
    from ..workflows.train.command import train

    result = train(**arguments, gpu_id=gpu_id, say=typer.echo)
    if result.scores:
        typer.echo("\nOn the dev set, where adjusted means with any threshold that was set on it:")
        print_scores(result.scores)
    if sample is not None:
        print_fit(result.adjuster.report, result.adjuster.settings, "the pipeline's")
    typer.echo(f"Saved the pipeline to {output}, with the config that trained it.")
    finds_entities = result.scores.get("entities") != "gold"
    if result.plan.encoder and finds_entities:
        typer.echo(
            "With a few thousand sentences of raw text, `relshift distil --preset fast --labelled` "
            "turns it into a fast pipeline."
        )
    suggest_extract(output, finds_entities=finds_entities, code=code)
