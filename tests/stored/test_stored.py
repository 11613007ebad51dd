"""What earlier releases saved still opens, and says the same."""

import json
from pathlib import Path

import pytest
import spacy

from spacy_relshift.corpus.io.corpora import read_corpus
from tests.stored.make import describe
from tests.util import triples


@pytest.fixture(params=["format-1"])
def folder(request):
    return Path(__file__).parent / request.param


def check(docs, folder, names=("relations", "relation_candidates")):
    expected = json.loads((folder / "expected.json").read_bytes())
    assert [doc.text for doc in docs] == list(expected)
    assert triples(docs[0]) == [("Chen", "works_for", "Vexa"), ("Chen", "born_in", "Lima")]
    for doc in docs:
        for name in names:
            rows = [pytest.approx(row, abs=1e-3) for row in expected[doc.text][name]]
            assert describe(doc)[name] == rows


def test_the_pipeline_gives_the_same_scores(folder):
    texts = json.loads((folder / "expected.json").read_bytes())
    check(list(spacy.load(folder / "pipeline").pipe(texts)), folder)


def test_the_docbin_opens_whole(folder, blank):
    docs = list(read_corpus(folder / "docs.spacy", blank))
    check(docs, folder)
    assert len(docs[0]._.relation_pairs) == 8


def test_the_jsonl_opens_whole(folder, blank):
    docs = list(read_corpus(folder / "docs.jsonl", blank))
    check(docs, folder, ["relations"])
    assert len(docs[0]._.relation_pairs) == 8
