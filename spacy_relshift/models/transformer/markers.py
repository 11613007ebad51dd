"""Sentences as word pieces, with a marker before and after every argument."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy
from numpy import ndarray

from ..batch import PairBatch, expand_ranges, merge_ranges
from ..passages import find_passages
from .pieces import Pieces, encode


class MarkedText(NamedTuple):
    """The passages that hold a batch's pairs, laid end to end.

    ids (ndarray): (n_pieces,) word pieces, with a bracket in the place of each marker.
    bounds (ndarray): (n_passages + 1,) each passage's first piece, then the number of pieces.
    batch (PairBatch): The same pairs, counted in pieces. An argument includes its two markers.
    """

    ids: ndarray
    bounds: ndarray
    batch: PairBatch


class Windows(NamedTuple):
    """Ranges of pieces that are read in one pass, and the part of each whose vectors are kept."""

    starts: ndarray
    stops: ndarray
    keep_starts: ndarray
    keep_stops: ndarray


def mark_arguments(
    batch: PairBatch, tokenizer: Any, get_spans: Callable, split: Callable[..., Pieces]
) -> MarkedText:
    """
    tokenizer (PreTrainedTokenizer): A Hugging Face tokenizer.
    get_spans (Callable[[list[Doc]], list[list[Span]]]): Cuts Docs into passages. Those that a
        pair reaches across are joined.
    split (Callable): `split_text` or `split_words`.
    """
    starts, stops = merge_ranges(*find_passages(batch, _find_cuts(batch, get_spans)))
    tokens = expand_ranges(starts, stops)
    pieces = split(batch, starts, stops, tokenizer)
    ids = pieces.ids

    passages = starts.searchsorted(batch.arguments[:, 0], side="right") - 1
    marked = numpy.flatnonzero((passages >= 0) & (batch.arguments[:, 1] <= stops[passages]))
    firsts, ends = tokens.searchsorted(batch.arguments[marked]).T
    firsts, ends = pieces.firsts[firsts], pieces.ends[ends - 1]
    # Sort pieces and markers by slot: what opens there (longest first), its pieces, what closes.
    owners = numpy.concatenate([pieces.slots, firsts, ends - 1])
    sides = numpy.concatenate([numpy.zeros_like(ids), firsts - ends, ends - firsts])
    order = numpy.lexsort((sides, owners))
    brackets = [found[-1] for found in encode(tokenizer, [" [", " ]"])["input_ids"]]
    places = order.argsort()[len(ids) :].reshape(2, -1).T
    return MarkedText(
        numpy.concatenate([ids, numpy.repeat(brackets, len(marked))])[order],
        numpy.append(owners[order].searchsorted(pieces.bounds), len(order)),
        PairBatch(
            [], places + numpy.array([0, 1]), batch.types[marked], marked.searchsorted(batch.pairs)
        ),
    )


def cut_windows(bounds: ndarray, size: int) -> Windows:
    """Give each passage one window or, if it is too long, windows that overlap by half. A piece
    keeps the vector from the window that it is nearest the middle of."""
    stride = size // 2
    counts = 1 + numpy.maximum(-((size - numpy.diff(bounds)) // stride), 0)
    firsts, ends = bounds[:-1].repeat(counts), bounds[1:].repeat(counts)
    starts = firsts + stride * expand_ranges(numpy.zeros_like(counts), counts)
    keep_starts = numpy.where(starts == firsts, starts, starts + stride // 2)
    keep_stops = numpy.append(keep_starts[1:], bounds[-1])
    return Windows(starts, numpy.minimum(starts + size, ends), keep_starts, keep_stops)


def _find_cuts(batch: PairBatch, get_spans: Callable) -> ndarray:
    cuts = set(batch.doc_bounds.tolist())
    for index in numpy.unique(batch.pair_docs()).tolist():
        doc = batch.docs[index]
        # As for the suggester, a Doc with no sentence boundaries is one sentence.
        if doc.has_annotation("SENT_START"):
            cuts.update(batch.doc_bounds[index] + span.start for span in get_spans([doc])[0])
    return numpy.array(sorted(cuts))
