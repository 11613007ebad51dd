"""How the graph of a news article is scored."""

import importlib

import pytest

from tests.util import ROOT, make_doc


def test_a_wanted_fact_counts_once_and_an_allowed_one_not_at_all(blank, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    news = importlib.import_module("news")
    names = [(0, 2, "PERSON"), (2, 4, "PERSON"), (4, 5, "ORG"), (5, 7, "ORG"), (7, 8, "GPE")]
    doc = make_doc(blank.vocab, "Ann Lee Tom Roe NB Norvale Bank Oslo", names)
    ann, tom, short, bank, oslo = doc.ents
    doc._.relations = [
        (ann, tom, "married_to"),
        (ann, short, "works_for"),
        (ann, bank, "works_for"),
        (ann, oslo, "lives_in"),
        (tom, oslo, "born_in"),
    ]
    want = [("Roe", "married_to", "Ann Lee"), ("Ann Lee", "works_for", "the Norvale Bank")]
    want += [("Norvale Bank", "based_in", "Oslo"), ("Tom Roe", "died_in", "Oslo")]
    allowed, aliases = [("Ann Lee", "lives_in", "Oslo")], {"the Norvale Bank": ["NB"]}
    article = news.Article("a", doc.text, want, allowed, aliases)
    assert news.measure(news.judge_docs([article], [doc])) == pytest.approx([200 / 3, 50, 400 / 7])
    assert news.measure(news.judge_docs([article], [doc], {"works_for"})) == [100, 100, 100]
