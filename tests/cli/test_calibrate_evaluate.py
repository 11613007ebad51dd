import json

import pytest
import spacy
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_relshift import NO_RELATION, RelshiftWarning
from spacy_relshift.cli import app
from spacy_relshift.cli.calibrate import _print_choice
from spacy_relshift.corpus.io.corpora import write_corpus
from tests.util import TEMPLATES, make_doc, make_docs, strip, triples

# The same sentences as in training, but here hiring someone is no relation.
SHIFTED = [(text, [r for r in gold if r[2] != "works_for"]) for text, gold in TEMPLATES]


def run(*args, code=0):
    result = CliRunner().invoke(app, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return " ".join(result.output.split())


@pytest.fixture
def clean(tmp_path, blank):
    write_corpus(make_docs(blank.vocab, 60, seed=1), tmp_path / "clean.spacy")
    return tmp_path / "clean.spacy"


@pytest.fixture
def shifted(tmp_path, blank):
    write_corpus(make_docs(blank.vocab, 60, seed=1, templates=SHIFTED), tmp_path / "shifted.jsonl")
    return tmp_path / "shifted.jsonl"


def test_auto_reports_its_choice_and_saves_a_pipeline(model_path, shifted, tmp_path):
    printed = run("calibrate", model_path, shifted, tmp_path / "out")
    assert "Fitted auto with gold entities: 60 sentences, 200 candidate pairs, 30 rel" in printed
    assert "Expected gain" in printed
    nlp = spacy.load(tmp_path / "out")
    assert nlp.pipe_names == ["relation_extractor", "label_shift_adjuster"]
    assert f"Chose {nlp.get_pipe('label_shift_adjuster').report['chosen']}." in printed


@pytest.mark.parametrize("share, said", [(1, "no adjustment"), (0.8, "20% of a full correction")])
def test_no_adjustment_is_said_only_of_none_at_all(capsys, share, said):
    weights = {"no adjustment": share, "refit": 1 - share}
    choice = {"chosen": "no adjustment", "reason": "", "f1": {}, "weights": weights, "gain": None}
    _print_choice(choice)
    assert capsys.readouterr().out == f"Chose {said}.\n"


def test_calibrating_again_replaces_the_adjuster(trained, clean, tmp_path):
    trained.add_pipe("label_shift_adjuster", name="old", config={"max_threshold": 1.0})
    trained.to_disk(tmp_path / "model")
    run("calibrate", tmp_path / "model", clean, tmp_path / "model", "--method", "BA_Set")
    nlp = spacy.load(tmp_path / "model")
    assert nlp.pipe_names == ["relation_extractor", "label_shift_adjuster"]
    settings = nlp.get_pipe("label_shift_adjuster").settings
    assert settings["max_threshold"] is None
    expected = {NO_RELATION: 0.75, "born_in": 0.15, "works_for": 0.1}
    assert settings["target_priors"] == pytest.approx(expected)


def test_entities_from_is_saved_with_the_model(model_path, text_model_path, clean, tmp_path):
    printed = run(
        "calibrate", model_path, clean, tmp_path / "o", "--entities-from", text_model_path
    )
    assert "with predicted entities" in printed
    doc = spacy.load(tmp_path / "o")("Ada was born in Oslo. Gus never visited Lima.")
    assert triples(doc) == [("Ada", "born_in", "Oslo")]


def test_em_and_bbse_read_plain_text(text_model_path, clean, tmp_path):
    text = tmp_path / "target.txt"
    text.write_text("Ada was born in Oslo .\n" * 30 + "Gus works for Acme .\n" * 10)
    for options in (["--method", "em"], ["--method", "bbse", "--held-out", clean]):
        run("calibrate", text_model_path, text, tmp_path / "out", *options)
        priors = spacy.load(tmp_path / "out").get_pipe("label_shift_adjuster").settings
        expected = {NO_RELATION: 0.5, "born_in": 0.375, "works_for": 0.125}
        assert priors["target_priors"] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    "options, message",
    [
        (["--method", "ba-sett"], "Did you mean 'ba-set'?"),
        (["--method", "ba-fix"], "ba_fix.cfg"),
        (["--method", "bbse"], "--held-out"),
        (["--precision", "0.9"], "Only the method min-score"),
        (["--method", "min-score", "--precision", "90"], "at most 1"),
        (["--entities", "predicted"], "no component that finds entities"),
    ],
)
def test_bad_options_leave_no_output(model_path, clean, tmp_path, options, message):
    assert message in run("calibrate", model_path, clean, tmp_path / "out", *options, code=1)
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["clean.spacy"]


@pytest.mark.parametrize("command", ["calibrate", "evaluate"])
def test_unusable_data_is_explained(model_path, blank, tmp_path, command):
    def fail(name):
        output = [tmp_path / "out"] if command == "calibrate" else []
        return run(command, model_path, tmp_path / name, *output, code=1)

    DocBin(docs=make_docs(blank.vocab, 6)).to_disk(tmp_path / "bare.spacy")
    assert "store_user_data" in fail("bare.spacy")
    write_corpus([make_doc(blank.vocab, "No names here", relations=[])], tmp_path / "empty.spacy")
    assert "has no entities" in fail("empty.spacy")
    assert "does not exist" in fail("missing.spacy")


def test_a_folder_of_other_files_is_not_replaced(model_path, clean, tmp_path):
    (notes := tmp_path / "mine" / "notes.txt").parent.mkdir()
    notes.write_text("Keep")
    assert "other files" in run("calibrate", model_path, clean, notes.parent, code=1)
    run("calibrate", model_path, clean, tmp_path, code=1)
    assert clean.exists() and notes.read_text() == "Keep"


def test_evaluate_shows_raw_beside_adjusted(trained, shifted, tmp_path):
    trained.add_pipe("label_shift_adjuster", config={"target_priors": {"works_for": 0}})
    trained.to_disk(tmp_path / "model")
    output, plot = tmp_path / "metrics.json", tmp_path / "plots.svg"
    printed = run("evaluate", tmp_path / "model", shifted, "--output", output, "--plot", plot)
    metrics = json.loads(output.read_text())
    assert (metrics["rel_micro_p"], metrics["rel_micro_r"]) == pytest.approx((0.6, 1.0))
    assert metrics["rel_adjusted_per_type"].keys() == {"born_in"}
    assert metrics["negative_share"]["gold"] == pytest.approx(0.85)
    assert metrics["negative_share"]["raw"] == pytest.approx(0.75)
    assert "raw 60.0 100.0 75.0 50.0 75.0%" in printed
    assert "Reliability" in plot.read_text()


def test_evaluate_names_the_confusions(model_path, blank, tmp_path):
    ents = [(0, 1, "PER"), (4, 5, "LOC")]
    docs = [
        make_doc(blank.vocab, "Ada was born in Oslo .", ents, gold)
        for gold in ([], [], [(0, 1, "lives_in")], [(1, 0, "born_in")])
    ]
    far = [True, False, False, True]
    docs.append(
        make_doc(
            blank.vocab,
            "Ada left . Oslo",
            [(0, 1, "PER"), (3, 4, "LOC")],
            [(0, 1, "born_in")],
            sent_starts=far,
        )
    )
    write_corpus(docs, tmp_path / "test.spacy")
    run("evaluate", model_path, tmp_path / "test.spacy", "--output", tmp_path / "m.json")
    metrics = json.loads((tmp_path / "m.json").read_text())
    assert [tuple(row.values()) for row in metrics["confusions"]] == [
        (NO_RELATION, "born_in", 2),
        ("lives_in", "born_in", 1),
        ("born_in", "(reversed)", 1),
        ("born_in", "(not a candidate)", 1),
    ]
    assert "rel_adjusted_micro_f" not in metrics


def test_gold_entities_switch_the_recogniser_off(text_model_path, blank, tmp_path):
    ents = [(0, 1, "PER"), (4, 5, "LOC")]
    docs = [
        make_doc(blank.vocab, f"Ada was born in {place} .", ents, [(0, 1, "born_in")])
        for place in ("Oslo", "Tromso")
    ]
    write_corpus(docs, tmp_path / "test.spacy")
    assert "raw 100.0 50.0" in run("evaluate", text_model_path, tmp_path / "test.spacy")
    printed = run("evaluate", text_model_path, tmp_path / "test.spacy", "--entities", "gold")
    assert "with gold entities" in printed and "raw 100.0 100.0" in printed


def test_resampling_compares_the_methods_that_the_model_allows(model_path, shifted, tmp_path):
    options = ["--resample", 0.5, "--draws", 3, "--output", tmp_path / "m.json"]
    assert "fitted on 30 of 60 sentences" in run("evaluate", model_path, shifted, *options)
    outcomes = json.loads((tmp_path / "m.json").read_text())["protocol"]["outcomes"]
    assert "ba-fix" not in outcomes and "entropy-threshold" in outcomes
    assert outcomes["unadjusted"]["gain"] == 0
    assert outcomes["temperature"]["gain"] > 0.1
    refused = run("evaluate", model_path, shifted, *options, "--method", "ba-fix", code=1)
    assert "ba_fix.cfg" in refused


def test_an_unknown_label_in_the_sample_is_named(model_path, blank, tmp_path):
    renamed = [(text, [(h, t, k.upper()) for h, t, k in gold]) for text, gold in TEMPLATES]
    write_corpus(make_docs(blank.vocab, 12, templates=renamed), tmp_path / "sample.spacy")
    with pytest.warns(RelshiftWarning) as caught:
        run("calibrate", model_path, tmp_path / "sample.spacy", tmp_path / "out")
    assert "BORN_IN (6), WORKS_FOR (4)" in str(caught[0].message)
    nlp = spacy.load(tmp_path / "out")
    assert next(nlp.pipe(strip(nlp, make_docs(nlp.vocab, 1))))._.relation_candidates
