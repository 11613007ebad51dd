import json

from typer.testing import CliRunner

from spacy_relshift.cli import app
from tests.util import make_docs

# Four relations over two type pairs, so the types alone can't tell them apart.
TEMPLATES = [
    ("PER was born in LOC .", [(0, 1, "born_in")]),
    ("PER died in LOC .", [(0, 1, "died_in")]),
    ("PER works for ORG .", [(0, 1, "works_for")]),
    ("ORG hired PER .", [(1, 0, "hired_by")]),
]


def four_relations(vocab, n=40):
    return make_docs(vocab, n, templates=TEMPLATES)


def run(*args, code=0):
    result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return " ".join(result.output.split())


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf8").splitlines()]
