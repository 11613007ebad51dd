"""What counts of a corrected sample: a sheet's checked rows, and one answer for a sentence."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ...doc.names import fold_text
from ...errors import RelshiftError
from ...files import is_as_written
from ..records import Record
from ..tally import Tally
from .labels import Spellings, fold_label, is_negative

Cells = dict[str, str]

# The columns of `sample`'s sheet for the user's mark, for what a row held at first, and for the
# model's labels. The last two are JSON arrays, which no spreadsheet takes for anything but text.
CHECKED, AS_DRAWN, MODEL_LABELS = "checked_to_here", "as_drawn", "model_labels"
# What AS_DRAWN holds after the number of the row's sentence.
WATCHED = ("label", "head", "tail", "head_type", "tail_type", "head_start", "tail_start")

# A check box that is not ticked is saved as FALSE.
_NO_MARK = ("", "-", "0", "false", "n", "no")
_REVIEW = re.compile(r"[0-9a-f]{12}:\d+")


class _Row(NamedTuple):
    """number (int): That of its sentence in the draw, or 0 if it is the user's own."""

    position: int
    cells: Cells
    number: int
    is_changed: bool

    @property
    def is_touched(self) -> bool:
        return self.is_changed or self.cells.get(CHECKED, "").strip().lower() not in _NO_MARK


def keep_checked(
    found: list[tuple[str, Cells]],
    path: Path,
    tally: Tally,
    undo_number: Callable[[Cells, str], str | None],
) -> list[tuple[str, Cells]]:
    """Keep a sheet's rows down to the last mark or change, with the model's spelling of labels.

    found (list[tuple[str, Cells]]): Each row's place, and its cells by their role.
    undo_number (Callable): Gives a name that a spreadsheet has made a number or a date.
    """
    drawn = [
        dict(zip(("number", *WATCHED), read_list(cells.get(AS_DRAWN, "")), strict=False))
        for _, cells in found
    ]
    _respell([cells for _, cells in found], drawn)
    if not any({CHECKED, AS_DRAWN} & cells.keys() for _, cells in found):
        # An earlier release's sheet doesn't say what it held, so only its receipt can tell.
        if is_as_written(path):
            raise RelshiftError(
                f"{path} is as `relshift sample` wrote it, so its labels are the model's own. "
                "Correct it, and delete the rows that you have not checked."
            )
        return found
    numbers = {
        cells["text"]: int(old["number"])
        for (_, cells), old in zip(found, drawn, strict=True)
        if old.get("number", "").isdecimal()
    }
    rows = [
        _Row(i, cells, numbers.get(cells["text"], 0), _is_changed(cells, drawn[i], undo_number))
        for i, (_, cells) in enumerate(found)
    ]
    kept = _find_checked(rows, path)
    _spread_types([row.cells for row in rows], drawn)
    if left := [where for i, (where, _) in enumerate(found) if i not in kept]:
        reason = f"row below the last change or mark in '{CHECKED}', taken as not checked"
        tally.add("skipped", reason, left[0], len(left))
    return [found[i] for i in sorted(kept)]


def read_list(cell: str) -> list[str]:
    """A cell's JSON array, or else one item as a user has typed it."""
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(cell), list):
            return list(map(str, items))
    return [cell] if cell else []


def _respell(rows: list[Cells], drawn: list[Cells]) -> None:
    for roles in (["label"], ["head_type", "tail_type"]):
        own = {old[role] for old in drawn for role in roles if role in old}
        if "label" in roles:
            own.update(label for cells in rows for label in read_list(cells.get(MODEL_LABELS, "")))
        spellings = Spellings(own)
        places = [(cells, role) for cells in rows for role in roles if role in cells]
        for cells, role in places:
            spellings.add(cells[role].strip())
        for cells, role in places:
            cells[role] = spellings.spell(cells[role].strip())


def _spread_types(rows: list[Cells], drawn: list[Cells]) -> None:
    """An entity has one type, so one that was changed in a row holds for its other rows too."""
    ends = [
        (cells, f"{end}_type", (cells["text"], old[end], old[f"{end}_start"]), old[f"{end}_type"])
        for cells, old in zip(rows, drawn, strict=True)
        for end in ("head", "tail")
        if f"{end}_start" in old and f"{end}_type" in cells and cells.get(end) == old[end]
    ]
    new = {place: cells[role] for cells, role, place, old in ends if cells[role] not in (old, "")}
    for cells, role, place, _ in ends:
        cells[role] = new.get(place, cells[role])


def _is_changed(cells: Cells, old: Cells, undo_number: Callable[[Cells, str], str | None]) -> bool:
    # An empty label says that the row is not checked.
    if AS_DRAWN not in cells or not cells["label"]:
        return False

    def differs(role: str) -> bool:
        new, first = cells[role].strip(), old.get(role, "")
        if role == "label":
            return new != first and not (is_negative(new) and is_negative(first))
        if role in ("head", "tail"):
            return fold_text(undo_number(cells, role) or new) != fold_text(first)
        return fold_label(new.removesuffix(".0")) != fold_label(first)

    return any(differs(role) for role in WATCHED if role in cells)


def _find_checked(rows: list[_Row], path: Path) -> set[int]:
    def down_to_last(listed: list[_Row]) -> set[int]:
        last = max(i for i, row in enumerate(listed) if row.is_touched)
        return {row.position for row in listed[: last + 1]}

    if not (touched := {row.position for row in rows if row.is_touched}):
        raise RelshiftError(
            f"{path} has no mark and no change, so its labels are the model's own. Correct it from "
            f"the top, and put an x in the column '{CHECKED}' of the last row that you checked."
        )
    # A row that was added at the bottom belongs with its sentence.
    as_drawn = down_to_last(sorted(rows, key=lambda row: row.number))
    numbers = [row.number for row in rows if row.number and not row.is_changed]
    if all(first <= second for first, second in pairwise(numbers)):
        return as_drawn
    # Nothing shows whether the rows were sorted before they were checked, or after.
    as_shown = down_to_last(rows)
    if touched in (as_drawn, as_shown):
        return touched
    if as_drawn != as_shown:
        raise RelshiftError(
            f"The rows of {path} are sorted, so it is unclear which lie above the last mark or "
            f"change. Sort them by 'number' again, or put an x in '{CHECKED}' of every row that "
            "you checked."
        )
    return as_drawn


def is_reviewed(meta: Any) -> bool:
    """Whether a record's meta is that of a sentence which a review page has saved."""
    return isinstance(meta, Mapping) and bool(_REVIEW.fullmatch(str(meta.get("review"))))


def check_answer(record: Record, seen: dict[str, Record]) -> None:
    """Refuse a reviewed sentence that has other relations or types than it had before."""
    if (first := seen.setdefault(record.text, record)) is record:
        return
    types = [{e[:2]: e.label for e in one.entities} for one in (first, record)]
    links = [
        {(one.entities[k.head][:2], one.entities[k.tail][:2], k.label) for k in one.relations}
        for one in (first, record)
    ]
    if links[0] != links[1] or types[0] | types[1] != types[1] | types[0]:
        places = " and ".join(one.where or f"id {one.id}" for one in (first, record))
        raise RelshiftError(
            f"The sentence {record.text[:60]!r} has two answers that differ: {places}. Delete the "
            "wrong one. Of a page's saved files, use only the newest."
        )
