from pathlib import Path
from typing import Any

import typer

from ..errors import RelshiftError
from ._app import app, print_table
from ._corpus import ENCODING, SEED
from ._model import (
    CODE,
    ENTITIES,
    ENTITIES_FROM,
    ENTITY_MAP,
    GPU_ID,
    MODEL,
    get_arguments,
)
from ._next import suggest_extract

_PREFIXES = {"raw": "rel_", "adjusted": "rel_adjusted_"}


@app.command("evaluate")
def evaluate_command(
    model: str = MODEL,
    data: Path = typer.Argument(..., help="Annotations, in any format that convert reads."),
    entities: str | None = ENTITIES,
    entities_from: list[str] | None = ENTITIES_FROM,
    entity_map: list[str] | None = ENTITY_MAP,
    match: str = typer.Option(
        "exact", help="exact, or overlap to accept an entity that overlaps the gold one."
    ),
    report: Path | None = typer.Option(
        None, help="Write the sentences with errors to an HTML page, gold beside predicted."
    ),
    output: Path | None = typer.Option(
        None, "--output", "-o", help="Also write the scores as JSON."
    ),
    plot: Path | None = typer.Option(
        None, help="Draw precision–recall and reliability plots in a .svg, .png or .pdf file."
    ),
    resample: float | None = typer.Option(
        None,
        metavar="SHARE",
        help="Compare the methods: fit each on a random share of DATA, as 0.2, and score the rest.",
    ),
    n_draws: int = typer.Option(100, "--draws", help="With --resample: how many samples to draw."),
    methods: list[str] | None = typer.Option(
        None, "--method", help="With --resample: a method to compare. Repeatable. By default, all."
    ),
    seed: int = SEED,
    encoding: str = ENCODING,
    gpu_id: int = GPU_ID,
    code: Path | None = CODE,
) -> None:
    """Score a pipeline, and count its errors by cause."""
    methods = [name for value in methods or () for name in value.split(",")]
    arguments = get_arguments(locals())
    from ..workflows.evaluate.command import evaluate

    if methods and resample is None:
        raise RelshiftError("--method chooses what --resample compares. Add --resample 0.2.")
    metrics = evaluate(**arguments)
    print_scores(metrics)
    if metrics["confusions"]:
        kind = "adjusted" if "rel_adjusted_micro_f" in metrics else "raw"
        typer.echo(f"The commonest confusions ({kind}):")
        rows = [row.values() for row in metrics["confusions"]]
        print_table(("Gold", "Predicted", "Count"), rows, left=2)
    if "protocol" in metrics:
        _print_protocol(metrics["protocol"])
    for path in filter(None, (output, plot, report)):
        typer.echo(f"Wrote {path}")
    options = {"entities_from": entities_from, "entity_map": entity_map, "code": code}
    suggest_extract(model, finds_entities=metrics["entities"] == "predicted", **options)


def print_scores(metrics: dict[str, Any]) -> None:
    from ..evaluation.causes import CAUSES

    prefixes = {name: prefix for name, prefix in _PREFIXES.items() if prefix + "micro_f" in metrics}
    typer.echo(
        f"Scored {metrics['n_docs']:,} docs with {metrics['entities']} entities: "
        f"{metrics['n_pairs']:,} candidate pairs, {sum(metrics['support'].values()):,} "
        f"{metrics['level']}."
    )
    _print_overall(metrics, prefixes)
    _print_labels(metrics, prefixes)
    if "ents_f" in metrics:
        scores = {**metrics["ents_per_type"], "all": {k: metrics[f"ents_{k}"] for k in "prf"}}
        rows = [(name, *(_points(row[k]) for k in "prf")) for name, row in scores.items()]
        print_table(("Entities", "Precision", "Recall", "F1"), rows)
        if metrics["level"] == "relations":
            typed = _points(metrics["typed_micro_f"])
            typer.echo(f"With both entities' types scored too, F1 is {typed}.")
    if errors := metrics["errors"]:
        causes = [(error["cause"], error["count"], _points(error["cost"])) for error in errors]
        print_table(("Cause", "Errors", "F1 lost"), causes)
        typer.echo(f"What costs most: {errors[0]['cause']}. {CAUSES[errors[0]['cause']]}\n")


def _print_overall(metrics: dict[str, Any], prefixes: dict[str, str]) -> None:
    keys = ("micro_p", "micro_r", "micro_f", "macro_f")
    shares = metrics["negative_share"]
    rows = [
        (name, *(_points(metrics[prefix + key]) for key in keys), f"{shares[name]:.1%}")
        for name, prefix in prefixes.items()
    ]
    rows.append(("gold", *[""] * len(keys), f"{shares['gold']:.1%}"))
    print_table(("", "Precision", "Recall", "Micro-F1", "Macro-F1", "Negative share"), rows)


def _print_labels(metrics: dict[str, Any], prefixes: dict[str, str]) -> None:
    tables = [metrics[prefix + "per_type"] for prefix in prefixes.values()]
    rows = [
        (
            label,
            metrics["support"].get(label, 0),
            *(
                _points(table[label][k]) if label in table else ""
                for table in tables
                for k in "prf"
            ),
        )
        for label in sorted(set().union(*tables))
    ]
    columns = [f"{name.title()} {measure}" for name in prefixes for measure in ("P", "R", "F1")]
    print_table(("Label", "Gold", *columns), rows)


def _print_protocol(protocol: dict[str, Any]) -> None:
    typer.echo(
        f"Each method fitted on {protocol['n_drawn']:,} of {protocol['n_sentences']:,} sentences "
        f"and scored on the rest, mean of {protocol['n_draws']:,} draws:"
    )
    rows = [
        (
            name,
            *(_points(outcome[key]) for key in ("precision", "recall", "f1")),
            f"{100 * outcome['gain']:+.1f}",
            " to ".join(f"{100 * end:+.1f}" for end in outcome["interval"]),
            f"{outcome['negative_share']:.1%}",
        )
        for name, outcome in protocol["outcomes"].items()
    ]
    header = ("Method", "Precision", "Recall", "F1", "Gain", "95% of draws", "Negative share")
    print_table(header, rows)
    for name, outcome in protocol["outcomes"].items():
        if outcome["n_refused"]:
            typer.echo(f"{name} could not be fitted in {outcome['n_refused']} draws: unadjusted.")


def _points(score: float) -> str:
    return f"{100 * score:.1f}"
