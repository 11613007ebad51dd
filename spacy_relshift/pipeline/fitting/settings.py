"""The adjuster's settings: checking them, and resolving them for one model's labels."""

import json
import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy
from numpy import ndarray

from ...doc.blocks import Header
from ...errors import RelshiftError, suggest
from ...saved import survives_config
from ...shift.adjustment import Adjustment
from ...shift.priors import as_mapping, list_pairs, resolve_priors, resolve_rates

PRIORS = ("train_priors", "target_priors")
THRESHOLDS = {"min_score": 1.0, "max_threshold": 1.0, "entropy_threshold": math.inf}
SETTINGS = (*PRIORS, *THRESHOLDS)
# In a `min_score` for each label, this stands for the labels that are not named.
OTHERS = "*"


def check_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """RETURNS (dict[str, Any]): The same settings as plain floats and dicts."""
    checked: dict[str, Any] = {}
    for key, value in settings.items():
        if key not in SETTINGS:
            raise RelshiftError(f"The adjuster has no setting '{key}'. {suggest(key, SETTINGS)}")
        if value is None:
            checked[key] = None
        elif key in PRIORS:
            checked[key] = as_mapping(value, key) or None
        elif key == "min_score" and isinstance(value, Mapping | list | tuple):
            pairs = list_pairs(value, key, example=("born_in", 0.8))
            checked[key] = {label: _check_threshold(key, x) for label, x in pairs} or None
        else:
            checked[key] = _check_threshold(key, value)
    return checked


def _check_threshold(key: str, value: Any) -> float:
    if not (_is_number(value) and 0 <= value <= THRESHOLDS[key]):
        limits = "zero or more" if key == "entropy_threshold" else "from 0 to 1"
        raise RelshiftError(f"{key} must be a finite number, {limits}, or None. Got {value!r}.")
    return float(value)


def keep_other_labels(changes: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Complete a `min_score` for some labels with the thresholds that the others have."""
    new, old = changes.get("min_score"), settings.get("min_score")
    if not isinstance(new, dict) or old is None:
        return dict(changes)
    return {**changes, "min_score": (old if isinstance(old, dict) else {OTHERS: old}) | new}


def check_survives_config(setting: str, value: Any) -> None:
    """Refuse labels that would be lost or changed when the pipeline's config is saved and read."""
    if value is None or survives_config(value):
        return
    mapping = check_settings({setting: value})[setting]
    forms = [
        form
        for form in ([list(item) for item in mapping.items()], mapping)
        if survives_config(form)
    ]
    working = (
        f'Write "{setting}": {json.dumps(forms[0], ensure_ascii=False)}'
        if forms
        else f"Add the component without it, then call .configure({setting}={mapping!r})"
    )
    raise RelshiftError(f"A saved config can't hold these labels in this form. {working}")


def resolve_settings(settings: Mapping[str, Any], header: Header) -> Adjustment:
    """Turn settings, fitted ones included, into arrays over the labels of a block of scores."""
    labels, model = list(header["labels"]), header["model"]
    multilabel = bool(model and model["multilabel"])
    if multilabel and settings.get("entropy_threshold") is not None:
        raise RelshiftError(
            "entropy_threshold has no meaning for a multi-label model. Use min_score."
        )
    n_scored = len(labels)
    calibration = settings.get("calibration") or {}
    if not (model and model["counts"]):
        # Another extractor's scores may name only the labels that this Doc has.
        named = [*(settings.get("train_priors") or ()), *calibration.get("bias", ())]
        labels = list(dict.fromkeys([*labels, *named]))

    resolve = resolve_rates if multilabel else resolve_priors
    source = target = bias = None
    if model is not None and model["n_pairs"]:
        source = numpy.array([model["counts"].get(k, 0.0) for k in labels]) / model["n_pairs"]
    elif model is not None and "related" in model and settings.get("target_priors"):
        source = numpy.full(len(labels), model["related"] / (len(labels) - 1))
        source[0] = 1 - model["related"]
    if settings.get("train_priors"):
        source = resolve(settings["train_priors"], labels, source, "train_priors")
    if calibration:
        # The bias already holds the step from the training priors to these.
        bias, source = (to_array(calibration[key], labels) for key in ("bias", "priors"))
    if settings.get("target_priors"):
        if source is None:
            raise RelshiftError(
                "target_priors needs train_priors too, because this Doc's scores come with no "
                "training counts. Set train_priors to the label shares that their model learned."
            )
        target = resolve(settings["target_priors"], labels, source, "target_priors")
    arrays: dict[str, Any] = {"bias": bias, "source": source, "target": target}
    thresholds = {key: settings.get(key) for key in THRESHOLDS}
    if isinstance(by_label := thresholds["min_score"], Mapping):
        thresholds["min_score"] = by_label.get(OTHERS)
        arrays["label_min_scores"] = _resolve_min_scores(by_label, header)
    return Adjustment(
        temperature=calibration.get("temperature", 1.0),
        **{key: None if array is None else array[:n_scored] for key, array in arrays.items()},
        **thresholds,
    )


def _resolve_min_scores(given: Mapping[str, float], header: Header) -> ndarray:
    labels, model = header["labels"], header["model"]
    unknown = [label for label in given if label not in (OTHERS, *labels[1:])]
    if unknown and model and (model["counts"] or "related" in model):
        raise RelshiftError(
            f"min_score names '{unknown[0]}', which is none of the model's relations. "
            f"{suggest(unknown[0], labels[1:])}"
        )
    return numpy.array([given.get(label, math.nan) for label in labels])


def to_array(fitted: Mapping[str, float], labels: Sequence[str]) -> ndarray:
    if missing := [label for label in labels if label not in fitted]:
        raise RelshiftError(
            f"The adjuster was fitted to a model without the labels {missing}. Fit it again."
        )
    return numpy.array([fitted[label] for label in labels])


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
