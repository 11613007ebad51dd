"""`extract` with standard input and output."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from spacy.language import Language
from typer.testing import CliRunner

from spacy_relshift.cli import app
from tests.workflows.extract_util import read_jsonl

TEXTS = ["Ada was born in Oslo .", "Chen works for Acme . é"]
LINES = "".join(json.dumps({"text": text}) + "\n" for text in TEXTS)


@Language.component("relshift_test_chatty")
def chatty(doc):
    print("chatter")
    return doc


@pytest.fixture
def pipe(text_model_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def pipe(content, *arguments, model=text_model_path):
        arguments = ["extract", str(model), *(arguments or ("-", "-"))]
        return CliRunner().invoke(app, arguments, input=content, catch_exceptions=False)

    return pipe


def parse(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("content", ["\n".join(TEXTS), "\ufeff" + "\r\n".join(TEXTS), LINES])
def test_a_pipe_gives_what_a_file_does_and_leaves_no_file(pipe, tmp_path, content):
    result = pipe(content)
    assert "Wrote 2 relations from 2 documents" in result.stderr and not [*tmp_path.iterdir()]
    (tmp_path / "stdin").write_text("\n".join(TEXTS), encoding="utf8")
    assert parse(result) == parse(pipe("", "stdin", "-"))
    pipe(content, "-", "out.jsonl")
    assert parse(result) == read_jsonl(tmp_path / "out.jsonl")


@pytest.mark.parametrize(("unit", "count"), [("line", 3), ("paragraph", 2), ("file", 1)])
def test_a_document_may_be_longer_than_a_line(pipe, unit, count):
    content = f"{{sic}} Ada was\nborn in Oslo .\n\n{TEXTS[1]}"
    assert len(parse(pipe(content, "-", "-", "--text-unit", unit))) == count


def test_failures_and_what_a_component_prints_stay_out_of_the_data(pipe, text_model_path, tmp_path):
    nlp = spacy.load(text_model_path)
    nlp.add_pipe("relshift_test_chatty")
    nlp.to_disk("chatty")
    result = pipe(f"{LINES}oops\n", model="chatty")
    assert [record["text"] for record in parse(result)] == TEXTS
    assert "chatter" in result.stderr and '"line": 3' in result.stderr
    result = pipe(f"{LINES}oops\n", "-", "-", "--errors", "bad.jsonl")
    assert len(parse(result)) == 2 and read_jsonl(tmp_path / "bad.jsonl")[0]["excerpt"] == "oops"


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (LINES, "- - --format csv", "Standard output gets JSONL"),
        (LINES, "- shards", "can't be saved as shards"),
        (LINES, "- - --errors -", "--errors must be a file"),
        (json.dumps([{"text": "a"}], indent=1), "- -", "one object a line"),
        ("", "- -", "the input is empty"),
    ],
)
def test_what_cannot_apply_is_refused(pipe, tmp_path, content, arguments, message):
    result = pipe(content, *arguments.split())
    assert (result.exit_code, result.stdout, [*tmp_path.iterdir()]) == (1, "", [])
    assert message in result.stderr


@pytest.mark.slow
def test_a_line_is_answered_while_input_is_open_and_a_closed_pipe_ends_quietly(text_model_path):
    script = "import spacy_relshift.cli as cli; cli.main()"
    command = [sys.executable, "-c", script, "extract", text_model_path, "-", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    with (
        ThreadPoolExecutor() as pool,
        subprocess.Popen(command, bufsize=0, env=env, **pipes) as run,
    ):
        run.stdin.write(f"{TEXTS[1]}\n".encode())
        assert json.loads(pool.submit(run.stdout.readline).result(120))["text"] == TEXTS[1]
        run.stdout.close()
        run.stdin.write(f"{TEXTS[0]}\n".encode())
        assert run.wait(120) == 0
        assert [line[:7] for line in run.stderr.read().splitlines()] == [b"Reading"]
