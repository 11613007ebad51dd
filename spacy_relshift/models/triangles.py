"""For each pair, the third arguments that may link its head to its tail.

In "A and B are used for C", what holds for A and C follows from A and B, and from B and C.
"""

from typing import Any, NamedTuple

import numpy
from numpy import ndarray

from .batch import PairBatch

# A third argument is one of the few nearest to the head or the tail, so that a pair costs the
# same in a long list as in a sentence.
_STEPS = numpy.array([-3, -2, -1, 1, 2, 3])
_MAX_DISTANCE = 64


class Triangles(NamedTuple):
    """Arrays when built, tensors inside a module. An edge is any two arguments, in order.

    pairs: (n_pairs,) each pair's edge.
    reverses: (n_edges,) the edge that runs the other way.
    owners: (n_triangles,) each triangle's pair.
    from_heads, to_tails: (n_triangles,) the edges from the head to the third argument, and from
        there to the tail.
    """

    pairs: Any
    reverses: Any
    owners: Any
    from_heads: Any
    to_tails: Any


def find_triangles(batch: PairBatch, bounds: ndarray, pairs: ndarray) -> tuple[ndarray, Triangles]:
    """What is found for a pair doesn't depend on the other pairs.

    bounds (ndarray): Where each passage starts. A third argument shares one with its neighbour.
    pairs (ndarray): Rows of `batch.pairs`.
    RETURNS (tuple[ndarray, Triangles]): The (n_edges, 2) edges to encode, and how they join.
    """
    starts = batch.arguments[:, 0]
    size = len(starts)
    anchors = pairs[:, :, None]
    nearby = (anchors + _STEPS).clip(0, size - 1)
    passages = bounds.searchsorted(starts, side="right")
    usable = passages[nearby] == passages[anchors]
    usable &= abs(starts[nearby] - starts[anchors]) <= _MAX_DISTANCE
    usable &= (nearby != anchors) & (nearby != anchors[:, ::-1])
    owners, thirds = numpy.divmod(numpy.unique(usable.nonzero()[0] * size + nearby[usable]), size)

    heads, tails = pairs.T
    wanted = [(heads, tails), (heads[owners], thirds), (thirds, tails[owners])]
    keys = numpy.unique(numpy.hstack([(a * size + b, b * size + a) for a, b in wanted]))
    edges = numpy.column_stack(numpy.divmod(keys, size))
    own, from_heads, to_tails = (keys.searchsorted(a * size + b) for a, b in wanted)
    reverses = keys.searchsorted(edges[:, 1] * size + edges[:, 0])
    return edges, Triangles(own, reverses, owners, from_heads, to_tails)
