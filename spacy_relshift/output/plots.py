"""The plots of `inspect`, `evaluate` and `compare`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy

from ..shift.adjustment import Adjustment
from ..shift.sample import Sample
from ..shift.thresholds import trace_curve
from .figures import COLOURS, add_legend, make_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Series = Mapping[str, numpy.ndarray]

_MAX_NAME_LENGTH = 48
_N_BINS = 10


def plot_bars(names: Sequence[str], series: Series, axis_label: str) -> "Figure":
    """Draw horizontal bars, which leave room for long names. Each series has a share for each."""
    figure, [axes] = make_figure(9, 1.1 + len(names) * (0.14 + 0.1 * len(series)))
    bars = [axes.barh(*placed) for placed in _place(series)]
    axes.set_yticks(range(len(names)), [_shorten(name) for name in names])
    axes.set(xlabel=f"{axis_label} (%)", xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
    axes.grid(False, axis="y")
    return _with_legend(figure, bars, series)


def plot_columns(names: Sequence[str], series: Series, x_label: str, y_label: str) -> "Figure":
    """Draw upright bars, for bins on a scale."""
    figure, [axes] = make_figure(9, 3.2)
    bars = [axes.bar(*placed) for placed in _place(series)]
    axes.set_xticks(range(len(names)), names)
    axes.set(xlabel=x_label, ylabel=f"{y_label} (%)")
    axes.grid(False, axis="x")
    return _with_legend(figure, bars, series)


def _place(series: Series) -> Iterator[tuple[numpy.ndarray, numpy.ndarray, float]]:
    """YIELDS (tuple): Each series' positions, percentages and bar thickness."""
    thickness = 0.8 / len(series)
    for index, shares in enumerate(series.values()):
        offset = (index - (len(series) - 1) / 2) * thickness
        yield numpy.arange(len(shares)) + offset, 100 * shares, thickness


def _with_legend(figure: "Figure", bars: Sequence[object], series: Series) -> "Figure":
    if len(series) > 1:
        add_legend(figure, bars, list(series), loc="outside upper right", ncols=len(series))
    return figure


def _shorten(name: str) -> str:
    half = _MAX_NAME_LENGTH // 2
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: half - 1]}…{name[-half:]}"


def plot_scores(sample: Sample, adjustments: Mapping[str, Adjustment]) -> "Figure":
    """Draw precision against recall, and reliability, with a line for each adjustment."""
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
        points = _measure_reliability(scores[rows, labels], sample.gold[rows, labels])
        reliability.plot(*points, "o-", color=colour, label=name)

    limits = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}
    curves.set(xlabel="Recall", ylabel="Precision", **limits)
    curves.set_title("Precision and recall (dot: the decisions made)")
    reliability.set(xlabel="Score of the best real label", ylabel="Share correct", **limits)
    reliability.set_title("Reliability")
    curves.legend(frameon=False, loc="lower left")
    reliability.legend(frameon=False, loc="upper left")
    return figure


def _measure_reliability(
    scores: numpy.ndarray, correct: numpy.ndarray
) -> tuple[numpy.ndarray, numpy.ndarray]:
    """The mean score and the share correct in each bin of equal width that holds any score."""
    bins = numpy.minimum((scores * _N_BINS).astype("int64"), _N_BINS - 1)
    sizes = numpy.bincount(bins)
    used = sizes > 0
    sums = numpy.bincount(bins, scores), numpy.bincount(bins, correct)
    return sums[0][used] / sizes[used], sums[1][used] / sizes[used]


def draw_rank_diagram(
    mean_ranks: Mapping[str, float], control: str, critical_difference: float, alpha: float
) -> "Figure":
    """Draw Demšar's critical-difference diagram for the Bonferroni-Dunn test: a line of mean ranks,
    with a bar over the systems that match the control."""
    k = len(mean_ranks)
    n_left = (k + 1) // 2
    figure, (axes,) = make_figure(8, 1.5 + 0.3 * n_left)
    centre = mean_ranks[control]
    low, high = max(1, centre - critical_difference), min(k, centre + critical_difference)
    axes.plot([low, high], [0.4, 0.4], color=COLOURS[0], linewidth=5, solid_capstyle="butt")
    margin = 0.04 * (k - 1)
    for place, name in enumerate(sorted(mean_ranks, key=mean_ranks.__getitem__)):
        rank, left = mean_ranks[name], place < n_left
        differs = abs(rank - centre) > critical_difference
        colour = COLOURS[0] if name == control else COLOURS[3] if differs else COLOURS[6]
        edge, row = (1 - margin, place + 1) if left else (k + margin, k - place)
        axes.plot([rank, rank, edge], [0, row, row], color=colour, linewidth=1, clip_on=False)
        axes.annotate(
            f"{name[:40]} ({'control, ' * (name == control)}{rank:.2f})",
            (edge, row),
            (-4 if left else 4, 0),
            textcoords="offset points",
            annotation_clip=False,
            ha="right" if left else "left",
            va="center",
            color=colour,
            fontweight="bold" if differs else "normal",
        )
    axes.set(xlim=(1, k), ylim=(n_left + 0.5, 0), xticks=range(1, k + 1, 1 + k // 16), yticks=[])
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.grid(False)
    axes.set_title("Mean rank (1 is best)", fontsize=10)
    figure.supxlabel(
        f"The bar reaches one critical difference ({critical_difference:.3f}, α = {alpha:g}) from "
        "the control. Systems outside it differ from the control.",
        fontsize=9,
    )
    return figure
