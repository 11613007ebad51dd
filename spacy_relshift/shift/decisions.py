"""Stored scores to decided relations, for a whole batch of Docs at a time."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Doc

from ..doc import Relation, get_relations
from ..doc.blocks import CANDIDATES, Block, Header, get_blocks, make_block, row_dtype
from ..doc.reading import read_relations
from .adjustment import Adjustment, Layout, apply_adjustment, find_mirrors


class JoinedScores(NamedTuple):
    """The rows of some score blocks that share a header, joined.

    bounds (ndarray): (n_blocks + 1,) each block's first row, then the number of rows.
    """

    rows: ndarray
    scores: ndarray
    bounds: ndarray
    layout: Layout


def join_blocks(blocks: Sequence[Block]) -> JoinedScores:
    header = blocks[0]["header"]
    dtype = row_dtype(header)
    packed = [block["rows"] for block in blocks]
    rows = numpy.frombuffer(b"".join(packed), dtype=dtype)
    bounds = numpy.array([0, *accumulate(map(len, packed))]) // dtype.itemsize
    model = header["model"]
    layout = Layout(multilabel=bool(model and model["multilabel"]))
    scores = rows["scores"]
    if header["dtype"] == "<f8":
        # Assigned by hand, so labels may be missing and the scores may be on another scale.
        scores = numpy.nan_to_num(scores)
        totals = scores.sum(axis=1, keepdims=True)
        if not layout.multilabel:
            scores = scores / numpy.where(numpy.abs(totals - 1) < 1e-6, 1.0, totals)
    if model and model["symmetric"]:
        firsts = numpy.array([0, *accumulate(len(block["arguments"]) for block in blocks)])
        firsts = firsts[:-1].repeat(numpy.diff(bounds))
        layout = layout._replace(
            symmetric=numpy.array([label in model["symmetric"] for label in header["labels"]]),
            mirror=find_mirrors(rows["head"] + firsts, rows["tail"] + firsts),
        )
    return JoinedScores(rows, scores, bounds, layout)


def decide_blocks(
    blocks: Sequence[Block], get_adjustment: Callable[[Header], Adjustment] | None = None
) -> list[Block]:
    """Make the block of relations that follows from each block of scores."""
    decided = []
    for run in _split_by_header(blocks):
        header = run[0]["header"]
        table = join_blocks(run)
        adjustment = Adjustment() if get_adjustment is None else get_adjustment(header)
        scores, chosen, labels = apply_adjustment(table.scores, adjustment, table.layout)
        rows = table.rows.take(chosen)
        rows["label"], rows["score"], rows["scores"] = (
            labels,
            scores[chosen, labels],
            scores[chosen],
        )
        bounds = chosen.searchsorted(table.bounds)
        if table.layout.symmetric is not None:
            rows = _put_earlier_first(rows, table.layout.symmetric[labels], bounds)
        packed = rows.tobytes()
        places = pairwise((bounds * rows.itemsize).tolist())
        decided += [
            make_block(header, block["arguments"], packed[start:end], seed=block["checksum"])
            for block, (start, end) in zip(run, places, strict=True)
        ]
    return decided


def get_raw_relations(doc: Doc) -> tuple[Relation, ...]:
    """The extractor's own decisions, whatever an adjuster has made of them since."""
    found = get_blocks(doc, CANDIDATES)
    if not found:
        return get_relations(doc)
    keys, blocks = zip(*found, strict=True)
    return read_relations(doc, list(zip(keys, decide_blocks(blocks), strict=True)))


def _split_by_header(blocks: Sequence[Block]) -> Iterator[Sequence[Block]]:
    start = 0
    for index, (before, after) in enumerate(pairwise(blocks), start=1):
        if before["header"] is not after["header"] and before["header"] != after["header"]:
            yield blocks[start:index]
            start = index
    if blocks:
        yield blocks[start:]


def _put_earlier_first(rows: ndarray, symmetric: ndarray, bounds: ndarray) -> ndarray:
    flip = symmetric & (rows["head"] > rows["tail"])
    if not flip.any():
        return rows
    rows["head"][flip], rows["tail"][flip] = rows["tail"][flip], rows["head"][flip]
    owners = numpy.arange(len(bounds) - 1).repeat(numpy.diff(bounds))
    return rows.take(numpy.lexsort((rows["tail"], rows["head"], owners)))
