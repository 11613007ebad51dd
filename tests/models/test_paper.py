import json
from pathlib import Path

import pytest
import spacy
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from benchmarks.paper import app
from benchmarks.studies.trim_vectors import trim_vectors
from tests.models.encoder_util import save_corpus, save_vectors

pytestmark = pytest.mark.heavy


@pytest.fixture
def run(workshop, tmp_path):
    corpus = workshop.get("corpus.spacy", save_corpus)
    options = ["--draws", "3", "--training.max_steps", "2", "--training.eval_frequency", "2"]
    return lambda *more: CliRunner().invoke(app, [*[corpus] * 3, str(tmp_path), *options, *more])


def test_prints_the_table_and_resumes(run, workshop, tmp_path):
    options = ["--vectors", workshop.get("vectors", save_vectors), "--model.rows", "500"]
    first = run("--models", "cotype", *options)
    assert first.output.count("Saved pipeline") == 1
    second = run("--models", "cotype, logistic", *options)
    assert second.output.count("Saved pipeline") == 2

    results = json.loads((tmp_path / "results.json").read_text())
    shared = {"unadjusted", "max-threshold", "entropy-threshold", "ba-set", "auto"}
    assert set(results["cotype"]["outcomes"]) == shared
    assert set(results["logistic"]["outcomes"]) == {*shared, "ba-fix", "fixed, unadjusted"}
    row = next(line.split() for line in second.output.splitlines() if line.startswith("logistic"))
    assert row[1] == f"{100 * results['logistic']['outcomes']['unadjusted']['f1']:.1f}"
    for config in tmp_path.glob("*/model-best/config.cfg"):
        assert "rows = 500\n" in config.read_text()
    assert "Saved pipeline" in run("--models", "cotype", "--model.rows", "400").output


def test_a_run_shorter_than_the_time_between_evaluations_keeps_what_it_learned(run, tmp_path):
    run("--models", "logistic", "--training.max_steps", "20", "--training.eval_frequency", "200")
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["logistic"]["outcomes"]["unadjusted"]["f1"] > 0.9


@pytest.mark.parametrize(
    "options, message",
    [
        (["--models", "cnn,bigrus"], "Did you mean 'bigru'"),
        (["--model.filter", "5"], "Did you mean 'filters'"),
        (["--vectors", "blank:en"], "has no word vectors"),
        (["--draws", "0"], "--draws must be"),
    ],
)
def test_bad_options_stop_it_before_any_training(run, tmp_path, options, message):
    result = run(*options)
    assert result.exit_code == 1 and message in result.output
    assert not list(tmp_path.iterdir())


def test_trimmed_vectors_are_the_same_for_the_corpus(workshop, tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.studies.trim_vectors.MAX_WORDS", 2)
    source = workshop.get("vectors", save_vectors)
    corpus = save_corpus(Path(tmp_path / "one.spacy"), 1)
    trim_vectors(source, [corpus], tmp_path / "trimmed")
    whole, trimmed = spacy.load(source).vocab, spacy.load(tmp_path / "trimmed").vocab
    assert_allclose(trimmed.get_vector("born"), whole.get_vector("born"))
    assert not trimmed.has_vector("hired") and len(trimmed.vectors) < 10
