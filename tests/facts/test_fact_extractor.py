"""A fact_extractor that `train` made from PubTator, with every command."""

import csv
import pickle
import re

import numpy
import pytest
import spacy
import srsly
from spacy.tokens import Doc, Span
from typer.testing import CliRunner

from spacy_relshift import build_graph
from spacy_relshift.cli import app
from spacy_relshift.corpus.annotations import read_labelled
from spacy_relshift.corpus.reader import make_example
from spacy_relshift.pipeline.pairing.entities import REACH, build_entity_pairs
from spacy_relshift.pipeline.suggester import PairSuggester
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.train.command import train
from tests.facts.fact_util import keys, make_pubtator
from tests.models.encoder_util import assert_gradient, save_tiny_transformer
from tests.util import score_table

pytestmark = pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
TEXT = "A case after heparin overdose. We gave lithium for rash."
TEXT += " Then nausea developed. The nausea faded."


def relshift(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, (result.output, result.exception)
    return result.output


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("facts")
    (folder / "train.txt").write_text(make_pubtator(60))
    (folder / "test.txt").write_text(make_pubtator(12, seed=1))
    (folder / "names.csv").write_text("ID;Name;Synonyms\nD77;aspirin;ASA|Bayer\n")
    options = "--preset", "fast", "--steps", 90, "--names", folder / "names.csv"
    assert "Level: facts" in relshift("train", folder / "train.txt", folder / "model", *options)
    return folder


@pytest.fixture
def nlp(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return spacy.load("model")


def test_it_finds_facts_across_sentences_with_ids_and_evidence(nlp):
    doc = nlp(TEXT)
    assert keys(doc) == [("D1", "CID", "D14")]
    evidence = doc._.facts[0].evidence
    assert [(head.text, tail.text) for head, tail in evidence] == [("heparin", "nausea")] * 2
    assert [(r.head, r.tail) for r in doc._.relations] == [tuple(evidence[0])]
    assert nlp("")._.facts == () and keys(nlp("Nothing but heparin.")) == []
    assert list(build_graph([doc, nlp(TEXT)]).edges()) == [("D1", "D14")]


def test_given_ids_are_kept_and_the_others_are_linked_or_marked(nlp):
    doc = nlp.make_doc(TEXT.replace("heparin", "aspirin").replace("lithium", "zeta"))
    ents = [
        (3, "Chemical", ""),
        (8, "Chemical", ""),
        (10, "Disease", "-1"),
        (13, "Disease", "A|B"),
        (17, "Disease", ""),
    ]
    doc.ents = [Span(doc, i, i + 1, label, kb_id=kb_id) for i, label, kb_id in ents]
    doc = nlp(doc)
    assert [span.kb_id_ for span in doc.ents] == ["D77", "unlinked:zeta", "D15", "A|B", "A|B"]
    assert sorted(keys(doc)) == [("D77", "CID", "A"), ("D77", "CID", "B")]
    again = Doc(nlp.vocab).from_json(doc.to_json(["relation_candidates"]))
    assert sorted(keys(nlp.get_pipe("label_shift_adjuster")(again))) == sorted(keys(doc))


def test_a_saved_model_weighs_the_precedents_of_ids(nlp):
    before = score_table([nlp(TEXT)])
    nlp.get_pipe("relation_extractor").pairing.state["precedents"]["seen"]["D14"] += 10**12
    assert numpy.sum(score_table([nlp(TEXT)]), axis=0)[1] < numpy.sum(before, axis=0)[1] - 0.1


def test_the_same_in_any_batch_or_copy_and_the_adjuster_decides_afresh(nlp):
    texts = [doc.text for doc in read_labelled("test.txt", nlp)]
    expected = score_table(nlp.pipe(texts))
    for docs in (
        map(nlp, texts),
        pickle.loads(pickle.dumps(nlp)).pipe(texts),
        nlp.pipe(texts, n_process=2),
    ):
        numpy.testing.assert_allclose(score_table(docs), expected, atol=1e-4)
    adjuster = nlp.get_pipe("label_shift_adjuster")
    doc = nlp(TEXT)
    assert len(adjuster.configure(min_score=0.0)(doc)._.facts) == 4
    assert adjuster.configure(min_score=1.0)(doc)._.facts == ()


def test_evaluate_calibrate_inspect_and_sample_count_facts(nlp, folder):
    for entities in ("gold", "predicted"):
        scores = evaluate(nlp, "test.txt", entities=entities)
        assert (scores["rel_adjusted_micro_f"], scores["support"]) == (1, {"CID": 12})
    (folder / "odd.txt").write_text(
        make_pubtator(12, 1).replace("D1\n", "X\n").replace("\tD1\t", "\tX\t") + "11\tCID\tQ\tR\n"
    )
    scores = evaluate(nlp, "odd.txt", report=folder / "errors.html")
    assert {e["cause"] for e in scores["errors"]} == {"not linked", "entity missed", "spurious"}
    assert scores["typed_micro_f"] == pytest.approx(scores["rel_adjusted_micro_f"])
    assert "heparin (Chemical, X)" in (folder / "errors.html").read_text()
    printed = relshift("calibrate", "model", "test.txt", "calibrated", "--method", "refit")
    assert "12 documents, 48 candidate pairs, 12 relations" in printed
    assert keys(spacy.load("calibrated")(TEXT)) == [("D1", "CID", "D14")]
    assert "no mention has" in relshift("inspect", "odd.txt", "train.txt")
    assert "Drew 5 of 12 documents" in relshift(
        "sample", "model", "test.txt", "drawn.jsonl", "-n", 5
    )
    assert evaluate(nlp, "drawn.jsonl")["support"] == {"CID": 5}
    (folder / "one.txt").write_text("A case after heparin overdose, then nausea developed.\n")
    assert "Drew 1 of 1 sentences" in relshift("sample", "model", "one.txt", "drawn.html")


def test_ids_that_are_local_to_a_document_are_matched_by_their_mentions(nlp, folder):
    blocks = enumerate(make_pubtator(12, 1).strip().split("\n\n"))
    local = "\n\n".join(re.sub(r"\tD(?=\d)", f"\t{number}#", block) for number, block in blocks)
    (folder / "local.txt").write_text(local + "\n")
    for entities in ("gold", "predicted"):
        assert evaluate(nlp, "local.txt", entities=entities)["rel_adjusted_micro_f"] == 1
    relshift("calibrate", "model", "local.txt", "local", "--method", "refit")
    assert keys(spacy.load("local")(TEXT)) == [("D1", "CID", "D14")]
    (folder / "turned.txt").write_text(re.sub(r"CID\t(.+)\t(.+)", r"CID\t\2\t\1", local) + "\n")
    errors = evaluate(nlp, "turned.txt")["errors"]
    assert [(error["cause"], error["count"]) for error in errors] == [("wrong direction", 12)]


@pytest.mark.parametrize("n_labels, weight", [(1, 5), (20, 1)])
def test_many_labels_do_not_swamp_the_start_of_training(nlp, n_labels, weight):
    docs = list(read_labelled("test.txt", nlp))
    for doc in docs:
        doc._.facts = [(f.head, f.tail, f"R{i}") for f in doc._.facts for i in range(n_labels)]
    fresh = spacy.blank("en")
    extractor = fresh.add_pipe("fact_extractor")
    fresh.initialize(lambda: [make_example(fresh, doc, gold_entities=False) for doc in docs])
    scores = extractor.predict(docs)[1]
    assert extractor.pairing.state["loss_weight"] == weight
    assert scores[:, 1:].sum(axis=1).mean() == pytest.approx(0.14, abs=0.03)


def test_extract_and_graph_go_by_ids_through_jsonl_or_a_cleaned_table(nlp, folder):
    assert "Saved 12 facts" in relshift("extract", "model", "test.txt", "found.jsonl")
    (fact,) = next(srsly.read_jsonl("found.jsonl"))["facts"]
    assert fact["head_name"] in fact["sentences"][0] and fact["head"].startswith("D")
    relshift("extract", "model", "test.txt", "found.csv")
    with open("found.csv", newline="") as file:
        rows = list(csv.reader(file))
    with open("cleaned.csv", "w", newline="") as file:
        german = [[*row[:4], row[4].replace(".", ","), *row[5:]] for row in rows[1:]]
        csv.writer(file, delimiter=";").writerows(
            [["My facts"], [c.title() for c in rows[0]], [], *german]
        )

    def merge(source):
        relshift("graph", source, "graph.csv")
        with open("graph.csv", newline="") as file:
            return [
                [v for k, v in row.items() if k not in ("confidence", "evidence", "doc_ids")]
                for row in csv.DictReader(file)
            ]

    assert merge("found.jsonl") == merge("cleaned.csv") != []


def test_supervise_labels_documents_from_a_table_of_ids(nlp, folder):
    (folder / "kb.csv").write_text("head_id,relation,tail_id\nD1,CID,D14\nD1,CID,D12\nD9,CID,D14\n")
    relshift("supervise", "train.txt", "kb.csv", "distant.jsonl", "--facts")
    for doc in read_labelled("distant.jsonl", nlp):
        ids = {span.kb_id_ for span in doc.ents}
        assert sorted(keys(doc)) == [("D1", "CID", t) for t in ("D12", "D14") if {"D1", t} <= ids]


def test_a_model_of_mentions_is_scored_on_facts_by_the_ids_of_its_entities(nlp, model_path):
    assert evaluate(model_path, "test.txt")["level"] == "facts"


def test_the_heads_gradient(nlp):
    extractor = nlp.get_pipe("relation_extractor")
    reading, candidates, _ = extractor._read([nlp(TEXT)])
    head, inputs = (
        extractor.model.get_ref("pairs"),
        (reading.tokens.copy(), candidates.batch),
    )
    for layer in head.layers:
        layer.attrs["dropout_rate"] = 0.0
    output, backprop = head.begin_update(inputs)
    assert_gradient(
        lambda: head.predict(inputs).sum(), inputs[0], backprop(numpy.ones_like(output))
    )


def test_the_pairs_of_mentions_that_are_read_are_bounded(blank):
    doc = Doc(blank.vocab, words=["a"] * 6000)
    mentions = [Span(doc, i, i + 1, "X", kb_id=str(i % 30)) for i in range(0, 6000, 3)]
    batch = build_entity_pairs().find([doc], PairSuggester(**REACH), arguments=[mentions]).batch
    assert (len(batch.pairs), len(batch.mention_pairs)) == (90, 90 * 24)


@pytest.mark.slow
def test_the_accurate_preset_reads_past_its_window(folder, tmp_path):
    encoder = str(save_tiny_transformer(tmp_path / "encoder"))
    train(folder / "test.txt", tmp_path / "model", encoder=encoder, steps=6)
    nlp = spacy.load(tmp_path / "model")
    doc = nlp.make_doc("so " * 700 + "heparin gave nausea")
    doc.ents = [Span(doc, 700, 701, "Chemical"), Span(doc, 702, 703, "Disease")]
    (candidate,) = nlp(doc)._.relation_candidates
    assert (candidate.head.kb_id_, candidate.tail.kb_id_) == ("D1", "D14")
