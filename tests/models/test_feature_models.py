import numpy
import pytest
from numpy.testing import assert_allclose
from thinc.api import SGD

from spacy_relshift.errors import RelshiftError
from spacy_relshift.models.batch import PairBatch
from spacy_relshift.models.losses import cross_entropy
from spacy_relshift.models.paper import clusters
from spacy_relshift.models.paper.cotype import CoTypeLoss, build_cosine_classifier, embedding_loss
from spacy_relshift.models.paper.feature_models import best_label_loss
from spacy_relshift.models.paper.pair_features import (
    _list_features,
    _read_tokens,
    build_pair_features,
)
from spacy_relshift.models.passages import iter_instances
from tests.models.encoder_util import assert_gradient, get_model
from tests.util import make_doc

TARGETS = numpy.array([[0, 0.5, 0.5], [1, 0, 0]], dtype="float32")


def make_input(doc):
    head, tail = ([span.start, span.end] for span in doc.ents)
    return [doc], [numpy.array([head + tail, tail + head])]


def test_the_features_of_a_pair(blank):
    doc = make_doc(
        blank.vocab,
        "Banks of Spain opened in Lima",
        [(0, 3, "ORG"), (5, 6, "LOC")],
        pos=["NOUN", "ADP", "PROPN", "VERB", "ADP", "PROPN"],
        lemmas=["bank", "of", "Spain", "open", "in", "Lima"],
    )
    model, batch = build_pair_features(), PairBatch.from_input(make_input(doc))
    (run,) = iter_instances(batch, context=3)
    found = []
    for owners, *parts in _list_features(model, batch, _read_tokens(model, batch, True), run):
        rows = zip(*(part[owners == 0].tolist() for part in parts), strict=True)
        names = [" ".join(doc.vocab.strings[v] if v > 9 else str(int(v)) for v in r) for r in rows]
        found += [", ".join(names)] * bool(names)
    assert found == [
        *("0", "0 2", "0 0", "0 open", "0 in", "0 open, 0 in", "0 VERB, 0 ADP"),
        *("ORG", "0 open, 0 in, 0 lima", "0 open in, 0 in lima"),
        *("bank, of, spain", "bank", "bank of, of spain"),
        *("LOC", "0 spain, 0 open, 0 in", "0 spain open, 0 open in", "lima", "lima"),
    ]


def test_features_are_binary_and_a_reversed_pair_shares_none(blank):
    doc = make_doc(blank.vocab, "Ada so so so so Oslo", [(0, 1, "PER"), (5, 6, "LOC")])
    (run,) = build_pair_features(rows=10**9).predict(make_input(doc))
    assert len(set(run.dataXd.tolist())) == run.lengths.sum() > 20


def test_clusters_split_unlike_words_first():
    rng = numpy.random.default_rng(0)
    vectors = numpy.eye(2, 6).repeat(40, axis=0) + rng.normal(0, 0.05, (80, 6))
    vectors /= numpy.linalg.norm(vectors, axis=1, keepdims=True)
    tree = clusters.fit_tree(vectors)
    tops = clusters.find_paths(tree, vectors) >> numpy.uint64(clusters.DEPTH - 1)
    assert len(set(tops[:40])) == len(set(tops[40:])) == 1 and tops[0] != tops[40]
    assert clusters.find_paths(tree, numpy.zeros((1, 6))).tolist() == [0]


def test_rehession_learns_the_likeliest_gold_label():
    scores = numpy.array([[0.5, 0.2, 0.3], [0.1, 0.8, 0.1]], dtype="float32")
    gradient, loss = best_label_loss(scores, TARGETS)
    assert_allclose(2 * gradient, scores - [[0, 0, 1], [1, 0, 0]], atol=1e-6)
    assert loss == pytest.approx(-numpy.log([0.3, 0.1]).mean())


@pytest.mark.parametrize("name", ["logistic", "rehession", "cotype"])
def test_gradients_of_the_whole_model(workshop, name):
    nlp = workshop.train(name)
    model = get_model(nlp)
    inputs = make_input(make_doc(nlp.vocab, "Ada left for Oslo", [(0, 1, "PER"), (3, 4, "LOC")]))

    def run():
        numpy.random.seed(0)
        scores, backprop = model.begin_update(inputs)
        return *cross_entropy(scores, TARGETS), backprop

    d_logits, _, backprop = run()
    backprop(d_logits)
    found = [(n.get_param(p), n.get_grad(p)) for n in model.walk() for p in n.grad_names]
    assert len(found) >= 2
    for values, gradient in found:
        assert_gradient(lambda: run()[1], values, gradient, step=2e-3)


def test_gradients_of_the_cotype_loss():
    rng = numpy.random.default_rng(0)
    F, Y = rng.normal(size=(5, 4)), rng.normal(size=(3, 4))

    def run():
        numpy.random.seed(0)
        return embedding_loss(
            F, Y, numpy.array([0, 1, 2, 2, 3, 4]), numpy.array([4, 2]), TARGETS, 0.5
        )

    assert_gradient(lambda: run().loss, F, run().d_features, step=1e-5)
    assert_gradient(lambda: run().loss, Y, run().d_labels, step=1e-5)


def test_the_nearest_label_by_cosine_wins():
    X = numpy.array([[1, 0.1]], dtype="float32")
    model = build_cosine_classifier().initialize(X=X, Y=TARGETS)
    model.layers[0].set_param("W", numpy.array([[9, 9], [0.1, 0], [0, 1]], dtype="float32"))
    assert model.predict(X).argmax() == 1


@pytest.mark.parametrize("offsets", [True, False])
def test_offsets_learn_the_label_shares_that_cosines_cannot(offsets):
    X = numpy.zeros((1, 2), dtype="float32")
    shares = numpy.array([[0.7, 0.2, 0.1]], dtype="float32")
    model = build_cosine_classifier(offsets=offsets).initialize(X=X, Y=shares)
    optimizer = SGD(1.0)
    for _ in range(200):
        scores, backprop = model.begin_update(X)
        backprop(scores - shares, calibrate_only=True)
        model.finish_update(optimizer)
    assert_allclose(model.predict(X), shares if offsets else 1 / 3, atol=1e-3)


def test_the_cotype_loss_names_the_parts_that_it_needs(workshop):
    with pytest.raises(RelshiftError, match="CosineClassifier"):
        CoTypeLoss(1.0).backprop(get_model(workshop.initialize("rehession")), ([], []), TARGETS)
