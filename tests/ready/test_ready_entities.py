"""The ready model as a source of entities."""

import pickle

import numpy
import pytest
import spacy
import srsly

from spacy_relshift.assembly.finders import make_entity_finder, name_ready_types
from spacy_relshift.assembly.pipelines import load_pipeline
from spacy_relshift.coref.linker import Linker
from spacy_relshift.entities.roles import get_entity_finders, get_extractors
from spacy_relshift.teachers.schema import read_schema
from spacy_relshift.workflows import zero_shot as workflow
from spacy_relshift.workflows.supervise import supervise
from tests.util import make_doc, triples

TEXT = "Mary Shelley wrote Frankenstein. Shelley died in London. Sony makes the PlayStation."
TRUE = {
    "Mary Shelley is the creator of Frankenstein.",
    "Shelley died in London.",
    "Sony makes PlayStation.",
    "Vexa makes Zork.",
    "Vexa makes Emma.",
}


def ask(questions, *limits, **options):
    return numpy.array([6.0 if q.hypothesis in TRUE else -6.0 for q in questions])


def list_entities(doc):
    return [(span.text, span.label_) for span in doc.ents]


@pytest.fixture
def teacher(nlp):
    """The ready model before a zero-shot extractor that agrees to the sentences in TRUE."""
    made = make_entity_finder(nlp, keep_tags=False)
    name_ready_types(made, read_schema("general"))
    config = {"relations": "general", "grouping": workflow.RESOLVER}
    made.add_pipe("zero_shot_relation_extractor", config=config)._ask = ask
    return made


def test_it_gives_entities_with_ids_and_scores_no_pair(nlp, monkeypatch):
    monkeypatch.setattr(nlp.get_pipe("relation_extractor").model.get_ref("pairs"), "_func", None)
    finder = make_entity_finder(nlp)
    empty, doc = finder.pipe(["", TEXT])
    assert not get_extractors(finder) and not empty.ents
    assert not doc._.relations and not doc._.facts and not doc._.relation_candidates
    people = [span.kb_id_ for span in doc.ents if span.label_ == "PERSON"]
    assert people == ["unlinked:Mary Shelley"] * 2


def test_a_mention_takes_the_name_that_its_relation_has_for_its_type(teacher):
    doc = teacher(TEXT)
    assert [(rel.label, rel.tail.label_) for rel in doc._.relations] == [
        ("created", "WORK_OF_ART"),
        ("died_in", "GPE"),
        ("makes", "PRODUCT"),
    ]
    first = list_entities(doc), triples(doc), len(doc._.relation_candidates)
    assert ("Frankenstein", "WORK_OF_ART") in first[0]
    assert (list_entities(teacher(doc)), triples(doc), len(doc._.relation_candidates)) == first


def test_given_entities_win_and_their_types_are_exact(teacher):
    given = [(0, 1, "ORG"), (2, 3, "PRODUCT"), (4, 5, "WORK_OF_ART")]
    doc = teacher(make_doc(teacher.vocab, "Vexa makes Zork and Emma in London", given))
    assert [(span.start, span.end, span.label_) for span in doc.ents] == given
    assert triples(doc) == [("Vexa", "makes", "Zork")]


def test_it_stands_beside_a_table_of_terms(nlp, tmp_path):
    (terms := tmp_path / "terms.csv").write_text("name,type,id\nFrankenstein,Novel,Q1\n")
    doc = make_entity_finder([terms, nlp])(TEXT)
    assert [(span.label_, span.kb_id_) for span in doc.ents[:2]] == [
        ("PERSON", "unlinked:Mary Shelley"),
        ("Novel", "Q1"),
    ]


def test_a_loaded_schema_names_its_types_too(nlp):
    made = spacy.blank("en")
    born = {"says": "{head} was born in {tail}.", "head": "Person", "tail": "City"}
    made.add_pipe("zero_shot_relation_extractor", config={"relations": {"born_in": born}})
    doc = load_pipeline(made, nlp)(TEXT, disable=get_extractors(made))
    assert {("Shelley", "Person"), ("London", "City"), ("Sony", "ORG")} < {*list_entities(doc)}


@pytest.mark.parametrize(
    ("tail", "options"), [("Drug", {}), ("GPE", {"lang": "xx"}), ("GPE", {"llm": "m"})]
)
def test_zero_shot_goes_without_it_where_it_does_not_fit(tmp_path, entailment, tail, options):
    srsly.write_yaml(tmp_path / "s.yml", {"a": {"says": "{head} is in {tail}.", "tail": tail}})
    options = options if "llm" in options else {**options, "encoder": entailment}
    made = workflow.zero_shot(tmp_path / "s.yml", tmp_path / "model", **options)
    assert get_entity_finders(made) == ["llm_relation_extractor"] * ("llm" in options)


@pytest.mark.slow
@pytest.mark.heavy
def test_zero_shot_takes_it_by_default_and_saves_it_whole(nlp, tmp_path, entailment, monkeypatch):
    made = workflow.zero_shot("general", tmp_path / "model", encoder=entailment)
    expected = list_entities(made(TEXT))
    assert ("London", "GPE") in expected
    monkeypatch.setattr("spacy_relshift.models.transformer.loading._load", None)
    loaded = spacy.load(tmp_path / "model")
    assert list_entities(pickle.loads(pickle.dumps(loaded))(TEXT)) == expected
    assert any("deberta" in source["name"] for source in loaded.meta["sources"])


@pytest.mark.parametrize("facts", [False, True])
def test_supervise_finds_its_entities_in_a_table_with_ids(nlp, tmp_path, monkeypatch, facts):
    monkeypatch.setattr("spacy_relshift.workflows.supervise.write_pipeline", lambda *_: None)
    paths = [tmp_path / name for name in ("texts.txt", "facts.csv", "out.spacy")]
    paths[0].write_text(TEXT)
    paths[1].write_text("head,relation,tail,head_id,tail_id\nMary Shelley,died_in,London,Q1,Q2\n")
    assert supervise(*paths, entities_from=nlp, facts=facts).facts_found == {"died_in": 1}


def test_a_linker_after_it_links_all_the_names_of_an_entity(teacher):
    (linker := Linker()).learn([("Mary Shelley", "", "Q1")])
    teacher.get_pipe("zero_shot_relation_extractor").grouping = linker
    assert [span.kb_id_ for span in teacher(TEXT).ents if span.label_ == "PERSON"] == ["Q1"] * 2
