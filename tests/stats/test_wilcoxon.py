from itertools import product

import numpy
import pytest
from scipy import stats

from spacy_relshift.stats.comparison import data_sets_for_wilcoxon, holm, wilcoxon
from tests.stats.demsar import DEMSAR


@pytest.mark.parametrize("scale", [1, 10, 1000, 1e20])
def test_demsar_table_at_any_scale(scale):
    result = wilcoxon(numpy.array(DEMSAR["+m"]) / scale, numpy.array(DEMSAR["C4.5"]) / scale)
    assert (result.r_plus, result.r_minus, result.exact) == (93, 12, True)


@pytest.mark.parametrize("seed", range(30))
def test_p_is_the_share_of_sign_flips_that_are_as_extreme(seed):
    rng = numpy.random.default_rng(seed)
    spread = rng.choice([2, 5, 1000])
    differences = rng.integers(-spread, spread + 2, rng.integers(2, 10)).astype(float)
    kept = differences[numpy.argsort(differences != 0)][(differences == 0).sum() % 2 :]
    signed = stats.rankdata(abs(kept)) * numpy.sign(kept)
    flips = numpy.array(list(product([-1, 1], repeat=len(kept))))
    expected = (abs(flips @ signed) >= abs(signed.sum())).mean()
    assert wilcoxon(differences, 0 * differences).p == pytest.approx(expected)


def test_many_data_sets_use_the_normal_approximation():
    first, second = numpy.random.default_rng(0).random((2, 80))
    result = wilcoxon(first, second)
    assert not result.exact
    assert result.p == pytest.approx(stats.wilcoxon(first, second).pvalue)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.9, 0.8]) == [1, 1]


@pytest.mark.parametrize("n_tests", [1, 2, 5])
def test_the_data_sets_needed_are_just_enough(n_tests):
    def best_p(n):
        return holm([wilcoxon(numpy.arange(1.0, n + 1), numpy.zeros(n)).p] * n_tests)[0]

    needed = data_sets_for_wilcoxon(n_tests, 0.05)
    assert best_p(needed) <= 0.05 < best_p(needed - 1)
