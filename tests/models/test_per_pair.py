import numpy
import pytest
import spacy
import torch
from numpy.testing import assert_allclose
from spacy.vectors import Vectors
from torch import nn

from benchmarks.studies.paper import MODELS
from spacy_relshift.doc import set_pairs
from spacy_relshift.errors import RelshiftError, RelshiftWarning
from spacy_relshift.models.batch import PairBatch
from spacy_relshift.models.classifiers import build_softmax_classifier
from spacy_relshift.models.paper.per_pair import _index_thirds
from spacy_relshift.models.paper.per_pair_networks import Bidirectional, PositionAwareLSTM
from spacy_relshift.models.passages import group_by_length, iter_instances
from tests.models.encoder_util import ENCODER, encode
from tests.util import make_doc, make_docs, make_examples

ENTS = [(0, 1, "PER"), (4, 5, "LOC")]
BORN = "Ada was born in Oslo ."
LENGTHS = torch.tensor([3, 1, 7, 2])


@pytest.mark.parametrize("cell", [nn.LSTM, nn.GRU])
def test_bidirectional_equals_pytorchs_own(cell):
    ours, theirs = Bidirectional(cell, 5, 4, 2), cell(5, 4, num_layers=2, bidirectional=True)
    for layers, suffix in ((ours.rightward, ""), (ours.leftward, "_reverse")):
        for depth, layer in enumerate(layers):
            for name, value in layer.named_parameters():
                getattr(theirs, f"{name[:-1]}{depth}{suffix}").data.copy_(value)
    tokens = torch.randn(13, 5)
    packed = nn.utils.rnn.pack_sequence(tokens.split(LENGTHS.tolist()), enforce_sorted=False)
    final = theirs(packed)[1][0] if cell is nn.LSTM else theirs(packed)[1]
    torch.testing.assert_close(ours(tokens, LENGTHS), torch.cat([final[2], final[3]], dim=1))


def test_position_aware_attention_follows_its_formula():
    network = PositionAwareLSTM(7, 2, 4, 1)
    nn.init.normal_(network.query)
    tokens = torch.randn(13, 7)
    for found, passage in zip(network(tokens, LENGTHS), tokens.split([3, 1, 7, 2]), strict=True):
        h = network.layers[0](passage[:, :5])[0]
        keys = network.state(h) + network.summary(h[-1]) + network.position(passage[:, 5:])
        torch.testing.assert_close(found, (keys.tanh() @ network.query).softmax(0) @ h)


@pytest.mark.parametrize(
    "row, expected",
    [
        ([1, 2, 4, 6], [[0, 1], [2, 3, 4, 5], [4, 5, 6]]),
        ([4, 6, 1, 2], [[0, 1], [2, 3, 4, 5], [4, 5, 6]]),
        ([1, 5, 2, 3], [[0, 1, 2, 3, 4], [], [2, 3, 4, 5, 6]]),
    ],
)
def test_the_three_pieces(blank, row, expected):
    batch = PairBatch.from_input(([blank("a b c d e f g")], [numpy.array([row])]))
    pieces = _index_thirds(next(iter_instances(batch, context=50)))
    assert [part.tolist() for part in numpy.split(pieces.tokens, pieces.offsets[1:])] == expected


def test_groups_hold_every_sequence_once():
    lengths = numpy.random.default_rng(0).integers(1, 60, size=300)
    groups = list(group_by_length(lengths, min_size=100, max_size=400))
    assert sorted(numpy.concatenate(groups)) == list(range(300))
    assert all(len(group) * lengths[group[0]] < 460 for group in groups)


@pytest.mark.parametrize("name, part", [("cnn", "embed"), ("rehession", "features")])
@pytest.mark.parametrize("mask", [False, True])
def test_masking_hides_names_and_not_types(workshop, name, part, mask):
    nlp = workshop.initialize(name, vectors=True, **{f"{ENCODER}.{part}.mask_entities": mask})
    vectors = encode(nlp, make_doc(nlp.vocab, BORN, ENTS))
    renamed = encode(nlp, make_doc(nlp.vocab, "Chen was born in Lima .", ENTS))
    retyped = encode(nlp, make_doc(nlp.vocab, BORN, [ENTS[0], (4, 5, "ORG")]))
    assert numpy.allclose(vectors, renamed, atol=1e-6) == mask
    assert not numpy.allclose(vectors, retyped, atol=1e-6)


@pytest.mark.parametrize("name", ["cnn", "rehession"])
def test_tags_count_only_if_training_saw_them(workshop, name, tmp_path):
    nlp = workshop.initialize(name)

    def make(**tags):
        return make_doc(nlp.vocab, BORN, ENTS, [(0, 1, "born_in")], **tags)

    tagged = make(pos=["PROPN", "AUX", "VERB", "ADP", "PROPN", "PUNCT"], lemmas=list("abcdef"))
    assert_allclose(encode(nlp, tagged), encode(nlp, make()))
    nlp.update([spacy.training.Example(tagged, tagged)])
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    with pytest.warns(RelshiftWarning, match="trained with .*POS"):
        assert not numpy.allclose(encode(nlp, tagged), encode(nlp, make()))


def test_trains_behind_a_sourced_tagger(workshop, en_core_web_sm):
    config = workshop.configure("logistic", steps=2)
    sourced = ["tok2vec", "tagger", "attribute_ruler", "lemmatizer"]
    config["nlp"]["pipeline"] = [*sourced, "relation_extractor"]
    config["components"].update({name: {"source": en_core_web_sm} for name in sourced})
    config["training"].update(frozen_components=sourced, annotating_components=sourced)
    nlp, _ = spacy.training.loop.train(spacy.training.initialize.init_nlp(config))
    features = nlp.get_pipe("relation_extractor").model.get_ref("encoder").get_ref("features")
    assert features.attrs["annotations"] == ["LEMMA", "POS"]


@pytest.mark.parametrize("name", ["cnn", "rehession"])
def test_vectors_are_read_and_then_needed(workshop, name, tmp_path):
    trained = workshop.initialize(name, vectors=True)
    trained.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    doc = make_doc(nlp.vocab, BORN, ENTS)
    before = encode(nlp, doc)
    assert_allclose(before, encode(trained, make_doc(trained.vocab, BORN, ENTS)))
    nlp.vocab.vectors.data *= -1
    assert not numpy.allclose(before, encode(nlp, doc))
    nlp.vocab.vectors = Vectors(shape=(3, 5))
    with pytest.raises(RelshiftError, match="trained on word vectors of width 12"):
        nlp(doc)
    nlp.vocab.vectors = Vectors()
    with pytest.raises(RelshiftError, match="the pipeline has none"):
        nlp(doc)


@pytest.mark.parametrize("name", ["pcnn", "bilstm", "rehession"])
def test_a_long_doc_is_read_in_runs_with_the_same_result(workshop, name):
    nlp = workshop.initialize(name)
    ents = [(start, start + 1, "PER") for start in range(10_000, 10_240, 8)]
    doc = make_doc(nlp.vocab, "Ada was born in Oslo . " * 1800, ents)
    candidates, vectors = nlp.get_pipe("relation_extractor").encode([doc])
    assert len(list(iter_instances(candidates.batch, context=3))) > 1
    set_pairs(doc, [list(candidates.iter_pairs())[-1][1:]])
    assert_allclose(encode(nlp, doc), vectors[-1:], atol=1e-5)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "cotype"])
def test_the_ba_fix_form_keeps_its_bias(workshop, name):
    place = "model" if name == "logistic" else "model.classifier"
    nlp = workshop.train(name, **{f"components.relation_extractor.{place}.fixed_bias": True})
    extractor = nlp.get_pipe("relation_extractor")
    (bias,) = [node.get_param("b") for node in extractor.model.walk() if node.has_param("b")]
    counts = numpy.array(list(extractor.label_counts.values()))
    assert_allclose(numpy.exp(bias), counts / counts.sum(), rtol=1e-5)


@pytest.mark.parametrize("name", ["logistic", "cotype", "pcnn_att"])
def test_a_trained_model_learns_one_more_label(workshop, name):
    nlp = workshop.train(name, steps=3)
    docs = make_docs(nlp.vocab, 8, templates=[("PER sued ORG .", [(0, 1, "sued")])])
    examples = make_examples(nlp, docs)
    for _ in range(25):
        nlp.update(examples)
    assert "sued" in [relation.label for relation in nlp(examples[0].predicted)._.relations]


@pytest.mark.parametrize(
    "name, setting", [("cnn", "filters"), ("bigru", "depth"), ("cotype", "features.rows")]
)
def test_a_size_of_zero_is_refused(workshop, name, setting):
    with pytest.raises(RelshiftError, match=f"{setting.split('.')[-1]} must be positive"):
        workshop.initialize(name, **{f"{ENCODER}.{setting}": 0})


@pytest.mark.parametrize(("start", "expected"), [(True, [0.7, 0.2, 0.1]), (False, [1 / 3] * 3)])
def test_a_learned_bias_can_start_at_the_prior(start, expected):
    X, Y = numpy.ones((1, 4), "float32"), numpy.eye(3, dtype="float32")[[0] * 6 + [1]]
    classifier = build_softmax_classifier(start_at_prior=start).initialize(X=X, Y=Y)
    assert classifier.predict(X)[0] == pytest.approx(expected)
