"""The methods that estimate the priors, or correct the logits."""

from dataclasses import replace

import numpy
from numpy import ndarray

from ..errors import RelshiftError
from .adjustment import Adjustment, Refit, log_weights
from .calibration import Correction, fit_correction
from .fit import Fit, Setup
from .sample import Sample
from .thresholds import expected_f1_threshold
from .unlabelled import binary_confusion, estimate_bbse, estimate_em, split_binary

# How many observed relations outweigh the expectation that a label has changed as all relations
# together have, and the expectation that those have not changed. Set on shifts of dev sets.
_LABEL_STRENGTH = 1.0
_OVERALL_STRENGTH = 3.0


def fit_shrunk_priors(sample: Sample, setup: Setup) -> Fit:
    """Scale each training prior by the posterior mean of observed / expected, under a
    gamma–Poisson model. A rare label that the sample lacks says little, so it follows the other
    relations. A common one that the sample lacks falls far, but never to zero."""
    observed, expected = sample.targets.sum(axis=0), len(sample.gold) * setup.source
    overall = (observed[1:].sum() + _OVERALL_STRENGTH) / (expected[1:].sum() + _OVERALL_STRENGTH)
    ratios = (observed + _LABEL_STRENGTH) / (expected + _LABEL_STRENGTH / overall)
    ratios[0] = (observed[0] + _OVERALL_STRENGTH) / (expected[0] + _OVERALL_STRENGTH)
    return Fit(with_target(setup, setup.source * ratios, sample))


def fit_ba_set(sample: Sample, setup: Setup) -> Fit:
    """Ye et al. (2019): the sample's label shares as they are. An unseen label counts as one."""
    counts = sample.targets.sum(axis=0)
    unseen = counts == 0
    unseen[0] &= not sample.layout.multilabel
    target = numpy.where(unseen, 1.0, counts) / len(sample.gold)
    note = (
        f"The sample has no {setup.name(unseen)}. As published, each counts as one pair, which "
        "overrates a rare label in a small sample. auto and shrunk-priors don't."
    )
    return Fit(with_target(setup, target, sample), (note,) if unseen.any() else ())


def fit_ba_fix(sample: Sample, setup: Setup) -> Fit:
    """BA-Set's step, on a model whose bias was frozen in training."""
    if not setup.fixed_bias:
        raise RelshiftError(
            "ba-fix needs a classifier whose bias was frozen at the log training priors. Train "
            "ba_fix.cfg, or set fixed_bias = true on the classifier. On this model, use ba-set."
        )
    return fit_ba_set(sample, setup)


def expect_bias(sample: Sample, setup: Setup) -> ndarray | None:
    """What shrunk priors add to each logit, or None if there are no training priors."""
    if setup.base.source is None:
        return None
    return log_weights(fit_shrunk_priors(sample, setup).adjustment, sample.layout.multilabel)


def fit_calibration(sample: Sample, setup: Setup, vectors: ndarray | None = None) -> Fit:
    """A temperature and a bias for each label, then the rule that maximises expected F1. The fit
    starts from shrunk priors, if there are training priors."""
    if not sample.gold[:, 1:].any():
        raise RelshiftError(
            "No candidate pair in the sample has a relation, so there is nothing to calibrate "
            "against. Label more sentences, or use the method auto."
        )
    centre, multilabel = expect_bias(sample, setup), sample.layout.multilabel
    correction = fit_correction(
        sample.scores, sample.targets, vectors=vectors, centre=centre, multilabel=multilabel
    )
    return Fit(with_correction(setup, correction, sample))


def fit_refit(sample: Sample, setup: Setup) -> Fit:
    """The same, and a correction to the classifier's weights."""
    if sample.vectors is None:
        raise RelshiftError(
            "refit changes the classifier of a trained relation_extractor or joint_extractor. Use "
            "`relshift calibrate` on a pipeline with one. For any other, use auto."
        )
    return fit_calibration(sample, setup, sample.vectors)


def with_correction(setup: Setup, correction: Correction, sample: Sample) -> Adjustment:
    """The base adjustment with a correction, the priors that its scores then stand for, and the
    `min_score` with the best expected F1."""
    sharpness, bias, weights = correction
    fitted = replace(setup.base, temperature=1 / sharpness, bias=bias, source=None, target=None)
    if weights is not None:
        refit = Refit(weights / sharpness, bias / sharpness)
        fitted = replace(fitted, bias=numpy.zeros_like(bias), refit=refit)
    scores = sample.rescore(fitted)
    min_score = expected_f1_threshold(
        scores, multilabel=sample.layout.multilabel, n_missed=sample.n_missed
    )
    return replace(fitted, source=scores.mean(axis=0), min_score=min_score)


def fit_em(sample: Sample, setup: Setup) -> Fit:
    """The priors under which the scores are likeliest. The sample's labels are not read."""
    source, multilabel = setup.source, sample.layout.multilabel
    if setup.held_out is not None and not setup.own_priors:
        # What the scores average to without shift, so that text without shift shows none.
        source = setup.held_out.expect_scores(source, multilabel=multilabel)
    if multilabel:
        columns = zip(sample.scores.T, source, strict=True)
        target = numpy.array([estimate_em(*map(split_binary, c))[1] for c in columns])
    else:
        target = estimate_em(sample.scores, source)
    return _keep_possible(sample, replace(setup, base=replace(setup.base, source=source)), target)


def fit_bbse(sample: Sample, setup: Setup) -> Fit:
    """The priors that explain the mean scores, given the held-out confusion matrix."""
    held_out = setup.held_out
    if held_out is None:
        raise RelshiftError(
            "bbse needs the model's scores on labelled data like its training data, and this "
            "model kept none. Give such a corpus as `held_out`, or use em."
        )
    if sample.layout.multilabel:
        weights = numpy.ones(len(setup.labels))
        for label in range(1, len(weights)):
            scores = split_binary(sample.scores[:, label])
            weights[label] = estimate_bbse(scores, binary_confusion(held_out, label))[1]
    else:
        weights = estimate_bbse(sample.scores, held_out.confusion)
    target = numpy.where(held_out.shares > 0, weights * held_out.shares, setup.source)
    return _keep_possible(sample, setup, target)


def with_target(setup: Setup, target: ndarray, sample: Sample) -> Adjustment:
    """The base adjustment, moved to some shares. Rates stay below 1, and others sum to it."""
    if sample.layout.multilabel:
        target = numpy.minimum(target, 1 - 0.5 / max(len(sample.gold), 2))
    else:
        target = target / target.sum()
    return replace(setup.base, source=setup.source, target=target)


def _keep_possible(sample: Sample, setup: Setup, target: ndarray) -> Fit:
    floor = numpy.minimum(setup.source / 100, 0.1 / len(sample.scores))
    lost = target < floor
    note = (
        f"The text shows no sign of {setup.name(lost)}. Each keeps a small prior, so that it can "
        "still be predicted."
    )
    adjustment = with_target(setup, numpy.maximum(target, floor), sample)
    return Fit(adjustment, (note,) if lost.any() else ())
