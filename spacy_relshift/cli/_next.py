"""The next step, which each command ends by naming."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Any

import typer

_DEFAULTS = {"lang": "en", "encoding": "utf-8", "alpha": 0.05}


def print_next(purpose: str, *args: object, **options: Any) -> None:
    """Print a command that can be pasted into a shell.

    options (Any): Flags to pass on. A list repeats its flag, and a default is left out.
    """
    words = ["relshift"]
    for arg in args:
        looks_like_flag = isinstance(arg, Path) and str(arg).startswith("-")
        words.append(f"./{arg}" if looks_like_flag else str(arg))
    for name, value in options.items():
        if value and value != _DEFAULTS.get(name):
            for item in value if isinstance(value, list) else [value]:
                words += [f"--{name.replace('_', '-')}", str(item)]
    typer.echo(f"\nNext, {purpose}:\n  {shlex.join(words)}")


def suggest_extract(model: str | Path, *, finds_entities: bool, **options: Any) -> None:
    texts = "texts.txt" if finds_entities else "texts.jsonl"
    form = "or a folder of documents" if finds_entities else "which must have entities"
    purpose = f"find the relations in your own {texts} ({form})"
    print_next(purpose, "extract", model, texts, "relations.csv", **options)


def suggest_train(files: Counter[Path], **options: Any) -> None:
    """files (Counter[Path]): The number of Docs in each part of a corpus."""
    for train, _ in files.most_common(1):
        dev = [path for path in files if path.stem.endswith("dev") and path != train]
        print_next("train a pipeline", "train", train, "model", dev=dev[:1], **options)
