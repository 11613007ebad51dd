"""What `calibrate` and `distil --labelled` learn about a borrowed recogniser's entities."""

import pytest
import spacy
import srsly
from typer.testing import CliRunner

from spacy_relshift import Relation
from spacy_relshift.assembly.pipelines import load_pipeline
from spacy_relshift.cli import app
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.corpus.io.native import record_from_json
from spacy_relshift.corpus.records import record_to_doc
from spacy_relshift.entities.adapter import CALIBRATED
from spacy_relshift.evaluation.causes import CAUSES, Error, advise
from spacy_relshift.workflows.calibrate import calibrate
from spacy_relshift.workflows.distil import distil
from spacy_relshift.workflows.distil.fitting import fit_teacher
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.zero_shot import zero_shot
from tests.util import make_doc, triples

pytestmark = pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
PEOPLE, PLACES = ["Ada", "Chen", "Dora", "Farah", "Gus"], ["Oslo", "Lima", "Quito", "Accra"]
TEXT = "Senator Gus was born in Quito , Oslo today ."


@pytest.fixture(scope="module")
def described(entailment, tmp_path_factory):
    """A zero-shot pipeline whose recogniser leaves titles out, and finds dates."""
    folder, finder = tmp_path_factory.mktemp("described"), spacy.blank("en")
    names = {"PERSON": PEOPLE, "GPE": PLACES, "DATE": ["today"]}
    patterns = [{"label": label, "pattern": name} for label in names for name in names[label]]
    finder.add_pipe("entity_ruler").add_patterns(patterns)
    born = {"says": "{head} was born in {tail}.", "head": "PERSON", "tail": "GPE"}
    srsly.write_yaml(folder / "schema.yml", {"born_in": born})
    zero_shot(folder / "schema.yml", folder / "model", entities_from=finder, encoder=entailment)
    return folder / "model"


def annotate(blank, n, *, titled=True, joined=True, person=None):
    words = f"President {person or PEOPLE[n % 5]} was born in {PLACES[n % 4]} , Lima today ."
    ents = [(0 if titled else 1, 2, "Human"), (5, 8 if joined else 6, "Place")]
    return make_doc(
        blank.vocab, words, ents + [(7, 8, "Place")] * (not joined), [(0, 1, "born_in")]
    )


@pytest.fixture
def sample(blank, tmp_path):
    write_corpus([annotate(blank, n) for n in range(10)], tmp_path / "sample.jsonl")
    return tmp_path / "sample.jsonl"


def test_titles_joins_and_types_are_learned_saved_and_counted_in_the_gain(
    described, sample, tmp_path
):
    result = calibrate(described, sample, tmp_path / "model")
    assert result.adapter.types == {"PERSON": "Human", "GPE": "Place", "DATE": None}
    assert result.report["gain"] == 1 and result.advice is None
    doc = spacy.load(tmp_path / "model")(TEXT)
    assert [span.label_ for span in doc.ents] == ["Human", "Place"]
    assert triples(doc) == [("Senator Gus", "born_in", "Quito , Oslo")]
    for entities in ("gold", "predicted"):
        assert evaluate(tmp_path / "model", sample, entities=entities)["rel_adjusted_micro_f"] == 1


def test_the_entities_that_a_doc_brings_keep_their_edges(described, sample, tmp_path):
    calibrate(nlp := spacy.load(described), sample, tmp_path / "model")
    doc = nlp(make_doc(nlp.vocab, TEXT, [(1, 2, "Human"), (5, 6, "Place")]))
    assert ("Gus", "born_in", "Quito") in triples(doc)


def test_a_second_calibration_starts_from_the_recogniser(described, sample, blank, tmp_path):
    calibrate(described, sample, tmp_path / "first")
    write_corpus([annotate(blank, n, titled=False) for n in range(10)], sample)
    calibrate(tmp_path / "first", sample, tmp_path / "second")
    assert triples(spacy.load(tmp_path / "second")(TEXT)) == [("Gus", "born_in", "Quito , Oslo")]


def test_rules_that_lose_on_the_sentences_left_out_are_dropped(described, blank, tmp_path):
    # The titles that are taken in all fall in one fold, so the rule only ever meets the others.
    docs = [annotate(blank, n, titled=n % 5 == 0, joined=False) for n in range(45)]
    plain = [(0, 1, "Human"), (4, 5, "Place")], [(0, 1, "born_in")]
    for n in range(5, 45):
        docs[n] = make_doc(blank.vocab, "Ada was born in Oslo .", *plain) if n % 5 else docs[n]
    write_corpus(docs, tmp_path / "sample.jsonl")
    result = calibrate(described, tmp_path / "sample.jsonl", tmp_path / "model")
    assert result.learned[0].startswith("New entity edges did worse.")
    assert not any(result.adapter.words.values())
    assert spacy.load(tmp_path / "model")(TEXT).ents[0].text == "Gus"


def test_a_type_that_the_annotations_mark_is_never_dropped(described, blank, tmp_path):
    ents = [(0, 1, "PERSON"), (4, 5, "GPE"), (5, 6, "GPE")]
    docs = [make_doc(blank.vocab, "Ada was born in Oslo today .", ents, [(0, 1, "born_in")])] * 2
    others = [*ents[:2], (5, 6, "PERSON")]
    docs += [make_doc(blank.vocab, docs[0].text, others, [(0, 1, "born_in")])] * 2
    write_corpus(docs, tmp_path / "sample.jsonl")
    assert calibrate(described, tmp_path / "sample.jsonl", tmp_path / "model").adapter is None


def test_a_replaced_recogniser_leaves_no_idle_tok2vec(model_path, en_core_web_sm, tmp_path):
    load_pipeline(model_path, en_core_web_sm).to_disk(tmp_path / "model")
    (terms := tmp_path / "terms.csv").write_text("name,type\nAda,PER\n")
    assert {"tok2vec", "parser"} <= set(load_pipeline(tmp_path / "model", terms).pipe_names)
    nlp = load_pipeline(tmp_path / "model", en_core_web_sm)
    assert sum("tok2vec" in name for name in nlp.pipe_names) == 1
    assert len(list(nlp("It rained. Ada left.").sents)) == 2


def test_distil_teaches_the_conventions_and_leaves_the_teacher_as_it_was(
    described, sample, tmp_path
):
    texts = [
        f"{title} {person} was born in {first} , {second} today ."
        for title in ("Senator", "Mayor")
        for person in PEOPLE
        for first in PLACES
        for second in PLACES
    ]
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    teacher, said = spacy.load(described), []
    options = {"labelled": sample, "steps": 1, "say": said.append}
    distil(teacher, tmp_path / "texts.txt", tmp_path / "student", preset="fast", **options)
    assert said[0] == "Fitted the teacher to 10 labelled docs, for an expected gain of +100.0 F1"
    (store,) = tmp_path.glob(".relshift/teachers/*")
    taught = record_to_doc(record_from_json(next(srsly.read_jsonl(store))["record"]), teacher)
    assert triples(taught) == [("Senator Ada", "born_in", "Oslo , Oslo")]
    assert CALIBRATED not in teacher.pipe_names


def test_other_annotations_give_the_teachers_labels_another_key(described, blank):
    teacher = spacy.load(described)
    keys = [
        fit_teacher(teacher, [annotate(blank, n, titled=titled) for n in range(10)], print)[1]
        for titled in (True, True, False)
    ]
    assert keys[0] == keys[1] != keys[2]


def test_calibrate_ends_with_the_commonest_cause_and_a_step(described, blank, tmp_path):
    docs = [annotate(blank, n, person="Zed" if n < 3 else None) for n in range(10)]
    write_corpus(docs, sample := tmp_path / "sample.jsonl")
    arguments = ["calibrate", described, sample, tmp_path / "model"]
    printed = " ".join(CliRunner().invoke(app, list(map(str, arguments))).output.split())
    advice = "3 of 3, is an entity that is not found. List the names in a table of terms"
    assert printed.index("a title (Human)") < printed.index("Expected gain") < printed.index(advice)


@pytest.mark.parametrize(
    ("cause", "is_described", "step"),
    [
        ("boundary", True, "distil --labelled"),
        ("spurious", True, "Reword the description of 'b'"),
        ("spurious", False, "Correct more sentences, above all with 'b'"),
        ("entity missed", False, "Correct more sentences"),
    ],
)
def test_the_step_fits_the_cause_and_the_pipeline(blank, cause, is_described, step):
    doc = blank("Ada Oslo")
    a, b = (Relation(doc[:1], doc[1:], label) for label in "ab")
    errors = [Error("type", a, None), *(Error(cause, r, None) for r in (a, b, b))]
    advice = advise(errors, is_described=is_described, is_borrowed=is_described)
    assert "3 of 4" in advice and step in advice
    assert all(advise([Error(x, a, None)], is_described=True, is_borrowed=True) for x in CAUSES)
