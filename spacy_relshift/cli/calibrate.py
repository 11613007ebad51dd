"""`relshift calibrate`."""

import textwrap
from pathlib import Path
from typing import Any

import typer

from ._app import app, print_table
from ._corpus import ENCODING
from ._model import (
    CODE,
    ENTITIES,
    ENTITIES_FROM,
    ENTITY_MAP,
    GPU_ID,
    MODEL,
    get_arguments,
)
from ._next import print_next


@app.command("calibrate")
def calibrate_command(
    model: str = MODEL,
    data: Path = typer.Argument(
        ..., help="A random, correctly labelled sample of target text. For em and bbse, any text."
    ),
    output: Path = typer.Argument(..., help="The folder to save the pipeline in."),
    method: str = typer.Option(
        "auto",
        help="auto, refit, shrunk-priors, ba-set, ba-fix, max-threshold, entropy-threshold, "
        "min-score, temperature, em or bbse.",
    ),
    entities: str | None = ENTITIES,
    entities_from: list[str] | None = ENTITIES_FROM,
    entity_map: list[str] | None = ENTITY_MAP,
    precision: float | None = typer.Option(None, help="With min-score: the precision to reach."),
    recall: float | None = typer.Option(None, help="With min-score: the recall to reach."),
    held_out: Path | None = typer.Option(
        None,
        help="With em and bbse: labelled data like the training data, in place of its dev set.",
    ),
    encoding: str = ENCODING,
    gpu_id: int = GPU_ID,
    code: Path | None = CODE,
) -> None:
    """Fit a pipeline's decisions to a sample of your text.

    This saves a copy of MODEL, with its decisions and any borrowed entities fitted to DATA.
    """
    arguments = get_arguments(locals())
    from ..workflows.calibrate import calibrate

    result = calibrate(**arguments)
    for line in result.learned:
        typer.echo(textwrap.fill(line, 100, subsequent_indent="  "))
    print_fit(result.report, result.settings, result.entities)
    if result.advice:
        typer.echo(textwrap.fill(result.advice, 100, break_on_hyphens=False))
    typer.echo(f"Saved the pipeline to {output}")
    purpose = "score it on your own test.jsonl, which must not repeat the sample"
    print_next(purpose, "evaluate", output, "test.jsonl", entities=entities, code=code)


def print_fit(report: dict[str, Any], settings: dict[str, Any], entities: str) -> None:
    relations = "" if report["n_relations"] is None else f", {report['n_relations']:,} relations"
    typer.echo(
        f"Fitted {report['method']} with {entities} entities: {report['n_sentences']:,} "
        f"{report['unit']}, {report['n_pairs']:,} candidate pairs{relations}."
    )
    if "chosen" in report:
        _print_choice(report)
    if report["refit"]:
        typer.echo("The classifier was refitted, so the raw scores have changed too.")
    _print_settings(settings, report["train_priors"])


def _print_choice(report: dict[str, Any]) -> None:
    from ..shift.auto import NOTHING

    if report["f1"]:
        weights = report["weights"]
        rows = [
            (name, f"{100 * f1:.1f}", f"{weights[name]:.0%}") for name, f1 in report["f1"].items()
        ]
        print_table(("Candidate", "Cross-validated F1", "Weight"), rows)
    choice = report["chosen"]
    if choice == NOTHING and (share := report["weights"][NOTHING]) < 1:
        choice = f"{1 - share:.0%} of a full correction"
    typer.echo(textwrap.fill(f"Chose {choice}. {report['reason']}", 100))
    if report["gain"] is not None:
        f1, low, high = (
            f"{100 * x:.1f}" for x in (report["expected_f1"], *report["expected_interval"])
        )
        typer.echo(f"Expected F1: {f1} (95% interval {low} to {high}).")
        gain, low, high = (f"{100 * x:+.1f}" for x in (report["gain"], *report["interval"]))
        typer.echo(f"Expected gain: {gain} F1 (95% interval {low} to {high}).")
        typer.echo(
            f"A sample of twice the size would probably add {100 * report['doubling_gain']:.1f}."
        )


def _print_settings(settings: dict[str, Any], train_priors: dict[str, float]) -> None:
    calibration = settings.get("calibration", {})
    if target := settings["target_priors"] or calibration.get("priors"):
        rows = [(k, f"{train_priors.get(k, 0):.2%}", f"{share:.2%}") for k, share in target.items()]
        print_table(("Label", "Training share", "Target share"), rows)
    for name, value in {**settings, **calibration}.items():
        if isinstance(value, float):
            typer.echo(f"{name} = {value:.4f}")
