import numpy
import pytest

from spacy_relshift.discovery.metrics import flat_scores, hierarchical_f, node_counts


def test_hierarchical_f_of_the_worked_example():
    # ((1, 2), (3, (4, 5))) with the labels A, A, A, B, B.
    tree = numpy.array([[0, 1, 0, 2], [3, 4, 0, 2], [2, 6, 0, 3], [5, 7, 0, 5]])
    classes = numpy.array([0, 0, 0, 1, 1])
    counts = node_counts(classes, numpy.arange(5), tree, 2)
    assert hierarchical_f(classes, [counts]) == pytest.approx(0.88)


def test_b_cubed_follows_its_definition():
    classes, clusters = numpy.random.default_rng(0).integers([[4], [9]], size=(2, 60))
    same_class, same_cluster = classes == classes[:, None], clusters == clusters[:, None]
    correct = (same_class & same_cluster).sum(axis=1)
    precision = (correct / same_cluster.sum(axis=1)).mean()
    recall = (correct / same_class.sum(axis=1)).mean()
    scores = flat_scores(classes, clusters)
    assert (scores["b3_p"], scores["b3_r"]) == pytest.approx((precision, recall))
    assert scores["b3_f"] == pytest.approx(2 / (1 / precision + 1 / recall))
