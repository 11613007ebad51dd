"""Reading raw input: plain text, JSONL with a "text" field, a table, a DocBin, PubTator or BioC.

A file is cut into items, so that a bad one spoils nothing but itself. An item becomes a record,
and a record a Doc.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ...doc.arguments import clear_arguments
from ...errors import RelshiftError, located, suggest
from ...markup.hypertext import read_page
from ...markup.lines import is_prose
from ..records import Record, doc_to_record, record_to_doc
from ..repair.offsets import compose_accents, fit_offsets
from ..tally import Tally
from . import bioc, pubtator
from .docbin import read_docbin
from .fields import first_has
from .jsonstream import read_json
from .native import read_native, record_to_json
from .sources import (
    JSON_SUFFIXES,
    MAX_RECORD_CHARS,
    STANDARD,
    check_encoding,
    content_suffix,
    list_files,
    open_page,
    open_text,
    read_start,
)
from .tables import TABLE_SUFFIXES, UNREAD_WORKBOOKS, Table, read_tables

TEXT_SUFFIXES = (".txt", *JSON_SUFFIXES, ".spacy", ".pubtator", ".xml")
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml")
_DOCUMENT_SUFFIXES = (".md", ".markdown", *_PAGE_SUFFIXES)
# What is read in a folder of raw input.
INPUT_SUFFIXES = (*TEXT_SUFFIXES, *_DOCUMENT_SUFFIXES)
# A longer file of prose is taken for a collection, and read by the paragraph.
_MAX_DOCUMENT_CHARS = 100_000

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
_BIOC_JSON = re.compile(r'"passages"\s*:\s*\[\s*\{.*?"infons"', re.DOTALL)
_NOT_JSON_LINES = re.compile(r"\s*(\[\s*(\{|\]|$)|\{[ \t\r]*$)", re.MULTILINE)
_JSON_LINE = re.compile(r'\{\s*"')
_JSON_OF_LINES = re.compile(r'\[\s*\{\s*"|[\[{]$')

# An Item without its file. The content of "json" may also be parsed already: a dict or a Record.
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

    path (Path | str): A file, or a folder of `.txt`, `.md`, `.html`, `.jsonl`, `.json` and
        `.spacy` files. `choose_unit` says what one document is. Text files may be gzipped.
    nlp (Language): Gives the vocabulary and the tokenizer.
    encoding (str): The encoding of text files.
    tally (Tally | None): Where repairs are counted.
    YIELDS (Doc): With the id, metadata, entities and sentences that the input has. A Doc whose
        input has no entities has no entity annotation: `not doc.has_annotation("ENT_IOB")`.
    """
    tally = Tally() if tally is None else tally
    for file in list_files(Path(path), INPUT_SUFFIXES):
        if file.suffix.lower() == ".spacy":
            yield from read_docbin(file, nlp.vocab)
            continue
        for record in _read_records(file, tally, encoding):
            doc = record_to_doc(record, nlp, tally)
            if not record.entities:
                clear_arguments(doc)
            yield doc


def read_text_records(
    path: Path | str, tally: Tally | None = None, encoding: str = "utf-8"
) -> Iterator[Record]:
    """Stream what `read_texts` does as records, without tokenizing. The first bad one is an error.
    `record_to_doc` checks the offsets."""
    tally = Tally() if tally is None else tally
    for file in list_files(Path(path), INPUT_SUFFIXES):
        if file.suffix.lower() == ".spacy":
            yield from map(doc_to_record, read_docbin(file, Vocab()))
        else:
            yield from _read_records(file, tally, encoding)


def read_items(
    path: Path, name: str, encoding: str, text_unit: str = "auto", text_key: str = "text"
) -> Iterator[Item]:
    """Stream a file's documents, to be parsed in another process. Damage that ends the reading is
    the last item."""
    for line, kind, content in _read_entries(path, encoding, text_unit, text_key):
        if isinstance(content, Record):
            content = record_to_json(content)
            content[text_key] = content.pop("text")
        is_parsed = kind == "json" and not isinstance(content, str)
        yield Item(name, line, kind, json.dumps(content) if is_parsed else content)


def choose_unit(path: Path, encoding: str) -> str | None:
    """What one document is in a file of prose: a "line", a "paragraph" or the "file". None if the
    file has a format that says so itself."""
    suffix, text = content_suffix(path), ""
    if suffix in _DOCUMENT_SUFFIXES:
        return "file"
    if suffix in (*JSON_SUFFIXES, *TABLE_SUFFIXES, *UNREAD_WORKBOOKS, ".spacy", ".xml", ".xmi"):
        return None
    # A pipe can be read only once.
    if path.is_file():
        with suppress(RelshiftError), open_text(path, encoding, errors="replace") as stream:
            text = stream.read(_MAX_DOCUMENT_CHARS + 1)
    if pubtator.is_pubtator(text) or bioc.is_xml(text):
        return None
    if not is_prose(text):
        return "line"
    return "file" if len(text) <= _MAX_DOCUMENT_CHARS else "paragraph"


def parse_record(item: Item, tally: Tally, text_key: str = "text", *, where: str = "") -> Record:
    """Read a line of text or JSON. Fields that the native format lacks join the metadata."""
    with located(where):
        fields = item.content if isinstance(item.content, dict) else _parse_fields(item, text_key)
        if not isinstance(fields, dict) or text_key not in fields:
            raise RelshiftError(
                f'expected a JSON object with a "{text_key}" field. `text_key` names another.'
            )
    text = fields.pop(text_key)
    native = {key: value for key, value in fields.items() if _is_native(fields, key)}
    record = read_native({**native, "text": text}, tally, where)
    record.meta = {key: fields[key] for key in fields if key not in native} | record.meta
    return record


def _read_records(path: Path, tally: Tally, encoding: str) -> Iterator[Record]:
    if content_suffix(path) in (".pdf", ".docx"):
        raise RelshiftError(
            f"{path} can't be read as texts. Give plain text, Markdown, HTML, JSONL with a "
            '"text" field, a table with a text column, or a .spacy file.'
        )
    for line, kind, record in _read_entries(path, check_encoding(encoding), "auto", "text"):
        if not isinstance(record, Record):
            item = Item(str(path), line, kind, record)
            record = parse_record(item, tally, where=f"{path}, line {line}")
        compose_accents(record, tally)
        yield record


def _read_entries(path: Path, encoding: str, text_unit: str, text_key: str) -> Iterator[_Entry]:
    line = 0
    try:
        for line, kind, content in _read(path, encoding, text_unit, text_key):
            yield line, kind, content
    except RelshiftError as error:
        rest = "nothing from here to the end of the file could be read: " if line else ""
        yield line + 1, "unreadable", f"{rest}{error}"


def _parse_fields(item: Item, text_key: str) -> Any:
    if item.kind == "unreadable":
        raise RelshiftError(item.content)
    if re.search("[\0\udc80-\udcff]", item.content):
        raise RelshiftError(
            "this is not text in the expected encoding. Save the file as UTF-8, or name its "
            "encoding with `encoding`, such as cp1252 or utf-16-le."
        )
    if item.kind == "text":
        return {text_key: item.content}
    try:
        return json.loads(item.content)
    except json.JSONDecodeError as error:
        raise RelshiftError(f"malformed JSON at character {error.pos}: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise RelshiftError("the JSON is nested too deeply, or has too long a number.") from None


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
    if path is STANDARD:
        yield from _read_standard_input(encoding, text_unit)
    elif suffix == ".spacy":
        # A DocBin puts all of its strings in the vocabulary at once, so it gets one of its own.
        for number, doc in enumerate(read_docbin(path, Vocab()), 1):
            # Doc.to_bytes is several times slower than the pipeline: srsly searches the entry
            # points each time that it packs or unpacks.
            fields = doc.to_dict(exclude=["tensor", "user_data"])
            yield number, "doc", {**fields, "user_data": doc.user_data}
    elif suffix in (*TABLE_SUFFIXES, *UNREAD_WORKBOOKS):
        yield from _read_sheets(path, encoding, text_key)
    else:
        yield from _read_text_file(path, encoding, text_unit)


def _read_standard_input(encoding: str, text_unit: str) -> Iterator[_Entry]:
    """It can't be read twice, so its first line alone tells JSONL from text."""
    lines, kind = _read_lines(STANDARD, encoding, "text"), None
    if text_unit == "file":
        yield from _read_whole(STANDARD, encoding)
    elif text_unit == "paragraph":
        yield from _join_paragraphs(lines, " ")
    else:
        for number, found, line in lines:
            if kind is None and _JSON_OF_LINES.match(line):
                raise RelshiftError("JSON on standard input must have one object a line.")
            kind = kind or ("json" if _JSON_LINE.match(line) else "text")
            yield number, kind if found == "text" else found, line


def _read_text_file(path: Path, encoding: str, text_unit: str) -> Iterator[_Entry]:
    start, is_json = "", content_suffix(path) in JSON_SUFFIXES
    # A pipe can be read only once. Damage is reported after the documents that precede it.
    with suppress(RelshiftError):
        start = read_start(path, encoding) if path.is_file() else ""
    is_xml = bioc.is_xml(start) and content_suffix(path) not in _DOCUMENT_SUFFIXES
    unit = choose_unit(path, encoding) if text_unit == "auto" else text_unit
    if content_suffix(path) in _PAGE_SUFFIXES:
        yield from _read_page(path, encoding, whole=unit == "file")
    elif pubtator.is_pubtator(start):
        for found in pubtator.split_documents(path, encoding):
            yield _as_entry(found[0][0], pubtator.parse_document, found, path)
    elif is_xml or (is_json and _BIOC_JSON.search(start)):
        for number, (where, item) in enumerate(bioc.split_documents(path, encoding), 1):
            yield _as_entry(number, bioc.parse_document, item, Tally(), where)
    elif content_suffix(path) in (".xml", ".xmi"):
        raise RelshiftError(f"{path} is not BioC. Make other XML JSONL with `relshift convert`.")
    elif is_json and _NOT_JSON_LINES.match(start):
        for number, (_, fields) in enumerate(read_json(path, encoding), 1):
            yield number, "json", fields
    elif is_json or unit == "line":
        yield from _read_lines(path, encoding, "json" if is_json else "text")
    elif unit == "file":
        yield from _read_whole(path, encoding)
    else:
        joint = "\n" if text_unit == "auto" else " "
        yield from _join_paragraphs(_read_lines(path, encoding, "text"), joint)


def _read_sheets(path: Path, encoding: str, text_key: str) -> Iterator[_Entry]:
    """Rows are numbered on from one sheet to the next, since a text's id may be its number."""
    names = _TEXT_COLUMNS if text_key == "text" else (text_key,)
    tables = read_tables(path, encoding=encoding, columns=(*names, "id"))
    columns = [(table, column) for table in tables if (column := table.find(names)) is not None]
    if not columns:
        headings = [name for table in tables for name in table.header if name]
        raise RelshiftError(
            f"no column is called '{text_key}'. Give the texts that heading or, in `extract`, name "
            f"their column with `text_key`. {suggest(text_key, headings)}"
        )
    last = 0
    for table, column in columns:
        above = last
        for line, kind, content in _read_rows(table, column, text_key):
            yield (last := above + line), kind, content


def _read_rows(table: Table, column: int, text_key: str) -> Iterator[_Entry]:
    """A row's other cells are its id and its metadata."""
    errors: list[RelshiftError] = []
    table.reject = errors.append
    id_column = table.find(["id"])
    others = [i for i, name in enumerate(table.header) if name and i not in (column, id_column)]
    for row in table.rows:
        yield from ((row.line, "unreadable", str(error)) for error in errors)
        errors.clear()
        fields: Any = {
            text_key: row.cells[column],
            "meta": {table.header[i]: row.cells[i] for i in others},
        }
        if id_column is not None and row.cells[id_column].strip():
            fields["id"] = row.cells[id_column].strip()
        if row.cells[column].strip():
            yield row.line, "json", fields
    yield from ((0, "unreadable", str(error)) for error in errors)


def _as_entry(number: int, parse: Callable[..., Record], *arguments: Any) -> _Entry:
    try:
        record = parse(*arguments)
        fit_offsets([record], Tally(), units="auto", likely="chars")
        return number, "json", record
    except RelshiftError as error:
        return number, "unreadable", str(error)


def _read_lines(path: Path, encoding: str, kind: str) -> Iterator[_Entry]:
    # Bytes that don't decode are kept, for `parse_record` to refuse that one document.
    with open_text(path, encoding, errors="surrogateescape", newline=None) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_RECORD_CHARS), ""), 1):
            if len(line) == MAX_RECORD_CHARS:
                while line and not line.endswith("\n"):
                    line = stream.readline(MAX_RECORD_CHARS)
                yield _too_long(number, "line")
            elif line := line.removeprefix("\ufeff").strip():
                yield number, kind, line


def _read_whole(path: Path, encoding: str) -> Iterator[_Entry]:
    # An encoding that the user names overrides the one that a page declares.
    if content_suffix(path) in _PAGE_SUFFIXES and check_encoding(encoding) == "utf-8":
        opened: Any = open_page(path)
    else:
        opened = open_text(path, encoding, errors="surrogateescape", newline=None)
    with opened as stream:
        text = stream.read(MAX_RECORD_CHARS)
    if len(text) == MAX_RECORD_CHARS:
        yield _too_long(1, "file")
    elif (text := text.removeprefix("\ufeff")).strip():
        yield 1, "text", text


def _read_page(path: Path, encoding: str, *, whole: bool) -> Iterator[_Entry]:
    """A page's blocks are numbered as if they were its lines."""
    for line, kind, content in _read_whole(path, encoding):
        if kind != "text":
            yield line, kind, content
        elif text := read_page(content):
            for number, part in enumerate([text] if whole else text.split("\n\n"), 1):
                yield number, kind, part


def _join_paragraphs(lines: Iterable[_Entry], joint: str) -> Iterator[_Entry]:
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
            yield parts[0][0], "text", joint.join(text for _, _, text in parts)


def _too_long(number: int, unit: str) -> _Entry:
    return number, "unreadable", f"the {unit} has over {MAX_RECORD_CHARS:,} characters."
