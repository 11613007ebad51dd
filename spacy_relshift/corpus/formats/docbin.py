"""DocBins: those made for spaCy's relation tutorial (`doc._.rel`), and our own."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ...doc.blocks import RELATIONS, get_blocks
from ...doc.facts import is_annotated
from ...errors import RelshiftError
from ..io.docbin import read_docbin, reading_docbin
from ..records import Record, doc_to_record
from .base import Context, Format, RecordBuilder

# Where spaCy keeps the value of the extension `doc._.rel`.
_TUTORIAL_KEY: Any = ("._.", "rel", None, None)


def _read(path: Path, context: Context) -> Iterator[Record]:
    annotated = False
    for number, doc in enumerate(read_docbin(path, context.nlp.vocab), 1):
        with reading_docbin(path):
            record = doc_to_record(doc)
        record.where = context.where = f"{path}, Doc {number}"
        if _TUTORIAL_KEY in doc.user_data:
            _add_tutorial_relations(doc, record, context)
        if _TUTORIAL_KEY in doc.user_data or is_annotated(doc):
            annotated = True
        else:
            context.note("Doc whose relations were never set, read as having none")
        yield record
    if not annotated:
        raise RelshiftError(
            f"No Doc in {path} has doc._.relations or doc._.rel. A DocBin that is saved without "
            "user data loses them: save it again with DocBin(store_user_data=True)."
        )


def is_from_tutorial(path: Path) -> bool:
    first = islice(read_docbin(path, Vocab()), 1)
    return any(_TUTORIAL_KEY in doc.user_data and not get_blocks(doc, RELATIONS) for doc in first)


def _add_tutorial_relations(doc: Doc, record: Record, context: Context) -> None:
    builder = RecordBuilder(record, context)
    first_tokens = {token.idx: token.i for token in doc}
    for index, entity in enumerate(record.entities):
        builder.index[first_tokens[entity.start]] = index
    try:
        for (head, tail), scores in doc.user_data[_TUTORIAL_KEY].items():
            for label, score in scores.items():
                if score >= 0.5:
                    builder.link(head, tail, str(label))
    except (AttributeError, TypeError, ValueError):
        raise RelshiftError(
            f"{context.where}: doc._.rel must map (head's first token, tail's first token) to "
            "{label: 1.0 or 0.0}, as in spaCy's tutorial."
        ) from None


FORMAT = Format("spacy", _read)
