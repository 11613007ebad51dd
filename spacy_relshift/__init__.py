"""Relation extraction for spaCy, with correction for label shift."""

from .doc import NO_RELATION, Relation, get_relations, register_extensions, set_relations
from .errors import RelshiftError, RelshiftWarning

__all__ = [
    "NO_RELATION",
    "Relation",
    "RelshiftError",
    "RelshiftWarning",
    "get_relations",
    "set_relations",
]

register_extensions()
