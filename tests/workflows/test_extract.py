import csv
import gzip
import json

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import DocBin, Span

from spacy_relshift import RelshiftWarning
from spacy_relshift.corpus.io import texts as raw_texts
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.workflows.extract import batches as extract_batches
from spacy_relshift.workflows.extract import inputs as extract_input
from tests.util import make_doc, triples
from tests.workflows.extract_util import read_jsonl, run_extract, write_jsonl

READER = spacy.blank("xx")
TEXTS = ["Ada was born in Oslo .", "Nothing here .", "Chen works for Acme ."]
EXPECTED = [[("Ada", "born_in", "Oslo")], [], [("Chen", "works_for", "Acme")]]
RECORDS = [{"id": f"d{i}", "text": text, "meta": {"page": i}} for i, text in enumerate(TEXTS)]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
WITH_ENTITIES = {
    "text": "Zed was born in Oslo . Ada",
    "entities": [
        {"start": 0, "end": 3, "label": "PER", "kb_id": "Q1"},
        {"start": 16, "end": 20, "label": "LOC"},
    ],
    "relations": [{"head": 1, "tail": 0, "label": "stale"}],
}


@Language.component("relshift_test_fussy")
def fussy(doc):
    if "poison" in doc.text:
        raise KeyError(doc)
    return doc


@pytest.fixture
def run(tmp_path, text_model_path):
    def run(name, content, output="out.jsonl", *options, model=text_model_path):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return run_extract(model, tmp_path / name, tmp_path / output, *options)

    return run


def read_triples(path):
    return [triples(doc) for doc in read_corpus(path, READER)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.txt", "\n".join(TEXTS)),
        ("in.TXT", "\ufeff" + "\r\n".join(TEXTS)),
        ("in.txt.gz", gzip.compress("\n".join(TEXTS).encode(), mtime=0)),
        ("in.jsonl", "\ufeff\n" + LINES),
        ("in.json.gz", gzip.compress(LINES.encode(), mtime=0)),
        ("in.json", json.dumps(RECORDS)),
        ("in.jsonl", json.dumps(RECORDS, indent=2)),
    ],
    ids=["txt", "windows", "txt.gz", "jsonl", "json.gz", "array", "indented"],
)
def test_every_form_of_input_gives_the_same_relations(run, tmp_path, name, content):
    assert "Saved 2 relations from 3 documents" in run(name, content).output
    assert read_triples(tmp_path / "out.jsonl") == EXPECTED
    assert not (tmp_path / "out.errors.jsonl").exists()


@pytest.mark.parametrize("output", ["out.jsonl", "out.jsonl.gz", "out.spacy"])
def test_the_output_is_a_corpus_with_the_ids_and_metadata(run, tmp_path, blank, output):
    run("in.jsonl", LINES, output)
    docs = list(read_corpus(tmp_path / output, blank))
    assert list(map(triples, docs)) == EXPECTED
    assert (docs[2].user_data["id"], docs[2].user_data["meta"]) == ("d2", {"page": 2})


@pytest.mark.parametrize(
    ("unit", "texts"),
    [
        ("paragraph", {"in.txt:2": TEXTS[0], "in.txt:5": TEXTS[2]}),
        ("file", {"in.txt:1": f"\nAda was\nborn in Oslo .\n \n{TEXTS[2]}\n"}),
    ],
)
def test_a_document_may_be_longer_than_a_line(run, tmp_path, unit, texts):
    content = f"\ufeff\r\nAda was\r\nborn in Oslo .\r\n \r\n{TEXTS[2]}\r\n"
    run("in.txt", content, "out.jsonl", "--text-unit", unit)
    assert {item["id"]: item["text"] for item in read_jsonl(tmp_path / "out.jsonl")} == texts


def test_files_of_other_kinds_in_a_folder_are_pointed_out(tmp_path, text_model_path):
    write_jsonl(tmp_path / "in" / "a.jsonl", RECORDS)
    (tmp_path / "in" / "b.pdf").touch()
    with pytest.warns(RelshiftWarning, match=r"Left out 1 file\(s\), such as .*b\.pdf"):
        run_extract(text_model_path, tmp_path / "in", tmp_path / "out.jsonl")


def test_a_docbin_keeps_its_annotation_and_names_a_doc_that_fails(run, tmp_path, blank):
    doc = make_doc(blank.vocab, TEXTS[0], lemmas=["ada", "be", "bear", "in", "oslo", "."])
    doc.spans["arguments"] = [Span(doc, 0, 1, "PER", kb_id="Q1"), Span(doc, 4, 5, "LOC")]
    doc.user_data["source"] = "mine"
    long = make_doc(blank.vocab, "long " * 20)
    long.user_data["id"] = "long"
    content = DocBin(store_user_data=True, docs=[doc, long]).to_bytes()
    run("in.spacy", content, "out.spacy", "--max-length", 50)
    (saved,) = read_corpus(tmp_path / "out.spacy", spacy.blank("en"))
    assert (triples(saved), saved._.relations[0].head.kb_id_) == (EXPECTED[0], "Q1")
    assert (saved[2].lemma_, saved.user_data["source"]) == ("bear", "mine")
    assert read_jsonl(tmp_path / "out.errors.jsonl")[0]["id"] == "long"


def test_a_missing_id_is_the_place_and_unknown_fields_are_kept(run, tmp_path):
    extra = {"url": "u", "entities": {"hashtags": []}, "tokens": 7, "version": 9}
    run("in.jsonl", "\n" + json.dumps({"text": TEXTS[0], **extra}))
    (record,) = read_jsonl(tmp_path / "out.jsonl")
    assert (record["id"], record["meta"]) == ("in.jsonl:2", extra)


def test_the_text_may_be_in_another_field(run, tmp_path):
    line = json.dumps({"body": TEXTS[0], "text": "a title", "id": {"$oid": "5f"}})
    run("in.jsonl", line, "out.jsonl", "--text-key", "body")
    (record,) = read_jsonl(tmp_path / "out.jsonl")
    assert (record["text"], record["meta"]) == (TEXTS[0], {"text": "a title", "id": {"$oid": "5f"}})


def test_a_table_has_a_row_for_each_relation_and_no_formula(run, tmp_path):
    record = {"id": "=1+1", "text": "Nothing here . Ada was born in Oslo .", "meta": {"a": "é"}}
    run("in.jsonl", json.dumps(record), "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf8", newline="") as file:
        (row,) = csv.DictReader(file)
    assert 0.5 < float(row.pop("score")) <= 1
    assert list(row.values()) == [
        *("'=1+1", "Ada", "born_in", "Oslo", "PER", "15", "18", "", "LOC", "31", "35", ""),
        *(TEXTS[0], '{"a": "é"}', "Ada", "Oslo", "Ada", "Oslo"),
    ]


@pytest.mark.parametrize("store_user_data", [True, False])
def test_a_docbin_keeps_its_entities(run, tmp_path, blank, model_path, store_user_data):
    doc = make_doc(blank.vocab, TEXTS[0], [(0, 1, "PER"), (4, 5, "LOC")], [(1, 0, "stale")])
    doc.user_data["id"] = 7
    docbin = DocBin(store_user_data=store_user_data, docs=[doc])
    run("in.spacy", docbin.to_bytes(), model=model_path)
    assert read_triples(tmp_path / "out.jsonl") == EXPECTED[:1]
    assert read_jsonl(tmp_path / "out.jsonl")[0]["id"] == (7 if store_user_data else "in.spacy:1")


@pytest.mark.parametrize(
    ("options", "starts", "summary"),
    [
        ([], [[0, 16], [0, 16]], "gold in 1 documents, predicted in 1"),
        (["--entities", "gold"], [[0, 16], []], "gold in 2 documents"),
        (["--entities", "predicted"], [[16, 23], [0, 16]], "predicted in 2"),
    ],
)
def test_whose_entities_are_used(run, tmp_path, options, starts, summary):
    content = f"{json.dumps(WITH_ENTITIES)}\n{json.dumps(RECORDS[0])}"
    assert summary in run("in.jsonl", content, "out.jsonl", *options).output
    records = read_jsonl(tmp_path / "out.jsonl")
    assert [[entity["start"] for entity in record["entities"]] for record in records] == starts
    assert ("Q1" in str(records)) == ("predicted" not in options)
    assert "stale" not in str(records)


def test_entities_from_another_pipeline(run, tmp_path, model_path, text_model_path):
    result = run("in.jsonl", LINES, model=model_path)
    assert result.exit_code == 1
    assert "no entity was found in 3 document(s)" in result.output
    assert not (tmp_path / "out.jsonl").exists()
    run("in.jsonl", LINES, "out.jsonl", "--entities-from", text_model_path, model=model_path)
    assert read_triples(tmp_path / "out.jsonl") == EXPECTED


def test_entity_types_are_translated_for_the_model(run, tmp_path):
    line = json.dumps(WITH_ENTITIES)
    run("in.jsonl", line, "plain.jsonl")
    run("in.jsonl", line.replace("PER", "PERSON"), "out.jsonl", "--entity-map", "PERSON=PER")
    (plain,), (mapped,) = read_jsonl(tmp_path / "plain.jsonl"), read_jsonl(tmp_path / "out.jsonl")
    assert mapped["relations"] == plain["relations"] != []


@pytest.mark.parametrize("output", ["out.jsonl", "out.spacy"])
def test_bad_records_are_listed_and_spoil_no_other(run, tmp_path, text_model_path, output):
    nlp = spacy.load(text_model_path)
    nlp.add_pipe("relshift_test_fussy")
    nlp.to_disk(tmp_path / "fussy")
    bad = {
        b'{"text": "cut sh': "malformed JSON",
        b'{"body": "x"}': '"text" field',
        b"[1]": '"text" field',
        b'{"text": 5}': "must be a string",
        b'{"text": "caf\xe9"}': "`encoding`",
        b'{"text": "\\ud83d"}': "surrogates",
        b'{"text": "x", "id": "\\ud83d"}': "surrogates",
        b'{"text": "x", "entities": [{"start": 0, "end": 9}]}': "outside the text",
        b'{"text": "' + b"long " * 20 + b'"}': "`max_length`",
        b'{"text": "poison"}': "KeyError: poison",
        b"[" * 100_000: "nested too deeply",
    }
    content = LINES.encode() + b"\n".join(bad) + b"\n" + LINES.encode()
    result = run("in.jsonl", content, output, "--max-length", 50, model=tmp_path / "fussy")
    assert result.exit_code == 0
    assert f"Skipped {len(bad)} with errors, listed in {tmp_path}" in result.output
    assert read_triples(tmp_path / output) == EXPECTED * 2
    errors = read_jsonl(tmp_path / "out.errors.jsonl")
    for line, (error, reason) in enumerate(zip(errors, bad.values(), strict=True), 4):
        assert (error["file"], error["line"]) == ("in.jsonl", line)
        assert reason in error["reason"]

    run("in.jsonl", LINES, output)
    assert not (tmp_path / "out.errors.jsonl").exists()


@pytest.mark.parametrize(("unit", "long"), [("line", "x" * 100), ("paragraph", "xx\n" * 50)])
def test_a_text_past_the_limit_is_skipped_unread(run, tmp_path, monkeypatch, unit, long):
    monkeypatch.setattr(raw_texts, "MAX_RECORD_CHARS", 30)
    run("in.txt", "\n\n".join([long, *TEXTS]), "out.jsonl", "--text-unit", unit)
    assert read_triples(tmp_path / "out.jsonl") == EXPECTED
    assert [error["line"] for error in read_jsonl(tmp_path / "out.errors.jsonl")] == [1]


def test_damaged_files_are_listed_and_the_rest_is_kept(tmp_path, text_model_path):
    write_jsonl(tmp_path / "in" / "c.jsonl", RECORDS)
    (tmp_path / "in" / "a.jsonl.gz").write_bytes(gzip.compress(LINES.encode())[:-8])
    (tmp_path / "in" / "b.spacy").write_bytes(b"not a DocBin")
    run_extract(text_model_path, tmp_path / "in", tmp_path / "out.jsonl")
    assert read_triples(tmp_path / "out.jsonl") == EXPECTED * 2
    errors = read_jsonl(tmp_path / "out.errors.jsonl")
    assert [(error["file"], error["line"]) for error in errors] == [
        ("a.jsonl.gz", 4),
        ("b.spacy", 1),
    ]


def test_another_encoding_is_named_and_then_read(run, tmp_path):
    content = "\n".join(TEXTS).encode("utf-16-le")
    assert "--encoding" in run("in.txt", content).output
    run("in.txt", content, "out.jsonl", "--encoding", "utf-16-le")
    assert read_triples(tmp_path / "out.jsonl") == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "arguments", "message"),
    [
        ("in.jsonl", LINES, ["in.jsonl"], "would replace"),
        ("out.errors.jsonl", LINES, ["out.csv"], "would replace"),
        ("in.jsonl", LINES, ["out.xlsx"], "End the name in .jsonl"),
        ("in.jsonl", LINES, ["out.csv", "--format", "spacy"], "disagrees"),
        ("in.jsonl", LINES, ["out", "--format", "json"], "Did you mean 'jsonl'"),
        ("in.jsonl", LINES, ["out", "--encoding", "rot13"], "not a text encoding"),
        ("in.pdf", "%PDF-1.7", ["out.jsonl"], "can't be read as texts"),
        ("in.txt", "\n", ["out.jsonl"], "the input is empty"),
        ("in.txt", "Ada . Oslo .", ["out.jsonl"], "candidate pair"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_refusal_says_why_and_writes_nothing(run, tmp_path, name, content, arguments, message):
    result = run(name, content, *arguments)
    assert result.exit_code == 1
    assert message in result.output
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, content)]


def test_a_table_with_no_text_column_is_listed_as_unreadable(run, tmp_path):
    result = run("in.csv", "id,note\n1,x", "out.jsonl")
    assert result.exit_code == 1 and not (tmp_path / "out.jsonl").exists()
    for text in (result.output, (tmp_path / "out.errors.jsonl").read_text()):
        assert "no column is called 'text'" in text


def test_the_vocabulary_stops_growing(run, monkeypatch):
    sizes = []
    run_batch = extract_batches.BatchRunner.run

    def measure(self, batch):
        result = run_batch(self, batch)
        sizes.append((len(list(self.nlp.vocab)), len(list(self.nlp.vocab.strings))))
        return result

    monkeypatch.setattr(extract_batches.BatchRunner, "run", measure)
    monkeypatch.setattr(extract_batches, "WARM_UP_CHARS", 100)
    monkeypatch.setattr(extract_input, "BATCH_ITEMS", 20)
    result = run("in.txt", "\n".join(f"{TEXTS[0]} word{i}" for i in range(100)))
    assert "Saved 100 relations" in result.output
    assert sizes == [sizes[0]] * 5
