import gzip
import json
import re

import pytest

from spacy_relshift.corpus.io.corpora import read_corpus
from tests.corpus.samples import FILES, ITEMS, NLP, TRIPLES, as_lines, relshift, write_files
from tests.util import triples

GOOD = as_lines(ITEMS["native"][:1])


def convert(*args):
    return relshift("convert", "--lang", "xx", *args)


def record(**changes):
    return GOOD + as_lines([ITEMS["native"][1] | changes])


def test_a_run_ends_with_a_summary(tmp_path):
    source = write_files(tmp_path, FILES["table"])
    output = convert(source, tmp_path / "out.spacy", "--rename", "born_in=per:birth").output
    assert "Read 1 file in the format table." in output
    assert re.search(r"per:birth +1", output)
    assert "Read 'no_relation' as no relation, 1 times" in output
    assert "3 docs, 7 entities, 3 relations. 25.0% of 4 ordered pairs are negative." in output
    assert "Nothing was repaired or skipped." in output
    assert triples(next(read_corpus(tmp_path / "out.spacy", NLP))) == TRIPLES[:2]


def test_data_with_no_negatives_gets_a_warning(tmp_path):
    source = write_files(tmp_path, {"a.jsonl": ITEMS["opennre"][:3]})
    assert "give --pairs all" in convert(source, tmp_path / "out.spacy").output


@pytest.mark.parametrize(
    "output, files", [("c", "c/{}.spacy"), ("c.jsonl", "c-{}.jsonl")], ids=["folder", "file"]
)
def test_a_split_keeps_a_named_document_on_one_side(tmp_path, output, files):
    records = [
        ITEMS["native"][1] | {"text": f"Lima is where Chen was {i}", "meta": {"url": i // 5}}
        for i in range(20)
    ]
    source = write_files(tmp_path, {"a.jsonl": records})
    assert (
        convert(source, tmp_path / output, "--split", "75,25", "--split-by", "url").exit_code == 0
    )
    train, dev = (
        [doc.user_data["meta"]["url"] for doc in read_corpus(tmp_path / files.format(part), NLP)]
        for part in ("train", "dev")
    )
    assert (len(train), len(dev)) == (15, 5)
    assert set(train).isdisjoint(dev)


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.jsonl", GOOD + '{"text": "Ada",,}\n', r"a\.jsonl, line 2: malformed JSON"),
        ("a.jsonl", GOOD + "{'text': __import__('os')}\n", "line 2: malformed JSON"),
        ("a.json", json.dumps(ITEMS["spert"])[:-1], "Is the file complete"),
        ("a.jsonl", record(text="Lima"), "line 2: the entity at 14-18 lies outside the text"),
        ("a.jsonl", record(entities=[]), "line 2: a relation or pair refers to entity 1"),
        ("a.jsonl", record(text=None), 'line 2: "text" is missing'),
        ("a.jsonl", record(tokens=["Oslo"]), 'line 2: "tokens" does not follow the text'),
        ("a.jsonl", GOOD + '{"text": "\\ud83c"}', "line 2: a string holds half of a character"),
        ("a.jsonl", GOOD + '{"a": ' + "[" * 200 + "]" * 200 + "}", "at most 100 levels"),
        ("a.json", "[" * 100_000, "at most 100 levels"),
        ("a.jsonl", '{"text": "Ada", "entities": []}', "has no entities"),
        ("a.jsonl", '{"words": ["Ada"]}', "Can't tell the format.*fields words.*--format"),
        ("a.jsonl", "\n", "is empty"),
        ("a.jsonl", GOOD.encode("cp1252"), "is not utf-8 text.*--encoding"),
        ("a.jsonl", '{"text": "Ada"}'.encode("utf-16-le"), "--encoding utf-16"),
        ("a.jsonl.gz", gzip.compress(GOOD.encode())[:-12], "not a whole gzip file"),
        ("a.txt", '1\t"<e1>a</e1> <e2>b</e2>"\n', "line 1: no label follows"),
        ("a.ann", "T1\tPER 0 3\tAda", r"needs the file a\.txt"),
        ("a.spacy", "text", "not a DocBin"),
        ("a.xls", "text", "old format"),
        ("a.ods", "text", "LibreOffice"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_bad_input_gets_one_message_and_no_output(tmp_path, name, content, message):
    result = convert(write_files(tmp_path, {name: content}), tmp_path / "out.spacy", "--strict")
    assert type(result.exception) is SystemExit
    assert re.search(message, result.output)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    "args, message",
    [
        (["a.jsonl", "a.jsonl"], "would replace"),
        (["a.jsonl", "link.jsonl"], "would replace"),
        ([".", "a.jsonl"], "inside the input folder"),
        (["a.jsonl", "out.csv"], "must end in .spacy or .jsonl"),
        (["b.jsonl", "out.spacy"], "b.jsonl does not exist"),
        (["a.jsonl", "out.spacy", "--format", "prodgy"], "Did you mean 'prodigy'"),
        (["a.jsonl", "out.spacy", "--lang", "english"], "--lang"),
        (["a.jsonl", "out.spacy", "--encoding", "rot13"], "--encoding"),
        (["a.jsonl", "out.spacy", "--rename", "a"], "--rename needs two names"),
    ],
)
def test_bad_arguments_leave_the_input_alone(tmp_path, monkeypatch, args, message):
    monkeypatch.chdir(tmp_path)
    source = write_files(tmp_path, {"a.jsonl": GOOD})
    (tmp_path / "link.jsonl").symlink_to(source)
    result = convert(*args)
    assert type(result.exception) is SystemExit
    assert message in result.output
    assert source.read_text(encoding="utf8") == GOOD
    assert len(list(tmp_path.iterdir())) == 2
