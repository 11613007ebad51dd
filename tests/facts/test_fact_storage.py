import copy
import json
import pickle

import pytest
from spacy.tokens import Doc, DocBin, Span

from spacy_relshift import Fact, RelshiftError
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.doc.facts import get_ids, split_ids
from tests.facts.fact_util import keys


@pytest.fixture
def doc(blank):
    doc = blank("Heparin was given. Eye and ear damage followed.")
    doc.ents = [Span(doc, 0, 1, "Chemical", kb_id="D1"), Span(doc, 4, 8, "Disease", kb_id="D2|D3")]
    doc._.facts = [
        Fact("D1", "D2", "CID", 0.75, [doc.ents]),
        ("D1", "D3", "CID"),
        ("D1", "D9", "x"),
    ]
    return doc


def through(suffix):
    def save(doc, blank, folder):
        write_corpus([doc], folder / f"a{suffix}")
        return next(read_corpus(folder / f"a{suffix}", blank, require_relations=True))

    return save


WAYS = {
    "bytes": lambda d, n, _: Doc(n.vocab).from_bytes(d.to_bytes()),
    "pickle": lambda d, *_: pickle.loads(pickle.dumps(d)),
    "copy": lambda d, *_: copy.deepcopy(d),
    "json": lambda d, n, _: Doc(n.vocab).from_json(json.loads(json.dumps(d.to_json(["facts"])))),
    "docbin": lambda d, n, _: next(
        DocBin().from_bytes(DocBin(store_user_data=True, docs=[d]).to_bytes()).get_docs(n.vocab)
    ),
    "joined": lambda d, n, _: Doc.from_docs([n("Before."), d, n("After.")]),
    "merged": lambda d, n, _: n.add_pipe("merge_entities")(d.copy()),
    "jsonl": through(".jsonl"),
    "spacy": through(".spacy"),
}


@pytest.mark.parametrize("way", WAYS)
def test_facts_survive(doc, blank, tmp_path, way):
    found = WAYS[way](doc, blank, tmp_path)
    assert keys(found) == keys(doc)
    ((head, tail),) = found._.facts[0].evidence
    assert (found._.facts[0].score, head.text, tail.text) == (0.75, "Heparin", "Eye and ear damage")
    assert head.doc is found


def test_a_slice_keeps_the_facts_whose_entities_it_has(doc):
    assert keys(doc[:9].as_doc(copy_user_data=True)) == [("D1", "CID", "D2"), ("D1", "CID", "D3")]
    assert keys(doc[4:].as_doc(copy_user_data=True)) == []


@pytest.mark.parametrize("bad", [("D1", "D2"), ("D1", 2, "x"), ("D1", "D2", "NO_RELATION")])
def test_a_bad_fact_is_refused(doc, bad):
    with pytest.raises(RelshiftError):
        doc._.facts = [bad]


def test_a_mention_may_have_two_ids_or_none(doc):
    assert [split_ids(x) for x in ("D1|-1|D2", "NIL", "c|SUB|G|1|A")] == [
        ["D1", "D2"],
        [],
        ["c|SUB|G|1|A"],
    ]
    assert get_ids(doc[:2]) == ["unlinked:heparin was"]
