"""The protocol, against llama.cpp's server. Its model is too small for the answers to be right."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest
import spacy
import srsly

from spacy_relshift.teachers.llm.failures import AnswerError, ServerError
from spacy_relshift.teachers.llm.usage import print_usage
from tests.util import SCHEMA, make_doc

pytestmark = pytest.mark.heavy
TEXT = "Ada was born in Oslo"


@pytest.fixture
def llama(tmp_path, monkeypatch):
    folder = Path(os.environ.get("RELSHIFT_TEST_LLAMA", ".llama"))
    program, model = folder / "bin/llama-server", folder / "model.gguf"
    if not (program.is_file() and model.is_file()):
        pytest.skip("needs llama-server and a model in RELSHIFT_TEST_LLAMA: run `make llama`")
    flags = "--host 127.0.0.1 --port 0 --offline --threads 1 --parallel 1 --ctx-size 1024"
    command = [program, "--model", model, "--api-key", "right", *flags.split()]
    with (
        (log := tmp_path / "log").open("w") as file,
        subprocess.Popen(command, stdout=file, stderr=file) as process,
    ):
        try:
            deadline = time.monotonic() + 120
            while not (found := re.search(r"listening on (http://127.0.0.1:\d+)", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            monkeypatch.setenv("OPENAI_BASE_URL", f"{found[1]}/v1")
            yield
        finally:
            process.kill()


def test_a_real_server(llama, monkeypatch, cache, capsys):
    nlp = spacy.blank("en")
    config = {"model": "smol", "relations": {"born_in": SCHEMA["born_in"]}, "max_chars": 10**5}
    nlp.add_pipe("llm_relation_extractor", config=config)
    with pytest.raises(ServerError, match="401"):
        nlp(TEXT)
    monkeypatch.setenv("OPENAI_API_KEY", "right")
    found = nlp(TEXT).ents
    assert found and {entity.label_ for entity in found} <= {"PER", "LOC"}
    doc = nlp(make_doc(nlp.vocab, TEXT, [(0, 1, "PER"), (4, 5, "LOC")]))
    assert [(c.head.text, c.tail.text) for c in doc._.relation_candidates] == [("Ada", "Oslo")]
    items = [item for path in cache.glob("*/*/*") for item in srsly.read_json(path)]
    stated = [item for item in items if "label" in item]
    assert stated and all(i["label"] == "born_in" and 0 < i["probability"] < 1 for i in stated)
    with pytest.raises(AnswerError, match="context"):
        nlp(f"{TEXT}. " * 300)
    print_usage()
    assert re.search(r"Tokens used: [1-9]\S+ in and [1-9]\S+ out", capsys.readouterr().err)
