from enum import StrEnum
from pathlib import Path

import typer

from ._app import app, print_table
from ._next import print_next


class Layout(StrEnum):
    columns = "columns"
    rows = "rows"


@app.command("compare")
def compare_cli(
    scores: Path = typer.Argument(..., help="A CSV, TSV or xlsx table of systems by data sets."),
    control: str | None = typer.Option(
        None, metavar="NAME", help="The system to test the others against. Default: the first."
    ),
    output: Path | None = typer.Option(
        None, help="Save the critical-difference diagram as .svg, .png or .pdf."
    ),
    alpha: float = typer.Option(0.05, help="The significance level."),
    lower_is_better: bool = typer.Option(False, "--lower-is-better", help="For errors and times."),
    systems: Layout | None = typer.Option(
        None, case_sensitive=False, help="Where the systems are, if the table doesn't tell."
    ),
    encoding: str = typer.Option("utf-8", help="The table's text encoding."),
) -> None:
    """Test whether systems differ over several data sets."""
    from ..workflows.compare.command import compare

    result = compare(
        scores,
        control=control,
        output=output,
        alpha=alpha,
        lower_is_better=lower_is_better,
        systems=systems.value if systems else None,
        encoding=encoding,
    )
    rows = [[f"{result.control} (control)", f"{result.mean_ranks[result.control]:.3f}", *[""] * 6]]
    for contrast in result.contrasts:
        test = contrast.wilcoxon
        rank = [f"{result.mean_ranks[contrast.system]:.3f}", f"{contrast.rank_gain:+.3f}"]
        signed = [f"{test.r_plus:g}", f"{test.r_minus:g}", f"{test.p:.3g}"]
        verdict = "yes" if contrast.dunn else "no"
        rows.append([contrast.system, *rank, verdict, *signed, f"{contrast.holm_p:.3g}"])
    print_table(["System", "Mean rank", "Gain", "Dunn", "R+", "R-", "Wilcoxon p", "Holm p"], rows)

    overall, k, n = result.friedman, len(result.mean_ranks), result.n_data_sets
    ties = ""
    if overall.tie_corrected and overall.tie_corrected > overall.chi_square + 0.005:
        ties = f"; {overall.tie_corrected:.2f} if corrected for ties"
    exact = all(contrast.wilcoxon.exact for contrast in result.contrasts)
    lines = [
        f"Friedman chi-square({k - 1}) = {overall.chi_square:.2f}, p = {overall.p:.3g}{ties}",
        f"Iman-Davenport F({k - 1}, {(k - 1) * (n - 1)}) = {overall.f:.2f}, p = {overall.f_p:.3g}",
        f"Bonferroni-Dunn critical difference = {result.critical_difference:.3f}",
        f"Wilcoxon p-values are two-sided and {'exact' if exact else 'approximate'}",
        "",
        result.summary(),
    ]
    typer.echo("\n".join(lines))
    if output:
        typer.echo(f"Saved the diagram to {output}. Next, open it.")
    else:
        flags = ["--lower-is-better"] * lower_is_better
        options = {"control": control, "alpha": alpha, "systems": systems, "encoding": encoding}
        print_next("draw the ranks", "compare", scores, *flags, output="ranks.svg", **options)
