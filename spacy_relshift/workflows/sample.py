"""`relshift sample`: pre-labelled target sentences to correct."""

import heapq
import json
import random
from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span

from ..assembly.finders import get_type_translator
from ..assembly.pipelines import choose_entities, load_pipeline
from ..assembly.sources import Sources, list_tables
from ..corpus.annotations import read_labelled
from ..corpus.formats import doccano, label_studio, prodigy
from ..corpus.io.corpora import text_writer
from ..corpus.io.native import record_to_json, to_line
from ..corpus.io.sources import content_suffix
from ..corpus.io.texts import read_texts
from ..corpus.records import Entity, Link, Record, Statement, doc_to_record, record_to_doc
from ..corpus.tally import Tally
from ..doc import NO_RELATION, get_candidates, get_relations, pair_offsets
from ..doc.arguments import clear_arguments, get_arguments
from ..doc.runs import tokenize
from ..entities.roles import (
    finds_facts,
    get_entity_finders,
    get_entity_setters,
    get_entity_types,
    get_extractor,
    get_relation_setters,
    get_sentence_setters,
    get_spans_key,
)
from ..errors import RelshiftError, check_choice
from ..evaluation.matching import get_symmetric_labels, make_namer
from ..files import atomic_output, check_output
from ..layout.components import LAYOUT, RESTORE
from ..markup.text import clean_text
from ..output.html import PAGE_SUFFIXES
from ..output.review import Label, write_review_page
from ..output.review_sheet import SHEET_SUFFIXES, write_review_sheet
from ..progress import progress
from ..teachers.base import SchemaPipe
from ..teachers.llm.failures import pipe_answered

WRITERS: dict[str, Callable[[Record], dict[str, Any]]] = {
    "native": lambda record: record_to_json(replace(record, tokens=None)),
    "label-studio": label_studio.to_task,
    "prodigy": prodigy.to_task,
    "doccano": doccano.to_task,
}

_BY_SUFFIX = dict.fromkeys(PAGE_SUFFIXES, "page") | dict.fromkeys(SHEET_SUFFIXES, "spreadsheet")
_NEIGHBOUR_TOKENS = 80


@dataclass
class DrawnSentences:
    """What `sample` drew.

    format: One of WRITERS, "page" or "spreadsheet".
    population: The number of sentences that were drawn from, or for facts of documents.
    entities: "predicted", or "gold" if they are the input's own.
    relations: The number of suggested relations, for every label of the model.
    """

    format: str
    records: list[Record]
    population: int
    entities: str
    relations: dict[str, int]
    tally: Tally
    unit: str = "sentences"


def sample(
    model: Path | str | Language,
    source: Path | str,
    output: Path | str,
    *,
    size: int = 200,
    exclude: Iterable[Path | str] = (),
    format: str = "native",
    with_pairs: bool = False,
    entities: str | None = None,
    entities_from: Sources | None = None,
    entity_map: Mapping[str, str | None] | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
) -> DrawnSentences:
    """Draw sentences and pre-label them. The options are those of `relshift sample`.

    model (Path | str | Language): A pipeline with a trained `relation_extractor`.
    source (Path | str): Target text: plain, JSONL or a DocBin, or a folder of them.
    output (Path | str): The file to correct, in random order. It is a review page if it ends
        in .html, and a spreadsheet with .xlsx, .csv or .tsv.
    RETURNS (DrawnSentences): What was drawn.
    """
    output = Path(output)
    format = _choose_format(output, format)
    exclude = [Path(path) for path in exclude]
    check_output(output, Path(source), *exclude, *list_tables(entities_from))
    saved = output.with_suffix(".jsonl")
    if format == "page" and saved.resolve() in map(Path.resolve, (Path(source), *exclude)):
        raise RelshiftError(f"The page would save as {saved}, an input. Give it another name.")
    if size < 1:
        raise RelshiftError(f"`size` must be at least 1, not {size}.")
    nlp = load_pipeline(model, entities_from, entity_map=entity_map, encoding=encoding)
    entities = choose_entities(nlp, entities)
    # Only native JSONL holds facts, and only a linker gives ids that a user can correct.
    links = finds_facts(nlp) and hasattr(getattr(get_extractor(nlp), "grouping", None), "learn")
    whole = links and format == "native"
    unit = "documents" if whole else "sentences"
    unused = get_entity_setters(nlp) if entities == "gold" else []
    clear = partial(clear_arguments, spans_key=get_spans_key(nlp))
    tally = Tally()
    docs = read_texts(source, nlp, encoding=encoding, tally=tally)
    if entities == "predicted":
        docs = map(clear, docs)
    done = _read_done(nlp, exclude, encoding, whole)
    sentences = _list_sentences(nlp, docs, unused, whole, with_pairs=with_pairs)
    sentences = (sentence for sentence in sentences if _squeeze(sentence.span.text) not in done)
    chosen, population = _draw(sentences, size, seed, keep_entities=entities == "gold")
    drawn = [record for record, _ in chosen]
    for record in drawn if whole else ():
        record.sents, record.meta["document"] = None, record.id
    if not drawn:
        kind = f"{' with two entities' * with_pairs}{' that are not excluded' * bool(exclude)}"
        raise RelshiftError(f"{source} has no {unit}{kind}.")

    docs = (record_to_doc(record, nlp, tally) for record in drawn)
    inputs = zip(docs if entities == "gold" else map(clear, docs), chosen, strict=True)
    labelled = pipe_answered(nlp, inputs, as_tuples=True, disable=unused)
    records, neighbours, symmetric = [], [], set()
    for doc, (_, around) in progress(labelled, "Labelling", total=len(drawn)):
        records.append(record := doc_to_record(doc))
        _prepare_for_correction(record, get_type_translator(nlp), whole)
        if format == "spreadsheet":
            record.pairs = _list_candidates(doc, record)
        neighbours.append(around)
        symmetric |= get_symmetric_labels(doc)
    if all(len(record.entities) < 2 for record in records):
        fix = "Try `with_pairs`" if entities == "predicted" else "The input needs entities"
        raise RelshiftError(
            f"None of the {len(records):,} drawn {unit} has two {entities} entities, so there "
            f"is no candidate pair. {fix}, or give `entities_from`."
        )
    counts = Counter(link.label for record in records for link in record.facts or record.relations)
    labels = (*getattr(get_extractor(nlp), "labels", ()), *counts)
    relations = {name: counts[name] for name in labels if name != NO_RELATION}
    described = _describe_labels(nlp, relations, symmetric)
    if format == "page":
        types = _list_types(nlp, records)
        write_review_page(output, records, neighbours, described, types)
    elif format == "spreadsheet":
        write_review_sheet(output, records, described)
    else:
        _write([WRITERS[format](record) for record in records], output, format)
    return DrawnSentences(format, records, population, entities, relations, tally, unit)


def _choose_format(output: Path, format: str) -> str:
    format = check_choice("`format`", format, WRITERS)
    if content_suffix(output) in (".jsonl", ".json"):
        return format
    if format == "native" and output.suffix.lower() in _BY_SUFFIX:
        return _BY_SUFFIX[output.suffix.lower()]
    others = "" if format != "native" else ".html, .xlsx, .csv, .tsv, "
    raise RelshiftError(
        f"The name of {output} must end in {others}.jsonl, or .json for Label Studio."
    )


def _describe_labels(nlp: Language, names: Iterable[str], symmetric: set[str]) -> list[Label]:
    """A trained extractor has descriptions only if a verifier has a schema."""
    schemas = [pipe.relations for _, pipe in nlp.pipeline if isinstance(pipe, SchemaPipe)]
    schema = ChainMap(*schemas)
    return [
        Label(name, **schema.get(name, {}) | {"symmetric": name in symmetric}) for name in names
    ]


def _list_types(nlp: Language, records: list[Record]) -> list[str]:
    translator = get_type_translator(nlp)
    given = translator.known or map(translator.__getitem__, get_entity_types(nlp))
    found = (entity.label for record in records for entity in record.entities)
    return sorted(filter(None, {*given, *found}))


def _list_candidates(doc: Doc, record: Record) -> list[tuple[int, int]]:
    numbers = {(entity.start, entity.end): i for i, entity in enumerate(record.entities)}
    for end in (end for link in record.relations for end in link[:2]):
        numbers[record.entities[end][:2]] = end
    # A fact has its row at its evidence, and needs none at its entities' first mentions.
    name = make_namer(doc)
    shown = {name(r.head, r.tail): r for r in (*get_candidates(doc), *get_relations(doc))}
    places = (pair_offsets(found.head, found.tail) for found in shown.values())
    return [(numbers[p[:2]], numbers[p[2:]]) for p in places if {p[:2], p[2:]} <= numbers.keys()]


class _Sentence(NamedTuple):
    span: Span
    name: str
    arguments: list[Span]
    before: Span
    after: Span


def _list_sentences(
    nlp: Language, docs: Iterable[Doc], unused: list[str], whole: bool, *, with_pairs: bool
) -> Iterator[_Sentence]:
    """Run as little of the pipeline as is needed."""
    splitters = get_sentence_setters(nlp)
    if not with_pairs and all(isinstance(nlp.get_pipe(n), Sentencizer) for n in splitters):
        unused = [name for name in nlp.pipe_names if name not in (*splitters, LAYOUT, RESTORE)]
    else:
        unused = [*unused, *set(get_relation_setters(nlp)).difference(get_entity_finders(nlp))]
    sentencizer = Sentencizer()
    for number, doc in enumerate(progress(pipe_answered(nlp, docs, disable=unused), "Reading"), 1):
        if not doc.has_annotation("SENT_START"):
            sentencizer(doc)
        waiting = sorted(
            get_arguments(doc, get_spans_key(nlp)), key=lambda span: span.start, reverse=True
        )
        spans = [doc[:0], *([doc[:]] if whole else doc.sents), doc[:0]]
        for position, sentence in enumerate(spans[1:-1], 1):
            arguments = []
            while waiting and waiting[-1].start < sentence.end:
                arguments.append(waiting.pop())
            if sentence.text.strip() and (len(arguments) > 1 or not with_pairs):
                name = str(doc.user_data.get("id", number)) + f":{position}" * (not whole)
                before, after = spans[position - 1], spans[position + 1]
                yield _Sentence(sentence, name, arguments, before, after)


def _read_done(nlp: Language, paths: Iterable[Path], encoding: str, whole: bool) -> set[str]:
    """The texts and the sentences that are annotated already, split as the input will be."""
    texts = [doc.text for path in paths for doc in read_labelled(path, nlp, encoding=encoding)]
    found = _list_sentences(nlp, map(partial(tokenize, nlp), texts), [], whole, with_pairs=False)
    return {*map(_squeeze, texts), *(_squeeze(sentence.span.text) for sentence in found)}


def _squeeze(text: str) -> str:
    """A format that stores tokens doesn't keep their spacing."""
    return "".join(text.split())


def _draw(
    sentences: Iterable[_Sentence], size: int, seed: int, *, keep_entities: bool
) -> tuple[list[tuple[Record, tuple[str, str]]], int]:
    """Keep the sentences with the highest random numbers, each with its neighbours, and count them
    all. With one seed, a larger sample starts with the smaller one."""
    generator = random.Random(seed)
    kept: list[tuple[float, int, Record, tuple[str, str]]] = []
    count = 0
    for count, (span, name, arguments, before, after) in enumerate(sentences, 1):
        priority = generator.random()
        if len(kept) < size or priority > kept[0][0]:
            record = _cut_out(span, name, arguments if keep_entities else [])
            push = heapq.heappush if len(kept) < size else heapq.heapreplace
            around = clean_text(before[-_NEIGHBOUR_TOKENS:]), clean_text(after[:_NEIGHBOUR_TOKENS])
            push(kept, (priority, count, record, around))
    return [item[2:] for item in sorted(kept, reverse=True)], count


def _prepare_for_correction(record: Record, types: Mapping[str, str | None], whole: bool) -> None:
    """Give the entities the model's own types, and drop scores, which a correction outdates."""
    facts, record.facts = record.facts, None
    if whole:
        record.relations, record.facts = [], [Statement(*fact[:3]) for fact in facts or ()]
    linked = {index for link in record.relations for index in link[:2]}
    kept = [i for i, entity in enumerate(record.entities) if i in linked or types[entity.label]]
    moved = {old: new for new, old in enumerate(kept)}
    entities = (record.entities[index] for index in kept)
    record.entities = [e._replace(label=types[e.label] or e.label) for e in entities]
    record.relations = [Link(moved[h], moved[t], label) for h, t, label, *_ in record.relations]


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


def _write(items: list[dict[str, Any]], output: Path, format: str) -> None:
    with atomic_output(output) as staged, text_writer(staged) as write:
        if format == "label-studio":
            write(json.dumps(items, ensure_ascii=False, indent=1, default=str) + "\n")
        elif format == "doccano":
            # doccano guesses a file's encoding, and can take UTF-8 for Windows-1252.
            write("".join(json.dumps(item, default=str) + "\n" for item in items))
        else:
            write("".join(map(to_line, items)))
