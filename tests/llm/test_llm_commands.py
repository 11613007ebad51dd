"""The commands, on a pipeline from `zero-shot --llm`."""

import json
from pathlib import Path

import pytest
import spacy
import srsly
from typer.testing import CliRunner

from spacy_relshift import RelshiftWarning
from spacy_relshift.cli import app
from spacy_relshift.corpus.io.corpora import write_corpus
from tests.llm.stand_in import completion, error
from tests.util import NAMES, SCHEMA, make_docs, small_batches, triples

pytestmark = pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
KEY = "sk-secret"
CUT_OFF = completion("{", "length")


def relshift(command, status=0):
    result = CliRunner().invoke(app, command.split())
    assert result.exit_code == status, (result.output, result.exception)
    return result.output


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, blank, server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    srsly.write_yaml("schema.yml", SCHEMA)
    docs = make_docs(blank.vocab, 120)
    write_corpus(docs[:24], "gold.jsonl")
    for name, part in (("few", docs[:24]), ("many", docs)):
        Path(f"{name}.txt").write_text("\n".join(doc.text for doc in part))
    relshift("zero-shot schema.yml model --llm m")
    assert not server.bodies
    yield
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        assert not any(secret.encode() in path.read_bytes() for secret in (KEY, server.host)), path


def test_every_command_works_and_nothing_is_asked_twice(server):
    assert f"Sending text to {server.host}" in relshift("extract model few.txt found.csv")
    for entities in ("gold", "predicted"):
        relshift(f"evaluate model gold.jsonl --entities {entities} --output scores.json")
        assert srsly.read_json("scores.json")["rel_micro_f"] == 1
    relshift("sample model few.txt sample.jsonl --size 20")
    relshift("calibrate model gold.jsonl calibrated")
    assert len({json.dumps(body) for body in server.bodies}) == len(server.bodies)
    assert triples(spacy.load("calibrated")("Gus works for Vexa.")) == [
        ("Gus", "works_for", "Vexa")
    ]
    assert not any(b"Oslo" in p.read_bytes() for p in Path("calibrated").rglob("*") if p.is_file())


def test_entities_may_come_from_elsewhere(server):
    for kind, names in NAMES.items():
        Path(f"{kind}.csv").write_text("name,type\n" + "".join(f"{n},{kind}\n" for n in names))
    sources = " ".join(f"--entities-from {kind}.csv" for kind in NAMES)
    relshift(f"zero-shot schema.yml ruled --llm m {sources}")
    assert "Saved 20 relations" in relshift("extract ruled few.txt found.csv")
    assert all("relations" in str(body["response_format"]) for body in server.bodies)
    assert "can't go with --verify" in relshift("zero-shot general x --llm m --verify ruled", 1)


def test_extract_lists_the_documents_that_failed(server):
    server.answer_to("never visited", CUT_OFF)
    server.answer_to("sued", error(400, f"{KEY} may not send that to {server.host}"))
    assert "Saved 20 relations from 16 documents" in relshift("extract model few.txt found.csv")
    failures = list(srsly.read_jsonl("found.errors.jsonl"))
    assert [failure["line"] for failure in failures] == [5, 6, 11, 12, 17, 18, 23, 24]
    assert "cut off" in failures[0]["reason"] and "may not send" in failures[1]["reason"]
    assert len({json.dumps(body) for body in server.bodies}) == len(server.bodies)


@pytest.mark.parametrize(
    "command",
    [
        "evaluate model gold.jsonl --output out.json",
        "sample model few.txt out.jsonl",
        "calibrate model gold.jsonl out",
    ],
)
def test_a_document_that_fails_is_left_out(server, command):
    server.answer_to("works for", CUT_OFF)
    with pytest.warns(RelshiftWarning, match="4 document.s. failed, and are left out.*cut off"):
        relshift(command)
    if "evaluate" in command:
        scores = srsly.read_json("out.json")
        assert (scores["n_docs"], scores["rel_micro_f"]) == (20, 1)
    elif "sample" in command:
        assert "works for" not in Path("out.jsonl").read_text()


def test_sample_sends_only_the_sentences_that_it_draws(server, en_core_web_sm):
    Path("text.txt").write_text("".join(f"John Smith left Paris in 19{n}0.\n" for n in range(9)))
    relshift(f"zero-shot general tagged --llm m --entities-from {en_core_web_sm}")
    relshift("sample tagged text.txt out.jsonl --size 2")
    assert len(server.bodies) == 2


def test_extract_stops_at_the_first_refusal_of_the_key(server):
    server.answer = lambda body: error(401)
    assert f"Error: {server.host} answered" in relshift("extract model few.txt out.csv", status=1)
    assert len({json.dumps(body) for body in server.bodies}) == len(server.bodies)


@small_batches()
def test_distil_leaves_out_the_documents_that_failed(server):
    server.answer_to("never visited", CUT_OFF)
    with pytest.warns(RelshiftWarning, match="failed, and are left out.*cut off"):
        relshift("distil model many.txt student --steps 40 --preset fast")
    (store,) = Path(".relshift/teachers").iterdir()
    assert "sued" in store.read_text() and "never visited" not in store.read_text()
    assert "llm_relation_extractor" not in spacy.load("student").pipe_names


@pytest.mark.parametrize(
    "command",
    [
        "extract model few.txt out.csv",
        "evaluate model gold.jsonl",
        "sample model few.txt out.jsonl",
        "calibrate model gold.jsonl out",
        "distil model many.txt out",
    ],
)
@pytest.mark.parametrize(("answer", "reason"), [(error(401), "_API_KEY"), (CUT_OFF, "cut off")])
def test_no_command_makes_anything_of_failures_alone(server, command, answer, reason):
    server.answer = lambda body: answer
    last = relshift(command, status=1).splitlines()[-1]
    assert last.startswith("Error: ") and reason in last
    assert not [path for path in Path().glob("out*") if "errors" not in path.name]
