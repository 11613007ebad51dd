"""Relation extraction for spaCy, with correction for label shift."""

import importlib
from typing import TYPE_CHECKING, Any

from .doc import (
    NO_RELATION,
    Fact,
    Relation,
    get_relations,
    register_extensions,
    set_candidates,
    set_relations,
)
from .errors import RelshiftError, RelshiftWarning
from .forking import limit_forked_threads

if TYPE_CHECKING:
    from .output.graph import build_graph
    from .output.rows import to_rows
    from .output.visualiser import render
    from .ready import load
    from .workflows.discover.command import discover

__all__ = [
    "NO_RELATION",
    "Fact",
    "Relation",
    "RelshiftError",
    "RelshiftWarning",
    "build_graph",
    "discover",
    "get_relations",
    "load",
    "render",
    "set_candidates",
    "set_relations",
    "to_rows",
]

# Every spacy.blank() imports this package, so what a pipeline doesn't need is imported on use.
_LAZY = {
    "load": ".ready",
    "build_graph": ".output.graph",
    "to_rows": ".output.rows",
    "render": ".output.visualiser",
    "discover": ".workflows.discover.command",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name], __name__), name)


register_extensions()
limit_forked_threads()
