"""Scored pairs with their correct labels: what every method is fitted to and judged on."""

from dataclasses import dataclass
from functools import cached_property

import numpy
from numpy import ndarray

from .adjustment import TINY, Adjustment, Decisions, Layout, apply_adjustment, rescore


@dataclass(frozen=True, eq=False)
class Sample:
    """Pairs from one sentence depend on each other, so all resampling is by sentence.

    scores (ndarray): (n_pairs, n_labels) raw probabilities.
    gold (ndarray): (n_pairs, n_labels) marks each pair's correct labels, or else column 0.
    sentences (ndarray): (n_pairs,) the number of each pair's sentence.
    n_gold (ndarray): (n_sentences,) gold relations, with those that no candidate reached.
    vectors (ndarray | None): (n_pairs, width) what the extractor's classifier read.
    spurious (ndarray | None): (n_pairs,) marks the pairs with an entity that is not a gold one.
    """

    scores: ndarray
    gold: ndarray
    sentences: ndarray
    n_gold: ndarray
    layout: Layout = Layout()  # noqa: RUF009
    vectors: ndarray | None = None
    spurious: ndarray | None = None

    @property
    def n_sentences(self) -> int:
        return len(self.n_gold)

    @cached_property
    def targets(self) -> ndarray:
        """What training counts for each pair: 1/k for each of k labels, or 1 if multi-label."""
        return self.gold / (1.0 if self.layout.multilabel else self.gold.sum(axis=1, keepdims=True))

    @property
    def n_missed(self) -> float:
        """The gold relations that no candidate reaches."""
        reached = float(self.gold[:, 1:].sum())
        _, symmetric, mirror = self.layout
        if symmetric is not None and mirror is not None:
            # One symmetric relation marks both orders of its pair.
            reached -= self.gold[mirror > numpy.arange(len(mirror))][:, symmetric].sum()
        return max(0.0, float(self.n_gold.sum() - reached))

    @property
    def entity_accuracy(self) -> float:
        """The share of the relations' scores that goes to pairs of gold entities. As a sample may
        mark only the entities that it relates, it is at least the share of relations reached."""
        if self.spurious is None:
            return 1.0
        mass = self.scores[:, 1:].sum(axis=1)
        wasted = mass[self.spurious].sum() / max(mass.sum(), TINY)
        return float(1 - min(wasted, self.n_missed / max(self.n_gold.sum(), 1)))

    def take(self, chosen: ndarray) -> "Sample":
        """Keep the sentences that an (n_sentences,) mask marks."""
        rows = chosen[self.sentences]
        layout = self.layout
        if layout.mirror is not None:
            layout = layout._replace(mirror=(rows.cumsum() - 1)[layout.mirror[rows]])
        sentences = (chosen.cumsum() - 1)[self.sentences[rows]]
        optional = (None if x is None else x[rows] for x in (self.vectors, self.spurious))
        return Sample(
            self.scores[rows], self.gold[rows], sentences, self.n_gold[chosen], layout, *optional
        )

    def get_raw(self, adjustment: Adjustment) -> ndarray:
        """The scores that the extractor would store, given the adjustment's refit."""
        if adjustment.refit is None or self.vectors is None:
            return self.scores
        return adjustment.refit.apply(self.scores, self.vectors, self.layout.multilabel)

    def rescore(self, adjustment: Adjustment) -> ndarray:
        return rescore(self.get_raw(adjustment), adjustment, self.layout)

    def decide(self, adjustment: Adjustment) -> Decisions:
        return apply_adjustment(self.get_raw(adjustment), adjustment, self.layout)

    def tally(self, adjustment: Adjustment) -> ndarray:
        """(n_sentences, 3) the correct, the predicted and the gold relations."""
        _, rows, labels = self.decide(adjustment)
        sentences = self.sentences[rows]
        correct = numpy.bincount(sentences, self.gold[rows, labels], self.n_sentences)
        predicted = numpy.bincount(sentences, minlength=self.n_sentences)
        return numpy.column_stack([correct, predicted, self.n_gold])

    def log_loss(self, adjustment: Adjustment) -> float:
        """Summed over pairs. No pair can cost more than a very sure mistake does."""
        scores, targets = self.rescore(adjustment), self.targets
        if self.layout.multilabel:
            scores, targets = (numpy.hstack([x[:, 1:], 1 - x[:, 1:]]) for x in (scores, targets))
        return float(-(targets * numpy.log(scores + 1e-4)).sum())

    def negative_share(self, adjustment: Adjustment) -> float:
        """The share of the pairs that are given no relation."""
        _, rows, labels = self.decide(adjustment)
        _, symmetric, mirror = self.layout
        if symmetric is not None and mirror is not None:
            rows = numpy.append(rows, mirror[rows[symmetric[labels]]])
        return 1 - len(numpy.unique(rows)) / max(len(self.gold), 1)


def f1_score(totals: ndarray) -> ndarray:
    """Micro-F1 from (..., 3) totals of correct, predicted and gold relations, or 0 if none."""
    return 2 * totals[..., 0] / numpy.maximum(totals[..., 1] + totals[..., 2], 1e-9)
