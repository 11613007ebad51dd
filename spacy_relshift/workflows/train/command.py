"""`relshift train`: annotations to a pipeline that reads plain text."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ...coref.linker import check_name_types
from ...corpus.annotations import convert_docs
from ...corpus.distant.names import read_names
from ...corpus.language import blank_pipeline
from ...doc import get_facts
from ...doc.arguments import get_arguments
from ...errors import RelshiftError, warn
from ...files import PIPELINE, check_output
from ...pipeline.assembly import (
    Sources,
    add_entity_adapter,
    add_entity_finder,
    add_layout,
    add_sentencizer,
    get_entity_finders,
    get_extractor,
    list_sources,
    make_entity_finder,
    open_pipeline,
    share_vectors,
)
from ..adapting import fit_adapter, run_finder
from ..calibrate import fit_adjuster
from ..entity_sources import list_tables, open_sources
from ..pipelines import check_entities, choose_entities, use_gpu
from ..saving import save_pipeline
from .configs import apply_overrides, make_config, read_own_config
from .data import choose_dev, find_problems, marks_one_pair, read_docs
from .fitting import fit_pipeline, fit_recogniser, score_pipeline
from .layout import clean_docs, mark_sentences, read_past_layout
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
    config: str | Path | None = None,
    encoder: str | None = None,
    entities: str | None = None,
    entities_from: Sources | None = None,
    entity_map: Mapping[str, str | None] | None = None,
    vectors: str | None = None,
    symmetric: Collection[str] = (),
    names: str | Path | None = None,
    lang: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    encoding: str = "utf-8",
    gpu_id: int = -1,
    say: Callable[[str], object] | None = None,
) -> Training:
    """Train and save a pipeline. The arguments are those of `relshift train`.

    say (Callable[[str], object] | None): Is told each choice. With it, progress is shown too.
    """
    paths = [Path(path) for path in ([data] if isinstance(data, str | Path) else data)]
    output, tell, show = Path(output), say or (lambda line: None), say is not None
    entities_from = list_sources(entities_from)
    is_gold = _check_entity_options(entities, entities_from, entity_map)
    own = None if config is None else read_own_config(Path(config))
    if own is None:
        preset = check_preset(preset, encoder, vectors, steps)
    inputs = map(Path, filter(None, (dev, sample, names, config)))
    check_output(output, *paths, *inputs, *list_tables(entities_from), marker=PIPELINE)
    use_gpu(gpu_id)
    finder = _make_finder(entities_from, lang or (own and own["nlp"].get("lang")) or "en", encoding)
    lang = (lang or finder.meta["lang"]).lower()
    if finder.meta["lang"] not in (lang, "xx"):
        message = f"`lang` is '{lang}', but `entities_from` is for '{finder.meta['lang']}'."
        warn(message)
    reader = blank_pipeline(lang)

    docs, n_replaced = read_docs(paths, reader, encoding)
    given_dev = None if dev is None else read_docs([Path(dev)], reader, encoding)[0]
    sample_docs = list(convert_docs(Path(sample), reader, encoding=encoding)) if sample else []
    if n_replaced:
        tell(f"Corrections: {n_replaced:,} docs replace those with the same text in earlier files")
    docs, dev_docs = choose_dev(docs, given_dev, seed or 0, tell)
    lexicon = [] if names is None else _read_lexicon(Path(names), docs, encoding)
    one_pair = not any(map(get_facts, docs)) and marks_one_pair(docs)
    needs_entities = one_pair and not entities_from
    for problem in (*find_problems(docs), *_note_limits(needs_entities and not is_gold, dev_docs)):
        warn(problem)

    written_dev, (docs, dev_docs) = dev_docs, clean_docs(reader, docs, dev_docs)
    found = run_finder(finder, [*docs, *dev_docs], keep_sentences=is_gold)
    adapts = entities_from and not entity_map
    adapter = fit_adapter(islice(found, len(docs)), one_pair=one_pair) if adapts else None
    for _ in found:
        pass
    finds_entities = not (is_gold or one_pair or entities_from)
    options: dict[str, Any] = {"encoder": encoder, "symmetric": symmetric, "steps": steps}
    plan = make_plan(
        docs, None if own else preset, lang=lang, finds_entities=finds_entities, **options
    )
    filled = apply_overrides(make_config(plan, own, lang=lang, vectors=vectors, seed=seed))
    for line in plan.describe() if own is None else [f"Model: {config}"]:
        tell(line)
    for line in adapter.describe() if adapter else ():
        tell(line)
    if vectors and finder.vocab.vectors.size:
        share_vectors(open_pipeline(vectors), finder)

    mark_sentences(filled)
    keep_best = own is not None and bool(dev_docs)
    nlp = fit_pipeline(filled, docs, dev_docs or docs, gpu_id, show=show, keep_best=keep_best)
    if lexicon:
        get_extractor(nlp).add_names(lexicon, replace=False)
    if entities_from:
        add_entity_finder(nlp, finder)
    elif finds_entities and not get_entity_finders(nlp):
        tell("That config learns only relations, so an entity recogniser is trained too")
        add_entity_finder(nlp, fit_recogniser(nlp, docs, dev_docs or docs, gpu_id, show=show))
    add_sentencizer(nlp)
    if adapter:
        add_entity_adapter(nlp, adapter)
    elif entity_map:
        get_extractor(nlp).entity_map = entity_map
    read_past_layout(nlp, docs)
    scores = score_pipeline(nlp, written_dev or docs, set_threshold=bool(dev_docs))
    if not dev_docs:
        # These are scores on the training data, which would pass for accuracy.
        nlp.meta.pop("performance", None)
    if sample_docs:
        fit_adjuster(nlp, sample_docs, choose_entities(nlp, None))
    save_pipeline(nlp, output)
    return Training(plan, scores, nlp.get_pipe("label_shift_adjuster"))


def _check_entity_options(entities: str | None, entities_from: Any, entity_map: Any) -> bool:
    """RETURNS (bool): Whether the pipeline will be given its entities."""
    check_entities(entities)
    if entities == "gold" and entities_from:
        raise RelshiftError("Give either `entities=gold` or `entities_from`, not both.")
    if entity_map and not entities_from:
        raise RelshiftError("`entity_map` translates the types of `entities_from`. Give that too.")
    return entities == "gold"


def _make_finder(entities_from: Sources | None, lang: str, encoding: str) -> Language:
    if entities_from:
        return make_entity_finder(open_sources(entities_from, lang, encoding))
    finder = blank_pipeline(lang)
    finder.add_pipe("sentencizer")
    add_layout(finder)
    return finder


def _read_lexicon(path: Path, docs: list[Doc], encoding: str) -> list[tuple[str, str, str]]:
    if not any(map(get_facts, docs)):
        raise RelshiftError("`names` is for linking the entities of facts, and the data has none.")
    lexicon = read_names(path, encoding)
    check_name_types(lexicon, {span.label_ for doc in docs for span in get_arguments(doc)})
    return lexicon


def _note_limits(needs_entities: bool, dev_docs: list[Doc]) -> Iterator[str]:
    if needs_entities:
        yield (
            "The data marks only one pair a sentence and no other entity, so it can't teach "
            "entities. This pipeline will need them given. For one that reads plain text, add "
            "`entities_from=en_core_web_sm`."
        )
    if not dev_docs:
        yield (
            "There are too few documents to hold a dev set out, so the scores below are on the "
            "training data, and say nothing of new text. Give `dev`."
        )
