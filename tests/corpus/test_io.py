import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin
from spacy.vocab import Vocab

from spacy_relshift import RelshiftError, RelshiftWarning
from spacy_relshift.corpus.io import docbin, jsonstream, sources
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.corpus.records import Entity, Link, Record, record_to_doc
from spacy_relshift.doc.arguments import get_arguments
from tests.corpus.samples import ITEMS, NLP, as_array, as_lines
from tests.util import make_docs, triples

NAMES = st.sampled_from(["a", "per:title", "/x/y", "US$", "é 🎉"])


@st.composite
def records(draw):
    text = draw(st.text('ab.é\u0301中🎉"\\ \t\n\r\u2028\xa0', max_size=20))
    solid = [i for i, character in enumerate(text) if not character.isspace()]
    record = Record(text, id=draw(st.none() | st.integers(-9, 9) | NAMES))
    record.meta = draw(st.dictionaries(NAMES, NAMES | st.integers(-9, 9), max_size=2))
    if solid:
        ends = st.tuples(st.sampled_from(solid), st.sampled_from(solid))
        places = draw(st.lists(ends.map(sorted).map(tuple), min_size=1, max_size=4, unique=True))
        kb_ids = st.just("") | NAMES
        record.entities = [Entity(a, b + 1, draw(NAMES), draw(kb_ids)) for a, b in places]
        index = st.integers(0, len(places) - 1)
        scores = st.none() | st.dictionaries(NAMES, st.floats(0, 1), min_size=1, max_size=2)
        links = st.builds(Link, index, index, NAMES, st.none() | st.floats(0, 1), scores)
        record.relations = draw(st.lists(links, max_size=4, unique_by=lambda link: link[:3]))
        record.pairs = draw(st.none() | st.lists(st.tuples(index, index), max_size=3))
        cut = draw(st.sampled_from(solid))
        record.sents = draw(st.sampled_from([None, [(0, cut), (cut, len(text))]]))
    return record


def place(span):
    return span.start_char, span.end_char, span.label_, span.kb_id_


def describe(doc):
    pairs = doc._.relation_pairs
    return (
        doc.text,
        [(t.idx, t.text, bool(t.is_sent_start)) for t in doc if not t.is_space and t.i],
        sorted(map(place, get_arguments(doc))),
        {
            (place(r.head), place(r.tail), r.label, r.score, *sorted((r.scores or {}).items()))
            for r in doc._.relations
        },
        None if pairs is None else {(place(head), place(tail)) for head, tail in pairs},
        doc.user_data.get("id"),
        doc.user_data.get("meta", {}),
    )


@pytest.mark.filterwarnings("ignore:.*entity with itself")
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(corpus=st.lists(records(), min_size=1, max_size=3))
def test_any_corpus_survives_jsonl_and_docbin(tmp_path_factory, corpus):
    docs = [record_to_doc(record, NLP) for record in corpus]
    for record, doc in zip(corpus, docs, strict=True):
        ends = [entity[:4] for entity in record.entities]
        links = {
            (ends[h], ends[t], label, 1 if p is None else p, *sorted((scores or {}).items()))
            for h, t, label, p, scores in record.relations
        }
        assert (doc.text, *describe(doc)[2:4]) == (record.text, sorted(ends), links)
    expected = list(map(describe, docs))
    for name in ("a.jsonl", "b.spacy", "c.jsonl.gz"):
        path = tmp_path_factory.getbasetemp() / f"round-trip-{name}"
        write_corpus(docs, path)
        docs = list(read_corpus(path, NLP))
        assert list(map(describe, docs)) == expected


def test_spacy_reads_a_docbin_that_was_written_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(docbin, "_BATCH_SIZE", 7)
    monkeypatch.setattr(docbin, "_MAX_REMEMBERED_STRINGS", 5)
    docs = make_docs(NLP.vocab, 30)
    assert write_corpus(docs, tmp_path / "a.spacy") == 30
    loaded = DocBin().from_disk(tmp_path / "a.spacy").get_docs(Vocab())
    assert list(map(describe, loaded)) == list(map(describe, docs))


@pytest.mark.parametrize("name", ["a.spacy", "a.jsonl"])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, name):
    def docs():
        yield from make_docs(NLP.vocab, 2)
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_corpus(docs(), tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_a_docbin_that_lost_its_relations_says_so(tmp_path):
    DocBin(docs=make_docs(NLP.vocab, 2)).to_disk(tmp_path / "a.spacy")
    assert len(list(read_corpus(tmp_path, NLP))) == 2
    with pytest.raises(RelshiftError, match=r"a\.spacy .* saved without user data"):
        list(read_corpus(tmp_path, NLP, require_relations=True))


def test_repairs_while_reading_a_corpus_are_counted_in_a_warning(tmp_path):
    record = ITEMS["native"][1] | {"text": "Limas; where  Chens was born"}
    (tmp_path / "a.jsonl").write_text(as_lines([record]), encoding="utf8")
    with pytest.warns(RelshiftWarning, match="2 x entity off token boundaries.*line 1"):
        [doc] = read_corpus(tmp_path / "a.jsonl", NLP)
    assert triples(doc) == [("Chen", "born_in", "Lima")]


def test_a_record_from_a_later_release_asks_for_an_upgrade(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "", "version": 2}')
    with pytest.raises(RelshiftError, match="upgrade"):
        list(read_corpus(tmp_path / "a.jsonl", NLP))


@pytest.mark.parametrize("chunk", [1, 7, 64])
@pytest.mark.parametrize("write", [as_lines, as_array, json.dumps])
def test_json_is_the_same_wherever_a_read_ends(tmp_path, monkeypatch, chunk, write):
    monkeypatch.setattr(jsonstream, "_CHUNK", chunk)
    items = [*ITEMS["prodigy"], {"a": [1.5e-7, None, True, "🎉\n"]}]
    (tmp_path / "a.json").write_text(write(items), encoding="utf8")
    assert [item for _, item in jsonstream.read_json(tmp_path / "a.json")] == items


@pytest.mark.parametrize("read", [jsonstream.read_json, sources.read_lines])
def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch, read):
    for module in (jsonstream, sources):
        monkeypatch.setattr(module, "MAX_RECORD_CHARS", 1000)
    (tmp_path / "a.jsonl").write_text(as_lines([{"text": "a" * 900}, {"text": "a" * 5000}]))
    with pytest.raises(RelshiftError, match=r"line 2: .* at most 1,000 characters"):
        list(read(tmp_path / "a.jsonl"))
