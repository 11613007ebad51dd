"""What a Doc states, with the sentences that show it: the rows of `extract`'s table."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

import numpy
from spacy.tokens import Doc

from ..doc import Relation, get_relations
from ..doc.facts import Fact, get_facts, place_facts
from ..doc.identity import Identities, clean_id
from ..doc.relation import Pair
from ..errors import RelshiftError
from ..markup.text import clean_text
from .tables import NAME_SEPARATOR

COLUMNS = (
    *("id", "head", "label", "tail", "score"),
    *("head_type", "head_start", "head_end", "head_kb_id"),
    *("tail_type", "tail_start", "tail_end", "tail_kb_id"),
    *("sentence", "meta"),
    *("head_name", "tail_name", "head_aliases", "tail_aliases"),
)
# The most tokens of evidence on each side of an argument. It matters where sentences aren't marked.
CONTEXT = 50


def to_rows(docs: Doc | Iterable[Doc]) -> list[dict[str, Any]]:
    """List the relations of Docs as `relshift extract` does in a table.

    docs (Doc | Iterable[Doc]): Docs with relations or facts. They are read once, and not kept.
    RETURNS (list[dict[str, Any]]): Strings and numbers under the table's columns, in order. A
        Doc with no `user_data["id"]` goes by its position, from 0.
    """
    return [
        dict(zip(COLUMNS, row, strict=True))
        for position, doc in enumerate(check_docs(docs))
        for row in make_rows(doc, doc.user_data.get("id", position))
    ]


def check_docs(docs: Doc | Iterable[Doc]) -> Iterator[Doc]:
    for doc in [docs] if isinstance(docs, Doc) else docs:
        if not isinstance(doc, Doc):
            raise RelshiftError(f"Expected Docs, not {type(doc).__name__}. Try nlp.pipe(texts).")
        yield doc


def make_rows(doc: Doc, doc_id: object) -> Iterator[list[Any]]:
    relations, facts = find_statements(doc)
    if not relations:
        return
    bounds, identities = sentence_bounds(doc), Identities(doc)
    quotes = {(f.head, f.tail, f.label): " … ".join(quote_fact(f, bounds)) for f in facts}
    meta = doc.user_data.get("meta")
    meta = json.dumps(meta, ensure_ascii=False, default=str) if meta else ""
    for relation in relations:
        head, tail = relation.head, relation.tail
        row = [doc_id, head.text, relation.label, tail.text, round(relation.score, 6)]
        for span in (head, tail):
            row += [span.label_, span.start_char, span.end_char, identities.get_id(span)]
        names = [identities.get_names(span) for span in (head, tail)]
        text = quotes.get((head.kb_id_, tail.kb_id_, relation.label)) or quote(relation, bounds)
        yield [*row, text, meta, names[0][0], names[1][0], *map(NAME_SEPARATOR.join, names)]


def find_statements(doc: Doc) -> tuple[list[Relation], tuple[Fact, ...]]:
    """Read a Doc's facts, unless they have no evidence and it has relations.

    RETURNS (tuple): A relation for each statement, and the facts if those are what was read.
    """
    relations, facts = get_relations(doc), get_facts(doc)
    if not relations or any(fact.evidence for fact in facts):
        return place_facts(doc) if facts else [], facts
    if len(relations) == 1 or not doc.has_annotation("SENT_START"):
        return list(relations), ()
    # A sentence that names an entity twice, as in "World Bank (WB)", still says a thing once.
    bounds = sentence_bounds(doc)
    repeats: dict[Any, list[Relation]] = {}
    for relation in relations:
        head, tail = (
            (clean_id(span.kb_id_) or (span.start, span.end), bisect_right(bounds, span.start))
            for span in (relation.head, relation.tail)
        )
        repeats.setdefault((head, tail, relation.label), []).append(relation)
    return [max(group, key=lambda relation: relation.score) for group in repeats.values()], ()


def sentence_bounds(doc: Doc) -> list[int]:
    """The token at which each sentence starts, then the length of the Doc."""
    starts = numpy.flatnonzero(doc.to_array("SENT_START")[1:] == 1) + 1
    return [0, *starts.tolist(), len(doc)]


def quote(relation: Relation | Pair, bounds: list[int]) -> str:
    """The sentence or sentences of a relation's two arguments, without markup or citation marks,
    and with … where text is left out."""
    ends = relation.head, relation.tail
    first, second = sorted(
        (
            max(bounds[bisect_right(bounds, span.start) - 1], span.start - CONTEXT),
            min(bounds[bisect_left(bounds, span.end)], span.end + CONTEXT),
        )
        for span in ends
    )
    parts = [first, second] if first[1] < second[0] else [(first[0], max(first[1], second[1]))]
    text = " … ".join(clean_text(relation.head.doc[start:end], ends) for start, end in parts)
    return " ".join(text.split())


def quote_fact(fact: Fact, bounds: list[int]) -> list[str]:
    return list(dict.fromkeys(quote(pair, bounds) for pair in fact.evidence))
