"""Tests on the ranks of k systems over N data sets, after Demšar (2006)."""

import math
from dataclasses import dataclass

import numpy
from scipy import stats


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
    """Run the Friedman and Iman-Davenport tests.

    scores (numpy.ndarray): A row for each data set and a column for each system. Higher is better.
    """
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
