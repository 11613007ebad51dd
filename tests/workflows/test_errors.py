"""The causes of errors, and the page that shows them."""

import re

import pytest
from spacy.tokens import Span
from spacy.training import Example

from spacy_relshift import NO_RELATION, set_candidates
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.evaluation.causes import Error, find_errors, summarise_errors
from spacy_relshift.evaluation.matching import match_example
from spacy_relshift.evaluation.scorer import score_entities, score_relations
from spacy_relshift.pipeline.candidates import TypeTranslator
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.evaluate.report import write_report
from tests.util import make_doc, make_docs

TEXT = "Ben Okri left Oslo today"
PER, LOC = (0, 2, "PER"), (3, 4, "LOC")


def make(vocab, ents, relations, scored=True):
    doc = make_doc(vocab, TEXT, ents, relations)
    if scored and len(ents) > 1:
        set_candidates(doc, [(*doc.ents[:2], NO_RELATION)])
    return Example(doc, make_doc(vocab, TEXT, [PER, LOC], [(0, 1, "a")]))


def causes(example, types=(), **options):
    found = find_errors(match_example(example, **options), TypeTranslator(dict(types)), "arguments")
    return [error.cause for error in found]


@pytest.mark.parametrize(
    ("ents", "relations", "scored", "expected"),
    [
        ([PER, LOC], [(0, 1, "a")], True, []),
        ([PER], [], True, ["entity missed"]),
        ([(1, 2, "PER"), LOC], [(0, 1, "a")], True, ["boundary"]),
        ([PER, (3, 4, "ORG")], [(0, 1, "a")], True, ["type"]),
        ([PER, (3, 4, "ORG")], [], False, ["type"]),
        ([PER, LOC], [], False, ["out of reach"]),
        ([PER, LOC], [(0, 1, "b")], True, ["wrong label"]),
        ([PER, LOC], [(1, 0, "a")], True, ["wrong direction"]),
        ([PER, LOC], [], True, ["not found"]),
        ([PER, LOC, (4, 5, "LOC")], [(0, 1, "a"), (0, 2, "a")], True, ["spurious"]),
    ],
)
def test_each_error_has_one_cause(blank, ents, relations, scored, expected):
    assert causes(make(blank.vocab, ents, relations, scored)) == expected


def test_overlap_forgives_a_boundary_and_a_map_a_types_name(blank):
    example = make(blank.vocab, [(1, 2, "PERSON"), LOC], [(0, 1, "a")])
    assert score_relations([example])["rel_micro_f"] == 0
    assert score_relations([example], overlap=True)["rel_micro_f"] == 1
    assert causes(example, overlap=True) == ["type"]
    types = TypeTranslator({"PERSON": "PER"})
    assert causes(example, types, overlap=True) == []
    assert score_entities([example], types=types)["ents_f"] == 0.5
    assert score_entities([example], types=types, overlap=True)["ents_f"] == 1


def test_a_cause_costs_what_fixing_it_would_gain(blank):
    examples = [
        make(blank.vocab, [PER, LOC], [(0, 1, "a")]),
        make(blank.vocab, [PER], []),
        make(blank.vocab, [(1, 2, "PER"), LOC], [(0, 1, "a")]),
    ]
    errors = [
        error
        for e in examples
        for error in find_errors(match_example(e), TypeTranslator({}), "arguments")
    ]
    summary = summarise_errors(errors, 3)
    assert summary["typed_micro_f"] == pytest.approx(2 / 5)
    costs = [(row["cause"], round(row["cost"], 3)) for row in summary["errors"]]
    assert costs == [("boundary", 0.4), ("entity missed", 0.267)]


def test_the_report_filters_by_cause_and_label_and_keeps_text_as_text(
    text_model_path, blank, page, tmp_path
):
    attack = "<img/src=x/onerror=document.body.remove()>"
    ents = [(0, 1, "PER"), (4, 5, "LOC")]
    docs = [
        make_doc(blank.vocab, f"{attack} was born in Oslo .", ents, [(0, 1, "born_in")]),
        make_doc(blank.vocab, "Zed was born in Lima .", ents, [(0, 1, attack)]),
        make_doc(blank.vocab, "Ada was born in Oslo .", ents, []),
    ]
    write_corpus([*docs, *make_docs(blank.vocab, 6)], tmp_path / "data.jsonl")
    evaluate(text_model_path, tmp_path / "data.jsonl", report=tmp_path / "errors.html")
    page.goto((tmp_path / "errors.html").as_uri())
    assert page.title() == f"Errors of {text_model_path} on {tmp_path / 'data.jsonl'}"
    shown = page.locator(".sentence:visible")
    assert [shown.count(), page.locator("img").count(), page.locator("svg").count()] == [3, 0, 6]
    page.locator("#cause").select_option("entity missed")
    assert shown.count() == 2
    page.locator("#label").select_option(label="born_in")
    (other := tmp_path / "other.html").write_text("<!DOCTYPE html><meta charset=utf-8>")
    page.goto(other.as_uri())
    page.go_back()
    page.get_by_text("1 shown").wait_for()
    assert shown.all_inner_texts() == [f"{attack} was born in Oslo ."]
    page.locator("#cause").select_option(label="all")
    assert shown.count() == 2
    page.get_by_label("Words").fill("oslo ADA")
    assert shown.all_inner_texts() == ["Ada was born in Oslo ."]


def test_a_full_report_has_every_cause_and_label(blank, tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_relshift.workflows.evaluate.report.MAX_PASSAGES", 4)
    kinds = [*[("spurious", "a")] * 9, ("spurious", "b"), ("boundary", "a")]
    ents = [(0, 1, "PER"), (2, 3, "LOC")]
    docs = [
        make_doc(blank.vocab, f"n{i} in Oslo", ents, [(0, 1, k[1])]) for i, k in enumerate(kinds)
    ]
    errors = [[Error(k[0], None, *doc._.relations)] for k, doc in zip(kinds, docs, strict=True)]
    metrics = {"typed_micro_f": 0, "errors": [], "entities": "gold", "match": "exact"}
    write_report(tmp_path / "errors.html", [Example(doc, doc) for doc in docs], errors, metrics)
    html = (tmp_path / "errors.html").read_text("utf8")
    assert re.findall(r">(n\d+) in Oslo<", html) == ["n0", "n1", "n9", "n10"]
    assert "7 more errors" in html


@pytest.mark.parametrize("facts", [False, True])
def test_a_passage_shows_just_the_sentences_of_two_distant_arguments(blank, tmp_path, facts):
    words = ["Ada", "left", ".", *["So", "on", "."] * 100, "Oslo", "lost", "Gus", "."]
    ents = [(0, 1, "PER", "A"), (303, 304, "LOC", "O"), (305, 306, "PER", "G")]
    starts = [i % 3 == 0 and i < 306 for i in range(len(words))]
    predicted, gold = (make_doc(blank.vocab, words, sent_starts=starts) for _ in range(2))
    for doc in (predicted, gold):
        doc.set_ents([Span(doc, *ent[:3], kb_id=ent[3]) for ent in ents])
    predicted._.relations = [(*predicted.ents[1:], "lost", 0.75)]
    if facts:
        gold._.facts = [("A", "O", "left"), ("O", "G", "lost")]
    else:
        gold._.relations = [(*gold.ents[:2], "left"), (*gold.ents[1:], "lost")]
    example = Example(predicted, gold)
    found = find_errors(match_example(example), TypeTranslator({}), "none")
    metrics = {**summarise_errors(errors := list(found), 2), "entities": "gold", "match": "exact"}
    write_report(tmp_path / "errors.html", [example], [errors], metrics)
    pictures = re.findall("(?s)<svg.*?</svg>", (tmp_path / "errors.html").read_text("utf8"))
    texts = [" ".join(re.findall(">([^<>]*)</text>", picture)) for picture in pictures]
    assert len(texts) == 2 and all("Ada left . … Oslo lost Gus ." in text for text in texts)
    titles = [set(re.findall("<title>(.*?)</title>", picture)) for picture in pictures]
    assert titles[0] == {"Ada → left → Oslo (1.00)", "Oslo → lost → Gus (1.00)"}
    assert titles[1] == {"Oslo → lost → Gus (0.75)"}
