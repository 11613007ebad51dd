"""Precision against recall, and reliability, before and after adjustment."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy

from ..shift.adjustment import Adjustment
from ..shift.calibration import measure_reliability
from ..shift.sample import Sample
from ..shift.thresholds import trace_curve
from .figures import COLOURS, make_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_scores(sample: Sample, adjustments: Mapping[str, Adjustment]) -> "Figure":
    """Draw one line for each adjustment in both plots."""
    figure, (curves, reliability) = make_figure(10, 4.6, columns=2)
    reliability.plot([0, 1], [0, 1], color="#9aa3b2", linestyle=":", label="calibrated")
    for (name, adjustment), colour in zip(adjustments.items(), COLOURS, strict=False):
        unlimited = replace(adjustment, max_threshold=None, entropy_threshold=None)
        curve = trace_curve(sample, unlimited)
        curves.plot(curve.recall, curve.precision, color=colour, label=name)
        totals = sample.tally(adjustment).sum(axis=0)
        precision, recall = totals[0] / numpy.maximum(totals[1:], 1)
        curves.plot(recall, precision, "o", color=colour, markeredgecolor="white", markersize=9)

        scores, rows, labels = sample.decide(replace(unlimited, min_score=0.0))
        points = measure_reliability(scores[rows, labels], sample.gold[rows, labels])
        reliability.plot(*points, "o-", color=colour, label=name)

    limits = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}
    curves.set(xlabel="Recall", ylabel="Precision", **limits)
    curves.set_title("Precision and recall (dot: the decisions made)")
    reliability.set(xlabel="Score of the best real label", ylabel="Share correct", **limits)
    reliability.set_title("Reliability")
    curves.legend(frameon=False, loc="lower left")
    reliability.legend(frameon=False, loc="upper left")
    return figure
