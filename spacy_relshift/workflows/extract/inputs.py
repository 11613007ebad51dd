"""The input of `extract`, as batches in which a bad record spoils nothing but itself."""

import gzip
import json
import re
import warnings
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from spacy.vocab import Vocab

from ...corpus.io.docbin import read_docbin
from ...corpus.io.fields import first_has
from ...corpus.io.jsonstream import read_json
from ...corpus.io.native import record_from_json
from ...corpus.io.sources import MAX_RECORD_CHARS, content_suffix, list_files
from ...corpus.io.texts import TEXT_SUFFIXES
from ...corpus.records import Record
from ...errors import RelshiftError, RelshiftWarning

BATCH_ITEMS = 1000
BATCH_SIZE = 200_000
TEXT_UNITS = ("line", "paragraph", "file")

_NOT_JSON_LINES = re.compile(r"\s*(\[\s*(\{|$)|\{\s*$)")

# An Item without its file.
_Entry = tuple[int, Any, Any]


class Source(NamedTuple):
    """An input file. `name` is its path within the input folder."""

    path: Path
    name: str


class Item(NamedTuple):
    """One unparsed document.

    line (int): Where it starts. It counts Docs in a DocBin, and items in a JSON array.
    content (Any): A string or, for a Doc, the result of `Doc.to_dict` with its "user_data".
    """

    file: str
    line: int
    kind: Literal["text", "json", "doc", "unreadable"]
    content: Any


def find_sources(path: Path) -> list[Source]:
    """List an input file, or the input files in a folder."""
    files = list_files(path, TEXT_SUFFIXES)
    if content_suffix(files[0]) not in (*TEXT_SUFFIXES, "", ".text", ".md"):
        raise RelshiftError(
            f"{path} can't be read as texts. Give a .txt file with one document a line, a .jsonl "
            'file with a "text" field, or a .spacy file.'
        )
    if others := sorted(set(list_files(path)) - set(files)):
        warnings.warn(
            f"Left out {len(others):,} file(s), such as {others[0]}. In a folder, only names that "
            f"end in {', '.join(TEXT_SUFFIXES)} are read.",
            RelshiftWarning,
            stacklevel=2,
        )
    root = path if path.is_dir() else path.parent
    return [Source(file.absolute(), file.relative_to(root).as_posix()) for file in files]


def read_items(source: Source, encoding: str, text_unit: str) -> Iterator[Item]:
    """Stream a file's documents. Damage that ends the reading is the last item."""
    line = 0
    try:
        for line, kind, content in _read(source.path, encoding, text_unit):
            yield Item(source.name, line, kind, content)
    except (RelshiftError, gzip.BadGzipFile, EOFError, zlib.error, UnicodeError) as error:
        reason = f"nothing from here to the end of the file could be read: {error}"
        yield Item(source.name, line + 1, "unreadable", reason)


def make_batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Group items, the same way on every run, so that no result depends on who computes it."""
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += len(item.content["text"] if item.kind == "doc" else item.content)
        if len(batch) == BATCH_ITEMS or size >= BATCH_SIZE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def parse_record(item: Item, text_key: str) -> Record:
    """Read a line of text or JSON. Fields that the native format lacks join the metadata."""
    if item.kind == "unreadable":
        raise RelshiftError(item.content)
    if re.search("[\0\udc80-\udcff]", item.content):
        raise RelshiftError(
            "this is not text in the expected encoding. Save the file as UTF-8, or name its "
            "encoding with `encoding`, such as cp1252 or utf-16."
        )
    if item.kind == "text":
        return Record(item.content)
    try:
        fields = json.loads(item.content)
    except json.JSONDecodeError as error:
        raise RelshiftError(f"malformed JSON at character {error.pos}: {error.msg}.") from None
    if not isinstance(fields, dict) or text_key not in fields:
        raise RelshiftError(
            f'expected a JSON object with a "{text_key}" field. `text_key` names another.'
        )
    text = fields.pop(text_key)
    native = {key: value for key, value in fields.items() if _is_native(fields, key)}
    record = record_from_json({**native, "text": text})
    record.meta = {key: fields[key] for key in fields if key not in native} | record.meta
    return record


def _is_native(fields: dict[str, Any], key: str) -> bool:
    """Tell the format's own fields from namesakes, such as the "entities" of a tweet."""
    value = fields[key]
    if key in ("entities", "relations", "pairs"):
        return value in (None, []) or first_has(fields, "entities", "start")
    if key in ("tokens", "sents"):
        return isinstance(value, list | None)
    if key == "meta":
        return isinstance(value, dict | None)
    if key == "version":
        return isinstance(fields.get("entities"), list)
    return key == "id" and (value is None or type(value) in (str, int))


def _read(path: Path, encoding: str, text_unit: str) -> Iterator[_Entry]:
    suffix = content_suffix(path)
    if suffix == ".spacy":
        # A DocBin puts all of its strings in the vocabulary at once, so it gets one of its own.
        for number, doc in enumerate(read_docbin(path, Vocab()), 1):
            # Doc.to_bytes is several times slower than the pipeline: srsly searches the entry
            # points each time that it packs or unpacks.
            fields = doc.to_dict(exclude=["tensor", "user_data"])
            yield number, "doc", {**fields, "user_data": doc.user_data}
    elif suffix not in (".jsonl", ".ndjson", ".json"):
        if text_unit == "file":
            yield from _read_whole(path, encoding)
        else:
            lines = _read_lines(path, encoding, "text")
            yield from _join_paragraphs(lines) if text_unit == "paragraph" else lines
    elif _NOT_JSON_LINES.match(next(_read_lines(path, encoding, "json"), ("",))[-1]):
        for number, (_, fields) in enumerate(read_json(path, encoding), 1):
            yield number, "json", json.dumps(fields)
    else:
        yield from _read_lines(path, encoding, "json")


def _open(path: Path, encoding: str) -> IO[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    # Bytes that don't decode are kept, for `parse_record` to refuse that one document.
    return opener(path, "rt", encoding=encoding, errors="surrogateescape")


def _read_lines(path: Path, encoding: str, kind: str) -> Iterator[_Entry]:
    with _open(path, encoding) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_RECORD_CHARS), ""), 1):
            if len(line) == MAX_RECORD_CHARS:
                while line and not line.endswith("\n"):
                    line = stream.readline(MAX_RECORD_CHARS)
                yield _too_long(number, "line")
            elif line := line.removeprefix("\ufeff").strip():
                yield number, kind, line


def _read_whole(path: Path, encoding: str) -> Iterator[_Entry]:
    with _open(path, encoding) as stream:
        text = stream.read(MAX_RECORD_CHARS)
    if len(text) == MAX_RECORD_CHARS:
        yield _too_long(1, "file")
    elif (text := text.removeprefix("\ufeff")).strip():
        yield 1, "text", text


def _join_paragraphs(lines: Iterable[_Entry]) -> Iterator[_Entry]:
    # Empty lines are missing, so the gap between a line's number and its rank grows at each.
    for _, group in groupby(enumerate(lines), key=lambda ranked: ranked[1][0] - ranked[0]):
        parts: list[_Entry] = []
        size = 0
        for _, (number, kind, text) in group:
            parts.append((number, kind, text))
            size += len(text) if kind == "text" else MAX_RECORD_CHARS
            if size >= MAX_RECORD_CHARS:
                yield _too_long(parts[0][0], "paragraph")
                break
        else:
            yield parts[0][0], "text", " ".join(text for _, _, text in parts)


def _too_long(number: int, unit: str) -> _Entry:
    return number, "unreadable", f"the {unit} has over {MAX_RECORD_CHARS:,} characters."
