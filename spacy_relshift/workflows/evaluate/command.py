"""`relshift evaluate`: a pipeline's scores on a labelled corpus, raw beside adjusted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language

from ...corpus.io.corpora import CORPUS_SUFFIXES, read_corpus
from ...doc import get_relations
from ...files import atomic_output, check_output
from ...output.figures import check_figure_path, save_figure
from ...output.score_plots import plot_scores
from ...pipeline.adjuster import LabelShiftAdjuster
from ...pipeline.confusions import count_confusions
from ...pipeline.decisions import get_raw_relations
from ...pipeline.fitting.samples import collect_sample
from ...pipeline.fitting.settings import resolve_settings
from ...pipeline.scorer import get_triples, score_relations
from ...shift.adjustment import Adjustment
from ..pipelines import choose_entities, load_pipeline, predict_examples
from .protocol import check_protocol, run_protocol

_N_CONFUSIONS = 10


def evaluate(
    model: str | Path | Language,
    data: str | Path,
    *,
    entities: str | None = None,
    entities_from: str | Path | Language | None = None,
    entity_map: Mapping[str, str | None] | None = None,
    output: Path | None = None,
    plot: Path | None = None,
    resample: float | None = None,
    n_draws: int = 100,
    methods: Sequence[str] | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Score a pipeline. The arguments are those of `relshift evaluate`.

    RETURNS (dict[str, Any]): What `output` holds. The `rel_adjusted_*` keys need an adjuster.
    """
    if resample is not None:
        check_protocol(resample, n_draws, methods)
    if plot is not None:
        check_figure_path(plot)
    for path in filter(None, (output, plot)):
        check_output(path, Path(data), reads=CORPUS_SUFFIXES)
    nlp = load_pipeline(model, entities_from, entity_map=entity_map)
    source = choose_entities(nlp, entities)
    examples = list(predict_examples(nlp, read_corpus(data, nlp, require_relations=True), source))
    collected = collect_sample(examples)
    sample = collected.sample

    adjustments = {"raw": Adjustment()}
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, LabelShiftAdjuster):
            adjustments["adjusted"] = resolve_settings(pipe.settings, collected.header)
    support = Counter(label for e in examples for _, label in get_triples(e, lambda doc: ())[1])
    metrics: dict[str, Any] = {
        "entities": source,
        "n_docs": len(examples),
        "n_pairs": len(sample.gold),
        "support": dict(sorted(support.items())),
        **score_relations(examples, prefix="rel_", getter=get_raw_relations),
    }
    if "adjusted" in adjustments:
        metrics.update(score_relations(examples, prefix="rel_adjusted_", getter=get_relations))
    metrics["negative_share"] = {
        "gold": float(sample.gold[:, 0].mean()),
        **{name: sample.negative_share(adjustment) for name, adjustment in adjustments.items()},
    }
    metrics["confusions"] = [
        {"gold": gold, "predicted": predicted, "count": count}
        for (gold, predicted), count in count_confusions(examples).most_common(_N_CONFUSIONS)
    ]
    if resample is not None:
        metrics["protocol"] = asdict(
            run_protocol(
                nlp, collected, share=resample, n_draws=n_draws, methods=methods, seed=seed
            )
        )

    if plot is not None:
        save_figure(plot_scores(sample, adjustments), plot)
    if output is not None:
        with atomic_output(output) as staged:
            srsly.write_json(staged, metrics)
    return metrics
