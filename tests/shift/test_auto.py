from dataclasses import replace

import numpy
import pytest

from spacy_relshift.shift.adjustment import Adjustment
from spacy_relshift.shift.auto import fit_auto, note_expected_loss
from spacy_relshift.shift.methods import METHODS
from spacy_relshift.shift.protocol import compare_methods, draw_samples
from spacy_relshift.shift.sample import f1_score
from tests.shift.simulation import SETUP, SOURCE, make_sample, simulate


def compare(data, n_sentences, methods):
    draws = draw_samples(data.n_sentences, n_sentences / data.n_sentences, 15, seed=0)
    return compare_methods(data, SETUP, methods, draws)


def relabel(sample):
    """The same text, where annotators reject nine in ten of the label a."""
    labels = sample.gold.argmax(axis=1)
    labels[(labels == 1) & (numpy.arange(len(labels)) % 10 > 0)] = 0
    return make_sample(sample.scores, labels, 4)


def test_twenty_sentences_without_shift_do_little_harm():
    assert compare(simulate(1000, SOURCE), 20, ["auto"])["auto"].gain > -0.005


def test_twenty_sentences_correct_a_shift():
    assert compare(simulate(1000), 20, ["auto"])["auto"].gain > 0.08


def test_a_shift_in_the_labelling_takes_it_beyond_priors():
    data = relabel(simulate(1000, SOURCE, sharpness=3))
    outcomes = compare(data, 60, ["auto", "shrunk-priors", "ba-set"])
    assert outcomes["auto"].f1 > max(outcomes["shrunk-priors"].f1, outcomes["ba-set"].f1) + 0.05


def test_it_leaves_right_scores_alone_when_the_training_priors_mislead():
    setup = replace(SETUP, base=Adjustment(source=numpy.array([0.98, 0.01, 0.01])))
    test = simulate(3000, SOURCE, seed=1)
    fit = fit_auto(simulate(200, SOURCE), setup)
    adjusted, raw = (f1_score(test.tally(a).sum(axis=0)) for a in (fit.adjustment, Adjustment()))
    assert fit.choice.chosen == "no adjustment" and adjusted > raw - 0.003


def test_the_expected_gain_foretells_the_real_one():
    fit = fit_auto(simulate(1000), SETUP)
    test = simulate(5000, seed=1)
    adjusted, raw = (f1_score(test.tally(a).sum(axis=0)) for a in (fit.adjustment, Adjustment()))
    low, high = fit.choice.interval
    assert 0 < low < adjusted - raw < high < low + 0.2
    low, high = fit.choice.expected_interval
    assert low < adjusted < high
    assert 0 < fit.choice.doubling_gain < 0.02 < fit_auto(simulate(30), SETUP).choice.doubling_gain


def test_it_does_more_as_the_evidence_grows():
    def strength(n):
        fits = (fit_auto(simulate(n, [0.85, 0.05, 0.1], seed=seed), SETUP) for seed in range(8))
        return numpy.mean([1 - fit.choice.weights["no adjustment"] for fit in fits])

    assert 0.1 < strength(6) < strength(30) - 0.1 < strength(200) - 0.15


def wrong_in_one_context(n_sentences, seed):
    """Half of what the model calls a is no relation, and only the vectors say which half."""
    sample = simulate(n_sentences, SOURCE, seed=seed, separation=3)
    vectors = numpy.random.default_rng(seed).normal(size=(len(sample.gold), 6)) + 5
    labels = sample.gold.argmax(axis=1)
    labels[(labels == 1) & (vectors[:, 2] > 5)] = 0
    return replace(make_sample(sample.scores, labels, 4), vectors=vectors)


@pytest.mark.parametrize("method", ["auto", "refit"])
def test_vectors_mend_what_no_priors_can(method):
    sample, test = wrong_in_one_context(60, 0), wrong_in_one_context(1000, 1)
    fits = METHODS[method](sample, SETUP), fit_auto(replace(sample, vectors=None), SETUP)
    with_vectors, without = (f1_score(test.tally(fit.adjustment).sum(axis=0)) for fit in fits)
    assert with_vectors > without + 0.05


def test_a_sample_with_no_relation_or_no_training_priors_is_fitted():
    sample = simulate(30)
    empty = make_sample(sample.scores, numpy.zeros(120, dtype=int), 4)
    for setup in (SETUP, replace(SETUP, base=Adjustment())):
        assert empty.tally(fit_auto(empty, setup).adjustment).sum() < empty.tally(setup.base).sum()


def test_a_few_sentences_get_shrunk_priors_and_no_promise():
    choice = fit_auto(simulate(3), SETUP).choice
    assert (choice.chosen, choice.gain, choice.interval) == ("shrunk-priors", None, None)


def make_timid_sample():
    """The model's few finds are right half the time, and the rest is diffuse. Truer probabilities
    then fall below one half, and find nothing."""
    rng = numpy.random.default_rng(0)
    found = numpy.arange(1200) % 10 == 0
    scores = numpy.where(found, rng.uniform(0.6, 0.8, 1200), rng.uniform(0.2, 0.45, 1200))
    labels = (found & (rng.random(1200) < 0.45)).astype(int)
    return make_sample(
        numpy.column_stack([1 - scores, scores - 0.01, scores * 0 + 0.01]), labels, 4
    )


def test_truer_probabilities_come_with_a_threshold_that_suits_them():
    sample = make_timid_sample()
    raw = f1_score(sample.tally(Adjustment()).sum(axis=0))
    assert f1_score(sample.tally(fit_auto(sample, SETUP).adjustment).sum(axis=0)) > raw - 0.01


def test_a_named_method_that_is_expected_to_lose_says_so():
    (note,) = note_expected_loss("ba-set", METHODS["ba-set"], make_timid_sample(), SETUP)
    assert "ba-set is expected to lower F1" in note
    assert note_expected_loss("ba-set", METHODS["ba-set"], simulate(300), SETUP) == []


def misrecognise(sample, seed):
    """Half of the pairs have a wrong entity, which nothing in their scores shows."""
    spurious = numpy.random.default_rng(seed).random(len(sample.gold)) < 0.5
    gold = numpy.where(spurious[:, None], [True, False, False], sample.gold)
    return replace(sample, gold=gold, spurious=spurious)


def find_strength(sample):
    return 1 - fit_auto(sample, SETUP).choice.weights["no adjustment"]


def test_a_recognisers_mistakes_are_not_taken_for_a_shift():
    samples = [misrecognise(simulate(80, SOURCE, seed=s), s + 9) for s in range(8)]
    assert numpy.mean([find_strength(sample) for sample in samples]) < 0.1
    assert numpy.mean([find_strength(replace(s, spurious=None)) for s in samples]) > 0.4


def test_a_shift_is_corrected_despite_a_recognisers_mistakes():
    assert find_strength(misrecognise(simulate(200), 1)) > 0.9


def test_the_threshold_allows_for_a_recognisers_mistakes():
    sample = misrecognise(simulate(200), 1)
    known, unknown = (
        fit_auto(s, SETUP).adjustment.min_score for s in (sample, replace(sample, spurious=None))
    )
    assert known < 0.8 * unknown


def test_entities_that_a_sample_leaves_unmarked_are_not_mistakes():
    sample = simulate(30)
    assert replace(sample, spurious=sample.gold[:, 0]).entity_accuracy == 1
