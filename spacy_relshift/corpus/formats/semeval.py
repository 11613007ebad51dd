"""The layout of SemEval-2010 Task 8: a sentence with <e1> and <e2> tags, then its label."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...errors import RelshiftError, located
from ..io.sources import read_lines
from ..records import Entity, Record
from ..repair.labels import is_negative, list_both_orders
from .base import Context, Format, set_pair

SENTENCE_LINE = re.compile(r'(?:([^\s"<]+)(?:\t\s*| +(?=")))?(.*<e1>.*)', re.IGNORECASE)

_TAG = re.compile(r"(</?e[12]>)", re.IGNORECASE)
_COMMENT = re.compile(r"comments?\s*(?::(.*))?", re.IGNORECASE)


def read_tagged(tagged: str, label: str) -> Record:
    """Make a record from a sentence in which <e1> and <e2> mark the pair."""
    pieces = _TAG.split(tagged.strip())
    tags = [tag.lower() for tag in pieces[1::2]]
    if sorted(tags) != ["</e1>", "</e2>", "<e1>", "<e2>"]:
        raise RelshiftError("a sentence needs one <e1>...</e1> and one <e2>...</e2>.")
    text, places = pieces[0], {}
    for tag, piece in zip(tags, pieces[2::2], strict=True):
        places[tag] = len(text)
        # Some corpora set their tags off with spaces.
        text += piece.lstrip(" ") if text[-1:] in ("", " ") else piece
    head, tail = (Entity(places[f"<{name}>"], places[f"</{name}>"]) for name in ("e1", "e2"))
    return set_pair(Record(text, sents=[(0, len(text))]), head, tail, label)


def _read_records(path: Path, context: Context) -> Iterator[Record]:
    numbered = enumerate(map(str.strip, read_lines(path, context.encoding)), 1)
    lines = ((number, line) for number, line in numbered if line)
    record = None
    for number, line in lines:
        where = f"{path}, line {number}"
        if comment := _COMMENT.fullmatch(line):
            if record is not None and comment[1]:
                record.meta["comment"] = comment[1].strip()
            continue
        match = SENTENCE_LINE.fullmatch(line)
        if match is None and record is None:
            context.tally.add("skipped", "line above the first sentence", where)
            continue
        with located(where):
            if match is None:
                raise RelshiftError('expected a sentence with <e1> and <e2>, or "Comment:".')
            _, label = next(lines, (0, ""))
            if not label or _TAG.search(label) or _COMMENT.fullmatch(label):
                raise RelshiftError(
                    "no label follows this sentence. Put one, such as Cause-Effect(e1,e2) or "
                    "Other, on the next line."
                )
            quoted = match[2].startswith('"') and match[2].endswith('"')
            record = read_tagged(match[2][1:-1] if quoted else match[2], label)
        record.id, record.where = match[1], where
        yield record


def _read(path: Path, context: Context) -> Iterable[Record]:
    records = list(_read_records(path, context))
    if all(is_negative(record.relations[0].label) for record in records):
        # No label shows whether this corpus has directions, and SemEval's own has.
        for record in records:
            list_both_orders(record)
    return records


FORMAT = Format("semeval", _read)
