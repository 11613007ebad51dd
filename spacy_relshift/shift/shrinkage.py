"""Estimating how much commoner each label is than expected, from few sentences."""

from typing import NamedTuple

from numpy import ndarray


class PriorStrength(NamedTuple):
    """How many observed relations it takes to outweigh an expectation.

    per_label (float): That a label has changed by the same factor as all relations together.
    overall (float): That relations together have not changed.
    """

    per_label: float
    overall: float


def shrink_ratios(observed: ndarray, expected: ndarray, strength: PriorStrength) -> ndarray:
    """The posterior mean of observed / expected for each label, under a gamma–Poisson model.

    A rare label that the sample lacks says little, so it follows the other relations. A common one
    that the sample lacks falls far, but never to zero.

    observed (ndarray), expected (ndarray): (n_labels,) counts, NO_RELATION first.
    """
    overall = (observed[1:].sum() + strength.overall) / (expected[1:].sum() + strength.overall)
    ratios = (observed + strength.per_label) / (expected + strength.per_label / overall)
    ratios[0] = (observed[0] + strength.overall) / (expected[0] + strength.overall)
    return ratios
