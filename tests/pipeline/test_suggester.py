import pytest
import spacy

from spacy_relshift import RelshiftError
from spacy_relshift.pipeline.suggester import PairSuggester
from tests.util import make_doc, make_docs, strip, train_extractor


@pytest.fixture
def doc(blank):
    return make_doc(
        blank.vocab,
        "A x B . C . D",
        [(0, 1, "PER"), (2, 3, "LOC"), (4, 5, "PER"), (6, 7, "LOC")],
        sent_starts=[True, False, False, False, True, False, True],
    )


@pytest.mark.parametrize(
    "settings, expected",
    [
        ({}, "AB BA"),
        ({"sentence_window": 1}, "AB AC BA BC CA CB CD DC"),
        ({"sentence_window": 9, "max_distance": 1}, "AB BA BC CB CD DC"),
        ({"max_distance": 0}, ""),
        ({"sentence_window": 2, "type_pairs": [["PER", "LOC"]]}, "AB AD CB CD"),
    ],
)
def test_limits(doc, settings, expected):
    pairs = sorted(head.text + tail.text for head, tail in PairSuggester(**settings)(doc))
    assert " ".join(pairs) == expected


def test_a_doc_without_boundaries_is_one_sentence_with_linear_pairs(blank):
    def count(n):
        ents = [(i, i + 1, "X") for i in range(0, 50 * n, 50)]
        return len(PairSuggester()(make_doc(blank.vocab, ["w"] * 50 * n, ents)))

    assert (count(10), count(100)) == (34, 394)


def test_too_many_pairs_are_refused_before_they_are_made(blank):
    doc = make_doc(blank.vocab, ["w"] * 1500, [(i, i + 1, "X") for i in range(1500)])
    with pytest.raises(RelshiftError, match="2,248,500 candidate pairs"):
        PairSuggester(max_distance=None)(doc)


def test_learned_type_pairs_are_saved(tmp_path):
    train_extractor({"suggester": {"learn_type_pairs": True}}, steps=1).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    doc = nlp(strip(nlp, make_docs(nlp.vocab, 4))[3])
    types = [(c.head.label_, c.tail.label_) for c in doc._.relation_candidates]
    assert types == [("PER", "ORG"), ("PER", "LOC")]


def test_any_function_can_suggest():
    @spacy.registry.misc("tests.neighbours.v1")
    def make_suggester():
        return lambda doc: zip(doc.ents, doc.ents[1:], strict=False)

    nlp = train_extractor({"suggester": {"@misc": "tests.neighbours.v1"}}, steps=1)
    assert len(nlp(strip(nlp, make_docs(nlp.vocab, 4))[3])._.relation_candidates) == 2
