"""Finite differences for the backward passes that are written by hand."""

import numpy
import pytest
from spacy.util import fix_random_seed
from thinc.api import Model

from spacy_relshift import RelshiftError
from spacy_relshift.models import classifiers, losses
from spacy_relshift.models.tok2vec import build_tok2vec_encoder
from spacy_relshift.pipeline.candidates import find_candidates
from spacy_relshift.pipeline.suggester import PairSuggester
from tests.util import load_shipped, make_doc, make_docs, make_examples, train

STEP = 1e-3
ENCODER = "components.relation_extractor.model.encoder"
NO_WORD_DROPOUT = {f"{ENCODER}.word_dropout": 0.0, f"{ENCODER}.entity_dropout": 0.0}


def differentiate(function, array):
    gradient = numpy.zeros(array.shape)
    for index in numpy.ndindex(array.shape):
        value = array[index]
        array[index] = value + STEP
        above = function()
        array[index] = value - STEP
        gradient[index] = (above - function()) / (2 * STEP)
        array[index] = value
    return gradient


@pytest.mark.parametrize(
    "build, loss, targets",
    [
        (classifiers.build_softmax_classifier, losses.cross_entropy, [[1, 0, 0], [0, 0.5, 0.5]]),
        (
            classifiers.build_softmax_classifier,
            losses.make_cross_entropy(positive_weight=2.5),
            [[1, 0, 0], [0, 0.5, 0.5]],
        ),
        (classifiers.build_sigmoid_classifier, losses.binary_cross_entropy, [[1, 0, 0], [0, 1, 1]]),
    ],
)
def test_classifiers_and_losses(build, loss, targets):
    rng = numpy.random.default_rng(0)
    X, Y = rng.normal(size=(2, 4)).astype("float32"), numpy.array(targets, dtype="float32")
    model = build().initialize(X=X, Y=Y)
    affine = model.layers[0]
    affine.set_param("W", rng.normal(size=(3, 4)).astype("float32") / 2)
    scores, backprop = model.begin_update(X)
    found = {"X": backprop(loss(scores, Y)[0]), **{k: affine.get_grad(k) for k in "Wb"}}
    for name, array in {"X": X, **{k: affine.get_param(k) for k in "Wb"}}.items():
        expected = differentiate(lambda: loss(model.predict(X), Y)[1], array)
        numpy.testing.assert_allclose(found[name], expected, atol=2e-3)


def test_only_related_pairs_get_the_positive_weight():
    scores, targets = numpy.full((2, 2), 0.5), numpy.eye(2)
    plain, weighted = (
        losses.make_cross_entropy(positive_weight=weight)(scores, targets)[0] for weight in (1, 3)
    )
    assert (weighted / plain).tolist() == [[1, 1], [3, 3]]
    with pytest.raises(RelshiftError, match="positive_weight"):
        losses.make_cross_entropy(positive_weight=0)


def test_the_tok2vec_encoder(blank):
    fix_random_seed(0)
    rng = numpy.random.default_rng(0)
    docs = [
        make_doc(blank.vocab, "a b c d e f g", [(0, 2, "X"), (2, 3, "Y"), (6, 7, "X")]),
        make_doc(blank.vocab, "no pairs"),
    ]
    tokens = rng.normal(size=(9, 3)).astype("float32")
    received = []

    def forward(model, docs, is_train):
        return numpy.split(tokens, [7]), received.extend

    encoder = build_tok2vec_encoder(Model("given", forward, dims={"nO": 3}), hidden_width=5)
    inputs = find_candidates(docs, PairSuggester()).batch.to_input()
    vectors, backprop = encoder.initialize(X=inputs).begin_update(inputs)
    weights = rng.normal(size=vectors.shape).astype("float32")
    backprop(weights.copy())
    expected = differentiate(lambda: numpy.vdot(encoder.predict(inputs), weights), tokens)
    assert expected.any()
    numpy.testing.assert_allclose(numpy.vstack(received), expected, atol=5e-3)


def test_a_shared_tok2vec_learns_on_a_batch_without_pairs():
    nlp = load_shipped("tok2vec")
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 96}
    nlp.add_pipe("tagger", after="tok2vec", config={"model": {"tok2vec": listener}})
    tagged = make_doc(nlp.vocab, "dogs bark", relations=[], tags=["N", "V"])
    examples = make_examples(nlp, [*make_docs(nlp.vocab, 6), tagged])
    optimizer = nlp.initialize(lambda: examples)
    nlp.update(examples, sgd=optimizer)
    losses = nlp.update(examples[-1:], sgd=optimizer)
    assert losses["relation_extractor"] == 0 and losses["tok2vec"] > 0


@pytest.mark.parametrize("step", [0.0, 0.15])
def test_the_adversarial_pass_is_harder_than_the_first(step):
    nlp = load_shipped("default", **{f"{ENCODER}.adversarial_step": step, **NO_WORD_DROPOUT})
    examples = make_examples(nlp, make_docs(nlp.vocab, 12))
    extractor = train(nlp, examples, steps=3).get_pipe("relation_extractor")
    seen = []

    def record(scores, targets):
        seen.append(losses.cross_entropy(scores, targets))
        return seen[-1]

    extractor.loss = record
    counts = extractor.label_counts
    reported = extractor.update(examples)["relation_extractor"]
    assert len(seen) == (2 if step else 1) and reported == seen[0][1]
    assert not step or seen[1][1] > 1.02 * seen[0][1]
    assert extractor.label_counts["born_in"] == counts["born_in"] * 4 / 3


def test_the_default_encoders_shortcuts_for_prediction_change_nothing():
    window = {"components.relation_extractor.suggester.sentence_window": 1}
    nlp = load_shipped("default", **window, **NO_WORD_DROPOUT)
    train(nlp, make_examples(nlp, make_docs(nlp.vocab, 12)), steps=3)
    extractor = nlp.get_pipe("relation_extractor")
    # One word as several types, among them two whose ids are small and near each other.
    ents = [(0, 1, "PERSON"), (1, 4, "ORG"), (6, 7, "GPE"), (9, 10, "PERSON")]
    starts = [i in (0, 5) for i in range(10)]
    docs = [make_doc(nlp.vocab, ["Jo"] * 10, ents, sent_starts=starts), *make_docs(nlp.vocab, 12)]
    inputs = find_candidates(docs, extractor.suggester).batch.to_input()
    encoder = extractor.model.get_ref("encoder")
    predicted = encoder.predict(inputs)
    assert len(inputs[1][0]) == 12 and predicted.any()
    numpy.testing.assert_allclose(predicted, encoder.begin_update(inputs)[0], atol=1e-5)
