"""Choosing a method by cross-validation on the sample.

F1 on a few sentences is too noisy to choose by alone, so each step must also lower the Brier
score, the squared error of the probabilities, which every pair informs. The steps and their bars
were set on synthetic shifts of dev sets. Whatever the Brier score says, a fit that clearly lowers
F1 is never chosen.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy
from numpy import ndarray

from ..errors import RelshiftError
from ..stats.bootstrap import percentile_interval, resample_totals
from .adjustment import Adjustment
from .estimators import fit_calibration, fit_corrected_priors, fit_shrunk_priors
from .fit import Choice, Fit, Setup
from .sample import Sample, f1_score

_N_FOLDS = 7
_MIN_SENTENCES = 5
# A fit is expected to lose if no adjustment beats it on F1 in this share of resamples.
_LOSS_BAR = 0.8


class _Step(NamedTuple):
    """A candidate, and the share of bootstrap resamples in which it must beat the choice so far."""

    name: str
    fit: Callable[[Sample, Setup], Fit]
    brier_bar: float
    f1_bar: float


def _fit_nothing(sample: Sample, setup: Setup) -> Fit:
    return Fit(replace(setup.base, target=None))


_STEPS = (
    _Step("shrunk-priors", fit_shrunk_priors, 0.0, 0.0),
    _Step("corrected priors", partial(fit_corrected_priors, strength=1), 0.5, 0.0),
    _Step("doubly corrected priors", partial(fit_corrected_priors, strength=2), 0.7, 0.7),
    _Step("temperature", fit_calibration, 0.8, 0.8),
    _Step("no adjustment", _fit_nothing, 0.7, 0.0),
)


def fit_auto(sample: Sample, setup: Setup) -> Fit:
    """Start from shrunk priors, and move on only to what does better on sentences left out."""
    start = _STEPS[0].fit(sample, setup)
    if sample.n_sentences < _MIN_SENTENCES:
        reason = f"Fewer than {_MIN_SENTENCES} sentences are too few to compare methods on."
        return start._replace(choice=Choice(_STEPS[0].name, reason, {}, None, None))

    records = _cross_validate(sample, setup, _STEPS)
    resampled = resample_totals(records)
    f1, brier = f1_score(resampled), resampled[..., 3]
    chosen, fit = 0, start
    reason = "Nothing else did clearly better on the sentences left out."
    for number, step in enumerate(_STEPS[1:], start=1):
        nearer = (brier[:, number] < brier[:, chosen]).mean()
        higher = (f1[:, number] > f1[:, chosen]).mean()
        if nearer >= step.brier_bar and higher >= step.f1_bar:
            reason = (
                f"On the sentences left out, it beat {_STEPS[chosen].name} on the error of its "
                f"probabilities in {nearer:.0%} of resamples, and on F1 in {higher:.0%}."
            )
            chosen, fit = number, step.fit(sample, setup)

    if _expect_losses(f1)[chosen]:
        reason = (
            f"{_STEPS[chosen].name.capitalize()} gave better probabilities, but a clearly lower F1 "
            "than no adjustment on the sentences left out."
        )
        chosen, fit = len(_STEPS) - 1, _fit_nothing(sample, setup)
    means = f1_score(records.sum(axis=0)).tolist()
    choice = Choice(
        _STEPS[chosen].name,
        reason,
        {step.name: mean for step, mean in zip(_STEPS, means, strict=True)},
        gain=means[chosen] - means[-1],
        interval=percentile_interval(f1[:, chosen] - f1[:, -1]),
    )
    return fit._replace(choice=choice)


def note_expected_loss(
    name: str, fit: Callable[[Sample, Setup], Fit], sample: Sample, setup: Setup
) -> list[str]:
    """Cross-validate a method that the user named, and say so if it clearly lowers F1."""
    if sample.n_sentences < _MIN_SENTENCES:
        return []
    records = _cross_validate(sample, setup, [_Step(name, fit, 0.0, 0.0), _STEPS[-1]])
    if not _expect_losses(f1_score(resample_totals(records)))[0]:
        return []
    adjusted, raw = 100 * f1_score(records.sum(axis=0))
    return [
        f"{name} is expected to lower F1: cross-validated on the sample, it scores {adjusted:.1f}, "
        f"and no adjustment {raw:.1f}. The method auto makes no such fit."
    ]


def _expect_losses(f1: ndarray) -> ndarray:
    """f1 (ndarray): (n_resamples, n_steps), with no adjustment last."""
    return (f1 < f1[:, -1:]).mean(axis=0) >= _LOSS_BAR


def _cross_validate(sample: Sample, setup: Setup, steps: Sequence[_Step]) -> ndarray:
    """RETURNS (ndarray): (n_sentences, n_steps, 4) each sentence's tally and squared error, from
    the fit that left it out."""
    folds = numpy.random.default_rng(0).permutation(sample.n_sentences) % _N_FOLDS
    records = numpy.zeros((sample.n_sentences, len(steps), 4))
    for left_out in folds == numpy.unique(folds)[:, None]:
        known, unknown = sample.take(~left_out), sample.take(left_out)
        for column, step in enumerate(steps):
            adjustment = _try_step(step, known, setup)
            records[left_out, column, :3] = unknown.tally(adjustment)
            records[left_out, column, 3] = unknown.squared_error(adjustment)
    return records


def _try_step(step: _Step, sample: Sample, setup: Setup) -> Adjustment:
    try:
        return step.fit(sample, setup).adjustment
    except RelshiftError:
        fallback = _fit_nothing if setup.base.source is None else _STEPS[0].fit
        return fallback(sample, setup).adjustment
