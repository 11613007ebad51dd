"""`relshift distil`."""

from pathlib import Path

import typer

from ._app import app
from ._corpus import ENCODING, SEED
from ._model import CODE, GPU_ID, SAMPLE, STEPS, VECTORS, get_arguments
from ._next import print_next
from .calibrate import print_fit

_WORTHWHILE = 1.5


@app.command("distil")
def distil_command(
    teacher: str = typer.Argument(..., help="Any pipeline that sets doc._.relations, or en."),
    texts: Path = typer.Argument(
        ..., help="Unlabelled text, as extract reads it. Entities that it has are used."
    ),
    output: Path = typer.Argument(..., help="The folder to save the student in."),
    labelled: Path | None = typer.Option(
        None,
        help="Annotations to fit the teacher to and to train on, in any format that convert reads.",
    ),
    sample: Path | None = SAMPLE,
    preset: str | None = typer.Option(
        None,
        help="The student: accurate, which starts from the ready model, or fast, which needs far "
        "more text. Default: accurate for English if its extra is installed.",
    ),
    vectors: str | None = VECTORS,
    steps: int | None = STEPS,
    seed: int = SEED,
    encoding: str = ENCODING,
    gpu_id: int = GPU_ID,
    code: Path | None = CODE,
) -> None:
    """Train a pipeline to imitate a slower one.

    The student learns from what TEACHER finds in TEXTS. A killed run resumes.
    """
    arguments = get_arguments(locals())
    from ..workflows.distil import distil

    result = distil(**arguments, gpu_id=gpu_id, say=typer.echo)
    if sample is not None:
        print_fit(result.adjuster.report, result.adjuster.settings, "the pipeline's")
    typer.echo(f"Saved the student to {output}")
    if scores := result.agreement:
        f1, entities = (100 * scores[key] for key in ("rel_adjusted_micro_f", "ents_f"))
        typer.echo(
            f"Agreement with the teacher on {scores['n_docs']:,} docs: {f1:.1f} F1 for relations, "
            f"{entities:.1f} for entities\nThe student finds "
            f"{scores['rel_adjusted_micro_r']:.0%} of the teacher's relations, and "
            f"{1 - scores['rel_adjusted_micro_p']:.0%} of its own are not the teacher's. Where "
            "they differ, either may be right: `relshift evaluate` scores each on your annotations."
        )
    gain = result.student_speed / result.teacher_speed
    typer.echo(
        f"Words a second: teacher {result.teacher_speed:,.0f}, student {result.student_speed:,.0f} "
        f"({gain:,.1f}x)"
    )
    if gain < _WORTHWHILE and result.plan.encoder:
        typer.echo("That gains little speed. With far more text, try `--preset fast`.")
    print_next("run the student", "extract", output, texts, "relations.csv", encoding=encoding)
