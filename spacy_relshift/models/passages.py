"""The stretch of text that is read for a pair."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy
from numpy import ndarray

from .batch import PairBatch, expand_ranges


class Instances(NamedTuple):
    """Pairs that are read one by one. Each array has a row for each pair, and counts tokens
    through the whole batch.

    starts (ndarray), stops (ndarray): The passage.
    heads (ndarray), tails (ndarray): (n, 2) each argument's start and end.
    pairs (ndarray): (n, 2) the same two, as indices into the batch's arguments.
    """

    starts: ndarray
    stops: ndarray
    heads: ndarray
    tails: ndarray
    pairs: ndarray

    @property
    def lengths(self) -> ndarray:
        return self.stops - self.starts

    @property
    def backward(self) -> ndarray:
        """Whether the tail comes first."""
        return self.pairs[:, 0] > self.pairs[:, 1]

    def in_text_order(self) -> tuple[ndarray, ndarray]:
        """RETURNS (tuple[ndarray, ndarray]): (n, 2) the first argument, and the second."""
        swap = self.backward[:, None]
        return numpy.where(swap, self.tails, self.heads), numpy.where(swap, self.heads, self.tails)


def find_passages(batch: PairBatch, cuts: ndarray) -> tuple[ndarray, ndarray]:
    """Widen each pair to the nearest cuts.

    cuts (ndarray): Sorted tokens, such as `batch.sentence_bounds`, with every Doc's bounds.
    RETURNS (tuple[ndarray, ndarray]): (n_pairs,) starts and stops.
    """
    ends = batch.arguments[batch.pairs].reshape(-1, 4)
    before = cuts.searchsorted(ends.min(axis=1), side="right") - 1
    return cuts[before], cuts[cuts.searchsorted(ends.max(axis=1))]


def iter_instances(
    batch: PairBatch, *, context: int, max_tokens: int = 2**14
) -> Iterator[Instances]:
    """Give each pair its sentences, in runs of about `max_tokens` tokens.

    context (int): The most tokens to read before the pair, and after it.
    """
    if not len(batch.pairs):
        return
    starts, stops = find_passages(batch, batch.sentence_bounds)
    heads, tails = batch.arguments[batch.pairs.T]
    starts = numpy.maximum(starts, numpy.minimum(heads, tails)[:, 0] - context)
    stops = numpy.minimum(stops, numpy.maximum(heads, tails)[:, 1] + context)
    cuts = numpy.flatnonzero(numpy.diff((stops - starts).cumsum() // max_tokens)) + 1
    columns = (numpy.split(column, cuts) for column in (starts, stops, heads, tails, batch.pairs))
    yield from map(Instances, *columns)


def spread(starts: ndarray, stops: ndarray) -> tuple[ndarray, ndarray]:
    """List the members of some ranges. One that ends before it starts is empty.

    RETURNS (tuple[ndarray, ndarray]): The index of each member's range, and the members.
    """
    stops = numpy.maximum(starts, stops)
    return numpy.arange(len(starts)).repeat(stops - starts), expand_ranges(starts, stops)


def group_by_length(lengths: ndarray, *, min_size: int, max_size: int) -> Iterator[ndarray]:
    """Group sequences so that little is lost to padding.

    min_size (int): A padded size below which a group is not worth a pass of its own.
    max_size (int): The padded size at which a group is full.
    YIELDS (ndarray): Indices into `lengths`, longest first.
    """
    order = numpy.argsort(-lengths, kind="stable")
    ordered = [*lengths[order].tolist(), 0]
    first = 0
    for index in range(1, len(ordered)):
        size = (index - first) * ordered[first]
        shorter = ordered[index] < 0.85 * ordered[first]
        if index == len(order) or size >= max_size or (size >= min_size and shorter):
            yield order[first:index]
            first = index
