"""What a saved pipeline must not hold, and what it must say of its sources."""

import zipfile
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.cli.train import train as spacy_train
from spacy.kb import InMemoryLookupKB
from spacy.training import Example
from typer.testing import CliRunner

from scripts.build_wheel import build_wheel
from spacy_relshift.cli import app
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.models.transformer.sources import ENTAILMENT_MODEL, SCREENING_MODEL
from spacy_relshift.workflows.init_config import read_config
from spacy_relshift.workflows.saving import save_pipeline
from tests.models.encoder_util import CONFIGS, save_tiny_transformer, save_vectors
from tests.util import SCHEMA, TEMPLATES, make_docs

pytestmark = pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
SECRETS = ["Zbigniewa", "zb@clinic.example", "MRN4471"]


def relshift(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, (result.output, result.exception)


def find_secrets(folder, *more):
    saved = b"".join(f.read_bytes() for f in Path(folder).rglob("*") if f.is_file()).lower()
    return [secret for secret in (*SECRETS, *more) if str(secret).lower().encode() in saved]


@pytest.fixture
def files(tmp_path, monkeypatch, blank):
    monkeypatch.chdir(tmp_path)
    templates = [(f"{' '.join(SECRETS)} : {text}", links) for text, links in TEMPLATES]
    write_corpus(docs := make_docs(blank.vocab, 120, templates=templates), "data.jsonl")
    Path("texts.txt").write_text("\n".join(doc.text for doc in docs))
    srsly.write_yaml("schema.yml", SCHEMA)
    return tmp_path


def test_no_command_saves_a_word_of_its_text(files, text_model_path, entailment):
    Path("facts.csv").write_text("head,relation,tail\nAda,born_in,Oslo\nGus,works_for,Acme\n")
    leaky = spacy.load(text_model_path)
    leaky(" ".join(SECRETS))
    leaky.to_disk("leaky")
    assert find_secrets("leaky") == SECRETS
    relshift("train", "data.jsonl", "a", "--preset", "fast", "--steps", 6)
    relshift("calibrate", "leaky", "data.jsonl", "b")
    relshift("distil", "leaky", "texts.txt", "c", "--steps", 6, "--preset", "fast")
    relshift("zero-shot", "schema.yml", "d", "--encoder", entailment, "--entities-from", "leaky")
    relshift("zero-shot", "schema.yml", "e", "--encoder", entailment, "--verify", "leaky")
    relshift("supervise", "texts.txt", "facts.csv", "out.spacy", "--finder", "f")
    assert [find_secrets(name, files, entailment) for name in "abcdef"] == [[]] * 6


@pytest.mark.parametrize("name", ["logistic", "cotype", "cnn", "joint"])
def test_nor_does_a_config_of_your_own(files, name):
    Path("own.cfg").write_text(read_config(name))
    relshift(
        "train", "data.jsonl", "model", "--config", "own.cfg", "--steps", 2, "--entities", "gold"
    )
    assert find_secrets("model", files) == []


@pytest.mark.parametrize("name", ["fast", "joint", "accurate"])
def test_nor_does_spacy_train(files, name):
    Path("own.cfg").write_text(read_config(name))
    settings = {"paths.train": str(files / "data.jsonl"), "paths.dev": "data.jsonl"}
    settings |= {"training.max_steps": 4, "training.eval_frequency": 2}
    if name == "accurate":
        settings["paths.transformer"] = str(save_tiny_transformer(files / "encoder"))
    spacy_train("own.cfg", "out", overrides=settings)
    assert find_secrets("out", files) == []
    nlp = spacy.load("out/model-best")
    assert nlp("Ada was born in Oslo .").has_annotation("ENT_IOB")
    assert Path("out/model-best/LICENSES_SOURCES").exists() == (name == "accurate")


def test_every_shipped_config_saves_so():
    assert all("save_without_data.v1" in read_config(name) for name in CONFIGS)


def test_add_pipe_credits_the_models_that_will_be_saved(blank, entailment, tmp_path):
    def list_credits(nlp):
        return [(source["name"], source["license"]) for source in nlp.meta["sources"]]

    blank.add_pipe("zero_shot_relation_extractor", config={"relations": SCHEMA})
    assert list_credits(blank) == [(ENTAILMENT_MODEL, "mit"), (SCREENING_MODEL, "mit")]

    nlp = spacy.blank("en")
    nlp.add_pipe("relation_verifier", config={"relations": SCHEMA, "encoder": entailment})
    nlp.initialize()
    nlp.to_disk(tmp_path)
    credit = "local BertForSequenceClassification", "unknown"
    assert list_credits(spacy.load(tmp_path)) == [credit]


def test_a_sourced_component_brings_its_credits(text_model_path, entailment, tmp_path):
    lender = spacy.load(text_model_path)
    lender.meta |= {"sources": [{"name": "encoder"}], "license": "MIT", "name": "lender"}
    lender.add_pipe("relation_verifier", config={"relations": SCHEMA, "encoder": entailment})
    lender.get_pipe("relation_verifier").load_model()
    for name in ("relation_extractor", "relation_verifier"):
        app = spacy.blank("en")
        app.meta["sources"] = [{"name": "own"}]
        assert app.add_pipe(name, name="renamed", source=lender).name == "renamed"
        app.to_disk(tmp_path / name)
        meta = spacy.load(tmp_path / name).meta
        names = ["own", "en_lender 0.0.0", "encoder", "local BertForSequenceClassification"]
        assert [source["name"] for source in meta["sources"]] == names
        assert meta["requirements"] == lender.meta["requirements"] != []


@pytest.mark.parametrize("option", ["--encoder", "--vectors"])
def test_no_local_path_is_saved(files, option):
    save, preset = (
        (save_tiny_transformer, "accurate") if option == "--encoder" else (save_vectors, "fast")
    )
    folder = save(files / "private-folder")
    relshift("train", "data.jsonl", "model", "--preset", preset, option, folder, "--steps", 2)
    assert find_secrets("model", "private-folder") == []


def test_a_borrowed_pipeline_loses_no_annotation(en_core_web_sm, tmp_path):
    def describe(nlp):
        doc = nlp("Dr. Okoye wasn't hired by the World Bank in May, though geese flew to Oslo.")
        return [(t.tag_, t.pos_, t.dep_, t.lemma_, str(t.morph), t.ent_type_, t.norm_) for t in doc]

    expected = describe(nlp := spacy.load(en_core_web_sm))
    save_pipeline(nlp, tmp_path / "model")
    assert describe(spacy.load(tmp_path / "model")) == expected
    assert find_secrets(tmp_path / "model", "Okoye") == []


def test_a_knowledge_base_keeps_its_own_strings_and_no_others(blank, tmp_path):
    def make_kb(vocab):
        kb = InMemoryLookupKB(vocab, 2)
        kb.add_entity("Q585", 1, [1, 0])
        kb.add_alias("Oslo", ["Q585"], [1.0])
        return kb

    doc = blank(" ".join(SECRETS))
    blank.add_pipe("entity_linker", config={"entity_vector_length": 2}).set_kb(make_kb)
    blank.initialize(lambda: [Example(doc, doc)])
    save_pipeline(blank, tmp_path / "model")
    kb = spacy.load(tmp_path / "model").get_pipe("entity_linker").kb
    assert [found.entity_ for found in kb.get_alias_candidates("Oslo")] == ["Q585"]
    assert find_secrets(tmp_path / "model") == []


@pytest.mark.slow
def test_a_wheel_credits_what_it_borrows_and_claims_no_author(files, en_core_web_sm, entailment):
    srsly.write_yaml("schema.yml", {"born_in": "{head} was born in {tail}."})
    options = "--encoder", entailment, "--entities-from", en_core_web_sm
    relshift("zero-shot", "schema.yml", "first", *options)
    relshift("calibrate", "first", "data.jsonl", "second", "--entities", "gold")
    wheel = zipfile.ZipFile(build_wheel(Path("second"), files, name="mine", version="1.0"))
    head = wheel.read("en_mine-1.0.dist-info/METADATA").decode().partition("\n\n")[0]
    assert "explosion" not in head.lower()
    notices = wheel.read("en_mine/en_mine-1.0/LICENSES_SOURCES").decode()
    for part in ("en_core_web_sm 3.8.0", "Permission is hereby granted", "OntoNotes", "# local"):
        assert part in notices


def test_a_built_in_schemas_name_is_free_for_the_output(files, entailment):
    for _ in range(2):
        relshift("zero-shot", "general", "general", "--encoder", entailment, "--lang", "xx")
    assert "born_in" in spacy.load("general").get_pipe("zero_shot_relation_extractor").labels
