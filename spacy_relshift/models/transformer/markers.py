"""Sentences as word pieces, with a marker before and after every argument."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy
from numpy import ndarray

from ..batch import PairBatch, expand_ranges, merge_ranges
from ..passages import find_passages
from .pieces import Pieces, encode
from .windows import find_cuts


class MarkedText(NamedTuple):
    """The passages that hold a batch's pairs, laid end to end.

    ids (ndarray): (n_pieces,) word pieces, with a bracket in the place of each marker.
    bounds (ndarray): (n_passages + 1,) each passage's first piece, then the number of pieces.
    batch (PairBatch): The same pairs, counted in pieces. An argument includes its two markers.
    """

    ids: ndarray
    bounds: ndarray
    batch: PairBatch


def mark_arguments(
    batch: PairBatch, tokenizer: Any, get_spans: Callable, split: Callable[..., Pieces]
) -> MarkedText:
    """
    tokenizer (PreTrainedTokenizer): A Hugging Face tokenizer.
    get_spans (Callable[[list[Doc]], list[list[Span]]]): Cuts Docs into passages. Those that a
        pair reaches across are joined.
    split (Callable): `split_text` or `split_words`.
    """
    cuts = find_cuts(batch, get_spans, numpy.unique(batch.pair_docs()).tolist())
    starts, stops = merge_ranges(*find_passages(batch, cuts))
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
