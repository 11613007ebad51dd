"""Running a plan's config, and setting the threshold of what it trained."""

import sys
import tempfile
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.initialize import init_nlp
from spacy.training.loop import train as run_training
from thinc.api import Config

from ...corpus.io.corpora import write_corpus
from ...errors import RelshiftError, RelshiftWarning
from ...pipeline.fitting.samples import collect_sample
from ...shift.thresholds import shrink_min_score
from ..calibrate import DEV_THRESHOLD
from ..evaluate.command import score_examples
from ..pipelines import choose_entities, predict_examples


def fit_pipeline(
    config: Config, docs: list[Doc], dev: list[Doc], gpu_id: int, *, show: bool
) -> Language:
    """Run spaCy's training loop. The last weights are kept, since a small dev set would pick a
    checkpoint by chance."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part, part_docs in (("train", docs), ("dev", dev)):
            write_corpus(part_docs, folder / f"{part}.spacy")
            config["paths"][part] = str(folder / f"{part}.spacy")
        nlp = init_nlp(config, use_gpu=gpu_id)

        def write(text: str) -> None:
            # spaCy ends by saying that it has saved to this temporary folder.
            if show and name not in text:
                sys.stdout.write(text)

        stdout: Any = SimpleNamespace(write=write, flush=sys.stdout.flush)
        run_training(nlp, folder, use_gpu=gpu_id, stdout=stdout)
        nlp = spacy.load(folder / "model-last")
    nlp.config["paths"].update(train=None, dev=None)
    return nlp


def score_pipeline(nlp: Language, docs: list[Doc], *, set_threshold: bool) -> dict[str, Any]:
    """Add the adjuster with a threshold that suits the Docs, and score the whole pipeline."""
    adjuster: Any = nlp.add_pipe("label_shift_adjuster")
    entities = choose_entities(nlp, None)
    try:
        examples = list(predict_examples(nlp, docs, entities))
    except RelshiftError as error:
        warnings.warn(f"The model is of no use yet. {error}", RelshiftWarning, stacklevel=3)
        return {}
    if set_threshold:
        nlp.meta[DEV_THRESHOLD] = round(shrink_min_score(collect_sample(examples).sample), 3)
        adjuster.configure(min_score=nlp.meta[DEV_THRESHOLD])
        list(adjuster.pipe(example.predicted for example in examples))
    scores = score_examples(nlp, examples, entities)
    nlp.meta["performance"] = {k: v for k, v in scores.items() if k.startswith(("rel_", "ents_"))}
    return scores
