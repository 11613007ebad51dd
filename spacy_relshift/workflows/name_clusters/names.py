"""Reading the table in which a user names clusters."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from ...corpus.io.tables import find_columns, fold_name, read_table
from ...corpus.repair.labels import is_negative
from ...doc import NO_RELATION
from ...errors import RelshiftError, located, suggest

_COLUMNS = {
    "cluster": ("cluster", "cluster id", "cluster number", "clusters"),
    "name": ("name", "label", "relation"),
    "direction": ("direction",),
    "example": ("example",),
}
_DIRECTIONS = {"forward": "forward", "reverse": "reverse", "both": "both"}
_DIRECTIONS |= {"": "forward", "reversed": "reverse", "backward": "reverse", "symmetric": "both"}


class Name(NamedTuple):
    """A cluster's label, and its direction: "forward" (head to tail), "reverse" or "both"."""

    label: str
    direction: str


def read_names(
    path: Path, clusters: Collection[int], examples: Mapping[str, set[int]], encoding: str = "utf-8"
) -> dict[int, Name]:
    """Read the names. A row with no name is passed over.

    clusters (Collection[int]): The clusters that exist.
    examples (Mapping[str, set[int]]): The clusters in which each example is found.
    """
    spellings = [name for names in _COLUMNS.values() for name in names]
    table = read_table(path, encoding=encoding, columns=spellings)
    table.require(_COLUMNS["name"])
    columns = find_columns(table, _COLUMNS, {})
    if "example" not in columns:
        table.require(_COLUMNS["cluster"])
    names: dict[int, Name] = {}
    labels: dict[str, str] = {}
    for row in table.rows:
        cells = {role: " ".join(row.cells[i].split()) for role, i in columns.items()}
        if not (label := cells["name"]):
            continue
        with located(table.where(row)):
            if is_negative(label) or fold_name(label) == "negative":
                name = Name(NO_RELATION, "forward")
            elif (earlier := labels.setdefault(label.casefold(), label)) != label:
                raise RelshiftError(
                    f"'{label}' and '{earlier}' differ only in case. Spell them alike to merge "
                    "their clusters, or rename one."
                )
            else:
                name = Name(label, _read_direction(cells.get("direction", "")))
            cluster = _find_cluster(cells, clusters, examples)
            if (before := names.setdefault(cluster, name)) != name:
                raise RelshiftError(
                    f"an earlier row gives cluster {cluster} the name '{before.label}' "
                    f"({before.direction}). Remove one of the two rows."
                )
    if all(name.label == NO_RELATION for name in names.values()):
        raise RelshiftError(f"{path} names no relation. Fill in `name` for the clusters to keep.")
    return names


def _read_direction(text: str) -> str:
    if text.lower() not in _DIRECTIONS:
        choices = suggest(text, dict.fromkeys(_DIRECTIONS.values()))
        raise RelshiftError(f"the direction can't be '{text}'. {choices}")
    return _DIRECTIONS[text.lower()]


def _find_cluster(
    cells: Mapping[str, str], clusters: Collection[int], examples: Mapping[str, set[int]]
) -> int:
    text, example = cells.get("cluster", ""), cells.get("example", "")
    # An example that looks like a formula was written with an apostrophe in front.
    found = examples.get(example) or examples.get(example.removeprefix("'"), set())
    if not text:
        if len(found) != 1:
            raise RelshiftError(
                f"the row has no cluster number, and its example is in {len(found)} clusters. Give "
                "the number, or an example as it stands in clusters.jsonl."
            )
        return min(found)
    match = re.fullmatch(r"#?(\d{1,9})([.,]0+)?", text)
    if not match or int(match[1]) not in clusters:
        raise RelshiftError(f"there is no cluster '{text}'. They run from 0 to {max(clusters)}.")
    if found and int(match[1]) not in found:
        raise RelshiftError(
            f"the example is in cluster {min(found)}, not {text}, so the table is from another "
            "run. Remove its `cluster` column, and each row will follow its example."
        )
    return int(match[1])
