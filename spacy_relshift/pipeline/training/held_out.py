"""The summary of its dev set that an extractor keeps, for the methods that need no labels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy
from spacy.training import Example

from ...errors import RelshiftError
from ...shift.unlabelled import HeldOut, summarise_held_out
from ..fitting.samples import collect_sample

# Enough for the summary, which is made again at every evaluation of a training run.
_MAX_EXAMPLES = 2000
# The corpus reader sets this in the user data of each Doc of a config's dev corpus.
DEV_MARK = "relshift.dev"


def is_dev_set(examples: Sequence[Example]) -> bool:
    """Whether these are what `spacy train` evaluates on, and not a user's test set."""
    return bool(examples) and all(DEV_MARK in example.reference.user_data for example in examples)


def record_held_out(examples: Sequence[Example]) -> dict[str, Any] | None:
    """Summarise a dev set in primitives, or give None if it has no candidates."""
    try:
        return describe_held_out(examples[:: len(examples) // _MAX_EXAMPLES + 1])
    except RelshiftError:
        return None


def describe_held_out(examples: Iterable[Example]) -> dict[str, Any]:
    collected = collect_sample(examples)
    collected.require_labels("held-out data")
    summary = summarise_held_out(collected.sample.scores, collected.sample.targets)
    arrays = {key: array.round(9).tolist() for key, array in summary._asdict().items()}
    return {"labels": list(collected.header["labels"]), **arrays}


def read_held_out(record: Mapping[str, Any] | None, labels: Sequence[str]) -> HeldOut | None:
    """Order a summary by some labels. None if it is of a model with others."""
    if record is None or set(record["labels"]) != set(labels):
        return None
    order = [record["labels"].index(label) for label in labels]
    confusion, mean_scores, shares = (numpy.array(record[key])[order] for key in HeldOut._fields)
    return HeldOut(confusion[:, order], mean_scores, shares)
