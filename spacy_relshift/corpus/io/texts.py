"""Reading raw input: plain text, JSONL with a "text" field, or a DocBin."""

from collections.abc import Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ...doc.arguments import clear_arguments
from ...errors import RelshiftError, located
from ..records import Record, record_to_doc
from ..repair.offsets import compose_accents
from ..tally import Tally
from .docbin import read_docbin
from .fields import first_has, get, get_id
from .jsonstream import read_json
from .native import record_from_json
from .sources import content_suffix, list_files, read_lines
from .tables import TABLE_SUFFIXES

_JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
TEXT_SUFFIXES = (".txt", *_JSON_SUFFIXES, ".spacy")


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
        for record in read_text_records(file, encoding=encoding):
            compose_accents(record, tally)
            doc = record_to_doc(record, nlp, tally)
            if not record.entities:
                clear_arguments(doc)
            yield doc


def read_text_records(path: Path, *, encoding: str = "utf-8") -> Iterator[Record]:
    """Stream one plain text or JSONL file as records, which are cheap to send to workers."""
    suffix = content_suffix(path)
    if suffix in (*TABLE_SUFFIXES, ".xls", ".pdf", ".docx"):
        raise RelshiftError(
            f"{path} can't be read as texts. Give plain text with one document a line, JSONL "
            'with a "text" field, or a .spacy file.'
        )
    if suffix not in _JSON_SUFFIXES:
        for number, line in enumerate(read_lines(path, encoding), 1):
            if text := line.strip():
                yield Record(text, where=f"{path}, line {number}")
        return
    for where, item in read_json(path, encoding):
        with located(where):
            if first_has(item, "entities", "start") or item.get("entities") == []:
                record = record_from_json(item)
            else:
                meta = get(item, "meta", dict, {})
                record = Record(get(item, "text", str), id=get_id(item, "id"), meta=meta)
        record.where = where
        yield record
