"""A model of facts with no linker, through the commands that take a pipeline of relations."""

import csv
import re
from pathlib import Path

import pytest
import spacy
import srsly

from spacy_relshift import build_graph, render, to_rows
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.integrations._graphs import GraphMaker
from spacy_relshift.workflows.calibrate import calibrate
from spacy_relshift.workflows.distil import distil
from spacy_relshift.workflows.evaluate.command import evaluate
from tests.facts.test_documents import TEXT, make_docs, name_facts, save_model
from tests.facts.test_fact_extractor import relshift
from tests.util import make_doc

pytestmark = pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
FACTS = {("Ada Vance", "born", "Lima"), ("Bo Quill", "born", "Oslo"), ("Bo Quill", "left", "Oslo")}
MENTIONS = [(0, 2, "PER"), (3, 5, "PER")]
MENTIONS += [(i, i + 1, "LOC" if i % 4 == 0 else "PER") for i in range(6, 18, 2)]


@pytest.fixture
def model(save_once, tmp_path, monkeypatch, blank):
    monkeypatch.chdir(tmp_path)
    Path("texts.txt").write_text("".join(f"{doc.text}\n" for doc in make_docs(blank, 40)))
    return save_once("documents", save_model)


def annotate(blank, text, mentions=MENTIONS):
    """Relations between mentions, which have no ids."""
    doc = make_doc(blank.vocab, text, mentions)
    pairs = zip(doc.ents[2::2], doc.ents[3::2], strict=True)
    doc._.relations = [(head, tail, doc[head.end].text) for head, tail in pairs]
    return doc


def count_errors(scores):
    return {error["cause"]: error["count"] for error in scores["errors"]}


@pytest.mark.parametrize("entities", ["gold", "predicted"])
def test_it_is_scored_on_relations_between_mentions_with_no_ids(model, blank, entities):
    repeating = annotate(blank, TEXT.replace("Quill left", "Quill born"))
    write_corpus([annotate(blank, TEXT), repeating], Path("gold.jsonl"))
    scores = evaluate(model, "gold.jsonl", entities=entities)
    assert (scores["rel_micro_f"], scores["errors"]) == (1, [])
    assert (scores["level"], scores["support"]) == ("relations", {"born": 4, "left": 1})


def test_its_errors_have_the_causes_that_those_of_relations_have(model, blank):
    wrong, wide = annotate(blank, TEXT), annotate(blank, TEXT, [*MENTIONS[:-1], (16, 18, "LOC")])
    _, lima, oslo = wrong._.relations
    wrong._.relations = [(lima.head, lima.tail, "left"), (oslo.tail, oslo.head, "born")]
    write_corpus([wrong], Path("wrong.jsonl"))
    write_corpus([wide], Path("wide.jsonl"))
    scores = evaluate(model, "wrong.jsonl", report=Path("errors.html"))
    assert count_errors(scores) == {"wrong label": 1, "wrong direction": 1, "spurious": 1}
    assert "Vance (PER) → left → Lima (LOC)" in Path("errors.html").read_text()
    assert count_errors(evaluate(model, "wide.jsonl")) == {"boundary": 1}
    assert evaluate(model, "wide.jsonl", match="overlap")["rel_micro_f"] == 1


def test_only_the_listed_pairs_count(model, blank):
    doc = annotate(blank, TEXT)
    doc._.relations, doc._.relation_pairs = doc._.relations[1:2], [doc.ents[4:6]]
    write_corpus([doc], Path("gold.jsonl"))
    scores = evaluate(model, "gold.jsonl")
    assert (scores["rel_micro_f"], scores["n_pairs"]) == (1, 1)


def test_unlinked_ids_in_gold_facts_need_not_be_spelled_as_its_own(model, blank):
    doc = annotate(blank, TEXT)
    doc._.relations, doc._.facts = [], [("unlinked:quill", "unlinked:oslo", "left")]
    write_corpus([doc], Path("gold.jsonl"))
    assert evaluate(model, "gold.jsonl")["rel_micro_r"] == 1


@pytest.mark.parametrize("method", ["auto", "refit"])
def test_it_is_calibrated_on_relations_between_mentions(model, blank, method):
    write_corpus([annotate(blank, doc.text) for doc in make_docs(blank, 10)], Path("gold.jsonl"))
    report = calibrate(model, "gold.jsonl", "fitted", method=method).report
    assert (report["unit"], report["refit"] or method == "auto") == ("sentences", True)
    assert report["n_sentences"] > 10
    assert set(name_facts(spacy.load("fitted")(TEXT))) == FACTS


@pytest.mark.parametrize("name", ["s.jsonl", "s.json --format label-studio", "s.csv", "s.html"])
def test_its_sample_is_sentences_with_relations(model, name):
    Path("texts.txt").write_text(TEXT.replace(" . ", " , ", 3) + "\n")
    printed = relshift("sample", model, "texts.txt", *name.split())
    assert "Drew 1 of 1 sentences" in printed
    n_relations = len(spacy.load(model)(Path("texts.txt").read_text().strip())._.relations)
    path = Path(name.split()[0])
    if path.suffix == ".html":
        assert '"facts"' not in path.read_text() and n_relations
        return
    if path.suffix == ".csv":
        rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
        related = {(r["head_id"], r["tail_id"]) for r in rows if r["label"] != "no_relation"}
        others = {(r["head_id"], r["tail_id"]) for r in rows if r["label"] == "no_relation"}
        assert others and others.isdisjoint(related)
        rows[-1]["checked_to_here"] = "x"
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    if path.suffix == ".json":
        tasks = srsly.read_json(path)
        srsly.write_json(path, [task | {"annotations": task["predictions"]} for task in tasks])
    scores = evaluate(model, path)
    assert (scores["rel_micro_f"], sum(scores["support"].values())) == (1, n_relations)


@pytest.mark.heavy
def test_a_student_learns_from_it_and_from_relations_between_mentions(model, blank):
    gold = [annotate(blank, doc.text) for doc in make_docs(blank, 20)]
    for doc in gold:
        doc._.relations = [*doc._.relations, (*doc.ents[:2], "met")]
    write_corpus(gold, Path("gold.jsonl"))
    lines = (f"{doc.text}\n" for doc in make_docs(blank, 150))
    Path("texts.txt").write_text("".join(lines))
    result = distil(model, "texts.txt", "student", labelled="gold.jsonl", steps=60, preset="fast")
    assert result.agreement["rel_adjusted_micro_f"] > 0.5
    assert spacy.load("student").get_pipe("relation_extractor").labels == ("born", "left", "met")


@pytest.mark.parametrize("name", ["found.csv", "found.jsonl", "found.spacy"])
def test_extract_and_graph_name_its_entities(model, name):
    Path("texts.txt").write_text(f"{TEXT}\n{TEXT}\n")
    relshift("extract", model, "texts.txt", name)
    relshift("graph", name, "graph.csv")
    rows = csv.DictReader(Path("graph.csv").read_text("utf-8-sig").splitlines())
    found = {(row["head"], row["label"], row["tail"]): row["count"] for row in rows}
    assert found == dict.fromkeys(FACTS, "2")


def test_rows_pictures_and_the_integrations_show_each_fact_once(model):
    nlp = spacy.load(model)
    doc = nlp(TEXT)
    assert {(row["head_name"], row["label"], row["tail_name"]) for row in to_rows(doc)} == FACTS
    (graph,) = GraphMaker(nlp, min_score=0.0, max_evidence=3)([TEXT], ["d"])
    assert {(head, edge["label"], tail) for head, tail, edge in graph.edges} == FACTS
    assert render(doc, changes=True) == render(doc)
    nlp.add_pipe("label_shift_adjuster").configure(min_score=1.0)
    picture = render(nlp(TEXT), changes=True)
    assert sorted(re.findall(r">− (\w+)<", picture)) == ["born", "born", "left"]


def test_a_symmetric_fact_is_one_edge_whichever_entity_comes_first(model):
    nlp = spacy.load(model)
    extractor = nlp.get_pipe("relation_extractor")
    extractor.cfg["symmetric_labels"] = ["born"]
    docs = [nlp(TEXT), nlp(TEXT)]
    turned = [(fact, fact.evidence[0]) for fact in docs[1]._.facts]
    docs[1]._.facts = [(f.tail, f.head, f.label, 1, [(at.tail, at.head)]) for f, at in turned]
    edges = [edge for *_, edge in build_graph(docs).edges(data=True) if edge["label"] == "born"]
    assert [edge["count"] for edge in edges] == [2, 2]
