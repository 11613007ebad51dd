"""Scores for clusters against gold classes. Classes and clusters are numbered from 0."""

from collections.abc import Iterable

import numpy
from sklearn.metrics import adjusted_rand_score, v_measure_score
from sklearn.metrics.cluster import contingency_matrix


def flat_scores(classes: numpy.ndarray, clusters: numpy.ndarray) -> dict[str, float]:
    """Compute B³ precision, recall and F1, V-measure and the adjusted Rand index."""
    table = contingency_matrix(classes, clusters, sparse=True).tocoo()
    squares = table.data.astype(float) ** 2 / len(classes)
    precision = (squares / numpy.bincount(table.col, table.data)[table.col]).sum()
    recall = (squares / numpy.bincount(table.row, table.data)[table.row]).sum()
    return {
        "b3_p": float(precision),
        "b3_r": float(recall),
        "b3_f": float(2 * precision * recall / (precision + recall)),
        "v_measure": float(v_measure_score(classes, clusters)),
        "ari": float(adjusted_rand_score(classes, clusters)),
    }


def node_counts(
    classes: numpy.ndarray, leaves: numpy.ndarray, tree: numpy.ndarray, n_classes: int
) -> numpy.ndarray:
    """Count the members of each class below each node of a tree, leaves first."""
    n_leaves = len(tree) + 1
    counts = numpy.zeros((2 * n_leaves - 1, n_classes), dtype="int32")
    numpy.add.at(counts, (leaves, classes), 1)
    for node, (left, right) in enumerate(tree[:, :2].astype(int), start=n_leaves):
        counts[node] = counts[left] + counts[right]
    return counts


def hierarchical_f(classes: numpy.ndarray, forest: Iterable[numpy.ndarray]) -> float:
    """Match each class with the node that has the best F1 for it, and average by class size.

    classes (numpy.ndarray): Each pair's class.
    forest (Iterable[numpy.ndarray]): `node_counts` for each tree. The set of all pairs, and each
        pair alone, are nodes too.
    """
    sizes = numpy.bincount(classes)
    best = numpy.maximum(2 * sizes / (sizes + len(classes)), 2 / (sizes + 1))
    for counts in forest:
        scores = 2 * counts / (sizes + counts.sum(axis=1, keepdims=True))
        best = numpy.maximum(best, scores.max(axis=0))
    return float(numpy.average(best, weights=sizes))
