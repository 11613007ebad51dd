"""brat's standoff format: NAME.ann beside NAME.txt."""

import re
from collections.abc import Iterable, Iterator
from itertools import permutations
from pathlib import Path

from ...errors import RelshiftError
from ..io.roles import is_reversed
from ..io.sources import MAX_RECORD_CHARS, content_suffix, open_text, read_lines
from ..records import Entity, Record
from .base import Context, Format, RecordBuilder

_ENTITY = re.compile(r"(T\S*)\s+(\S+) (\d{1,9}) ((?:\d{1,9};\d{1,9} )*)(\d{1,9})(?:\s(.*))?")
_RELATION = re.compile(r"R\S*\s+(\S+) ([^\s:]+):(\S+) ([^\s:]+):(\S+)(?:\s.*)?")
_REFERENCE = re.compile(r"N\S*\s+\S+ (\S+) (\S+)(?:\s.*)?")
_SET = re.compile(r"\*\S*\s+(\S+)((?: +\S+){2,100})\s*")
_ID = re.compile(r"([TRENAM#]\d\S*|\*)\s")
_IGNORED = {
    "E": "event",
    "A": "attribute",
    "M": "attribute",
    "#": "annotator's note",
}


def find_partner(path: Path, suffix: str) -> Path | None:
    """Find the other file of a document, gzipped or not."""
    stem = _stem(path)
    names = [
        stem + ending + zipped for ending in (suffix, suffix.upper()) for zipped in ("", ".gz")
    ]
    return next((file for name in names if (file := path.with_name(name)).is_file()), None)


def _stem(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name).stem


def _read(path: Path, context: Context) -> Iterator[Record]:
    text_file, annotations = find_partner(path, ".txt"), find_partner(path, ".ann")
    if text_file is None or annotations is None:
        missing = ".ann" if content_suffix(path) == ".txt" else ".txt"
        raise RelshiftError(f"{path} needs the file {_stem(path)}{missing} beside it.")
    with open_text(text_file, context.encoding) as stream:
        record = Record(stream.read(MAX_RECORD_CHARS), id=_stem(path), where=str(annotations))
    builder = RecordBuilder(record, context)
    lines = _join_broken_lines(read_lines(annotations, context.encoding), record.text)
    # Other lines refer to entities, which may come after them.
    for number, line in sorted(lines.items(), key=lambda item: item[1][:1] != "T"):
        context.where = f"{annotations}, line {number}"
        _read_line(line, builder)
    yield record


def _join_broken_lines(lines: Iterable[str], text: str) -> dict[int, str]:
    """The text of an entity that runs over a line break may go on to a line of its own."""
    joined: dict[int, str] = {}
    last = 0
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not _ID.match(line) and joined.get(last, "")[:1] == "T" and line in text:
            joined[last] += f" {line}"
        elif line:
            joined[last := number] = line
    return joined


def _read_line(line: str, builder: RecordBuilder) -> None:
    context, entities = builder.context, builder.record.entities
    if match := _ENTITY.fullmatch(line):
        key, label, start, gaps, end, text = match.groups("")
        if gaps:
            context.repaired("discontinuous entity, widened to one span")
        builder.add(key, Entity(int(start), int(end), label, text="" if gaps else text))
    elif match := _RELATION.fullmatch(line):
        label, first_role, first, second_role, second = match.groups()
        if (swapped := is_reversed(first_role, second_role)) is None:
            # brat writes a project's own roles head first. Other programs may not keep to that.
            roles = label, frozenset((first_role, second_role))
            swapped = context.first_roles.setdefault(roles, first_role) != first_role
        builder.link(*((second, first) if swapped else (first, second)), label)
    elif match := _SET.fullmatch(line):
        context.note("symmetric relation, stored once in each direction")
        for head, tail in permutations(match[2].split(), 2):
            builder.link(head, tail, match[1])
    elif match := _REFERENCE.fullmatch(line):
        if match[1] in builder.index:
            index = builder.index[match[1]]
            entities[index] = entities[index]._replace(kb_id=match[2])
        else:
            context.skipped("normalisation of something that is not an entity")
    elif line[0] in _IGNORED:
        context.skipped(f"{_IGNORED[line[0]]}, which is not a relation between two entities")
    else:
        raise RelshiftError(
            f"{context.where}: {line[:60]!r} is not a brat annotation. Expected a line such as "
            "'T1<tab>Person 0 3<tab>Ada' or 'R1<tab>born_in Arg1:T1 Arg2:T2'."
        )


FORMAT = Format("brat", _read, offsets="chars", raw_line_ends=True, annotators=True)
