import numpy
import pytest
from scipy import stats

from spacy_relshift.stats.comparison import (
    compare_systems,
    critical_difference,
    data_sets_for_dunn,
    friedman,
)
from tests.stats.demsar import DEMSAR

TABLE = numpy.array(list(DEMSAR.values())).T


def test_demsar_table():
    result = friedman(TABLE)
    assert result.mean_ranks == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    assert result.chi_square == pytest.approx(9.28, abs=5e-3)
    assert result.f == pytest.approx(3.69, abs=5e-3)
    assert result.tie_corrected == pytest.approx(10.228, abs=5e-4)
    assert critical_difference(4, 14) == pytest.approx(1.168, abs=5e-4)
    contrasts = compare_systems(TABLE, list(DEMSAR), "C4.5").contrasts
    assert [c.system for c in contrasts if c.dunn] == ["+m+cf"]


def test_critical_difference_for_six_systems_on_six_sets():
    assert critical_difference(6, 6) == pytest.approx(2.782, abs=5e-4)


def test_friedman_is_scipys_when_nothing_ties():
    scores = numpy.random.default_rng(0).random((9, 5))
    result = friedman(scores)
    assert (result.chi_square, result.p) == pytest.approx(tuple(stats.friedmanchisquare(*scores.T)))


def test_perfect_agreement_has_the_chance_of_that_agreement():
    assert friedman(numpy.array([[1, 2, 3], [1, 2, 3]])).f_p == pytest.approx(1 / 6)


def test_all_ties():
    result = friedman(numpy.ones((5, 3)))
    assert (result.chi_square, result.p, result.f, result.f_p) == (0, 1, 0, 1)


@pytest.mark.parametrize("k", [2, 3, 6, 20])
def test_the_data_sets_needed_are_just_enough(k):
    n = data_sets_for_dunn(k, 0.05)
    assert critical_difference(k, n) < k - 1 <= critical_difference(k, n - 1)


def test_dunn_is_not_read_unless_friedman_rejects():
    # Four wins of four exceed the critical difference, but happen by chance one time in eight.
    result = compare_systems(numpy.array([[1.0, 2.0]] * 4), ["a", "b"], "a")
    assert result.contrasts[0].rank_gain > result.critical_difference
    assert not result.contrasts[0].dunn
