"""Why each relation was missed or made up."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from spacy.tokens import Span
from spacy.training import Example

from ..doc import Relation, get_candidates, get_relations
from ..doc.arguments import SpanFinder, collect_arguments
from .scorer import Offsets, Triple, get_symmetric_labels, get_triples, make_matcher, reverse

# Each cause, and what to do about it.
CAUSES = {
    "entity missed": "Annotate more text, or use a better recogniser or encoder.",
    "not linked": "Give `train` a table of names and ids, or put a linker in front.",
    "boundary": "Check that the annotations agree on where names start and end.",
    "type": "Check that the annotations agree on entity types.",
    "out of reach": "Widen the suggester's sentence_window, max_distance or type pairs.",
    "wrong label": "Annotate more of the labels that are confused.",
    "wrong direction": "Check the annotations' directions, or declare the label symmetric.",
    "not found": "Annotate more such sentences, or calibrate.",
    "spurious": "Calibrate, and check that the annotations leave no relation out.",
}


class Error(NamedTuple):
    """A gold relation that was not found as it is, or a predicted one that nothing explains.

    predicted (Relation | None): What was predicted in place of `gold`.
    """

    cause: str
    gold: Relation | None
    predicted: Relation | None

    @property
    def relation(self) -> Relation:
        return self.gold or self.predicted  # type: ignore[return-value]


def find_errors(
    example: Example, types: Mapping[str, str | None], spans_key: str, *, overlap: bool = False
) -> Iterator[Error]:
    """Give each gold relation the first cause in CAUSES that applies. Entity types count here.

    types (TypeTranslator): What the extractor calls each predicted type.
    """
    doc = example.predicted
    to_offsets, to_nearest = make_matcher(example, overlap), make_matcher(example, True)
    symmetric = get_symmetric_labels(doc)

    def index(relations: Sequence[Relation], counted: set[Triple]) -> dict[Triple, Relation]:
        places = ((to_offsets(r.head, r.tail), r) for r in relations)
        keyed = {(min(p, reverse(p)) if r.label in symmetric else p, r.label): r for p, r in places}
        return {key: relation for key, relation in keyed.items() if key in counted}

    counted = get_triples(example, overlap=overlap)
    predicted, gold = map(index, map(get_relations, (doc, example.reference)), counted)
    candidates = get_candidates(doc)
    scored = {to_offsets(found.head, found.tail) for found in candidates}
    ends = [
        span for found in (*candidates, *predicted.values()) for span in (found.head, found.tail)
    ]
    spans = [
        span for span in collect_arguments(doc, spans_key, ends) if types[span.label_] is not None
    ]
    places = [to_offsets(span, span)[:2] for span in spans]
    finder = SpanFinder(places)

    def check(span: Span) -> str | None:
        place = to_offsets(span, span)[:2]
        if (found := finder.find(*place)) is None:
            return "entity missed"
        if places[found] != place:
            return "boundary"
        return None if types[spans[found].label_] in (span.label_, types[span.label_]) else "type"

    # The predictions that are wrong, by the gold entities that they are nearest to.
    wrong: dict[Offsets, list[Relation]] = {}
    for key in sorted(predicted.keys() - gold.keys()):
        wrong.setdefault(to_nearest(predicted[key].head, predicted[key].tail), []).append(
            predicted[key]
        )
    for key, relation in sorted(gold.items()):
        faults = check(relation.head), check(relation.tail)
        cause = next((cause for cause in CAUSES if cause in faults), None)
        if key in predicted:
            if cause:
                yield Error(cause, relation, predicted[key])
            continue
        place = to_offsets(relation.head, relation.tail)
        forward, backward = wrong.get(place, []), wrong.get(reverse(place), [])
        turned = [found for found in backward if found.label == relation.label]
        instead = next(iter(turned or forward or backward), None)
        if instead is not None:
            (backward if turned or not forward else forward).remove(instead)
            cause = cause or ("wrong direction" if turned else "wrong label")
        reached = place in scored or (relation.label in symmetric and reverse(place) in scored)
        yield Error(cause or ("not found" if reached else "out of reach"), relation, instead)
    for relations in wrong.values():
        yield from (Error("spurious", None, relation) for relation in relations)


def summarise_errors(errors: Sequence[Error], n_gold: int) -> dict[str, Any]:
    """Count the errors by cause, and find what F1 would gain without each cause.

    RETURNS (dict[str, Any]): `typed_micro_p`, `_r` and `_f`, for which both entity types must be
        right too, and `errors`, the costliest cause first.
    """
    missed = Counter(error.cause for error in errors if error.gold)
    made_up = Counter(error.cause for error in errors if error.predicted)
    correct = n_gold - missed.total()

    def f1(fixed: str = "") -> float:
        hits = correct + missed[fixed]
        return 2 * hits / max(hits + made_up.total() - made_up[fixed] + n_gold, 1)

    counts = Counter(error.cause for error in errors)
    return {
        "typed_micro_p": correct / max(correct + made_up.total(), 1),
        "typed_micro_r": correct / max(n_gold, 1),
        "typed_micro_f": f1(),
        "errors": [
            {"cause": cause, "count": counts[cause], "cost": f1(cause) - f1()}
            for cause in sorted(counts, key=lambda cause: (-f1(cause), cause))
        ],
    }
