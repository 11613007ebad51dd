"""Comparing systems over data sets by the tests on ranks that Demšar (2006) gives."""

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


@dataclass(frozen=True)
class Contrast:
    """One system against the control.

    rank_gain (float): The control's mean rank less this system's, so above 0 is better.
    dunn (bool): Whether Friedman's test rejects, and the gain or loss is above the critical one.
    holm_p (float): The Wilcoxon p-value after Holm's correction.
    """

    system: str
    rank_gain: float
    dunn: bool
    wilcoxon: Wilcoxon
    holm_p: float


@dataclass(frozen=True)
class Comparison:
    """The tests of a table of scores. `contrasts` has every system but the control, best first."""

    n_data_sets: int
    control: str
    alpha: float
    mean_ranks: dict[str, float]
    friedman: Friedman
    critical_difference: float
    contrasts: list[Contrast]

    def summary(self) -> str:
        best = min(self.mean_ranks.values())
        if best == max(self.mean_ranks.values()):
            opening = f"All systems tie in mean rank over the {self.n_data_sets} data sets"
        else:
            leaders = [name for name, rank in self.mean_ranks.items() if rank == best]
            verb = "share" if len(leaders) > 1 else "has"
            opening = (
                f"{_join(leaders)} {verb} the best mean rank over {self.n_data_sets} data sets"
            )
        differ = "differ" if self.friedman.f_p <= self.alpha else "do not differ"
        dunn = [(c.system, c.rank_gain > 0) for c in self.contrasts if c.dunn]
        signed = [
            (c.system, c.wilcoxon.r_plus > c.wilcoxon.r_minus)
            for c in self.contrasts
            if c.holm_p <= self.alpha
        ]
        return (
            f"{opening}, and the systems {differ} significantly at {self.alpha:g}. "
            f"By Bonferroni-Dunn, {self._verdict(dunn)}. "
            f"By Wilcoxon with Holm's correction, {self._verdict(signed)}."
        )

    def caveats(self) -> list[str]:
        """Name the tests that no scores could make significant on so few data sets."""
        k = len(self.mean_ranks)
        needs = {
            "Bonferroni-Dunn": data_sets_for_dunn(k, self.alpha),
            "Holm-corrected Wilcoxon": data_sets_for_wilcoxon(k - 1, self.alpha),
        }
        return [
            f"There are too few data sets for any {test} result to be significant at "
            f"{self.alpha:g}: {k} systems need at least {needed}, and there are {self.n_data_sets}."
            for test, needed in needs.items()
            if self.n_data_sets < needed
        ]

    def _verdict(self, found: Sequence[tuple[str, bool]]) -> str:
        clauses = []
        for word, wanted in (("better", True), ("worse", False)):
            if names := [name for name, better in found if better == wanted]:
                verb = "are" if len(names) > 1 else "is"
                clauses.append(f"{_join(names)} {verb} {word} than {self.control}")
        return ", and ".join(clauses) or f"no system is shown to differ from {self.control}"


def compare_systems(
    scores: numpy.ndarray, systems: Sequence[str], control: str, alpha: float = 0.05
) -> Comparison:
    """Run every test, with each of the other systems against the control.

    scores (numpy.ndarray): A row for each data set and a column for each system. Higher is better.
    """
    overall = friedman(scores)
    ranks = dict(zip(systems, overall.mean_ranks, strict=True))
    columns = dict(zip(systems, scores.T, strict=True))
    difference = critical_difference(len(systems), len(scores), alpha)
    others = sorted((name for name in systems if name != control), key=ranks.__getitem__)
    tests = [wilcoxon(columns[name], columns[control]) for name in others]
    contrasts = []
    for name, test, p in zip(others, tests, holm([test.p for test in tests]), strict=True):
        gain = ranks[control] - ranks[name]
        dunn = overall.f_p <= alpha and abs(gain) > difference
        contrasts.append(Contrast(name, gain, dunn, test, p))
    return Comparison(len(scores), control, alpha, ranks, overall, difference, contrasts)


def _join(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
