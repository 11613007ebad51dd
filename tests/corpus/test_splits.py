from collections import Counter

import pytest

from spacy_relshift import RelshiftError
from spacy_relshift.corpus.records import Record
from spacy_relshift.corpus.splits import StreamSplitter, assign_parts, parse_split

SHARES = {"train": 0.8, "dev": 0.2}


def make_records(n, per_document=1):
    return [Record(f"text {i}", meta={"document": i // per_document}) for i in range(n)]


@pytest.mark.parametrize("text", ["0.8,0.2", "80/20", "80%, 20%", "train=80,dev=20", "0.2", ".8"])
def test_shares_in_any_spelling(text):
    assert parse_split(text) == pytest.approx(SHARES)


@pytest.mark.parametrize("text", ["", "0.8,0.8", "a,b", "1.2,-0.2", "nan", "../x=50,y=50", "2"])
def test_shares_that_make_no_whole_are_refused(text):
    with pytest.raises(RelshiftError, match="`split`"):
        parse_split(text)


def test_a_split_follows_its_shares_and_its_seed():
    records = make_records(100)
    parts = assign_parts(records, SHARES, 0)
    assert Counter(parts) == {"train": 80, "dev": 20}
    assert parts == assign_parts(records, SHARES, 0) != assign_parts(records, SHARES, 1)


@pytest.mark.parametrize("seed", range(5))
def test_records_that_share_a_document_a_text_or_an_id_stay_together(seed):
    chain = [
        Record("a", meta={"doc_id": "x"}),
        Record("b", meta={"doc_id": "x"}),
        Record("b", id=7),
        Record("c", id=7),
    ]
    parts = assign_parts([*chain, *make_records(6)], {"train": 0.5, "dev": 0.5}, seed)
    assert len(set(parts[:4])) == 1
    assert len(set(parts)) == 2


def test_too_few_documents_for_the_parts_is_an_error():
    with pytest.raises(RelshiftError, match="can't fill 2 parts"):
        assign_parts(make_records(5, per_document=5), SHARES, 0)


def test_a_stream_is_split_by_document_past_its_first_records():
    records = make_records(3000, per_document=3)
    parts = list(map(StreamSplitter(records[:10], SHARES, 0), records))
    assert parts[0::3] == parts[1::3] == parts[2::3]
    assert parts.count("dev") / len(parts) == pytest.approx(0.2, abs=0.04)
