"""Running a plan's config, and setting the threshold of what it trained."""

import sys
from types import SimpleNamespace
from typing import Any

import spacy
from catalogue import RegistryError
from confection import ConfigValidationError
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.initialize import init_nlp
from spacy.training.loop import train as run_training
from thinc.api import Config

from ...assembly.pipelines import choose_entities, predict_examples
from ...assembly.sources import open_pipeline
from ...corpus.io.corpora import write_corpus
from ...credits import add_sources, credit_pipeline
from ...errors import RelshiftError, warn
from ...files import scratch_folder
from ...pipeline.fitting.samples import collect_sample
from ...shift.thresholds import choose_min_score
from ..calibrate import DEV_THRESHOLD
from ..evaluate.command import score_examples
from ..pretrained import list_pretrained


def fit_pipeline(
    config: Config,
    docs: list[Doc],
    dev: list[Doc],
    gpu_id: int,
    *,
    show: bool,
    keep_best: bool = False,
) -> Language:
    """Run spaCy's training loop.

    keep_best (bool): Keep the checkpoint that scores best. A small dev set picks one by chance.
    """
    with scratch_folder() as folder:
        for part, part_docs in (("train", docs), ("dev", dev)):
            write_corpus(part_docs, folder / f"{part}.spacy")
            config["paths"][part] = str(folder / f"{part}.spacy")
        try:
            nlp = init_nlp(config, use_gpu=gpu_id)
        except ConfigValidationError as error:
            raise RelshiftError(str(error).strip()) from None
        except RegistryError as error:
            raise RelshiftError(f"A function of your own needs `code`. {error}") from None

        def write(text: str) -> None:
            # spaCy ends by saying that it has saved to this temporary folder.
            if show and str(folder) not in text:
                sys.stdout.write(text)

        stdout: Any = SimpleNamespace(write=write, flush=sys.stdout.flush)
        run_training(nlp, folder, use_gpu=gpu_id, stdout=stdout)
        sources = list_pretrained(nlp)
        nlp = spacy.load(folder / ("model-best" if keep_best else "model-last"))
    nlp.config["paths"].update(train=None, dev=None)
    add_sources(nlp, sources)
    filled = config.interpolate()
    lenders = [section.get("source") for section in filled["components"].values()]
    for name in filter(None, [filled["paths"].get("vectors"), *lenders]):
        credit_pipeline(nlp, open_pipeline(name))
    return nlp


def fit_recogniser(
    nlp: Language, docs: list[Doc], dev: list[Doc], gpu_id: int, *, show: bool
) -> Language:
    """Train spaCy's entity recogniser, for no longer than a pipeline was trained."""
    finder = spacy.blank(nlp.meta["lang"])
    finder.add_pipe("sentencizer")
    finder.add_pipe("ner")
    config, trained = finder.config, nlp.config.interpolate()["training"]
    steps = trained["max_steps"] or config["training"]["max_steps"]
    config["training"].update(dropout=0.2, patience=600, seed=trained["seed"], max_steps=steps)
    config["training"].update(eval_frequency=min(steps, 100), score_weights={"sents_f": None})
    return fit_pipeline(config, docs, dev, gpu_id, show=show, keep_best=True)


def score_pipeline(nlp: Language, docs: list[Doc], *, set_threshold: bool) -> dict[str, Any]:
    """Add the adjuster with a threshold if the Docs call for one, and score the whole pipeline."""
    is_there = nlp.has_pipe("label_shift_adjuster")
    adjuster: Any = (nlp.get_pipe if is_there else nlp.add_pipe)("label_shift_adjuster")
    entities = choose_entities(nlp, None)
    try:
        examples = list(predict_examples(nlp, docs, entities))
    except RelshiftError as error:
        warn(f"The model is of no use yet. {error}")
        return {}
    # An adjuster in the user's config is theirs to set.
    if set_threshold and not is_there:
        nlp.meta[DEV_THRESHOLD] = choose_min_score(collect_sample(examples).sample)
        adjuster.configure(min_score=nlp.meta[DEV_THRESHOLD])
        list(adjuster.pipe(example.predicted for example in examples))
    scores = score_examples(nlp, examples, entities)
    nlp.meta["performance"] = {k: v for k, v in scores.items() if k.startswith(("rel_", "ents_"))}
    return scores
