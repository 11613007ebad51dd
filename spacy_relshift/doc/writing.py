"""Objects to blocks: the setters behind the Doc extensions."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy
from spacy.tokens import Doc

from ..errors import RelshiftError
from .blocks import (
    CANDIDATES,
    PAIRS,
    RELATIONS,
    Block,
    Header,
    ModelInfo,
    find_span,
    make_block,
    put_block,
    row_dtype,
)
from .relation import ARGUMENT_FIELDS, NO_RELATION, Argument, Pair, Relation

Record = Mapping[str, Any]


def set_relations(doc: Doc, relations: Iterable[Any] | None) -> None:
    """Do what assigning to `doc._.relations` does, even if another package has taken that name.

    relations (Iterable): Relations or `(head, tail, label)` tuples. They replace the Doc's own.
    """
    put_block(doc, RELATIONS, None if relations is None else pack_relations(doc, relations))


def pack_relations(doc: Doc, relations: Iterable[Any]) -> Block:
    records = [_as_relation(item) for item in relations]
    if any(record["label"] == NO_RELATION for record in records):
        raise RelshiftError(
            f"doc._.relations can't hold {NO_RELATION}. Leave negative pairs out; to say which "
            "pairs were annotated, assign doc._.relation_pairs."
        )
    return _pack(doc, records, one_per_pair=False)


def set_candidates(
    doc: Doc,
    candidates: Iterable[Any] | None,
    *,
    counts: Mapping[str, float] | None = None,
    n_pairs: float | None = None,
    symmetric_labels: Sequence[str] = (),
    multilabel: bool = False,
) -> None:
    """Store a model's raw scores for every pair that it considered, negatives included.

    candidates (Iterable): A Relation for each pair. Missing probability goes to NO_RELATION.
    counts (Mapping[str, float] | None): How often the model saw each label in training,
        NO_RELATION included. They are the adjuster's training priors.
    n_pairs (float | None): What the counts are out of, if a pair may be counted more than once.
    symmetric_labels (Sequence[str]): The labels that hold in both directions.
    multilabel (bool): Whether the labels are scored independently.
    """
    model: ModelInfo | None = None
    if counts or symmetric_labels or multilabel:
        if counts and not (
            NO_RELATION in counts and all(0 <= n < math.inf for n in counts.values())
        ):
            raise RelshiftError(
                f"counts must give a count for {NO_RELATION} and each label: {counts}."
            )
        model = {
            "counts": {label: float(count) for label, count in (counts or {}).items()},
            "n_pairs": float(n_pairs or sum((counts or {}).values())),
            "symmetric": tuple(symmetric_labels),
            "multilabel": multilabel,
            "fixed_bias": False,
        }
    records = []
    for item in candidates or ():
        record = _as_relation(item)
        scores = dict(record.get("scores") or {record["label"]: record.get("score", 1.0)})
        rest = math.prod(1 - p for p in scores.values()) if multilabel else 1 - sum(scores.values())
        scores.setdefault(NO_RELATION, max(0.0, rest))
        if not any(scores.values()):
            raise RelshiftError(f"The scores of a candidate can't all be zero: {record!r}.")
        records.append({**record, "scores": scores, "model": model or record.get("model")})
    put_block(doc, CANDIDATES, _pack(doc, records, one_per_pair=True) if records else None)


def set_pairs(doc: Doc, pairs: Iterable[Any] | None) -> None:
    """Store the ordered `(head, tail)` pairs that count in a Doc. None means that all do."""
    if pairs is None:
        put_block(doc, PAIRS, None)
        return
    records = []
    for item in pairs:
        if isinstance(item, tuple | list) and len(item) == 2:
            item = Pair(*item)
        elif not (isinstance(item, Mapping) and "head" in item and "tail" in item):
            raise RelshiftError(f"Expected a (head, tail) tuple of Spans, got {item!r}.")
        records.append({"head": item["head"], "tail": item["tail"], "label": NO_RELATION})
    put_block(doc, PAIRS, {**_pack(doc, records, one_per_pair=True), "text": doc.text})


def _as_relation(item: Any) -> Record:
    if isinstance(item, tuple | list) and 3 <= len(item) <= 5:
        item = Relation(*item)
    elif not (isinstance(item, Mapping) and {"head", "tail", "label"} <= item.keys()):
        raise RelshiftError(f"Expected a Relation or a (head, tail, label) tuple, got {item!r}.")
    if not isinstance(item["label"], str) or not item["label"]:
        raise RelshiftError(f"A relation's label must be a non-empty string: {item['label']!r}.")
    if not math.isfinite(item.get("score", 1.0)):
        raise RelshiftError(f"A relation's score must be finite, got {item['score']}.")
    for label, value in (item.get("scores") or {}).items():
        if not 0 <= value < math.inf:
            raise RelshiftError(f"The score for '{label}' must be a probability, got {value}.")
    return item


def as_argument(end: Any) -> Argument:
    if not (isinstance(end, Mapping) and end.keys() >= set(ARGUMENT_FIELDS)):
        raise RelshiftError(f"Expected a Relation made from Spans, but one end is {end!r}.")
    return end["start"], end["end"], end["label"], end["kb_id"], end["id"], end["text"]


def check_arguments(doc: Doc, arguments: Iterable[Argument]) -> None:
    for argument in arguments:
        start, end, *_, text = argument
        if start == end or find_span(doc, argument) is None:
            raise RelshiftError(
                f"The span {text!r} at characters {start}-{end} is empty or from another Doc. "
                "Take the head and the tail from the Doc that you assign to."
            )


def _pack(doc: Doc, records: Sequence[Record], *, one_per_pair: bool) -> Block:
    by_place = {}
    for record in records:
        head, tail = as_argument(record["head"]), as_argument(record["tail"])
        place = (*head[:2], *tail[:2], "" if one_per_pair else record["label"])
        # A mention with two ids stands for two entities.
        ids = (head[3], tail[3]) if (record.get("model") or {}).get("facts") else ()
        by_place[*place, *ids] = (head, tail, record)
    entries = [by_place[place] for place in sorted(by_place)]

    arguments = sorted({end for entry in entries for end in entry[:2]})
    check_arguments(doc, arguments)
    positions = {argument: index for index, argument in enumerate(arguments)}

    model = _shared_model(records)
    names = [NO_RELATION, *(model["counts"] if model else ())]
    for record in records:
        names += [*(record.get("scores") or ()), record["label"]]
    columns = {label: index for index, label in enumerate(dict.fromkeys(names))}
    header: Header = {
        "labels": tuple(columns),
        "dtype": "<f8",
        "scored": any(record.get("scores") for record in records),
        "model": model,
    }
    rows = numpy.zeros(len(entries), dtype=row_dtype(header))
    for index, (head, tail, record) in enumerate(entries):
        scores = record.get("scores") or {}
        rows[index] = (
            positions[head],
            positions[tail],
            columns[record["label"]],
            record.get("score", 1.0),
            [scores.get(label, math.nan) for label in columns] if header["scored"] else [],
        )
    return make_block(header, arguments, rows.tobytes())


def _shared_model(records: Sequence[Record]) -> ModelInfo | None:
    models = [record["model"] for record in records if record.get("model")]
    if not models or any(model["counts"] != models[0]["counts"] for model in models):
        return None
    return models[0]
