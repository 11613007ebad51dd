"""Learning facts from documents that were annotated only in part, or with coarser labels.

Each target becomes the probability of its label given the annotations and the model's own score.
The usual gradient is then that of the annotations' likelihood.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Doc

from ...doc import NO_RELATION

# The key in a reference's `user_data` of a dict with any of the fields below.
PARTIAL = "relshift_partial"


class Partial(NamedTuple):
    """
    coverage (Mapping[str, float]): For some labels, the share of the true facts that are marked.
    either (Sequence): Each a head's id, a tail's, and labels of which at least one holds. With
        NO_RELATION among them, nothing is known of those labels.
    all_mentions (bool): Whether every mention is marked.
    """

    coverage: Mapping[str, float] = {}
    either: Sequence[tuple[str, str, Sequence[str]]] = ()
    all_mentions: bool = True


def get_partial(reference: Doc) -> Partial | None:
    return Partial(**reference.user_data[PARTIAL]) if PARTIAL in reference.user_data else None


def expect_targets(
    partial: Partial, keys: Sequence[Any], labels: Sequence[str], scores: ndarray, targets: ndarray
) -> ndarray:
    """
    keys (Sequence): The two ids of each of one Doc's candidates.
    scores (ndarray), targets (ndarray): (n_pairs, n_labels) the model's, and the marked facts.
    """
    scores = scores.clip(1e-6, 1 - 1e-6)
    coverage = numpy.array([partial.coverage.get(label, 1.0) for label in labels])
    expected = scores * (1 - coverage) / (1 - coverage * scores)
    rows, columns = ({key: n for n, key in enumerate(items)} for items in (keys, labels))
    for head, tail, names in partial.either:
        if (row := rows.get((head, tail))) is not None:
            chosen = [columns[name] for name in names if name != NO_RELATION and name in columns]
            any_holds = 1.0 if NO_RELATION in names else 1 - (1 - scores[row, chosen]).prod()
            expected[row, chosen] = scores[row, chosen] / any_holds
    return numpy.maximum(targets, expected.clip(max=1)).astype("float32")
