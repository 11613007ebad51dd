"""Tables with one pair a row: a text, a head, a tail and a label."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from ...errors import RelshiftError, located
from ..io.fields import expect
from ..io.tables import END_NAMES, find_columns, name_end_columns, read_table, require_roles
from ..records import UNTYPED, Entity, Range, Record
from ..repair.mentions import closest_pair, find_mentions
from .base import Context, Format, set_pair
from .semeval import read_tagged

_PARTS = {
    "": ("", "text", "name", "entity"),
    "_start": ("start", "begin", "start_char", "start_offset"),
    "_end": ("end", "end_char", "end_offset"),
    "_type": ("type", "label"),
    "_id": ("id", "kb_id"),
}
COLUMNS: dict[str, Sequence[str]] = {
    "text": ("text", "sentence", "sent", "context"),
    "label": ("label", "relation", "relation_type", "relation_label", "predicate", "rel"),
    **name_end_columns(_PARTS),
    "id": ("id",),
    "document": ("document", "document_id", "doc_id", "article_id", "file_id"),
}


def _read(path: Path, context: Context) -> Iterator[Record]:
    names = chain(*COLUMNS.values(), context.columns.values())
    table = read_table(path, encoding=context.encoding, columns=names)
    columns = find_columns(table, COLUMNS, context.columns)
    require_roles(table, columns, ("text", "label"))
    as_strings = [end for end in END_NAMES if not {f"{end}_start", f"{end}_end"} <= set(columns)]
    read, lost = 0, []
    for row in table.rows:
        context.where = table.where(row)
        cells = {role: row.cells[index] for role, index in columns.items()}
        tagged = "<e1>" in cells["text"].lower()
        require_roles(table, columns, () if tagged else as_strings)
        with located(context.where):
            record = (
                read_tagged(cells["text"], cells["label"]) if tagged else _locate(cells, context)
            )
        if record is None:
            lost.append(context.where)
            context.skipped("row whose head or tail is missing or not in its text")
            continue
        _describe(record, cells)
        record.where = context.where
        read += 1
        yield record
    if len(lost) > read:
        raise RelshiftError(
            f"{lost[0]}: the head or the tail is not in the text, as in most rows. Check which "
            "columns are read, and name them with `columns`."
        )


def _locate(cells: Mapping[str, str], context: Context) -> Record | None:
    heads, tails = (_find_places(cells, role) for role in END_NAMES)
    if not heads or not tails or not cells["text"].strip():
        return None
    if len(heads) + len(tails) > 2:
        context.note("row whose head or tail occurs more than once; the closest two were taken")
    places = closest_pair(heads, tails) or (heads[0], tails[0])
    head, tail = (
        Entity(*place, text=cells.get(role, "").strip())
        for role, place in zip(END_NAMES, places, strict=True)
    )
    return set_pair(Record(cells["text"]), head, tail, cells["label"])


def _find_places(cells: Mapping[str, str], role: str) -> list[Range]:
    start, end = cells.get(f"{role}_start", "").strip(), cells.get(f"{role}_end", "").strip()
    if start and end:
        return [(expect(start, int, f"The {role}'s start"), expect(end, int, f"The {role}'s end"))]
    return find_mentions(cells["text"], cells.get(role, ""))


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


FORMAT = Format("table", _read, offsets="chars", one_pair_each=True, raw_line_ends=True)
