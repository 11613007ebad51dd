"""The rules for the edges of entities, learned from some texts and applied to another."""

from collections import Counter

import pytest
from spacy.tokens import Span

from spacy_relshift.entities.conventions import apply_rules, choose_rules, judge_rules
from spacy_relshift.entities.fitting import fit_to_corpus


def read(blank, marked):
    """Brackets mark a recogniser's entities, and braces the annotated ones."""
    text, opened, found = "", {}, {"]": [], "}": []}
    for char in marked:
        if char in "[{":
            opened[char] = len(text)
        elif char in "]}":
            found[char].append((opened["[" if char == "]" else "{"], len(text)))
        else:
            text += char
    doc = blank(text)
    return [[doc.char_span(*place, "X") for place in places] for places in found.values()]


def learn(blank, examples):
    return choose_rules(sum((judge_rules(*read(blank, text)) for text in examples), Counter()))


IN_TEXAS = "born in {[Austin], [Texas]} too"


@pytest.mark.parametrize(
    ("examples", "text", "expected"),
    [
        (["met {President [Lee]}"], "saw Dr. [Kim] and Acme [Roe]", ["Dr. Kim", "Roe"]),
        (["met [President {Lee}]"], "saw [Senator Kim]", ["Kim"]),
        (["met {President [Lee]}", "met Senator {[Roe]}"], "saw Dr. [Kim]", ["Kim"]),
        (["sued [the {Acme}]"], "sued [a Vexa] and [The]", ["Vexa", "The"]),
        ([IN_TEXAS], "died in [Reno], [Nevada]", ["Reno, Nevada"]),
        ([IN_TEXAS] * 3, "beat [Spain], [Italy]", ["Spain", "Italy"]),
        (
            [IN_TEXAS, "from {[Waco], [Texas]}", "of {[Lima], [Ohio]}"],
            "near [Reno], [Nevada]",
            ["Reno, Nevada"],
        ),
        (
            [IN_TEXAS, "in {[Peru]}, {[Chile]} too"],
            "in [Reno], [Nevada]",
            ["Reno", "Nevada"],
        ),
        (["met {[Bin]-[Nun]}"], "[Rolls]-[Royce] - [Kim]", ["Rolls-Royce", "Kim"]),
        (["[{Acme} and {Vexa}]"] * 2, "[Ford and Fiat]", ["Ford", "Fiat"]),
        (["[{Acme} and {Vexa}]"], "[Ford and Fiat]", ["Ford and Fiat"]),
        (["the {[Gobi] desert}", "the {[Najd] plateau}"], "[Nile] delta is", ["Nile delta"]),
    ],
)
def test_a_few_examples_teach_a_convention(blank, examples, text, expected):
    spans = apply_rules(read(blank, text)[0], learn(blank, examples))
    assert [span.text for span in spans] == expected


@pytest.mark.parametrize("n_docs", [1, 12])
def test_training_drops_a_rule_that_loses_on_the_docs_left_out(blank, n_docs):
    def pair(marked):
        found, annotated = read(blank, marked)
        doc, gold = found[0].doc, found[0].doc.copy()
        doc.ents, gold.ents = found, [Span(gold, s.start, s.end, "X") for s in annotated]
        return doc, gold

    joined = [" ".join([IN_TEXAS] * (12 // n_docs))] * n_docs
    pairs = map(pair, [*joined, *["in {[Peru]}, {[Chile]} too"] * 5])
    assert bool(fit_to_corpus(pairs, one_pair=False).words["join"]) == (n_docs > 1)


def test_no_join_crosses_a_sentence_or_swallows_an_id(blank):
    rules = learn(blank, [IN_TEXAS])
    doc = blank("in Reno, Nevada")
    assert len(apply_rules([Span(doc, 1, 2, "X", kb_id="Q1"), Span(doc, 3, 4, "X")], rules)) == 2
    doc[3].is_sent_start = True
    assert len(apply_rules([Span(doc, 1, 2, "X"), Span(doc, 3, 4, "X")], rules)) == 2
