"""A recogniser with other types and boundaries than the user's, in each command that takes one."""

import pytest
import spacy

from spacy_relshift import RelshiftWarning, build_graph
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.entities.adapter import EntityAdapter
from spacy_relshift.workflows.calibrate import calibrate
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.sample import sample
from spacy_relshift.workflows.supervise import supervise
from tests.util import NAMES, make_doc, make_docs, triples
from tests.workflows.extract_util import read_jsonl

THEIRS = {"PER": "PERSON", "LOC": "GPE", "ORG": "ORG"}


@pytest.fixture
def finder(tmp_path):
    nlp = spacy.blank("en")
    patterns = [(THEIRS[kind], name) for kind in NAMES for name in NAMES[kind]]
    patterns += [("ORG", "the Acme"), ("PERSON", "Gus's"), ("DATE", "today")]
    nlp.add_pipe("entity_ruler").add_patterns([{"label": k, "pattern": p} for k, p in patterns])
    nlp.to_disk(tmp_path / "finder")
    return tmp_path / "finder"


def test_a_habit_needs_more_evidence_for_it_than_against(blank):
    def pair(text, found, gold):
        return make_doc(blank.vocab, text, [found]), make_doc(blank.vocab, text, [gold]).ents

    trimmed = pair("the Acme 's", (0, 3, "ORG"), (1, 2, "Firm"))
    kept = pair("the Hague", (0, 2, "GPE"), (0, 2, "Place"))
    longer = pair("Dr Ada", (1, 2, "PERSON"), (0, 2, "Person"))
    adapter = EntityAdapter()
    adapter.fit([*[trimmed] * 2, *[kept] * 3, *[longer] * 2])
    adapter = EntityAdapter().from_bytes(adapter.to_bytes())
    doc = make_doc(blank.vocab, "Dr Gus at the Vexa 's desk", [(1, 2, "PERSON"), (3, 6, "ORG")])
    found = [(span.text, span.label_) for span in adapter(doc).ents]
    assert found == [("Dr Gus", "Person"), ("the Vexa", "Firm")]


def test_calibrate_works_the_map_out_and_saves_it(model_path, finder, blank, tmp_path):
    write_corpus(make_docs(blank.vocab, 30), data := tmp_path / "data.jsonl")
    result = calibrate(model_path, data, tmp_path / "model", entities_from=finder)
    assert result.adapter.types == {"GPE": "LOC", "PERSON": "PER"}
    assert evaluate(tmp_path / "model", data)["typed_micro_f"] == 1
    assert evaluate(tmp_path / "model", data, entities_from=finder)["typed_micro_f"] == 1


def test_sample_writes_the_models_own_types(model_path, finder, tmp_path):
    (texts := tmp_path / "texts.txt").write_text("today Ada was born in Oslo .")
    types = {"PERSON": "PER", "GPE": "LOC", "*": None}
    sample(model_path, texts, tmp_path / "s.jsonl", entities_from=finder, entity_map=types)
    (line,) = read_jsonl(tmp_path / "s.jsonl")
    assert [entity["label"] for entity in line["entities"]] == ["PER", "LOC"]
    assert line["relations"] == [{"head": 0, "tail": 1, "label": "born_in"}]


def test_supervise_matches_loosely_keeps_to_the_tables_types_and_lists_the_rest(
    finder, blank, tmp_path
):
    (texts := tmp_path / "texts.txt").write_text(
        "Ada joined the Acme today.\nGus's firm is Vexa.\nChen saw Oslo.\nDora likes Lima.\n"
    )
    (facts := tmp_path / "facts.csv").write_text(
        "head,relation,tail,head_type,tail_type\nAda,works_for,Acme,Person,Org\n"
        "Gus,works_for,The Vexa,Person,Org\nChen,born_in,Oslo,Person,Gpe\n"
        "Dora,works_for,Lima,Person,Org\nFarah,born_in,Quito,Person,Gpe\n"
    )
    missing = tmp_path / "missing.csv"
    result = supervise(texts, facts, tmp_path / "out.jsonl", entities_from=finder, missing=missing)
    docs = list(read_corpus(tmp_path / "out.jsonl", blank))
    assert [len(triples(doc)) for doc in docs] == [1, 1, 1, 0]
    assert {span.label_ for doc in docs for span in doc.ents} == {"Person", "Org", "Gpe"}
    assert result.missing == [("Dora", "works_for", "Lima"), ("Farah", "born_in", "Quito")]
    assert missing.read_text().split()[1:] == [",".join(fact) for fact in result.missing]
    assert [span.label_ for span in spacy.load(result.finder)("Ada today").ents] == ["Person"]


def test_a_graph_merges_names_in_the_same_way(blank):
    pytest.importorskip("networkx")
    docs = [
        make_doc(blank.vocab, "Ada 's the Acme", [(0, 2, "PER"), (2, 4, "ORG")], [(0, 1, "a")]),
        make_doc(blank.vocab, "Ada at Acme", [(0, 1, "PER"), (2, 3, "ORG")], [(0, 1, "a")]),
    ]
    for doc in docs:
        doc.user_data["id"] = "parts of one document"
    assert list(build_graph(docs).edges(data="count")) == [("PER:ada", "ORG:acme", 2)]


def test_a_sample_that_was_drawn_as_uncertain_is_excluded_and_not_for_calibration(
    text_model_path, blank, tmp_path
):
    docs = list({doc.text: doc for doc in make_docs(blank.vocab, 18)}.values())
    for doc in docs[:2]:
        doc.user_data["meta"] = {"sampling": "uncertain"}
    write_corpus(docs[:2], first := tmp_path / "1.jsonl")
    (texts := tmp_path / "texts.txt").write_text("\n".join(doc.text for doc in docs))
    again = sample(text_model_path, texts, tmp_path / "2.jsonl", size=99, exclude=[first])
    assert again.population == len(docs) - 2
    with pytest.warns(RelshiftWarning, match="not random: 2 of its sentences"):
        calibrate(text_model_path, first, tmp_path / "model")
