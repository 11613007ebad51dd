"""Any component that stores candidates works with the commands, and training takes soft targets."""

from itertools import permutations

import numpy
import pytest
import spacy
from spacy.language import Language

from spacy_relshift import NO_RELATION, Relation, set_candidates, set_relations
from spacy_relshift.assembly.pipelines import load_pipeline, predict_examples
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.pipeline.fitting.samples import collect_sample
from spacy_relshift.workflows.calibrate import calibrate
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.extract.command import extract
from spacy_relshift.workflows.sample import sample
from tests.util import make_doc, make_docs, make_examples, strip, train_extractor

ENTS = [(0, 1, "PER"), (2, 3, "PER")]


@Language.component("test_rules", assigns=["doc._.relations", "doc._.relation_candidates"])
def rules(doc):
    """Too timid: it never gets past one half."""
    candidates = []
    for head, tail in permutations(doc.ents, 2):
        fits = (head.label_, tail.label_) == ("PER", "LOC") and "born" in doc.text
        candidates.append(Relation(head, tail, "born_in", 0.4 if fits else 0.001))
    set_candidates(doc, candidates, counts={NO_RELATION: 99, "born_in": 1})
    set_relations(doc, [])
    return doc


@pytest.mark.filterwarnings("ignore:The sample has labels")
def test_the_commands_take_a_component_of_the_users_own(tmp_path, blank):
    blank.add_pipe("test_rules")
    write_corpus(make_docs(blank.vocab, 60), corpus := tmp_path / "corpus.jsonl")
    result = calibrate(blank, corpus, model := tmp_path / "model")
    assert result.train_priors == {NO_RELATION: 0.99, "born_in": 0.01}
    scores = evaluate(model, corpus)
    assert scores["rel_micro_f"] == 0
    assert scores["rel_adjusted_per_type"]["born_in"]["p"] == 1
    assert extract(model, corpus, tmp_path / "out.csv").relations == 20
    assert sample(model, corpus, tmp_path / "sample.jsonl").relations == {"born_in": 20}


def test_a_symmetric_relation_is_found_and_missed_once(blank):
    doc, gold = (make_doc(blank.vocab, "Ada wed Gus", ENTS, [(1, 0, "wed")]) for _ in range(2))
    pairs = [Relation(*pair, "wed", 0.9) for pair in permutations(doc.ents)]
    set_candidates(doc, pairs, symmetric_labels=["wed"])
    assert len(blank.add_pipe("label_shift_adjuster")(doc)._.relations) == 1
    assert collect_sample([spacy.training.Example(doc, gold)]).sample.n_missed == 0


def test_pairs_with_a_wrong_entity_are_marked(blank):
    gold = make_doc(blank.vocab, "Ada wed Gus", ENTS, [(0, 1, "wed")])
    doc = make_doc(blank.vocab, "Ada wed Gus", [*ENTS, (1, 2, "PERSON")])
    ada, wed, gus = doc.ents
    set_candidates(doc, [Relation(ada, gus, "wed", 0.9), Relation(ada, wed, "wed", 0.9)])
    sample = collect_sample([spacy.training.Example(doc, gold)]).sample
    assert sample.spurious.tolist() == (~sample.gold[:, 1]).tolist()
    assert sample.spurious.sum() == 1


def test_independent_labels_can_both_hold(blank):
    doc = make_doc(blank.vocab, "Ada wed Gus", ENTS)
    set_candidates(doc, [Relation(*doc.ents, "a", 0.9, {"a": 0.9, "b": 0.8})], multilabel=True)
    assert [r.label for r in blank.add_pipe("label_shift_adjuster")(doc)._.relations] == ["a", "b"]


@pytest.mark.parametrize(("soft", "expected"), [(True, [0.5, 0.3, 0.2]), (False, [0, 1])])
def test_soft_targets_are_learned_from_jsonl_only_if_asked_for(tmp_path, blank, soft, expected):
    doc = make_doc(blank.vocab, "Ada wed Gus", ENTS)
    set_relations(doc, [Relation(*doc.ents, "a", 0.3, {"a": 0.3, "b": 0.2})])
    write_corpus([doc] * 30, path := tmp_path / "corpus.jsonl")
    nlp = train_extractor({"soft_targets": soft}, lambda _: read_corpus(path, blank), steps=80)
    scores = nlp(strip(nlp, [doc])[0])._.relation_candidates[0].scores
    assert list(scores.values()) == pytest.approx(expected, abs=0.06)


def test_get_loss_gives_the_gradient_of_what_predict_gave(trained):
    extractor = trained.get_pipe("relation_extractor")
    doc = make_doc(trained.vocab, "Ada never visited Oslo", [(0, 1, "PER"), (3, 4, "LOC")])
    set_relations(doc, [(*doc.ents, "born_in")])
    examples = make_examples(trained, [doc])
    predicted = extractor.predict([examples[0].predicted])
    loss, gradient = extractor.get_loss(examples, predicted)
    assert numpy.allclose(2 * gradient, predicted[1] - [[0, 1, 0], [1, 0, 0]])
    assert loss == pytest.approx(-numpy.log(predicted[1][[0, 1], [1, 0]]).mean(), rel=1e-4)


def test_a_score_on_gold_entities_is_dropped_when_a_recogniser_goes_in_front(
    trained, text_model_path
):
    trained.meta["performance"] = {"rel_micro_f": 0.75}
    nlp = load_pipeline(trained, text_model_path)
    assert not nlp.meta.get("performance")
    assert next(predict_examples(nlp, make_docs(nlp.vocab, 1), "predicted")).x._.relations
