"""Bias-corrected temperature scaling (Alexandari et al. 2020), held back by a Gaussian prior."""

import numpy
from numpy import ndarray

from .adjustment import TINY, log_odds

_SHARPNESS_LIMITS = (0.05, 5.0)
# The standard deviations of the prior, set on synthetic shifts of dev sets.
_SHARPNESS_SPREAD = 0.5
_SHARED_SPREAD = 0.5
_OWN_SPREAD = 0.6


def fit_temperature(
    scores: ndarray, targets: ndarray, *, centre: ndarray | None = None, multilabel: bool = False
) -> tuple[float, ndarray]:
    """Fit softmax(ln p / temperature + bias), or a sigmoid for each label, by log loss.

    scores (ndarray), targets (ndarray): (n_pairs, n_labels).
    centre (ndarray | None): What each bias is expected to be before the sample is seen. That
        expectation keeps the bias of a label that the sample lacks finite.
    RETURNS (tuple[float, ndarray]): The temperature and the bias.
    """
    from scipy.optimize import minimize

    expected = numpy.zeros(scores.shape[1]) if centre is None else centre
    scores = scores.astype("float64")
    if multilabel:
        logits = log_odds(numpy.minimum(scores, 1 - 2.0**-25))
    else:
        logits = numpy.log(numpy.maximum(scores, TINY))
    measure = _sigmoid_loss if multilabel else _softmax_loss

    # In standard deviations: the log sharpness, a bias for all real labels, and one for each.
    def unpack(values: ndarray) -> tuple[float, ndarray]:
        change = values[1] * _SHARED_SPREAD + values[2:] * _OWN_SPREAD
        return numpy.exp(values[0] * _SHARPNESS_SPREAD), expected + numpy.append(0.0, change)

    def objective(values: ndarray) -> tuple[float, ndarray]:
        sharpness, bias = unpack(values)
        scaled = logits * sharpness
        loss, gradient = measure(scaled + bias, targets)
        d_sharpness, d_bias = numpy.vdot(gradient, scaled), gradient[:, 1:].sum(axis=0)
        d_shared = [d_sharpness * _SHARPNESS_SPREAD, d_bias.sum() * _SHARED_SPREAD]
        return loss + values @ values / 2, values + numpy.append(d_shared, d_bias * _OWN_SPREAD)

    start = numpy.zeros(len(expected) + 1)
    bounds = [
        tuple(numpy.log(_SHARPNESS_LIMITS) / _SHARPNESS_SPREAD),
        *[(None, None)] * len(expected),
    ]
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6)
    sharpness, bias = unpack(found.x)
    return float(1 / sharpness), bias


def measure_reliability(
    scores: ndarray, correct: ndarray, n_bins: int = 10
) -> tuple[ndarray, ndarray]:
    """The mean score and the share correct in each bin of equal width that holds any score."""
    bins = numpy.minimum((scores * n_bins).astype("int64"), n_bins - 1)
    sizes = numpy.bincount(bins)
    used = sizes > 0
    sums = numpy.bincount(bins, scores), numpy.bincount(bins, correct)
    return sums[0][used] / sizes[used], sums[1][used] / sizes[used]


def _softmax_loss(logits: ndarray, targets: ndarray) -> tuple[float, ndarray]:
    logits = logits - logits.max(axis=1, keepdims=True)
    odds = numpy.exp(logits)
    totals = odds.sum(axis=1, keepdims=True)
    return numpy.log(totals).sum() - numpy.vdot(targets, logits), odds / totals - targets


def _sigmoid_loss(logits: ndarray, targets: ndarray) -> tuple[float, ndarray]:
    softplus = numpy.logaddexp(0, logits)
    gradient = numpy.exp(logits - softplus) - targets
    gradient[:, 0] = 0
    return (softplus - targets * logits)[:, 1:].sum(), gradient
