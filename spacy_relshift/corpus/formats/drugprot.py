"""DrugProt's and ChemProt's three tables with no header: abstracts, entities and relations."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...errors import RelshiftError
from ..io.fields import expect
from ..io.roles import is_reversed
from ..io.sources import read_lines, read_start
from ..records import Entity, Record
from .base import Context, Format, RecordBuilder

# DrugProt's own files are called "abstracs". Some of ChemProt's test files end in "_gs".
_NAME = re.compile(r"(.*)(abstract?s?|entit(?:y|ies)|relations?|gold_standard)(?:_gs)?(.*)")
_KINDS = {"a": "abstracts", "e": "entities", "r": "relations", "g": "gold standard"}
_ENTITY = re.compile(r"(?m)^[^\t]+\t[^\t]+\t[^\t]+\t\d+\t\d+\t")
_HEADINGS = ("pmid", "id", "article_id", "doc_id")


def find_tables(path: Path, encoding: str) -> dict[str, Path]:
    """Find the tables of the set that a file belongs to, by their kinds. Empty if there is none."""
    if not (own := _NAME.fullmatch(path.name.lower())):
        return {}
    tables = {
        _KINDS[match[2][0]]: file
        for file in sorted(path.parent.iterdir())
        if (match := _NAME.fullmatch(file.name.lower())) and match.group(1, 3) == own.group(1, 3)
    }
    with suppress(KeyError, RelshiftError):
        if tables["abstracts"] and _ENTITY.search(read_start(tables["entities"], encoding)):
            return tables
    return {}


def _read(path: Path, context: Context) -> Iterator[Record]:
    tables = find_tables(path, context.encoding)
    if not (relations := tables.get("relations") or tables.get("gold standard")):
        raise RelshiftError(
            f"{path} needs three tables in its folder, named alike: NAME_abstracts.tsv, "
            "NAME_entities.tsv and NAME_relations.tsv."
        )
    builders: dict[str, RecordBuilder] = {}
    for where, name, cells in _read_rows(tables["abstracts"], context):
        builders[name] = RecordBuilder(Record(" ".join(cells), id=name, where=where), context)
    for file, add in ((tables["entities"], _add_entity), (relations, _add_relation)):
        for where, name, cells in _read_rows(file, context):
            with context.reading(where):
                if name not in builders:
                    raise RelshiftError(f"there is no abstract with the id {name[:60]!r}.")
                add([cell.strip() for cell in cells if cell.strip()], builders[name])
    return (builder.record for builder in builders.values())


def _read_rows(path: Path, context: Context) -> Iterator[tuple[str, str, list[str]]]:
    for number, line in enumerate(read_lines(path, context.encoding), 1):
        name, *cells = line.rstrip().split("\t")
        if cells and name.strip().lower() not in _HEADINGS:
            yield f"{path}, line {number}", name.strip(), cells
        elif name and not cells:
            context.reject(RelshiftError(f"{path}, line {number}: expected tabs between fields."))


def _add_entity(cells: list[str], builder: RecordBuilder) -> None:
    if len(cells) < 5:
        raise RelshiftError("expected an abstract's id, an entity's id, type, start, end and text.")
    start, end = (expect(cell, int, "An offset") for cell in cells[2:4])
    builder.add(cells[0], Entity(start, end, cells[1], text=cells[4]))


def _add_relation(cells: list[str], builder: RecordBuilder) -> None:
    if len(cells) < 3:
        raise RelshiftError("expected an abstract's id, a label, Arg1:T1 and Arg2:T2.")
    # ChemProt has a group and a Y or an N before the label.
    (first, _, one), (second, _, other) = (cell.rpartition(":") for cell in cells[-2:])
    builder.link(*((other, one) if is_reversed(first, second) else (one, other)), cells[-3])


FORMAT = Format("drugprot", _read, offsets="chars")
