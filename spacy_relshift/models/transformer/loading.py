"""Loading a pretrained transformer, with errors that give the fix."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry

from ...errors import RelshiftError, import_extra
from .network import keep_float32


@registry.callbacks("spacy-relshift.require_transformers.v1")
def make_extra_check() -> Callable[[type[Language]], type[Language]]:
    """For [nlp.before_creation]: name the missing extra before spaCy misses its functions."""
    return _require_extra


@registry.callbacks("spacy-relshift.load_transformers.v1")
def make_transformer_loader() -> Callable[[Language], Language]:
    """For [initialize.before_init]: load each pretrained model, or say why it can't be."""
    return _load_all


def _require_extra(language: type[Language]) -> type[Language]:
    import_extra("spacy_transformers", "transformers")
    return language


def _load_all(nlp: Language) -> Language:
    for _, pipe in nlp.pipeline:
        if "has_transformer" in getattr(getattr(pipe, "model", None), "attrs", ()):
            load_transformer(pipe.model)  # type: ignore[attr-defined]
    return nlp


def load_transformer(transformer: Any) -> None:
    try:
        transformer.initialize()
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise RelshiftError(
            f"Can't load the transformer '{transformer.attrs['name']}'. Set `name` to an encoder "
            "on the Hugging Face Hub, such as sentence-transformers/all-MiniLM-L6-v2, or to a "
            f"folder that holds one. The cause: {reason}"
        ) from None
    keep_float32(transformer.transformer)


def check_transformer(transformer: Any, layers: int, window: int) -> None:
    if "has_transformer" not in transformer.attrs:
        raise RelshiftError(
            "This encoder needs a spacy-transformers.TransformerModel of its own. To listen to a "
            "shared transformer, start from transformer_listener.cfg."
        )
    if layers < 1 or window < 16:
        raise RelshiftError("layers must be positive, and window at least 16.")
