"""The tokens that convolutions read, as one sequence with empty places between sentences."""

from collections.abc import Sequence

import numpy
from numpy import ndarray

from .batch import PairBatch, TokenBatch, expand_ranges, merge_ranges
from .pooling import PairIndex, index_pairs

# The fields of a PairIndex that name tokens.
_TOKEN_FIELDS = ("argument_tokens", "argument_lasts", "gap_tokens")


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
