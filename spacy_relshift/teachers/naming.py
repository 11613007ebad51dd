"""A schema's names for the ready model's five entity types.

A schema may part one of them, as `PRODUCT` and `WORK_OF_ART` part `MISC`. A mention is then asked
about as each, and its entity takes the name that its likeliest relation has for it.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span

from ..doc.arguments import get_arguments
from ..doc.identity import UNLINKED
from ..doc.names import is_organisation, is_person, is_place
from ..entities.adapter import retype
from ..entities.origin import Origin
from ..pipeline.candidates import Candidates, TypeTranslator
from .schema import Schema

READY_TYPES = ("PERSON", "ORG", "LOC", "DATE", "MISC")
_OTHER_NAMES = {
    "LOC": {"fac", "facility", "norp", "city", "country"},
    "DATE": {"date"},
    "MISC": {"misc", "product", "work_of_art", "work", "event", "law", "award"},
}


class End(NamedTuple):
    """
    types (Collection): Those that the mention may have, from the one that it has now.
    is_found (bool): Whether a mention finder found its entity.
    """

    span: Span
    types: Collection[str | None]
    is_found: bool = False


def get_ready_type(name: str) -> str | None:
    """The ready model's type that a name usually stands for, if any."""
    for own, has_kind in (("PERSON", is_person), ("ORG", is_organisation), ("LOC", is_place)):
        if has_kind(name):
            return own
    return next((own for own, names in _OTHER_NAMES.items() if name.casefold() in names), None)


def name_types(schema: Schema) -> dict[str, list[str]]:
    """A schema's names for each of the ready model's types that it uses, the commonest first."""
    counts = Counter(name for entry in schema.values() for name in (*entry.head, *entry.tail))
    names: dict[str, list[str]] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        if own := get_ready_type(name):
            names.setdefault(own, []).append(name)
    return names


def list_ends(candidates: Candidates, types: TypeTranslator) -> list[End]:
    """Give each argument the types that it may have. The entities of a mention finder are those
    that have an unlinked id before any grouping."""
    docs = candidates.batch.docs
    finders = Origin(docs[0]).mention_finders if docs else []
    groups = [[types[n] for n in names] for pipe in finders for names in pipe.type_names.values()]
    spans = (span for doc in docs if finders for span in get_arguments(doc))
    found = {(span.doc, span.kb_id) for span in spans if span.kb_id_.startswith(UNLINKED)}
    ends = []
    for span, own in zip(candidates.spans, candidates.types, strict=True):
        is_found = (span.doc, span.kb_id) in found
        others = next((group for group in groups if is_found and own in group), ())
        ends.append(End(span, tuple(dict.fromkeys([own, *others])), is_found))
    return ends


def settle_types(
    candidates: Candidates, ends: Sequence[End], schema: Schema, scores: ndarray
) -> Candidates:
    """Give each entity that may have several types the one that fits its likeliest relation."""
    entries = list(schema.values())
    chosen: dict[tuple[Doc, int], str | None] = {}
    rows, columns = scores[:, 1:].nonzero()
    order = numpy.argsort(-scores[rows, columns + 1], kind="stable")
    for pair, column in zip(candidates.batch.pairs[rows[order]], columns[order], strict=True):
        entry = entries[column]
        for index, wanted in zip(pair, (entry.head, entry.tail), strict=True):
            span, names, _ = ends[index]
            if len(names) > 1 and (fitting := [name for name in names if name in wanted]):
                is_same = fitting[0] == candidates.types[index]
                chosen.setdefault((span.doc, span.kb_id), None if is_same else fitting[0])
    given = {doc for doc in {doc for doc, _ in chosen} if Origin(doc).is_given}

    def settle(span: Span) -> Span:
        name = span.doc not in given and chosen.get((span.doc, span.kb_id))
        return retype(span, name) if name else span

    mentions = [spans and list(map(settle, spans)) for spans in candidates.mentions]
    return candidates._replace(spans=list(map(settle, candidates.spans)), mentions=mentions)
