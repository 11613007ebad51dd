"""How far apart the label distributions of two corpora are, and whether chance explains it."""

from dataclasses import dataclass

import numpy
from numpy import ndarray
from scipy.special import rel_entr

# Ye et al. (2019) found that adjusting helps on corpora whose instances mostly have δ above this.
LARGE_DELTA = 0.05
DELTA_EDGES = (0.01, 0.02, LARGE_DELTA, 0.1, 0.2)

_SHUFFLES_AT_ONCE = 50


@dataclass(frozen=True)
class Shift:
    """Two label distributions compared. Every array has one entry for each label.

    source (ndarray), target (ndarray): The shares of the labels.
    delta (ndarray): δ = |source − target|.
    delta_noise (ndarray): The δ that chance alone stays below 95% of the time.
    distance (float): The total variation distance, Σδ / 2.
    distance_noise (float): The distance that chance alone stays below 95% of the time.
    p_value (float): How often chance alone gives distributions that differ this much.
    """

    source: ndarray
    target: ndarray
    delta: ndarray
    delta_noise: ndarray
    distance: float
    distance_noise: float
    p_value: float


def measure_shift(source: ndarray, target: ndarray, *, n_shuffles: int = 1999) -> Shift:
    """Compare two corpora, with a permutation test of the likelihood-ratio statistic G².

    The pairs of one document are not independent, so a χ² test over pairs would find shift that
    isn't there. This test shuffles whole documents between the corpora.

    source (ndarray), target (ndarray): Label counts, of shape (documents, labels). Each needs at
        least one count above zero.
    n_shuffles (int): The smallest p-value is 1 / (n_shuffles + 1).
    """
    source, target = source[source.any(axis=1)], target[target.any(axis=1)]
    totals = source.sum(axis=0), target.sum(axis=0)
    shuffled = _shuffle_totals(source, target, n_shuffles)

    # The margin keeps rounding from breaking a tie with the observed split.
    as_large = _g_squared(*shuffled) >= _g_squared(*totals) * (1 - 1e-9) - 1e-9
    # A shuffle keeps the number of documents, but not of pairs, and noise depends on that.
    rescale = _noise_scale(*totals) / _noise_scale(*shuffled)
    by_chance = _delta(*shuffled) * rescale[:, None]
    delta = _delta(*totals)
    return Shift(
        source=_shares(totals[0]),
        target=_shares(totals[1]),
        delta=delta,
        delta_noise=numpy.quantile(by_chance, 0.95, axis=0).clip(max=1),
        distance=float(delta.sum() / 2),
        distance_noise=min(float(numpy.quantile(by_chance.sum(axis=1) / 2, 0.95)), 1.0),
        p_value=float((as_large.sum() + 1) / (n_shuffles + 1)),
    )


def bin_by_delta(delta: ndarray, shares: ndarray) -> ndarray:
    """Find the share of instances whose label lies in each δ bin, as Ye et al. (2019) do.

    delta (ndarray): δ for each label.
    shares (ndarray): Each label's share of the instances.
    RETURNS (ndarray): One share for each bin. A bin ends at an edge in DELTA_EDGES and includes
        it; the last is open.
    """
    bins = numpy.searchsorted(DELTA_EDGES, delta.round(12))
    return numpy.bincount(bins, weights=shares, minlength=len(DELTA_EDGES) + 1)


def _shuffle_totals(source: ndarray, target: ndarray, n_shuffles: int) -> tuple[ndarray, ndarray]:
    """The label counts of both corpora after each shuffle, each of shape (shuffles, labels)."""
    # Most documents have the same counts as many others, so it is enough to draw how many of
    # each kind land in the smaller corpus.
    kinds, sizes = numpy.unique(numpy.vstack([source, target]), axis=0, return_counts=True)
    n_drawn = min(len(source), len(target))
    rng = numpy.random.default_rng(0)
    drawn, rest = [], []
    for done in range(0, n_shuffles, _SHUFFLES_AT_ONCE):
        n = min(_SHUFFLES_AT_ONCE, n_shuffles - done)
        taken = rng.multivariate_hypergeometric(sizes, n_drawn, size=n)
        drawn.append(taken.astype(float) @ kinds)
        rest.append((sizes - taken).astype(float) @ kinds)
    return numpy.vstack(drawn), numpy.vstack(rest)


def _shares(counts: ndarray) -> ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


def _delta(first: ndarray, second: ndarray) -> ndarray:
    return numpy.abs(_shares(first) - _shares(second))


def _noise_scale(first: ndarray, second: ndarray) -> ndarray:
    return numpy.sqrt(1 / first.sum(axis=-1) + 1 / second.sum(axis=-1))


def _g_squared(first: ndarray, second: ndarray) -> ndarray:
    pooled = _shares(first + second)
    terms = [rel_entr(side, pooled * side.sum(axis=-1, keepdims=True)) for side in (first, second)]
    return 2 * (terms[0] + terms[1]).sum(axis=-1)
