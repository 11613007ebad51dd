"""Why each relation was missed or made up."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..doc import Relation
from .matching import MentionMatch, Place, reverse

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
# The causes as `calibrate` words them.
_MEANINGS = {
    "entity missed": "an entity that is not found",
    "not linked": "an entity with no id or a wrong one",
    "boundary": "an entity that starts or ends in the wrong place",
    "type": "an entity of the wrong type",
    "out of reach": "a pair that is never scored",
    "wrong label": "a wrong label",
    "wrong direction": "a relation in the wrong direction",
    "not found": "a relation that is not found",
    "spurious": "a relation that the text doesn't state",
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
    match: MentionMatch, types: Mapping[str, str | None], spans_key: str
) -> Iterator[Error]:
    """Give each gold relation the first cause in CAUSES that applies. Entity types count here.

    types (TypeTranslator): What the extractor calls each predicted type.
    """
    predicted = match.show(match.doc, match.predicted())
    gold = match.show(match.reference, match.gold)
    check = match.make_check(types, spans_key)
    # The predictions that are wrong, by the gold entities that they are nearest to.
    wrong: dict[Place, list[Relation]] = {}
    for key in sorted(predicted.keys() - gold.keys()):
        found = predicted[key]
        wrong.setdefault(match.name_nearest(found.head, found.tail), []).append(found)
    for key, relation in sorted(gold.items()):
        faults = check(relation.head), check(relation.tail)
        cause = next((cause for cause in CAUSES if cause in faults), None)
        if key in predicted:
            if cause:
                yield Error(cause, relation, predicted[key])
            continue
        place = match.name(relation.head, relation.tail)
        forward, backward = wrong.get(place, []), wrong.get(reverse(place), [])
        turned = [found for found in backward if found.label == relation.label]
        instead = next(iter(turned or forward or backward), None)
        if instead is not None:
            (backward if turned or not forward else forward).remove(instead)
            cause = cause or ("wrong direction" if turned else "wrong label")
        reached = match.candidates.keys() & match.list_orders(place, relation.label)
        yield Error(cause or ("not found" if reached else "out of reach"), relation, instead)
    for relations in wrong.values():
        yield from (Error("spurious", None, relation) for relation in relations)


def advise(errors: Sequence[Error], *, is_described: bool, is_borrowed: bool) -> str | None:
    """Name the commonest cause, and the step that addresses it.

    is_described (bool): The extractor works from a schema, and was not trained.
    is_borrowed (bool): Its entities come from components in front of it.
    """
    if not errors:
        return None
    ((cause, count),) = Counter(error.cause for error in errors).most_common(1)
    ((label, _),) = Counter(e.relation.label for e in errors if e.cause == cause).most_common(1)
    student = "`relshift distil --labelled`, whose student learns entities as you mark them."
    if cause == "not linked" or (cause == "entity missed" and (is_borrowed or is_described)):
        step = "List the names in a table of terms, and put it first among `--entities-from`."
    elif cause in ("boundary", "type") and (is_borrowed or is_described):
        step = f"Give these sentences and your raw text to {student}"
    elif cause == "out of reach":
        step = f"Check the head and tail types of '{label}' in the schema. " * is_described
        step += CAUSES[cause]
    elif is_described:
        hints = {"not found": " Add a second wording.", "spurious": " Try an `unless`."}
        step = f"Reword the description of '{label}', which has the most.{hints.get(cause, '')}"
    else:
        step = f"Correct more sentences, above all with '{label}', and train on them too."
    return (
        f"The commonest cause of the errors that are left, {count:,} of {len(errors):,}, is "
        f"{_MEANINGS[cause]}. {step}"
    )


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
