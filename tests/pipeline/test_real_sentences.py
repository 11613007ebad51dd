"""What the zero-shot extractor does round its entailment model."""

import re

import numpy
import pytest
import spacy
from spacy.language import Language
from spacy.tokens import Span

from spacy_relshift import build_graph
from spacy_relshift.coref.resolver import RESOLVER
from spacy_relshift.models.transformer.entailment import Entailment, Question
from spacy_relshift.teachers.schema import read_schema
from spacy_relshift.teachers.zero_shot.corrections import Limits, correct_mentions
from spacy_relshift.teachers.zero_shot.questions import Claim, is_pointless, judge, make_questions
from spacy_relshift.teachers.zero_shot.weighing import TUNING
from spacy_relshift.workflows.zero_shot import zero_shot
from tests.util import make_doc

GENERAL = read_schema("general")
LIMITS = Limits(*TUNING.type_limits)
# Each text, and the edges of its graph.
TEXTS = {
    "Nora Quill is a chemist. She was born and died in Denver.[1]": {
        ("Nora Quill", "born_in", "Denver"),
        ("Nora Quill", "died_in", "Denver"),
    },
    "Ian Roe founded Delmar Foods Inc., Kelp Airlines and Norvale Bank. Roe lives in Lisbon.": {
        ("Ian Roe", "founded", "Delmar Foods Inc."),
        ("Ian Roe", "founded", "Kelp Airlines"),
        ("Ian Roe", "founded", "Norvale Bank"),
        ("Ian Roe", "lives_in", "Lisbon"),
    },
    "Peter Roe married Helen Lee in 1990, and they divorced in 2001.": set(),
    "Norvale Bank bought Kelp Airlines from Delmar Holdings.": {
        ("Norvale Bank", "owns", "Kelp Airlines")
    },
}


def answer_with(table):
    return lambda questions: numpy.array([table.get(q.hypothesis, -6.0) for q in questions])


@pytest.mark.heavy
@pytest.mark.timeout(1800)
def test_the_default_models_read_real_sentences(tmp_path, en_core_web_sm):
    pytest.importorskip("transformers", reason="needs the transformers extra")
    zero_shot("general", tmp_path / "model", entities_from=en_core_web_sm)
    nlp = spacy.load(tmp_path / "model")
    assert sum("deberta" in source["name"] for source in nlp.meta["sources"]) == 2
    for doc, expected in zip(nlp.pipe(TEXTS), TEXTS.values(), strict=True):
        graph = build_graph([doc])
        names = dict(graph.nodes(data="name"))
        edges = {(names[a], label, names[b]) for a, b, label in graph.edges(data="label")}
        assert {edge for edge in edges if edge[1] not in ("works_for", "leads")} == expected


@pytest.mark.parametrize(("sold", "holds"), [(-5, True), (2, True), (4.5, False)])
def test_an_exception_counts_if_it_follows_as_surely(blank, sold, holds):
    doc = make_doc(blank.vocab, "A and B", [(0, 1, "ORG"), (2, 3, "ORG")])
    ask = answer_with({"A owns B.": 5, "A sold B.": sold})
    assert (judge([Claim(*doc.ents, GENERAL["owns"])], ask, 15)[0] > 0) == holds


@pytest.mark.parametrize(
    ("text", "premise"),
    [("Her firm is Acme", "Ann Lee's firm is Acme"), ("her at Acme", "Ann Lee at Acme")],
)
def test_a_premise_has_the_name_in_place_of_the_pronoun(blank, text, premise):
    doc = blank(text)
    ends = Span(doc, 0, 1, "PERSON", kb_id="unlinked:Ann Lee"), doc[-1:]
    (question,) = make_questions(Claim(*ends, GENERAL["works_for"]), 15)
    assert question == (premise, "Ann Lee works for Acme.")


@pytest.mark.parametrize(
    ("date", "asked"), [("weekly", False), ("two years", False), ("1921", True), ("last May", True)]
)
def test_an_event_needs_a_point_in_time(blank, date, asked):
    doc = make_doc(blank.vocab, f"Acme {date}", [(0, 1, "ORG"), (1, 1 + len(date.split()), "DATE")])
    assert is_pointless(Claim(*doc.ents, GENERAL["founded_in"])) != asked
    assert not is_pointless(Claim(*doc.ents, read_schema({"a": "{head} ran for {tail}."})["a"]))


def test_a_recognisers_types_and_ranges_are_corrected(blank):
    words = "Ode Vry ( 2 May 1900 – 3 June 1980 ) left Halvex Corporation for Porto in Lima"
    found = [(1, 2, "ORG"), (3, 10, "DATE"), (12, 14, "PER"), (15, 16, "PER"), (17, 18, "LOC")]
    doc = make_doc(blank.vocab, words, found)
    ask = answer_with({"Ode Vry is a person.": 6, "Porto is an organization or a team.": 1})
    (spans,) = correct_mentions([doc], [doc.ents], ["PER", "ORG"], ask, LIMITS)
    assert [(span.text, span.label_) for span in spans] == [
        ("Ode Vry", "PER"),
        ("2 May 1900", "DATE"),
        ("3 June 1980", "DATE"),
        ("Halvex Corporation", "ORG"),
        ("Porto", "ORG"),
        ("Lima", "LOC"),
    ]


def test_a_firm_never_becomes_a_place_nor_a_country_a_firm(blank):
    found = [(0, 1, "ORG"), (2, 3, "GPE"), (4, 5, "ORG"), (6, 8, "GPE")]
    doc = make_doc(blank.vocab, "Vexa left Ghana for MDC and Corbin City", found)
    teams = (f"{name} is an organization or a team." for name in ("Ghana", "Corbin City"))
    ask = answer_with(dict.fromkeys(["Vexa is a place.", "MDC is a person.", *teams], 6))
    (spans,) = correct_mentions([doc], [doc.ents], [], ask, LIMITS)
    assert [span.label_ for span in spans] == ["ORG", "GPE", "ORG", "ORG"]


def test_offices_tickers_and_defined_terms_are_no_entities(blank):
    doc = blank(
        'So Norvale (NYSE: NVC; TSX: NV) (the "Company") and Vexa (the “Target”) told the Kelp '
        'Trust (the "KT") that Target hired a CFO, the Halvex COO, and left the NYSE (NY).'
    )
    names = 'Norvale|NYSE|NVC|TSX|the "Company|Vexa|Target|Kelp Trust|KT|CFO|Halvex COO|NY'
    spans = [doc.char_span(*found.span(), "ORG") for found in re.finditer(names, doc.text)]
    (kept,) = correct_mentions([doc], [spans], [], answer_with({}), LIMITS)
    assert [span.text for span in kept] == ["Norvale", "Vexa", "Kelp Trust", "KT", "Halvex", "NYSE"]


@Language.component("test_own_entities")
def set_own_entities(doc):
    doc.set_ents([Span(doc, 4, 5, "ORG")], default="unmodified")
    return doc


@pytest.mark.parametrize(
    ("factory", "config", "place", "expected"),
    [
        ("sentencizer", {}, "before", "PERSON"),
        ("entity_ruler", {}, "before", "ORG"),
        ("entity_ruler", {"overwrite_ents": True}, "after", "ORG"),
        ("span_ruler", {"annotate_ents": True, "overwrite": False}, "before", "ORG"),
        ("test_own_entities", {}, "after", "ORG"),
    ],
)
def test_a_users_types_are_kept(en_core_web_sm, entailment, factory, config, place, expected):
    nlp = spacy.load(en_core_web_sm)
    ruler = nlp.add_pipe(factory, config=config, **{place: "ner"})
    if "ruler" in factory:
        ruler.add_patterns([{"label": "ORG", "pattern": [{"TEXT": "Ford", "IS_SENT_START": True}]}])
    settings = {"relations": "general", "encoder": str(entailment), "grouping": RESOLVER}
    pipe = nlp.add_pipe("zero_shot_relation_extractor", config=settings)
    pipe._ask = lambda questions, *needed, **_: answer_with({"Ford is a person.": 6})(questions)
    doc = nlp("Tom Ford left. Ford hired Ann Lee.")
    (ford,) = (span for span in doc.ents if span.text == "Ford")
    assert (ford.label_, bool(ford.kb_id)) == (expected, expected == "PERSON")


def test_only_what_the_screen_is_unsure_of_is_asked_again_and_it_is_saved(entailment):
    model = Entailment(entailment)
    model.screen = Entailment(entailment)
    model = Entailment.from_files(model.to_files())
    questions = [Question(f"Ada {word} Acme .", "Ada works for Acme.") for word in "abc"]
    model.screen.answers = dict(zip(questions, (-3.0, 0.0, 5.0), strict=True))
    answers = model.ask_if_unsure(questions, -2.0, 4.0)
    assert list(model.answers) == [questions[1]]
    assert answers.tolist() == [-5.0, model.answers[questions[1]], 5.0]


@pytest.mark.parametrize(
    ("screened", "settings", "asked"),
    [
        (-2.5, {}, ["Acme"]),
        (-2.5, {"screen_slack": None}, ["Acme", "Vexa"]),
        (5.0, {}, []),
        (5.0, {"screen_bonus": None}, ["Acme", "Vexa"]),
    ],
)
def test_a_claim_is_asked_again_if_the_screen_leaves_it_open(
    blank, entailment, screened, settings, asked
):
    config = {"relations": {"works_for": "{head} works for {tail}."}, "encoder": entailment}
    pipe = blank.add_pipe("zero_shot_relation_extractor", config=config)
    pipe.tuning, model = pipe.tuning._replace(**settings), pipe.load_model()
    model.screen = lambda questions: numpy.full(len(questions), screened)
    doc = make_doc(blank.vocab, f"Ada at Acme {'and ' * 50}Vexa", [(0, 1, "A"), (2, 3, "B")])
    doc.set_ents([*doc.ents, Span(doc, 53, 54, "B")])
    blank(doc)
    tails = (q.hypothesis[-5:-1] for q in model.answers if q.hypothesis.startswith("Ada"))
    assert sorted(tails) == asked
