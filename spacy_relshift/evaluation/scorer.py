"""Precision, recall and F1 over sets of (head, tail, label) triples."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from spacy.scorer import PRFScore
from spacy.training import Example
from spacy.util import registry

from ..doc import get_relations
from ..doc.arguments import get_arguments
from ..shift.decisions import get_raw_relations
from .matching import Getter, MentionMatch, Triple, match_example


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
        match = MentionMatch(example, overlap)
        predicted, gold = (
            {
                (match.name(span, span), span.label_)
                for span in filter(match.counts, get_arguments(doc))
            }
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
    getter: Getter = get_relations,
    overlap: bool = False,
    **kwargs: Any,
) -> dict[str, Any]:
    """Score relations by offsets, or facts by ids. One that no candidate reached is a miss.

    prefix (str): The start of each key.
    getter (Callable[[Doc], Iterable[Relation]]): Reads a predicted Doc's relations.
    overlap (bool): Take a predicted span for the gold entity that it overlaps most.
    RETURNS (dict[str, Any]): `micro_p`, `micro_r`, `micro_f`, `macro_f` and `per_type`.
    """
    matches = (match_example(example, overlap) for example in examples)
    scores = _summarise((match.predicted(getter), match.gold) for match in matches)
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
