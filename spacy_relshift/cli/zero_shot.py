"""`relshift zero-shot`."""

from pathlib import Path

import typer

from ..models.transformer.sources import ENTAILMENT_MODEL
from ._app import app
from ._corpus import ENCODING
from ._model import CODE, ENTITIES_FROM, get_arguments
from ._next import suggest_extract

_SENDS_TEXT = "It sends your text to the server at OPENAI_BASE_URL, or else to OpenAI."


@app.command("zero-shot")
def zero_shot_command(
    schema: str = typer.Argument(
        ..., help="A YAML or JSON file that describes each relation, or general."
    ),
    output: Path = typer.Argument(..., help="The folder to save the pipeline in."),
    entities_from: list[str] | None = ENTITIES_FROM,
    encoder: str = typer.Option(
        ENTAILMENT_MODEL,
        metavar="NAME",
        help="An entailment model: a Hugging Face name or a folder.",
    ),
    llm: str | None = typer.Option(
        None, metavar="MODEL", help="Ask this language model instead, at OPENAI_BASE_URL."
    ),
    verify: str | None = typer.Option(
        None, metavar="MODEL", help="Check this trained pipeline's relations, and combine the two."
    ),
    lang: str | None = typer.Option(
        None, help="The language, unless a spaCy pipeline finds the entities. Default: en."
    ),
    encoding: str = ENCODING,
    code: Path | None = CODE,
) -> None:
    """Make a pipeline from descriptions, with no labels.

    SCHEMA has a sentence for each relation, such as: works_for: "{head} works for {tail}."
    """
    arguments = get_arguments(locals())
    from ..entities.roles import get_entity_finders
    from ..workflows.zero_shot import zero_shot

    nlp = zero_shot(**arguments)
    typer.echo(f"Saved the pipeline to {output}: {', '.join(nlp.pipe_names)}")
    if not get_entity_finders(nlp):
        typer.echo("It needs entities to be given. For plain text, add --entities-from.")
    cost = _SENDS_TEXT if llm else "It takes under a second a sentence on a CPU."
    typer.echo(f"{cost} `relshift distil` makes a faster one.")
    suggest_extract(output, finds_entities=bool(get_entity_finders(nlp)), code=code)
