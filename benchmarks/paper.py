"""Train the models of Ye et al. (2019), and print their scores with each correction for label
shift. A rerun goes on where the last one stopped.

Further options, such as --training.max_steps 500, override the configs' settings, and
--model.NAME sets NAME wherever a model has it.
"""

from pathlib import Path

import typer
from spacy.cli._util import parse_config_overrides

from benchmarks.studies.paper import MODELS, format_tables, study_paper
from spacy_relshift.cli._app import reporting_errors

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


@app.command(help=__doc__, context_settings=_PASS_ON)
@reporting_errors()
def main(
    context: typer.Context,
    train: Path,
    dev: Path,
    test: Path,
    output: Path,
    models: str = typer.Option(",".join(MODELS), help="Shipped configs, with commas between."),
    vectors: str = typer.Option("null", help="A pipeline with word vectors."),
    draws: int = typer.Option(100, help="The clean samples that each score is the mean of."),
    seed: int = 0,
) -> None:
    results = study_paper(
        *(train, dev, test, output),
        models=models.replace(",", " ").split(),
        vectors=None if vectors == "null" else vectors,
        n_draws=draws,
        seed=seed,
        overrides=parse_config_overrides(context.args),
    )
    print(format_tables(results))
    print(f"Wrote {output / 'results.json'}")


if __name__ == "__main__":
    app()
