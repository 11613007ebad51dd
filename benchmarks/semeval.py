"""The official score of SemEval-2010 Task 8, as version 1.2 of its scorer defines it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping

from spacy.tokens import Doc
from spacy.training import Example

from spacy_relshift import get_relations

OTHER = "Other"


def official_macro_f1(answers: Mapping[Hashable, str], key: Mapping[Hashable, str]) -> float:
    """The mean F1 of the key's relation types, without Other. The wrong direction is an error.

    answers (Mapping), key (Mapping): Each sentence's label, such as "Cause-Effect(e2,e1)". A
        sentence with no answer counts as Other.
    """
    gold = Counter(map(_undirected, key.values()))
    given = Counter(map(_undirected, answers.values()))
    right = Counter(_undirected(label) for i, label in answers.items() if label == key[i])
    types = gold.keys() - {OTHER}
    return sum(2 * right[name] / (gold[name] + given[name]) for name in types) / len(types)


def score_examples(examples: Iterable[Example]) -> float:
    """The official score of a pipeline's output. A sentence's answer is its likeliest relation."""
    labels = [(_answer(example.predicted), _answer(example.reference)) for example in examples]
    answers, key = (dict(enumerate(column)) for column in zip(*labels, strict=True))
    return official_macro_f1(answers, key)


def _answer(doc: Doc) -> str:
    best = max(get_relations(doc), key=lambda relation: relation.score, default=None)
    if best is None:
        return OTHER
    return best.label + ("(e1,e2)" if best.head.start < best.tail.start else "(e2,e1)")


def _undirected(label: str) -> str:
    return label.partition("(")[0]
