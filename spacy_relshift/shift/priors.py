"""Priors as users write them, and as arrays."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy
from numpy import ndarray

from ..doc import NO_RELATION
from ..errors import RelshiftError, suggest, warn

Priors = Mapping[str, float] | Sequence[Sequence[Any]]


def list_pairs(given: Any, setting: str, example: tuple[str, float]) -> Sequence[Sequence[Any]]:
    """Check a setting that is a mapping or a list of `[label, value]` pairs."""
    items = list(given.items()) if isinstance(given, Mapping) else given
    if not isinstance(items, list | tuple) or not all(
        isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str)
        for item in items
    ):
        label, value = example
        raise RelshiftError(
            f'{setting} must look like {{"{label}": {value}}} or [["{label}", {value}]], '
            f"got {given!r}."
        )
    return items


def as_mapping(priors: Any, setting: str) -> dict[str, float]:
    """Check priors in either form."""
    mapping: dict[str, float] = {}
    for label, value in list_pairs(priors, setting, example=(NO_RELATION, 0.9)):
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value < math.inf:  # type: ignore[operator]
            raise RelshiftError(
                f"{setting} gives '{label}' the value {value!r}. A prior must be a finite number, "
                "zero or more."
            )
        if label in mapping:
            raise RelshiftError(f"{setting} names '{label}' twice. Keep one.")
        mapping[label] = float(value)
    if len(mapping) > 1 and NO_RELATION in mapping and not any(mapping.values()):
        raise _refuse_zeros(setting)
    return mapping


def resolve_priors(
    given: Mapping[str, float], labels: Sequence[str], counts: ndarray | None, setting: str
) -> ndarray:
    """Turn priors into shares that sum to 1.

    given (Mapping[str, float]): On any scale if they name every label. If not, they are shares,
        and the other labels divide the remainder in proportion to `counts`.
    """
    values, named = _to_array(given, labels, setting)
    if named.all():
        if not values.any():
            raise _refuse_zeros(setting)
        values /= values.max()
        return values / values.sum()

    others = [label for label in labels if label not in given]
    if counts is None:
        raise _refuse_incomplete(setting, others)
    remainder = 1 - values.sum()
    if remainder < -1e-6:
        raise RelshiftError(
            f"{setting} sums to {values.sum():g} and leaves out {others}. Name every label, or "
            "give shares that sum to less than 1."
        )
    if remainder < 1e-9:
        warn(f"{setting} leaves no share for {others}, which will never be predicted.")
        return values / values.sum()
    weights = counts[~named] if counts[~named].any() else numpy.ones(len(others))
    values[~named] = remainder * weights / weights.sum()
    return values


def resolve_rates(
    given: Mapping[str, float], labels: Sequence[str], rates: ndarray | None, setting: str
) -> ndarray:
    """Turn a multi-label model's priors into an array. A label that isn't named keeps its rate."""
    if NO_RELATION in given:
        raise RelshiftError(
            f"{setting} names {NO_RELATION}, and a multi-label model has no prior for that. Give "
            "each real label's rate: the share of candidate pairs that have it."
        )
    values, named = _to_array(given, labels, setting)
    if (values >= 1).any():
        raise RelshiftError(
            f"{setting} gives '{labels[values.argmax()]}' the value {values.max():g}. A "
            "multi-label model's priors are rates, below 1."
        )
    if rates is None and not named[1:].all():
        raise _refuse_incomplete(setting, [label for label in labels[1:] if label not in given])
    return values if rates is None else numpy.where(named, values, rates)


def _to_array(given: Mapping[str, float], labels: Sequence[str], setting: str) -> tuple:
    for label in given:
        if label not in labels:
            raise RelshiftError(
                f"{setting} names '{label}', which the model doesn't have. {suggest(label, labels)}"
            )
    values = numpy.array([given.get(label, 0.0) for label in labels], dtype="float64")
    return values, numpy.array([label in given for label in labels])


def _refuse_zeros(setting: str) -> RelshiftError:
    return RelshiftError(f"{setting} are all zero. Give at least one label a positive prior.")


def _refuse_incomplete(setting: str, missing: Sequence[str]) -> RelshiftError:
    return RelshiftError(
        f"{setting} leaves out {missing}, and the Doc's scores come with no training counts to "
        "fill them in. Name every label."
    )
