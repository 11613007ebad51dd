import pickle

import numpy
import pytest
import spacy
from spacy.tokens import Doc

from spacy_relshift import NO_RELATION, Relation, RelshiftError
from tests.util import (
    TEMPLATES,
    load_shipped,
    make_docs,
    make_examples,
    score_table,
    scored_doc,
    strip,
    train,
    train_extractor,
    triples,
)

TRAIN = {NO_RELATION: 0.5, "a": 0.25, "b": 0.25}


def adjust(nlp, *rows, **settings):
    adjuster = nlp.create_pipe("label_shift_adjuster", config=settings)
    return adjuster(scored_doc(nlp.vocab, *rows))


def adjusted_scores(nlp, row, **settings):
    return list(adjust(nlp, row, min_score=0.0, **settings)._.relations[0].scores.values())


@pytest.mark.parametrize(
    "target",
    [
        {NO_RELATION: 0.8, "a": 0.1, "b": 0.1},
        {NO_RELATION: 8, "a": 1, "b": 1},
        {NO_RELATION: 0.8},
        [["b", 0.1], [NO_RELATION, 0.8]],
    ],
)
def test_the_worked_example(blank, target):
    scores = adjusted_scores(blank, (0.5, 0.3, 0.2), train_priors=TRAIN, target_priors=target)
    assert scores == pytest.approx([0.8, 0.12, 0.08])


@pytest.mark.parametrize(
    "settings, expected",
    [
        ({}, ["a", "b"]),
        ({"min_score": 0.25}, ["a", "a", "b"]),
        ({"min_score": 0.3}, ["a", "b"]),
        ({"max_threshold": 0.6}, ["b"]),
        ({"min_score": 0.25, "max_threshold": 0.5}, ["a", "b"]),
        ({"entropy_threshold": 0.5}, ["b"]),
    ],
)
def test_decision_rules(blank, settings, expected):
    doc = adjust(blank, (0.5, 0.3, 0.2), (0.3, 0.6, 0.1), (0.05, 0.05, 0.9), **settings)
    assert [relation.label for relation in doc._.relations] == expected


def test_it_promotes_a_negative_and_leaves_the_raw_scores(blank):
    doc = adjust(blank, (0.5, 0.3, 0.2), train_priors=TRAIN, target_priors={"b": 0.7})
    assert triples(doc) == [("w0", "b", "w1")]
    assert score_table([doc]) == [[0.5, 0.3, 0.2]]


def test_twice_equals_once_at_any_batch_size(trained):
    adjuster = trained.add_pipe("label_shift_adjuster", config={"target_priors": {"born_in": 0.9}})
    docs = list(trained.pipe(strip(trained, make_docs(trained.vocab, 12))))
    once = [doc._.relations for doc in docs]
    assert [adjuster(doc)._.relations for doc in docs] == once
    assert [doc._.relations for doc in adjuster.pipe(docs[::-1], batch_size=5)] == once[::-1]


def test_it_needs_nothing_but_the_doc(trained, blank):
    docs = list(trained.pipe(strip(trained, make_docs(trained.vocab, 3))))
    joined = Doc(blank.vocab).from_bytes(Doc.from_docs(docs).to_bytes())
    blank.add_pipe("label_shift_adjuster", config={"target_priors": {"born_in": 0}})
    assert [r.label for r in joined._.relations] == ["born_in", "born_in", "works_for"]
    assert "born_in" not in [r.label for r in blank(joined)._.relations]


def test_ba_set_equals_editing_the_bias(trained):
    docs = make_docs(trained.vocab, 12)
    extractor = trained.get_pipe("relation_extractor")
    adjuster = trained.add_pipe("label_shift_adjuster", config={"min_score": 0.0})
    target = numpy.array([0.2, 0.7, 0.1])
    adjuster.configure(target_priors=dict(zip(extractor.label_counts, target, strict=True)))
    docs_out = trained.pipe(strip(trained, docs))
    adjusted = [list(r.scores.values()) for doc in docs_out for r in doc._.relations]

    source = numpy.array(list(extractor.label_counts.values()))
    affine = extractor.model.get_ref("classifier").layers[0]
    affine.set_param("b", (affine.get_param("b") + numpy.log(target / source)).astype("float32"))
    edited = score_table(trained.pipe(strip(trained, docs)))
    numpy.testing.assert_allclose(adjusted, edited, atol=1e-5)


def test_scored_relations_stand_in_for_candidates(blank):
    adjuster = blank.add_pipe("label_shift_adjuster", config={"max_threshold": 0.7})
    doc = blank.make_doc("a b c d")
    weak = Relation(doc[:1], doc[1:2], "a", 0.6, {NO_RELATION: 0.4, "a": 0.6})
    doc._.relations = [weak, (doc[2:3], doc[3:], "by_rule")]
    assert triples(blank(doc)) == [("c", "by_rule", "d")]
    adjuster.configure(max_threshold=None)
    assert [relation.label for relation in blank(doc)._.relations] == ["a", "by_rule"]


def test_a_doc_without_scores_is_left_alone(blank):
    blank.add_pipe("label_shift_adjuster", config={"max_threshold": 1.0})
    doc = blank.make_doc("a b")
    doc._.relations = [(doc[:1], doc[1:], "gold")]
    assert triples(blank(doc)) == [("a", "gold", "b")]


@pytest.mark.parametrize("label", ["per:title", "/people/person/nationality", "US$", "#x", "k=v"])
def test_awkward_labels_survive_saving_or_are_refused_early(blank, tmp_path, label):
    priors = {NO_RELATION: 0.75, label: 0.25}
    for number, form in enumerate([priors, [list(item) for item in priors.items()], None]):
        nlp = spacy.blank("en")
        try:
            adjuster = nlp.add_pipe("label_shift_adjuster", config={"target_priors": form})
        except RelshiftError as error:
            assert "Write" in str(error) or ".configure(" in str(error)
            continue
        if form is None:
            adjuster.configure(target_priors=priors)
        nlp.to_disk(tmp_path / str(number))
        loaded = spacy.load(tmp_path / str(number)).get_pipe("label_shift_adjuster")
        assert loaded.settings["target_priors"] == priors


def test_configure_survives_every_way_of_saving(trained, tmp_path):
    trained.add_pipe("label_shift_adjuster", config={"min_score": 0.1}).configure(
        min_score=None, max_threshold=0.7
    )
    trained.to_disk(tmp_path)
    sourced = spacy.blank("en")
    sourced.add_pipe("label_shift_adjuster", source=spacy.load(tmp_path))
    from_bytes = spacy.util.load_model_from_config(trained.config).from_bytes(trained.to_bytes())
    for nlp in (spacy.load(tmp_path), pickle.loads(pickle.dumps(trained)), sourced, from_bytes):
        settings = nlp.get_pipe("label_shift_adjuster").settings
        assert (settings["min_score"], settings["max_threshold"]) == (None, 0.7)
    overridden = spacy.load(tmp_path, config={"components.label_shift_adjuster.max_threshold": 0.2})
    assert overridden.get_pipe("label_shift_adjuster").settings["max_threshold"] == 0.2


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"target_priors": {"born-in": 0.1}}, "Did you mean 'born_in'"),
        ({"target_priors": {"born_in": -0.1}}, "zero or more"),
        ({"target_priors": {"born_in": float("nan")}}, "finite"),
        ({"target_priors": {NO_RELATION: 0, "born_in": 0, "works_for": 0}}, "all zero"),
        ({"target_priors": {NO_RELATION: 90}}, "Name every label"),
        ({"target_priors": 0.9}, "must look like"),
        ({"min_score": "0.5"}, "finite number"),
        ({"max_treshold": 0.5}, "Did you mean 'max_threshold'"),
    ],
)
def test_a_bad_setting_changes_nothing(trained, settings, message):
    adjuster = trained.add_pipe("label_shift_adjuster")
    with pytest.raises(RelshiftError, match=message):
        adjuster.configure(**settings)
    assert not any(adjuster.settings.values())


def test_an_adjuster_before_the_extractor_is_refused(trained):
    trained.add_pipe("label_shift_adjuster", first=True)
    with pytest.raises(RelshiftError, match='after="relation_extractor"'):
        trained("Hello")


def test_foreign_scores_need_train_priors(blank):
    with pytest.raises(RelshiftError, match="needs train_priors"):
        adjust(blank, (0.5, 0.3, 0.2), target_priors=TRAIN)


@pytest.fixture(scope="module")
def multilabel():
    templates = [("PER was born in LOC .", [(0, 1, "born_in"), (0, 1, "from")]), *TEMPLATES[2:]]
    nlp = load_shipped("multilabel")
    train(nlp, make_examples(nlp, make_docs(nlp.vocab, templates=templates)), steps=60)
    nlp.add_pipe("label_shift_adjuster")
    return nlp


def test_multilabel_priors_are_rates_for_each_label(multilabel):
    adjuster = multilabel.get_pipe("label_shift_adjuster").configure(target_priors=None)
    doc = multilabel(strip(multilabel, make_docs(multilabel.vocab, 1))[0])
    assert [relation.label for relation in doc._.relations] == ["born_in", "from"]
    raw = doc._.relations[0].scores

    adjuster.configure(target_priors={"from": 1e-9})
    (relation,) = adjuster(doc)._.relations
    scores = dict(relation.scores)
    assert scores["born_in"] == pytest.approx(raw["born_in"])
    assert scores.pop(NO_RELATION) == pytest.approx(
        numpy.prod([1 - p for p in scores.values()]), abs=1e-6
    )


@pytest.mark.parametrize(
    "settings", [{"target_priors": {NO_RELATION: 0.9}}, {"entropy_threshold": 0.5}]
)
def test_multilabel_refuses_what_has_no_meaning(multilabel, settings):
    with pytest.raises(RelshiftError, match="multi-label"):
        multilabel.get_pipe("label_shift_adjuster").configure(**settings)


def test_a_fixed_bias_stays_at_the_log_priors():
    config = {"model": {"classifier": {"fixed_bias": True}}}
    extractor = train_extractor(config, steps=5).get_pipe("relation_extractor")
    bias = extractor.model.get_ref("classifier").layers[0].get_param("b")
    assert numpy.exp(bias) == pytest.approx([0.75, 0.15, 0.1], abs=1e-5)


def decide(nlp, *rows):
    doc = nlp(scored_doc(nlp.vocab, *rows))
    return {rel.head.start // 2: rel.label for rel in doc._.relations}


def test_a_min_score_for_some_labels_leaves_the_others_theirs(blank, tmp_path):
    rows = (0.3, 0.7, 0.0), (0.1, 0.9, 0.0), (0.4, 0.0, 0.6), (0.6, 0.0, 0.4), (0.0, 0.6, 0.4)
    adjuster = blank.add_pipe("label_shift_adjuster", config={"min_score": {"a": 0.8}})
    assert decide(blank, *rows) == {1: "a", 2: "b"}
    adjuster.configure(min_score=0.35).configure(min_score=[["a", 0.8]])
    assert adjuster.settings["min_score"] == {"*": 0.35, "a": 0.8}
    blank.to_disk(tmp_path)
    assert decide(spacy.load(tmp_path), *rows) == {1: "a", 2: "b", 3: "b"}
    config = {"components": {"label_shift_adjuster": {"min_score": {"a": 0.65}}}}
    assert decide(spacy.load(tmp_path, config=config), *rows) == {0: "a", 1: "a", 2: "b", 3: "b"}


def test_a_wrong_min_score_for_a_label_is_refused(trained):
    adjuster = trained.add_pipe("label_shift_adjuster")
    for value, message in [({"bornin": 0.5}, "born_in"), ({"born_in": 2}, "0 to 1"), ([1], "like")]:
        with pytest.raises(RelshiftError, match=message):
            adjuster.configure(min_score=value)
    with pytest.raises(RelshiftError, match=r'Write "min_score": \[\["per:title", 0.8\]\]'):
        trained.add_pipe("label_shift_adjuster", "other", config={"min_score": {"per:title": 0.8}})
