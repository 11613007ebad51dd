"""The arguments that calibrate and evaluate share."""

import typer

MODEL = typer.Argument(..., help="A pipeline with a trained relation_extractor.")
ENTITIES = typer.Option(
    None, help="predicted (the default if the pipeline finds entities) or gold (DATA's own)."
)
ENTITIES_FROM = typer.Option(
    None, metavar="PIPELINE", help="Find entities and sentences with this pipeline."
)
ENTITY_MAP = typer.Option(
    None, metavar="FOUND=TRAINED", help="Translate an entity type for the model. Repeatable."
)
