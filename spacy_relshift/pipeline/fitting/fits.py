"""From Examples to the values that a fitted adjuster saves."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy
from numpy import ndarray
from spacy.tokens import Doc
from spacy.training import Example

from ...errors import RelshiftError, warn
from ...shift.adjustment import Adjustment
from ...shift.auto import measure_gain, note_expected_loss
from ...shift.fit import Setup
from ...shift.methods import METHODS, REFITTING, UNLABELLED, check_method
from ..training.held_out import describe_held_out, read_held_out
from .samples import ScoredCorpus, collect_sample
from .settings import THRESHOLDS, resolve_settings


def fit_settings(
    examples: Iterable[Example | Doc],
    method: str,
    settings: Mapping[str, Any],
    *,
    precision: float | None,
    recall: float | None,
    held_out: Iterable[Example] | None,
    extractor: Any,
    refit: bool = False,
    unadapted: Mapping[Doc, ndarray] | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Do the work of `LabelShiftAdjuster.fit`.

    settings (Mapping[str, Any]): The adjuster's own, without what was fitted before.
    extractor (Any): The component that gave the scores, or None.
    refit (bool): Whether the fit may correct the extractor's classifier.
    unadapted (Mapping | None): Each reference Doc's tally before the entities were fitted, which
        the gain is then counted from.
    RETURNS (tuple[dict, dict]): The values that take the place of settings, and the report.
    """
    method = check_method(method, precision, recall)
    labelled = method not in UNLABELLED
    kept = getattr(extractor, "held_out", None)
    if held_out is not None:
        if labelled:
            raise RelshiftError(f"Only em and bbse use held-out data, not {method}.")
        kept = describe_held_out(held_out)
    collected = collect_sample(
        (_as_example(item, method) for item in examples),
        settings.get("train_priors") or (),
        extractor if refit and method in REFITTING else None,
    )
    sample = collected.sample
    notes: list[str] = []
    if labelled:
        collected.require_labels("sample")
        notes += _note_gaps(collected)
    setup = make_setup(collected, settings, kept, precision=precision, recall=recall)
    fit = METHODS[method](sample, setup)
    notes += fit.notes
    # An aim at a precision or a recall is meant to cost F1.
    if labelled and method != "auto" and precision is None and recall is None:
        notes += note_expected_loss(method, METHODS[method], sample, setup)
    for note in notes:
        warn(note)

    report: dict[str, Any] = {
        "method": method,
        "unit": collected.unit,
        "n_sentences": sample.n_sentences,
        "n_pairs": len(sample.gold),
        "n_relations": int(sample.n_gold.sum()) if labelled else None,
        "train_priors": _by_label(setup, setup.base.source) or {},
        "notes": notes,
        "refit": fit.adjustment.refit is not None,
    }
    if fit.choice is not None:
        choice = fit.choice._asdict()
        if unadapted and fit.tally is not None:
            records = {doc: numpy.stack([0 * tally, tally]) for doc, tally in unadapted.items()}
            for doc, tally in zip(collected.references, fit.tally, strict=True):
                records[doc][0] += tally
            choice |= measure_gain(numpy.array([*records.values()]))
        for key, value in choice.items():
            report[key] = list(value) if isinstance(value, tuple) else value
    if fit.adjustment.refit is not None:
        raw = sample.get_raw(fit.adjustment)
        extractor.set_refit(fit.adjustment.refit, raw.mean(axis=0))
    return _find_changes(setup, fit.adjustment, sample.layout.multilabel), report


def make_setup(
    collected: ScoredCorpus,
    settings: Mapping[str, Any],
    kept: Mapping[str, Any] | None = None,
    **aim: float | None,
) -> Setup:
    """Gather what the methods need to know of a model and an adjuster's own settings."""
    labels, model = collected.header["labels"], collected.header["model"]
    return Setup(
        labels,
        # A fitted `min_score` is one for all labels.
        replace(resolve_settings(settings, collected.header), label_min_scores=None),
        fixed_bias=bool(model and model["fixed_bias"]),
        held_out=read_held_out(kept, labels),
        own_priors=bool(settings.get("train_priors")),
        **aim,
    )


def _as_example(item: Any, method: str) -> Example:
    if isinstance(item, Doc) and method in UNLABELLED:
        return Example(item, item)
    if not isinstance(item, Example):
        raise RelshiftError(
            f"{method} is fitted on Examples, as Example(nlp(doc), reference), and got a "
            f"{type(item).__name__}."
        )
    return item


def _note_gaps(collected: ScoredCorpus) -> list[str]:
    notes = []
    if collected.unseen:
        listed = ", ".join(f"{label} ({n})" for label, n in collected.unseen.most_common())
        notes.append(
            f"The sample has labels that the model was not trained on: {listed}. No adjustment "
            "can predict them, so their pairs count as negative. If they are the model's labels "
            "under other names, rename them with `relshift convert`."
        )
    if not collected.sample.gold[:, 1:].any():
        notes.append(
            "No candidate pair in the sample has a relation that the model knows, so the sample "
            "says only that relations are rare. Label more sentences."
        )
    return notes


def _by_label(setup: Setup, values: ndarray | None, first: int = 0) -> dict[str, float] | None:
    if values is None:
        return None
    return dict(zip(setup.labels[first:], values[first:].tolist(), strict=True))


def _find_changes(setup: Setup, fitted: Adjustment, multilabel: bool) -> dict[str, Any]:
    # A multi-label model has no prior for NO_RELATION.
    base, first = setup.base, int(multilabel)
    changes = {k: getattr(fitted, k) for k in THRESHOLDS if getattr(fitted, k) != getattr(base, k)}
    if fitted.target is not base.target:
        changes["target_priors"] = _by_label(setup, fitted.target, first)
    if fitted.bias is not None:
        changes["calibration"] = {
            "temperature": fitted.temperature,
            "bias": _by_label(setup, fitted.bias),
            "priors": _by_label(setup, fitted.source),
        }
    elif fitted.source is not base.source:
        changes["train_priors"] = _by_label(setup, fitted.source, first)
    return changes
