"""Corrections to a model's logits, fitted by log loss and held back by a Gaussian prior."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy
from numpy import ndarray

from .adjustment import TINY, to_logits

_SHARPNESS_LIMITS = (0.05, 5.0)
# The standard deviations of the prior, set on synthetic shifts of dev sets.
_SHARPNESS_SPREAD = 0.5
_SHARED_SPREAD = 0.5
# In its place, when no training priors say where to start.
_BLIND_SPREAD = 1.5
_OWN_SPREAD = 0.6
# What a pair's vector is expected to add, in those of a bias, and how many of its axes are read.
_WEIGHT_SPREAD = 2.0
_N_COMPONENTS = 64


class Correction(NamedTuple):
    """New logits from old: sharpness · ln p + bias + vector · weights."""

    sharpness: float
    bias: ndarray
    weights: ndarray | None = None

    def find_offsets(self, scores: ndarray, vectors: ndarray | None, multilabel: bool) -> ndarray:
        """(n_pairs, n_labels) what it adds to the logits."""
        offsets = (self.sharpness - 1) * to_logits(scores, multilabel) + self.bias
        return offsets if self.weights is None else offsets + vectors @ self.weights


def blend(corrections: Mapping[str, Correction], shares: Mapping[str, float]) -> Correction:
    """The correction whose logits are a weighted mean of others'."""
    parts = [(corrections[name], share) for name, share in shares.items()]
    weights = [share * part.weights for part, share in parts if part.weights is not None]
    return Correction(
        sum(share * part.sharpness for part, share in parts),
        numpy.sum([share * part.bias for part, share in parts], axis=0),
        numpy.sum(weights, axis=0) if weights else None,
    )


def fit_sharpness(scores: ndarray, targets: ndarray, *, multilabel: bool) -> float:
    """Fit the inverse of a temperature, and nothing else."""
    from scipy.optimize import minimize_scalar

    logits, measure = to_logits(scores, multilabel), _sigmoid_loss if multilabel else _softmax_loss
    found = minimize_scalar(
        lambda x: measure(logits * numpy.exp(x), targets)[0] + (x / _SHARPNESS_SPREAD) ** 2 / 2,
        bounds=numpy.log(_SHARPNESS_LIMITS),
        options={"xatol": 0.02},
    )
    return float(numpy.exp(found.x))


def fit_correction(
    scores: ndarray,
    targets: ndarray,
    *,
    vectors: ndarray | None = None,
    centre: ndarray | None = None,
    multilabel: bool = False,
) -> Correction:
    """Fit a softmax, or a sigmoid for each label. Without vectors this is bias-corrected
    temperature scaling (Alexandari et al. 2020).

    scores (ndarray), targets (ndarray): (n_pairs, n_labels).
    vectors (ndarray | None): (n_pairs, width) what the encoder made of each pair.
    centre (ndarray | None): What each bias is expected to be before the sample is seen. That
        expectation keeps the bias of a label that the sample lacks finite.
    """
    from scipy.optimize import minimize

    n_labels = scores.shape[1]
    expected = numpy.zeros(n_labels) if centre is None else centre
    logits = to_logits(scores, multilabel)
    measure = _sigmoid_loss if multilabel else _softmax_loss
    # Each row of the parameters is in standard deviations: a change to all real labels together,
    # then one for each. The first row is the bias.
    features, mean, scale = _standardise(vectors, len(scores))
    spreads = numpy.vstack(
        [
            numpy.full(n_labels, _BLIND_SPREAD if centre is None else _SHARED_SPREAD),
            _OWN_SPREAD * numpy.eye(n_labels)[1:],
        ]
    )
    spreads[:, 0] = 0.0

    def unpack(values: ndarray) -> tuple[float, ndarray]:
        sharpness = numpy.exp(
            numpy.clip(values[0] * _SHARPNESS_SPREAD, *numpy.log(_SHARPNESS_LIMITS))
        )
        return float(sharpness), values[1:].reshape(-1, n_labels) @ spreads

    def objective(values: ndarray) -> tuple[float, ndarray]:
        sharpness, change = unpack(values)
        scaled = logits * sharpness
        loss, gradient = measure(scaled + expected + features @ change, targets)
        d_sharpness = numpy.vdot(gradient, scaled) * _SHARPNESS_SPREAD
        d_values = numpy.append(d_sharpness, features.T @ gradient @ spreads.T)
        return loss + values @ values / 2, values + d_values

    start = numpy.zeros(1 + features.shape[1] * n_labels)
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-5})
    sharpness, change = unpack(found.x)
    if vectors is None:
        return Correction(sharpness, expected + change[0])
    weights = scale @ change[1:]
    return Correction(sharpness, expected + change[0] - mean @ weights, weights)


def _standardise(vectors: ndarray | None, n_pairs: int) -> tuple[ndarray, ndarray, ndarray]:
    """Find the vectors' main components, half whitened, and scaled alike for any encoder.

    RETURNS (tuple[ndarray, ndarray, ndarray]): A column of ones and the components, then the mean
        and the matrix that give those.
    """
    if vectors is None:
        vectors = numpy.zeros((n_pairs, 0))
    mean = vectors.mean(axis=0, dtype="float64")
    centred = vectors - mean
    variances, axes = numpy.linalg.eigh(centred.T @ centred / n_pairs)
    # Rounding leaves some variance in vectors that are all the same.
    variances = variances[-_N_COMPONENTS:] + 1e-4 * variances.sum() + 1e-6 * (mean @ mean) + TINY
    shares = numpy.sqrt(variances) / numpy.sqrt(variances).sum()
    scale = axes[:, -_N_COMPONENTS:] * _WEIGHT_SPREAD * numpy.sqrt(shares / variances)
    return numpy.column_stack([numpy.ones(n_pairs), centred @ scale]), mean, scale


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
