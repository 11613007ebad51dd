"""The record that every format yields, and its conversion to and from a Doc."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ..doc import NO_RELATION, Relation, get_pairs, get_relations, set_pairs, set_relations
from ..doc.arguments import get_arguments, set_arguments
from ..doc.facts import Fact, get_facts, get_ids, has_facts, set_facts
from ..doc.runs import tokenize
from ..errors import RelshiftError, located
from .tally import Tally

UNTYPED = "ENTITY"
UNLABELLED = "RELATED"

Range = tuple[int, int]
State = Literal["unknown", "untouched", "finished", "final"]


class Entity(NamedTuple):
    """A mention, in characters with the end exclusive. `text` is what the file says is there."""

    start: int
    end: int
    label: str = UNTYPED
    kb_id: str = ""
    text: str = ""


class Link(NamedTuple):
    """A labelled pair. `head` and `tail` index the record's entities."""

    head: int
    tail: int
    label: str
    score: float | None = None
    scores: dict[str, float] | None = None


class Statement(NamedTuple):
    """A fact. `head` and `tail` are ids, and `evidence` is pairs of indices into the entities."""

    head: str
    tail: str
    label: str
    score: float | None = None
    evidence: tuple[tuple[int, int], ...] = ()


@dataclass(slots=True)
class Record:
    """One annotated text.

    pairs: The ordered pairs of entities that are annotated. None means all of them.
    tokens, sents: Character ranges. None leaves tokens to the tokenizer and sentences unset.
    meta: Anything. Records with the same `meta["document"]` stay on one side of a split.
    facts: None if the text is not annotated with facts.
    where: The file and line, for messages.
    state: What an annotation tool says of this copy of the text. "final" is a curator's.
    """

    text: str
    entities: list[Entity] = field(default_factory=list)
    relations: list[Link] = field(default_factory=list)
    pairs: list[tuple[int, int]] | None = None
    tokens: list[Range] | None = None
    sents: list[Range] | None = None
    id: str | int | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    where: str = field(default="", compare=False)
    facts: list[Statement] | None = None
    state: State = field(default="unknown", compare=False)


def record_to_doc(record: Record, nlp: Language, tally: Tally | None = None) -> Doc:
    """Build the Doc for a record. A token is split at the edge of an entity or a sentence. If
    entities overlap, all of them are in `doc.spans["arguments"]` and the longest in `doc.ents`."""
    tally = Tally() if tally is None else tally
    with located(record.where):
        check_record(record, nlp.max_length)
        entities = [_trim(entity, record, tally) for entity in record.entities]
        doc = _tokenize(record, entities, nlp, tally)
        if record.sents is not None and len(doc):
            _set_sentences(doc, record.sents)
        spans = [_make_span(doc, entity) for entity in entities]
        set_arguments(
            doc, spans, preferred=[spans[i] for link in record.relations for i in link[:2]]
        )
        _set_links(doc, spans, record, tally)
        if record.facts is not None:
            _set_facts(doc, spans, record, tally)
    if record.id is not None:
        doc.user_data["id"] = record.id
    if record.meta:
        doc.user_data["meta"] = record.meta
    return doc


def doc_to_record(doc: Doc, *, tokens: bool = True) -> Record:
    """Describe a Doc as a record. With `tokens`, that fixes the tokenisation."""
    relations, pairs = get_relations(doc), get_pairs(doc)
    facts = get_facts(doc)
    links = (*relations, *(pairs or ()), *(pair for fact in facts for pair in fact.evidence))
    linked = [span for link in links for span in (link.head, link.tail)]
    entities = sorted({_describe(span) for span in (*get_arguments(doc), *linked)})
    index = {entity: number for number, entity in enumerate(entities)}

    def place(span: Span) -> int:
        return index[_describe(span)]

    meta = doc.user_data.get("meta") or {}
    record = Record(doc.text, entities, id=doc.user_data.get("id"))
    record.meta = meta if isinstance(meta, dict) else {"value": meta}
    for relation in relations:
        score = relation.score if relation.scores or relation.score != 1 else None
        ends = place(relation.head), place(relation.tail)
        record.relations.append(Link(*ends, relation.label, score, relation.scores))
    if pairs is not None:
        record.pairs = [(place(pair.head), place(pair.tail)) for pair in pairs]
    if facts or (has_facts(doc) and not relations):
        record.facts = [
            Statement(
                *(fact.head, fact.tail, fact.label, None if fact.score == 1 else fact.score),
                tuple((place(pair.head), place(pair.tail)) for pair in fact.evidence),
            )
            for fact in facts
        ]
    if tokens:
        record.tokens = [(t.idx, t.idx + len(t)) for t in doc if not t.is_space]
    if len(doc) and doc.has_annotation("SENT_START"):
        record.sents = [(sent.start_char, sent.end_char) for sent in doc.sents]
    return record


def check_record(record: Record, max_length: int, *, has_offsets: bool = True) -> None:
    """Refuse too long a text, offsets outside it, and links to entities that don't exist.

    has_offsets (bool): Whether the file gave the offsets, so that advice on them is of use.
    """
    if (size := len(record.text)) > max_length:
        raise RelshiftError(
            f"a text may have at most {max_length:,} characters. Split it into several."
        )
    advice = " Offsets count characters from 0, and the end is exclusive." * has_offsets
    for start, end, *_ in record.entities:
        if start < 0 or end > size:
            raise RelshiftError(
                f"the entity at {start}-{end} lies outside the text, which has {size} characters."
                + advice
            )
        if not record.text[start : max(start, end)].strip():
            name = f"the entity at {start}-{end}" if has_offsets else "an entity"
            raise RelshiftError(f"{name} covers no text.{advice}")
    evidence = [pair for fact in record.facts or () for pair in fact.evidence]
    for link in (*record.relations, *(record.pairs or ()), *evidence):
        for index in link[:2]:
            if not 0 <= index < len(record.entities):
                raise RelshiftError(
                    f"a relation or pair refers to entity {index}, but there are "
                    f"{len(record.entities)} entities. Give positions in that list, from 0."
                )


def _describe(span: Span) -> Entity:
    return Entity(span.start_char, span.end_char, span.label_, span.kb_id_)


def _make_span(doc: Doc, entity: Entity) -> Span:
    span = doc.char_span(entity.start, entity.end, entity.label.strip() or UNTYPED, entity.kb_id)
    assert span is not None, "tokens are split at every entity's edges"
    return span


def _trim(entity: Entity, record: Record, tally: Tally) -> Entity:
    text = record.text[entity.start : entity.end]
    if len(text.strip()) == len(text):
        return entity
    tally.add("repaired", "entity with white space at an edge, trimmed", record.where)
    start = entity.end - len(text.lstrip())
    return entity._replace(start=start, end=start + len(text.strip()))


def _tokenize(record: Record, entities: list[Entity], nlp: Language, tally: Tally) -> Doc:
    if record.tokens is None:
        doc = tokenize(nlp, record.text)
    else:
        doc = _build_doc(nlp.vocab, record.text, record.tokens)
    inside = [entity for entity in entities if doc.char_span(entity.start, entity.end) is None]
    starts = {start for start, _ in (record.sents or [])[1:]}
    if not inside and not (starts and starts.difference(doc.to_array("IDX").tolist())):
        return doc
    reason = "entity off token boundaries, kept by splitting the token"
    tally.add("repaired", reason, record.where, len(inside))
    cuts = {edge for token in doc for edge in (token.idx, token.idx + len(token))}
    cuts.update(starts, (edge for entity in inside for edge in entity[:2]))
    return _build_doc(nlp.vocab, record.text, pairwise(sorted(cuts)))


def _build_doc(vocab: Vocab, text: str, tokens: Iterable[Range]) -> Doc:
    """Make a Doc with exactly this text. What lies between the tokens becomes tokens too."""
    words: list[str] = []
    spaces: list[bool] = []
    position = 0
    for start, end in (*tokens, (len(text), len(text))):
        word = text[start:end].strip()
        if not word and start < len(text):
            continue
        start = text.index(word, start)
        gap = text[position:start]
        if words and gap.startswith(" "):
            spaces[-1], gap = True, gap[1:]
        for piece in filter(None, (gap, word)):
            words.append(piece)
            spaces.append(False)
        position = start + len(word)
    return Doc(vocab, words=words, spaces=spaces)


def _set_sentences(doc: Doc, sents: Iterable[Range]) -> None:
    offsets = doc.to_array("IDX").tolist()
    starts = {bisect_left(offsets, start) for start, _ in sorted(sents)[1:]}
    # Token.is_sent_start checks the whole Doc on each assignment.
    flags: Any = numpy.array([1 if i == 0 or i in starts else -1 for i in range(len(doc))])
    doc.from_array(["SENT_START"], flags.astype("uint64"))


def _set_links(doc: Doc, spans: list[Span], record: Record, tally: Tally) -> None:
    relations = {}
    for head, tail, label, score, scores in record.relations:
        if label == NO_RELATION:
            continue
        key = (spans[head].start, spans[head].end, spans[tail].start, spans[tail].end, label)
        if key in relations:
            tally.add("skipped", "repeat of a relation in the same text", record.where)
            continue
        if key[:2] == key[2:4]:
            reason = "relation of an entity with itself, kept though no model will find it"
            tally.add("note", reason, record.where)
        relations[key] = Relation(
            spans[head], spans[tail], label, 1.0 if score is None else score, scores
        )
    set_relations(doc, relations.values())
    if record.pairs is not None:
        # A pair with a label is annotated, whether or not the record also lists it.
        pairs = dict.fromkeys([*record.pairs, *(link[:2] for link in record.relations)])
        set_pairs(doc, [(spans[head], spans[tail]) for head, tail in pairs])


def _set_facts(doc: Doc, spans: list[Span], record: Record, tally: Tally) -> None:
    facts = []
    for head, tail, label, score, pairs in record.facts or ():
        if label != NO_RELATION:
            evidence = [(spans[a], spans[b]) for a, b in pairs]
            facts.append(Fact(head, tail, label, 1.0 if score is None else score, evidence))
    set_facts(doc, facts)
    ids = {kb_id for span in spans for kb_id in get_ids(span)} if facts else set()
    reason = "fact about an id that no mention has, kept though no model will find it"
    tally.add("note", reason, record.where, sum(not {f.head, f.tail} <= ids for f in facts))
