"""From raw probabilities to decisions. In every array, label 0 is NO_RELATION."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy
from numpy import ndarray
from scipy.special import entr, expit

# Stands in for a probability of zero under a logarithm or a division.
TINY = 1e-30


class Refit(NamedTuple):
    """A correction to a classifier, which adds vector · weights + bias to a pair's logits."""

    weights: ndarray
    bias: ndarray

    def apply(self, scores: ndarray, vectors: ndarray, multilabel: bool) -> ndarray:
        return shift_logits(scores, vectors @ self.weights + self.bias, multilabel)


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Calibration, then priors, then a decision rule. The default changes nothing.

    temperature (float), bias (ndarray | None): Calibration: softmax(ln p / temperature + bias).
    source (ndarray | None): The priors that the scores stand for, once calibrated.
    target (ndarray | None): The priors to move them to.
    min_score (float | None): Choose the best real label if it scores above this, not the argmax.
    label_min_scores (ndarray | None): (n_labels,) the same for each label, or NaN for `min_score`.
    max_threshold (float | None): Keep a label only if it scores above this.
    entropy_threshold (float | None): Keep a label only if the row's entropy is below this.
    refit (Refit | None): What the extractor is to do first. Only a Sample applies it.
    """

    temperature: float = 1.0
    bias: ndarray | None = None
    source: ndarray | None = None
    target: ndarray | None = None
    min_score: float | None = None
    label_min_scores: ndarray | None = None
    max_threshold: float | None = None
    entropy_threshold: float | None = None
    refit: Refit | None = None


class Layout(NamedTuple):
    """How the rows and columns of an array of scores belong together.

    multilabel (bool): Each real label has its own probability, and column 0 is Π(1 − p).
    symmetric (ndarray | None): (n_labels,) marks the labels that hold in both directions.
    mirror (ndarray | None): (n_pairs,) the row of each pair's reverse, or its own if there is none.
    """

    multilabel: bool = False
    symmetric: ndarray | None = None
    mirror: ndarray | None = None


class Decisions(NamedTuple):
    """The adjusted scores, and a row and a label for each relation, ordered by row."""

    scores: ndarray
    rows: ndarray
    labels: ndarray


def rescore(scores: ndarray, adjustment: Adjustment, layout: Layout) -> ndarray:
    """Calibrate, apply Bayes' rule, p'(k) ∝ p(k) · target(k) / source(k), and average each
    symmetric label over a pair and its reverse."""
    offsets = log_weights(adjustment, layout.multilabel)
    if offsets is not None or adjustment.temperature != 1:
        offsets = numpy.zeros(scores.shape[1]) if offsets is None else offsets
        scores = shift_logits(scores, offsets, layout.multilabel, adjustment.temperature)
    if layout.symmetric is not None:
        scores = _average_directions(scores, layout)
    return scores


def shift_logits(
    scores: ndarray, offsets: ndarray, multilabel: bool, temperature: float = 1.0
) -> ndarray:
    """Divide the logits behind some scores by a temperature, and add a row of offsets to them, or
    a row for each pair."""
    if multilabel:
        return _fill_negative(expit(to_logits(scores, multilabel) / temperature + offsets))
    scores = scores.astype("float64")
    weights = numpy.exp(offsets - offsets.max(axis=-1, keepdims=True))
    adjusted = (scores if temperature == 1 else scores ** (1 / temperature)) * weights
    totals = numpy.einsum("ij->i", adjusted)
    if not totals.all():
        # Every label that the pair could have has been ruled out.
        adjusted[totals == 0, 0] = totals[totals == 0] = 1.0
    adjusted /= totals[:, None]
    return adjusted


def apply_adjustment(scores: ndarray, adjustment: Adjustment, layout: Layout) -> Decisions:
    """Rescore (n_pairs, n_labels) raw probabilities, and choose labels. A symmetric relation is
    kept once, in its first row."""
    scores = rescore(scores, adjustment, layout)
    floors = numpy.full(scores.shape[1], adjustment.min_score, dtype="float64")
    if (own := adjustment.label_min_scores) is not None:
        floors = numpy.where(numpy.isnan(own), floors, own)
    is_unset = numpy.isnan(floors)
    if layout.multilabel:
        rows, labels = numpy.nonzero(scores[:, 1:] > numpy.where(is_unset, 0.5, floors)[1:])
        labels += 1
    elif is_unset[1:].all():
        best = scores.argmax(axis=1)
        rows = numpy.flatnonzero(best)
        labels = best[rows]
    else:
        best = scores[:, 1:].argmax(axis=1) + 1
        to_beat = numpy.where(is_unset[best], scores[:, 0], floors[best])
        rows = numpy.flatnonzero(scores[numpy.arange(len(scores)), best] > to_beat)
        labels = best[rows]

    if adjustment.max_threshold is not None:
        keep = scores[rows, labels] > numpy.float64(adjustment.max_threshold)
        rows, labels = rows[keep], labels[keep]
    if adjustment.entropy_threshold is not None:
        keep = entropy(scores[rows]) < adjustment.entropy_threshold
        rows, labels = rows[keep], labels[keep]
    if layout.symmetric is not None and layout.mirror is not None:
        places = numpy.where(
            layout.symmetric[labels], numpy.minimum(rows, layout.mirror[rows]), rows
        )
        first = numpy.unique(places * scores.shape[1] + labels, return_index=True)[1]
        first.sort()
        rows, labels = rows[first], labels[first]
    return Decisions(scores, rows, labels)


def entropy(scores: ndarray) -> ndarray:
    """Each row's entropy in nats."""
    return entr(scores.astype("float64")).sum(axis=1)


def find_mirrors(heads: ndarray, tails: ndarray) -> ndarray:
    """For pairs of argument numbers, the row of each one's reverse, or its own if there is none."""
    if not len(heads):
        return numpy.zeros(0, dtype="int64")
    heads, tails = heads.astype("int64"), tails.astype("int64")
    base = max(heads.max(), tails.max()) + 1
    keys, reverses = heads * base + tails, tails * base + heads
    order = keys.argsort(kind="stable")
    found = order[numpy.minimum(keys.searchsorted(reverses, sorter=order), len(keys) - 1)]
    return numpy.where(keys[found] == reverses, found, numpy.arange(len(keys)))


def to_logits(scores: ndarray, multilabel: bool) -> ndarray:
    scores = scores.astype("float64")
    if multilabel:
        # float32 rounds a confident sigmoid to exactly 1, which no prior could move.
        return log_odds(numpy.minimum(scores, 1 - 2.0**-25))
    return numpy.log(numpy.maximum(scores, TINY))


def log_odds(rates: ndarray) -> ndarray:
    return numpy.log(numpy.maximum(rates, TINY)) - numpy.log(numpy.maximum(1 - rates, TINY))


def log_weights(adjustment: Adjustment, multilabel: bool) -> ndarray | None:
    """What the bias and the priors add to each label's logit, or None if neither is set."""
    source, target = adjustment.source, adjustment.target
    if source is None or target is None:
        return adjustment.bias
    if multilabel:
        ratio = log_odds(target) - log_odds(source)
    else:
        ratio = numpy.log(numpy.maximum(target, TINY) / numpy.maximum(source, TINY))
    # Training says nothing about a label that it never saw, and a prior of zero means never.
    ratio = numpy.where(target == 0, -numpy.inf, numpy.where(source == 0, 0.0, ratio))
    ratio[(source == 0) & (target == 0)] = 0.0
    return ratio if adjustment.bias is None else ratio + adjustment.bias


def _fill_negative(scores: ndarray) -> ndarray:
    scores[:, 0] = (1 - scores[:, 1:]).prod(axis=1)
    return scores


def _average_directions(scores: ndarray, layout: Layout) -> ndarray:
    own = scores[:, layout.symmetric].astype("float64")
    shared = (own + own[layout.mirror]) / 2
    averaged = scores.astype("float64")
    averaged[:, layout.symmetric] = 0.0
    if not layout.multilabel:
        # The other labels share out what is left, in the proportions that they had.
        averaged[:, 0] += TINY
        left = numpy.maximum(1 - shared.sum(axis=1), 0.0)
        averaged *= (left / averaged.sum(axis=1))[:, None]
    averaged[:, layout.symmetric] = shared
    return _fill_negative(averaged) if layout.multilabel else averaged
