"""The names that files give to the two ends of a relation."""

import re

from .tables import END_NAMES, fold_name

ROLE_NAMES = {
    "head": (*END_NAMES["head"], "sub", "s", "source", "from", "governor", "cause", "agent"),
    "tail": (*END_NAMES["tail"], "o", "target", "to", "dependent", "effect", "theme", "patient"),
}


def rank_role(role: str) -> int | None:
    """RETURNS (int | None): Less for a head than for its tail. None if the name doesn't tell."""
    name = fold_name(role)
    if numbered := re.fullmatch(r"\D*(\d)", name):
        return int(numbered[1])
    return 1 if name in ROLE_NAMES["head"] else 2 if name in ROLE_NAMES["tail"] else None


def is_reversed(first: str, second: str) -> bool | None:
    """Tell whether the first of two roles is the tail's. None if their names don't tell."""
    one, other = rank_role(first), rank_role(second)
    return None if one is None or other is None or one == other else one > other
