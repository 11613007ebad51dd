"""A table of names and ids, for the linker."""

import re
from itertools import chain
from pathlib import Path

from ...errors import RelshiftError
from ..io.tables import find_columns, read_table

_COLUMNS = {
    "name": ("name", "term", "text", "label", "preferred name", "synonym", "alias"),
    "id": ("id", "kb id", "identifier", "concept id", "mesh", "mesh id", "cui"),
    "type": ("type", "entity type"),
    "aliases": ("aliases", "synonyms"),
}


def read_names(path: Path, encoding: str = "utf-8") -> list[tuple[str, str, str]]:
    """RETURNS (list[tuple[str, str, str]]): Each name or alias, its type or "", and its id."""
    table = read_table(path, encoding=encoding, columns=chain(*_COLUMNS.values()))
    found = find_columns(table, _COLUMNS, {})
    for role in ("name", "id"):
        table.require(_COLUMNS[role])
    names = []
    for row in table.rows:
        name, kb_id, label, aliases = ([*row.cells, ""][found.get(k, -1)].strip() for k in _COLUMNS)
        names += [(n, label, kb_id) for n in (name, *re.split("[|;]", aliases)) if n and kb_id]
    if not names:
        raise RelshiftError(f"{path} has no row with both a name and an id.")
    return names
