"""The methods by name."""

from collections.abc import Callable

from ..errors import RelshiftError, check_choice
from . import estimators, thresholds
from .auto import fit_auto
from .fit import Fit, Setup
from .sample import Sample

METHODS: dict[str, Callable[[Sample, Setup], Fit]] = {
    "auto": fit_auto,
    "refit": estimators.fit_refit,
    "shrunk-priors": estimators.fit_shrunk_priors,
    "ba-set": estimators.fit_ba_set,
    "ba-fix": estimators.fit_ba_fix,
    "max-threshold": thresholds.fit_max_threshold,
    "entropy-threshold": thresholds.fit_entropy_threshold,
    "min-score": thresholds.fit_min_score,
    "temperature": estimators.fit_calibration,
    "em": estimators.fit_em,
    "bbse": estimators.fit_bbse,
}
UNLABELLED = ("em", "bbse")
# The methods that read the pairs' vectors.
REFITTING = ("auto", "refit")


def check_method(method: str, precision: float | None = None, recall: float | None = None) -> str:
    """Check a method and its aim before any work is done.

    RETURNS (str): Its name in METHODS, which "BA_Set" also finds.
    """
    name = check_choice("`method`", method, METHODS)
    aims = {k: v for k, v in (("precision", precision), ("recall", recall)) if v is not None}
    if len(aims) > 1:
        raise RelshiftError("One threshold can aim at a precision or at a recall. Give one.")
    for aim, value in aims.items():
        if name != "min-score":
            raise RelshiftError(f"Only the method min-score can aim at a {aim}, not {name}.")
        if not 0 < value <= 1:
            raise RelshiftError(f"The {aim} must be above 0 and at most 1, as 0.9. Got {value}.")
    return name
