"""The training runs of a study, kept so that a rerun goes on where the last one stopped."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.cli.train import train
from spacy.language import Language
from spacy.util import load_config

from spacy_relshift.corpus.io.sources import list_files
from spacy_relshift.files import atomic_output


def fingerprint(paths: Sequence[Path], settings: Any) -> str:
    """Name a training run by its files and settings, so that a rerun reuses only its own."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode())
    for path in paths:
        for file in list_files(path):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:8]


def train_once(config_text: str, folder: Path, overrides: Mapping[str, Any]) -> Language:
    """Train into a folder, unless it exists. RETURNS (Language): The best checkpoint."""
    if not folder.exists():
        with atomic_output(folder, marker="model-best") as staged:
            staged.mkdir()
            config, settings = staged / "config.cfg", dict(overrides)
            config.write_text(config_text, encoding="utf8")
            training = load_config(config, settings, interpolate=True).get("training", {})
            # A run that ends before its first evaluation keeps its first step as the best.
            if 0 < training.get("max_steps", 0) < training.get("eval_frequency", 0):
                settings["training.eval_frequency"] = training["max_steps"]
            train(config, staged, overrides=settings)
    return spacy.load(folder / "model-best")
