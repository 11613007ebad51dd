"""`calibrate` corrects the classifier, and can always undo that."""

import pickle

import numpy
import pytest
import spacy
from numpy.testing import assert_allclose

from spacy_relshift import RelshiftError
from spacy_relshift.assembly.pipelines import predict_examples
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.pipeline.fitting.samples import collect_sample
from spacy_relshift.workflows.calibrate import calibrate
from spacy_relshift.workflows.evaluate.command import evaluate
from tests.util import TEMPLATES, make_docs, make_examples, score_table, strip, train

# The model learned that a birthplace gives born_in. This sample says so only for "was born in".
STRICTER = [(text, [] if "birthplace" in text else links) for text, links in TEMPLATES]


@pytest.fixture(scope="module")
def files(model_path, tmp_path_factory):
    folder, vocab = tmp_path_factory.mktemp("refit"), spacy.blank("en").vocab
    for seed, name in enumerate(("sample", "test"), start=1):
        write_corpus(make_docs(vocab, 90, seed, STRICTER), folder / f"{name}.jsonl")
    result = calibrate(model_path, folder / "sample.jsonl", folder / "model")
    assert result.report["chosen"] == "refit" and result.report["refit"]
    return folder


def run(nlp):
    return list(nlp.pipe(strip(nlp, make_docs(nlp.vocab, 12))))


def test_it_mends_a_context_and_survives_saving(files, model_path):
    assert evaluate(model_path, files / "test.jsonl")["rel_micro_f"] < 0.9
    assert evaluate(files / "model", files / "test.jsonl")["rel_adjusted_micro_f"] == 1
    nlp = spacy.load(files / "model")
    copy = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    for other in (copy, pickle.loads(pickle.dumps(nlp))):
        assert_allclose(score_table(run(other)), score_table(run(nlp)), atol=1e-6)


def test_calibrating_again_starts_from_the_trained_weights(files, model_path, tmp_path):
    calibrate(files / "model", files / "sample.jsonl", tmp_path / "twice")
    calibrate(files / "model", files / "sample.jsonl", tmp_path / "undone", method="ba-set")
    for ours, theirs in (("twice", files / "model"), ("undone", model_path)):
        tables = (score_table(run(spacy.load(path))) for path in (tmp_path / ours, theirs))
        assert_allclose(*tables, atol=1e-6)


@pytest.mark.parametrize("new_adjuster", [False, True])
def test_priors_set_afterwards_start_from_those_that_the_refit_holds(files, new_adjuster):
    nlp = spacy.load(files / "model")
    held = nlp.get_pipe("label_shift_adjuster").settings["calibration"]["priors"]
    if new_adjuster:
        nlp.replace_pipe("label_shift_adjuster", "label_shift_adjuster")
        held = collect_sample(
            predict_examples(nlp, read_corpus(files / "sample.jsonl", nlp), "gold")
        )
        held = dict(
            zip(held.header["labels"], held.sample.scores.mean(axis=0).tolist(), strict=True)
        )

    def decided():
        return [relation.score for doc in run(nlp) for relation in doc._.relations]

    before = decided()
    nlp.get_pipe("label_shift_adjuster").configure(target_priors=held)
    assert_allclose(decided(), before, atol=0.01)


def test_adjuster_fit_leaves_the_extractor_alone(trained):
    before = score_table(run(trained))
    examples = list(predict_examples(trained, make_docs(trained.vocab, 60, 1, STRICTER), "gold"))
    adjuster = trained.add_pipe("label_shift_adjuster").fit(examples)
    assert score_table(run(trained)) == before and not adjuster.report["refit"]
    with pytest.raises(RelshiftError, match="relshift calibrate"):
        adjuster.fit(examples, "refit")


def test_resampling_and_training_start_from_the_trained_weights(files, model_path):
    options = {"resample": 0.5, "n_draws": 2, "methods": ["refit"]}
    refitted, plain = (
        evaluate(m, files / "test.jsonl", **options) for m in (files / "model", model_path)
    )
    assert refitted["protocol"] == plain["protocol"]
    assert plain["protocol"]["outcomes"]["refit"]["gain"] > 0.05
    nlp = spacy.load(files / "model")
    train(nlp, make_examples(nlp, make_docs(nlp.vocab, 6)), steps=1, initialize=False)
    assert not nlp.get_pipe("relation_extractor").is_refitted
    assert numpy.isfinite(score_table(run(nlp))).all()
