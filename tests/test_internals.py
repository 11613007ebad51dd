"""Each test fails when a library changes the private part that internals.py leans on."""

import pickle

import pytest
import spacy
import torch
from spacy.language import Language
from spacy.pipeline import Pipe

from spacy_relshift import internals
from tests.models.encoder_util import save_tiny_transformer
from tests.util import make_doc


class Probe(internals.ResumeHook, Pipe):
    def __init__(self):
        self.name, self.model, self.calls = "probe", None, []

    def __call__(self, doc):
        return doc

    def on_resume(self):
        self.calls.append("resumed")


Language.factory("test_probe", func=lambda nlp, name: Probe())


def test_resume_training_is_noticed(blank):
    probe = blank.add_pipe("test_probe")
    blank.resume_training()
    assert probe.calls == ["resumed"]


@Language.component("test_note_run")
def note_run(doc):
    nlp, before, after = internals.find_run()
    doc.user_data["run"] = nlp and " ".join([nlp.meta["name"], *before, "|", *after])
    return doc


def test_every_way_to_run_a_pipeline_is_found(blank):
    blank.meta["name"] = "app"
    for name in "abcd":
        blank.add_pipe("test_note_run" if name == "c" else "sentencizer", name=name)
    options = {"disable": ["a"]}
    docs = [blank("x", **options), *spacy.blank("en").pipe(blank.pipe(["x"], **options))]
    docs += [doc for doc, _ in blank.pipe([("x", 1)], as_tuples=True, **options)]
    docs += blank.pipe(["x"], n_process=2, **options)
    assert [doc.user_data["run"] for doc in docs] == ["app b | d"] * 4
    assert note_run(blank.make_doc("x")).user_data["run"] is None


def test_slices_are_those_of_as_doc(blank):
    doc = make_doc(blank.vocab, "Ada left Oslo today", [(2, 3, "LOC")], lemmas=list("abcd"))
    slices = internals.slice_doc(doc, [(0, 2), (2, 4)])
    assert [s.to_json() for s in slices] == [doc[i : i + 2].as_doc().to_json() for i in (0, 2)]


def test_a_network_that_gave_hidden_states_pickles_and_gives_them_again(tmp_path):
    path = save_tiny_transformer(tmp_path / "encoder", n_layers=2)
    network = pytest.importorskip("transformers").AutoModel.from_pretrained(path)
    for _ in range(2):
        assert len(network(torch.tensor([[2, 9]]), output_hidden_states=True).hidden_states) == 3
        internals.keep_picklable(network)
        network = pickle.loads(pickle.dumps(network))


def test_torch_still_says_whether_bfloat16_is_native():
    native = torch.cpu._is_avx512_bf16_supported()
    assert internals.supports_bfloat16(torch.device("cpu")) is native


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability()[:3] != "AVX", reason="needs AVX2")
def test_torch_still_multiplies_8_bit_integers():
    assert internals.supports_int8(torch.device("cpu"))
    weights = torch.tensor([[1, -2], [3, 4]], dtype=torch.int8)
    multiply = internals.pack_int8_product(weights, torch.tensor([1.0, 0.5]))
    assert multiply(torch.tensor([[200, 10]], dtype=torch.uint8)).tolist() == [[180, 320]]


def test_add_pipe_is_noticed_once_the_config_is_there(blank):
    class Added(internals.AddedHook):
        def __init__(self, nlp, name):
            self.name, self.nlp, self.configs = name, nlp, []

        def __call__(self, doc):
            return doc

        def on_added(self):
            self.configs.append(self.nlp.get_pipe_config(self.name))

    Language.factory("test_added", func=lambda nlp, name: Added(nlp, name))
    assert blank.add_pipe("test_added").configs == [{"factory": "test_added"}]


def test_sourcing_is_noticed_with_both_pipelines(blank):
    calls = []

    class Sourced(internals.SourcedHook, Pipe):
        def on_sourced(self, nlp, source):
            calls.append((nlp, source))

    Language.factory("test_sourced", func=lambda nlp, name: Sourced())
    blank.add_pipe("test_sourced")
    (app := Language()).add_pipe("test_sourced", source=blank)
    assert calls == [(app, blank)]


def test_a_doc_takes_new_tokens_and_keeps_the_rest(blank):
    doc = blank("Oslo.[1] left")
    token, doc.cats["news"], doc.user_data["id"] = doc[0], 1.0, 7
    old = internals.replace_tokens(doc, ["Oslo", ".", "[1]", "left"], [False, False, True, False])
    assert (len(doc), doc.text, doc.cats, doc.user_data) == (4, old.text, {"news": 1.0}, {"id": 7})
    assert token.text == old[0].text == "Oslo.[1"
