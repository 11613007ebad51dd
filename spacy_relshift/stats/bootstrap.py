"""The bootstrap, for statistics that are functions of totals."""

import numpy
from numpy import ndarray

_CELLS_AT_ONCE = 2**22


def resample_totals(rows: ndarray, *, n_resamples: int = 1000) -> ndarray:
    """Draw as many rows as there are, with replacement, and add them up.

    rows (ndarray): (n, ...) counts for each independent unit, such as a sentence.
    RETURNS (ndarray): (n_resamples, ...) totals.
    """
    rng = numpy.random.default_rng(0)
    # Units with the same counts are interchangeable, and there are few kinds.
    kinds, sizes = numpy.unique(rows.reshape(len(rows), -1), axis=0, return_counts=True)
    step = max(1, _CELLS_AT_ONCE // len(kinds))
    totals = [
        rng.multinomial(len(rows), sizes / len(rows), min(step, n_resamples - start)) @ kinds
        for start in range(0, n_resamples, step)
    ]
    return numpy.concatenate(totals).reshape(n_resamples, *rows.shape[1:])


def percentile_interval(values: ndarray, level: float = 0.95) -> tuple[float, float]:
    low, high = numpy.quantile(values, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
