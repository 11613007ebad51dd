"""The workflows of project.yml, run in a copy of the project with short training."""

import hashlib
import runpy
import shutil
import sys
import warnings
import zipfile
from pathlib import Path

import pytest
import spacy
import srsly
import weasel.cli.run

from spacy_relshift.corpus.io.corpora import write_corpus
from tests.util import NAMES, ROOT, SCHEMA, make_docs, triples

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """`spacy project run`, with every step in this process, since importing spaCy takes seconds."""

    def run_step(command, capture):
        module = command[1] == "-m"
        monkeypatch.setattr(sys, "argv", command[1 + module :])
        try:
            (runpy.run_module if module else runpy.run_path)(sys.argv[0], run_name="__main__")
        except SystemExit as exit:
            if exit.code:
                raise

    def run_workflow(workflow, steps=20, **variables):
        monkeypatch.setenv(
            "SPACY_CONFIG_OVERRIDES",
            f"--training.max_steps {steps} --training.eval_frequency {steps}",
        )
        overrides = {f"vars.{key}": str(value) for key, value in variables.items()}
        weasel.cli.run.project_run(Path.cwd(), workflow, overrides=overrides)
        return capsys.readouterr().out

    for folder in ("assets", "configs", "scripts"):
        ignore = shutil.ignore_patterns("downloads")
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=ignore)
    shutil.copy(ROOT / "project.yml", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "scripts")
    monkeypatch.setattr(weasel.cli.run, "run_command", run_step)
    # The command line replaces this, for good.
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    return run_workflow


def test_the_demo_ends_in_a_wheel_scores_and_relations(run):
    printed = run("all", steps=130, preset="fast")
    ending = " ".join(printed.rpartition("= show =")[2].split())
    metrics = srsly.read_json("metrics/test.json")
    assert metrics["entities"] == "predicted"
    assert metrics["rel_micro_f"] > 0.35
    assert f"{100 * metrics['rel_micro_f']:.1f} adjusted" in ending
    assert f"{100 * metrics['rel_adjusted_micro_f']:.1f} What the pipeline finds" in ending
    assert "]->" in ending
    assert "Length: 450 steps" in printed
    with zipfile.ZipFile("packages/en_relations-0.1.0-py3-none-any.whl") as wheel:
        meta = srsly.json_loads(wheel.read("en_relations/meta.json"))
        strings = wheel.read("en_relations/en_relations-0.1.0/vocab/strings.json")
    assert len(srsly.json_loads(strings)) < 30
    assert meta["pipeline"] == [
        *("relshift_layout", "sentencizer", "relation_extractor"),
        *("label_shift_adjuster", "relshift_restore"),
    ]
    assert run("all", steps=130, preset="fast").count("nothing changed") == 4


@pytest.fixture
def files(run, blank):
    files = {name: f"my data/{name}.jsonl" for name in ("train", "dev", "sample", "test")}
    for seed, path in enumerate(files.values()):
        write_corpus(make_docs(blank.vocab, seed=seed), Path(path))
    return files


@pytest.mark.heavy
def test_a_config_of_your_own_gets_an_entity_recogniser(run, files):
    run("all", **files, config="configs/multilabel.cfg")
    names = spacy.load("training/calibrated").pipe_names
    assert names[1:3] == ["sentencizer", "ner"] and "relation_extractor" in names


def test_vars_point_it_at_other_files_a_config_and_a_base_pipeline(run, files):
    base = spacy.blank("en")
    names = {name: "PERSON" if k == "PER" else k for k in NAMES for name in NAMES[k]}
    base.add_pipe("entity_ruler").add_patterns(
        [{"pattern": n, "label": k} for n, k in names.items()]
    )
    base.to_disk("my base")

    model = {"config": "configs/multilabel.cfg", "base": "my base", "entity_map": "PERSON=PER"}
    run("all", **files, **model, name="mine", version="2.0")
    nlp = spacy.load("training/calibrated")
    assert "Sigmoid" in nlp.config.to_str()
    assert nlp.get_pipe("relation_extractor").entity_map == {"PERSON": "PER"}
    assert triples(nlp("Ada was born in Oslo .")) == [("Ada", "born_in", "Oslo")]
    assert Path("packages/en_mine-2.0-py3-none-any.whl").is_file()


@pytest.mark.heavy
def test_the_distant_workflow_ends_in_a_wheel_that_reads_plain_text(run):
    run("distant", sample_size=10)
    assert len(list(srsly.read_jsonl("corpus/distant/to-correct.jsonl"))) == 10
    assert Path("packages/en_relations_distant-0.1.0-py3-none-any.whl").is_file()
    nlp = spacy.load("training/distant/calibrated")
    assert nlp.get_pipe("label_shift_adjuster").report["n_pairs"] > 0
    assert len(nlp("Wanda Veretti was born in Athens.")._.relation_candidates) == 2


@pytest.mark.heavy
def test_the_discovery_workflow_ends_in_a_calibrated_model(run):
    run("discovery", steps=30)
    metrics = srsly.read_json("metrics/discovered.json")
    assert metrics["rel_adjusted_micro_f"] > 0.48


@pytest.mark.heavy
def test_vars_point_the_papers_study_at_other_files(run, blank):
    files = {f"paper_{name}": f"my data/{name}.spacy" for name in ("train", "dev", "test")}
    for seed, path in enumerate(files.values()):
        write_corpus(make_docs(blank.vocab, seed=seed), Path(path))
    run("study-paper", paper_models="logistic", **files)
    outcomes = srsly.read_json("metrics/paper/results.json")["logistic"]["outcomes"]
    assert outcomes["unadjusted"]["f1"] > 0.95


@pytest.mark.parametrize(
    ("command", "variables", "message"),
    [
        ("all", {"train": "project.yml", "dev": "project.yml"}, "in vars.sample, vars.test"),
        ("distant", {"texts": "project.yml"}, "in vars.facts, vars.target"),
        ("nyt", {}, "ds_a.json is missing"),
    ],
)
def test_a_bad_var_stops_the_workflow_before_training(run, command, variables, message):
    with pytest.raises(SystemExit, match=message):
        run(command, **variables)
    assert not any(Path("training").iterdir())


@pytest.mark.parametrize(
    ("base", "message"),
    [("nonesuch", "Can't load the pipeline nonesuch"), ("blank:en", "no component that finds")],
)
def test_a_bad_base_stops_the_workflow_before_training(run, capsys, base, message):
    with pytest.raises(SystemExit):
        run("all", base=base)
    assert message in capsys.readouterr().err and not any(Path("training").iterdir())


def test_a_file_with_another_checksum_stops_the_workflow(run):
    folder = Path("my data/conll04")
    folder.mkdir(parents=True)
    project = srsly.read_yaml("project.yml")
    for asset in project["assets"]:
        asset["checksum"] = hashlib.md5(b"[]").hexdigest()
    srsly.write_yaml("project.yml", project)
    for name in ("train", "dev", "test"):
        (folder / f"{name}.json").write_bytes(b"[]")
    assert "Checksums match for 3" in run("verify-conll04", data="my data")

    (folder / "dev.json").write_bytes(b"[ ]")
    with pytest.raises(SystemExit, match=r"^Error: my data/conll04/dev\.json has the MD5"):
        run("conll04", data="my data")
    assert not any(Path("corpus").iterdir())


@pytest.mark.heavy
def test_conll04_runs_from_a_local_folder(run, shared_data):
    run("conll04", steps=1, data=shared_data)
    metrics = srsly.read_json("metrics/conll04.json")
    assert (metrics["entities"], metrics["n_docs"], len(metrics["support"])) == ("gold", 288, 5)


@pytest.mark.heavy
def test_descriptions_and_raw_text_end_in_a_wheel(run, entailment, text_model_path, blank):
    srsly.write_yaml("schema.yml", SCHEMA)
    Path("texts.txt").write_text("\n".join(doc.text for doc in make_docs(blank.vocab, 120)))
    options = {"schema": "schema.yml", "unlabelled": "texts.txt", "base": text_model_path}
    printed = run("zero-shot", steps=60, entailment=entailment, **options)
    assert "Agreement with the teacher" in printed
    assert spacy.load("training/distilled").config["training"]["max_steps"] == 60
    assert Path("packages/en_relations_distilled-0.1.0-py3-none-any.whl").exists()
