"""Importing spaCy, which is most of a short command's time, and only once the arguments parse."""

import gc
import importlib
import sys
from typing import Any

from typer.core import TyperCommand

from ..collector import pause_collector

_WITHOUT_SPACY = ("init-config",)
_WITHOUT_MODELS = ("compare", "graph")


class Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        if self.name not in _WITHOUT_SPACY and "spacy" not in sys.modules:
            _import_spacy(with_torch=self.name not in _WITHOUT_MODELS)
        return super().invoke(ctx)


def _import_spacy(*, with_torch: bool) -> None:
    """Thinc imports PyTorch if it can, which takes twice as long as all the rest."""
    modules: dict[str, Any] = sys.modules
    if not with_torch:
        # This is Python's way to make an import fail.
        modules.setdefault("torch", None)
    with pause_collector():
        importlib.import_module("spacy")
        gc.freeze()
    if modules.get("torch") is None:
        modules.pop("torch", None)
