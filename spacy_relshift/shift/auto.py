"""Blending corrections by how well each predicts the sentences that it was not fitted to.

F1 on a few sentences is too noisy to choose by alone, so the corrections are weighed by log loss,
which every pair informs. How far their blend is applied depends on both. The constants were set on
shifts made from dev data.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy
from numpy import ndarray
from scipy.special import expit, softmax

from ..errors import RelshiftError
from ..stats.bootstrap import percentile_interval, resample_totals
from .adjustment import Adjustment, shift_logits
from .calibration import Correction, blend, fit_correction, fit_sharpness
from .estimators import expect_bias, fit_shrunk_priors, with_correction
from .fit import Choice, Fit, Setup
from .sample import Sample, f1_score
from .thresholds import expected_f1_threshold

NOTHING = "no adjustment"

_N_FOLDS = 5
_MIN_SENTENCES = 5
# The nats of log loss that make a correction e times as heavy. Pairs are far from independent.
_NATS = 3.0
# Where there is a shift at all, the refit nearly always does best.
_REFIT_HEAD_START = 1.5
# The log-odds of correcting at all start below zero. They rise by one for each standard deviation
# of the gain in F1, and for so many nats beyond an allowance that leaves a slight gain alone.
_DOUBT = 1.5
_NATS_TO_ACT = 10.0
_ALLOWANCE_PER_RELATION = 0.15
_MAX_ALLOWANCE = 25.0
# However good its probabilities, a fit fades out as the share of resamples in which it doesn't lose
# F1 falls from this to none.
_DOUBTFUL = 0.25
_NEGLIGIBLE = 0.05
# About what choosing the likeliest label comes to, and the least that is worth emitting.
_USUAL_MIN_SCORE = 0.47
_LOWEST_MIN_SCORE = 0.1
# In a small sample, nearly all entities may be wrong by chance.
_LOWEST_CAP = 0.5
# A sample with this many relations gets half of what a very large one would gain.
_HALF_GAIN = 100
# A fit is expected to lose if doing without beats it in this share of resamples.
_LOSS_BAR = 0.8


def fit_auto(sample: Sample, setup: Setup) -> Fit:
    """Weigh doing nothing, priors, a bias for each label and, given vectors, a refit."""
    if len(set(sample.sentences.tolist())) < _MIN_SENTENCES:
        name = NOTHING if setup.base.source is None else "shrunk-priors"
        fit = Fit(_do_nothing(setup)) if name == NOTHING else fit_shrunk_priors(sample, setup)
        reason = f"Fewer than {_MIN_SENTENCES} sentences are too few to compare methods on."
        return fit._replace(choice=Choice(name, reason, {}, {name: 1.0}))

    trial = _Trial(sample, setup)
    weights, reason = trial.weigh()
    if weights[NOTHING] > 1 - _NEGLIGIBLE:
        weights = {name: float(name == NOTHING) for name in weights}
        adjustment = _do_nothing(setup)
    else:
        candidates = {**_fit_candidates(sample, setup), NOTHING: _no_correction(sample)}
        adjustment = with_correction(setup, blend(candidates, weights), sample)
        adjustment = replace(adjustment, min_score=trial.find_min_score(weights))
    return Fit(adjustment, choice=_describe(trial, weights, reason), tally=trial.tally(weights))


class _Trial:
    """What each candidate adds to the logits of the pairs that it was not fitted to."""

    def __init__(self, sample: Sample, setup: Setup) -> None:
        self.sample, self.base = sample, _do_nothing(setup)
        self.untouched = sample.tally(self.base)
        self.offsets: dict[str, ndarray] = {}
        for left_out in _make_folds(sample):
            unknown = sample.take(left_out)
            for name, fitted in _fit_candidates(sample.take(~left_out), setup).items():
                offsets = self.offsets.setdefault(name, numpy.zeros(sample.scores.shape))
                offsets[left_out[sample.sentences]] = fitted.find_offsets(
                    unknown.scores, unknown.vectors, sample.layout.multilabel
                )

    def weigh(self) -> tuple[dict[str, float], str]:
        """RETURNS (tuple[dict[str, float], str]): Each candidate's share, and the evidence."""
        plain, *losses = (self._shift(x).log_loss(Adjustment()) for x in self.offsets.values())
        plain = min(plain, _allow_for_entities(self._shift(self.offsets[NOTHING])))
        head_starts = [_REFIT_HEAD_START * (name == "refit") for name in self.offsets][1:]
        shares = softmax(head_starts - numpy.array(losses) / _NATS).tolist()
        full = dict(zip(self.offsets, [0.0, *shares], strict=True))
        saved = plain - self._blend(full).log_loss(Adjustment())
        allowance = min(_ALLOWANCE_PER_RELATION * self.sample.n_gold.sum(), _MAX_ALLOWANCE)
        f1 = f1_score(resample_totals(numpy.stack([self.tally(full), self.untouched], axis=1)))
        gains = f1[:, 0] - f1[:, 1]
        evidence = (saved - allowance) / _NATS_TO_ACT
        strength = float(expit(evidence + gains.mean() / (gains.std() + 0.005) - _DOUBT))
        strength *= min(float((gains >= 0).mean()) / _DOUBTFUL, 1.0)
        change, higher = -saved / max(plain, 1e-9), (gains > 0).mean()
        reason = (
            f"On the sentences left out, a full correction changed log loss by {change:+.0%}, and "
            f"raised F1 in {higher:.0%} of resamples."
        )
        return {**{k: strength * v for k, v in full.items()}, NOTHING: 1 - strength}, reason

    def find_min_score(self, weights: Mapping[str, float]) -> float | None:
        """Go as far towards the threshold with the best expected F1 as the scores are corrected.

        Wrong entities cap the share of right relations at any score. A fitted sigmoid has no cap,
        so it rates the middling pairs too low, and their threshold is lowered to match.
        """
        if not self.sample.gold[:, 1:].any():
            return self.base.min_score
        multilabel = self.sample.layout.multilabel
        scores = self._blend(weights).rescore(Adjustment())
        best = expected_f1_threshold(scores, multilabel=multilabel, n_missed=self.sample.n_missed)
        cap = max(self.sample.entity_accuracy, _LOWEST_CAP)
        usual = cap * _USUAL_MIN_SCORE if self.base.min_score is None else self.base.min_score
        best = cap * max(best, _LOWEST_MIN_SCORE)
        return weights[NOTHING] * usual + (1 - weights[NOTHING]) * best

    def tally(self, weights: Mapping[str, float]) -> ndarray:
        if weights[NOTHING] == 1:
            return self.untouched
        rule = replace(self.base, min_score=self.find_min_score(weights))
        return self._blend(weights).tally(rule)

    def _blend(self, weights: Mapping[str, float]) -> Sample:
        parts = [share * self.offsets[name] for name, share in weights.items() if name != NOTHING]
        return self._shift(numpy.sum(parts, axis=0))

    def _shift(self, offsets: ndarray) -> Sample:
        scores = shift_logits(self.sample.scores, offsets, self.sample.layout.multilabel)
        return replace(self.sample, scores=scores)


def _fit_candidates(sample: Sample, setup: Setup) -> dict[str, Correction]:
    """Doing nothing comes first. It is judged with a temperature, which changes no decision, so
    that a model that is merely too sure doesn't look shifted."""
    arrays, multilabel = (sample.scores, sample.targets), sample.layout.multilabel
    sharpness = fit_sharpness(*arrays, multilabel=multilabel)
    fitted = {NOTHING: _no_correction(sample)._replace(sharpness=sharpness)}
    if (centre := expect_bias(sample, setup)) is not None:
        fitted["shrunk-priors"] = Correction(sharpness, centre)
    fitted["temperature"] = fit_correction(*arrays, centre=centre, multilabel=multilabel)
    if sample.vectors is not None:
        fitted["refit"] = fit_correction(
            *arrays, vectors=sample.vectors, centre=centre, multilabel=multilabel
        )
    return fitted


def _allow_for_entities(sample: Sample) -> float:
    """The log loss when every relation's score is scaled by the chance that its entities are right.

    A recogniser's mistakes make scores too high without any shift. Correcting for them saves log
    loss, but can't tell which pairs they are in, and so only adds noise to the decisions.
    """
    scores = sample.scores.copy()
    scores[:, 1:] *= sample.entity_accuracy
    scores[:, 0] += (sample.scores - scores).sum(axis=1)
    return replace(sample, scores=scores).log_loss(Adjustment())


def _no_correction(sample: Sample) -> Correction:
    return Correction(1.0, numpy.zeros(sample.scores.shape[1]))


def _do_nothing(setup: Setup) -> Adjustment:
    return replace(setup.base, target=None)


def _describe(trial: _Trial, weights: dict[str, float], reason: str) -> Choice:
    alone = ({name: float(name == only) for name in weights} for only in weights)
    f1 = [float(f1_score(trial.tally(shares).sum(axis=0))) for shares in alone]
    records = numpy.stack([trial.tally(weights), trial.untouched], axis=1)
    (expected, raw), resampled = f1_score(records.sum(axis=0)), f1_score(resample_totals(records))
    n_relations = trial.sample.n_gold.sum()
    return Choice(
        max(weights, key=weights.__getitem__),
        reason,
        dict(zip(weights, f1, strict=True)),
        weights,
        **measure_gain(records),
        expected_f1=float(expected),
        expected_interval=percentile_interval(resampled[:, 0]),
        doubling_gain=float(
            min(
                max(expected - raw, 0) * _HALF_GAIN / (2 * n_relations + _HALF_GAIN),
                (1 - expected) / 4,
            )
        ),
    )


def note_expected_loss(
    name: str, fit: Callable[[Sample, Setup], Fit], sample: Sample, setup: Setup
) -> list[str]:
    """Cross-validate a method that the user named, and say so if it clearly lowers F1."""
    if sample.n_sentences < _MIN_SENTENCES:
        return []
    records = numpy.stack([sample.tally(_do_nothing(setup))] * 2, axis=1).astype("float64")
    for left_out in _make_folds(sample):
        with suppress(RelshiftError):
            adjustment = fit(sample.take(~left_out), setup).adjustment
            records[left_out, 0] = sample.take(left_out).tally(adjustment)
    if not loses(records):
        return []
    adjusted, raw = 100 * f1_score(records.sum(axis=0))
    return [
        f"{name} is expected to lower F1: cross-validated on the sample, it scores {adjusted:.1f}, "
        f"and no adjustment {raw:.1f}. The method auto makes no such fit."
    ]


def loses(records: ndarray) -> bool:
    """Whether the first of two systems is clearly worse, from (n_sentences, 2, 3) tallies."""
    f1 = f1_score(resample_totals(records))
    return bool((f1[:, 0] < f1[:, 1]).mean() >= _LOSS_BAR)


def measure_gain(records: ndarray) -> dict[str, Any]:
    """The first one's `gain` over the second, and its `interval`."""
    (new, old), resampled = f1_score(records.sum(axis=0)), f1_score(resample_totals(records))
    interval = percentile_interval(resampled[:, 0] - resampled[:, 1])
    return {"gain": float(new - old), "interval": interval}


def _make_folds(sample: Sample) -> Iterator[ndarray]:
    """YIELDS (ndarray): (n_sentences,) marks those to leave out. Both sides have pairs."""
    order = numpy.random.default_rng(0).permutation(sample.n_sentences)
    # Those with pairs are dealt out first, so that every fold has some.
    order[numpy.unique(sample.sentences)] -= len(order)
    folds = order.argsort().argsort() % _N_FOLDS
    for left_out in folds == numpy.unique(folds)[:, None]:
        if 0 < left_out[sample.sentences].sum() < len(sample.sentences):
            yield left_out
