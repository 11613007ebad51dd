import textwrap
from pathlib import Path

import typer

from ._app import app, print_table, with_flags
from ._corpus import ENCODING
from ._next import print_next


@app.command("inspect")
def inspect_cli(
    data: Path = typer.Argument(..., help="Annotations, in any format that convert reads."),
    target: Path | None = typer.Argument(None, help="Correctly labelled text to compare it with."),
    output: Path | None = typer.Option(None, "--output", "-o", help="Also write an HTML report."),
    lang: str = typer.Option("en", help="The tokenizer's language, for JSONL without tokens."),
    sentence_window: int = typer.Option(0, min=0, help="Sentence boundaries that a pair may span."),
    max_distance: int = typer.Option(100, min=0, help="Tokens that may lie between its arguments."),
    encoding: str = ENCODING,
) -> None:
    """Check a corpus, or measure the label shift between two."""
    from ..pipeline.suggester import PairSuggester
    from ..workflows.inspect.advice import find_problems, recommend
    from ..workflows.inspect.command import inspect_corpora
    from ..workflows.inspect.report import check_report_path, make_sections, write_report

    if output is not None:
        check_report_path(output)
    suggester = PairSuggester(sentence_window=sentence_window, max_distance=max_distance)
    inspection = inspect_corpora(data, target, lang=lang, encoding=encoding, suggester=suggester)

    if target is not None:
        typer.echo(f"Source: {data}\nTarget: {target}\n")
    for section in make_sections(inspection):
        typer.secho(section.title, bold=True)
        typer.echo(textwrap.fill(section.note, 100))
        print_table(section.header, section.rows, left=section.left)
    _print_list("Data checks", find_problems(inspection) or ["No problems found."])
    if recommendation := recommend(inspection):
        typer.echo()
        _print_list(*recommendation)
    if output is not None:
        write_report(inspection, output)
        typer.echo(f"\nWrote {output}")
    sample = target if inspection.verdict in ("large", "small") else None
    purpose = "train a pipeline" + ", calibrated on the target" * bool(sample)
    print_next(purpose, "train", data, "model", sample=sample, lang=lang, encoding=encoding)


def _print_list(title: str, items: list[str]) -> None:
    typer.secho(title, bold=True)
    wrapper = textwrap.TextWrapper(100, "- ", "  ", break_long_words=False, break_on_hyphens=False)
    for item in items:
        typer.echo(wrapper.fill(with_flags(item)))
