"""What the components of a pipeline do, and putting an entity finder in front of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import spacy
from spacy.language import Language
from spacy.pipeline import EntityRuler, SpanRuler
from spacy.util import load_model_from_config

from ..credits import credit_pipeline
from ..doc.arguments import SPANS_KEY
from ..doc.blocks import Header
from ..doc.endings import POSSESSIVES
from ..entities.adapter import CALIBRATED, UNFITTED, EntityAdapter
from ..entities.adapter import FACTORY as ADAPTER
from ..entities.merger import FACTORY as MERGER
from ..entities.merger import EntityMerger
from ..entities.origin import RULES
from ..entities.roles import (
    CANDIDATES,
    get_entity_finders,
    get_extractors,
    get_labels,
    list_assigning,
)
from ..errors import RelshiftError
from ..layout.components import LAYOUT, RESTORE
from .candidates import TypeTranslator

# What `entities_from` takes.
Source = str | Path | Language
Sources = Source | Sequence[Source]


@runtime_checkable
class DescribedExtractor(Protocol):
    """An extractor is any component whose `assigns` lists doc._.relation_candidates. One that also
    has these members has its settings checked before any text is read."""

    @property
    def labels(self) -> Sequence[str]: ...

    def make_header(self) -> Header: ...


def locate_pipeline(model: str | Path) -> str:
    """A pipeline's name or absolute path, which holds in any working directory. "en" is the ready
    model, unless it is the folder of another."""
    if str(model) == "en" and not Path(model, "config.cfg").exists():
        return "spacy_relshift"
    return str(Path(model).absolute()) if Path(model).exists() else str(model)


def open_pipeline(model: str | Path | Language) -> Language:
    """Load any pipeline, or say in one line why not."""
    if isinstance(model, Language):
        return model
    try:
        return spacy.load(locate_pipeline(model) if str(model) == "en" else model)
    except OSError as error:
        raise RelshiftError(
            f"Can't load the pipeline {model}. Give an installed package, or a folder such as "
            f"training/model-best. {error}"
        ) from None


def get_extractor(nlp: Language, among: list[str] | None = None) -> Any:
    """The component whose candidates a Doc ends up with, though a verifier may rescore them."""
    if not (names := _drop_rescorers(nlp, among or get_extractors(nlp))):
        raise RelshiftError(
            f"The pipeline has no relation_extractor, only {nlp.pipe_names}. Give one that was "
            "trained with a config from `relshift init-config`. A component of your own counts "
            f'if it is registered with assigns=["{CANDIDATES}"].'
        )
    return nlp.get_pipe(names[-1])


def finds_facts(nlp: Language) -> bool:
    """Whether a pipeline scores pairs of entities in whole documents."""
    return bool(list_assigning(nlp, "doc._.facts"))


def get_spans_key(nlp: Language) -> str:
    """The span group that a pipeline's extractor reads its arguments from."""
    return getattr(get_extractor(nlp), "spans_key", SPANS_KEY)


def get_relation_setters(nlp: Language) -> list[str]:
    """The names of the enabled extractors and adjusters."""
    return list_assigning(nlp, CANDIDATES, "doc._.relations")


def get_entity_setters(nlp: Language) -> list[str]:
    """Those of them to switch off or replace when the entities come from elsewhere. The extractor
    is never one: if it can find entities, it keeps any that it is given."""
    extractor = _drop_rescorers(nlp, get_extractors(nlp))[-1:]
    return [name for name in get_entity_finders(nlp) if name not in extractor]


def borrows_entities(nlp: Language) -> bool:
    """Whether components in front find all the entities that the extractor relates."""
    setting = getattr(get_extractor(nlp), "cfg", {}).get("mentions", "given")
    setters = list(map(nlp.get_pipe, get_entity_setters(nlp)))
    are_rules = all(isinstance(pipe, RULES) for pipe in setters)
    finds_the_rest = setting == "own" or (setting == "auto" and are_rules)
    return bool(setters) and get_spans_key(nlp) == SPANS_KEY and not finds_the_rest


def get_entity_types(nlp: Language) -> set[str]:
    """The entity types that a pipeline gives. Empty if it gives none, or doesn't say which."""
    types: set[str] = set()
    held: set[str] = set()
    for pipe in map(nlp.get_pipe, get_entity_finders(nlp)):
        if isinstance(pipe, EntityAdapter):
            types = {new for name in types if (new := pipe.rename(name))}
        elif isinstance(pipe, EntityMerger):
            types, held = (types | held, set()) if pipe.is_last else (set(), types | held)
        elif own := get_labels(pipe):
            types.update(own)
        else:
            return set()
    return types


def get_type_translator(nlp: Language) -> TypeTranslator:
    """Gives what the extractor calls each of the pipeline's entity types, or None to drop one."""
    extractor = get_extractor(nlp)
    known = getattr(extractor, "cfg", {}).get("entity_types", ())
    return TypeTranslator(getattr(extractor, "entity_map", {}), known)


def get_sentence_setters(nlp: Language) -> list[str]:
    """The names of the enabled components that set sentence boundaries."""
    return list_assigning(nlp, "doc.sents", "token.is_sent_start")


def list_sources(sources: Sources | None) -> list[Source]:
    """`entities_from` as a list, with no repeats and no empty names."""
    listed = [sources] if sources is None or isinstance(sources, Source) else sources
    return list(dict.fromkeys(filter(None, listed)))


def make_entity_finder(sources: Sources, *, keep_tags: bool = True) -> Language:
    """Make a pipeline that splits sentences, finds entities and may tag, as others do."""
    pipelines = list(map(open_pipeline, list_sources(sources)))
    # One that was made for a table or a token classifier has no tokenizer of its own.
    opened = max(pipelines, key=lambda source: bool(source.path or get_sentence_setters(source)))
    config = opened.config.copy()
    config["nlp"].update(pipeline=[], disabled=[])
    config["components"], config["initialize"]["components"] = {}, {}
    nlp = load_model_from_config(config, vocab=opened.vocab)
    nlp.tokenizer, nlp.max_length = opened.tokenizer, opened.max_length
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
    if not is_decided and any(hasattr(pipe, "model") for pipe in pipes):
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
        new_name = name
        while new_name in nlp.component_names:
            new_name = f"entities_{new_name}"
        nlp.add_pipe(name, name=new_name, **options, **_at_front(nlp))
    add_sentencizer(nlp)
    # These were scored with other entities, or with gold ones.
    nlp.meta.pop("performance", None)


def add_entity_adapter(nlp: Language, adapter: EntityAdapter, name: str = ADAPTER) -> None:
    """Put a fitted adapter straight after the last component that sets entities, but before the
    one that `calibrate` fitted to those."""
    while name in nlp.component_names:
        name = f"entities_{name}"
    last = [n for n in get_entity_setters(nlp) or get_entity_finders(nlp) if n != CALIBRATED][-1]
    added: Any = nlp.add_pipe(ADAPTER, name=name, after=last)
    added.from_bytes(adapter.to_bytes())


def _at_front(nlp: Language) -> dict[str, Any]:
    return {"after": LAYOUT} if LAYOUT in nlp.component_names else {"first": True}


def _drop_rescorers(nlp: Language, names: list[str]) -> list[str]:
    return [name for name in names if CANDIDATES not in nlp.get_pipe_meta(name).requires] or names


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
