"""The protocol of Ye et al. (2019): fit on a random share of a test set, and score the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy
from numpy import ndarray

from ..errors import RelshiftError
from ..stats.bootstrap import percentile_interval
from .adjustment import Adjustment
from .fit import Setup
from .methods import METHODS, UNLABELLED
from .sample import Sample, f1_score

UNADJUSTED = "unadjusted"


@dataclass(frozen=True)
class Outcome:
    """One method's scores on the rest of the test set, as means over the draws.

    gain (float): F1 less the unadjusted F1 on the same sentences.
    interval (tuple[float, float]): The gain of 95% of the draws lies in it.
    negative_share (float): The share of pairs that are given no relation.
    n_refused (int): The draws that the method could not be fitted to. They count as unadjusted.
    """

    precision: float
    recall: float
    f1: float
    gain: float
    interval: tuple[float, float]
    negative_share: float
    n_refused: int


def draw_samples(n_sentences: int, share: float, n_draws: int, seed: int) -> Iterator[ndarray]:
    """YIELDS (ndarray): (n_sentences,) marks a random share of the sentences."""
    size = round(share * n_sentences)
    if not 0 < size < n_sentences:
        raise RelshiftError(
            f"A share of {share:g} of {n_sentences:,} sentences leaves nothing to fit on or "
            "nothing to score. Use more data or another share."
        )
    rng = numpy.random.default_rng(seed)
    return (rng.permutation(n_sentences) < size for _ in range(n_draws))


def compare_methods(
    data: Sample, setup: Setup, methods: Sequence[str], draws: Iterable[ndarray]
) -> dict[str, Outcome]:
    """Fit each method to each draw. Those that need no labels read the text that is scored."""
    names = [UNADJUSTED, *methods]
    measures = []
    for drawn in draws:
        clean, rest = data.take(drawn), data.take(~drawn)
        row = []
        for name in names:
            fitted = _try_fit(name, rest if name in UNLABELLED else clean, setup)
            adjustment = fitted or Adjustment()
            totals = rest.tally(adjustment).sum(axis=0)
            precision, recall = totals[0] / numpy.maximum(totals[1:], 1)
            negative_share = rest.negative_share(adjustment)
            row.append((precision, recall, f1_score(totals), negative_share, fitted is None))
        measures.append(row)

    table = numpy.array(measures, dtype="float64")
    gains = table[:, :, 2] - table[:, :1, 2]
    return {
        name: Outcome(
            *means[:3],
            gain=float(gain.mean()),
            interval=percentile_interval(gain),
            negative_share=means[3],
            n_refused=round(means[4] * len(table)),
        )  # type: ignore[misc]
        for name, means, gain in zip(names, table.mean(axis=0).tolist(), gains.T, strict=True)
    }


def _try_fit(method: str, sample: Sample, setup: Setup) -> Adjustment | None:
    if method == UNADJUSTED:
        return Adjustment()
    try:
        return METHODS[method](sample, setup).adjustment if len(sample.gold) else None
    except RelshiftError:
        return None
