from dataclasses import replace

import numpy
import pytest

from spacy_relshift import RelshiftError
from spacy_relshift.shift.methods import METHODS
from spacy_relshift.shift.unlabelled import estimate_bbse, estimate_em, summarise_held_out
from tests.shift.simulation import SETUP, SOURCE, TARGET, make_sample, simulate

HELD, NEW = simulate(2000, SOURCE, seed=1), simulate(2000, seed=2)
SUMMARY = summarise_held_out(HELD.scores, HELD.targets)


def ask_abstention(name, **options):
    adapter = getattr(pytest.importorskip("abstention.label_shift"), name)(**options)
    return adapter(
        valid_labels=HELD.targets,
        valid_posterior_probs=HELD.scores,
        tofit_initial_posterior_probs=NEW.scores,
    ).multipliers


def test_em_agrees_with_abstention():
    weights = estimate_em(NEW.scores, SUMMARY.mean_scores) / SUMMARY.mean_scores
    assert weights == pytest.approx(ask_abstention("EMImbalanceAdapter"), abs=1e-3)


def test_em_agrees_with_quapy():
    oracle = pytest.importorskip("quapy.method.aggregative").EMQ
    expected, _ = oracle.EM(SOURCE, NEW.scores, epsilon=1e-7)
    assert METHODS["em"](NEW, SETUP).adjustment.target == pytest.approx(expected, abs=1e-3)


def test_bbse_agrees_with_abstention():
    expected = ask_abstention("BBSEImbalanceAdapter", soft=True)
    assert estimate_bbse(NEW.scores, SUMMARY.confusion) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("method", ["em", "bbse"])
def test_the_target_priors_are_recovered(method):
    fit = METHODS[method](NEW, replace(SETUP, held_out=SUMMARY))
    assert fit.adjustment.target == pytest.approx(TARGET, abs=0.02)


def test_em_finds_no_shift_where_there_is_none_even_if_the_dev_set_had_some():
    dev, text = (simulate(3000, p, seed=s, sharpness=3) for s, p in enumerate([TARGET, SOURCE]))
    setup = replace(SETUP, held_out=summarise_held_out(dev.scores, dev.targets))
    adjustment = METHODS["em"](text, setup).adjustment
    assert adjustment.target / adjustment.source == pytest.approx(1, abs=0.08)


def test_a_singular_confusion_matrix_is_named():
    blind = make_sample([[0.5, 0.25, 0.25]] * 3, [0, 1, 2])
    setup = replace(SETUP, held_out=summarise_held_out(blind.scores, blind.targets))
    with pytest.raises(RelshiftError, match="singular"):
        METHODS["bbse"](NEW, setup)


@pytest.mark.parametrize("method", ["em", "bbse"])
def test_a_label_that_the_text_lacks_stays_possible(method):
    text = make_sample([[0.99, 1e-9, 0.01], [0.01, 1e-9, 0.99]] * 20, [0, 2] * 20)
    fit = METHODS[method](text, replace(SETUP, held_out=SUMMARY))
    assert numpy.all(fit.adjustment.target > 0)
    assert "no sign of a." in fit.notes[0]
