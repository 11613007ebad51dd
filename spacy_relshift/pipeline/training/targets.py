"""What an Example says about its candidates."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span
from spacy.training import Example

from ...doc import NO_RELATION, Relation, get_pairs, get_relations
from ...doc.arguments import collect_arguments, copy_arguments, get_arguments, has_arguments
from ...errors import RelshiftError
from ...evaluation.matching import Place, make_aligner, reverse
from ..candidates import SpanPairs
from .partial import Partial


class AlignedExample(NamedTuple):
    """One Example, ready to learn from.

    doc (Doc): The predicted Doc, or a copy with the gold arguments if nothing had looked for any.
    pairs (Sequence | None): The pairs in `doc` that are annotated, or None if all are.
    gold (dict): The target of each label of each related pair, by its token offsets in `doc`
        or by its two ids.
    has_entities (bool): Whether the reference is annotated for entities.
    partial (Partial | None): What the reference leaves open about its facts.
    """

    doc: Doc
    pairs: SpanPairs | None
    gold: dict[Any, dict[str, float]]
    has_entities: bool
    partial: Partial | None = None


def align_example(
    example: Example, spans_key: str, symmetric: Collection[str], soft: bool = False
) -> AlignedExample:
    doc, reference = example.predicted, example.reference
    borrowed = not has_arguments(doc, spans_key) and get_pairs(doc) is None
    if borrowed and doc.text == reference.text:
        doc = doc.copy()
        copy_arguments(reference, doc)
    elif borrowed:
        doc = doc.copy()
        source = get_arguments(reference, spans_key)
        doc.spans[spans_key] = example.get_aligned_spans_y2x(source, allow_overlap=True)

    to_offsets = make_aligner(doc, reference)
    own_pairs = get_pairs(doc)
    ends = [span for pair in own_pairs or () for span in pair]
    spans = {to_offsets(s, s)[:2]: s for s in collect_arguments(doc, spans_key, ends)}

    def find(span: Span) -> Span | None:
        found = spans.get(to_offsets(span, span)[:2])
        if found is None and borrowed:
            # The gold span was widened to the predicted Doc's tokens.
            wide = doc.char_span(span.start_char, span.end_char, alignment_mode="expand")
            return None if wide is None else spans.get(to_offsets(wide, wide)[:2])
        return found

    gold: dict[Place, dict[str, float]] = {}
    for relation in get_relations(reference):
        head, tail = find(relation.head), find(relation.tail)
        if head is not None and tail is not None:
            place = (head.start, head.end, tail.start, tail.end)
            for label, target in (_read_soft(relation) if soft else {relation.label: 1.0}).items():
                for order in (place, reverse(place)) if label in symmetric else (place,):
                    targets = gold.setdefault(order, {})
                    targets[label] = max(target, targets.get(label, 0.0))
    pairs: Any = own_pairs and [(pair.head, pair.tail) for pair in own_pairs]
    if (annotated := get_pairs(reference)) is not None:
        found = [(find(pair.head), find(pair.tail)) for pair in annotated]
        pairs = [(head, tail) for head, tail in found if head is not None and tail is not None]
    return AlignedExample(doc, pairs, gold, has_arguments(reference, spans_key))


def make_targets(
    gold: Sequence[Mapping[str, float]], labels: Sequence[str], multilabel: bool
) -> ndarray:
    """(n_pairs, n_labels) each pair's gold labels, and NO_RELATION for what they leave. Unless the
    model is multi-label, a row that adds up to more than 1 is scaled down."""
    columns = {label: column for column, label in enumerate(labels)}
    targets = numpy.zeros((len(gold), len(labels)), dtype="float32")
    for row, found in enumerate(gold):
        for label, target in found.items():
            targets[row, columns[label]] = target
    if multilabel:
        targets[:, 0] = (1 - targets).prod(axis=1)
        return targets
    targets[:, 0] = numpy.maximum(1 - targets.sum(axis=1), 0)
    return targets / targets.sum(axis=1, keepdims=True)


def _read_soft(relation: Relation) -> dict[str, float]:
    scores = {relation.label: relation.score, **(relation.scores or {})}
    if not all(0 <= score <= 1 for score in scores.values()):
        raise RelshiftError(
            f"With soft_targets, scores must be from 0 to 1. {relation!r} has {scores}."
        )
    return {label: score for label, score in scores.items() if score and label != NO_RELATION}
