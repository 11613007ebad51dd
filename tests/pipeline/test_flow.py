"""Where mentions come from, how they are grouped, and what a second run does."""

import pickle

import numpy
import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span
from spacy.util import registry

from spacy_relshift.assembly.finders import add_entity_adapter, add_entity_finder
from spacy_relshift.entities.adapter import EntityAdapter
from tests.util import NAMES, ROOT, SCHEMA, make_doc, make_docs, score_table, triples

STORED = ROOT / "tests/stored/1862191"
TEXT = "Ada was born in Oslo ."


@registry.misc("test.Initials.v1")
def make_initials():
    return lambda doc, spans: [Span(doc, s.start, s.end, s.label, kb_id=s.text[0]) for s in spans]


def load_joint():
    return spacy.load(STORED / "joint/pipeline")


def add_ruler(nlp, patterns, factory="entity_ruler"):
    config = {"annotate_ents": True} if factory == "span_ruler" else {}
    nlp.add_pipe(factory, first=True, config=config).add_patterns(patterns)
    return nlp


def entities(doc):
    return [(span.text, span.label_) for span in doc.ents]


@pytest.fixture(scope="module")
def texts():
    return [doc.text for doc in make_docs(spacy.blank("en").vocab, 12, seed=3)]


@pytest.mark.parametrize("factory", ["entity_ruler", "span_ruler", "future_entity_ruler"])
def test_a_ruler_that_matches_nothing_changes_nothing(texts, factory):
    expected = list(load_joint().pipe(texts))
    found = list(add_ruler(load_joint(), [{"label": "X", "pattern": "zzz"}], factory).pipe(texts))
    assert list(map(triples, found)) == list(map(triples, expected)) and any(map(triples, found))
    assert score_table(found) == score_table(expected)


def test_a_rulers_entities_are_kept_and_the_rest_are_found_in_any_copy(tmp_path):
    nlp = add_ruler(load_joint(), [{"label": "LOC", "pattern": "in Oslo", "id": "Q585"}])
    nlp.to_disk(tmp_path)
    sourced = add_ruler(spacy.blank(nlp.lang), nlp.get_pipe("entity_ruler").patterns)
    sourced.add_pipe("joint_extractor", source=load_joint())
    docs = [
        other(TEXT) for other in (spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp)), sourced)
    ]
    for doc in (*docs, nlp(nlp.make_doc(TEXT)), *nlp.pipe([TEXT], n_process=2)):
        assert entities(doc) == [("Ada", "PER"), ("in Oslo", "LOC")]
        assert doc.ents[1].id_ == "Q585" and doc._.relation_candidates


@pytest.mark.parametrize("given", [[], [(4, 5, "LOC")]])
def test_a_doc_that_arrives_with_entities_uses_just_those(given):
    nlp = add_ruler(load_joint(), [{"label": "LOC", "pattern": "Oslo"}])
    nlp.add_pipe("relshift_layout", first=True)
    doc = nlp(make_doc(nlp.vocab, TEXT, given))
    assert entities(doc) == [("Oslo", "LOC")]
    assert all(key[0] == "._." for key in doc.user_data)


def test_an_entity_that_no_rule_matches_came_with_the_doc():
    nlp = add_ruler(load_joint(), [{"label": "LOC", "pattern": "in Oslo"}])
    doc = nlp(make_doc(nlp.vocab, TEXT, [(2, 3, "LOC")]))
    assert entities(doc) == [("born", "LOC"), ("in Oslo", "LOC")]
    nlp.add_pipe("merge_entities", after="entity_ruler")
    assert entities(nlp(TEXT))[0] == ("Ada", "PER")


def test_a_stored_pipeline_gets_the_setting_and_the_config_overrides_it(tmp_path):
    stored = spacy.load(ROOT / "tests/stored/9f06bf2/borrowed/pipeline")
    assert stored.get_pipe("relation_extractor").cfg["mentions"] == "given"
    add_entity_finder(
        nlp := load_joint(), add_ruler(spacy.blank("xx"), [{"label": "X", "pattern": "z"}])
    )
    assert nlp.config["components"]["joint_extractor"]["mentions"] == "given"
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path, config={"components.joint_extractor.mentions": "auto"})
    assert entities(nlp(TEXT)) == [("Ada", "PER"), ("Oslo", "LOC")]


def test_borrowed_rules_take_the_place_of_the_models_own(tmp_path):
    nlp = load_joint()
    add_entity_finder(nlp, add_ruler(spacy.blank("xx"), [{"label": "LOC", "pattern": "Oslo"}]))
    nlp.to_disk(tmp_path)
    assert entities(spacy.load(tmp_path)(TEXT)) == [("Oslo", "LOC")]


@pytest.mark.parametrize("name", ["joint", "facts", "refitted", "adapted"])
def test_running_twice_equals_running_once(name):
    nlp = spacy.load(STORED / name / "pipeline")
    answers = spacy.util.srsly.read_jsonl(STORED / name / "answers.jsonl")
    docs = list(nlp.pipe(answer["text"] for answer in answers))
    once = score_table(docs), list(map(triples, docs)), list(map(entities, docs))
    saved = DocBin(docs=docs, store_user_data=True).to_bytes()
    for again in (docs, docs, DocBin().from_bytes(saved).get_docs(nlp.vocab)):
        again = list(nlp.pipe(again))
        assert (list(map(triples, again)), list(map(entities, again))) == once[1:]
        numpy.testing.assert_allclose(score_table(again), once[0], atol=1e-5)


def test_joined_docs_keep_the_doubt_about_their_entities(texts):
    nlp = load_joint()
    docs = list(nlp.pipe(texts))
    again = nlp(Doc.from_docs(docs))
    numpy.testing.assert_allclose(score_table([again]), score_table(docs), atol=1e-4)


def test_an_adapter_keeps_entities_that_come_with_the_users_types():
    nlp, adapter = (
        add_ruler(spacy.blank("en"), [{"label": "GPE", "pattern": "Oslo"}]),
        EntityAdapter(),
    )
    adapter.types = {"PERSON": "PER", "GPE": "LOC", "*": None}
    add_entity_adapter(nlp, adapter)
    doc = nlp(make_doc(nlp.vocab, TEXT, [(0, 1, "PER"), (2, 3, "DATE")]))
    assert entities(doc) == [("Ada", "PER"), ("Oslo", "LOC")]


@pytest.mark.parametrize("kind", ["relation", "joint", "zero_shot"])
def test_every_extractor_takes_a_registered_grouping(kind, text_model_path, entailment, tmp_path):
    grouping = {"grouping": {"@misc": "test.Initials.v1"}}
    if kind == "zero_shot":
        nlp = add_ruler(spacy.blank("en"), [{"label": k, "pattern": NAMES[k][0]} for k in NAMES])
        config = {"relations": SCHEMA, "encoder": entailment, **grouping}
        nlp.add_pipe("zero_shot_relation_extractor", config=config)
    else:
        path = text_model_path if kind == "relation" else STORED / "joint/pipeline"
        config = spacy.util.load_config(path / "config.cfg")
        config["components"][f"{kind}_extractor"].update(grouping)
        nlp = spacy.util.load_model_from_config(config).from_disk(path)
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)(TEXT)
    assert [span.kb_id_ for span in doc.ents] == ["A", "O"]
    assert [(r.head.kb_id_, r.tail.kb_id_) for r in doc._.relations] == [("A", "O")]


def test_the_linker_reads_the_types_that_entity_map_gives():
    nlp = spacy.load(STORED / "facts/pipeline")
    extractor = nlp.get_pipe("fact_extractor")
    extractor.entity_map = {"THEIRS": extractor.entity_labels[0]}
    extractor.add_names([("Zed", extractor.entity_labels[0], "Z1")])
    doc = nlp(make_doc(nlp.vocab, "Zed came", [(0, 1, "THEIRS")]))
    assert [(span.label_, span.kb_id_) for span in doc.ents] == [("THEIRS", "Z1")]


@pytest.mark.parametrize(("name", "constant"), [("zero_shot", "offset"), ("verified", "weight")])
def test_tuned_constants_are_saved_with_the_component(name, constant, tmp_path):
    pytest.importorskip("transformers", reason="needs the transformers extra")
    nlp = spacy.load(STORED / name / "pipeline")
    before = score_table([nlp(TEXT)])
    (pipe,) = (pipe for _, pipe in nlp.pipeline if hasattr(pipe, "tuning"))
    pipe.tuning = pipe.tuning._replace(**{constant: 0.1})
    nlp.to_disk(tmp_path)
    assert score_table([spacy.load(tmp_path)(TEXT)]) == score_table([nlp(TEXT)]) != before
