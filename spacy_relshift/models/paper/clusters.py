"""A binary tree over word vectors, whose paths take the place of Brown clusters."""

import numpy
from numpy import ndarray

DEPTH = 8
# Tables of vectors list frequent words first.
MAX_WORDS = 20_000


def fit_tree(vectors: ndarray) -> ndarray:
    """Split the words in two by 2-means, and each part again.

    vectors (ndarray): (n_words, width).
    RETURNS (ndarray): (2 ** DEPTH, width + 1) each node's hyperplane, with the offset last. The
        root is node 1, and node n has the children 2n and 2n + 1.
    """
    points = vectors[:MAX_WORDS].astype("float32")
    points /= numpy.maximum(numpy.linalg.norm(points, axis=1, keepdims=True), 1e-8)
    planes = numpy.zeros((2**DEPTH, points.shape[1] + 1), dtype="float32")
    members = {1: points}
    for node in range(1, 2**DEPTH):
        words = members.pop(node)
        if len(words) > 1:
            planes[node] = _bisect(words)
        right = words @ planes[node, :-1] > planes[node, -1]
        members[2 * node], members[2 * node + 1] = words[~right], words[right]
    return planes


def find_paths(planes: ndarray, vectors: ndarray) -> ndarray:
    """RETURNS (ndarray): Each unit vector's leaf, whose leading bits name its ancestors, or 0 for
    a word with no vector."""
    nodes = numpy.ones(len(vectors), dtype="int64")
    for _ in range(DEPTH):
        nodes = 2 * nodes + ((vectors * planes[nodes, :-1]).sum(axis=1) > planes[nodes, -1])
    return (nodes * vectors.any(axis=1)).astype("uint64")


def _bisect(points: ndarray) -> ndarray:
    centre = points.mean(axis=0)
    centred = points - centre
    # Power iteration: start from a split across the principal axis.
    normal = centred[0]
    for _ in range(5):
        normal = centred.T @ (centred @ normal)
        normal /= max(numpy.linalg.norm(normal), 1e-8)
    for _ in range(5):
        right = points @ normal > centre @ normal
        if right.all() or not right.any():
            break
        means = points[~right].mean(axis=0), points[right].mean(axis=0)
        normal, centre = means[1] - means[0], (means[0] + means[1]) / 2
    return numpy.append(normal, centre @ normal)
