"""Choosing a method by cross-validation on the sample."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy
from numpy import ndarray

from ..errors import RelshiftError
from ..stats.bootstrap import percentile_interval, resample_totals
from .estimators import fit_calibration, fit_shrunk_priors
from .fit import Choice, Fit, Setup
from .sample import Sample, f1_score

Fitter = Callable[[Sample, Setup], Fit]

_N_FOLDS = 5
_N_REPEATS = 2
_CONFIDENCE = 0.9
_DEFAULT, _NONE = "shrunk-priors", "none"


def _fit_nothing(sample: Sample, setup: Setup) -> Fit:
    return Fit(replace(setup.base, target=None))


_CANDIDATES: dict[str, Fitter] = {
    _NONE: _fit_nothing,
    _DEFAULT: fit_shrunk_priors,
    "temperature": fit_calibration,
}


def fit_auto(sample: Sample, setup: Setup) -> Fit:
    """Start from shrunk priors, and leave them only for what is clearly better on sentences
    that it was not fitted to."""
    default = _CANDIDATES[_DEFAULT](sample, setup)
    if sample.n_sentences < 2:
        return default._replace(choice=Choice(_DEFAULT, "One sentence.", {}, None, None))
    tallies = cross_validate(sample, setup, _CANDIDATES)
    names = list(_CANDIDATES)
    f1 = dict(zip(names, f1_score(tallies.sum(axis=0)).tolist(), strict=True))
    resampled = dict(zip(names, f1_score(resample_totals(tallies)).T, strict=True))
    wins = {name: float((resampled[name] > resampled[_DEFAULT]).mean()) for name in names}
    chosen = max((n for n in names if n == _DEFAULT or wins[n] >= _CONFIDENCE), key=f1.__getitem__)
    interval = percentile_interval(resampled[chosen] - resampled[_NONE])
    choice = Choice(chosen, "Cross-validation.", f1, f1[chosen] - f1[_NONE], interval)
    return _CANDIDATES[chosen](sample, setup)._replace(choice=choice)


def cross_validate(sample: Sample, setup: Setup, fitters: Mapping[str, Fitter]) -> ndarray:
    """RETURNS (ndarray): (n_sentences, n_fitters, 3) each sentence's mean tally when left out."""
    rng = numpy.random.default_rng(0)
    n_folds = min(_N_FOLDS, sample.n_sentences)
    tallies = numpy.zeros((sample.n_sentences, len(fitters), 3))
    for _ in range(_N_REPEATS):
        folds = rng.permutation(sample.n_sentences) % n_folds
        for left_out in folds == numpy.arange(n_folds)[:, None]:
            known, unknown = sample.take(~left_out), sample.take(left_out)
            for column, fitter in enumerate(fitters.values()):
                try:
                    fit = (fitter if len(known.gold) else _fit_nothing)(known, setup)
                except RelshiftError:
                    fit = fitters[_DEFAULT](known, setup)
                tallies[left_out, column] += unknown.tally(fit.adjustment)
    return tallies / _N_REPEATS
