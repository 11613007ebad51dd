"""The stretch of text that is read for a pair."""

from numpy import ndarray

from .batch import PairBatch


def find_passages(batch: PairBatch, cuts: ndarray) -> tuple[ndarray, ndarray]:
    """Widen each pair to the nearest cuts.

    cuts (ndarray): Sorted tokens, such as `batch.sentence_bounds`, with every Doc's bounds.
    RETURNS (tuple[ndarray, ndarray]): (n_pairs,) starts and stops.
    """
    ends = batch.arguments[batch.pairs].reshape(-1, 4)
    before = cuts.searchsorted(ends.min(axis=1), side="right") - 1
    return cuts[before], cuts[cuts.searchsorted(ends.max(axis=1))]
