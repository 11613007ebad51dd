"""Relation mentions, merged into facts about entities."""

import hashlib
import math
import unicodedata
import warnings
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spacy.tokens import Doc, Span

from ..doc import Relation, get_relations
from ..errors import RelshiftError, RelshiftWarning, suggest
from ..pipeline.name_matcher import strip_name

# The most tokens of evidence on each side of an argument. It matters where sentences aren't marked.
CONTEXT = 50


class Evidence(NamedTuple):
    score: float
    text: str
    doc_id: str


@dataclass(slots=True)
class MergedEntity:
    kb_id: str
    names: Counter[str] = field(default_factory=Counter)
    types: Counter[str] = field(default_factory=Counter)

    def describe(self) -> dict[str, Any]:
        return {"name": _commonest(self.names), "type": _commonest(self.types), "kb_id": self.kb_id}


@dataclass(slots=True)
class Fact:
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
    docs: Iterable[Doc],
    *,
    min_score: float = 0.0,
    min_count: int = 1,
    max_evidence: int = 3,
    symmetric_labels: Collection[str] = (),
) -> FactGraph:
    """Merge the relations of some Docs. The settings are those of `build_graph`."""
    if not 0 <= min_score <= 1:
        raise RelshiftError(f"The minimum score must be between 0 and 1, got {min_score}.")
    if max_evidence < 0:
        raise RelshiftError(f"The number of evidence sentences can't be {max_evidence}.")
    symmetric = {symmetric_labels} if isinstance(symmetric_labels, str) else set(symmetric_labels)
    entities: dict[str, MergedEntity] = {}
    facts: dict[tuple[str, str, str], Fact] = {}
    for doc in docs:
        if not isinstance(doc, Doc):
            raise RelshiftError(
                f"A graph is built from Docs, not {type(doc).__name__}. Try nlp.pipe(texts)."
            )
        relations = [rel for rel in get_relations(doc) if not min_score or rel.score >= min_score]
        if not relations:
            continue
        bounds = sentence_bounds(doc)
        linked = {(ent.start, ent.end): ent for ent in doc.ents}
        doc_id = str(doc.user_data.get("id", ""))
        for relation in relations:
            head, tail = (
                _count_mention(entities, span, linked.get((span.start, span.end), span))
                for span in (relation.head, relation.tail)
            )
            label = relation.label
            if label in symmetric or label in relation.get("model", {}).get("symmetric", ()):
                head, tail = sorted((head, tail))
            mention = Evidence(relation.score, quote(relation, bounds), doc_id)
            facts.setdefault((head, tail, label), Fact()).add(mention, max_evidence)

    if labels := {label for _, _, label in facts}:
        for label in sorted(symmetric - labels):
            message = f"No relation has the symmetric label '{label}'."
            warnings.warn(f"{message} {suggest(label, sorted(labels))}", RelshiftWarning, 3)
    edges = [
        (head, tail, {"label": label, **fact.describe()})
        for (head, tail, label), fact in sorted(facts.items(), key=lambda x: (-x[1].count, x[0]))
        if fact.count >= min_count
    ]
    used = sorted({node for edge in edges for node in edge[:2]})
    return FactGraph({node: entities[node].describe() for node in used}, edges)


def _count_mention(entities: dict[str, MergedEntity], span: Span, ent: Span) -> str:
    """Add a mention to its entity, and return the entity's id.

    ent (Span): The Doc's entity in the same place. A linker that ran after the extractor left its
        kb_id there.
    """
    # "NIL" is what spaCy's entity linker gives a mention that it can't link.
    kb_id = next((found for found in (span.kb_id_, ent.kb_id_) if found not in ("", "NIL")), "")
    name, entity_type = " ".join(span.text.split()), span.label_ or ent.label_
    normalised = strip_name(unicodedata.normalize("NFKC", name)).casefold()
    node = kb_id or f"{entity_type.replace(':', '%3A')}:{normalised}"
    if node not in entities:
        entities[node] = MergedEntity(kb_id)
    entities[node].names[name] += 1
    entities[node].types[entity_type] += 1
    return node


def sentence_bounds(doc: Doc) -> list[int]:
    """The token at which each sentence starts, then the length of the Doc."""
    return [0, *(token.i for token in doc[1:] if token.is_sent_start), len(doc)]


def quote(relation: Relation, bounds: list[int]) -> str:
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
    return min(counts, key=lambda value: (-counts[value], value))
