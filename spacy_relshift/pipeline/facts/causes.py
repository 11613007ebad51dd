"""Why each fact was missed or made up."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example

from ...doc import Relation, get_candidates
from ...doc.arguments import SpanFinder, get_arguments
from ...doc.facts import group_mentions, place_facts, with_id
from ..causes import Error
from ..scorer import get_symmetric_labels, get_triples, match_local_ids, name_entities, reverse


def find_fact_errors(example: Example) -> Iterator[Error]:
    """As `find_errors`. A fact is shown as a relation between two of its mentions."""
    doc, reference = example.predicted, example.reference
    predicted: Any
    gold: Any
    predicted, gold = get_triples(example)
    names = match_local_ids(example)
    shown = [_place(doc, predicted - gold, names), _place(reference, gold - predicted, {})]
    entities = {names.get(kb_id, kb_id) for kb_id in group_mentions(doc)}
    true_entities = group_mentions(reference)
    finder = SpanFinder((span.start_char, span.end_char) for span in get_arguments(doc))
    scored = {name_entities(found.head, found.tail, names) for found in get_candidates(doc)}
    symmetric = get_symmetric_labels(doc)

    wrong = defaultdict(list)
    for key in shown[0]:
        wrong[key[0]].append(key)

    @cache
    def check(kb_id: str) -> str | None:
        if kb_id in entities:
            return None
        spans = true_entities.get(kb_id, ())
        seen = any(finder.find(span.start_char, span.end_char) is not None for span in spans)
        return "not linked" if seen else "entity missed"

    for (ids, label), fact in shown[1].items():
        faults = sorted(filter(None, map(check, ids)))
        turned = (reverse(ids), label)
        rivals = [key for key in (turned, *wrong[ids]) if key in shown[0]]
        if faults or not rivals:
            reached = ids in scored or (label in symmetric and reverse(ids) in scored)
            yield Error([*faults, "not found" if reached else "out of reach"][0], fact, None)
        else:
            cause = "wrong direction" if rivals[0] == turned else "wrong label"
            yield Error(cause, fact, shown[0].pop(rivals[0]))
    yield from (Error("spurious", None, fact) for fact in shown[0].values())


def _place(doc: Doc, triples: set[Any], names: dict[str, str]) -> dict[Any, Relation]:
    placed = {(name_entities(r.head, r.tail, names), r.label): r for r in place_facts(doc)}
    return {
        (ids, label): placed.get((ids, label))
        or placed.get((reverse(ids), label))
        # Its entities have no mention to show.
        or Relation(with_id(doc[:0], ids[0]), with_id(doc[:0], ids[1]), label)
        for ids, label in sorted(triples)
    }
