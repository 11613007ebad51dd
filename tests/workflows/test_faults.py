"""What `extract` does when the fault is not a document's, and what it must not pass over."""

import pytest
import spacy
from spacy.language import Language

from spacy_relshift import RelshiftError
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.corpus.io.texts import read_texts
from spacy_relshift.workflows.extract.command import extract
from tests.workflows.extract_util import read_jsonl, run_extract, write_jsonl, write_shards

FAULT = {}


@Language.component("test_faulty")
def faulty(doc):
    if FAULT and FAULT["when"](doc.user_data["id"]):
        raise FAULT["error"]
    return doc


@pytest.fixture
def model(text_model_path, tmp_path):
    nlp = spacy.load(text_model_path)
    nlp.add_pipe("test_faulty")
    nlp.to_disk(tmp_path / "model")
    yield tmp_path / "model"
    FAULT.clear()


@pytest.mark.parametrize(
    ("error", "when", "message"),
    [
        (MemoryError(), lambda i: i == 15, "machine failed at 1.jsonl, line 6"),
        (RuntimeError("can't allocate memory"), lambda i: i == 15, "machine failed"),
        (KeyError("broken"), lambda i: i > 10, "fails on most documents"),
    ],
)
def test_a_fault_fails_the_run_and_is_retried(model, tmp_path, error, when, message):
    texts = write_shards(tmp_path / "in", 2, 10)
    FAULT.update(error=error, when=when)
    with pytest.raises(RelshiftError, match=message):
        extract(model, texts, tmp_path / "out")
    FAULT.clear()
    summary = extract(model, texts, tmp_path / "out")
    assert (summary.docs, summary.failed, summary.resumed) == (20, 0, 1)


def test_one_crash_is_listed_and_tried_again(model, tmp_path):
    texts = write_shards(tmp_path / "in", 2, 10)
    FAULT.update(error=KeyError("odd"), when=lambda i: i == 3)
    assert extract(model, texts, tmp_path / "out").failed == 1
    FAULT.clear()
    assert extract(model, texts, tmp_path / "out").docs == 20
    assert not (tmp_path / "out.errors.jsonl").exists()


def test_nearly_all_bad_is_a_failure(text_model_path, tmp_path):
    texts = write_jsonl(tmp_path / "in.jsonl", [{"text": "Ada was born in Oslo."}, *[{}] * 20])
    result = run_extract(text_model_path, texts, tmp_path / "out.jsonl")
    assert result.exit_code == 1 and "20 failed" in result.output
    assert "--text-key" in result.output


def test_a_linked_subfolder_is_read_once(text_model_path, tmp_path):
    texts = write_shards(tmp_path / "in", 1, 3)
    (texts / "more").symlink_to(write_shards(tmp_path / "elsewhere", 1, 4))
    (texts / "more" / "back").symlink_to(texts)
    assert extract(text_model_path, texts, tmp_path / "out.jsonl").docs == 7


@pytest.mark.filterwarnings("ignore:Repaired")
@pytest.mark.parametrize(
    ("text", "entities"),
    [
        ("Ada was born in Oslo .", [(2, 5, "Ada"), (14, 18, "Oslo")]),
        ("🎉 🎉 Ada was born in Oslo .", [(6, 9, ""), (22, 26, "")]),
    ],
)
def test_every_reader_repairs_offsets_alike(model_path, tmp_path, blank, text, entities):
    fields = [
        {"start": start, "end": end, "text": stated, "label": label}
        for (start, end, stated), label in zip(entities, ("PER", "LOC"), strict=True)
    ]
    path = write_jsonl(tmp_path / "in.jsonl", [{"text": text, "entities": fields}])
    assert extract(model_path, path, tmp_path / "out.jsonl").repaired
    (written,) = read_jsonl(tmp_path / "out.jsonl")
    assert [text[e["start"] : e["end"]] for e in written["entities"]] == ["Ada", "Oslo"]
    for read in (read_texts, read_corpus):
        assert [span.text for span in next(read(path, blank)).ents] == ["Ada", "Oslo"]
