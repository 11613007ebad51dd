"""The entity types that each label has joined in training, which are the only ones that get it."""

from collections.abc import Collection, Iterable, Sequence
from itertools import product

import numpy
from numpy import ndarray

from ...doc import NO_RELATION, Relation
from ..candidates import EntityMap
from ..training.data_summary import get_type_pairs

# For each label, its pairs of a head's type and a tail's.
LabelTypes = dict[str, list[list[str]]]


def add_label_types(
    known: LabelTypes, facts: Iterable[Relation], names: EntityMap, symmetric: Collection[str]
) -> None:
    for fact in facts:
        own = known.setdefault(fact.label, [])
        for pair in sorted(get_type_pairs([fact], symmetric)):
            if (types := [names.get(name) or name for name in pair]) not in own:
                own.append(types)


def fit_label_types(
    known: LabelTypes, types: Sequence[str], pairs: ndarray, labels: Sequence[str]
) -> ndarray:
    """
    types (Sequence[str]): Each argument's. One that is in no known pair may be anything.
    RETURNS (ndarray): (n_pairs, n_labels) whether a pair can have a label, or for NO_RELATION any.
    """
    every = [pair for own in known.values() for pair in own]
    seen = {name for pair in every for name in pair}
    names, numbers = numpy.unique(numpy.array(types, dtype=str), return_inverse=True)
    meanings = [{name} if name in seen else seen for name in names.tolist()]
    allowed = [every if label == NO_RELATION else known.get(label, every) for label in labels]
    table = [
        [any(head in heads and tail in tails for head, tail in own) for own in allowed]
        for heads, tails in product(meanings, repeat=2)
    ]
    rows = numbers[pairs] @ [len(names), 1]
    return numpy.array(table, dtype=bool).reshape(-1, len(labels))[rows]
