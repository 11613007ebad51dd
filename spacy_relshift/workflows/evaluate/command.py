"""`relshift evaluate`: a pipeline's scores on a labelled corpus, raw beside adjusted."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.training import Example

from ...assembly.finders import get_type_translator
from ...assembly.pipelines import choose_entities, load_pipeline, predict_examples
from ...assembly.sources import Sources, list_tables
from ...corpus.annotations import read_labelled
from ...corpus.io.corpora import CORPUS_SUFFIXES
from ...entities.roles import get_extractor, get_spans_key
from ...errors import check_choice
from ...evaluation.causes import find_errors, summarise_errors
from ...evaluation.confusions import count_confusions
from ...evaluation.matching import match_example
from ...evaluation.scorer import score_entities, score_relations
from ...files import atomic_output, check_output
from ...output.figures import check_figure_path, save_figure
from ...output.html import check_page_path
from ...output.plots import plot_scores
from ...pipeline.adjuster import LabelShiftAdjuster
from ...pipeline.fitting.samples import ScoredCorpus, collect_sample
from ...pipeline.fitting.settings import resolve_settings
from ...pipeline.refit import undoing_refit
from ...shift.adjustment import Adjustment
from ...shift.decisions import get_raw_relations
from .protocol import check_protocol, run_protocol
from .report import write_report

_N_CONFUSIONS = 10


def evaluate(
    model: str | Path | Language,
    data: str | Path,
    *,
    entities: str | None = None,
    entities_from: Sources | None = None,
    entity_map: Mapping[str, str | None] | None = None,
    match: str = "exact",
    output: Path | None = None,
    report: Path | None = None,
    plot: Path | None = None,
    resample: float | None = None,
    n_draws: int = 100,
    methods: Sequence[str] | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Score a pipeline. The arguments are those of `relshift evaluate`.

    RETURNS (dict[str, Any]): What `output` holds. The `rel_adjusted_*` keys need an adjuster.
    """
    if resample is not None:
        check_protocol(resample, n_draws, methods)
    match = check_choice("`match`", match, ("exact", "overlap"))
    if report is not None:
        check_page_path(report)
    if plot is not None:
        check_figure_path(plot)
    for path in filter(None, (output, plot, report)):
        check_output(path, Path(data), *list_tables(entities_from), reads=CORPUS_SUFFIXES)
    nlp = load_pipeline(model, entities_from, entity_map=entity_map, encoding=encoding)
    source = choose_entities(nlp, entities)
    examples = list(predict_examples(nlp, read_labelled(data, nlp, encoding=encoding), source))
    collected = collect_sample(examples)
    name = f"{nlp.lang}_{nlp.meta['name']}" if isinstance(model, Language) else model
    page = partial(write_report, report, title=f"Errors of {name} on {data}") if report else None
    metrics = score_examples(nlp, examples, source, match=match, collected=collected, report=page)
    if resample is not None:
        options: dict[str, Any] = {"n_draws": n_draws, "methods": methods, "seed": seed}
        with undoing_refit(get_extractor(nlp)) as undone:
            if undone:
                examples = list(predict_examples(nlp, [e.reference for e in examples], source))
            metrics["protocol"] = asdict(run_protocol(nlp, examples, share=resample, **options))

    if plot is not None:
        save_figure(plot_scores(collected.sample, _get_adjustments(nlp, collected)), plot)
    if output is not None:
        with atomic_output(output) as staged:
            srsly.write_json(staged, metrics)
    return metrics


def score_examples(
    nlp: Language,
    examples: Sequence[Example],
    entities: str,
    *,
    match: str = "exact",
    collected: ScoredCorpus | None = None,
    report: Callable[..., None] | None = None,
) -> dict[str, Any]:
    """Score what `predict_examples` gave, and give `report` the Examples, errors and scores."""
    collected = collected or collect_sample(examples)
    sample, adjustments = collected.sample, _get_adjustments(nlp, collected)
    overlap, types = match == "overlap", get_type_translator(nlp)
    exact = list(map(match_example, examples))
    support = Counter(label for found in exact for _, label in found.gold)
    metrics: dict[str, Any] = {
        "entities": entities,
        "level": min(found.level for found in exact),
        "match": match,
        "n_docs": len(examples),
        "n_pairs": len(sample.gold),
        "support": dict(sorted(support.items())),
        **score_relations(examples, prefix="rel_", getter=get_raw_relations, overlap=overlap),
    }
    if "adjusted" in adjustments:
        metrics.update(score_relations(examples, prefix="rel_adjusted_", overlap=overlap))
    if entities == "predicted":
        metrics.update(score_entities(examples, overlap=overlap, types=types))
    metrics["negative_share"] = {
        "gold": float(sample.gold[:, 0].mean()),
        **{name: sample.negative_share(adjustment) for name, adjustment in adjustments.items()},
    }
    metrics["confusions"] = [
        {"gold": gold, "predicted": predicted, "count": count}
        for (gold, predicted), count in count_confusions(exact).most_common(_N_CONFUSIONS)
    ]
    matches = [match_example(example, overlap) for example in examples] if overlap else exact
    errors = [list(find_errors(found, types, get_spans_key(nlp))) for found in matches]
    metrics.update(summarise_errors(list(chain(*errors)), support.total()))
    if report is not None:
        report(examples, errors, metrics)
    return metrics


def _get_adjustments(nlp: Language, collected: ScoredCorpus) -> dict[str, Adjustment]:
    adjustments = {"raw": Adjustment()}
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, LabelShiftAdjuster):
            adjustments["adjusted"] = resolve_settings(pipe.settings, collected.header)
    return adjustments
