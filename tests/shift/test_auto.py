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
    assert fit.choice.chosen == "no adjustment" and adjusted == raw


def test_the_expected_gain_foretells_the_real_one():
    fit = fit_auto(simulate(1000), SETUP)
    test = simulate(5000, seed=1)
    adjusted, raw = (f1_score(test.tally(a).sum(axis=0)) for a in (fit.adjustment, Adjustment()))
    low, high = fit.choice.interval
    assert 0 < low < adjusted - raw < high < low + 0.2
    assert fit.choice.gain == pytest.approx(
        fit.choice.f1[fit.choice.chosen] - fit.choice.f1["no adjustment"]
    )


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


def test_it_never_picks_what_it_expects_to_lose():
    choice = fit_auto(make_timid_sample(), SETUP).choice
    assert choice.f1["shrunk-priors"] < choice.f1["no adjustment"] - 0.1
    assert (choice.chosen, choice.gain) == ("no adjustment", 0)


def test_a_named_method_that_is_expected_to_lose_says_so():
    (note,) = note_expected_loss("ba-set", METHODS["ba-set"], make_timid_sample(), SETUP)
    assert "ba-set is expected to lower F1" in note
    assert note_expected_loss("ba-set", METHODS["ba-set"], simulate(300), SETUP) == []
