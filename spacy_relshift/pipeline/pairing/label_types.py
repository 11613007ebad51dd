"""The entity types that each label has joined in training, which are the only ones that get it."""

from collections.abc import Collection, Iterable, Sequence

import numpy
from numpy import ndarray

from ...doc import Relation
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
    seen = sorted({name for own in known.values() for pair in own for name in pair})
    places = {name: place for place, name in enumerate(seen)}
    columns = {label: column for column, label in enumerate(known)}
    # Each axis has one more place, at its end, which stands for any of the others.
    table = numpy.zeros((len(seen) + 1, len(seen) + 1, len(known) + 1), dtype=bool)
    for label, own in known.items():
        for head, tail in own:
            table[places[head], places[tail], columns[label]] = True
    for axis in range(table.ndim):
        numpy.moveaxis(table, axis, 0)[-1] = table.any(axis=axis)
    heads, tails = numpy.array([places.get(name, -1) for name in types], dtype=int)[pairs].T
    return table[..., [columns.get(label, -1) for label in labels]][heads, tails]
