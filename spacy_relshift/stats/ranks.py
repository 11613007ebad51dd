"""Tests on the ranks of systems over data sets, as Demšar (2006) gives them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy
from scipy import stats

MAX_EXACT = 50


@dataclass(frozen=True)
class Friedman:
    """Whether any of the systems differ.

    mean_ranks (list[float]): One for each system. 1 is best, and ties share their ranks.
    chi_square (float), p (float): Friedman's statistic, with k - 1 degrees of freedom.
    tie_corrected (float | None): SciPy's version of it. None where SciPy has none.
    f (float), f_p (float): Iman and Davenport's less conservative statistic.
    """

    mean_ranks: list[float]
    chi_square: float
    p: float
    tie_corrected: float | None
    f: float
    f_p: float


def friedman(scores: numpy.ndarray) -> Friedman:
    """Run the Friedman and Iman-Davenport tests on a row of scores for each data set."""
    n, k = scores.shape
    ranks = stats.rankdata(-scores, axis=1)
    mean_ranks = ranks.mean(axis=0)
    chi_square = float(12 * n / (k * (k + 1)) * ((mean_ranks - (k + 1) / 2) ** 2).sum())
    if math.isclose(chi_square, n * (k - 1)):
        # Every data set gives one order. F is infinite, but chance can still do that.
        f, f_p = math.inf, math.exp(-(n - 1) * math.lgamma(k + 1))
    else:
        f = (n - 1) * chi_square / (n * (k - 1) - chi_square)
        f_p = float(stats.f.sf(f, k - 1, (k - 1) * (n - 1)))
    tie_corrected = None
    if k > 2 and numpy.ptp(ranks) > 0:
        tie_corrected = float(stats.friedmanchisquare(*scores.T).statistic)
    p = float(stats.chi2.sf(chi_square, k - 1))
    return Friedman(mean_ranks.tolist(), chi_square, p, tie_corrected, f, f_p)


def critical_difference(n_systems: int, n_data_sets: int, alpha: float = 0.05) -> float:
    """How far a mean rank must lie from the control's for the Bonferroni-Dunn test to reject."""
    quantile = stats.norm.isf(alpha / (2 * (n_systems - 1)))
    return float(quantile * math.sqrt(n_systems * (n_systems + 1) / (6 * n_data_sets)))


def data_sets_for_dunn(n_systems: int, alpha: float) -> int:
    """The fewest data sets on which the best and the worst mean rank can differ significantly."""
    return math.floor((critical_difference(n_systems, 1, alpha) / (n_systems - 1)) ** 2) + 1


@dataclass(frozen=True)
class Wilcoxon:
    """Whether two systems differ.

    r_plus (float), r_minus (float): The ranks of the first system's wins and losses, summed.
    p (float): Two-sided.
    exact (bool): False if `p` is from the normal approximation.
    """

    r_plus: float
    r_minus: float
    p: float
    exact: bool


def wilcoxon(first: numpy.ndarray, second: numpy.ndarray) -> Wilcoxon:
    """Compare two systems' scores on the same data sets.

    Draws give half of their ranks to each side, and one is dropped if their number is odd.
    """
    # Without rounding, 0.768 - 0.763 and 0.936 - 0.931 would not tie.
    scale = max(numpy.abs(first).max(), numpy.abs(second).max()) or 1.0
    differences = numpy.round(first - second, 12 - math.ceil(math.log10(scale)))
    draws = numpy.flatnonzero(differences == 0)
    differences = numpy.delete(differences, draws[: len(draws) % 2])
    ranks = stats.rankdata(numpy.abs(differences))
    won, lost = ranks[differences > 0].sum(), ranks[differences < 0].sum()
    shared = ranks[differences == 0].sum() / 2
    exact = len(differences) <= MAX_EXACT
    if won == lost:
        p = 1.0
    elif exact and len(set(ranks)) < len(ranks):
        p = _exact_with_ties(ranks[differences != 0], min(won, lost))
    else:
        method = "exact" if exact else "approx"
        p = stats.wilcoxon(differences, zero_method="zsplit", method=method).pvalue
    return Wilcoxon(float(won + shared), float(lost + shared), float(p), exact)


def _exact_with_ties(ranks: numpy.ndarray, smaller_sum: float) -> float:
    # SciPy's exact distribution assumes that no ranks tie. Doubled, tied ranks are whole numbers.
    chances = numpy.ones(1)
    for step in (2 * ranks).astype(int):
        chances = (numpy.pad(chances, (0, step)) + numpy.pad(chances, (step, 0))) / 2
    return min(1.0, 2 * chances[: int(2 * smaller_sum) + 1].sum())


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values for their number, by Holm's step-down method. The order is kept."""
    order = numpy.argsort(p_values)
    stepped = numpy.asarray(p_values)[order] * numpy.arange(len(order), 0, -1)
    adjusted = numpy.empty(len(order))
    adjusted[order] = numpy.minimum(1.0, numpy.maximum.accumulate(stepped))
    return adjusted.tolist()


def data_sets_for_wilcoxon(n_tests: int, alpha: float) -> int:
    """The fewest data sets on which winning them all is significant after Holm's correction."""
    return math.ceil(math.log2(2 * n_tests / alpha))
