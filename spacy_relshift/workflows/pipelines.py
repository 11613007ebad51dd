"""Loading a pipeline for a command, and running it over a labelled corpus."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

import spacy
from spacy.language import Language
from spacy.pipeline import EntityRuler, SpanRuler
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus.reader import make_example
from ..doc.arguments import has_arguments
from ..doc.blocks import CANDIDATES, get_blocks
from ..errors import RelshiftError
from ..pipeline.adjuster import LabelShiftAdjuster
from ..pipeline.candidates import get_spans_key
from ..pipeline.extractor import RelationExtractor
from ..progress import progress

Entities = Literal["gold", "predicted"]

_SETS_ENTITIES = {"doc.ents", "doc.spans"}
_SETS_SENTENCES = {"doc.sents", "token.is_sent_start"}


def load_pipeline(
    model: str | Path | Language,
    entities_from: str | Path | Language | None = None,
    *,
    entity_map: Mapping[str, str | None] | None = None,
) -> Language:
    """Load a pipeline that extracts relations.

    model (str | Path | Language): A package name, a folder or a loaded pipeline.
    entities_from (str | Path | Language | None): A pipeline whose entity recogniser and sentence
        splitter go in front, in place of the model's own.
    entity_map (Mapping[str, str | None] | None): Replaces the extractor's `entity_map`.
    """
    nlp = open_pipeline(model)
    extractor = get_extractor(nlp)
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, LabelShiftAdjuster):
            pipe.initialize(list, nlp=nlp)
    if entity_map:
        extractor.entity_map = entity_map
    if entities_from is not None:
        _add_entity_finder(nlp, open_pipeline(entities_from), str(entities_from))
    return nlp


def open_pipeline(model: str | Path | Language) -> Language:
    """Load any pipeline, or say in one line why not."""
    if isinstance(model, Language):
        return model
    try:
        return spacy.load(model)
    except OSError as error:
        raise RelshiftError(
            f"Can't load the pipeline {model}. Give an installed package, or a folder such as "
            f"training/model-best. {error}"
        ) from None


def get_extractor(nlp: Language) -> RelationExtractor:
    extractors = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, RelationExtractor)]
    if not extractors:
        raise RelshiftError(
            f"The pipeline has no relation_extractor, only {nlp.pipe_names}. Give one that was "
            "trained with a config from `relshift init-config`."
        )
    return extractors[-1]


def get_entity_setters(nlp: Language) -> list[str]:
    """The names of the enabled components that set entities or span groups."""
    return _assigning(nlp, _SETS_ENTITIES)


def choose_entities(nlp: Language, entities: str | None) -> Entities:
    """Settle where the entities come from: by default the pipeline, if it finds any."""
    if entities not in (None, "gold", "predicted"):
        raise RelshiftError(f"--entities must be gold or predicted, not '{entities}'.")
    if entities == "predicted" and not get_entity_setters(nlp):
        raise RelshiftError(
            "The pipeline has no component that finds entities. Use --entities gold, or add one "
            "with --entities-from."
        )
    return "predicted" if entities != "gold" and get_entity_setters(nlp) else "gold"


def predict_examples(nlp: Language, docs: Iterable[Doc], entities: Entities) -> Iterator[Example]:
    """Run a pipeline over the text of gold Docs. A run with no candidate pair is an error."""
    gold = entities == "gold"
    examples = (make_example(nlp, doc, gold_entities=gold) for doc in docs)
    stream = ((example.predicted, example.reference) for example in examples)
    disable = get_entity_setters(nlp) if gold else []
    spans_key = get_spans_key(get_extractor(nlp).suggester)
    n_docs = 0
    any_pairs = any_arguments = False
    for doc, reference in progress(_pipe_pairs(nlp, stream, disable), "Scoring pairs"):
        n_docs += 1
        any_pairs = any_pairs or any(block["rows"] for _, block in get_blocks(doc, CANDIDATES))
        if not any_arguments and has_arguments(doc, spans_key):
            any_arguments = bool(doc.ents or doc.spans.get(spans_key))
        yield Example(doc, reference)
    if not n_docs:
        raise RelshiftError("The data holds no Docs.")
    if not any_pairs:
        raise RelshiftError(_explain_no_candidates(n_docs, entities, any_arguments))


def _pipe_pairs(
    nlp: Language, stream: Iterable[tuple[Doc, Doc]], disable: list[str]
) -> Iterator[tuple[Doc, Doc]]:
    return nlp.pipe(stream, as_tuples=True, disable=disable)


def _explain_no_candidates(n_docs: int, entities: Entities, any_arguments: bool) -> str:
    start = f"None of the {n_docs:,} Docs has a candidate pair:"
    if any_arguments:
        return (
            f"{start} no two of their {entities} entities are within the suggester's limits "
            "(sentence_window, max_distance, type_pairs)."
        )
    if entities == "gold":
        return f"{start} the data has no entities. Annotate them, or use --entities-from."
    return f"{start} the pipeline found no entities. Try --entities gold or --entities-from."


def _assigning(nlp: Language, attributes: set[str]) -> list[str]:
    return [name for name in nlp.pipe_names if attributes & set(nlp.get_pipe_meta(name).assigns)]


def _add_entity_finder(nlp: Language, source: Language, source_name: str) -> None:
    if not get_entity_setters(source):
        raise RelshiftError(
            f"--entities-from {source_name} has no component that finds entities, only "
            f"{source.pipe_names}."
        )
    splitters = _assigning(source, _SETS_SENTENCES)
    needed = {*get_entity_setters(source), *splitters}
    last = max(map(source.pipe_names.index, needed))
    # A ruler's patterns may read anything that comes before it.
    has_rules = any(isinstance(source.get_pipe(name), EntityRuler | SpanRuler) for name in needed)
    names = [
        name
        for name, pipe in source.pipeline[: last + 1]
        if not isinstance(pipe, RelationExtractor | LabelShiftAdjuster)
        and (has_rules or name in needed or needed & set(getattr(pipe, "listening_components", ())))
    ]
    _share_vectors(nlp, source, source_name)
    for name in {
        *get_entity_setters(nlp),
        *(_assigning(nlp, _SETS_SENTENCES) if splitters else ()),
    }:
        nlp.remove_pipe(name)
    if not splitters and not _assigning(nlp, _SETS_SENTENCES):
        nlp.add_pipe("sentencizer", first=True)
    for name in reversed(names):
        new_name = name
        while new_name in nlp.component_names:
            new_name = f"entities_{new_name}"
        nlp.add_pipe(name, name=new_name, source=source, first=True)


def _share_vectors(nlp: Language, source: Language, source_name: str) -> None:
    ours, theirs = nlp.vocab.vectors, source.vocab.vectors
    if theirs.size and not ours.size:
        for string in source.vocab.strings:
            nlp.vocab.strings.add(string)
        nlp.vocab.vectors = theirs
    elif theirs.size and ours.shape != theirs.shape:
        raise RelshiftError(
            f"The model and {source_name} have different word vectors, and a pipeline holds one "
            "set. Take the entities from a pipeline with the same vectors, or with none."
        )
