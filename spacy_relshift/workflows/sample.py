"""`relshift sample`: a random, pre-labelled sample of target sentences to correct."""

import heapq
import json
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span

from ..corpus.formats import doccano, label_studio, prodigy
from ..corpus.io.corpora import text_writer
from ..corpus.io.native import record_to_json, to_line
from ..corpus.io.sources import content_suffix
from ..corpus.io.tables import fold_name
from ..corpus.io.texts import read_texts
from ..corpus.records import Entity, Link, Record, doc_to_record, record_to_doc
from ..corpus.tally import Tally
from ..doc import NO_RELATION
from ..doc.arguments import clear_arguments, get_arguments
from ..errors import RelshiftError, suggest
from ..files import atomic_output, check_output
from ..pipeline.assembly import (
    get_entity_setters,
    get_extractor,
    get_relation_setters,
    get_sentence_setters,
    get_spans_key,
)
from ..progress import progress
from .pipelines import choose_entities, load_pipeline

WRITERS: dict[str, Callable[[Record], dict[str, Any]]] = {
    "native": lambda record: record_to_json(replace(record, tokens=None)),
    "label-studio": label_studio.to_task,
    "prodigy": prodigy.to_task,
    "doccano": doccano.to_task,
}


@dataclass
class DrawnSentences:
    """What `sample` drew.

    population: The number of sentences that were drawn from.
    entities: "predicted", or "gold" if they are the input's own.
    relations: The number of suggested relations, for every label of the model.
    """

    format: str
    records: list[Record]
    population: int
    entities: str
    relations: dict[str, int]
    tally: Tally


def sample(
    model: Path | str | Language,
    source: Path | str,
    output: Path | str,
    *,
    size: int = 200,
    format: str = "native",
    with_pairs: bool = False,
    entities: str | None = None,
    entities_from: Path | str | None = None,
    entity_map: Mapping[str, str | None] | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
) -> DrawnSentences:
    """Draw sentences and pre-label them. The options are those of `relshift sample`.

    model (Path | str | Language): A pipeline with a trained `relation_extractor`.
    source (Path | str): Target text: plain, JSONL or a DocBin, or a folder of them.
    output (Path | str): The file to correct. Its sentences are in random order.
    RETURNS (DrawnSentences): What was drawn.
    """
    output = Path(output)
    format = _choose_format(output, format)
    check_output(output, Path(source))
    if size < 1:
        raise RelshiftError(f"`size` must be at least 1, not {size}.")
    nlp = load_pipeline(model, entities_from, entity_map=entity_map)
    entities = choose_entities(nlp, entities)
    unused = get_entity_setters(nlp) if entities == "gold" else []
    clear = partial(clear_arguments, spans_key=get_spans_key(nlp))
    tally = Tally()
    docs = read_texts(source, nlp, encoding=encoding, tally=tally)
    if entities == "predicted":
        docs = map(clear, docs)
    sentences = _list_sentences(nlp, docs, unused, with_pairs)
    drawn, population = _draw(sentences, size, seed, keep_entities=entities == "gold")
    if not drawn:
        raise RelshiftError(f"{source} has no sentences{' with two entities' * with_pairs}.")

    docs = (record_to_doc(record, nlp, tally) for record in drawn)
    labelled = nlp.pipe(docs if entities == "gold" else map(clear, docs), disable=unused)
    records = [doc_to_record(doc) for doc in progress(labelled, "Labelling", total=len(drawn))]
    if all(len(record.entities) < 2 for record in records):
        fix = "Try `with_pairs`" if entities == "predicted" else "The input needs entities"
        raise RelshiftError(
            f"None of the {len(records):,} drawn sentences has two {entities} entities, so there "
            f"is no candidate pair. {fix}, or give `entities_from`."
        )
    for record in records:
        # A score would be out of date once the relation has been corrected.
        record.relations = [Link(*link[:3]) for link in record.relations]
    _write([WRITERS[format](record) for record in records], output, format == "label-studio")
    counts = Counter(link.label for record in records for link in record.relations)
    labels = (*getattr(get_extractor(nlp), "labels", ()), *counts)
    relations = {name: counts[name] for name in labels if name != NO_RELATION}
    return DrawnSentences(format, records, population, entities, relations, tally)


def _choose_format(output: Path, format: str) -> str:
    names = {fold_name(name): name for name in WRITERS}
    if fold_name(format) not in names:
        raise RelshiftError(f"`format` can't be '{format}'. {suggest(format, WRITERS)}")
    if content_suffix(output) not in (".jsonl", ".json"):
        raise RelshiftError(f"The name of {output} must end in .jsonl, or .json for Label Studio.")
    return names[fold_name(format)]


def _list_sentences(
    nlp: Language, docs: Iterable[Doc], unused: list[str], with_pairs: bool
) -> Iterator[tuple[Span, str, list[Span]]]:
    """Give each sentence with its id and its arguments, running as little as that needs."""
    splitters = get_sentence_setters(nlp)
    rules_suffice = not with_pairs and all(
        isinstance(nlp.get_pipe(name), Sentencizer) for name in splitters
    )
    disable = [
        name
        for name in nlp.pipe_names
        if name in unused
        or name in get_relation_setters(nlp)
        or (rules_suffice and name not in splitters)
    ]
    sentencizer = Sentencizer()
    for number, doc in enumerate(progress(nlp.pipe(docs, disable=disable), "Reading"), 1):
        if not doc.has_annotation("SENT_START"):
            sentencizer(doc)
        waiting = sorted(
            get_arguments(doc, get_spans_key(nlp)), key=lambda span: span.start, reverse=True
        )
        for position, sentence in enumerate(doc.sents, 1):
            arguments = []
            while waiting and waiting[-1].start < sentence.end:
                arguments.append(waiting.pop())
            if sentence.text.strip() and (len(arguments) > 1 or not with_pairs):
                yield sentence, f"{doc.user_data.get('id', number)}:{position}", arguments


def _draw(
    sentences: Iterable[tuple[Span, str, list[Span]]], size: int, seed: int, *, keep_entities: bool
) -> tuple[list[Record], int]:
    """Keep the sentences with the highest random numbers, and count them all."""
    generator = random.Random(seed)
    kept: list[tuple[float, int, Record]] = []
    count = 0
    for count, (sentence, name, arguments) in enumerate(sentences, 1):
        priority = generator.random()
        if len(kept) < size or priority > kept[0][0]:
            record = _cut_out(sentence, name, arguments if keep_entities else [])
            push = heapq.heappush if len(kept) < size else heapq.heapreplace
            push(kept, (priority, count, record))
    return [record for *_, record in sorted(kept, reverse=True)], count


def _cut_out(sentence: Span, name: str, arguments: list[Span]) -> Record:
    # An entity that runs over the sentence's end takes the rest of itself along.
    whole = sentence.doc[sentence.start : max(span.end for span in (sentence, *arguments))]
    tokens = [token for token in whole if not token.is_space]
    text = whole.text.strip()
    origin = tokens[0].idx
    record = Record(text, sents=[(0, len(text))], id=name)
    record.tokens = [(token.idx - origin, token.idx - origin + len(token)) for token in tokens]
    for span in arguments:
        start, end = max(span.start_char - origin, 0), min(span.end_char - origin, len(text))
        record.entities.append(Entity(start, end, span.label_, span.kb_id_))
    meta = sentence.doc.user_data.get("meta")
    record.meta = {"document": name.rpartition(":")[0], **(meta if isinstance(meta, dict) else {})}
    return record


def _write(items: list[dict[str, Any]], output: Path, as_array: bool) -> None:
    with atomic_output(output) as staged, text_writer(staged) as write:
        if as_array:
            write(json.dumps(items, ensure_ascii=False, indent=1, default=str) + "\n")
        else:
            write("".join(map(to_line, items)))
