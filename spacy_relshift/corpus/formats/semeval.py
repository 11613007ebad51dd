"""The layout of SemEval-2010 Task 8: a sentence with <e1> and <e2> tags, then its label."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...errors import RelshiftError
from ..io.sources import read_lines
from ..records import Entity, Record
from ..repair.labels import is_negative, list_both_orders
from .base import Context, Format, make_reader, set_pair

SENTENCE_LINE = re.compile(r'(?:([^\s"<]+)(?:\t\s*| +(?=")))?(.*<e1>.*)', re.IGNORECASE)

_TAG = re.compile(r"(</?e[12]>)", re.IGNORECASE)
_COMMENT = re.compile(r"comments?\s*(?::(.*))?", re.IGNORECASE)
# A sentence's line, and those of its label and comments.
_Entry = tuple[re.Match[str], list[str]]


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
    if not all(text[entity.start : entity.end].strip() for entity in (head, tail)):
        raise RelshiftError("there is no text between a pair of tags.")
    return set_pair(Record(text, sents=[(0, len(text))]), head, tail, label)


def _read_entry(entry: _Entry, context: Context) -> Record:
    line, rest = entry
    if not rest or _COMMENT.fullmatch(rest[0]):
        raise RelshiftError(
            "no label follows this sentence. Put one, such as Cause-Effect(e1,e2) or Other, on the "
            "next line."
        )
    quoted = line[2].startswith('"') and line[2].endswith('"')
    record = read_tagged(line[2][1:-1] if quoted else line[2], rest[0])
    record.id = line[1]
    for match in map(_COMMENT.fullmatch, rest):
        if match and match[1]:
            record.meta["comment"] = match[1].strip()
    return record


def _split_entries(path: Path, context: Context) -> list[tuple[str, _Entry]]:
    entries: list[tuple[str, _Entry]] = []
    rest: list[str] = []
    in_bad_entry = False
    for number, line in enumerate(map(str.strip, read_lines(path, context.encoding)), 1):
        where, is_comment = f"{path}, line {number}", _COMMENT.fullmatch(line)
        if not is_comment and (match := SENTENCE_LINE.fullmatch(line)):
            entries.append((where, (match, rest := [])))
            in_bad_entry = False
        elif line and not entries:
            context.tally.add("skipped", "line above the first sentence", where, not is_comment)
        elif line and not in_bad_entry:
            if is_comment or not (rest or _TAG.search(line)):
                rest.append(line)
            else:
                in_bad_entry = True
                message = f'{where}: expected a sentence with <e1> and <e2>, or "Comment:".'
                context.reject(RelshiftError(message))
    return entries


def _read(path: Path, context: Context) -> Iterable[Record]:
    records = list(make_reader(_read_entry, _split_entries)(path, context))
    if all(is_negative(record.relations[0].label) for record in records):
        # No label shows whether this corpus has directions, and SemEval's own has.
        for record in records:
            list_both_orders(record)
    return records


FORMAT = Format("semeval", _read)
