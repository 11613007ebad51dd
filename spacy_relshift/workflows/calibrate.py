"""`relshift calibrate`: save a pipeline with a fitted adjuster."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.annotations import read_labelled
from ..corpus.io.texts import read_texts
from ..errors import RelshiftWarning
from ..files import PIPELINE, check_output
from ..pipeline.adjuster import LabelShiftAdjuster
from ..pipeline.assembly import (
    ADAPTER,
    Sources,
    add_entity_adapter,
    get_entity_setters,
    get_extractor,
    get_extractors,
    get_relation_setters,
    get_type_translator,
    list_sources,
)
from ..pipeline.entity_adapter import EntityAdapter
from ..pipeline.refit import Refittable
from ..shift.methods import UNLABELLED, check_method
from .adapting import find_entities, fit_adapter
from .entity_sources import list_tables
from .pipelines import Entities, choose_entities, load_pipeline, predict_examples
from .saving import save_pipeline

# The key in a pipeline's meta for the `min_score` that `train` chose, which every fit starts from.
DEV_THRESHOLD = "relshift_min_score"


@dataclass(frozen=True)
class Calibration:
    """
    entities (str): "gold" or "predicted".
    train_priors (dict[str, float]): The label shares in the extractor's training.
    settings (dict[str, Any]), report (dict[str, Any]): Those of the fitted adjuster.
    adapter (EntityAdapter | None): What was learned about the entities of `entities_from`.
    """

    entities: str
    train_priors: dict[str, float]
    settings: dict[str, Any]
    report: dict[str, Any]
    adapter: EntityAdapter | None = None


def calibrate(
    model: str | Path | Language,
    data: str | Path,
    output: str | Path,
    *,
    method: str = "auto",
    entities: str | None = None,
    entities_from: Sources | None = None,
    entity_map: Mapping[str, str | None] | None = None,
    precision: float | None = None,
    recall: float | None = None,
    held_out: str | Path | None = None,
    encoding: str = "utf-8",
) -> Calibration:
    """Calibrate a pipeline, starting again from its trained weights, and save it.

    The arguments are those of `relshift calibrate`.
    """
    data, output = Path(data), Path(output)
    method = check_method(method, precision, recall)
    inputs = [data, *([Path(held_out)] if held_out else []), *list_tables(entities_from)]
    check_output(output, *inputs, marker=PIPELINE)
    nlp = load_pipeline(model, entities_from, entity_map=entity_map)
    source = choose_entities(nlp, entities)
    adapter = None
    if list_sources(entities_from) and method not in UNLABELLED:
        adapter = _adapt_entities(nlp, read_labelled(data, nlp, encoding=encoding))
    docs = (read_texts if method in UNLABELLED else read_labelled)(data, nlp, encoding=encoding)
    held_docs = read_labelled(held_out, nlp, encoding=encoding) if held_out else None
    adjuster = fit_adjuster(
        nlp, docs, source, method, precision=precision, recall=recall, held_out=held_docs
    )
    save_pipeline(nlp, output)
    report = adjuster.report
    return Calibration(source, report["train_priors"], adjuster.settings, report, adapter)


def fit_adjuster(
    nlp: Language,
    docs: Iterable[Doc],
    entities: Entities,
    method: str = "auto",
    *,
    held_out: Iterable[Doc] | None = None,
    precision: float | None = None,
    recall: float | None = None,
) -> Any:
    """Replace a pipeline's adjusters by one that is fitted to gold Docs, and return that."""
    adjuster = reset_adjuster(nlp)
    adjuster._fit(
        predict_examples(nlp, _check_random(docs), entities),
        method,
        held_out=None if held_out is None else predict_examples(nlp, held_out, entities),
        precision=precision,
        recall=recall,
        refit=True,
    )
    return adjuster


def reset_adjuster(nlp: Language) -> Any:
    """Undo any calibration, and return the pipeline's new adjuster."""
    if isinstance(extractor := get_extractor(nlp), Refittable):
        extractor.set_refit(None)
    for name, pipe in nlp.components:
        if isinstance(pipe, LabelShiftAdjuster):
            nlp.remove_pipe(name)
    performance = nlp.meta.get("performance", {})
    for key in [key for key in performance if key.startswith("rel_adjusted_")]:
        del performance[key]
    adjuster: Any = nlp.add_pipe("label_shift_adjuster", after=get_extractors(nlp)[-1])
    return adjuster.configure(min_score=nlp.meta.get(DEV_THRESHOLD))


def _check_random(docs: Iterable[Doc]) -> Iterator[Doc]:
    n_chosen = 0
    for doc in docs:
        meta = doc.user_data.get("meta")
        n_chosen += isinstance(meta, dict) and meta.get("sampling") == "uncertain"
        yield doc
    if n_chosen:
        warnings.warn(
            f"The sample is not random: {n_chosen:,} of its sentences were chosen as uncertain, so "
            "its label shares are not those of the text. Train on it, and calibrate on a sample "
            "drawn with `strategy=random`.",
            RelshiftWarning,
            stacklevel=2,
        )


def _adapt_entities(nlp: Language, docs: Iterable[Doc]) -> EntityAdapter | None:
    """Fit a borrowed recogniser to the sample, unless that is done or the user gave a map."""
    translator = get_type_translator(nlp)
    if (
        translator
        or not translator.known
        or ADAPTER in nlp.pipe_names
        or not get_entity_setters(nlp)
    ):
        return None
    with nlp.select_pipes(
        disable=[n for n in get_relation_setters(nlp) if n not in get_entity_setters(nlp)]
    ):
        adapter = fit_adapter(find_entities(nlp, docs))
    known = translator.known
    adapter.types = {k: v for k, v in adapter.types.items() if k not in known and v in known}
    if not (adapter.types or any(adapter.words.values())):
        return None
    add_entity_adapter(nlp, adapter)
    get_extractor(nlp).entity_map = {"*": None}
    return adapter
