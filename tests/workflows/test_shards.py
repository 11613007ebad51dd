import json
import shutil
import subprocess
import sys
import time

import pytest
import spacy

from spacy_relshift import RelshiftError, RelshiftWarning
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.workflows.extract.command import extract
from tests.workflows.extract_util import (
    read_jsonl,
    run_extract,
    shard_bytes,
    write_jsonl,
    write_shards,
)


@pytest.fixture
def started(tmp_path, text_model_path):
    """The input and the output of a run that has finished two shards of three."""
    source, output = write_shards(tmp_path / "in", 3, 6), tmp_path / "out"
    run_extract(text_model_path, source, output)
    (output / "1.jsonl").unlink()
    return source, output


@pytest.mark.slow
def test_a_killed_run_resumes_with_nothing_lost_or_doubled(tmp_path, text_model_path):
    source, output = write_shards(tmp_path / "in", 8, 300), tmp_path / "out"
    command = [sys.executable, "-m", "spacy_relshift", "extract", text_model_path, source, output]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not list(output.glob(".relshift/partial/*/work/2.jsonl")):
            time.sleep(0.002)
        process.kill()
    finished = {path: path.stat().st_ino for path in output.glob("*.jsonl")}
    assert 2 <= len(finished) < 8

    result = run_extract(text_model_path, source, output)
    assert f"Shards: 8, of which {len(finished)} were already done" in result.output
    assert "from 2,400 documents" in result.output
    assert finished == {path: path.stat().st_ino for path in finished}
    ids = [record["id"] for path in sorted(output.rglob("*.jsonl")) for record in read_jsonl(path)]
    assert ids == list(range(2400))


@pytest.mark.parametrize(
    "options",
    [
        ["--format", "csv"],
        ["--entities", "gold"],
        ["--max-length", "99"],
        ["--text-unit", "file"],
        ["--entity-map", "A=PER"],
    ],
)
def test_resuming_with_other_settings_is_refused(started, text_model_path, options):
    before = shard_bytes(started[1])
    result = run_extract(text_model_path, *started, *options)
    assert result.exit_code == 1
    assert f"was started with another {options[0]}" in result.output
    assert shard_bytes(started[1]) == before


def test_resuming_with_changed_code_is_refused(tmp_path, text_model_path):
    source, output, code = write_shards(tmp_path / "in", 2, 2), tmp_path / "out", tmp_path / "a.py"
    code.write_text("LIMIT = 1")
    extract(text_model_path, source, output, code=code)
    assert extract(text_model_path, source, output, code=code).resumed == 2
    code.write_text("LIMIT = 2")
    with pytest.raises(RelshiftError, match="`code`"):
        extract(text_model_path, source, output, code=code)


def test_a_model_is_known_by_its_contents(started, text_model_path, tmp_path):
    model = shutil.copytree(text_model_path, tmp_path / "moved")
    assert "2 were already done" in run_extract(model, *started).output
    nlp = spacy.load(model)
    nlp.add_pipe("label_shift_adjuster", config={"max_threshold": 0.9})
    nlp.to_disk(model)
    assert "started with another model" in run_extract(model, *started).output


def test_changed_and_new_input_is_done_and_errors_are_listed_once(started, text_model_path):
    source, output = started
    with (source / "0.jsonl").open("a") as file:
        file.write("broken\n")
    write_jsonl(source / "more" / "0.ndjson", [{"text": "Ada was born in Oslo ."}])
    for done in (1, 4):
        result = run_extract(text_model_path, source, output)
        assert f"Shards: 4, of which {done} were already done" in result.output
        (error,) = read_jsonl(output.with_name("out.errors.jsonl"))
        assert (error["file"], error["line"]) == ("0.jsonl", 7)
    ids = [doc.user_data["id"] for doc in read_corpus(output, spacy.blank("en"))]
    assert ids == [*range(18), "more/0.ndjson:1"]


def test_another_corpus_never_replaces_a_shard(started, text_model_path, tmp_path):
    result = run_extract(text_model_path, write_shards(tmp_path / "other", 1, 2), started[1])
    assert "would replace it" in result.output
    assert len(read_jsonl(started[1] / "0.jsonl")) == 6


def test_a_renamed_input_is_pointed_out(started, text_model_path):
    (started[0] / "0.jsonl").rename(started[0] / "9.jsonl")
    with pytest.warns(RelshiftWarning, match=r"such as 0\.jsonl, whose input is gone"):
        run_extract(text_model_path, *started)


def test_a_damaged_receipt_means_doing_the_shard_again(started, text_model_path):
    receipt = started[1] / ".relshift" / "receipts" / "0.jsonl.receipt"
    receipt.write_bytes(b"")
    assert "1 were already done" in run_extract(text_model_path, *started).output
    receipt.write_text(json.dumps({"version": 99}))
    assert "later release" in run_extract(text_model_path, *started).output


def test_a_run_that_found_nothing_does_not_block_a_better_one(
    tmp_path, model_path, text_model_path
):
    paths = write_shards(tmp_path / "in", 2, 6), tmp_path / "out"
    assert "Can't load" in run_extract(tmp_path / "typo", *paths).output
    assert "no entity was found" in run_extract(model_path, *paths).output
    assert run_extract(text_model_path, *paths, "--format", "spacy").exit_code == 0
    assert sorted(shard_bytes(paths[1])) == ["0.spacy", "1.spacy"]


def test_outputs_that_would_clash_with_other_files_are_refused(tmp_path, text_model_path):
    source, other = write_shards(tmp_path / "in", 1, 2), write_shards(tmp_path / "other", 1, 2)
    assert "holds other files" in run_extract(text_model_path, source, other).output
    assert "inside the input" in run_extract(text_model_path, source, source / "out").output
    (source / "0.txt").write_text("Ada")
    assert "both be saved as" in run_extract(text_model_path, source, tmp_path / "out").output
