"""Relation mentions, merged into facts about entities."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any, NamedTuple

from spacy.tokens import Doc, Span

from ..coref.linker import Name
from ..corpus.repair.labels import find_usual_negatives, is_negative
from ..doc.identity import Identities, is_linked, order_names
from ..doc.names import is_anaphor
from ..errors import RelshiftError, suggest, warn
from ..evaluation.matching import get_symmetric_labels
from .nodes import End, Namesakes, NameTable, find_nodes, is_bare
from .rows import check_docs, find_statements, quote, sentence_bounds


class Evidence(NamedTuple):
    score: float
    text: str
    doc_id: str


class Mention(NamedTuple):
    """One statement of a fact: a relation, a document's fact, or a row of a table."""

    head: End
    tail: End
    label: str
    evidence: Evidence
    symmetric: bool = False
    # Tells the document from others, even if it has no id.
    document: str = "-"
    # The position of its text, for a caller that needs to know which texts state each fact.
    source: int | None = None
    # All the statements that a row of a table of facts stands for.
    merged: "MergedFact | None" = None


@dataclass(slots=True)
class MergedFact:
    count: int = 0
    # The best score in each distinct sentence, under the sentence's hash.
    scores: dict[int, float] = field(default_factory=dict)
    evidence: list[Evidence] = field(default_factory=list)
    sources: list[int] = field(default_factory=list)

    @classmethod
    def from_mention(cls, mention: Mention, max_evidence: int) -> "MergedFact":
        if mention.merged:
            return cls().add(mention.merged, max_evidence)
        evidence, sources = mention.evidence, [] if mention.source is None else [mention.source]
        return cls(1, {hash(evidence.text): evidence.score}, [evidence][:max_evidence], sources)

    @classmethod
    def from_summary(
        cls, count: int, confidence: float, sentences: list[str], doc_ids: list[str]
    ) -> "MergedFact":
        """Undo `describe`. Of the sentences' own scores, only their order is known."""
        pairs = enumerate(zip(sentences, chain(doc_ids, repeat("")), strict=False))
        evidence = [Evidence(confidence - rank, *pair) for rank, pair in pairs]
        return cls(count, {hash(repr(sentences or confidence)): confidence}, evidence)

    def add(self, other: "MergedFact", max_evidence: int) -> "MergedFact":
        self.count += other.count
        self.sources += other.sources
        for digest, score in other.scores.items():
            self.scores[digest] = max(score, self.scores.get(digest, score))
        best: dict[str, Evidence] = {}
        for mention in sorted(self.evidence + other.evidence, key=lambda e: (-e.score, e[1:])):
            best.setdefault(mention.text, mention)
        self.evidence = list(best.values())[:max_evidence]
        return self

    def describe(self, label: str) -> dict[str, Any]:
        doubt = math.prod([1 - min(max(score, 0), 1) for score in self.scores.values()])
        described = {
            "label": label,
            "count": self.count,
            "confidence": 1.0 - doubt,
            "evidence": [mention.text for mention in self.evidence],
            "doc_ids": [mention.doc_id for mention in self.evidence],
        }
        if self.sources:
            described.update(score=max(self.scores.values()), sources=sorted(set(self.sources)))
        return described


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
    names: Iterable[Name] = (),
) -> FactGraph:
    """The settings are those of `build_graph`."""
    if not 0 <= min_score <= 1:
        raise RelshiftError(f"The minimum score must be between 0 and 1, got {min_score}.")
    if max_evidence < 0:
        raise RelshiftError(f"The number of evidence sentences can't be {max_evidence}.")
    symmetric = {symmetric_labels} if isinstance(symmetric_labels, str) else set(symmetric_labels)
    table, namesakes = NameTable(names), Namesakes()
    ends: dict[End, int] = defaultdict(int)
    stated: dict[tuple[End, End, str, bool], MergedFact] = {}
    for mention in mentions:
        if is_negative(label := mention.label):
            continue
        document = mention.document
        first, second = _confine(mention.head, document), _confine(mention.tail, document)
        # A mention that scores too little still shows what a name can mean.
        ends[first] += 1
        ends[second] += 1
        namesakes.add(first, second, document)
        if not min_score or mention.evidence.score >= min_score:
            key = first, second, label, mention.symmetric or label in symmetric
            _merge(stated, key, MergedFact.from_mention(mention, max_evidence), max_evidence)

    node_ids, nodes = find_nodes(ends, table, namesakes)
    facts: dict[tuple[str, str, str], MergedFact] = {}
    while stated:
        (first, second, label, is_symmetric), fact = stated.popitem()
        head, tail = node_ids[first], node_ids[second]
        if is_symmetric:
            head, tail = sorted((head, tail))
        _merge(facts, (head, tail, label), fact, max_evidence)

    labels = {label for _, _, label in facts}
    # "false" and its kin are negative only in a table of two labels.
    labels -= find_usual_negatives(labels)
    if labels:
        for label in sorted(symmetric - labels):
            message = f"No relation has the symmetric label '{label}'."
            warn(f"{message} {suggest(label, sorted(labels))}")
    edges = [
        (head, tail, fact.describe(label))
        for (head, tail, label), fact in facts.items()
        if fact.count >= min_count and label in labels and head != tail
    ]
    edges.sort(key=lambda edge: (-edge[2]["count"], edge[0], edge[1], edge[2]["label"]))
    used = sorted({node for edge in edges for node in edge[:2]})
    return FactGraph({node: nodes[node] for node in used}, edges)


def _merge(facts: dict[Any, MergedFact], key: Any, fact: MergedFact, max_evidence: int) -> None:
    if (known := facts.setdefault(key, fact)) is not fact:
        known.add(fact, max_evidence)


def list_mentions(docs: Doc | Iterable[Doc]) -> Iterator[Mention]:
    for number, doc in enumerate(check_docs(docs), 1):
        relations, facts = find_statements(doc)
        if not (relations or facts):
            continue
        bounds, doc_id = sentence_bounds(doc), str(doc.user_data.get("id", ""))
        identities, both_ways = Identities(doc), get_symmetric_labels(doc)
        types = {(ent.start, ent.end): ent.label_ for ent in doc.ents}
        placed = {(r.head.kb_id_, r.tail.kb_id_, r.label) for r in relations}
        for fact in (f for f in facts if (f.head, f.tail, f.label) not in placed):
            head, tail = (End(order_names(i, ()), "", i) for i in (fact.head, fact.tail))
            yield Mention(head, tail, fact.label, Evidence(fact.score, "", doc_id))
        for relation in relations:
            head, tail = (
                _describe_end(
                    span, identities, span.label_ or types.get((span.start, span.end), "")
                )
                for span in (relation.head, relation.tail)
            )
            evidence = Evidence(relation.score, quote(relation, bounds), doc_id)
            symmetric = relation.label in relation.get("model", {}).get("symmetric", both_ways)
            yield Mention(head, tail, relation.label, evidence, symmetric, doc_id or str(number))


def _describe_end(span: Span, identities: Identities, entity_type: str) -> End:
    text = "" if is_anaphor(span) else identities.read_name(span)
    return End(identities.get_names(span), entity_type, identities.get_id(span), text)


def _confine(end: End, document: str) -> End:
    """Keep a person's bare name to its document."""
    is_local = is_bare(end.names[0], end.type) and not is_linked(end.kb_id)
    return End(*end[:-1], document) if is_local else end
