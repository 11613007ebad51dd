"""One pair a row, in a table or in JSON: a text, a head, a tail and a label."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ...errors import RelshiftError
from ..io.fields import expect
from ..io.tables import END_NAMES
from ..records import UNTYPED, Entity, Range, Record
from ..repair.mentions import closest_pair, find_mentions
from .base import Context, Format, set_pair
from .rows import holds_a_pair, read_rows
from .semeval import read_tagged


def _read(path: Path, context: Context) -> Iterator[Record]:
    for where, cells in read_rows(path, context):
        with context.reading(where):
            tagged = "<e1>" in cells["text"].lower()
            record = (
                read_tagged(cells["text"], cells["label"]) if tagged else _locate(cells, context)
            )
            _describe(record, cells)
            record.where = where
            yield record


def _locate(cells: Mapping[str, str], context: Context) -> Record:
    heads, tails = (_find_places(cells, role, context) for role in END_NAMES)
    if len(heads) + len(tails) > 2:
        context.note("row whose head or tail occurs more than once; the closest two were taken")
    places = closest_pair(heads, tails) or (heads[0], tails[0])
    head, tail = (
        Entity(*place, text=cells.get(role, "").strip())
        for role, place in zip(END_NAMES, places, strict=True)
    )
    return set_pair(Record(cells["text"]), head, tail, cells["label"])


def _find_places(cells: Mapping[str, str], role: str, context: Context) -> list[Range]:
    text, name = cells["text"], cells.get(role, "").strip()
    start, end = (
        expect(cell, int, f"The {role}'s {edge}") if cell else None
        for edge in ("start", "end")
        for cell in [cells.get(f"{role}_{edge}", "").strip()]
    )
    if start is not None and start >= 0 and name and text.startswith(name, start):
        # Whether the end is inclusive makes no difference then.
        return [(start, start + len(name))]
    if start is not None and end is not None and text.strip():
        if not name:
            context.note(f"{role} whose offsets have no name to be checked against")
        return [(start, end)]
    if not (places := find_mentions(text, name)):
        raise RelshiftError(
            f"the {role} {name[:60]!r} is not in the text. Check which columns are read, and name "
            "them with `columns`."
        )
    # The name shows later what the start counts.
    return places if start is None else [(start, start + len(name.encode()))]


def _describe(record: Record, cells: Mapping[str, str]) -> None:
    """Add what the optional columns say."""
    values = {role: cell.strip() for role, cell in cells.items()}
    record.entities = [
        entity._replace(
            label=values.get(f"{role}_type") or UNTYPED, kb_id=values.get(f"{role}_id", "")
        )
        for role, entity in zip(END_NAMES, record.entities, strict=True)
    ]
    record.id = values.get("id") or None
    if values.get("document"):
        record.meta["document"] = values["document"]


FORMAT = Format(
    "table", _read, holds_a_pair, offsets="chars", one_pair_each=True, raw_line_ends=True
)
