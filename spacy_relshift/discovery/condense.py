"""The last steps of the representations that join several kinds of evidence."""

import numpy
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from .features import Features, Matrix, first_of_each, number_distinct

# Neighbours are sought in a sample of this size, which keeps the cost linear.
MAX_ANCHORS = 5000
# A neighbourhood is at most this share of the pairs, so that it fits inside a small cluster.
NEIGHBOURHOOD_SHARE = 1 / 80


def condense(rows: Matrix, *, dimensions: int, neighbours: int, seed: int) -> Features:
    """Keep the main directions of some features, and draw each pair towards its neighbours.

    Both steps remove what is particular to one sentence, which misleads the first merges.
    """
    distinct = number_distinct(rows)
    if not distinct.any():
        return Features(numpy.ones((len(distinct), 1), dtype="float32"))
    rows = normalize(rows, copy=False)
    if sparse.issparse(rows):
        # Centring first would make the matrix dense.
        left, values, _ = randomized_svd(rows, dimensions, random_state=seed)
        points = normalize(left * values)
        points -= points.mean(axis=0)
    else:
        rows -= rows.mean(axis=0)
        left, values, _ = randomized_svd(rows, dimensions, random_state=seed)
        # Half-way to whitening: the first few directions of an encoder outweigh all others.
        points = left * numpy.sqrt(values)
    points = _smooth(normalize(points), neighbours, seed)
    # Rounding must not set equal contexts apart.
    return Features(points[first_of_each(distinct)][distinct])


def standardise(rows: numpy.ndarray) -> numpy.ndarray:
    """Give each column the same spread about 0, and then each row the length 1."""
    spread = rows.std(axis=0)
    spread[numpy.ptp(rows, axis=0) == 0] = numpy.inf
    return normalize((rows - rows.mean(axis=0)) / spread, copy=False)


def _smooth(points: numpy.ndarray, neighbours: int, seed: int) -> numpy.ndarray:
    anchors = numpy.random.default_rng(seed).permutation(len(points))[:MAX_ANCHORS]
    k = min(neighbours, int(len(anchors) * NEIGHBOURHOOD_SHARE))
    if k < 2:
        return points
    sample = -points[anchors].T
    blocks = (points[start : start + 1000] for start in range(0, len(points), 1000))
    nearest = numpy.vstack([anchors[(block @ sample).argpartition(k)[:, :k]] for block in blocks])
    ones, bounds = numpy.ones(nearest.size, "float32"), numpy.arange(0, nearest.size + 1, k)
    graph = sparse.csr_matrix((ones, nearest.ravel(), bounds), shape=(len(points), len(points)))
    graph.sort_indices()
    return normalize(graph @ normalize(graph @ points))
