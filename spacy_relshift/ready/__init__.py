"""The ready pipeline. `pipeline/` is a saved pipeline without its transformer, and `change.npz`
turns a pretrained one into that."""

from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.util import load_model_from_path

from ..models.transformer.loading import add_requirement, find_transformers, load_transformers
from .change import apply_change

PIPELINE = Path(__file__).with_name("pipeline")
CHANGE = Path(__file__).with_name("change.npz")


def load(**overrides: Any) -> Language:
    """Load the ready pipeline, and on first use download its encoder.

    overrides (Any): As for `spacy.load`, which calls this for the name "spacy_relshift".
    """
    nlp = load_model_from_path(PIPELINE, **overrides)
    for _, pipe in nlp.components:
        for layer in find_transformers(getattr(pipe, "model", None)):
            load_transformers(layer)
            apply_change(layer.transformer, CHANGE, layer.attrs["name"])
    add_requirement(nlp)
    return nlp
