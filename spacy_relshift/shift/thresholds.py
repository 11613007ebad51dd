"""The methods that tune the decision rule on a labelled sample."""

from dataclasses import replace
from typing import NamedTuple

import numpy
from numpy import ndarray

from ..errors import RelshiftError
from ..stats.bootstrap import resample_totals
from .adjustment import Adjustment, entropy
from .fit import Fit, Setup
from .sample import Sample, f1_score

_GRID_POINTS = 100
_PLATEAU = 0.015
_USUAL_MIN_SCORE = 0.35
# A sample with this many relations counts as much as that usual value.
_PRIOR_RELATIONS = 150
# A gain in F1 is clear if this share of the resamples gain more than this.
_CLEAR_SHARE, _CLEAR_GAIN = 0.9, 0.01


class Curve(NamedTuple):
    """What each distinct `min_score` would give, from the strictest to the loosest."""

    thresholds: ndarray
    correct: ndarray
    predicted: ndarray
    n_gold: float

    @property
    def precision(self) -> ndarray:
        return self.correct / self.predicted

    @property
    def recall(self) -> ndarray:
        return self.correct / max(self.n_gold, 1)

    @property
    def f1(self) -> ndarray:
        return 2 * self.correct / (self.predicted + self.n_gold)


def fit_max_threshold(sample: Sample, setup: Setup) -> Fit:
    """Search the grid of Ye et al. (2019) for the best threshold on the winning probability."""
    scores, rows, labels = sample.decide(replace(setup.base, max_threshold=None))
    grid = _make_grid(scores.max(axis=1))
    best = _search(sample, grid, scores[rows, labels] > grid[:, None], sample.gold[rows, labels])
    return Fit(replace(setup.base, max_threshold=best))


def fit_entropy_threshold(sample: Sample, setup: Setup) -> Fit:
    """Search the same grid for the best threshold on a row's entropy."""
    if sample.layout.multilabel:
        raise RelshiftError(
            "entropy-threshold has no meaning for a multi-label model. Use min-score."
        )
    scores, rows, labels = sample.decide(replace(setup.base, entropy_threshold=None))
    entropies = entropy(scores)
    grid = _make_grid(entropies)
    best = _search(sample, grid, entropies[rows] < grid[:, None], sample.gold[rows, labels])
    return Fit(replace(setup.base, entropy_threshold=best))


def trace_curve(sample: Sample, adjustment: Adjustment) -> Curve:
    """Lower `min_score` past one score after another. Each threshold lies between two scores."""
    scores, rows, labels = sample.decide(replace(adjustment, min_score=0.0))
    chosen = scores[rows, labels].astype("float64")
    order = numpy.argsort(-chosen, kind="stable")
    values = chosen[order]
    following = numpy.append(values[1:], 0.0)
    ends = numpy.flatnonzero(values > following)
    correct = sample.gold[rows, labels][order].cumsum()[ends]
    thresholds = numpy.minimum((values + following) / 2, numpy.nextafter(values, 0))[ends]
    return Curve(thresholds, correct, ends + 1, float(sample.n_gold.sum()))


def fit_min_score(sample: Sample, setup: Setup) -> Fit:
    """Find the `min_score` with the best F1, or the best that reaches a precision or a recall."""
    curve = trace_curve(sample, setup.base)
    if not curve.correct.any():
        raise _refuse_no_hits()
    name = "recall" if setup.precision is None else "precision"
    if (aim := getattr(setup, name)) is None:
        return Fit(replace(setup.base, min_score=float(curve.thresholds[curve.f1.argmax()])))

    values = getattr(curve, name)
    reached = numpy.flatnonzero(values >= aim)
    if not len(reached):
        raise RelshiftError(
            f"The sample can't support a {name} of {aim:g}: no min_score gives more than "
            f"{values.max():.3f} on it. Aim lower, or improve the model."
        )
    # The most that the other measure can be, and no prediction that adds nothing to it.
    other = curve.correct if name == "precision" else curve.precision
    best = reached[other[reached].argmax()]
    trials = curve.predicted[best] if name == "precision" else curve.n_gold
    # SciPy's statistics are slow to import, and this module loads with every pipeline.
    from scipy.stats import binomtest

    low = binomtest(round(values[best] * trials), round(trials)).proportion_ci(method="wilson").low
    doubt = (
        f"The sample can't support a {name} of {aim:g} with confidence: {values[best]:.3f} rests "
        f"on {trials:.0f} relations, so the true value may be as low as {low:.2f}. Label more."
    )
    fitted = replace(setup.base, min_score=float(curve.thresholds[best]))
    return Fit(fitted, (doubt,) if low < aim - 0.05 else ())


def choose_min_score(sample: Sample) -> float | None:
    """A `min_score` that clearly beats the model's own decisions, or None. Noisy labels reward a
    threshold a little for making their mistakes, which costs far more on clean text."""
    min_score = round(_shrink_min_score(sample), 3)
    tallies = numpy.stack([sample.tally(Adjustment(min_score=x)) for x in (None, min_score)], 1)
    before, after = f1_score(resample_totals(tallies)).T
    return min_score if (after - before > _CLEAR_GAIN).mean() >= _CLEAR_SHARE else None


def _shrink_min_score(sample: Sample) -> float:
    """The `min_score` with the best F1, drawn towards a usual value if there are few relations."""
    grid = numpy.linspace(0.05, 0.9, 18)
    f1 = f1_score(numpy.array([sample.tally(Adjustment(min_score=x)).sum(axis=0) for x in grid]))
    # The middle of the plateau, since its highest point lies where it does by chance.
    best = grid[f1 >= f1.max() - _PLATEAU].mean() if f1.any() else _USUAL_MIN_SCORE
    weight = sample.n_gold.sum() / (sample.n_gold.sum() + _PRIOR_RELATIONS)
    return float(weight * best + (1 - weight) * _USUAL_MIN_SCORE)


def expected_f1_threshold(scores: ndarray, *, multilabel: bool, n_missed: float = 0.0) -> float:
    """The `min_score` that maximises expected F1 if the scores are calibrated: half of that F1.

    n_missed (float): The gold relations that no candidate reaches.
    """
    real = scores[:, 1:]
    best = -numpy.sort(-(real.ravel() if multilabel else real.max(axis=1)))
    expected = 2 * best.cumsum() / (numpy.arange(1, len(best) + 1) + real.sum() + n_missed)
    return float(expected.max() / 2)


def _make_grid(statistic: ndarray) -> ndarray:
    return numpy.linspace(float(statistic.min()), float(statistic.max()), _GRID_POINTS, False)


def _search(sample: Sample, grid: ndarray, kept: ndarray, correct: ndarray) -> float:
    hits = (kept & correct).sum(axis=1)
    if not hits.any():
        raise _refuse_no_hits()
    return float(grid[(hits / (kept.sum(axis=1) + sample.n_gold.sum())).argmax()])


def _refuse_no_hits() -> RelshiftError:
    return RelshiftError(
        "No threshold gets any relation in the sample right, so none can be chosen. Label more "
        "sentences that hold relations, or use the method auto."
    )
