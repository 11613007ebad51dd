"""`relshift zero-shot` and `relshift distil`."""

import importlib
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.language import Language
from typer.testing import CliRunner

from spacy_relshift import Relation, RelshiftError, RelshiftWarning
from spacy_relshift.cli import app
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.corpus.records import Entity, Record
from spacy_relshift.workflows.distil import distil
from spacy_relshift.workflows.distil.store import find_store
from spacy_relshift.workflows.distil.teacher import label_texts
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.zero_shot import zero_shot
from tests.util import SCHEMA, make_docs, small_batches, triples

pytestmark = pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
SEEN = []


@Language.component("test_teacher")
def teach(doc):
    """Sets only doc._.relations, and says nothing of it."""
    SEEN.append(doc.text)
    if "stop" in doc.text:
        raise KeyboardInterrupt
    doc._.relations = [Relation(*doc.ents[:2], "near", 7.0)] if len(doc.ents) > 1 else []
    return doc


@Language.component("test_no_acme")
def drop_acme(doc):
    doc._.relations = [r for r in doc._.relations if r.tail.text != "Acme"]
    return doc


def relshift(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, (result.output, result.exception)
    return result.output


@pytest.fixture
def files(tmp_path, monkeypatch, blank):
    monkeypatch.chdir(tmp_path)
    srsly.write_yaml("schema.yml", SCHEMA)
    write_corpus(docs := make_docs(blank.vocab, 120), "gold.jsonl")
    (tmp_path / "texts.txt").write_text("\n".join(doc.text for doc in docs))
    return tmp_path


@small_batches()
def test_from_descriptions_to_facts_with_every_command(files, entailment, text_model_path):
    options = "--encoder", entailment, "--entities-from", text_model_path
    relshift("zero-shot", "schema.yml", "teacher", *options)
    assert "Saved 100 relations" in relshift("extract", "teacher", "texts.txt", "found.jsonl")
    relshift("graph", "found.jsonl", "facts.csv")
    relshift("sample", "teacher", "texts.txt", "sample.jsonl")
    relshift("calibrate", "teacher", "gold.jsonl", "calibrated")
    assert evaluate("calibrated", "gold.jsonl")["rel_adjusted_micro_f"] == 1

    printed = relshift(
        "distil", "teacher", "texts.txt", "student", "--steps", 150, "--preset", "fast"
    )
    assert "100.0 F1 for relations" in printed and "Words a second: teacher" in printed
    student = spacy.load("student")
    assert triples(student("Chen works for Vexa .")) == [("Chen", "works_for", "Vexa")]
    assert not student.meta.get("performance")
    options = {"labelled": "gold.jsonl", "sample": "gold.jsonl", "steps": 6}
    with pytest.raises(RelshiftError, match="no texts that are not in"):
        distil("teacher", "texts.txt", "second", preset="fast", **options)
    texts = set((files / "texts.txt").read_text().splitlines())
    assert distil("teacher", "texts.txt", "second", steps=6, preset="fast").n_stored == len(texts)


def test_a_type_that_the_recogniser_never_gives_stops_it_early(files, text_model_path):
    srsly.write_yaml("typo.yml", {"a": {"says": "{head} x {tail}", "head": "PERR"}})
    with pytest.raises(RelshiftError, match=r"type 'PERR'.*Did you mean 'PER'"):
        zero_shot("typo.yml", "model", entities_from=text_model_path, encoder="never fetched")


def test_verifying_keeps_the_model_and_can_be_calibrated(files, entailment, text_model_path):
    relshift("calibrate", text_model_path, "gold.jsonl", "calibrated", "--method", "refit")
    with pytest.warns(RelshiftWarning, match=r"calibration .* is dropped"):
        nlp = zero_shot("schema.yml", "verified", verify="calibrated", encoder=entailment)
    assert nlp.pipe_names[-3:] == [
        "relation_extractor",
        "relation_verifier",
        "label_shift_adjuster",
    ]
    assert not nlp.get_pipe("relation_extractor").is_refitted
    relshift("calibrate", "verified", "gold.jsonl", "again", "--method", "refit")
    for entities in ("gold", "predicted"):
        assert evaluate("again", "gold.jsonl", entities=entities)["rel_adjusted_micro_f"] == 1
    srsly.write_yaml("other.yml", {"Born": "{head} x {tail}"})
    with pytest.raises(RelshiftError, match=r"no label 'Born'. Did you mean 'born_in'"):
        zero_shot("other.yml", "other", verify=text_model_path)


def test_a_killed_run_resumes_and_given_entities_are_kept(tmp_path, text_model_path):
    teacher = spacy.load(text_model_path, exclude=["relation_extractor"])
    teacher.add_pipe("test_teacher")
    store = find_store(teacher, tmp_path, saved=False)
    records = [Record(f"Ada met Gus {n}") for n in range(70)]
    with pytest.raises(KeyboardInterrupt):
        label_texts(teacher, [*records, Record("stop")], store)
    with store.open("a") as file:
        file.write('{"key": "cut sh')
    SEEN.clear()
    own = Record("Ada met Gus", [Entity(0, 3, "A"), Entity(4, 7, "B")])
    lessons, n_stored = label_texts(teacher, [*records, own, own], store)
    assert (n_stored, len(SEEN), len(lessons)) == (64, 7, 71)
    (relation,) = lessons[-1].to_doc(teacher, soft=True)._.relations
    assert (relation.tail.text, relation.score) == ("met", 1)
    assert label_texts(teacher, [*records, own], store)[1] == 71
    teacher.get_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Zed"}])
    assert find_store(teacher, tmp_path, saved=False) != store


def test_near_misses_are_taught_but_not_what_a_later_rule_removed(tmp_path, text_model_path):
    teacher = spacy.load(text_model_path)
    teacher.add_pipe("label_shift_adjuster", config={"min_score": 1.0})
    records = [Record("Gus works for Acme .")]
    (lesson,), _ = label_texts(teacher, records, tmp_path / "strict")
    assert lesson.decided == [] and lesson.record.relations[0].scores["works_for"] > 0.5
    teacher.get_pipe("label_shift_adjuster").configure(min_score=None)
    teacher.add_pipe("test_no_acme")
    (lesson,), _ = label_texts(teacher, records, tmp_path / "filtered")
    assert (0, 1) not in [link[:2] for link in lesson.record.relations]


@small_batches()
@pytest.mark.heavy
def test_gold_data_is_mixed_in_and_a_sample_calibrates(files, text_model_path, blank):
    wed = [("PER wed PER .", [(0, 1, "wed")])]
    write_corpus(make_docs(blank.vocab, 20, templates=wed), "wed.jsonl")
    result = distil(
        text_model_path,
        "texts.txt",
        "out",
        labelled="wed.jsonl",
        sample="gold.jsonl",
        steps=90,
        preset="fast",
    )
    assert spacy.load("out").get_pipe("relation_extractor").labels == (
        "born_in",
        "wed",
        "works_for",
    )
    assert result.adjuster.report["n_sentences"] > 100


def test_a_teacher_with_nothing_to_teach_says_why(files, model_path, text_model_path):
    with pytest.raises(RelshiftError, match="The teacher finds no entities"):
        distil(model_path, "texts.txt", "out", preset="fast")
    (files / "dull.txt").write_text("Nothing here.\n" * 100)
    with pytest.raises(RelshiftError, match="found no relation"):
        distil(text_model_path, "dull.txt", "out", preset="fast")


def test_too_little_text_is_refused_before_the_teacher_is_asked(files, text_model_path):
    teacher = spacy.load(text_model_path, exclude=["relation_extractor"])
    teacher.add_pipe("test_teacher")
    (files / "few.txt").write_text("Ada met Gus .\n" * 40)
    SEEN.clear()
    with pytest.raises(RelshiftError, match=r"too little text: 40 .* can be used as it is"):
        distil(teacher, "few.txt", "out", preset="fast")
    assert not SEEN and not (files / "out").exists()


def test_a_student_that_disagrees_with_its_teacher_is_no_success(
    files, text_model_path, monkeypatch
):
    monkeypatch.setattr("spacy_relshift.workflows.train.plan._MIN_STEPS", 6)
    monkeypatch.setattr("spacy_relshift.workflows.train.plan._WORDS", 10**9)
    with pytest.raises(RelshiftError, match=r"agrees with its teacher at only .* not saved"):
        distil(text_model_path, "texts.txt", "out", preset="fast")
    assert not (files / "out").exists()


@Language.component("test_reads_a_file")
def read_label(doc):
    label = Path("label.txt").read_text()
    doc._.relations = [Relation(*doc.ents[:2], label)] if len(doc.ents) > 1 else []
    return doc


@pytest.mark.heavy
def test_labels_are_kept_only_while_the_teacher_would_give_them(
    files, text_model_path, monkeypatch
):
    teacher = spacy.load(text_model_path, exclude=["relation_extractor"])
    teacher.add_pipe("test_reads_a_file")
    teacher.to_disk("teacher")

    def run(label):
        (files / "label.txt").write_text(label)
        n_stored = distil("teacher", "texts.txt", "out", steps=2, preset="fast").n_stored
        return n_stored > 0, spacy.load("out").get_pipe("relation_extractor").labels

    assert [run(label) for label in "aab"] == [(False, ("a",)), (True, ("a",)), (False, ("b",))]
    monkeypatch.syspath_prepend(files)
    (files / "teachers_helper.py").write_text("LIMIT = 1")
    importlib.import_module("teachers_helper")
    store = find_store(teacher, files, saved=False)
    (files / "teachers_helper.py").write_text("LIMIT = 2")
    assert find_store(teacher, files, saved=False) != store
