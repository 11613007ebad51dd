"""A table of names, types and ids, for the linker and the term matcher."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from ...doc.identity import clean_id
from ...entities.term_matcher import Term
from ...errors import RelshiftError
from ..io.tables import find_columns, read_table

_COLUMNS = {
    "name": ("name", "term", "text", "label", "preferred name", "synonym", "alias"),
    "id": ("id", "kb id", "identifier", "concept id", "mesh", "mesh id", "cui"),
    "type": ("type", "entity type"),
    "aliases": ("aliases", "synonyms"),
}
# A term must have a type, so more headings may mean that. None is read for two roles.
_TERM_COLUMNS = {
    **_COLUMNS,
    "type": (*_COLUMNS["type"], "label", "category", "class"),
    "aliases": (*_COLUMNS["aliases"], "synonym", "alias"),
}


def read_names(path: Path, encoding: str = "utf-8") -> list[tuple[str, str, str]]:
    """RETURNS (list[tuple[str, str, str]]): Each name or alias, its type or "", and its id."""
    rows = _read_rows(path, encoding, _COLUMNS, "id")
    names = [(name, label, kb_id) for _, own, label, kb_id in rows for name in own if kb_id]
    if not names:
        raise RelshiftError(f"{path} has no row with both a name and an id.")
    return names


def read_terms(path: Path, encoding: str = "utf-8") -> Iterator[tuple[str, Term]]:
    """YIELDS (tuple[str, Term]): Each name or synonym, and what it stands for. A type that is
    written in several letter cases gets the first."""
    types: dict[str, str] = {}
    for where, names, label, kb_id in _read_rows(path, encoding, _TERM_COLUMNS, "type"):
        if not label:
            raise RelshiftError(f"{where}: '{names[0]}' has no type.")
        term = Term(types.setdefault(label.casefold(), label), clean_id(kb_id), names[0])
        yield from ((name, term) for name in names)
    if not types:
        raise RelshiftError(f"{path} has no row with a name.")


def _read_rows(
    path: Path, encoding: str, columns: Mapping[str, Sequence[str]], needed: str
) -> Iterator[tuple[str, list[str], str, str]]:
    """YIELDS (tuple): For each row with a name: its place, its names, its type and its id."""
    table = read_table(path, encoding=encoding, columns=chain(*columns.values()))
    found = find_columns(table, columns, {})
    for role in ("name", needed):
        table.require(columns[role] if role in found else [role])
    places = [found.get(role, -1) for role in columns]
    for row in table.rows:
        cells = [*row.cells, ""]
        name, kb_id, label, aliases = (cells[place].strip() for place in places)
        if names := [n for n in map(str.strip, (name, *re.split("[|;]", aliases))) if n]:
            yield table.where(row), names, label, kb_id
