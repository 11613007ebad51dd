"""Loading a Hugging Face model, and what a saved pipeline says of it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
import torch
from numpy.testing import assert_allclose

from spacy_relshift.corpus.reader import make_example
from spacy_relshift.discovery.masked import read_prompts
from spacy_relshift.errors import RelshiftError
from spacy_relshift.models.transformer.entailment import Entailment
from spacy_relshift.models.transformer.loading import Checkpoint
from spacy_relshift.models.transformer.sources import SMALL_ENCODER, get_source
from spacy_relshift.workflows.pretrained import forget_paths, list_pretrained
from spacy_relshift.workflows.train.plan import make_plan
from tests.models.encoder_util import save_tiny_transformer
from tests.util import make_docs, score_table

transformers = pytest.importorskip("transformers", reason="needs the transformers extra")

CONFIGS = ["encoder", "transformer", "transformer_listener"]


@pytest.fixture
def folder(tmp_path):
    path = save_tiny_transformer(tmp_path / "private-encoder")
    labels = {0: "entailment", 1: "neutral"}
    network = transformers.BertForSequenceClassification.from_pretrained(path, id2label=labels)
    network.save_pretrained(path)
    return path


def build(workshop, name, folder):
    if name in CONFIGS:
        return workshop.initialize(name, **{"paths.transformer": str(folder)})
    nlp = spacy.blank("en")
    nlp.add_pipe(name, config={"encoder": str(folder), "relations": {"a": "{head} a {tail}"}})
    return nlp


def predict(nlp):
    examples = [make_example(nlp, doc, gold_entities=True) for doc in make_docs(nlp.vocab, 3)]
    return score_table(nlp.pipe(example.predicted for example in examples))


def find(text, path):
    return [f.name for f in path.rglob("*") if f.is_file() and text.encode() in f.read_bytes()]


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("name", [*CONFIGS, "zero_shot_relation_extractor"])
def test_a_licence_is_saved_and_a_path_is_not(workshop, folder, name, relative, monkeypatch):
    (folder / "README.md").write_text("---\nlicense: cc-by-4.0\n---\n# A model\n")
    monkeypatch.chdir(folder.parent)
    nlp = build(workshop, name, folder.name if relative else folder)
    expected, (source,) = predict(nlp), list_pretrained(nlp)
    assert source["license"] == "cc-by-4.0" and source["name"].startswith("local Bert")
    shutil.rmtree(folder)
    for saved in (folder.parent / "private-first", folder.parent / "private-second"):
        forget_paths(nlp)
        nlp.to_disk(saved)
        assert find("private-", saved) == find(str(folder.parent), saved) == []
        assert_allclose(predict(nlp), expected, atol=1e-6)
        nlp = spacy.load(saved)
        assert list_pretrained(nlp) == [source]
    assert_allclose(predict(nlp), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["transformer", "zero_shot_relation_extractor"])
def test_a_borrowed_component_forgets_the_path_in_both_pipelines(workshop, folder, name):
    lender, borrower = build(workshop, name, folder), spacy.blank("en")
    borrower.add_pipe(lender.pipe_names[-1], source=lender)
    for nlp in (borrower, lender):
        forget_paths(nlp)
        nlp.to_disk(folder.parent / "saved")
        assert find("private-", folder.parent / "saved") == []


@pytest.mark.parametrize("name", [*CONFIGS, "relation_verifier"])
def test_the_meta_asks_for_the_transformers_that_saves_it(workshop, folder, name):
    nlp = build(workshop, name, folder)
    needed = "transformers>=" + ("4.45" if transformers.__version__[0] == "4" else "5")
    assert nlp.meta["requirements"] == [needed]
    nlp.meta["requirements"] = ["own", "transformers>=4.45"]
    forget_paths(nlp)
    assert nlp.meta["requirements"] == ["own", needed]


def test_a_pipeline_with_no_transformer_is_left_alone(trained):
    before = trained.config.to_str()
    forget_paths(trained)
    assert list_pretrained(trained) == [] and trained.config.to_str() == before


def test_weights_that_were_saved_with_no_note_are_described_by_their_name(folder):
    network = Checkpoint(folder).load_network()
    assert get_source(network, SMALL_ENCODER) == {
        "name": SMALL_ENCODER,
        "url": f"https://huggingface.co/{SMALL_ENCODER}",
        "license": "apache-2.0",
    }
    assert get_source(network, "someone/bert")["license"] == "unknown"
    for gone in ("/home/ada/bert", "../bert", r"C:\models\bert"):
        assert get_source(network, gone)["name"] == "local BertModel"


@pytest.mark.parametrize("name", [*CONFIGS, "train", "zero-shot", "discover"])
def test_a_folder_with_no_tokenizer_is_refused(workshop, folder, blank, name):
    for file in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        file.unlink()
    load = {
        "train": lambda: make_plan(make_docs(blank.vocab, 4), "accurate", encoder=str(folder)),
        "zero-shot": lambda: Entailment(folder),
        "discover": lambda: read_prompts(None, str(folder)),
    }.get(name, lambda: build(workshop, name, folder))
    with pytest.raises(RelshiftError, match="It has no tokenizer"):
        load()


@pytest.mark.parametrize("kind", ["roberta", "xlm-roberta", "deberta-v2", "mpnet", "modernbert"])
def test_no_kind_of_model_gets_a_made_up_tokenizer(tmp_path, kind):
    transformers.AutoConfig.for_model(kind).save_pretrained(tmp_path)
    with pytest.raises(RelshiftError, match="It has no tokenizer"):
        Checkpoint(tmp_path)


def test_models_that_are_loaded_from_threads_are_whole(folder):
    checkpoints = [Checkpoint(folder, "masked language model") for _ in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for network in pool.map(Checkpoint.load_network, checkpoints):
            assert network.get_output_embeddings().weight is network.get_input_embeddings().weight


def test_pickled_weights_are_not_read(workshop, folder):
    torch.save(Checkpoint(folder).load_network().state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(RelshiftError, match=r"only \.bin weights, save it again"):
        build(workshop, "transformer", folder)


def test_a_models_own_code_is_not_run(folder):
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text("raise SystemExit")
    with pytest.raises(RelshiftError, match="custom code"):
        Checkpoint(folder, transformer_config={"trust_remote_code": True})
