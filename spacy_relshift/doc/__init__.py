"""Relations and facts on a Doc."""

from collections.abc import Callable

from spacy.tokens import Doc

from ..errors import warn
from .arguments import get_pairs, show_pairs
from .facts import Fact, get_facts, set_facts
from .reading import get_candidates, get_relations, pair_offsets
from .relation import NO_RELATION, Relation
from .writing import set_candidates, set_pairs, set_relations

__all__ = [
    "NO_RELATION",
    "Fact",
    "Relation",
    "get_candidates",
    "get_facts",
    "get_pairs",
    "get_relations",
    "pair_offsets",
    "register_extensions",
    "set_candidates",
    "set_facts",
    "set_pairs",
    "set_relations",
]

_EXTENSIONS: dict[str, tuple[Callable, Callable]] = {
    "relations": (get_relations, set_relations),
    "relation_candidates": (get_candidates, set_candidates),
    "relation_pairs": (show_pairs, set_pairs),
    "facts": (get_facts, set_facts),
}


def register_extensions() -> list[str]:
    """Register the Doc extensions whose names are free.

    RETURNS (list[str]): The names that another package holds.
    """
    taken = []
    for name, (getter, setter) in _EXTENSIONS.items():
        if not Doc.has_extension(name):
            Doc.set_extension(name, getter=getter, setter=setter)
        elif Doc.get_extension(name)[2] is not getter:
            taken.append(name)
    return taken


def claim_extensions() -> None:
    """For a component that is being made: `register_extensions`, with a warning for each clash."""
    for name in register_extensions():
        warn(
            f"Another package has registered Doc._.{name}. The components still work: read their "
            "result with spacy_relshift.get_relations(doc)."
        )


register_extensions()
