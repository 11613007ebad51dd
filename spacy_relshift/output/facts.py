"""Relation mentions, merged into facts about entities."""

import hashlib
import math
import unicodedata
import warnings
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spacy.tokens import Doc, Span

from ..corpus.repair.labels import find_usual_negatives, is_negative
from ..doc import Relation, get_relations
from ..doc.facts import UNLINKED, get_facts, place_facts, split_ids
from ..doc.relation import Pair
from ..errors import RelshiftError, RelshiftWarning, suggest
from ..pipeline.name_matcher import strip_name

# The most tokens of evidence on each side of an argument. It matters where sentences aren't marked.
CONTEXT = 50
# What people and their tools put where there is no id.
_NO_IDS = ("", "nil", "na", "n/a", "none", "null", "nan", "unknown", "?", "#n/a")


class Evidence(NamedTuple):
    score: float
    text: str
    doc_id: str


class End(NamedTuple):
    name: str
    type: str
    kb_id: str


class Mention(NamedTuple):
    """One statement of a fact: a relation, a document's fact, or a row of a table."""

    head: End
    tail: End
    label: str
    evidence: Evidence
    symmetric: bool = False


@dataclass(slots=True)
class MergedEntity:
    kb_id: str
    names: Counter[str] = field(default_factory=Counter)
    types: Counter[str] = field(default_factory=Counter)

    def describe(self) -> dict[str, Any]:
        return {"name": _commonest(self.names), "type": _commonest(self.types), "kb_id": self.kb_id}


@dataclass(slots=True)
class MergedFact:
    count: int = 0
    # The best score in each distinct sentence, under a digest of the sentence.
    scores: dict[bytes, float] = field(default_factory=dict)
    evidence: list[Evidence] = field(default_factory=list)

    def add(self, mention: Evidence, max_evidence: int) -> None:
        self.count += 1
        digest = hashlib.blake2b(mention.text.encode(), digest_size=8).digest()
        if mention.score > self.scores.get(digest, -math.inf):
            self.scores[digest] = mention.score
            others = [known for known in self.evidence if known.text != mention.text]
            self.evidence = sorted([*others, mention], key=lambda known: (-known.score, known.text))
            del self.evidence[max_evidence:]

    def describe(self) -> dict[str, Any]:
        doubt = math.prod(1 - min(max(score, 0), 1) for score in self.scores.values())
        return {
            "count": self.count,
            "confidence": 1.0 - doubt,
            "evidence": [mention.text for mention in self.evidence],
            "doc_ids": [mention.doc_id for mention in self.evidence],
        }


class FactGraph(NamedTuple):
    """Nodes by id and edges as (head id, tail id, attributes), the best supported edge first."""

    nodes: dict[str, dict[str, Any]]
    edges: list[tuple[str, str, dict[str, Any]]]


def merge_facts(
    mentions: Iterable[Mention],
    *,
    min_score: float = 0.0,
    min_count: int = 1,
    max_evidence: int = 3,
    symmetric_labels: Collection[str] = (),
) -> FactGraph:
    """The settings are those of `build_graph`."""
    if not 0 <= min_score <= 1:
        raise RelshiftError(f"The minimum score must be between 0 and 1, got {min_score}.")
    if max_evidence < 0:
        raise RelshiftError(f"The number of evidence sentences can't be {max_evidence}.")
    symmetric = {symmetric_labels} if isinstance(symmetric_labels, str) else set(symmetric_labels)
    entities: dict[str, MergedEntity] = {}
    facts: dict[tuple[str, str, str], MergedFact] = {}
    for mention in mentions:
        passes = not min_score or mention.evidence.score >= min_score
        if passes and not is_negative(mention.label):
            head, tail = (_count_mention(entities, end) for end in mention[:2])
            if mention.symmetric or mention.label in symmetric:
                head, tail = sorted((head, tail))
            fact = facts.setdefault((head, tail, mention.label), MergedFact())
            fact.add(mention.evidence, max_evidence)

    labels = {label for _, _, label in facts}
    # "false" and its kin are negative only in a table of two labels.
    labels -= find_usual_negatives(labels)
    if labels:
        for label in sorted(symmetric - labels):
            message = f"No relation has the symmetric label '{label}'."
            warnings.warn(f"{message} {suggest(label, sorted(labels))}", RelshiftWarning, 3)
    edges = [
        (head, tail, {"label": label, **fact.describe()})
        for (head, tail, label), fact in sorted(facts.items(), key=lambda x: (-x[1].count, x[0]))
        if fact.count >= min_count and label in labels
    ]
    used = sorted({node for edge in edges for node in edge[:2]})
    return FactGraph({node: entities[node].describe() for node in used}, edges)


def list_mentions(docs: Iterable[Doc]) -> Iterator[Mention]:
    """Read each Doc's facts, unless they have no evidence and its relations do."""
    for doc in docs:
        if not isinstance(doc, Doc):
            raise RelshiftError(
                f"A graph is built from Docs, not {type(doc).__name__}. Try nlp.pipe(texts)."
            )
        relations, facts = get_relations(doc), get_facts(doc)
        if not (relations or facts):
            continue
        bounds, doc_id = sentence_bounds(doc), str(doc.user_data.get("id", ""))
        linked = {(ent.start, ent.end): ent for ent in doc.ents}
        if not relations or any(fact.evidence for fact in facts):
            relations = tuple(place_facts(doc))
            placed = {(r.head.kb_id_, r.tail.kb_id_, r.label) for r in relations}
            for fact in (f for f in facts if (f.head, f.tail, f.label) not in placed):
                ends = End(fact.head, "", fact.head), End(fact.tail, "", fact.tail)
                yield Mention(*ends, fact.label, Evidence(fact.score, "", doc_id))
        for relation in relations:
            head, tail = (
                _describe_end(span, linked.get((span.start, span.end), span))
                for span in (relation.head, relation.tail)
            )
            evidence = Evidence(relation.score, quote(relation, bounds), doc_id)
            symmetric = relation.label in relation.get("model", {}).get("symmetric", ())
            yield Mention(head, tail, relation.label, evidence, symmetric)


def _describe_end(span: Span, ent: Span) -> End:
    """ent (Span): The Doc's entity in the same place. A linker that ran after the extractor left
    its kb_id there."""
    return End(span.text, span.label_ or ent.label_, clean_id(span.kb_id_) or clean_id(ent.kb_id_))


def clean_id(kb_id: str) -> str:
    """Empty an id that stands for none, under which all unknown entities would be one."""
    return kb_id if split_ids(kb_id) and kb_id.casefold() not in _NO_IDS else ""


def normalise_name(name: str) -> str:
    return strip_name(unicodedata.normalize("NFKC", " ".join(name.split()))).casefold()


def _count_mention(entities: dict[str, MergedEntity], end: End) -> str:
    """Add a mention to its entity, and return the entity's id."""
    name, kb_id = " ".join(end.name.split()), end.kb_id
    # The id of an unlinked abbreviation holds its long form.
    known_as = kb_id.removeprefix(UNLINKED) if kb_id.startswith(UNLINKED) else name
    kb_id = "" if kb_id.startswith(UNLINKED) else kb_id
    node = kb_id or f"{end.type.replace(':', '%3A')}:{normalise_name(known_as)}"
    if node not in entities:
        entities[node] = MergedEntity(kb_id)
    entities[node].names[name] += 1
    entities[node].types[end.type] += 1
    return node


def sentence_bounds(doc: Doc) -> list[int]:
    """The token at which each sentence starts, then the length of the Doc."""
    return [0, *(token.i for token in doc[1:] if token.is_sent_start), len(doc)]


def quote(relation: Relation | Pair, bounds: list[int]) -> str:
    """The sentence or sentences of a relation's two arguments, with … where text is left out."""
    first, second = sorted(
        (
            max(bounds[bisect_right(bounds, span.start) - 1], span.start - CONTEXT),
            min(bounds[bisect_left(bounds, span.end)], span.end + CONTEXT),
        )
        for span in (relation.head, relation.tail)
    )
    parts = [first, second] if first[1] < second[0] else [(first[0], max(first[1], second[1]))]
    text = " … ".join(relation.head.doc[start:end].text for start, end in parts)
    return " ".join(text.split())


def _commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda value: (not value, -counts[value], value))
