from itertools import combinations

import numpy
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import normalize

from spacy_relshift.discovery import clustering
from spacy_relshift.discovery.clustering import cluster, silhouette
from spacy_relshift.discovery.features import Features, divergences
from spacy_relshift.discovery.linkage import build_tree


def blobs(n, k, seed=0):
    rng = numpy.random.default_rng(seed)
    labels = rng.integers(k, size=n)
    return numpy.eye(12)[labels] + 0.05 * rng.random((n, 12)), labels


@pytest.mark.parametrize("seed", range(3))
def test_i1_is_wards_linkage(seed):
    rows = normalize(numpy.random.default_rng(seed).normal(size=(80, 6)))
    tree, ward = build_tree(rows @ rows.T, numpy.ones(80), "i1"), hierarchy.ward(rows)
    assert (tree[:, [0, 1, 3]] == ward[:, [0, 1, 3]]).all()
    assert numpy.sqrt(2 * tree[:, 2]) == pytest.approx(ward[:, 2])


@pytest.mark.parametrize("seed", range(5))
def test_i2_always_makes_the_best_merge(seed):
    rng = numpy.random.default_rng(seed)
    rows, sizes = normalize(rng.normal(size=(25, 4))), rng.integers(1, 5, 25)
    # The square root of a cluster's summed cosines is the length of its summed vectors.
    sums = dict(enumerate(rows * sizes[:, None]))

    def loss(pair):
        a, b = (sums[node] for node in pair)
        return numpy.linalg.norm(a) + numpy.linalg.norm(b) - numpy.linalg.norm(a + b)

    for node, merge in enumerate(build_tree(rows @ rows.T, sizes, "i2"), 25):
        best = min(combinations(sums, 2), key=loss)
        assert merge[:3] == pytest.approx([*best, loss(best)])
        sums[node] = sums.pop(best[0]) + sums.pop(best[1])


def test_divergences_are_scipys():
    rows = numpy.random.default_rng(0).dirichlet(numpy.ones(5), 4)
    kl, sym, js = (divergences(rows, measure) for measure in ("kl", "sym", "js"))
    for i, j in combinations(range(4), 2):
        there, back = entropy(rows[i], rows[j]), entropy(rows[j], rows[i])
        assert kl[i, j] == kl[j, i] == pytest.approx(there)
        assert sym[i, j] == sym[j, i] == pytest.approx((there + back) / 2)
        assert js[i, j] == js[j, i] == pytest.approx(jensenshannon(rows[i], rows[j]) ** 2)


def test_silhouette_is_scikit_learns_on_the_repeated_rows():
    rng = numpy.random.default_rng(0)
    rows, sizes = normalize(rng.normal(size=(20, 4))), numpy.r_[1, rng.integers(1, 4, 19)]
    labels = numpy.r_[9, rng.integers(3, size=19)]
    expected = silhouette_score(rows.repeat(sizes, 0), labels.repeat(sizes), metric="cosine")
    assert silhouette(rows @ rows.T, sizes, labels) == pytest.approx(expected)


@pytest.mark.parametrize("criterion", ["i1", "i2", "average"])
@pytest.mark.parametrize("k", [2, 7])
def test_the_number_of_clusters_is_found(criterion, k):
    rows, labels = blobs(150, k)
    result = cluster(Features(rows), None, criterion=criterion)
    assert adjusted_rand_score(labels, result.clusters) == 1
    assert (numpy.diff(numpy.bincount(result.clusters)) <= 0).all()
    assert hierarchy.is_valid_linkage(result.top) and result.top[-1, 3] == k


def test_the_top_of_the_tree_joins_the_clusters_that_are_alike():
    rows = numpy.array([[1, 0.2, 0]] * 4 + [[0, 0, 1]] * 3 + [[1, 0, 0]] * 2)
    assert cluster(Features(rows), 3).top[0, :2].tolist() == [0, 2]


@pytest.mark.parametrize("kind", ["dense", "sparse", "js"])
def test_k_means_makes_the_leaves_of_a_large_tree(monkeypatch, kind):
    monkeypatch.setattr(clustering, "MAX_LEAVES", 100)
    monkeypatch.setattr(clustering, "K_MEANS_LEAVES", 30)
    rows, labels = blobs(600, 5)
    features = {
        "dense": Features(rows),
        "sparse": Features(sparse.csr_matrix(rows)),
        "js": Features(normalize(rows, "l1"), "js"),
    }[kind]
    result = cluster(features, 5, seed=1)
    assert result.used_k_means and len(result.tree) < 30
    assert adjusted_rand_score(labels, result.clusters) == 1
    assert (cluster(features, 5, seed=1).leaves == result.leaves).all()


def test_empty_contexts_form_a_cluster_of_their_own():
    rows = sparse.csr_matrix([[1.0, 0], [0, 0], [0, 1], [0, 0], [1, 0.1], [0, 0]])
    assert cluster(Features(rows), 3).clusters.tolist() == [1, 0, 2, 0, 1, 0]
