"""Demšar's whole procedure for several systems over several data sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy

from .ranks import (
    Friedman,
    Wilcoxon,
    critical_difference,
    data_sets_for_dunn,
    data_sets_for_wilcoxon,
    friedman,
    holm,
    wilcoxon,
)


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
        """Say in plain words what the tests found."""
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
