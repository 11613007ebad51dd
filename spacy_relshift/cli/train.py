"""`relshift train`."""

from pathlib import Path

import typer

from ._app import app
from ._corpus import SEED
from ._model import GPU_ID, SAMPLE, STEPS, VECTORS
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
        "accurate", help="accurate (a pretrained transformer) or fast (no download)."
    ),
    encoder: str | None = typer.Option(
        None, metavar="NAME", help="For accurate: a Hugging Face model or a folder."
    ),
    entities_from: str | None = typer.Option(
        None, metavar="PIPELINE", help="Borrow this pipeline's entities, and learn only relations."
    ),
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
    seed: int = SEED,
    gpu_id: int = GPU_ID,
) -> None:
    """Train a pipeline that finds entities and their relations, or facts, in plain text."""
    from ..workflows.train import train

    result = train(
        data,
        output,
        dev=dev,
        sample=sample,
        preset=preset,
        encoder=encoder,
        entities_from=entities_from,
        vectors=vectors,
        symmetric=symmetric,
        names=names,
        lang=lang,
        steps=steps,
        seed=seed,
        gpu_id=gpu_id,
        say=typer.echo,
    )
    if result.scores:
        typer.echo("\nOn the dev set, where adjusted means with the threshold that was set on it:")
        print_scores(result.scores)
    if sample is not None:
        print_fit(result.adjuster.report, result.adjuster.settings, "the pipeline's")
    typer.echo(f"Saved the pipeline to {output}, with the config that trained it.")
