"""What an Example says about its candidates."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span
from spacy.training import Example

from ...doc import get_pairs, get_relations
from ...doc.arguments import collect_arguments, copy_arguments, has_arguments
from ...models.batch import get_arguments
from ..candidates import Candidates, SpanPairs
from ..scorer import Offsets, make_aligner, reverse


class AlignedExample(NamedTuple):
    """One Example, ready to learn from.

    doc (Doc): The predicted Doc, or a copy with the gold arguments if nothing had looked for any.
    pairs (Sequence | None): The pairs in `doc` that are annotated, or None if all are.
    gold (dict): The labels of each related pair, by its token offsets in `doc`.
    """

    doc: Doc
    pairs: SpanPairs | None
    gold: dict[Offsets, set[str]]


def align_example(example: Example, spans_key: str, symmetric: Collection[str]) -> AlignedExample:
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

    gold: dict[Offsets, set[str]] = {}
    for relation in get_relations(reference):
        head, tail = find(relation.head), find(relation.tail)
        if head is not None and tail is not None:
            place = (head.start, head.end, tail.start, tail.end)
            gold.setdefault(place, set()).add(relation.label)
            if relation.label in symmetric:
                gold.setdefault(reverse(place), set()).add(relation.label)

    annotated = get_pairs(reference)
    if annotated is None:
        return AlignedExample(
            doc, None if own_pairs is None else [(p.head, p.tail) for p in own_pairs], gold
        )
    found = [(find(pair.head), find(pair.tail)) for pair in annotated]
    return AlignedExample(doc, [(h, t) for h, t in found if h is not None and t is not None], gold)


def make_targets(
    aligned: Sequence[AlignedExample],
    candidates: Candidates,
    labels: Sequence[str],
    *,
    multilabel: bool,
) -> ndarray:
    """(n_pairs, n_labels) 1/k for each of a pair's k gold labels, or 1 if multi-label."""
    columns = {label: column for column, label in enumerate(labels)}
    targets = numpy.zeros((len(candidates.batch.pairs), len(labels)), dtype="float32")
    first = 0
    for item, rows in zip(aligned, candidates.batch.to_input()[1], strict=True):
        if item.gold:
            for row, place in enumerate(map(tuple, rows.tolist()), start=first):
                for label in item.gold.get(place, ()):
                    targets[row, columns[label]] = 1
        first += len(rows)
    targets[:, 0] = ~targets.any(axis=1)
    return targets if multilabel else targets / targets.sum(axis=1, keepdims=True)
