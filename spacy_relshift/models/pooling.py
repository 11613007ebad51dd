"""Which token vectors make up each pair: the index arithmetic of the shared-pass encoders."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy
from numpy import ndarray

from .batch import PairBatch, expand_ranges
from .features import hash_rows

TYPE_ROWS = (256, 256)
_DISTANCES = numpy.array([0, 1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 32, 64])
_MAX_BETWEEN = 5
_N_DISTANCES = 2 * (len(_DISTANCES) + 1)
_N_BETWEEN = 2 * (_MAX_BETWEEN + 1)
_TYPE_PAIR_ROWS = 512
PAIR_FEATURE_ROWS = _N_DISTANCES + _N_BETWEEN + _TYPE_PAIR_ROWS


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
