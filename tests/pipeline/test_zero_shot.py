"""The zero-shot extractor and the verifier, with a tiny entailment model."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import numpy
import pytest
import spacy
from numpy.testing import assert_allclose

from spacy_relshift import NO_RELATION, Relation, RelshiftError, RelshiftWarning, set_candidates
from spacy_relshift.models.transformer.entailment import Entailment, Question
from tests.models.encoder_util import save_tiny_entailment, save_tiny_transformer
from tests.util import SCHEMA, make_doc, make_docs, make_examples, score_table, strip, triples

FACTORY = "zero_shot_relation_extractor"
PEOPLE = [(0, 1, "PER"), (2, 3, "PER")]


def build(encoder, relations=SCHEMA, factory=FACTORY):
    nlp = spacy.blank("en")
    nlp.add_pipe(factory, config={"relations": relations, "encoder": str(encoder)})
    return nlp


def run(nlp, **options):
    return list(nlp.pipe(strip(nlp, make_docs(nlp.vocab, 12)), **options))


def script(nlp, answer):
    """Replace the model's answers. RETURNS (list): The questions that are asked from now on."""
    asked = []
    model = nlp.pipeline[-1][1].load_model()
    model._answer = lambda qs: model.answers.update({q: asked.append(q) or answer(q) for q in qs})
    return asked


def test_it_works_straight_after_add_pipe_and_types_bound_the_pairs(entailment):
    docs = run(nlp := build(entailment))
    assert list(map(triples, docs)) == list(map(triples, make_docs(nlp.vocab, 12)))
    assert {c.head.label_ for doc in docs for c in doc._.relation_candidates} == {"PER"}
    assert_allclose(numpy.sum(score_table(docs), axis=1), 1, atol=1e-5)
    assert nlp("")._.relations == ()


def test_the_label_order_is_read_from_the_models_config(tmp_path):
    docs = run(build(save_tiny_entailment(tmp_path / "m", ("entailment", "not_entailment"))))
    assert [len(doc._.relations) for doc in docs[:6]] == [1, 1, 1, 2, 0, 0]


def test_a_model_that_is_missing_or_of_another_kind_is_named(tmp_path):
    with pytest.raises(RelshiftError, match="is not an entailment model"):
        Entailment(save_tiny_transformer(tmp_path / "plain"))
    (tmp_path / "empty").mkdir()
    with pytest.raises(RelshiftError, match="Can't load the entailment model"):
        Entailment(tmp_path / "empty")


def test_equal_questions_are_asked_once_and_special_tokens_are_text(entailment):
    model, rows = Entailment(entailment), []
    model.network.register_forward_pre_hook(
        lambda _, args, inputs: rows.extend(inputs["input_ids"].tolist()), with_kwargs=True
    )
    question = Question("Ada [SEP] " + "works " * 900, "Ada works for Acme.")
    assert len({*model([question, question]), *model([question])}) == 1
    assert [(len(row), row.count(model.tokenizer.sep_token_id)) for row in rows] == [(510, 2)]


@pytest.mark.parametrize("label", ["born_in", "per:city.of/birth"])
@pytest.mark.parametrize(
    "says", ["{head} was born in {tail}.", "{head} was born in {tail} ${x} $5"]
)
def test_it_loads_without_its_source_whatever_the_schema_holds(entailment, tmp_path, label, says):
    source = shutil.copytree(entailment, tmp_path / "source")
    nlp = build(source, {label: {"says": [says], "head": "PER"}})
    nlp.to_disk(tmp_path / "model")
    shutil.rmtree(source)
    loaded = spacy.load(tmp_path / "model")
    assert loaded.get_pipe(FACTORY).relations[label]["says"] == [says]
    assert score_table(run(loaded)) == score_table(run(nlp))
    assert loaded.meta["requirements"] == [f"transformers>={version('transformers')[0]}"]


def test_the_same_scores_from_every_copy_and_way_of_running(entailment):
    nlp = build(entailment)
    sourced = spacy.blank("en")
    sourced.add_pipe(FACTORY, source=build(entailment))
    empty = spacy.blank("en")
    empty.add_pipe(FACTORY)
    copies = [sourced, empty.from_bytes(nlp.to_bytes()), pickle.loads(pickle.dumps(nlp))]
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(build(entailment), strip(nlp, make_docs(nlp.vocab, 12))))
    others = [run(build(entailment), batch_size=1), run(build(entailment), n_process=2), threaded]
    for docs in (*map(run, copies), *others):
        assert_allclose(score_table(docs), score_table(run(nlp)), atol=1e-4)


def test_a_schema_that_is_assigned_is_saved_and_a_config_overrides_it(entailment, tmp_path):
    nlp = build(entailment)
    nlp.get_pipe(FACTORY).relations = {"a": "{head} x {tail}"}
    nlp.to_disk(tmp_path)
    assert spacy.load(tmp_path).get_pipe(FACTORY).labels == ("a",)
    config = {f"components.{FACTORY}.relations": "general"}
    assert len(spacy.load(tmp_path, config=config).get_pipe(FACTORY).labels) == 15


def test_the_likelier_direction_wins_and_a_symmetric_relation_is_found_once(entailment):
    nlp = build(entailment, {"sued": "{head} sued {tail}."})
    script(nlp, lambda q: 7.0 if q.hypothesis == "Gus sued Ada." else 2.0)
    assert triples(nlp(make_doc(nlp.vocab, "Ada and Gus", PEOPLE))) == [("Gus", "sued", "Ada")]
    nlp = build(
        entailment, {"wed": {"says": ["{head} wed {tail}.", "{head} & {tail}"], "symmetric": True}}
    )
    asked = script(nlp, lambda q: 5.0 if "wed" in q.hypothesis else -9.0)
    assert triples(nlp(make_doc(nlp.vocab, "Ada and Gus", PEOPLE))) == [("Ada", "wed", "Gus")]
    assert len(set(asked)) == 2


def test_a_type_that_is_never_given_is_named(entailment):
    nlp = build(entailment)
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "PERSON", "pattern": "Ada"}, {"label": "LOC", "pattern": "Oslo"}])
    with pytest.warns(RelshiftWarning, match=r"type 'PER'.*Did you mean 'PERSON'"):
        assert nlp("Ada was born in Oslo .")._.relations == ()
    nlp.get_pipe(FACTORY).entity_map = {"PERSON": "PER"}
    assert triples(nlp("Ada was born in Oslo .")) == [("Ada", "born_in", "Oslo")]


def test_the_default_fit_corrects_eagerness_with_no_training_priors(entailment):
    nlp = build(entailment)
    script(nlp, lambda q: 1.0 if "never" in q.premise or "sued" in q.premise else 7.0)
    examples = make_examples(nlp, make_docs(nlp.vocab, 36))
    assert nlp.evaluate(examples)["rel_micro_p"] < 0.7
    examples = make_examples(nlp, make_docs(nlp.vocab, 36))
    list(nlp.pipe(example.predicted for example in examples))
    nlp.add_pipe("label_shift_adjuster").fit(examples)
    assert nlp.evaluate(examples)["rel_adjusted_micro_f"] == 1


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_verifier_asks_only_what_is_plausible_and_keeps_the_models_counts(
    entailment, multilabel
):
    schema = {name: f"{{head}} {name} {{tail}}" for name in "abc"}
    nlp = build(entailment, schema, "relation_verifier")
    asked = script(nlp, lambda q: 4.0 if " b " in q.hypothesis else -4.0)
    doc = make_doc(nlp.vocab, "Ada and Gus", PEOPLE)
    scores = {"a": 0.55, "b": 0.3, "c": 0.01, "d": 0.04}
    counts = dict.fromkeys([NO_RELATION, *scores], 5)
    set_candidates(
        doc, [Relation(*doc.ents, "a", 0.55, scores)], counts=counts, multilabel=multilabel
    )
    assert triples(nlp(doc)) == [("Ada", "b", "Gus")]
    assert [question.hypothesis for question in asked] == ["Ada a Gus", "Ada b Gus"]
    (candidate,) = doc._.relation_candidates
    assert candidate["model"]["counts"] == counts
    reference = 0.96 if multilabel else 0.1
    other = 1 - candidate.scores["d"] if multilabel else candidate.scores[NO_RELATION]
    assert candidate.scores["d"] / other == pytest.approx(0.04 / reference)


@pytest.mark.parametrize(
    "config", [{"target_priors": {"born_in": 1e-12}}, {"min_score": {"born_in": 1.0}}]
)
def test_the_adjuster_needs_no_train_priors_and_moves_only_the_label_named(entailment, config):
    nlp = build(entailment)
    before = [rel for doc in run(nlp) for rel in doc._.relations]
    nlp.add_pipe("label_shift_adjuster", config=config)
    after = [rel for doc in run(nlp) for rel in doc._.relations]
    kept = [rel for rel in before if rel.label == "works_for"]
    assert triples(after) == triples(kept) and 0 < len(kept) < len(before)
    assert [rel.score for rel in after] == pytest.approx([rel.score for rel in kept], abs=1e-5)
