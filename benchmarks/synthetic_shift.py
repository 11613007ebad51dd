"""Train on ever more shifted label shares, and plot F1 against the shift, raw and adjusted.

Further options, such as --training.max_steps 500, override the configs' settings.
"""

from pathlib import Path

import typer
import wasabi
from spacy.cli._util import parse_config_overrides

from benchmarks.studies.synthetic_shift import study_synthetic_shift
from spacy_relshift.cli._app import reporting_errors

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command(
    help=__doc__, context_settings={"allow_extra_args": True, "ignore_unknown_options": True}
)
@reporting_errors()
def main(
    context: typer.Context,
    train: Path,
    dev: Path,
    test: Path,
    output: Path,
    configs: str = typer.Option("configs/default.cfg", help="Config files, with commas between."),
    size: int = typer.Option(10_000, min=1, help="The pairs in each training set."),
    draws: int = typer.Option(100, min=1, help="The clean samples that each F1 is the mean of."),
    seed: int = 0,
) -> None:
    results = study_synthetic_shift(
        [Path(name.strip()) for name in configs.split(",")],
        train,
        dev,
        test,
        output,
        size=size,
        n_draws=draws,
        seed=seed,
        overrides=parse_config_overrides(context.args),
    )
    rows = [
        [
            result["config"],
            f"S{result['degree']}",
            f"{result['distance']:.2f}",
            *(f"{100 * outcome['f1']:.1f}" for outcome in result["outcomes"].values()),
        ]
        for result in sorted(results, key=lambda result: result["config"])
    ]
    header = ["Config", "Set", "Shift", *results[0]["outcomes"]]
    print(wasabi.table(rows, header=header, divider=True))
    print(f"Wrote {output / 'f1.svg'} and {output / 'results.json'}")


if __name__ == "__main__":
    app()
