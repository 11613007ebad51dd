"""`relshift calibrate`: save a pipeline with a fitted adjuster."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..assembly.adapting import Adaptation, adapt_entities
from ..assembly.finders import borrows_entities, get_type_translator
from ..assembly.pipelines import (
    Entities,
    choose_entities,
    forget_conventions,
    load_pipeline,
    predict_examples,
    require_pairs,
)
from ..assembly.sources import Sources, list_sources, list_tables, open_pipeline
from ..corpus.annotations import read_labelled
from ..corpus.io.texts import read_texts
from ..entities.adapter import EntityAdapter
from ..entities.roles import ADAPTER, get_entity_types, get_extractor, get_extractors, get_spans_key
from ..errors import warn
from ..evaluation.causes import Error, advise, find_errors
from ..evaluation.matching import match_example
from ..files import PIPELINE, check_output
from ..pipeline.adjuster import LabelShiftAdjuster
from ..pipeline.refit import Refittable
from ..shift.methods import UNLABELLED, check_method
from ..teachers.base import SchemaExtractor
from .saving import save_pipeline

# The key in a pipeline's meta for the `min_score` that `train` chose, which every fit starts from.
DEV_THRESHOLD = "relshift_min_score"


@dataclass(frozen=True)
class Calibration:
    """
    entities (str): "gold" or "predicted".
    train_priors (dict[str, float]): The label shares in the extractor's training.
    settings (dict[str, Any]), report (dict[str, Any]): Those of the fitted adjuster.
    adapter (EntityAdapter | None): What was learned about a borrowed recogniser's entities.
    learned (Sequence[str]): That and how it did, in words.
    advice (str | None): The commonest cause of the errors that are left, and what to do about it.
    """

    entities: str
    train_priors: dict[str, float]
    settings: dict[str, Any]
    report: dict[str, Any]
    adapter: EntityAdapter | None = None
    learned: Sequence[str] = ()
    advice: str | None = None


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
    nlp = open_pipeline(model)
    if entity_map or list_sources(entities_from):
        forget_conventions(nlp)
    nlp = load_pipeline(nlp, entities_from, entity_map=entity_map, encoding=encoding)
    source = choose_entities(nlp, entities)
    held_docs = read_labelled(held_out, nlp, encoding=encoding) if held_out else None
    options: dict[str, Any] = {"precision": precision, "recall": recall, "held_out": held_docs}
    if method in UNLABELLED:
        texts = read_texts(data, nlp, encoding=encoding)
        adjuster = fit_adjuster(nlp, texts, source, method, **options)
        adapted, advice = Adaptation(), None
    else:
        docs = list(_check_random(read_labelled(data, nlp, encoding=encoding)))
        if list_sources(entities_from):
            _let_new_types_through(nlp)
        adjuster, adapted, examples = fit_sample(nlp, docs, source, method, **options)
        advice = _advise(nlp, adjuster, examples, source)
    save_pipeline(nlp, output)
    report = adjuster.report
    fitted = adapted.adapter, adapted.lines, advice
    return Calibration(source, report["train_priors"], adjuster.settings, report, *fitted)


def fit_sample(
    nlp: Language, docs: list[Doc], entities: Entities, method: str = "auto", **options: Any
) -> tuple[Any, Adaptation, list[Example]]:
    """Fit a pipeline's entities to gold Docs, and then its adjuster.

    RETURNS (tuple): The adjuster, what became of the entities, and what the adjuster was fitted to.
    """
    adjuster = reset_adjuster(nlp)
    adapted = adapt_entities(nlp, docs)
    if adapted.examples and entities == "predicted":
        examples = list(require_pairs(nlp, adapted.examples, entities))
        options["unadapted"] = adapted.unadapted
    else:
        examples = list(predict_examples(nlp, docs, entities))
    return _fit(nlp, adjuster, examples, entities, method, **options), adapted, examples


def fit_adjuster(
    nlp: Language, docs: Iterable[Doc], entities: Entities, method: str = "auto", **options: Any
) -> Any:
    """Replace a pipeline's adjusters by one that is fitted to gold Docs, and return that."""
    examples = predict_examples(nlp, _check_random(docs), entities)
    return _fit(nlp, reset_adjuster(nlp), examples, entities, method, **options)


def _fit(
    nlp: Language,
    adjuster: Any,
    examples: Iterable[Example],
    entities: Entities,
    method: str,
    held_out: Iterable[Doc] | None = None,
    **options: Any,
) -> Any:
    held = None if held_out is None else predict_examples(nlp, held_out, entities)
    options = {"precision": None, "recall": None, **options}
    return adjuster._fit(examples, method, held_out=held, refit=True, **options)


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


def is_chosen(doc: Doc) -> bool:
    """Whether a Doc is from a sample that an earlier release drew by the model's doubt."""
    meta = doc.user_data.get("meta")
    return isinstance(meta, dict) and meta.get("sampling") == "uncertain"


def _check_random(docs: Iterable[Doc]) -> Iterator[Doc]:
    n_chosen = 0
    for doc in docs:
        n_chosen += is_chosen(doc)
        yield doc
    if n_chosen:
        warn(
            f"The sample is not random: {n_chosen:,} of its sentences were chosen as uncertain, so "
            "its label shares are not those of the text. Train on it, and calibrate on a new "
            "sample."
        )


def _let_new_types_through(nlp: Language) -> None:
    """The adapter from training drops every type that it doesn't know, as another source's are."""
    if ADAPTER in nlp.pipe_names:
        adapter: Any = nlp.get_pipe(ADAPTER)
        with nlp.select_pipes(disable=ADAPTER):
            types = get_entity_types(nlp)
        if not types >= {old for old, new in adapter.types.items() if new not in (old, None)}:
            adapter.types.pop("*", None)


def _advise(
    nlp: Language, adjuster: Any, examples: list[Example], entities: Entities
) -> str | None:
    if adjuster.report["refit"]:
        examples = list(predict_examples(nlp, [e.reference for e in examples], entities))
    types, spans_key = get_type_translator(nlp), get_spans_key(nlp)
    errors: list[Error] = []
    for example in examples:
        adjuster(example.predicted)
        errors += find_errors(match_example(example), types, spans_key)
    is_described = isinstance(get_extractor(nlp), SchemaExtractor)
    return advise(errors, is_described=is_described, is_borrowed=borrows_entities(nlp))
