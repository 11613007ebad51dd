"""`relshift train`: annotations to a pipeline that reads plain text."""

import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ...corpus.annotations import convert_docs
from ...corpus.distant.names import read_names
from ...corpus.language import blank_pipeline
from ...doc import get_facts
from ...doc.arguments import copy_sentences, get_arguments
from ...errors import RelshiftError, RelshiftWarning
from ...files import PIPELINE, atomic_output, check_output
from ...pipeline.assembly import (
    add_entity_adapter,
    add_entity_finder,
    get_extractor,
    make_entity_finder,
    open_pipeline,
    share_vectors,
)
from ...pipeline.entity_adapter import EntityAdapter
from ...progress import progress
from ..calibrate import fit_adjuster
from ..pipelines import choose_entities, use_gpu
from .data import count_docs, find_problems, marks_one_pair, read_docs, split_off_dev
from .fitting import fit_pipeline, score_pipeline
from .plan import Plan, check_preset, make_plan


@dataclass
class Training:
    """
    scores (dict[str, Any]): On the dev set, before any calibration, as `evaluate` gives them.
        Empty if the model found no pair there.
    adjuster (Any): The pipeline's `label_shift_adjuster`.
    """

    plan: Plan
    scores: dict[str, Any]
    adjuster: Any


def train(
    data: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    dev: str | Path | None = None,
    sample: str | Path | None = None,
    preset: str = "accurate",
    encoder: str | None = None,
    entities_from: str | Path | None = None,
    vectors: str | None = None,
    symmetric: Collection[str] = (),
    names: str | Path | None = None,
    lang: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    gpu_id: int = -1,
    say: Callable[[str], object] | None = None,
) -> Training:
    """Train and save a pipeline. The arguments are those of `relshift train`.

    say (Callable[[str], object] | None): Is told each choice. With it, progress is shown too.
    """
    paths = [Path(path) for path in ([data] if isinstance(data, str | Path) else data)]
    output = Path(output)
    preset = check_preset(preset, encoder, vectors, steps)
    check_output(output, *paths, *map(Path, filter(None, (dev, sample, names))), marker=PIPELINE)
    use_gpu(gpu_id)
    tell = say or (lambda line: None)
    if entities_from is None:
        finder = blank_pipeline(lang or "en")
        finder.add_pipe("sentencizer")
    else:
        finder = make_entity_finder(entities_from)
    lang = (lang or finder.meta["lang"]).lower()
    reader = blank_pipeline(lang)

    docs, n_replaced = read_docs(paths, reader)
    dev_docs = [] if dev is None else read_docs([Path(dev)], reader)[0]
    sample_docs = None if sample is None else list(convert_docs(Path(sample), reader))
    if n_replaced:
        tell(f"Corrections: {n_replaced:,} docs replace those with the same text in earlier files")
    if dev is None:
        docs, dev_docs = split_off_dev(docs, seed)
    tell(f"Training on {count_docs(docs)}")
    if dev_docs:
        tell(f"Dev set: {count_docs(dev_docs)}{', split off by document' * (dev is None)}")
    facts = any(map(get_facts, docs))
    if names is not None and not facts:
        raise RelshiftError("`names` is for linking the entities of facts, and the data has none.")
    lexicon = [] if names is None else read_names(Path(names))
    one_pair = not facts and marks_one_pair(docs)
    for problem in (*find_problems(docs), *_note_limits(one_pair, entities_from, dev_docs)):
        warnings.warn(problem, RelshiftWarning, stacklevel=2)

    adapter = _run_finder(finder, docs, dev_docs, one_pair)
    finds_entities = entities_from is None and not one_pair
    options: dict[str, Any] = {"encoder": encoder, "symmetric": symmetric, "steps": steps}
    plan = make_plan(docs, preset, lang=lang, finds_entities=finds_entities, **options)
    for line in (*plan.describe(), *(adapter.describe() if entities_from else ())):
        tell(line)

    config = plan.make_config(lang=lang, vectors=vectors, seed=seed)
    if entities_from is not None:
        _check_fit(adapter, finder, vectors)
    nlp = fit_pipeline(config, docs, dev_docs or docs, gpu_id, show=say is not None)
    if lexicon:
        get_extractor(nlp).add_names(lexicon)
    if entities_from is not None:
        add_entity_finder(nlp, finder)
        add_entity_adapter(nlp, adapter)
    elif one_pair:
        nlp.add_pipe("sentencizer", first=True)
    scores = score_pipeline(nlp, dev_docs or docs, set_threshold=bool(dev_docs))
    if sample_docs is not None:
        fit_adjuster(nlp, sample_docs, choose_entities(nlp, None))
    with atomic_output(output, marker=PIPELINE) as staged:
        nlp.to_disk(staged)
    return Training(plan, scores, nlp.get_pipe("label_shift_adjuster"))


def _note_limits(one_pair: bool, entities_from: Any, dev_docs: list[Doc]) -> list[str]:
    notes = []
    if one_pair and entities_from is None:
        notes.append(
            "The data marks only one pair a sentence and no other entity, so it can't teach "
            "entities. This pipeline will need them given. For one that reads plain text, add "
            "`entities_from=en_core_web_sm`."
        )
    if not dev_docs:
        notes.append(
            "There are too few documents to hold a dev set out, so the scores below are on the "
            "training data, and say nothing of new text. Give `dev`."
        )
    return notes


def _run_finder(
    finder: Language, docs: list[Doc], dev_docs: list[Doc], one_pair: bool
) -> EntityAdapter:
    """Give the Docs the pipeline's sentence boundaries, and fit an adapter to its entities."""

    def run(golds: list[Doc]) -> Any:
        found = finder.pipe(gold.text for gold in golds)
        for doc, gold in zip(progress(found, "Reading", total=len(golds)), golds, strict=True):
            copy_sentences(doc, gold)
            yield doc, get_arguments(gold)

    adapter = EntityAdapter()
    adapter.fit(run(docs), **({"min_share": 0.05} if one_pair else {}))
    for _ in run(dev_docs):
        pass
    adapter.types["*"] = None
    return adapter


def _check_fit(adapter: EntityAdapter, finder: Language, vectors: str | None) -> None:
    if not any(adapter.types.values()):
        raise RelshiftError(
            "`entities_from` finds next to none of the annotated entities. Leave it out, and the "
            "model learns to find them itself."
        )
    if vectors and finder.vocab.vectors.size:
        share_vectors(open_pipeline(vectors), finder)
