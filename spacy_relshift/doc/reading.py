"""Blocks to objects: the getters behind the Doc extensions."""

from collections.abc import Iterable
from typing import Any

from spacy.tokens import Doc, Span

from .blocks import CANDIDATES, RELATIONS, Block, Key, find_span, get_blocks, read_rows
from .groups import mend_group
from .identity import SPANS_KEY, Identities
from .relation import Argument, Described, Relation, describe_span


def get_relations(doc: Doc) -> tuple[Relation, ...]:
    """Read what `doc._.relations` gives, even if another package has taken that name."""
    return read_relations(doc, get_blocks(doc, RELATIONS))


def get_candidates(doc: Doc) -> tuple[Relation, ...]:
    """Read every scored pair, negatives included, with its raw scores."""
    return read_relations(doc, get_blocks(doc, CANDIDATES))


def read_relations(doc: Doc, blocks: list[tuple[Key, Block]]) -> tuple[Relation, ...]:
    """Build the Relations that some blocks hold for a Doc, in text order."""
    relations = []
    mend_group(doc, SPANS_KEY)
    identities = Identities(doc)
    for key, block in blocks:
        labels, model = block["header"]["labels"], block["header"]["model"]
        for head, tail, label, score, row in live_rows(doc, key, block):
            present = zip(labels, row.tolist(), strict=False)
            scores = {name: value for name, value in present if value == value} or None
            relation = Relation._from_parts(head, tail, labels[label], score, scores, identities)
            if model is not None:
                # Carried along so that it survives JSON, and filtering followed by assignment.
                relation["model"] = model
            relations.append(relation)
    if len(blocks) > 1:
        by_place = {(*pair_offsets(rel.head, rel.tail), rel.label): rel for rel in relations}
        relations = [by_place[place] for place in sorted(by_place)]
    return tuple(relations)


def pair_offsets(head: Span, tail: Span) -> tuple[int, int, int, int]:
    """Name a pair by its character offsets, which don't depend on the tokenisation."""
    return head.start_char, head.end_char, tail.start_char, tail.end_char


def live_rows(doc: Doc, key: Key, block: Block) -> Iterable[tuple[Any, ...]]:
    """The rows whose two arguments are in the Doc, with those in place of their indices."""
    if not block["rows"]:
        return
    spans: dict[int, Described | None] = {}
    for head, tail, *rest in read_rows(block).tolist():
        for index in (head, tail):
            if index not in spans:
                spans[index] = _find(doc, block["arguments"][index], key[2])
        if spans[head] is not None and spans[tail] is not None:
            yield spans[head], spans[tail], *rest


def _find(doc: Doc, argument: Argument, anchor: int) -> Described | None:
    span = find_span(doc, argument, anchor)
    if span is None:
        return None
    unmoved = (span.start_char, span.end_char) == tuple(argument[:2]) and not anchor
    return Described(span, argument if unmoved else describe_span(span))
