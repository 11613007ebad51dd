"""Precision, recall and F1 over sets of (head, tail, label) triples."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import product
from typing import Any

from spacy.scorer import PRFScore
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import registry

from ..doc import Relation, get_pairs, get_relations, pair_offsets
from ..doc.arguments import SpanFinder, get_arguments
from ..doc.blocks import CANDIDATES, get_blocks, scores_facts
from ..doc.facts import get_facts, get_ids, has_facts, has_only_facts, is_local
from .decisions import get_raw_relations

Offsets = tuple[int, int, int, int]
Triple = tuple[Offsets, str]


@registry.scorers("spacy-relshift.RelationScorer.v1")
def make_relation_scorer() -> Callable[..., dict[str, Any]]:
    """Score the extractor's raw decisions, as `rel_*`."""
    return partial(score_relations, prefix="rel_", getter=get_raw_relations)


@registry.scorers("spacy-relshift.AdjustedRelationScorer.v1")
def make_adjusted_relation_scorer() -> Callable[..., dict[str, Any]]:
    """Score `doc._.relations`, as `rel_adjusted_*`."""
    return partial(score_relations, prefix="rel_adjusted_", getter=get_relations)


@registry.scorers("spacy-relshift.JointScorer.v1")
def make_joint_scorer() -> Callable[..., dict[str, Any]]:
    """Score the raw decisions as `rel_*`, and the entities, nested ones too, as `ents_*`."""
    return _score_joint


def _score_joint(examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
    examples = list(examples)
    return {**score_relations(examples, getter=get_raw_relations), **score_entities(examples)}


def score_entities(
    examples: Iterable[Example], *, overlap: bool = False, types: Any = None
) -> dict[str, Any]:
    """Score the arguments by offsets and type, under the keys that spaCy's recogniser uses.

    types (TypeTranslator | None): What the extractor calls each predicted type.
    """

    def describe(example: Example) -> list[set[Triple]]:
        to_offsets = make_matcher(example, overlap)
        predicted, gold = (
            {(to_offsets(span, span), span.label_) for span in get_arguments(doc)}
            for doc in (example.predicted, example.reference)
        )
        if types is not None:
            predicted = {(place, types[name]) for place, name in predicted if types[name]}
        return [predicted, gold]

    scores = _summarise(map(describe, examples))
    return {
        f"ents_{key.removeprefix('micro_')}": v for key, v in scores.items() if key != "macro_f"
    }


def score_relations(
    examples: Iterable[Example],
    *,
    prefix: str = "rel_",
    getter: Callable[[Doc], Iterable[Relation]] = get_relations,
    overlap: bool = False,
    **kwargs: Any,
) -> dict[str, Any]:
    """Score relations by character offsets. A gold one that no candidate reached is a miss.

    prefix (str): The start of each key.
    getter (Callable[[Doc], Iterable[Relation]]): Reads a predicted Doc's relations.
    overlap (bool): Take a predicted span for the gold entity that it overlaps most.
    RETURNS (dict[str, Any]): `micro_p`, `micro_r`, `micro_f`, `macro_f` and `per_type`.
    """
    scores = _summarise(get_triples(example, getter, overlap=overlap) for example in examples)
    return {prefix + key: value for key, value in scores.items()}


def _summarise(compared: Iterable[Iterable[set[Triple]]]) -> dict[str, Any]:
    per_type: dict[str, PRFScore] = defaultdict(PRFScore)
    for predicted, gold in compared:
        for _, label in predicted & gold:
            per_type[label].tp += 1
        for _, label in predicted - gold:
            per_type[label].fp += 1
        for _, label in gold - predicted:
            per_type[label].fn += 1
    micro = sum(per_type.values(), PRFScore())
    return {
        "micro_p": micro.precision,
        "micro_r": micro.recall,
        "micro_f": micro.fscore,
        "macro_f": sum(score.fscore for score in per_type.values()) / max(len(per_type), 1),
        "per_type": {label: per_type[label].to_dict() for label in sorted(per_type)},
    }


def get_triples(
    example: Example,
    getter: Callable[[Doc], Iterable[Relation]] = get_relations,
    *,
    overlap: bool = False,
) -> tuple[set[Triple], set[Triple]]:
    """The predicted and the gold triples that count, with a symmetric one in text order."""
    symmetric = get_symmetric_labels(example.predicted)
    if scores_facts(example.predicted) or has_only_facts(example.reference):
        return _get_fact_triples(example, getter, symmetric)
    pairs = get_pairs(example.reference)
    to_offsets = make_matcher(example, overlap)

    def to_triples(relations: Iterable[Relation]) -> Iterator[Triple]:
        counted = None if pairs is None else {to_offsets(*pair) for pair in pairs}
        for relation in relations:
            places = [to_offsets(relation.head, relation.tail)]
            if relation.label in symmetric:
                places.append(reverse(places[0]))
            if counted is None or counted.intersection(places):
                yield min(places), relation.label

    return set(to_triples(getter(example.predicted))), set(to_triples(get_relations(example.y)))


def _get_fact_triples(
    example: Example, getter: Callable[[Doc], Iterable[Relation]], symmetric: Collection[str]
) -> tuple[set[Triple], set[Triple]]:
    """Triples with the two ids in place of offsets. Relations state the facts of their mentions."""

    def read(doc: Doc, getter: Callable[[Doc], Iterable[Relation]], names: Any) -> set[Any]:
        if getter is get_relations and has_facts(doc):
            found = [((fact.head, fact.tail), fact.label) for fact in get_facts(doc)]
        else:
            found = [
                (ids, r.label)
                for r in getter(doc)
                for ids in product(get_ids(r.head), get_ids(r.tail))
            ]
        found = [((names.get(a, a), names.get(b, b)), label) for (a, b), label in found]
        return {(min(ids, ids[::-1]) if label in symmetric else ids, label) for ids, label in found}

    names = match_local_ids(example)
    return read(example.predicted, getter, names), read(example.reference, get_relations, {})


def match_local_ids(example: Example) -> dict[str, str]:
    """No linker can give an id that is local to a gold Doc. So such an entity is matched, one to
    one, with the predicted entity that has the most of its mentions.

    RETURNS (dict[str, str]): The gold id of each predicted id that has a match.
    """
    local = [span for span in get_arguments(example.reference) if is_local(span)]
    if not local:
        return {}
    to_offsets = make_aligner(example.predicted, example.reference)
    gold = {to_offsets(span, span): span.kb_id_ for span in local}
    shared = Counter(
        (kb_id, gold[place])
        for span in get_arguments(example.predicted)
        if (place := to_offsets(span, span)) in gold
        for kb_id in get_ids(span)
    )
    names, taken = {}, set()
    for (found, true), _ in shared.most_common():
        if found not in names and true not in taken:
            names[found] = true
            taken.add(true)
    return names


def name_entities(head: Span, tail: Span, names: Mapping[str, str] | None = None) -> Any:
    """Name a pair of entities, as `make_aligner` does a pair of mentions.

    names (Mapping[str, str] | None): What `match_local_ids` gives, for a predicted pair.
    """
    return tuple((names or {}).get(span.kb_id_, span.kb_id_) for span in (head, tail))


def make_matcher(example: Example, overlap: bool) -> Callable[[Span, Span], Offsets]:
    """As `make_aligner`. With `overlap`, a span is named as the gold one that it is most like."""
    to_offsets = make_aligner(example.predicted, example.reference)
    if not overlap:
        return to_offsets
    linked = [span for r in get_relations(example.reference) for span in (r.head, r.tail)]
    gold = sorted({to_offsets(span, span)[:2] for span in (*get_arguments(example.y), *linked)})
    finder = SpanFinder(gold)

    def snap(start: int, end: int) -> tuple[int, int]:
        index = finder.find(start, end)
        return (start, end) if index is None else gold[index]

    def to_gold_offsets(head: Span, tail: Span) -> Offsets:
        place = to_offsets(head, tail)
        return *snap(*place[:2]), *snap(*place[2:])

    return to_gold_offsets


def make_aligner(predicted: Doc, reference: Doc) -> Callable[[Span, Span], Offsets]:
    """Give a function that names a pair from either Doc of an Example, alike for both.

    spaCy lets the two texts differ in their whitespace, which then can't be counted.
    """
    if _character_length(predicted) == _character_length(reference):
        return pair_offsets
    counts = {id(doc): _count_visible(doc) for doc in (predicted, reference)}

    def to_offsets(head: Span, tail: Span) -> Offsets:
        before = counts[id(head.doc)]
        return before[head.start], before[head.end], before[tail.start], before[tail.end]

    return to_offsets


def get_symmetric_labels(doc: Doc) -> Collection[str]:
    models = [block["header"]["model"] for _, block in get_blocks(doc, CANDIDATES)]
    return {label for model in models if model for label in model["symmetric"]}


def reverse(place: Offsets) -> Offsets:
    return (*place[len(place) // 2 :], *place[: len(place) // 2])  # type: ignore[return-value]


def _character_length(doc: Doc) -> int:
    return doc[-1].idx + len(doc[-1]) if len(doc) else 0


def _count_visible(doc: Doc) -> list[int]:
    counts = [0]
    for token in doc:
        counts.append(counts[-1] + len("".join(token.text.split())))
    return counts
