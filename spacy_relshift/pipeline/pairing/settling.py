"""From decided pairs of entities to facts with evidence."""

from typing import Any

from spacy.tokens import Doc, Span

from ...doc import Fact, Relation, set_facts, set_relations
from ...doc.arguments import get_arguments
from ...doc.blocks import (
    CANDIDATES,
    RELATIONS,
    Header,
    find_span,
    get_blocks,
    joins_entities,
)
from ...doc.reading import read_relations
from .evidence import read_evidence


def settle(doc: Doc, header: Header) -> None:
    """If the rows that have just been decided are pairs of entities, turn them into `doc._.facts`,
    and leave each one's best pair of mentions in `doc._.relations`."""
    if not joins_entities(header):
        return
    mentions = {(span.start, span.end): span for span in get_arguments(doc)}
    evidence = {
        ids: (block["arguments"], key[2], found)
        for key, block in get_blocks(doc, CANDIDATES)
        for ids, found in read_evidence(block)
    }

    def find_evidence(relation: Relation) -> list[list[Span]]:
        ids = relation.head.kb_id_, relation.tail.kb_id_
        pairs: list[Any] = [(relation.head, relation.tail)]
        if known := evidence.get((*ids, relation.label)) or evidence.get(ids):
            arguments, anchor, found = known
            spans = ([find_span(doc, arguments[i], anchor) for i in p] for p in found if p[0] >= 0)
            pairs = list(filter(all, spans)) or pairs
        return [[mentions.get((span.start, span.end), span) for span in pair] for pair in pairs]

    facts = [
        Fact(r.head.kb_id_, r.tail.kb_id_, r.label, r.score, find_evidence(r))
        for key, block in get_blocks(doc, RELATIONS)
        for r in read_relations(doc, [(key, block)])
    ]
    set_facts(doc, sorted(facts, key=lambda fact: -fact.score))
    set_relations(doc, [(*fact.evidence[0], fact.label, fact.score) for fact in facts])
