"""How relations, candidates, pairs and facts are kept in `Doc.user_data`.

A block is a dict of primitives, never changed once made:

    version    FORMAT_VERSION
    header     a Header, often shared by many blocks
    arguments  the spans, as in relation.ARGUMENT_FIELDS, in text order
    rows       the bytes of a `row_dtype` array: one row for each pair or relation
    checksum   tells blocks apart

Its key has the shape of a span extension's, ("._.", kind, anchor, checksum), and arguments count
characters from the anchor. spaCy shifts such keys in `Doc.from_docs` and `Span.as_doc`, so the
offsets stay right. `as_doc` also keeps rows that lie outside the slice, which is why an argument
holds its text and is checked against the Doc when read.
"""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, NotRequired, TypedDict

import numpy
from spacy.tokens import Doc, Span

from ..errors import RelshiftError
from .relation import Argument, get_text

FORMAT_VERSION = 1

Kind = Literal["relshift.relations", "relshift.candidates", "relshift.pairs", "relshift.facts"]
RELATIONS: Kind = "relshift.relations"
CANDIDATES: Kind = "relshift.candidates"
PAIRS: Kind = "relshift.pairs"
FACTS: Kind = "relshift.facts"

Key = tuple[str, Kind, int, int]


class ModelInfo(TypedDict):
    """What the adjuster has to know about the model that gave some scores."""

    counts: dict[str, float]
    # What the counts are out of. They add up to it, unless the model is multi-label.
    n_pairs: float
    symmetric: Sequence[str]
    multilabel: bool
    fixed_bias: bool
    # A row is then a pair of entities, each named by its first mention with just that id.
    facts: NotRequired[bool]
    # With no training: the share of candidates that its scores take to be related, by any label.
    related: NotRequired[float]


class Header(TypedDict):
    """How to read a block's rows. NO_RELATION is the first label, when there are any."""

    labels: Sequence[str]
    dtype: str
    scored: bool
    model: ModelInfo | None


class Block(TypedDict):
    version: int
    header: Header
    arguments: Sequence[Argument]
    rows: bytes
    checksum: int
    # Relations that the adjuster has no scores for, and so must leave in place.
    pinned: NotRequired[bool]
    # The text that a list of pairs speaks for, which may be a part of a joined Doc.
    text: NotRequired[str]
    # For rows that are pairs of entities: (n_rows, n, 2) int32 arguments, best first, or -1.
    evidence: NotRequired[bytes]
    # If a model found the arguments: (n_arguments,) float64, the probability that each is right.
    certainty: NotRequired[bytes]
    # In place of rows: each fact's head, tail, label, score and pairs of arguments. And the length
    # of the text that they are about.
    facts: NotRequired[Sequence[Any]]
    length: NotRequired[int]


@lru_cache(maxsize=64)
def _row_dtype(dtype: str, n_scores: int) -> numpy.dtype:
    ends = [("head", "<i4"), ("tail", "<i4")]
    return numpy.dtype([*ends, ("label", "<i4"), ("score", dtype), ("scores", dtype, (n_scores,))])


def row_dtype(header: Header) -> numpy.dtype:
    """A row's layout. `head` and `tail` index the arguments; NaN stands for a missing score."""
    return _row_dtype(header["dtype"], len(header["labels"]) if header["scored"] else 0)


def read_rows(block: Block) -> numpy.ndarray:
    return numpy.frombuffer(block["rows"], dtype=row_dtype(block["header"]))


def make_block(
    header: Header, arguments: Sequence[Argument], rows: bytes, *, seed: int | None = None
) -> Block:
    """Make a block. `seed` is the checksum of one with the same arguments, which saves time."""
    if seed is None:
        texts = "".join([argument[-1] for argument in arguments])
        seed = zlib.crc32(texts.encode("utf8", "replace"))
    return {
        "version": FORMAT_VERSION,
        "header": header,
        "arguments": arguments,
        "rows": rows,
        "checksum": zlib.crc32(rows, seed),
    }


def _find_keys(doc: Doc, kind: Kind) -> list[Any]:
    return [key for key in doc.user_data if type(key) is tuple and key[1:2] == (kind,)]


def get_blocks(doc: Doc, kind: Kind) -> list[tuple[Key, Block]]:
    """Find a Doc's blocks of one kind. Only a Doc joined from others has more than one."""
    found = [(key, doc.user_data[key]) for key in _find_keys(doc, kind)]
    for _, block in found:
        if block["version"] > FORMAT_VERSION:
            raise RelshiftError(
                f"This Doc holds relations in format {block['version']}, and this release reads "
                f"up to format {FORMAT_VERSION}: pip install --upgrade spacy-relshift"
            )
    return found


def joins_entities(header: Header) -> bool:
    """Whether a block's rows are pairs of entities, and not of mentions."""
    return bool(header["model"] and header["model"].get("facts"))


def scores_facts(doc: Doc) -> bool:
    return any(joins_entities(block["header"]) for _, block in get_blocks(doc, CANDIDATES))


def put_block(doc: Doc, kind: Kind, block: Block | None) -> None:
    """Replace all of a Doc's blocks of one kind by one that is anchored at its start, or none."""
    for key in _find_keys(doc, kind):
        del doc.user_data[key]
    if block is not None:
        add_block(doc, kind, block, 0)


def add_block(doc: Doc, kind: Kind, block: Block, anchor: int) -> None:
    # Slices of two Docs may land on one anchor when joined. The checksum keeps their keys apart.
    key: Any = ("._.", kind, anchor, anchor + block["checksum"])
    doc.user_data[key] = block


def find_span(doc: Doc, argument: Argument, anchor: int = 0) -> Span | None:
    """Find an argument in a Doc, widened to whole tokens. None if its text isn't there."""
    start, end, label, kb_id, span_id, text = argument
    start += anchor
    if start < 0:
        return None
    span = doc.char_span(
        start, end + anchor, label, kb_id, alignment_mode="expand", span_id=span_id
    )
    if span is None or not get_text(span).startswith(text, start - span.start_char):
        return None
    return span
