"""The model of whole documents: a learned grouping, windows, and data that is partly annotated."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import spacy
from numpy.testing import assert_allclose
from spacy.tokens import Span
from spacy.training import Example
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import load_config

from spacy_relshift import NO_RELATION
from spacy_relshift.assembly.finders import add_entity_finder
from spacy_relshift.coref.links import find_links, join_mentions
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.entities.term_matcher import Term
from spacy_relshift.models import documents
from spacy_relshift.pipeline.training.partial import Partial, expect_targets
from tests.models.encoder_util import assert_gradient, save_tiny_transformer
from tests.util import ROOT, score_table

PEOPLE = ["Ada Vance", "Bo Quill", "Cy Drum", "Di Marsh", "Ed Hoyt", "Flo Kitt"]
PLACES = ["Oslo", "Lima", "Rome", "Kyiv"]
TEXT = "Ada Vance met Bo Quill . Quill left Oslo . Vance born Lima . Quill born Oslo ."
EXTRACTOR = "components.relation_extractor"


def make_docs(nlp, n):
    rng = random.Random(0)
    for number in range(n):
        people, places = rng.sample(PEOPLE, 2), rng.sample(PLACES, 2)
        said = [(rng.randrange(2), verb, rng.randrange(2)) for verb in ("born", "left", "born")]
        rng.shuffle(said)
        parts = [f"{people[who].split()[1]} {verb} {places[at]} ." for who, verb, at in said]
        doc = nlp.make_doc(" ".join([f"{people[0]} met {people[1]} .", *parts]))
        ents = [(0, 2, "PER", 0), (3, 5, "PER", 1)]
        for start, (who, _, at) in zip((6, 10, 14), said, strict=True):
            ents += [(start, start + 1, "PER", who), (start + 2, start + 3, "LOC", at)]
        doc.user_data["id"] = str(number)
        doc.ents = [Span(doc, a, b, kind, kb_id=f"{number}#{kind}{i}") for a, b, kind, i in ents]
        doc._.facts = [(f"{number}#PER{who}", f"{number}#LOC{at}", verb) for who, verb, at in said]
        yield doc


def save_model(path):
    folder = path.parent
    for name, n in (("train", 200), ("dev", 4)):
        write_corpus(make_docs(spacy.blank("en"), n), folder / f"{name}.spacy")
    settings = {
        **{f"paths.{name}": str(folder / f"{name}.spacy") for name in ("train", "dev")},
        "paths.transformer": str(save_tiny_transformer(folder / "transformer")),
        f"{EXTRACTOR}.model.hidden_width": 48,
        f"{EXTRACTOR}.model.tok2vec.frozen_layers": 0,
        f"{EXTRACTOR}.model.tok2vec.window": 128,
        **dict.fromkeys(("training.max_steps", "training.eval_frequency"), 150),
        "training.batcher.size": 80,
        "training.optimizer.learn_rate.peak_rate": 0.006,
        "training.optimizer.learn_rate.warmup_steps": 5,
    }
    train(init_nlp(load_config(ROOT / "configs" / "documents.cfg", settings)))[0].to_disk(path)


@pytest.fixture(scope="module")
def nlp(save_once):
    return spacy.load(save_once("documents", save_model))


def name_facts(doc):
    return sorted((r.head_name, r.label, r.tail_name) for r in doc._.relations)


def test_it_learns_mentions_entities_and_facts(nlp):
    assert name_facts(nlp(TEXT)) == [
        ("Ada Vance", "born", "Lima"),
        ("Bo Quill", "born", "Oslo"),
        ("Bo Quill", "left", "Oslo"),
    ]


def test_each_label_of_a_pair_has_the_evidence_that_states_it(nlp):
    for fact in nlp(TEXT)._.facts:
        head, tail = fact.evidence[0]
        assert head.doc[head.end : tail.start].text == fact.label


def test_types_get_only_the_labels_that_they_had_in_training(nlp):
    candidates = nlp(TEXT)._.relation_candidates
    assert {(c.head.label_, c.tail.label_) for c in candidates} == {("PER", "LOC")}


def test_an_entity_is_one_across_windows(nlp):
    doc = nlp("Ada Vance met Bo Quill . " + "Quill left Oslo . " * 60 + "Vance born Lima .")
    assert {e.kb_id_ for e in doc.ents if e.text == "Vance"} == {"unlinked:Ada Vance"}


def test_scores_depend_on_no_batch_run_or_copy(nlp, tmp_path, monkeypatch):
    texts = [TEXT, "", "Oslo", f"{TEXT} " * 6, "Cy Drum met Ed Hoyt . Hoyt born Rome ."]
    expected = score_table(map(nlp, texts))
    nlp.to_disk(tmp_path)
    for copy in (nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert_allclose(score_table(copy.pipe(texts)), expected, atol=1e-4)
    assert_allclose(score_table(nlp.pipe(nlp.pipe(texts))), expected, atol=1e-4)
    for name in ("_TOKENS_PER_RUN", "_PAIRS_PER_RUN", "_LINKS_PER_RUN"):
        monkeypatch.setattr(documents, name, 7)
    assert_allclose(score_table(nlp.pipe(texts)), expected, atol=1e-4)


@pytest.fixture(scope="module")
def recogniser():
    """It takes every name for an ORG, and "met" too."""
    other = spacy.blank("en")
    other.add_pipe("sentencizer")
    other.add_pipe("ner")
    tags = ["U-ORG" if word.istitle() or word == "met" else "O" for word in TEXT.split()]
    examples = [Example.from_dict(other.make_doc(TEXT), {"entities": tags})]
    spacy.util.fix_random_seed(0)
    other.initialize(lambda: examples)
    for _ in range(25):
        other.update(examples)
    assert "met" in [span.text for span in other(TEXT).ents]
    return other


def make_app(source, *names):
    app = spacy.blank("en")
    for name in ("sentencizer", *names):
        if name == "span_ruler":
            app.add_pipe(name, config={"annotate_ents": True, "overwrite": False})
        else:
            app.add_pipe(name, source=source if name == "ner" else None)
        if name.endswith("ruler"):
            app.get_pipe(name).add_patterns([{"label": "LOC", "pattern": "left Oslo"}])
        elif name.endswith("matcher"):
            app.get_pipe(name).learn([("left Oslo", Term("LOC", "", "left Oslo"))])
    return app


def describe(spans):
    return [(span.text, span.label_, span.kb_id_) for span in spans]


@pytest.mark.parametrize("place", ["before", "after"])
def test_in_an_app_it_neither_uses_nor_changes_a_recognisers_entities(nlp, recogniser, place):
    app, alone, theirs = make_app(recogniser, "ner"), nlp(TEXT), describe(recogniser(TEXT).ents)
    app.add_pipe("relation_extractor", source=nlp, **{place: "ner"})
    with ThreadPoolExecutor(2) as pool:
        doc, still_alone = pool.map(lambda one: one(TEXT), (app, nlp))
    assert describe(still_alone.ents) == describe(alone.ents) and not still_alone.spans
    copies = pickle.loads(pickle.dumps(app))(TEXT), *app.pipe([TEXT], n_process=2)
    for one in (doc, app(app(TEXT)), *copies):
        assert describe(one.ents) == theirs and name_facts(one) == name_facts(alone)
        assert describe(one.spans["arguments"]) == describe(alone.ents)
        assert_allclose(score_table([one]), score_table([alone]), atol=1e-4)
    assert describe(app(TEXT, disable=["ner"]).ents) == describe(alone.ents)


@pytest.mark.parametrize("others", [[], ["ner"]])
@pytest.mark.parametrize("rules", ["entity_ruler", "span_ruler", "relshift_term_matcher"])
def test_in_an_app_it_keeps_the_matches_of_rules(nlp, recogniser, rules, others):
    app = make_app(recogniser, rules, *others)
    theirs = describe(app(TEXT).ents)
    app.add_pipe("relation_extractor", source=nlp)
    doc = app(TEXT)
    mentions = {span.text: span.label_ for span in (doc.spans["arguments"] if others else doc.ents)}
    assert mentions["left Oslo"] == "LOC" and mentions["Ada Vance"] == "PER"
    assert "met" not in mentions and (describe(doc.ents) == theirs) == bool(others)


@pytest.mark.parametrize("names", [[], ["entity_ruler"], ["ner"], ["relshift_layout", "ner"]])
def test_in_an_app_it_uses_just_the_entities_that_a_doc_came_with(nlp, recogniser, names):
    app = make_app(recogniser, *names)
    app.add_pipe("relation_extractor", source=nlp)
    doc = app.make_doc("Vance born Lima . Quill born Oslo .")
    given = [Span(doc, 0, 1, "ORG"), Span(doc, 2, 3, "LOC")]
    if names == ["ner"]:
        doc.spans["arguments"] = given
    else:
        doc.ents = given
    assert [span.text for span in app(doc).spans.get("arguments", doc.ents)] == ["Vance", "Lima"]


def test_entities_from_takes_the_place_of_its_own_mentions(nlp, recogniser):
    add_entity_finder(copy := pickle.loads(pickle.dumps(nlp)), recogniser)
    doc = copy(TEXT)
    assert [s.text for s in doc.ents] == [s.text for s in recogniser(TEXT).ents] and not doc.spans


def test_the_gradient_of_the_pooled_logits(nlp, monkeypatch):
    monkeypatch.setattr(documents, "_PAIRS_PER_RUN", 3)
    pipe = pickle.loads(pickle.dumps(nlp)).get_pipe("relation_extractor")
    reading, candidates, _ = pipe._read([nlp.make_doc(TEXT)])
    head, tokens = pipe.model.get_ref("pairs"), reading.tokens.copy()
    head.layers[0].attrs["dropout_rate"] = 0.0
    # Far from the trained weights' saturation, where float32 has no slope.
    head.layers[1].layers[0].get_param("W")[:] *= 0.1
    logits, backprop = head.begin_update((tokens, candidates.batch))
    weights = numpy.random.default_rng(0).normal(size=logits.shape).astype("float32")
    weights[:, 0] = 0

    def loss():
        return (head.predict((tokens, candidates.batch)) * weights).sum()

    assert_gradient(loss, tokens, backprop(weights))


def test_a_mention_is_compared_with_few_names_and_with_far_ones_that_share_a_word(blank):
    names = ["World Bank", "Ada Vance", *(f"N{n}x" for n in range(300)), "Vance", "WB"]
    doc = blank(" , ".join(names))
    mentions = [doc.char_span(at := doc.text.rindex(name), at + len(name)) for name in names]
    pairs = find_links(mentions).pairs
    assert numpy.bincount(pairs[:, 1]).max() < 20
    assert [1, len(names) - 2] in pairs.tolist() and [0, len(names) - 1] in pairs.tolist()


def test_a_short_name_joins_no_two_entities_and_given_ids_are_believed(blank):
    doc = blank("Nor Nor AG Nor Ltd NL NX")
    places = [(0, 1, "LOC", ""), (1, 3, "ORG", ""), (3, 5, "ORG", "Q1"), (5, 6, "ORG", "")]
    spans = [Span(doc, *place[:3], kb_id=place[3]) for place in [*places, (6, 7, "ORG", "Q2")]]
    links = {(0, 1): 0.9, (0, 2): 0.8, (1, 2): 0.01, (2, 3): 0.7, (2, 4): 0.99}
    pairs, scores = numpy.array(list(links)), numpy.array(list(links.values()))
    joined = join_mentions(spans, pairs, scores, [True, False, False, True, False])
    assert [s.kb_id_ for s in joined] == [*["unlinked:Nor AG"] * 2, "Q1", "Q1", "Q2"]
    assert joined[0].label_ == "ORG"


def test_a_full_name_settles_the_type_of_its_initials(blank):
    doc = blank("Karl Brandt KB KB")
    spans = [Span(doc, 0, 2, "PERSON"), Span(doc, 2, 3, "ORG"), Span(doc, 3, 4, "ORG")]
    joined = join_mentions(spans, numpy.array([[0, 1], [1, 2]]), numpy.ones(2), [True] * 3)
    assert {span.label_ for span in joined} == {"PERSON"}


def test_partial_annotations_give_the_gradient_of_their_likelihood():
    labels, keys = [NO_RELATION, "a", "b", "c"], [("x", "y"), ("y", "x")]
    either = [("x", "y", ["a", "b"]), ("y", "x", ["a", NO_RELATION])]
    logits = numpy.array([[0, -1.0, 0.5, 2.0], [0, 1.0, -2.0, 0.3]])
    marked = numpy.array([[0, 0, 0, 0], [0, 0, 0, 1.0]])

    def loss():
        (_, a, b, c), (_, _, e, f) = 1 / (1 + numpy.exp(-logits))
        return -numpy.log((1 - (1 - a) * (1 - b)) * (1 - 0.3 * c) * (1 - e) * 0.3 * f)

    scores = 1 / (1 + numpy.exp(-logits))
    gradient = scores - expect_targets(Partial({"c": 0.3}, either), keys, labels, scores, marked)
    gradient[:, 0] = 0
    assert_gradient(loss, logits, gradient)
