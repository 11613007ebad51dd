"""Annotations that bring their own tokens are tokenized again, to score a pipeline on strings."""

import pytest
import srsly
from spacy.tokens import Doc
from typer.testing import CliRunner

from spacy_relshift.cli import app
from spacy_relshift.corpus.io.corpora import write_corpus
from tests.util import TEMPLATES, make_docs

# Asterisks would be taken out of training text as markup.
RUN = "(" * 30_000


@pytest.mark.parametrize(
    "command",
    [
        "convert plain.jsonl out.spacy",
        "train plain.jsonl out --preset fast --steps 2",
        "evaluate model plain.jsonl",
        "train tokens.spacy out --dev tokens.spacy --preset fast --steps 2",
        "train tokens.spacy out --entities-from model --preset fast --steps 2",
        "evaluate model tokens.spacy",
        "calibrate model tokens.spacy out",
        "sample model texts.txt out.jsonl --exclude tokens.spacy",
    ],
)
def test_a_run_in_annotations_is_refused(command, text_model_path, blank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docs = make_docs(blank.vocab, 30, templates=TEMPLATES)
    write_corpus(docs, "plain.jsonl")
    line = {"text": f"Ada {RUN}", "entities": [], "relations": []}
    srsly.write_jsonl("plain.jsonl", [line], append=True, append_new_line=False)
    long = Doc(blank.vocab, words=["Ada", RUN], spaces=[True, False])
    long._.relations = []
    write_corpus([long, *docs], "tokens.spacy")
    (tmp_path / "texts.txt").write_text(docs[0].text)
    arguments = [str(text_model_path) if word == "model" else word for word in command.split()]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 1 and "a run of 500" in " ".join(result.output.split()), (
        result.output
    )
