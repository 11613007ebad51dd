import re

import pytest
from spacy.training import Example

from benchmarks.semeval import official_macro_f1, score_examples
from tests.util import make_doc


@pytest.mark.parametrize("number", [1, 2, 3, 5])
def test_reproduces_the_official_results(shared_data, number):
    def read(name):
        return (shared_data / "semeval2010" / "scorer" / f"{name}{number}.txt").read_text()

    answers, key = (
        dict(line.split() for line in read(name).splitlines())
        for name in ("proposed_answer", "answer_key")
    )
    official = re.search(r"official score .* = +([\d.]+)%", read("result_scores"))[1]
    assert f"{100 * official_macro_f1(answers, key):.2f}" == official


def test_the_likelier_direction_is_the_answer(blank):
    def make(*relations):
        doc = make_doc(blank.vocab, "x of y", [(0, 1, "E"), (2, 3, "E")])
        doc._.relations = [(doc.ents[h], doc.ents[1 - h], label, s) for h, label, s in relations]
        return doc

    gold = make((0, "a", 1.0))
    right, wrong = make((0, "a", 0.9), (1, "a", 0.6)), make((0, "a", 0.6), (1, "a", 0.9))
    examples = [Example(right, gold), Example(wrong, gold), Example(make(), gold)]
    assert score_examples(examples) == pytest.approx(2 * 1 / (2 + 3))
