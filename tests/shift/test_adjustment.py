import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_relshift.shift.adjustment import Adjustment, Layout, apply_adjustment, rescore

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)


@st.composite
def cases(draw):
    """Scores, some of them exactly zero, an adjustment and a generator."""
    rng = numpy.random.default_rng(draw(st.integers(0, 2**16)))
    n_labels = draw(st.integers(2, 6))
    peak = draw(st.sampled_from([0.02, 0.3, 3.0]))
    scores = rng.dirichlet([peak] * n_labels, 2 * draw(st.integers(1, 10))).astype("float32")
    source, target = rng.dirichlet([2] * n_labels, 2)
    rule = draw(st.sampled_from(["min_score", "max_threshold", "entropy_threshold"]))
    return scores, Adjustment(source=source, target=target, **{rule: rng.uniform()}), rng


def decisions(scores, adjustment):
    _, rows, labels = apply_adjustment(scores, adjustment, Layout())
    return list(zip(rows.tolist(), labels.tolist(), strict=True))


@seeded
@given(cases(), st.booleans())
def test_rows_sum_to_one(case, symmetric):
    scores, adjustment, _ = case
    layout = Layout()
    if symmetric:
        layout = Layout(False, numpy.arange(scores.shape[1]) == 1, numpy.arange(len(scores)) ^ 1)
    assert rescore(scores, adjustment, layout).sum(axis=1) == pytest.approx(1)


@seeded
@given(cases(), st.booleans())
def test_equal_priors_change_nothing(case, multilabel):
    scores, adjustment, _ = case
    same = Adjustment(source=adjustment.source, target=adjustment.source)
    adjusted = rescore(scores, same, Layout(multilabel))
    numpy.testing.assert_allclose(adjusted[:, 1:], scores[:, 1:], atol=1e-6)


@seeded
@given(cases())
def test_the_order_of_the_labels_does_not_matter(case):
    scores, adjustment, rng = case
    order = numpy.append(0, rng.permutation(scores.shape[1] - 1) + 1)
    priors = {"source": adjustment.source[order], "target": adjustment.target[order]}
    shuffled = decisions(scores[:, order], Adjustment(**{**vars(adjustment), **priors}))
    assert [(row, order[label]) for row, label in shuffled] == decisions(scores, adjustment)


@seeded
@given(cases())
def test_the_batch_does_not_matter(case):
    scores, adjustment, _ = case
    alone = [(i, k) for i, row in enumerate(scores) for _, k in decisions(row[None], adjustment)]
    assert alone == decisions(scores, adjustment)


@seeded
@given(cases(), st.booleans())
def test_raising_a_prior_never_lowers_its_probability(case, multilabel):
    scores, adjustment, rng = case
    label = rng.integers(1, scores.shape[1])
    raised = adjustment.target.copy()
    raised[label] *= 3
    before, after = (
        rescore(scores, Adjustment(source=adjustment.source, target=target), Layout(multilabel))
        for target in (adjustment.target, raised / raised.sum())
    )
    assert (after[:, label] >= before[:, label] - 1e-12).all()


def test_symmetric_labels_are_averaged_after_the_adjustment():
    scores = numpy.array([[0.8, 0.2], [0.2, 0.8]])
    adjustment = Adjustment(source=numpy.array([0.8, 0.2]), target=numpy.array([0.5, 0.5]))
    layout = Layout(False, numpy.array([False, True]), numpy.array([1, 0]))
    adjusted, rows, _ = apply_adjustment(scores, adjustment, layout)
    assert adjusted[:, 1] == pytest.approx((0.5 + 16 / 17) / 2)
    assert rows.tolist() == [0]


def test_a_pair_with_only_impossible_labels_is_negative():
    adjustment = Adjustment(source=numpy.array([0.5, 0.5]), target=numpy.array([1.0, 0.0]))
    assert rescore(numpy.array([[0.0, 1.0]]), adjustment, Layout()).tolist() == [[1, 0]]
