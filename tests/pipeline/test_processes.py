"""`n_process` ends in a program that has used several threads, as it does on a user's machine."""

import os
import signal
import subprocess
import sys

import pytest
import spacy

from tests.util import SCHEMA

PROGRAM = """
import sys, threading, time
import spacy, torch
from spacy_relshift.models.pytorch.wrapper import _BINDING
from spacy_relshift.models.transformer.backend import ONE_PASS_AT_A_TIME

def hold(lock, is_held):
    with lock:
        is_held.set()
        time.sleep(0.3)

def run(nlp, **options):
    texts = ["Ada was born in Oslo . " * 60] * 2
    return [len(doc._.relations) for doc in nlp.pipe(texts, batch_size=1, **options)]

if __name__ == "__main__":
    torch.set_num_threads(2)
    # As loading a model of real size does, this starts OpenMP's threads.
    torch.ones(1_000_000).exp()
    for path, lock in zip(sys.argv[1:], (_BINDING, ONE_PASS_AT_A_TIME), strict=True):
        nlp = spacy.load(path)
        found = run(nlp, n_process=2), run(nlp)
        threading.Thread(target=hold, args=(lock, is_held := threading.Event())).start()
        is_held.wait()
        print(*found, run(nlp, n_process=2), torch.get_num_threads())
"""


@pytest.mark.skipif(os.name == "nt", reason="needs process groups")
def test_before_and_after_a_first_call_and_during_another_threads(
    text_model_path, entailment, tmp_path
):
    nlp = spacy.load(text_model_path, exclude="relation_extractor")
    config = {"relations": SCHEMA, "encoder": entailment}
    nlp.add_pipe("zero_shot_relation_extractor", config=config)
    nlp.to_disk(tmp_path / "zero-shot")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, tmp_path / "program.py", text_model_path, tmp_path / "zero-shot"]
    env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, start_new_session=True) as run:
        try:
            printed = run.communicate(timeout=150)[0].decode()
        except subprocess.TimeoutExpired:
            os.killpg(run.pid, signal.SIGKILL)
            raise
    assert printed.splitlines() == ["[60, 60] [60, 60] [60, 60] 2"] * 2
