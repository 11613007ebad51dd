"""The arguments of the commands that run a model."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import typer

from ._corpus import parse_assignments


def _import_code(path: Path | None) -> Path | None:
    if path is not None:
        from ..assembly.pipelines import import_code

        import_code(path)
    return path


def _use_gpu(gpu_id: int) -> int:
    if gpu_id >= 0:
        from ..assembly.pipelines import use_gpu

        use_gpu(gpu_id)
    return gpu_id


CODE = typer.Option(
    None,
    "--code",
    "-c",
    exists=True,
    dir_okay=False,
    callback=_import_code,
    help="A Python file to import first, which registers components or functions of your own.",
)
MODEL = typer.Argument(..., help="A pipeline that extracts relations, or en for the ready model.")
ENTITIES = typer.Option(
    None, help="predicted (the default if the pipeline finds entities) or gold (DATA's own)."
)
ENTITIES_FROM = typer.Option(
    None,
    metavar="SOURCE",
    help="Find entities with en (the ready model), a spaCy pipeline, a Hugging Face token "
    "classifier or a table of terms. May be repeated: the earlier source wins an overlap.",
)
ENTITY_MAP = typer.Option(
    None,
    metavar="FOUND=TRAINED",
    help="Translate entity types for the model, as PERSON=Peop,GPE=Loc. DATE=None leaves a type "
    "out, and *=None every other type that the model was not trained on.",
)
GPU_ID = typer.Option(
    -1, "--gpu-id", "-g", callback=_use_gpu, help="The GPU to use, or -1 for none."
)
SAMPLE = typer.Option(
    None, help="A random, correctly labelled sample of target text, to calibrate on."
)
STEPS = typer.Option(None, help="How long to train. By default, the data's size decides.")
VECTORS = typer.Option(None, metavar="PIPELINE", help="For fast: a pipeline with word vectors.")


def get_arguments(options: Mapping[str, Any], **changes: Any) -> dict[str, Any]:
    """A command's options as the arguments of its workflow, which has the same names for them.
    The workflow fills in what was not given. `code` and `gpu_id` act as they are parsed."""
    arguments = {name: value for name, value in options.items() if name not in ("code", "gpu_id")}
    if "entity_map" in arguments:
        arguments["entity_map"] = _parse_entity_map(arguments["entity_map"])
    return {name: value for name, value in (arguments | changes).items() if value is not None}


def _parse_entity_map(values: Iterable[str] | None) -> dict[str, str | None]:
    items = [item for value in values or () for item in value.split(",") if item.strip()]
    return {
        found: None if trained.lower() in ("none", "null") else trained
        for found, trained in parse_assignments(items, "--entity-map").items()
    }
