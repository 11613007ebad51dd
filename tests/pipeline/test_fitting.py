import pytest
import spacy
from spacy.cli.train import train as spacy_train
from spacy.training import Example

from spacy_relshift import NO_RELATION, RelshiftError
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.evaluation.scorer import score_relations
from spacy_relshift.pipeline.fitting.fits import make_setup
from spacy_relshift.pipeline.fitting.samples import collect_sample
from spacy_relshift.shift.methods import METHODS
from spacy_relshift.shift.sample import f1_score
from tests.shift.simulation import LABELS, SOURCE, simulate
from tests.util import (
    ROOT,
    load_shipped,
    make_docs,
    make_examples,
    scored_doc,
    train,
)

SAMPLE = simulate(120, sharpness=2)
TRAIN_PRIORS = dict(zip(LABELS, SOURCE.tolist(), strict=True))


@pytest.fixture
def examples(blank):
    """SAMPLE as Docs that another extractor has scored."""
    made = []
    for start in range(0, len(SAMPLE.scores), 4):
        doc = scored_doc(blank.vocab, *SAMPLE.scores[start : start + 4])
        reference = blank.make_doc(doc.text)
        labels = SAMPLE.gold[start : start + 4].argmax(axis=1)
        reference._.relations = [
            (reference[2 * i : 2 * i + 1], reference[2 * i + 1 : 2 * i + 2], LABELS[label])
            for i, label in enumerate(labels)
            if label
        ]
        made.append(Example(doc, reference))
    return made


@pytest.fixture
def adjuster(blank):
    return blank.add_pipe("label_shift_adjuster", config={"train_priors": TRAIN_PRIORS})


def score(adjuster, examples):
    adjusted = [Example(adjuster(example.predicted), example.reference) for example in examples]
    return score_relations(adjusted)["rel_micro_f"]


def predict(nlp, docs):
    return [Example(nlp(example.predicted), example.y) for example in make_examples(nlp, docs)]


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"ba-fix", "bbse", "refit"}))
def test_the_saved_pipeline_scores_what_fitting_saw(blank, adjuster, examples, method, tmp_path):
    collected = collect_sample(examples)
    fit = METHODS[method](collected.sample, make_setup(collected, adjuster.settings))
    expected = f1_score(collected.sample.tally(fit.adjustment).sum(axis=0))
    assert expected > score(adjuster, examples)

    adjuster.fit(iter(examples), method)
    blank.to_disk(tmp_path)
    loaded = spacy.load(tmp_path).get_pipe("label_shift_adjuster")
    assert score(loaded, examples) == pytest.approx(expected)
    assert loaded.report == adjuster.report and loaded.report["method"] == method


def test_a_fit_replaces_the_last_and_keeps_the_users_settings(adjuster, examples):
    adjuster.configure(entropy_threshold=1.0)
    expected = adjuster.fit(examples, "shrunk-priors").settings
    assert expected["entropy_threshold"] == 1.0
    for method in ("temperature", "entropy-threshold", "em"):
        assert adjuster.fit(examples, method).fit(examples, "shrunk-priors").settings == expected


def test_a_threshold_is_tuned_after_the_users_priors(adjuster, examples):
    before = adjuster.fit(examples, "min-score").settings["min_score"]
    adjuster.configure(target_priors={NO_RELATION: 0.99})
    assert adjuster.fit(examples, "min-score").settings["min_score"] < before


def test_the_prior_ratio_is_not_applied_on_top_of_a_fitted_bias(adjuster, examples):
    expected = score(adjuster.fit(examples, "temperature"), examples)
    adjuster.configure(target_priors={NO_RELATION: 0.999})
    assert score(adjuster.fit(examples, "temperature"), examples) == expected
    adjuster.configure(target_priors=adjuster.settings["calibration"]["priors"])
    assert score(adjuster, examples) == expected


def test_a_failed_fit_keeps_the_last_one(blank, adjuster, examples):
    expected = adjuster.fit(examples, "ba-set").settings
    unscored = [Example(blank.make_doc(e.text), e.reference) for e in examples]
    unlabelled = [Example(e.predicted, blank.make_doc(e.text)) for e in examples]
    for data, message in [
        (unscored, "Run the pipeline"),
        (unlabelled, "store_user_data"),
        ([], "No predicted Doc"),
        ([examples[0].predicted], "fitted on Examples"),
    ]:
        with pytest.raises(RelshiftError, match=message):
            adjuster.fit(data)
    assert adjuster.settings == expected


def test_labels_are_counted_over_the_annotated_candidates(trained):
    docs = make_docs(trained.vocab, 4)
    docs[3]._.relation_pairs = [(docs[3].ents[1], docs[3].ents[2])]
    docs[0]._.relations = [(*docs[0].ents, "born_in"), (*docs[0].ents, "works_for")]
    adjuster = trained.add_pipe("label_shift_adjuster").fit(predict(trained, docs), "ba-set")
    expected = {NO_RELATION: 3 / 7, "born_in": 2.5 / 7, "works_for": 1.5 / 7}
    assert adjuster.settings["target_priors"] == pytest.approx(expected)


def test_bbse_uses_the_dev_set_of_spacy_train_and_no_later_test_set(tmp_path):
    corpus = tmp_path / "corpus.spacy"
    write_corpus(make_docs(spacy.blank("en").vocab, 18), corpus)
    settings = {"paths.train": str(corpus), "paths.dev": str(corpus), "training.max_steps": 60}
    spacy_train(
        ROOT / "configs/default.cfg",
        tmp_path,
        overrides={**settings, "training.eval_frequency": 60},
    )
    nlp = spacy.load(tmp_path / "model-best")
    kept = nlp.get_pipe("relation_extractor").held_out
    nlp.update(make_examples(nlp, make_docs(nlp.vocab, 6)), sgd=False)
    nlp.evaluate(make_examples(nlp, make_docs(nlp.vocab, 2)))
    assert nlp.get_pipe("relation_extractor").held_out == kept

    docs = [example.predicted for example in predict(nlp, make_docs(nlp.vocab, 3))]
    priors = nlp.add_pipe("label_shift_adjuster").fit(docs, "bbse").settings["target_priors"]
    assert list(priors.values()) == pytest.approx([3 / 6, 2 / 6, 1 / 6], abs=0.01)


@pytest.mark.parametrize("config", ["multilabel", "ba_fix"])
def test_the_other_classifiers_can_be_fitted(config):
    nlp = load_shipped(config)
    train(nlp, make_examples(nlp, make_docs(nlp.vocab)))
    examples = predict(nlp, make_docs(nlp.vocab, 24, seed=1))
    adjuster = nlp.add_pipe("label_shift_adjuster")
    barred = {"ba-fix", "entropy-threshold"} if config == "multilabel" else set()
    for method in sorted(METHODS.keys() - barred - {"refit"}):
        adjuster.fit(examples, method, held_out=examples if method == "bbse" else None)
        assert score(adjuster, examples) > 0.9, method
    assert adjuster.fit(examples, "ba-set").settings["target_priors"]["born_in"] == 0.15
