import pytest
from spacy.tokens import Doc
from spacy.util import registry

from spacy_relshift import RelshiftError
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.corpus.reader import create_corpus_reader
from tests.util import make_docs, triples


@pytest.fixture
def long_doc(blank):
    sentences = make_docs(blank.vocab, 12)
    for sentence in sentences:
        for token in sentence:
            token.is_sent_start = token.i == 0
    return Doc.from_docs(sentences)


def read(nlp, doc, folder, **settings):
    write_corpus([doc], folder / "train.spacy")
    return list(create_corpus_reader(folder / "train.spacy", **settings)(nlp))


def all_triples(examples):
    return [triple for example in examples for triple in triples(example.reference)]


def test_the_predicted_doc_has_entities_and_no_relations(blank, long_doc, tmp_path):
    (example,) = read(blank, long_doc, tmp_path)
    assert len(example.predicted.ents) == len(long_doc.ents)
    assert len(list(example.predicted.sents)) == 12
    assert example.predicted._.relations == ()
    (example,) = read(blank, long_doc, tmp_path, gold_entities=False)
    assert not example.predicted.has_annotation("ENT_IOB")


@pytest.mark.parametrize("settings", [{"max_length": 20}, {"gold_preproc": True}])
def test_splitting_keeps_every_relation(blank, long_doc, tmp_path, settings):
    examples = read(blank, long_doc, tmp_path, **settings)
    assert len(examples) > 4 and max(len(example) for example in examples) <= 20
    assert all_triples(examples) == triples(long_doc)


def test_no_cut_goes_through_a_relation(blank, long_doc, tmp_path):
    long_doc._.relations = [(long_doc.ents[0], long_doc.ents[4], "far")]
    long_doc._.relation_pairs = [(long_doc.ents[0], long_doc.ents[4])]
    examples = read(blank, long_doc, tmp_path, gold_preproc=True)
    assert len(examples) == 10
    assert all_triples(examples) == triples(long_doc)
    assert [len(example.predicted._.relation_pairs) for example in examples] == [1] + [0] * 9


def test_augmenting_keeps_every_relation(blank, long_doc, tmp_path):
    augmenter = registry.augmenters.get("spacy.lower_case.v1")(level=1.0)
    examples = read(blank, long_doc, tmp_path, augmenter=augmenter)
    assert all_triples(examples) == [(h.lower(), k, t.lower()) for h, k, t in triples(long_doc)]


def test_a_missing_path_names_the_option():
    with pytest.raises(RelshiftError, match=r"paths\.train"):
        create_corpus_reader(None)
