"""Inputs for `extract`, and ways to look at what it wrote."""

import json

import spacy
from typer.testing import CliRunner

from spacy_relshift.cli import app
from tests.util import make_docs


def run_extract(*arguments):
    return CliRunner().invoke(app, ["extract", *map(str, arguments)], catch_exceptions=False)


def write_jsonl(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf8").splitlines()]


def write_shards(folder, n_shards, size):
    texts = [doc.text for doc in make_docs(spacy.blank("en").vocab, 97)]
    for shard in range(n_shards):
        ids = range(shard * size, (shard + 1) * size)
        write_jsonl(folder / f"{shard}.jsonl", ({"id": i, "text": texts[i % 97]} for i in ids))
    return folder


def shard_bytes(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.*") if path.is_file()}
