"""What earlier releases saved still opens, and says the same."""

import json
from pathlib import Path

import pytest
import spacy

from spacy_relshift.corpus.io.corpora import read_corpus
from tests.stored.make import describe, prepare

HERE = Path(__file__).parent
FIRST = HERE / "format-1"
ANSWERED = sorted(path.parent for path in HERE.glob("*/*/answers.jsonl"))
WITH_DOCS = [folder for folder in ANSWERED if (folder / "docs.spacy").exists()]
TRANSFORMERS = ("marker", "zero_shot", "verified", "accurate", "described")


def read_answers(folder):
    return [json.loads(line) for line in (folder / "answers.jsonl").read_bytes().splitlines()]


def approx(rows):
    return [pytest.approx(row, abs=1e-3) for row in rows]


def check(docs, answers, names=("entities", "candidates", "relations", "facts")):
    assert sum(len(answer["relations"]) for answer in answers) > 3
    for doc, answer in zip(docs, answers, strict=True):
        found = describe(doc)
        for name in names:
            assert found[name] == approx(answer[name]), (name, answer["text"], answer["given"])


@pytest.mark.parametrize("folder", ANSWERED, ids=lambda folder: folder.name)
def test_a_pipeline_answers_the_same_and_again_once_saved_anew(folder, tmp_path):
    if folder.name in TRANSFORMERS:
        pytest.importorskip("spacy_transformers", reason="needs the transformers extra")
    answers = read_answers(folder)
    stored = spacy.load(folder / "pipeline")
    stored.to_disk(tmp_path)
    for nlp in (stored, spacy.load(tmp_path)):
        check(nlp.pipe(prepare(nlp, a["text"], entities=a["given"]) for a in answers), answers)


@pytest.mark.parametrize(
    ("name", "parts"),
    [("docs.spacy", ("candidates", "relations", "facts")), ("docs.jsonl", ("relations", "facts"))],
)
@pytest.mark.parametrize("folder", WITH_DOCS, ids=lambda folder: folder.name)
def test_saved_docs_open_whole(blank, folder, name, parts):
    answers = [answer for answer in read_answers(folder) if not answer["given"]]
    check(read_corpus(folder / name, blank), answers, ("entities", *parts))


def check_first(docs, names=("relations", "relation_candidates")):
    expected = json.loads((FIRST / "expected.json").read_bytes())
    assert [doc.text for doc in docs] == list(expected)
    for doc in docs:
        for name in names:
            rows = [[r.head.text, r.label, r.tail.text, r.score] for r in getattr(doc._, name)]
            assert rows == approx(expected[doc.text][name])


def test_the_first_pipeline_gives_the_same_scores():
    texts = json.loads((FIRST / "expected.json").read_bytes())
    check_first(list(spacy.load(FIRST / "pipeline").pipe(texts)))


def test_the_first_docbin_opens_whole(blank):
    docs = list(read_corpus(FIRST / "docs.spacy", blank))
    check_first(docs)
    assert len(docs[0]._.relation_pairs) == 8


def test_the_first_jsonl_opens_whole(blank):
    docs = list(read_corpus(FIRST / "docs.jsonl", blank))
    check_first(docs, ["relations"])
    assert len(docs[0]._.relation_pairs) == 8
