"""The page that shows what `discover` found."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy
from scipy.cluster import hierarchy

from ..discovery.analysis import Discovery, Tree
from ..discovery.summary import Cluster, rank_clusters
from .figures import COLOURS, figure_uri, make_figure
from .html import write_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_DENDROGRAM_ROWS = 80
SCORE_HEADER = ("", "Hierarchical F", "B³ P", "B³ R", "B³ F1", "V-measure", "ARI")
_METRICS = ("hierarchical_f", "b3_p", "b3_r", "b3_f", "v_measure", "ari")


def write_report(discovery: Discovery, path: Path, *, method: str) -> None:
    """Save the report. `method` is a line on the representation and the criterion."""
    trees = _trees_that_fit(discovery.trees)
    write_page(
        path,
        "discovery.html",
        title="Relation discovery",
        method=method,
        discovery=discovery,
        ranked=rank_clusters(discovery.clusters),
        n_pairs=sum(cluster.size for cluster in discovery.clusters),
        dendrogram=figure_uri(_draw_dendrogram(trees, discovery.clusters)),
        n_trees_left_out=len(discovery.trees) - len(trees),
        score_header=SCORE_HEADER,
        score_rows=score_rows(discovery.scores) if discovery.scores else [],
    )


def score_rows(scores: dict[str, Any]) -> list[list[str]]:
    """Lay out the metrics under SCORE_HEADER, as percentages."""
    names = {"clusters": "Clusters", "entity_types": "Entity types only"}
    return [
        [name, *(f"{100 * scores[key][metric]:.1f}" for metric in _METRICS)]
        for key, name in names.items()
    ]


def _trees_that_fit(trees: Sequence[Tree]) -> Sequence[Tree]:
    rows = numpy.cumsum([len(tree.merges) + 1 for tree in trees])
    return trees[: max(1, (rows <= MAX_DENDROGRAM_ROWS).sum())]


def _draw_dendrogram(trees: Sequence[Tree], clusters: Sequence[Cluster]) -> "Figure":
    n_rows = min(MAX_DENDROGRAM_ROWS, sum(len(tree.merges) + 1 for tree in trees))
    figure, (axes,) = make_figure(9, 0.8 + 0.24 * n_rows)
    labels: list[str] = []
    for index, tree in enumerate(trees):
        leaves, merges = [0], tree.merges.copy()
        if len(merges):
            # Under I2 a later merge can cost less than an earlier one, which would cross the lines.
            # The root keeps the last merges from squeezing all the others against the axis.
            merges[:, 2] = numpy.sqrt(numpy.maximum.accumulate(merges[:, 2]))
            shape = hierarchy.dendrogram(merges, MAX_DENDROGRAM_ROWS, "lastp", no_plot=True)
            leaves = shape["leaves"]
            for across, down in zip(shape["dcoord"], shape["icoord"], strict=True):
                # SciPy puts the leaves at 5, 15, 25 and so on.
                rows = (numpy.array(down) - 5) / 10 + len(labels)
                axes.plot(across, rows, color=COLOURS[index % 7], linewidth=1.3)
        for leaf in leaves:
            if leaf <= len(merges):
                labels.append(_label(clusters[tree.first + leaf], tree.title))
            else:
                labels.append(f"{merges[leaf - len(merges) - 1, 3]:.0f} clusters")
    axes.set_yticks(range(len(labels)), labels, fontsize=9)
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel="Cost of the merge (square root)")
    axes.set_xlim(left=0)
    axes.grid(False, axis="y")
    return figure


def _label(cluster: Cluster, title: str) -> str:
    words = ", ".join(cluster.words[:3])[:36]
    return f"{title[:30]}{': ' * bool(title)}{words} ({cluster.size:,})  #{cluster.number}"
