from itertools import permutations

import numpy
import pytest
import torch

from spacy_relshift.models.batch import PairBatch
from spacy_relshift.models.pooling import index_pairs
from spacy_relshift.models.pytorch.pooling import TrianglePooler
from spacy_relshift.models.pytorch.wrapper import wrap_module
from spacy_relshift.models.triangles import find_triangles


def make_text(starts, bounds):
    arguments = numpy.array([[start, start + 2] for start in starts])
    batch = PairBatch([], arguments, numpy.ones(len(starts), "uint64"), numpy.zeros((0, 2), int))
    return batch, numpy.array(bounds)


@pytest.mark.parametrize(
    ("starts", "bounds", "pair", "thirds"),
    [
        ([0, 2], [0, 4], (1, 0), []),
        ([0, 2, 4, 6], [0, 8], (2, 0), [1, 3]),
        ([0, 2, 4, 6, 8], [0, 2, 8, 10], (1, 2), [3]),
        ([0, 2, 66, 200], [0, 202], (0, 1), [2]),
        (range(0, 40, 2), [0, 40], (14, 4), [1, 2, 3, 5, 6, 7, 11, 12, 13, 15, 16, 17]),
    ],
)
def test_third_arguments_are_near_and_in_the_passage(starts, bounds, pair, thirds):
    edges, found = find_triangles(*make_text(starts, bounds), numpy.array([pair]))
    assert edges[found.pairs].tolist() == [list(pair)]
    assert edges[found.from_heads].tolist() == [[pair[0], third] for third in thirds]
    assert edges[found.to_tails].tolist() == [[third, pair[1]] for third in thirds]
    assert edges[found.reverses].tolist() == edges[:, ::-1].tolist()


def test_a_pair_reads_a_third_argument_whichever_other_pairs_are_scored():
    torch.manual_seed(0)
    pooler = wrap_module(TrianglePooler, token_width=8, hidden_width=16).initialize()
    text = make_text(range(0, 18, 2), [0, 18])
    pieces = numpy.random.default_rng(0).normal(size=(18, 8)).astype("float32")
    pairs = numpy.array(list(permutations(range(9), 2)))

    def pool(pairs):
        edges, triangles = find_triangles(*text, pairs)
        return pooler.predict((pieces, index_pairs(text[0], edges), triangles))

    together = pool(pairs)
    numpy.testing.assert_allclose([pool(pair[None])[0] for pair in pairs], together, atol=1e-5)
    pieces[10:] += 1
    numpy.testing.assert_allclose(pool(pairs)[0], together[0], atol=1e-5)
    pieces[4:6] += 1
    assert not numpy.allclose(pool(pairs)[0], together[0], atol=1e-3)
