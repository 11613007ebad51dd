"""The index arithmetic of the shared-pass encoders: which token vectors make up each pair, and
where a token stands in the one sequence that convolutions read."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy
from numpy import ndarray

from .batch import PairBatch, TokenBatch, expand_ranges, merge_ranges
from .features import hash_rows

TYPE_ROWS = (256, 256)
_DISTANCES = numpy.array([0, 1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 32, 64])
_MAX_BETWEEN = 5
_N_DISTANCES = 2 * (len(_DISTANCES) + 1)
_N_BETWEEN = 2 * (_MAX_BETWEEN + 1)
_TYPE_PAIR_ROWS = 512
PAIR_FEATURE_ROWS = _N_DISTANCES + _N_BETWEEN + _TYPE_PAIR_ROWS
# The fields of a PairIndex that name tokens.
_TOKEN_FIELDS = ("argument_tokens", "argument_lasts", "gap_tokens")


class PairIndex(NamedTuple):
    """Arrays when built, tensors inside a module. `*_offsets` are where each bag starts."""

    argument_tokens: Any
    argument_offsets: Any
    argument_lasts: Any
    argument_types: Any
    # A pair and its reverse share one gap.
    gap_tokens: Any
    gap_offsets: Any
    # (2, n_gaps) the arguments on either side of each.
    gap_ends: Any
    heads: Any
    tails: Any
    # 2 * the pair's gap, + 1 if the tail comes first.
    directed_gaps: Any
    features: Any


def index_pairs(
    batch: PairBatch, pairs: ndarray, locate: Callable[[ndarray], ndarray] = numpy.asarray
) -> PairIndex:
    """Work out what to pool for some of a batch's pairs.

    pairs (ndarray): Rows of `batch.pairs`.
    locate (Callable[[ndarray], ndarray]): Gives tokens' rows in the matrix of token vectors. The
        tokens from one end of a pair to the other must have consecutive rows.
    """
    used, ends = numpy.unique(pairs, return_inverse=True)
    heads, tails = ends.reshape(-1, 2).T
    starts = locate(batch.arguments[used, 0])
    stops = starts + batch.arguments[used, 1] - batch.arguments[used, 0]
    backward = heads > tails

    links = numpy.minimum(heads, tails) * len(used) + numpy.maximum(heads, tails)
    links, gaps = numpy.unique(links, return_inverse=True)
    firsts, seconds = numpy.divmod(links, len(used))
    distances = starts[seconds] - stops[firsts]
    gap_lengths = numpy.maximum(distances, 0)

    types = batch.types[used]
    type_pairs = (types[heads] * numpy.uint64(3) + types[tails])[:, None]
    between = numpy.clip(used[seconds] - used[firsts] - 1, 0, _MAX_BETWEEN)
    features = [
        2 * _DISTANCES.searchsorted(distances, side="right")[gaps] + backward,
        2 * between[gaps] + backward + _N_DISTANCES,
        hash_rows(type_pairs, [_TYPE_PAIR_ROWS])[:, 0] + _N_DISTANCES + _N_BETWEEN,
    ]
    return PairIndex(
        argument_tokens=expand_ranges(starts, stops),
        argument_offsets=_offsets(stops - starts),
        argument_lasts=stops - 1,
        argument_types=hash_rows(numpy.column_stack([types, types]), TYPE_ROWS),
        gap_tokens=expand_ranges(stops[firsts], stops[firsts] + gap_lengths),
        gap_offsets=_offsets(gap_lengths),
        gap_ends=numpy.stack([firsts, seconds]),
        heads=heads,
        tails=tails,
        directed_gaps=2 * gaps + backward,
        features=numpy.column_stack(features),
    )


def chunk_pairs(
    batch: PairBatch, *, max_pairs: int = 2048, max_tokens: int = 2**17
) -> list[ndarray]:
    """Cut a batch's pairs into runs that bound memory and stay in the processor's cache.

    max_pairs (int), max_tokens (int): About how many pairs a run has, and how many tokens they
        span when laid end to end.
    """
    extents = numpy.ptp(batch.arguments[batch.pairs].reshape(-1, 4), axis=1)
    runs = numpy.maximum(extents, max_tokens // max_pairs).cumsum() // max_tokens
    return numpy.split(batch.pairs, numpy.flatnonzero(numpy.diff(runs)) + 1)


def _offsets(lengths: ndarray) -> ndarray:
    return lengths.cumsum() - lengths


def find_places(batch: TokenBatch, tokens: ndarray, dilations: Sequence[int]) -> ndarray:
    """Number some tokens, leaving enough places empty to keep their sentences apart."""
    breaks = numpy.diff(batch.sentence_of(tokens), prepend=-1) > 0
    return numpy.arange(len(tokens)) + max(dilations, default=0) * (breaks.cumsum() - 1)


def lay_out(words: ndarray, places: ndarray, dilations: Sequence[int]) -> ndarray:
    """Put words in their places, with a margin of sum(dilations) at both ends. An empty place gets
    the number that follows the last word's."""
    sequence = numpy.full(places[-1] + 1 + 2 * sum(dilations), words.max() + 1)
    sequence[places + sum(dilations)] = words
    return sequence


def place_pairs(
    batch: PairBatch, pairs: ndarray, dilations: Sequence[int]
) -> tuple[ndarray, ndarray, PairIndex]:
    """Find the tokens that can affect some pairs. Reading whole sentences would give the same.

    RETURNS (tuple): The tokens, their places, and an index that counts in places.
    """
    ends = batch.arguments[pairs].reshape(-1, 4)
    starts, stops = merge_ranges(ends.min(axis=1), ends.max(axis=1))
    bounds, reach = batch.sentence_bounds, sum(dilations)
    starts = numpy.maximum(starts - reach, bounds[batch.sentence_of(starts)])
    stops = numpy.minimum(stops + reach, bounds[batch.sentence_of(stops - 1) + 1])
    tokens = expand_ranges(*merge_ranges(starts, stops))
    places = find_places(batch, tokens, dilations)
    index = index_pairs(batch, pairs, tokens.searchsorted)
    moved = {name: places[getattr(index, name)] for name in _TOKEN_FIELDS}
    return tokens, places, index._replace(**moved)
