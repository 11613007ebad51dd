"""A layer's own ops say where its tensors go, whatever the thread's current ops are."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from spacy.language import Language
from thinc.api import MPSOps, NumpyOps, get_current_ops, set_current_ops, use_ops

from spacy_relshift.corpus.io.texts import Item
from spacy_relshift.corpus.reader import make_example
from spacy_relshift.workflows.extract.batches import BatchRunner, Job
from tests.util import make_docs, score_table, strip

SEEN = []


class MarkedOps(NumpyOps):
    """Stands for a GPU's ops."""


@Language.component("test_note_ops")
def note_ops(doc):
    SEEN.append(type(get_current_ops()))
    return doc


def test_a_task_in_a_new_thread_has_the_ops_that_the_pipeline_was_loaded_with(
    text_model_path, tmp_path
):
    nlp = spacy.load(text_model_path)
    nlp.add_pipe("test_note_ops")
    nlp.to_disk(tmp_path)
    job = Job(str(tmp_path), None, "", "{}", "auto", "jsonl", "utf-8", "line", "text", 99, 1, -1)
    with use_ops("numpy"):
        set_current_ops(MarkedOps())
        runner = BatchRunner(job)
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(runner.run, [Item("a", 1, "text", "Ada was born in Oslo.")]).result()
    assert (result.summary.relations, SEEN) == (1, [MarkedOps])


@pytest.mark.parametrize("name", ["default", "encoder", "transformer"])
def test_under_mps_the_layers_learn_on_the_cpu(workshop, name):
    def learn(ops):
        nlp = workshop.initialize(name)
        for layer in nlp.get_pipe("relation_extractor").model.walk():
            layer.ops = ops
        examples = [make_example(nlp, doc, gold_entities=True) for doc in make_docs(nlp.vocab, 6)]
        return [nlp.update(examples)["relation_extractor"] for _ in range(3)]

    assert learn(MPSOps()) == pytest.approx(learn(NumpyOps()), rel=1e-3)


def test_the_current_device_plays_no_part(trained, monkeypatch):
    def run():
        return score_table(trained.pipe(strip(trained, make_docs(trained.vocab, 6))))

    expected = run()
    # Thinc asks this for the device of the current ops. Tensors on "meta" hold no numbers.
    monkeypatch.setattr("thinc.util.get_torch_default_device", lambda: "meta")
    assert run() == expected
