"""PubTator and BioC, whose labels are facts of whole documents."""

from collections.abc import Iterator
from pathlib import Path

from ..io import bioc, pubtator
from ..records import Record
from .base import Context, Format


def _read_pubtator(path: Path, context: Context) -> Iterator[Record]:
    for lines in pubtator.split_documents(path, context.encoding):
        with context.reading(""):
            yield pubtator.parse_document(lines, path)


def _read_bioc(path: Path, context: Context) -> Iterator[Record]:
    for where, item in bioc.split_documents(path, context.encoding):
        with context.reading(where):
            yield bioc.parse_document(item, context.tally, where)


PUBTATOR = Format("pubtator", _read_pubtator, offsets="chars")
BIOC = Format("bioc", _read_bioc, bioc.is_bioc)
