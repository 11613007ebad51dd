"""Loading a pipeline for a command, and running it over a labelled corpus."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import import_file

from ..corpus.reader import make_example
from ..doc.arguments import has_arguments
from ..doc.blocks import CANDIDATES, get_blocks
from ..doc.names import is_organisation, is_person
from ..entities.adapter import CALIBRATED, EntityAdapter
from ..entities.roles import (
    ADAPTER,
    get_entity_finders,
    get_entity_setters,
    get_entity_types,
    get_extractor,
    get_spans_key,
)
from ..errors import RelshiftError, check_choice
from ..files import digest_file
from ..layout.components import RESTORE
from ..pipeline.adjuster import LabelShiftAdjuster
from ..progress import progress
from ..teachers.base import SchemaExtractor
from ..teachers.llm.failures import pipe_answered
from ..teachers.schema import fit_types, get_type_kind, to_settings
from .finders import (
    add_entity_adapter,
    add_entity_finder,
    drop_possessives,
    get_type_translator,
    name_ready_types,
)
from .sources import Sources, get_kind, list_sources, open_pipeline, open_sources

Entities = Literal["gold", "predicted"]
ENTITIES = get_args(Entities)
# The key in a pipeline's meta for its extractor's types, before and after `set_conventions`.
_UNCALIBRATED = "relshift_types"


def import_code(path: str | Path | None) -> None:
    """Import the user's file, as spaCy's `--code` does. It may import the files beside it."""
    if path is not None:
        _import_once(Path(path).resolve(), digest_file(Path(path)))


@cache
def _import_once(path: Path, digest: str) -> None:
    sys.path.append(str(path.parent))
    import_file("python_code", path)


def use_gpu(gpu_id: int) -> None:
    """Have the pipelines that are loaded from now on run on a GPU, unless `gpu_id` is -1."""
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
        except ValueError as error:
            raise RelshiftError(f"`gpu_id` {gpu_id}: {error}") from None


def load_pipeline(
    model: str | Path | Language,
    entities_from: Sources | None = None,
    *,
    entity_map: Mapping[str, str | None] | None = None,
    encoding: str = "utf-8",
) -> Language:
    """Load a pipeline that extracts relations.

    model (str | Path | Language): A package name, a folder or a loaded pipeline.
    entities_from (Sources | None): Pipelines, token classifiers or tables of terms, which go in
        front in place of the model's own entity finder.
    entity_map (Mapping[str, str | None] | None): Replaces the extractor's `entity_map`.
    encoding (str): That of the tables of terms.
    """
    nlp = open_pipeline(model)
    extractor = get_extractor(nlp)
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, LabelShiftAdjuster):
            pipe.initialize(list, nlp=nlp)
    if entity_map and entities_from:
        forget_conventions(nlp)
    if entity_map:
        if not hasattr(extractor, "entity_map"):
            raise RelshiftError("This pipeline's extractor takes no `entity_map`.")
        extractor.entity_map = entity_map
        if entities_from and ADAPTER in nlp.pipe_names:
            nlp.remove_pipe(ADAPTER)
    if sources := open_sources(entities_from, nlp.lang, encoding):
        kinds = set(map(get_kind, list_sources(entities_from)))
        if ADAPTER in nlp.pipe_names and kinds != {"pipeline"}:
            # It was fitted to another source, and these may have the annotations' own types.
            adapter: Any = nlp.get_pipe(ADAPTER)
            adapter.types = {name: name for name in adapter.types.values() if name} | adapter.types
        add_entity_finder(nlp, *sources)
        if RESTORE in nlp.pipe_names:
            drop_possessives(nlp)
        if isinstance(extractor, SchemaExtractor):
            name_ready_types(nlp, extractor.schema, kept=entity_map or ())
        if isinstance(extractor, SchemaExtractor) and (types := get_entity_types(nlp)):
            translated = set(map(get_type_translator(nlp).__getitem__, types))
            fitted = fit_types(extractor.schema, {name for name in translated if name})
            extractor.relations = to_settings(fitted)
    return nlp


def set_conventions(nlp: Language, adapter: EntityAdapter) -> None:
    """Put in the adapter that `calibrate` fitted, and have the extractor take its types."""
    forget_conventions(nlp)
    extractor, own = get_extractor(nlp), get_entity_types(nlp)
    before = _get_type_settings(extractor)
    add_entity_adapter(nlp, adapter, CALIBRATED)
    renamed = {old: new for old, new in adapter.types.items() if new and new != old}
    if isinstance(extractor, SchemaExtractor) and renamed:
        # Pronouns are resolved only for the types whose names say what they are.
        inner = {
            new: old
            for old, new in renamed.items()
            if (is_person(old) or is_organisation(old))
            and new not in own
            and get_type_kind(new) != get_type_kind(old)
        }
        names = {old: inner.get(new, new) for old, new in renamed.items()}
        extractor.relations = {
            label: entry | {end: [names.get(x, x) for x in entry[end]] for end in ("head", "tail")}
            for label, entry in extractor.relations.items()
        }
        # A Doc that brings entities of the recogniser's types still fits the schema.
        outputs = {new: names[old] for old, new in renamed.items()}
        given = {old: new and names.get(new, new) for old, new in extractor.entity_map.items()}
        extractor.entity_map = names | outputs | given
    elif renamed and not extractor.entity_map:
        extractor.entity_map = {"*": None}
    nlp.meta[_UNCALIBRATED] = [before, _get_type_settings(extractor)]


def forget_conventions(nlp: Language) -> None:
    """Undo `set_conventions`, but for the settings that the user has changed since."""
    if CALIBRATED in nlp.component_names:
        nlp.remove_pipe(CALIBRATED)
    if _UNCALIBRATED in nlp.meta:
        (before, after), extractor = nlp.meta.pop(_UNCALIBRATED), get_extractor(nlp)
        now = _get_type_settings(extractor)
        if now["map"] == after["map"] != before["map"]:
            extractor.entity_map = before["map"]
        for label, ends in now["ends"].items():
            if ends == after["ends"].get(label):
                entry = extractor.relations[label] | before["ends"][label]
                extractor.relations |= {label: entry}


def _get_type_settings(extractor: Any) -> dict[str, Any]:
    schema = extractor.schema if isinstance(extractor, SchemaExtractor) else {}
    ends = {label: {"head": entry.head, "tail": entry.tail} for label, entry in schema.items()}
    return {"map": dict(getattr(extractor, "entity_map", {})), "ends": ends}


def choose_entities(nlp: Language, entities: str | None) -> Entities:
    """Settle where the entities come from: by default the pipeline, if it finds any."""
    entities = entities and check_choice("`entities`", entities, ENTITIES)
    if entities == "predicted" and not get_entity_finders(nlp):
        raise RelshiftError(
            "The pipeline has no component that finds entities. Use `entities=gold`, or add one "
            "with `entities_from`."
        )
    return "predicted" if entities != "gold" and get_entity_finders(nlp) else "gold"


def predict_examples(nlp: Language, docs: Iterable[Doc], entities: Entities) -> Iterator[Example]:
    """Run a pipeline over the text of gold Docs. A run with no candidate pair is an error."""
    return require_pairs(nlp, run_examples(nlp, docs, entities), entities)


def run_examples(nlp: Language, docs: Iterable[Doc], entities: Entities) -> Iterator[Example]:
    gold = entities == "gold"
    examples = (make_example(nlp, doc, gold_entities=gold) for doc in docs)
    stream = ((example.predicted, example.reference) for example in examples)
    disable = get_entity_setters(nlp) if gold else []
    scored = pipe_answered(nlp, stream, as_tuples=True, disable=disable)
    return (Example(doc, reference) for doc, reference in progress(scored, "Scoring pairs"))


def require_pairs(
    nlp: Language, examples: Iterable[Example], entities: Entities
) -> Iterator[Example]:
    spans_key = get_spans_key(nlp)
    n_docs = 0
    any_pairs = any_arguments = False
    for example in examples:
        n_docs, doc = n_docs + 1, example.predicted
        any_pairs = any_pairs or any(block["rows"] for _, block in get_blocks(doc, CANDIDATES))
        if not any_arguments and has_arguments(doc, spans_key):
            any_arguments = bool(doc.ents or doc.spans.get(spans_key))
        yield example
    if not n_docs:
        raise RelshiftError("The data holds no Docs.")
    if not any_pairs:
        raise RelshiftError(_explain_no_candidates(n_docs, entities, any_arguments))


def _explain_no_candidates(n_docs: int, entities: Entities, any_arguments: bool) -> str:
    start = f"None of the {n_docs:,} Docs has a candidate pair:"
    if any_arguments:
        return (
            f"{start} no two of their {entities} entities are within the suggester's limits "
            "(sentence_window, max_distance, type_pairs)."
        )
    if entities == "gold":
        return f"{start} the data has no entities. Annotate them, or use `entities_from`."
    return f"{start} the pipeline found no entities. Try `entities=gold` or `entities_from`."
