"""A layer's own ops say where its tensors go, whatever the thread's current ops are."""

from concurrent.futures import ThreadPoolExecutor

import spacy
from spacy.language import Language
from thinc.api import NumpyOps, get_current_ops, set_current_ops, use_ops

from spacy_relshift.corpus.io.texts import Item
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


def test_the_current_device_plays_no_part(trained, monkeypatch):
    def run():
        return score_table(trained.pipe(strip(trained, make_docs(trained.vocab, 6))))

    expected = run()
    # Thinc asks this for the device of the current ops. Tensors on "meta" hold no numbers.
    monkeypatch.setattr("thinc.util.get_torch_default_device", lambda: "meta")
    assert run() == expected
