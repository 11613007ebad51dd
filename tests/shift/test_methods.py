from dataclasses import replace

import numpy
import pytest

from spacy_relshift import RelshiftError
from spacy_relshift.shift.adjustment import Adjustment, Layout, entropy
from spacy_relshift.shift.calibration import fit_correction
from spacy_relshift.shift.methods import METHODS
from spacy_relshift.shift.protocol import compare_methods, draw_samples
from spacy_relshift.shift.sample import f1_score
from spacy_relshift.shift.thresholds import choose_min_score, expected_f1_threshold
from spacy_relshift.shift.unlabelled import summarise_held_out
from spacy_relshift.stats.bootstrap import percentile_interval, resample_totals
from tests.shift.simulation import SETUP, SOURCE, TARGET, make_sample, simulate

SAMPLE = simulate(150)


def f1(sample, adjustment):
    return f1_score(sample.tally(adjustment).sum(axis=0))


def test_ba_set_counts_an_unseen_label_as_one():
    fit = METHODS["ba-set"](make_sample([[0.4, 0.3, 0.3]] * 9, [0] * 7 + [1] * 2), SETUP)
    assert fit.adjustment.target == pytest.approx([0.7, 0.2, 0.1])
    assert "The sample has no b." in fit.notes[0]


def test_shrunk_priors_move_from_the_training_priors_to_the_samples():
    def fit(labels):
        sample = make_sample([[0.4, 0.3, 0.3]] * len(labels), labels)
        return METHODS["shrunk-priors"](sample, SETUP).adjustment.target

    assert fit([0] * 5 + [1] * 3 + [2] * 2) == pytest.approx(SOURCE)
    labels = [0] * 9 + [1]
    assert 0 < fit(labels * 10)[2] < fit(labels)[2] < SOURCE[2]
    assert fit(labels * 500) == pytest.approx([0.9, 0.1, 0], abs=1e-3)


@pytest.mark.parametrize(
    "setting, statistic",
    [("max_threshold", SAMPLE.scores.max(axis=1)), ("entropy_threshold", entropy(SAMPLE.scores))],
)
def test_a_threshold_is_the_first_best_of_the_papers_grid(setting, statistic):
    low, high = statistic.min(), statistic.max()
    grid = [low + i * (high - low) / 100 for i in range(100)]
    best = max(grid, key=lambda value: f1(SAMPLE, Adjustment(**{setting: value})))
    fit = METHODS[setting.replace("_", "-")](SAMPLE, SETUP)
    assert getattr(fit.adjustment, setting) == pytest.approx(best)


def test_min_score_is_the_best_of_all_thresholds():
    best = max(f1(SAMPLE, Adjustment(min_score=s)) for s in SAMPLE.scores[:, 1:].max(axis=1))
    assert f1(SAMPLE, METHODS["min-score"](SAMPLE, SETUP).adjustment) == pytest.approx(best)


@pytest.mark.parametrize("aim, column", [("precision", 1), ("recall", 2)])
def test_min_score_reaches_its_aim_with_little_to_spare(aim, column):
    sample = simulate(3000)
    fit = METHODS["min-score"](sample, replace(SETUP, **{aim: 0.8}))
    totals = sample.tally(fit.adjustment).sum(axis=0)
    assert 0.8 <= totals[0] / totals[column] < 0.81
    assert not fit.notes


def test_min_score_says_when_the_sample_cannot_support_its_aim():
    setup = replace(SETUP, precision=0.9)
    scores = [[0.1, 0.9, 0], [0.2, 0.8, 0], [0.3, 0.7, 0]]
    assert (
        "rests on 2 relations"
        in METHODS["min-score"](make_sample(scores, [1, 1, 0]), setup).notes[0]
    )
    with pytest.raises(RelshiftError, match=r"no min_score gives more than 0\.667"):
        METHODS["min-score"](make_sample(scores, [0, 1, 1]), setup)


def test_temperature_and_bias_undo_overconfidence_and_shift():
    sample = simulate(5000, sharpness=2.5)
    sharpness, bias, _ = fit_correction(sample.scores, sample.targets)
    temperature = 1 / sharpness
    expected = numpy.log(TARGET / SOURCE)
    assert temperature == pytest.approx(2.5, rel=0.05)
    assert bias - bias[0] == pytest.approx(expected - expected[0], abs=0.2)


def test_the_expected_f1_rule_is_near_the_best_on_calibrated_scores():
    sample = simulate(5000, SOURCE, separation=1.2)
    threshold = expected_f1_threshold(sample.scores, multilabel=False)
    best = f1(sample, METHODS["min-score"](sample, SETUP).adjustment)
    assert threshold == pytest.approx(best / 2, abs=0.01)
    assert f1(sample, Adjustment(min_score=threshold)) > max(best - 0.003, f1(sample, Adjustment()))


def test_training_sets_a_threshold_only_for_a_clear_gain():
    clean = simulate(2000, SOURCE, separation=1.2)
    assert choose_min_score(clean) is None
    # A model whose scores are all too low, as after training on half of the relations.
    timid = clean.scores * [8, 1, 1]
    timid = replace(clean, scores=timid / timid.sum(axis=1, keepdims=True))
    assert f1(timid, Adjustment(min_score=choose_min_score(timid))) > f1(timid, Adjustment()) + 0.1


def test_a_small_gain_on_noisy_labels_sets_no_threshold():
    # The labels call half of some doubtful pairs related, and none of those is.
    scores = [[0.1, 0.9]] * 600 + [[0.55, 0.45]] * 200
    noisy = make_sample(scores, [1] * 600 + [1] * 100 + [0] * 100)
    assert f1(noisy, Adjustment(min_score=0.4)) > f1(noisy, Adjustment())
    assert choose_min_score(noisy) is None


AWKWARD = {
    "no positive": make_sample(SAMPLE.scores[:40], [0] * 40, 4),
    "no negative": make_sample(SAMPLE.scores[:40], [1] * 40, 4),
    "one sentence": make_sample([[0.2, 0.7, 0.1], [0.9, 0.1, 0.0]], [1, 0], 2),
    "one pair": make_sample([[0.2, 0.7, 0.1]], [1]),
    "equal scores": make_sample([[0.2, 0.4, 0.4]] * 12, [0, 1] * 6),
    "certain and wrong": make_sample([[0, 0, 1], [1, 0, 0]] * 6, [0, 1] * 6),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_awkward_samples_leave_every_label_possible(method, multilabel):
    held = simulate(200, SOURCE)
    setup = replace(SETUP, fixed_bias=True, held_out=summarise_held_out(held.scores, held.targets))
    for name, sample in AWKWARD.items():
        sample = replace(sample, layout=Layout(multilabel), vectors=sample.scores)
        try:
            adjustment = METHODS[method](sample, setup).adjustment
        except RelshiftError:
            assert method.endswith(("threshold", "score", "temperature", "refit")), name
            continue
        scores = (
            replace(SAMPLE, layout=sample.layout, vectors=SAMPLE.scores).decide(adjustment).scores
        )
        assert (scores[:, 1:] > 0).all() and numpy.isfinite(scores).all(), name


def test_the_protocol_scores_only_what_was_not_drawn():
    draws = list(draw_samples(SAMPLE.n_sentences, 0.2, 3, seed=0))
    assert [drawn.sum() for drawn in draws] == [30] * 3
    outcomes = compare_methods(SAMPLE, SETUP, ["ba-set", "ba-fix"], draws)
    fits = [METHODS["ba-set"](SAMPLE.take(drawn), SETUP).adjustment for drawn in draws]
    expected = [f1(SAMPLE.take(~drawn), fit) for drawn, fit in zip(draws, fits, strict=True)]
    assert outcomes["ba-set"].f1 == pytest.approx(numpy.mean(expected))
    assert outcomes["ba-set"].gain == pytest.approx(
        numpy.mean(expected) - outcomes["unadjusted"].f1
    )
    assert (outcomes["ba-fix"].n_refused, outcomes["ba-fix"].gain) == (3, 0)


def test_the_bootstrap_interval_of_a_share():
    rows = numpy.repeat([[1], [0]], [300, 700], axis=0)
    interval = percentile_interval(resample_totals(rows, n_resamples=4000) / 1000)
    assert interval == pytest.approx((0.3 - 0.0284, 0.3 + 0.0284), abs=0.003)
