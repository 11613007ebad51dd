"""From features to a tree and flat clusters, in memory that is linear in the number of pairs."""

from dataclasses import dataclass

import numpy
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans

from .features import (
    Features,
    Matrix,
    dense,
    first_of_each,
    group_means,
    number,
    number_distinct,
    unit_rows,
)
from .linkage import Criterion, build_tree, cut_tree, tree_above

# With more distinct contexts than this, k-means makes the leaves of the tree.
MAX_LEAVES = 5000
K_MEANS_LEAVES = 2000
MAX_CHOSEN_CLUSTERS = 50
# The silhouette creeps up as clusters are split, so a cut into k pays this times ln k.
SPLIT_PENALTY = 0.05


@dataclass(frozen=True)
class Clustering:
    """A tree over some pairs, and a cut through it.

    leaves (numpy.ndarray): Each pair's leaf. Pairs with equal features share one.
    tree (numpy.ndarray): The merges of the leaves.
    clusters (numpy.ndarray): Each pair's cluster. The largest is 0.
    top (numpy.ndarray): The merges of the clusters.
    typicality (numpy.ndarray): Each pair's mean similarity to its cluster.
    silhouette (float | None): The cut's mean silhouette, if that is what chose it.
    used_k_means (bool): Whether k-means made the leaves.
    """

    leaves: numpy.ndarray
    tree: numpy.ndarray
    clusters: numpy.ndarray
    top: numpy.ndarray
    typicality: numpy.ndarray
    silhouette: float | None
    used_k_means: bool


def cluster(
    features: Features, n_clusters: int | None, *, criterion: Criterion = "i2", seed: int = 0
) -> Clustering:
    """Cluster pairs. There are no more clusters than leaves, and with `n_clusters` None, the cut
    with the best silhouette is taken.
    """
    cosine = features.measure == "cosine"
    rows = unit_rows(features.rows) if cosine else features.rows
    # Euclidean distance between the roots of distributions is Hellinger's, a close kin of JS.
    points = rows if cosine else numpy.sqrt(rows)
    leaves = number_distinct(rows)
    used_k_means = bool(leaves.max() >= MAX_LEAVES)
    if used_k_means:
        leaves = _k_means(points, leaves, seed)
    sizes = numpy.bincount(leaves)
    similarities = features.similarities(group_means(rows, leaves))
    tree = build_tree(similarities, sizes, criterion)

    best = None
    if n_clusters is None:
        n_clusters, best = _choose_cut(tree, similarities, sizes)
    tops = cut_tree(tree, min(n_clusters, len(sizes)))[leaves]
    nodes, clusters, counts = numpy.unique(tops, return_inverse=True, return_counts=True)
    by_size = numpy.lexsort((first_of_each(clusters), -counts))
    clusters = numpy.argsort(by_size)[clusters]
    top = tree_above(tree, nodes[by_size])
    typicality = _typicality(points, clusters)
    return Clustering(leaves, tree, clusters, top, typicality, best, used_k_means)


def leave_together(n_pairs: int) -> Clustering:
    """One cluster of some pairs, with no tree."""
    zeros, no_merges = numpy.zeros(n_pairs, dtype=int), numpy.zeros((0, 4))
    return Clustering(zeros, no_merges, zeros, no_merges, numpy.zeros(n_pairs), None, False)


def _k_means(points: Matrix, distinct: numpy.ndarray, seed: int) -> numpy.ndarray:
    model = MiniBatchKMeans(
        K_MEANS_LEAVES, n_init=1, batch_size=4096, max_iter=10, random_state=seed
    )
    model.fit(points[first_of_each(distinct)], sample_weight=numpy.bincount(distinct))
    return number(model.labels_[distinct].tolist())


def _choose_cut(
    tree: numpy.ndarray, similarities: numpy.ndarray, sizes: numpy.ndarray
) -> tuple[int, float | None]:
    if len(sizes) == 1:
        return 1, None
    # Pairs that share a leaf have a perfect silhouette once it is a cluster, so with no bound
    # every repeated phrase would get its own.
    most = min(MAX_CHOSEN_CLUSTERS, len(sizes), max(2, round(numpy.sqrt(2 * sizes.sum()))))
    scores = {k: silhouette(similarities, sizes, cut_tree(tree, k)) for k in range(2, most + 1)}
    best = max(scores, key=lambda k: scores[k] - SPLIT_PENALTY * numpy.log(k))
    return best, scores[best]


def silhouette(similarities: numpy.ndarray, sizes: numpy.ndarray, labels: numpy.ndarray) -> float:
    """Average the silhouette over pairs, with 1 - similarity as the distance.

    scikit-learn's takes no weights, and here a leaf stands for `sizes` pairs.
    """
    own = numpy.unique(labels, return_inverse=True)[1]
    leaves = numpy.arange(len(own))
    counts = numpy.bincount(own, sizes)
    totals = counts - (sparse.csr_matrix((sizes, (own, leaves))) @ similarities).T
    inside = totals[leaves, own] / numpy.maximum(counts[own] - 1, 1)
    totals[leaves, own] = numpy.inf
    outside = (totals / counts).min(axis=1)
    values = (outside - inside) / numpy.maximum(inside, outside).clip(min=1e-12)
    return float(numpy.average(values * (counts[own] > 1), weights=sizes))


def _typicality(points: Matrix, clusters: numpy.ndarray) -> numpy.ndarray:
    means = group_means(points, clusters)
    result = numpy.empty(len(clusters))
    for index, members in enumerate(members_of(clusters)):
        result[members] = dense(points[members] @ means[index].T).ravel()
    return result


def members_of(groups: numpy.ndarray) -> list[numpy.ndarray]:
    """List the positions of each group's members. Groups are numbered from 0."""
    return numpy.split(numpy.argsort(groups, kind="stable"), numpy.bincount(groups).cumsum()[:-1])
