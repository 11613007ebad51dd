"""Grouped bar charts of shares."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy

from .figures import add_legend, make_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Series = Mapping[str, numpy.ndarray]

_MAX_NAME_LENGTH = 48


def plot_bars(names: Sequence[str], series: Series, axis_label: str) -> "Figure":
    """Draw horizontal bars, which leave room for long names.

    names (Sequence[str]): The groups, from the top down.
    series (Mapping[str, ndarray]): For each colour, a share for every group.
    axis_label (str): What the shares are of.
    """
    figure, [axes] = make_figure(9, 1.1 + len(names) * (0.14 + 0.1 * len(series)))
    bars = [axes.barh(*placed) for placed in _place(series)]
    axes.set_yticks(range(len(names)), [_shorten(name) for name in names])
    axes.set(xlabel=f"{axis_label} (%)", xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
    axes.grid(False, axis="y")
    return _with_legend(figure, bars, series)


def plot_columns(names: Sequence[str], series: Series, x_label: str, y_label: str) -> "Figure":
    """Draw upright bars, for bins on a scale. The arguments are as for `plot_bars`."""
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
