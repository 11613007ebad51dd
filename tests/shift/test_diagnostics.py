import numpy
import pytest
from scipy import stats

from spacy_relshift.shift.diagnostics import bin_by_delta, measure_shift


def draw(rng, n_docs, shares, pairs=6):
    return rng.multinomial(pairs, shares, size=n_docs).astype(float)


def test_shares_delta_and_distance():
    shift = measure_shift(numpy.array([[3.0, 1, 0], [2, 1.5, 2.5]]), numpy.array([[8.0, 1, 1]]))
    assert shift.source == pytest.approx([0.5, 0.25, 0.25])
    assert shift.target == pytest.approx([0.8, 0.1, 0.1])
    assert shift.delta == pytest.approx([0.3, 0.15, 0.15])
    assert shift.distance == pytest.approx(0.3)


def test_a_corpus_has_no_shift_against_itself():
    counts = draw(numpy.random.default_rng(0), 50, [0.7, 0.2, 0.1]) / 3
    shift = measure_shift(counts, counts)
    assert (shift.distance, shift.p_value) == (0, 1)


def test_a_real_shift_is_found_whichever_corpus_comes_first():
    rng = numpy.random.default_rng(0)
    first, second = draw(rng, 500, [0.7, 0.2, 0.1]), draw(rng, 80, [0.85, 0.05, 0.1])
    for shift in (measure_shift(first, second), measure_shift(second, first)):
        assert shift.p_value == 1 / 2000
        assert list(shift.delta > shift.delta_noise) == [True, True, False]
        assert shift.distance > shift.distance_noise


def test_one_pair_a_document_agrees_with_the_g_test():
    table = numpy.array([[400, 120, 80], [180, 70, 50]])
    source, target = (numpy.repeat(numpy.eye(3), row, axis=0) for row in table)
    expected = stats.chi2_contingency(table, lambda_="log-likelihood").pvalue
    assert measure_shift(source, target, n_shuffles=9999).p_value == pytest.approx(
        expected, abs=0.015
    )


def test_pairs_that_come_in_clumps_raise_no_false_alarms():
    rng = numpy.random.default_rng(0)
    ours, naive = [], []
    for _ in range(200):
        source, target = (20 * draw(rng, n, [0.6, 0.3, 0.1], pairs=1) for n in (150, 60))
        ours.append(measure_shift(source, target, n_shuffles=199).p_value)
        naive.append(stats.chi2_contingency([source.sum(axis=0), target.sum(axis=0)]).pvalue)
    assert numpy.mean(numpy.array(ours) <= 0.05) < 0.09
    assert numpy.mean(numpy.array(naive) <= 0.05) > 0.5


def test_long_documents_against_sentences_raise_no_false_alarms():
    rng = numpy.random.default_rng(0)
    shares = [0.8, 0.15, 0.05]
    shifts = [
        measure_shift(draw(rng, 100, shares, 200), draw(rng, 40, shares, 2), n_shuffles=199)
        for _ in range(200)
    ]
    assert numpy.mean([shift.p_value <= 0.05 for shift in shifts]) < 0.09
    assert numpy.mean([shift.distance > shift.distance_noise for shift in shifts]) < 0.09


def test_single_documents_empty_documents_and_absent_labels_give_finite_figures():
    shift = measure_shift(numpy.array([[2.0, 0, 0], [0, 0, 0]]), numpy.array([[0, 1.0, 0]]))
    assert (shift.distance, shift.p_value) == (1, 1)
    assert shift.delta_noise == pytest.approx([1, 1, 0])


def test_bins_hold_the_instances_of_their_labels_and_include_their_upper_edge():
    delta = numpy.array([0.0, 0.004, 0.8 - 0.75, 0.06, 0.5])
    shares = numpy.array([0.1, 0.2, 0.3, 0.15, 0.25])
    assert bin_by_delta(delta, shares) == pytest.approx([0.3, 0, 0.3, 0.15, 0, 0.25])
