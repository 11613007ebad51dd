"""Agglomerative clustering under Zhao and Karypis's criteria, which CLUTO calls I1 and I2.

With S the sum of the similarities within a cluster of n members, each member's with itself
included, I1 = Σ S / n and I2 = Σ √S. Each step makes the merge that loses least of the criterion.

A tree has SciPy's linkage layout: row i joins two nodes into node `n_leaves + i`, and holds the two
nodes, the loss and the number of leaves below.
"""

from typing import Any, Literal

import numpy
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

Criterion = Literal["i1", "i2", "average"]


def build_tree(
    similarities: numpy.ndarray, sizes: numpy.ndarray, criterion: Criterion
) -> numpy.ndarray:
    """Join leaves until one cluster is left.

    similarities (numpy.ndarray): The mean similarity between the members of any two leaves.
    sizes (numpy.ndarray): The number of members in each leaf.
    criterion (Criterion): "average" is SciPy's average linkage, in which each leaf counts once.
    """
    if len(sizes) == 1:
        return numpy.empty((0, 4))
    if criterion == "average":
        distances = squareform(1 - similarities, checks=False).clip(min=0)
        return hierarchy.linkage(distances, "average")
    return _agglomerate(similarities * sizes * sizes[:, None], sizes.astype(float), criterion)


def _agglomerate(sums: numpy.ndarray, sizes: numpy.ndarray, criterion: Criterion) -> numpy.ndarray:
    # I2 can make a merged cluster nearer to a third than its parts were, which rules out the
    # nearest-neighbour chain. Instead each cluster keeps a lower bound on its loss with any later
    # cluster, refreshed only when that bound is the lowest (Müllner's generic algorithm).
    n = len(sizes)
    within = sums.diagonal().copy()
    closed = numpy.zeros(n)  # Infinite once a cluster has been merged away.

    def value(total: Any, size: Any) -> Any:
        return total / size if criterion == "i1" else numpy.sqrt(numpy.maximum(total, 0))

    values = value(within, sizes)

    def losses(i: int, others: slice) -> numpy.ndarray:
        merged = value(within[i] + within[others] + 2 * sums[i, others], sizes[i] + sizes[others])
        return values[i] + values[others] - merged + closed[others]

    bounds, nearest, stale = numpy.full(n, numpy.inf), numpy.full(n, -1), numpy.zeros(n, bool)

    def refresh(i: int) -> None:
        if i < n - 1:
            row = losses(i, slice(i + 1, n))
            bounds[i], nearest[i], stale[i] = row.min(), i + 1 + row.argmin(), False

    for i in range(n):
        refresh(i)
    nodes, leaves, tree = numpy.arange(n), numpy.ones(n), numpy.empty((n - 1, 4))
    for step in range(n - 1):
        while stale[a := int(bounds.argmin())]:
            refresh(a)
        b = int(nearest[a])
        leaves[b] += leaves[a]
        tree[step] = *sorted((nodes[a], nodes[b])), max(bounds[a], 0), leaves[b]
        nodes[b] = n + step
        within[b] += within[a] + 2 * sums[a, b]
        sizes[b] += sizes[a]
        values[b] = value(within[b], sizes[b])
        sums[b] += sums[a]
        sums[:, b] = sums[b]
        closed[a] = bounds[a] = numpy.inf
        stale |= (nearest == a) | (nearest == b)
        row = losses(b, slice(0, b))
        nearer = numpy.flatnonzero(row < bounds[:b])
        bounds[nearer], nearest[nearer], stale[nearer] = row[nearer], b, False
        refresh(b)
    return tree


def cut_tree(tree: numpy.ndarray, n_clusters: int) -> numpy.ndarray:
    """Undo the last merges of a tree, and give each leaf the node that is its cluster."""
    n = len(tree) + 1
    tops = list(range(2 * n - 1))
    children = tree[:, :2].astype(int).tolist()
    for step in reversed(range(n - n_clusters)):
        left, right = children[step]
        tops[left] = tops[right] = tops[n + step]
    return numpy.array(tops[:n])


def tree_above(tree: numpy.ndarray, nodes: numpy.ndarray) -> numpy.ndarray:
    """Keep the merges that `cut_tree` undid, as a tree whose leaves are `nodes`, in that order."""
    first = len(tree) + 1 - len(nodes)
    renumbered = {node: leaf for leaf, node in enumerate(nodes.tolist())}
    counts = [1] * len(nodes)
    top = tree[first:].copy()
    for step, row in enumerate(top, start=first):
        left, right = renumbered[int(row[0])], renumbered[int(row[1])]
        renumbered[len(tree) + 1 + step] = len(counts)
        counts.append(counts[left] + counts[right])
        row[[0, 1, 3]] = left, right, counts[-1]
    return top
