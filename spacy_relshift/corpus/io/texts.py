"""Reading raw input: plain text, JSONL with a "text" field, a table, a DocBin, PubTator or BioC.

A file is first cut into items, so that a bad record spoils nothing but itself.
"""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ...doc.arguments import clear_arguments
from ...errors import RelshiftError, located, suggest
from ..records import Record, record_to_doc
from ..repair.offsets import compose_accents, fit_offsets
from ..tally import Tally
from . import bioc, pubtator
from .docbin import read_docbin
from .fields import first_has
from .jsonstream import read_json
from .native import read_native, record_to_json
from .sources import MAX_RECORD_CHARS, check_encoding, content_suffix, list_files
from .tables import TABLE_SUFFIXES, read_table

_JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
BIOMEDICAL_SUFFIXES = (".pubtator", ".xml")
TEXT_SUFFIXES = (".txt", *_JSON_SUFFIXES, ".spacy", *BIOMEDICAL_SUFFIXES)

_TEXT_COLUMNS = (
    "text",
    "sentence",
    "content",
    "body",
    "abstract",
    "article",
    "paragraph",
    "message",
)
_DAMAGE = (gzip.BadGzipFile, EOFError, zlib.error, UnicodeError)
# How much of a file is read to tell its format.
_START_CHARS = 20_000
_BIOC_JSON = re.compile(r'"passages"\s*:\s*\[\s*\{.*?"infons"', re.DOTALL)
_NOT_JSON_LINES = re.compile(r"\s*(\[\s*(\{|\]|$)|\{\s*$)")

# An Item without its file.
_Entry = tuple[int, Any, Any]


class Item(NamedTuple):
    """One unparsed document.

    line (int): Where it starts. It counts Docs in a DocBin, and items in a JSON array.
    content (Any): A string or, for a Doc, the result of `Doc.to_dict` with its "user_data".
    """

    file: str
    line: int
    kind: Literal["text", "json", "doc", "unreadable"]
    content: Any


def read_texts(
    path: Path | str, nlp: Language, *, encoding: str = "utf-8", tally: Tally | None = None
) -> Iterator[Doc]:
    """Stream raw input as Docs. No component of `nlp` is run.

    path (Path | str): A file, or a folder of `.txt`, `.jsonl`, `.json` and `.spacy` files. Plain
        text has one document a line. Text files may be gzipped.
    nlp (Language): Gives the vocabulary and the tokenizer.
    encoding (str): The encoding of text files.
    tally (Tally | None): Where repairs are counted.
    YIELDS (Doc): With the id, metadata, entities and sentences that the input has. A Doc whose
        input has no entities has no entity annotation: `not doc.has_annotation("ENT_IOB")`.
    """
    tally = Tally() if tally is None else tally
    for file in list_files(Path(path), TEXT_SUFFIXES):
        if file.suffix.lower() == ".spacy":
            yield from read_docbin(file, nlp.vocab)
            continue
        for record in read_text_records(file, tally, encoding):
            compose_accents(record, tally)
            doc = record_to_doc(record, nlp, tally)
            if not record.entities:
                clear_arguments(doc)
            yield doc


def read_text_records(path: Path, tally: Tally, encoding: str = "utf-8") -> Iterator[Record]:
    """Stream one plain text or JSONL file as records. The first bad one is an error."""
    if content_suffix(path) in (".pdf", ".docx"):
        raise RelshiftError(
            f"{path} can't be read as texts. Give plain text with one document a line, JSONL "
            'with a "text" field, a table with a text column, or a .spacy file.'
        )
    for item in read_items(path, str(path), check_encoding(encoding)):
        yield parse_record(item, tally, where=f"{path}, line {item.line}")


def read_items(
    path: Path, name: str, encoding: str, text_unit: str = "line", text_key: str = "text"
) -> Iterator[Item]:
    """Stream a file's documents. Damage that ends the reading is the last item."""
    line = 0
    try:
        for line, kind, content in _read(path, encoding, text_unit, text_key):
            yield Item(name, line, kind, content)
    except (RelshiftError, *_DAMAGE) as error:
        rest = "nothing from here to the end of the file could be read: " if line else ""
        yield Item(name, line + 1, "unreadable", f"{rest}{error}")


def parse_record(item: Item, tally: Tally, text_key: str = "text", *, where: str = "") -> Record:
    """Read a line of text or JSON. Fields that the native format lacks join the metadata."""
    with located(where):
        fields = _parse_fields(item, text_key)
    text = fields.pop(text_key)
    native = {key: value for key, value in fields.items() if _is_native(fields, key)}
    record = read_native({**native, "text": text}, tally, where)
    record.meta = {key: fields[key] for key in fields if key not in native} | record.meta
    return record


def _parse_fields(item: Item, text_key: str) -> dict[str, Any]:
    if item.kind == "unreadable":
        raise RelshiftError(item.content)
    if re.search("[\0\udc80-\udcff]", item.content):
        raise RelshiftError(
            "this is not text in the expected encoding. Save the file as UTF-8, or name its "
            "encoding with `encoding`, such as cp1252 or utf-16."
        )
    if item.kind == "text":
        return {text_key: item.content}
    try:
        fields = json.loads(item.content)
    except json.JSONDecodeError as error:
        raise RelshiftError(f"malformed JSON at character {error.pos}: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise RelshiftError("the JSON is nested too deeply, or has too long a number.") from None
    if not isinstance(fields, dict) or text_key not in fields:
        raise RelshiftError(
            f'expected a JSON object with a "{text_key}" field. `text_key` names another.'
        )
    return fields


def _is_native(fields: dict[str, Any], key: str) -> bool:
    """Tell the format's own fields from namesakes, such as the "entities" of a tweet."""
    value = fields[key]
    if key == "facts":
        return value == [] or first_has(fields, "facts", "head")
    if key in ("entities", "relations", "pairs"):
        return value in (None, []) or first_has(fields, "entities", "start")
    if key in ("tokens", "sents"):
        return isinstance(value, list | None)
    if key == "meta":
        return isinstance(value, dict | None)
    if key == "version":
        return isinstance(fields.get("entities"), list)
    return key == "id" and (value is None or type(value) in (str, int))


def _read(path: Path, encoding: str, text_unit: str, text_key: str) -> Iterator[_Entry]:
    suffix = content_suffix(path)
    if suffix == ".spacy":
        # A DocBin puts all of its strings in the vocabulary at once, so it gets one of its own.
        for number, doc in enumerate(read_docbin(path, Vocab()), 1):
            # Doc.to_bytes is several times slower than the pipeline: srsly searches the entry
            # points each time that it packs or unpacks.
            fields = doc.to_dict(exclude=["tensor", "user_data"])
            yield number, "doc", {**fields, "user_data": doc.user_data}
    elif suffix in (*TABLE_SUFFIXES, ".xls"):
        yield from _read_rows(path, encoding, text_key)
    elif documents := _find_documents(path, encoding):
        yield from documents
    elif suffix not in _JSON_SUFFIXES:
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


def _read_rows(path: Path, encoding: str, text_key: str) -> Iterator[_Entry]:
    """A row's other cells are its id and its metadata."""
    names = _TEXT_COLUMNS if text_key == "text" else (text_key,)
    table = read_table(path, encoding=encoding, columns=(*names, "id"))
    errors: list[RelshiftError] = []
    table.reject = errors.append
    column, id_column = table.find(names), table.find(["id"])
    if column is None:
        raise RelshiftError(
            f"no column is called '{text_key}'. Give the texts that heading or, in `extract`, name "
            f"their column with `text_key`. {suggest(text_key, filter(None, table.header))}"
        )
    for row in table.rows:
        yield from ((row.line, "unreadable", str(error)) for error in errors)
        errors.clear()
        others = [i for i, name in enumerate(table.header) if name and i not in (column, id_column)]
        fields: Any = {
            text_key: row.cells[column],
            "meta": {table.header[i]: row.cells[i] for i in others},
        }
        if id_column is not None and row.cells[id_column].strip():
            fields["id"] = row.cells[id_column].strip()
        if row.cells[column].strip():
            yield row.line, "json", json.dumps(fields)
    yield from ((0, "unreadable", str(error)) for error in errors)


def _find_documents(path: Path, encoding: str) -> Iterator[_Entry] | None:
    """Read PubTator or BioC as native records, or give None for any other file."""
    if not path.is_file():
        return None
    start = ""
    # Damage is reported where the reading meets it, after the documents that precede it.
    with suppress(*_DAMAGE), _open(path, encoding) as stream:
        while line := stream.readline(_START_CHARS - len(start)):
            start += line
    if pubtator.is_pubtator(start.removeprefix("\ufeff")):
        found = pubtator.split_documents(path, encoding)
        return (_as_entry(ls[0][0], pubtator.parse_document, ls, path) for ls in found)
    is_json = content_suffix(path) in _JSON_SUFFIXES and _BIOC_JSON.search(start)
    if is_json or bioc.is_xml(start) or content_suffix(path) == ".xml":
        numbered = enumerate(bioc.split_documents(path, encoding), 1)
        return (_as_entry(n, bioc.parse_document, item, Tally(), "") for n, (_, item) in numbered)
    return None


def _as_entry(number: int, parse: Callable[..., Record], *arguments: Any) -> _Entry:
    try:
        record = parse(*arguments)
        fit_offsets([record], Tally(), units="auto", likely="chars")
        return number, "json", json.dumps(record_to_json(record))
    except RelshiftError as error:
        return number, "unreadable", str(error)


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
