"""Putting entity finders, adapters and the layout components into a pipeline."""

from collections.abc import Collection
from typing import Any

from spacy.language import Language
from spacy.pipeline import EntityRuler, SpanRuler
from spacy.util import load_model_from_config

from ..corpus.language import blank_pipeline
from ..credits import credit_pipeline
from ..doc.arguments import SPANS_KEY
from ..doc.endings import POSSESSIVES
from ..entities.adapter import CALIBRATED, UNFITTED, EntityAdapter
from ..entities.origin import RULES
from ..entities.roles import (
    ADAPTER,
    MERGER,
    get_entity_finders,
    get_entity_setters,
    get_extractor,
    get_extractors,
    get_relation_setters,
    get_sentence_setters,
    get_spans_key,
)
from ..errors import RelshiftError
from ..layout.components import LAYOUT, RESTORE
from ..pipeline import finder
from ..pipeline.candidates import TypeTranslator
from ..pipeline.extractor import RelationExtractor
from ..teachers.naming import READY_TYPES, name_types
from ..teachers.schema import Schema
from .sources import Sources, open_sources


def borrows_entities(nlp: Language) -> bool:
    """Whether components in front find all the entities that the extractor relates."""
    setting = getattr(get_extractor(nlp), "cfg", {}).get("mentions", "given")
    setters = list(map(nlp.get_pipe, get_entity_setters(nlp)))
    are_rules = all(isinstance(pipe, RULES) for pipe in setters)
    finds_the_rest = setting == "own" or (setting == "auto" and are_rules)
    return bool(setters) and get_spans_key(nlp) == SPANS_KEY and not finds_the_rest


def get_type_translator(nlp: Language) -> TypeTranslator:
    """Gives what the extractor calls each of the pipeline's entity types, or None to drop one."""
    extractor = get_extractor(nlp)
    known = getattr(extractor, "cfg", {}).get("entity_types", ())
    return TypeTranslator(getattr(extractor, "entity_map", {}), known)


def make_entity_finder(
    sources: Sources | None,
    lang: str | None = None,
    encoding: str = "utf-8",
    *,
    keep_tags: bool = True,
) -> Language:
    """Make a pipeline that splits sentences and, as any sources do, finds entities and may tag."""
    if not (pipelines := open_sources(sources, lang, encoding)):
        add_sentencizer(nlp := blank_pipeline(lang or "en"))
        add_layout(nlp)
        return nlp
    # One that was made for a table or a token classifier has no tokenizer of its own.
    opened = max(pipelines, key=lambda source: bool(source.path or get_sentence_setters(source)))
    config = opened.config.copy()
    config["nlp"].update(pipeline=[], disabled=[])
    config["components"], config["initialize"]["components"] = {}, {}
    nlp = load_model_from_config(config, vocab=opened.vocab)
    nlp.tokenizer, nlp.max_length = opened.tokenizer, opened.max_length
    if LAYOUT in opened.component_names:
        nlp.add_pipe(LAYOUT, source=opened)
    add_entity_finder(nlp, *pipelines, keep_tags=keep_tags)
    add_layout(nlp)
    return nlp


def add_layout(nlp: Language) -> None:
    """Have every component that a pipeline has so far read past the layout of a text."""
    if LAYOUT not in nlp.component_names:
        nlp.add_pipe(LAYOUT, first=True)
    if RESTORE in nlp.component_names:
        nlp.remove_pipe(RESTORE)
    nlp.add_pipe(RESTORE)


def add_sentencizer(nlp: Language) -> None:
    if not get_sentence_setters(nlp):
        nlp.add_pipe("sentencizer", **_at_front(nlp))


def drop_possessives(nlp: Language) -> None:
    """Have the entities of a recogniser end before "'s", unless an adapter already decides, or
    the extractor's training data kept it."""
    cfgs = (getattr(nlp.get_pipe(name), "cfg", {}) for name in get_extractors(nlp))
    if any(cfg.get("keeps_possessives") for cfg in cfgs):
        return
    pipes = [nlp.get_pipe(name) for name in get_entity_setters(nlp) if name != CALIBRATED]
    is_decided = any(isinstance(pipe, EntityAdapter) for pipe in pipes)
    recognisers = [pipe for pipe in pipes if not isinstance(pipe, finder.MentionFinder)]
    if not is_decided and any(hasattr(pipe, "model") for pipe in recognisers):
        adapter = EntityAdapter()
        adapter.words["drop_last"], adapter.keeps_listed = set(POSSESSIVES), True
        # Under the usual name it would pass for one that has been fitted.
        add_entity_adapter(nlp, adapter, UNFITTED)


def add_entity_finder(nlp: Language, *sources: Language, keep_tags: bool = False) -> None:
    """Put other pipelines' entity recognisers and sentence splitters in front, in place of a
    pipeline's own. Where their entities overlap, the earlier source wins.

    keep_tags (bool): Also take the components that those don't need, such as a lemmatizer.
    """
    finding = list(filter(get_entity_finders, sources))
    steps: list[tuple[str, dict[str, Any]]] = []
    for source in sources:
        names = _list_borrowed(source, keep_tags, bool(finding or get_entity_finders(nlp)))
        steps += [(name, {"source": source}) for name in names]
        if len(finding) > 1 and source in finding:
            steps.append((MERGER, {"config": {"is_last": source is finding[-1]}}))
        share_vectors(nlp, source)
        credit_pipeline(nlp, source)
    replaced = set(get_entity_setters(nlp) if finding else ()) - {ADAPTER, CALIBRATED}
    if any(map(get_sentence_setters, sources)):
        replaced.update(get_sentence_setters(nlp))
    for name, pipe in nlp.pipeline:
        listeners = set(getattr(pipe, "listening_components", ()))
        if listeners and listeners <= replaced:
            replaced.add(name)
    for name in replaced:
        nlp.remove_pipe(name)
    for name in get_entity_finders(nlp) if finding else ():
        if "mentions" in (cfg := getattr(nlp.get_pipe(name), "cfg", {})):
            for settings in (nlp.get_pipe_config(name), cfg, cfg["configured"]):
                settings["mentions"] = "given"
    for name, options in reversed(steps):
        _add_at_front(nlp, name, **options)
    add_sentencizer(nlp)
    # These were scored with other entities, or with gold ones.
    nlp.meta.pop("performance", None)


def name_ready_types(nlp: Language, schema: Schema, kept: Collection[str] = ()) -> None:
    """Have the ready model's mentions take a schema's names for their types.

    kept (Collection[str]): Types that something later translates.
    """
    names = {own: names for own, names in name_types(schema).items() if own not in kept}
    for _, pipe in nlp.pipeline:
        if not isinstance(pipe, finder.MentionFinder):
            continue
        if set(pipe.extractor.entity_labels) == set(READY_TYPES):
            pipe.type_names = names


def add_entity_adapter(nlp: Language, adapter: EntityAdapter, name: str = ADAPTER) -> None:
    """Put a fitted adapter straight after the last component that sets entities, but before the
    one that `calibrate` fitted to those."""
    last = [n for n in get_entity_setters(nlp) or get_entity_finders(nlp) if n != CALIBRATED][-1]
    added: Any = nlp.add_pipe(ADAPTER, name=_choose_name(nlp, name), after=last)
    added.from_bytes(adapter.to_bytes())


def _add_at_front(nlp: Language, name: str, **options: Any) -> None:
    """Of an extractor, take only the finding of mentions."""
    source = options.get("source")
    if source and isinstance(extractor := source.get_pipe(name), RelationExtractor):
        settings = source.config.interpolate()["components"][name]
        config = {"extractor": {key: value for key, value in settings.items() if key != "factory"}}
        new_name = _choose_name(nlp, finder.FACTORY)
        pipe: Any = nlp.add_pipe(finder.FACTORY, new_name, config=config, **_at_front(nlp))
        pipe.extractor = extractor
        pipe.on_sourced(nlp, source)
    else:
        nlp.add_pipe(name, name=_choose_name(nlp, name), **options, **_at_front(nlp))


def _choose_name(nlp: Language, name: str) -> str:
    while name in nlp.component_names:
        name = f"entities_{name}"
    return name


def _at_front(nlp: Language) -> dict[str, Any]:
    return {"after": LAYOUT} if LAYOUT in nlp.component_names else {"first": True}


def _list_borrowed(source: Language, keep_tags: bool, has_entities: bool) -> list[str]:
    """has_entities (bool): Something else finds them, so a source may just split sentences."""
    finders = get_entity_finders(source)
    offered = [name for name in source.pipe_names if name not in (LAYOUT, RESTORE)]
    if not finders and not (get_sentence_setters(source) == offered != [] and has_entities):
        raise RelshiftError(
            f"`entities_from` has no component that finds entities, only {source.pipe_names}."
        )
    return [
        name
        for name in (source.pipe_names if keep_tags else _find_needed(source))
        if name in offered and (name in finders or name not in get_relation_setters(source))
    ]


def _find_needed(source: Language) -> list[str]:
    needed = {*get_entity_finders(source), *get_sentence_setters(source)}
    last = max(map(source.pipe_names.index, needed))
    # A ruler's patterns may read anything that comes before it.
    has_rules = any(isinstance(source.get_pipe(name), EntityRuler | SpanRuler) for name in needed)
    return [
        name
        for name, pipe in source.pipeline[: last + 1]
        if has_rules or name in needed or needed & set(getattr(pipe, "listening_components", ()))
    ]


def share_vectors(nlp: Language, source: Language) -> None:
    ours, theirs = nlp.vocab.vectors, source.vocab.vectors
    if theirs.size and not ours.size:
        for string in source.vocab.strings:
            nlp.vocab.strings.add(string)
        nlp.vocab.vectors = theirs
    elif theirs.size and ours.shape != theirs.shape:
        raise RelshiftError(
            "The model and `entities_from` have different word vectors, and a pipeline holds one "
            "set. Take the entities from a pipeline with the same vectors, or with none."
        )
