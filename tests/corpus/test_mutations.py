"""Damaged input gives a result or our own error, and never any other exception. Each test's input
is read whole before it is damaged, and some damage must be survived and some refused."""

import copy
import io
import os
import random
import zlib
from pathlib import Path

import openpyxl
import pytest
import srsly
from spacy.tokens import DocBin

from spacy_relshift import RelshiftError
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.workflows import convert as workflow
from tests.corpus.samples import FILES, ITEMS, NLP, TABLE, write_files
from tests.util import make_docs

CASES = Path(__file__).with_name("cases")
SAMPLES = ITEMS | {"triples": list(srsly.read_jsonl(CASES / "rebel-jsonl/input.jsonl"))}
ROUNDS = int(os.environ.get("RELSHIFT_TEST_ROUNDS", 40))
VALUES = [None, True, -1, 0, 1, 5, 10**30, 0.5, float("nan"), "", " ", "x", "1", "🎉", "\0"]
VALUES += [[], [[]], [None], [0, 0], [-1, 99], [""], {}, {"start": 0}, [{}], "NO_RELATION"]
PIECES = [b"", b"\n", b"\t", b'"', b",", b" ", b"\0", b"\xff", b"9", b"-", b"<e1>", b"[", b"}"]


@pytest.fixture
def check(tmp_path, monkeypatch):
    # Building a tokenizer takes longer than all the rest.
    monkeypatch.setattr(workflow, "blank_pipeline", lambda lang: NLP)

    outcomes = []

    def check(files, **options):
        output = tmp_path / "out.spacy"
        output.unlink(missing_ok=True)
        try:
            result = workflow.convert(write_files(tmp_path / "input", files), output, **options)
        except RelshiftError:
            assert not output.exists()
            assert outcomes, "the undamaged input was refused"
            outcomes.append("refused")
        else:
            docs = list(read_corpus(output, NLP))
            assert sum(len(doc._.relations) for doc in docs) == result.counts.relations.total()
            assert outcomes or result.counts.relations, "the undamaged input gave no relations"
            outcomes.append("refused" if result.tally.faults else "read")

    yield check
    assert set(outcomes[1:]) == {"read", "refused"}


def list_slots(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from list_slots(value[key])


def damage(data, rng):
    for _ in range(rng.randint(1, 2)):
        start = rng.randrange(len(data))
        data = data[:start] + rng.choice(PIECES) + data[start + rng.choice([0, 1, 1, 8]) :]
    return data


@pytest.mark.parametrize("name", SAMPLES)
def test_any_value_in_any_field(check, name):
    rng = random.Random(name)
    check({"a.jsonl": SAMPLES[name][:2]})
    for _ in range(ROUNDS):
        items = copy.deepcopy(SAMPLES[name][:2])
        parent, key = rng.choice(list(list_slots(items)))
        if rng.random() < 0.15:
            del parent[key]
        else:
            parent[key] = rng.choice(VALUES)
        check({"a.jsonl": items}, format=rng.choice([None, name]))


@pytest.mark.parametrize("name", ["native", "semeval", "table", "brat"])
def test_any_bytes_in_any_place(check, name):
    rng = random.Random(name)
    check(FILES[name])
    for _ in range(ROUNDS):
        file = rng.choice(list(FILES[name]))
        check(FILES[name] | {file: damage(FILES[name][file].encode(), rng)})


@pytest.mark.parametrize(
    "case", ["bioc-roles", "ddi-xml", "drugprot-three-tsv", "uima-cas-xmi", "webanno-tsv"]
)
def test_any_bytes_in_a_case(check, case):
    rng = random.Random(case)
    paths = sorted((CASES / case).rglob("*.[xt]*"))
    check(files := {path.name: path.read_bytes() for path in paths})
    for _ in range(ROUNDS):
        name = rng.choice(list(files))
        check(files | {name: damage(files[name], rng)})


def test_a_damaged_docbin(check):
    rng = random.Random(0)
    data = DocBin(docs=make_docs(NLP.vocab, 2), store_user_data=True).to_bytes()
    check({"a.spacy": data})
    for _ in range(ROUNDS):
        check({"a.spacy": damage(data, rng)})
        check({"a.spacy": zlib.compress(damage(zlib.decompress(data), rng))})


def test_a_damaged_workbook(check):
    book = openpyxl.Workbook()
    for row in TABLE:
        book.active.append(row)
    book.save(stream := io.BytesIO())
    check({"a.xlsx": stream.getvalue()})
    rng = random.Random(0)
    for _ in range(ROUNDS):
        data = bytearray(stream.getvalue())
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        check({"a.xlsx": bytes(data)})
