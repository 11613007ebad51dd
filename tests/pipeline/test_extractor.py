import subprocess
import sys

import numpy
import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_relshift import NO_RELATION, RelshiftError, RelshiftWarning
from spacy_relshift.corpus.reader import make_example
from tests.util import (
    TEMPLATES,
    make_doc,
    make_docs,
    make_examples,
    score_table,
    strip,
    train,
    train_extractor,
    triples,
)

BORN = "Ada was born in Oslo ."
BORN_ENTS = [(0, 1, "PER"), (4, 5, "LOC")]


def test_it_learns_and_keeps_every_candidate(trained):
    gold = make_docs(trained.vocab, 12, seed=5)
    docs = list(trained.pipe(strip(trained, gold)))
    assert list(map(triples, docs)) == list(map(triples, gold))
    assert [len(doc._.relation_candidates) for doc in docs[:6]] == [2, 2, 2, 6, 2, 6]
    assert list(docs[0]._.relations[0].scores) == [NO_RELATION, "born_in", "works_for"]
    assert numpy.sum(score_table(docs), axis=1) == pytest.approx(1, abs=1e-5)


def test_docs_without_pairs_are_no_error(trained):
    docs = [trained.make_doc(""), trained.make_doc("No names."), make_doc(trained.vocab, "Ada")]
    assert [doc._.relations for doc in trained.pipe(docs)] == [(), (), ()]


def test_an_untrained_extractor_says_so(blank):
    blank.add_pipe("relation_extractor")
    with pytest.raises(RelshiftError, match="not trained"):
        blank("Hello")


def test_counts_are_the_targets_of_the_last_run(blank):
    extractor = blank.add_pipe("relation_extractor")
    both = make_doc(blank.vocab, BORN, BORN_ENTS, [(0, 1, "a"), (0, 1, "b")])
    examples = make_examples(blank, [both, make_doc(blank.vocab, BORN, BORN_ENTS, [])])
    train(blank, examples, steps=3)
    assert extractor.label_counts == {NO_RELATION: 9, "a": 1.5, "b": 1.5}
    train(blank, examples[1:], steps=1, initialize=False)
    assert extractor.label_counts == {NO_RELATION: 2, "a": 0, "b": 0}


def test_fine_tuning_adds_a_label(trained, tmp_path):
    templates = [*TEMPLATES[:5], ("PER sued ORG .", [(0, 1, "sued")])]
    gold = make_docs(trained.vocab, 30, templates=templates)
    train(trained, make_examples(trained, gold), steps=30, initialize=False)
    trained.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert nlp.get_pipe("relation_extractor").labels == ("born_in", "works_for", "sued")
    assert list(map(triples, nlp.pipe(strip(nlp, gold)))) == list(map(triples, gold))


def test_symmetric_labels_are_learned_both_ways_and_emitted_once():
    templates = [("PER married PER .", [(1, 0, "spouse")]), ("PER hired PER .", [(1, 0, "boss")])]
    nlp = train_extractor(
        {"symmetric_labels": ["spouse"]}, lambda vocab: make_docs(vocab, 30, templates=templates)
    )
    examples = make_examples(nlp, make_docs(nlp.vocab, 4, seed=3, templates=templates))
    married, hired = nlp.pipe(example.predicted.copy() for example in examples[:2])
    (spouse,), (boss,) = married._.relations, hired._.relations
    assert spouse.head.start < spouse.tail.start and boss.head.start > boss.tail.start
    raw = [candidate.scores["spouse"] for candidate in married._.relation_candidates]
    assert min(raw) > 0.5 and spouse.score == pytest.approx(numpy.mean(raw))
    assert nlp.evaluate(examples)["rel_micro_f"] == 1


def test_a_misspelt_symmetric_label_is_refused():
    with pytest.raises(RelshiftError, match="Did you mean 'born_in'"):
        train_extractor({"symmetric_labels": ["born-in"]})


def test_two_heads_can_share_a_tail():
    templates = [("PER and PER founded ORG .", [(0, 2, "founded"), (1, 2, "founded")])]
    nlp = train_extractor(docs=lambda vocab: make_docs(vocab, 30, templates=templates))
    ents = [(0, 1, "PER"), (2, 3, "PER"), (4, 5, "ORG")]
    doc = nlp(make_doc(nlp.vocab, "Page and Brin founded Google .", ents))
    assert triples(doc) == [("Page", "founded", "Google"), ("Brin", "founded", "Google")]


def test_only_the_listed_pairs_count(blank):
    extractor = blank.add_pipe("relation_extractor", config={"suggester": {"max_distance": 0}})
    listed, unannotated = (make_doc(blank.vocab, BORN, BORN_ENTS, [(0, 1, "a")]) for _ in range(2))
    listed._.relation_pairs = [listed.ents]
    unannotated._.relation_pairs = ()
    examples = make_examples(blank, [listed, unannotated])
    train(blank, examples, steps=5)
    assert extractor.label_counts == {NO_RELATION: 0, "a": 5}
    assert blank.evaluate(examples)["rel_micro_r"] == 1


def test_training_and_scoring_on_predicted_entities(trained):
    words = "Acme hired Ada , who was born in Oslo ."
    ents = [(0, 1, "ORG"), (2, 3, "PER"), (8, 9, "LOC")]
    reference = make_doc(trained.vocab, words, ents, [(1, 0, "works_for"), (1, 2, "born_in")])
    assert trained.evaluate([Example(make_doc(trained.vocab, words, ents[:2]), reference)])[
        "rel_micro_r"
    ] == pytest.approx(0.5)
    missed_and_spurious = make_doc(trained.vocab, words, [*ents[:2], (4, 5, "PER")])
    train(trained, [Example(missed_and_spurious, reference)], steps=1, initialize=False)
    counts = trained.get_pipe("relation_extractor").label_counts
    assert counts == {NO_RELATION: 5, "born_in": 0, "works_for": 1}


def test_predicting_only_negatives_scores_zero(trained):
    trained.add_pipe("label_shift_adjuster", config={"max_threshold": 1.0})
    scores = trained.evaluate(make_examples(trained, make_docs(trained.vocab, 12)))
    assert (scores["rel_micro_f"], scores["rel_adjusted_micro_f"]) == (1, 0)
    assert NO_RELATION not in scores["rel_adjusted_per_type"]


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda vocab: make_doc(vocab, BORN, BORN_ENTS), "store_user_data=True"),
        (lambda vocab: make_doc(vocab, BORN, [], []), "no entities"),
        (lambda vocab: make_doc(vocab, BORN, BORN_ENTS[:1], []), "no candidate pairs"),
        (lambda vocab: make_doc(vocab, BORN, BORN_ENTS, []), "no relations"),
    ],
)
def test_unusable_training_data_is_explained(make, message):
    with pytest.raises(RelshiftError, match=message):
        train_extractor(docs=lambda vocab: [make(vocab)])


def test_entity_map_translates_drops_and_is_saved(trained, tmp_path):
    def run(nlp):
        ents = [(0, 1, "PERSON"), (4, 5, "GPE"), (5, 6, "DATE")]
        return nlp(make_doc(nlp.vocab, "Ada was born in Oslo today", ents))

    with pytest.warns(RelshiftWarning, match="entity_map") as caught:
        run(trained), run(trained)
    assert len(caught) == 1
    mapping = {"PERSON": "PER", "GPE": "LOC", "*": None}
    trained.get_pipe("relation_extractor").entity_map = mapping
    trained.to_disk(tmp_path)
    doc = run(spacy.load(tmp_path))
    assert len(doc._.relation_candidates) == 2
    assert [(r.head.label_, r.label) for r in doc._.relations] == [("PERSON", "born_in")]


@pytest.mark.filterwarnings("error::spacy_relshift.RelshiftWarning")
def test_a_type_late_in_the_training_data_is_known_from_the_start():
    nlp = spacy.blank("en")
    nlp.add_pipe("relation_extractor", config={"entity_map": {"WHEN": "DATE"}})
    late = make_doc(nlp.vocab, "Ada left today", [(0, 1, "PER"), (2, 3, "WHEN")], [])
    examples = make_examples(nlp, [*make_docs(nlp.vocab), late])
    nlp.initialize(lambda: examples)
    assert len(nlp(strip(nlp, [late])[0])._.relation_candidates) == 2


def test_a_relation_far_into_a_doc_is_found(trained):
    words = ["and"] * 10_000 + ["."] + BORN.split()
    starts = [i in (0, 10_001) for i in range(len(words))]
    ents = [(start + 10_001, end + 10_001, label) for start, end, label in BORN_ENTS]
    doc = trained(make_doc(trained.vocab, words, ents, sent_starts=starts))
    assert triples(doc) == [("Ada", "born_in", "Oslo")]


def test_a_sentence_scores_the_same_alone_and_in_a_doc(trained):
    sentences = strip(trained, make_docs(trained.vocab, 600))
    for sentence in sentences:
        for token in sentence:
            token.is_sent_start = token.i == 0
    whole = trained(Doc.from_docs(sentences))
    numpy.testing.assert_allclose(
        score_table([whole]), score_table(trained.pipe(sentences)), atol=1e-5
    )


def test_span_groups_may_nest(trained):
    doc = trained.make_doc("Ada was born in New Delhi .")
    doc.spans["arguments"] = [
        Span(doc, 0, 1, "PER"),
        Span(doc, 4, 6, "LOC"),
        Span(doc, 4, 5, "LOC"),
    ]
    assert len(trained(doc)._.relation_candidates) == 6


def test_a_reference_with_other_tokens_still_teaches(blank):
    extractor = blank.add_pipe("relation_extractor")
    reference = make_doc(
        blank.vocab,
        "Ada joined Coca-Cola",
        [(0, 1, "PER"), (2, 3, "ORG")],
        [(0, 1, "a")],
        spaces=[True, True, False],
    )
    example = make_example(blank, reference, gold_entities=False)
    assert len(example.predicted) == 5
    train(blank, [example], steps=1)
    assert extractor.label_counts == {NO_RELATION: 1, "a": 1}


def test_two_processes_give_the_same_relations(text_model_path):
    nlp = spacy.load(text_model_path)
    nlp.add_pipe("label_shift_adjuster", config={"target_priors": {NO_RELATION: 0.9}})
    texts = [doc.text for doc in make_docs(nlp.vocab, 12)]
    expected = [doc._.relations for doc in nlp.pipe(texts, batch_size=3)]
    assert any(expected)
    assert [doc._.relations for doc in nlp.pipe(texts, batch_size=3, n_process=2)] == expected


@pytest.mark.slow
def test_a_taken_factory_name_is_left_alone():
    program = """
import spacy
from spacy.language import Language
Language.factory("relation_extractor", func=lambda nlp, name: str.upper)
nlp = spacy.blank("en")
assert nlp.add_pipe("relation_extractor") is str.upper
nlp.add_pipe("label_shift_adjuster")
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "has registered the factory 'relation_extractor'" in result.stderr
