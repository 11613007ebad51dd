import numpy
import pytest
from thinc.api import Model

from spacy_relshift.errors import RelshiftError
from spacy_relshift.models.classifiers import build_sigmoid_classifier, build_softmax_classifier
from spacy_relshift.models.losses import cross_entropy
from spacy_relshift.models.paper.bags import BagAttention, find_bags, make_bag_batcher
from spacy_relshift.models.relation_model import build_relation_model
from spacy_relshift.pipeline.candidates import find_candidates
from spacy_relshift.pipeline.suggester import PairSuggester
from tests.models.encoder_util import assert_gradient
from tests.util import make_doc, make_examples

# Two pairs for each sentence. The first and the last sentence are about the same two entities.
TEXTS = ["Ada of Oslo", "Gus of Lima", "ADA in Oslo"]
TARGETS = numpy.array(
    [[0, 1, 0], [1, 0, 0], [0, 1, 0], [1, 0, 0], [0, 0.5, 0.5], [1, 0, 0]], dtype="float32"
)


def make(vocab, text, relations=((0, 1, "r"),)):
    return make_doc(vocab, text, [(0, 1, "PER"), (2, 3, "LOC")], relations)


def make_batch(blank, texts=TEXTS):
    return find_candidates([make(blank.vocab, text) for text in texts], PairSuggester()).batch


def make_model(classifier):
    """A model whose pair vectors are parameters."""

    def forward(layer, inputs, is_train):
        return layer.get_param("H"), lambda d_vectors: layer.set_grad("H", d_vectors)

    H, W = numpy.random.default_rng(0).normal(size=(2, 6, 4)).astype("float32")
    encoder = Model("given", forward, params={"H": H}, dims={"nO": 4})
    model = build_relation_model(encoder, classifier).initialize(Y=TARGETS)
    classifier.layers[0].set_param("W", W[:3])
    return model


def test_a_bag_shares_both_texts_and_the_label(blank):
    members, _, sizes = find_bags(make_batch(blank), TARGETS)
    bags = sorted(bag.tolist() for bag in numpy.split(members, sizes.cumsum()[:-1]))
    assert bags == [[0, 4], [1, 5], [2], [3], [4]]


def test_gradients(blank):
    model, inputs = make_model(build_softmax_classifier()), make_batch(blank).to_input()

    def loss():
        return BagAttention().backprop(model, inputs, TARGETS)

    loss()
    found = [(n.get_param(p), n.get_grad(p).copy()) for n in model.walk() for p in n.param_names]
    assert len(found) == 3
    for values, gradient in found:
        assert_gradient(loss, values, gradient)


def test_bags_of_one_give_cross_entropy(blank):
    model = make_model(build_softmax_classifier())
    inputs = make_batch(blank, ["a b c", "d e f", "g h i"]).to_input()
    expected = cross_entropy(model.predict(inputs), TARGETS)[1]
    assert BagAttention().backprop(model, inputs, TARGETS) == pytest.approx(expected, rel=1e-5)


def test_a_sigmoid_classifier_is_refused(blank):
    model = make_model(build_sigmoid_classifier())
    with pytest.raises(RelshiftError, match="SoftmaxClassifier"):
        BagAttention().backprop(model, make_batch(blank).to_input(), TARGETS)


@pytest.mark.parametrize("relations", [[(0, 1, "r")], []])
def test_the_batcher_keeps_bags_together_and_loses_nothing(blank, relations):
    docs = [make(blank.vocab, f"P{i % 5} w{i} Oslo", relations) for i in range(20)]
    examples = make_examples(blank, [*docs, make_doc(blank.vocab, "Nothing", [], [])])
    batches = list(make_bag_batcher(size=1, max_bag_size=3)(iter(examples)))
    assert sorted(id(eg) for batch in batches for eg in batch) == sorted(map(id, examples))
    assert all(len({eg.x[0].text for eg in batch}) == 1 for batch in batches)
    assert sorted(map(len, batches)) == [1] * 6 + [3] * 5
