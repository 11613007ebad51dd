"""A CUDA GPU gives the CPU's answers, and what it trains runs on either."""

from pathlib import Path

import pytest
import spacy
import srsly
from numpy.testing import assert_allclose
from thinc.compat import has_cupy_gpu, has_torch_cuda_gpu

from spacy_relshift.assembly.pipelines import choose_entities
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.corpus.reader import make_example
from spacy_relshift.workflows.evaluate.command import evaluate
from tests.discovery.discovery_util import four_relations, run
from tests.facts.fact_util import make_pubtator
from tests.models.encoder_util import CONFIGS, get_model, save_tiny_transformer
from tests.util import SCHEMA, make_docs, score_table, triples
from tests.workflows.test_entity_sources import save_classifier

pytestmark = [
    pytest.mark.skipif(not (has_cupy_gpu and has_torch_cuda_gpu), reason="needs a GPU and CuPy"),
    pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning"),
]
GPU = "--gpu-id", 0


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch, blank):
    monkeypatch.chdir(tmp_path)
    write_corpus(docs := make_docs(blank.vocab, 120), "gold.jsonl")
    Path("texts.txt").write_text("\n".join(doc.text for doc in docs))
    yield
    spacy.require_cpu()


def predict(nlp):
    gold = choose_entities(nlp, None) == "gold"
    examples = (make_example(nlp, doc, gold_entities=gold) for doc in make_docs(nlp.vocab, 24))
    return list(nlp.pipe(example.predicted for example in examples))


def assert_alike_and_right(model):
    spacy.require_gpu()
    on_gpu = predict(spacy.load(model))
    spacy.require_cpu()
    on_cpu = predict(nlp := spacy.load(model))
    assert_allclose(score_table(on_gpu), score_table(on_cpu), atol=2e-3)
    assert list(map(triples, on_gpu)) == list(map(triples, make_docs(nlp.vocab, 24)))


@pytest.mark.parametrize("name", CONFIGS)
def test_every_config_learns(workshop, name):
    spacy.require_gpu()
    nlp = workshop.train(name, steps=150)
    assert {layer.ops.name for layer in get_model(nlp).walk()} == {"cupy"}
    nlp.to_disk("model")
    assert_alike_and_right("model")


def test_train_and_calibrate():
    run("train", "gold.jsonl", "model", "--preset", "fast", "--steps", 150, *GPU)
    run("calibrate", "model", "gold.jsonl", "refitted", "--method", "refit", *GPU)
    assert_alike_and_right("refitted")


@pytest.mark.parametrize("preset", ["fast", "accurate"])
def test_facts(preset):
    Path("train.txt").write_text(make_pubtator(60))
    encoder = ["--encoder", save_tiny_transformer(Path("bert"))] * (preset == "accurate")
    run("train", "train.txt", "model", "--preset", preset, *encoder, "--steps", 300, *GPU)
    on_gpu = evaluate("model", "train.txt", entities="gold")["rel_micro_f"]
    spacy.require_cpu()
    assert evaluate("model", "train.txt", entities="gold")["rel_micro_f"] == on_gpu > 0.5


def test_zero_shot_and_its_student(entailment):
    srsly.write_yaml("schema.yml", SCHEMA)
    options = "--encoder", entailment, "--entities-from", save_classifier(Path("ner"))
    run("zero-shot", "schema.yml", "teacher", *options)
    assert_alike_and_right("teacher")
    run("distil", "teacher", "texts.txt", "student", "--steps", 150, *GPU)
    assert_alike_and_right("student")


@pytest.mark.parametrize("workers", [1, 2])
def test_extract(text_model_path, blank, workers):
    run("extract", text_model_path, "texts.txt", "found.jsonl", "--workers", workers, *GPU)
    found, gold = (read_corpus(name, blank) for name in ("found.jsonl", "gold.jsonl"))
    assert list(map(triples, found)) == list(map(triples, gold))


@pytest.mark.parametrize("representation", ["vectors", "extractor", "transformer"])
def test_discovery(workshop, model_path, blank, representation):
    write_corpus(four_relations(blank.vocab), "four.jsonl")
    encoder = {
        "vectors": lambda: workshop.configure("vectors")["paths"]["vectors"],
        "extractor": lambda: model_path,
        "transformer": lambda: save_tiny_transformer(Path("bert")),
    }[representation]()
    options = "--representation", representation, "--encoder", encoder, "--clusters", 4
    on_cpu = run("discover", "four.jsonl", "cpu", *options)
    assert run("discover", "four.jsonl", "gpu", *options, *GPU) == on_cpu.replace("cpu", "gpu")
