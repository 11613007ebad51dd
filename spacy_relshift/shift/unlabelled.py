"""Estimating the target priors from scores alone.

These see only a change in the inputs. If the text is the same and the labelling differs, as between
distant and human labels, they find no shift.
"""

from typing import NamedTuple

import numpy
from numpy import ndarray

from ..errors import RelshiftError
from .adjustment import TINY

_MAX_CONDITION = 1e6
_MAX_STEPS = 2000
_TOLERANCE = 1e-7


class HeldOut(NamedTuple):
    """A model's behaviour on labelled data that is like its training data, but new to it.

    confusion (ndarray): (n_labels, n_labels) the mean of score j × target k.
    mean_scores (ndarray), shares (ndarray): (n_labels,) the mean score and the mean target.
    """

    confusion: ndarray
    mean_scores: ndarray
    shares: ndarray

    def expect_scores(self, priors: ndarray, *, multilabel: bool) -> ndarray:
        """The mean scores that this data would have if its labels had some other shares."""
        seen = self.shares > 0
        weights = numpy.divide(priors, self.shares, out=numpy.zeros(len(priors)), where=seen)
        if not multilabel:
            return self.confusion @ weights + priors * ~seen
        hits = self.confusion.diagonal()
        false_alarms = (self.mean_scores - hits) / numpy.maximum(1 - self.shares, TINY)
        return numpy.where(seen, hits * weights + false_alarms * (1 - priors), priors)


def summarise_held_out(scores: ndarray, targets: ndarray) -> HeldOut:
    scores = scores.astype("float64")
    return HeldOut(scores.T @ targets / len(scores), scores.mean(axis=0), targets.mean(axis=0))


def estimate_em(scores: ndarray, source: ndarray) -> ndarray:
    """Find the priors under which some scores are likeliest (Saerens et al. 2002).

    scores (ndarray): (n_pairs, n_labels) probabilities that assume the priors `source`.
    """
    scores = scores.astype("float64")
    target = source
    for _ in range(_MAX_STEPS):
        weights = numpy.divide(target, source, out=numpy.ones(len(source)), where=source > 0)
        counts = weights * (scores.T @ (1 / numpy.maximum(scores @ weights, TINY)))
        previous, target = target, counts / len(scores)
        if numpy.abs(target - previous).sum() < _TOLERANCE:
            break
    return target


def estimate_bbse(scores: ndarray, confusion: ndarray) -> ndarray:
    """Solve confusion · weights = mean scores, for target / source (Lipton et al. 2018).

    Pass one-hot predictions for the hard form. A label that the held-out data lacks has weight 1.
    RETURNS (ndarray): (n_labels,) weights, none negative.
    """
    seen = confusion.any(axis=0)
    square = confusion[seen][:, seen]
    if numpy.linalg.cond(square / confusion.sum(axis=0)[seen]) > _MAX_CONDITION:
        raise RelshiftError(
            "The held-out confusion matrix is singular: the model never predicts some label, or "
            "can't tell two apart. bbse can't be solved; use em, or label a sample."
        )
    weights = numpy.ones(len(confusion))
    weights[seen] = numpy.linalg.solve(square, scores.mean(axis=0, dtype="float64")[seen])
    return numpy.maximum(weights, 0.0)


def split_binary(rates: ndarray) -> ndarray:
    """Turn one label of a multi-label model into a problem with two: (...,) to (..., 2)."""
    return numpy.stack([1 - rates, rates], axis=-1)


def binary_confusion(held_out: HeldOut, label: int) -> ndarray:
    both = held_out.confusion[label, label]
    scored, gold = held_out.mean_scores[label], held_out.shares[label]
    return numpy.array([[1 - scored - gold + both, gold - both], [scored - both, both]])
