"""Demšar's critical-difference diagram, for the Bonferroni-Dunn test against a control."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from .figures import COLOURS, make_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_rank_diagram(
    mean_ranks: Mapping[str, float], control: str, critical_difference: float, alpha: float
) -> "Figure":
    """Put the systems on a line of mean ranks, with a bar over those that match the control."""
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
