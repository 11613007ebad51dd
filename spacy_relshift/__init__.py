"""Relation extraction for spaCy, with correction for label shift."""

import importlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .collector import pause_collector
from .errors import RelshiftError, RelshiftWarning
from .forking import limit_forked_threads

if TYPE_CHECKING:
    from .doc import NO_RELATION, Fact, Relation, get_relations, set_candidates, set_relations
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
    **dict.fromkeys(("NO_RELATION", "Fact", "Relation"), ".doc"),
    **dict.fromkeys(("get_relations", "set_candidates", "set_relations"), ".doc"),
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


def _is_command() -> bool:
    """Whether this process is `relshift` or `python -m spacy_relshift`."""
    program = "".join(sys.orig_argv[-len(sys.argv) :][:1])
    return Path(program).name in ("relshift", "relshift.exe", __name__)


# This registers `Doc._.relations`, and takes seconds to import spaCy, which `--help` doesn't need.
if not _is_command():
    with pause_collector():
        importlib.import_module(".doc", __name__)
limit_forked_threads()
