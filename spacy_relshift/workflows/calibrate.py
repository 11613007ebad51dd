"""`relshift calibrate`: save a pipeline with a fitted adjuster."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus.io.corpora import read_corpus
from ..corpus.io.texts import read_texts
from ..files import PIPELINE, atomic_output, check_output
from ..pipeline.adjuster import LabelShiftAdjuster
from ..pipeline.assembly import get_extractors
from ..shift.methods import UNLABELLED, check_method
from .pipelines import choose_entities, load_pipeline, predict_examples


@dataclass(frozen=True)
class Calibration:
    """
    entities (str): "gold" or "predicted".
    train_priors (dict[str, float]): The label shares in the extractor's training.
    settings (dict[str, Any]), report (dict[str, Any]): Those of the fitted adjuster.
    """

    entities: str
    train_priors: dict[str, float]
    settings: dict[str, Any]
    report: dict[str, Any]


def calibrate(
    model: str | Path | Language,
    data: str | Path,
    output: str | Path,
    *,
    method: str = "auto",
    entities: str | None = None,
    entities_from: str | Path | Language | None = None,
    entity_map: Mapping[str, str | None] | None = None,
    precision: float | None = None,
    recall: float | None = None,
    held_out: str | Path | None = None,
) -> Calibration:
    """Fit a new adjuster in place of any that a pipeline has, and save the pipeline.

    The arguments are those of `relshift calibrate`.
    """
    data, output = Path(data), Path(output)
    method = check_method(method, precision, recall)
    check_output(output, data, *([Path(held_out)] if held_out else []), marker=PIPELINE)
    nlp = load_pipeline(model, entities_from, entity_map=entity_map)
    for name, pipe in nlp.components:
        if isinstance(pipe, LabelShiftAdjuster):
            nlp.remove_pipe(name)
    source = choose_entities(nlp, entities)

    def predict(docs: Iterator[Doc]) -> Iterator[Example]:
        return predict_examples(nlp, docs, source)

    def read(path: str | Path) -> Iterator[Doc]:
        return read_corpus(path, nlp, require_relations=True)

    adjuster: Any = nlp.add_pipe("label_shift_adjuster", after=get_extractors(nlp)[-1])
    adjuster.fit(
        predict(read_texts(data, nlp) if method in UNLABELLED else read(data)),
        method,
        precision=precision,
        recall=recall,
        held_out=predict(read(held_out)) if held_out else None,
    )
    # Any adjusted scores are those of the adjuster that was replaced.
    performance = nlp.meta.get("performance", {})
    for key in [key for key in performance if key.startswith("rel_adjusted_")]:
        del performance[key]
    with atomic_output(output, marker=PIPELINE) as staged:
        nlp.to_disk(staged)
    return Calibration(source, adjuster.report["train_priors"], adjuster.settings, adjuster.report)
