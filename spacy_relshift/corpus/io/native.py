"""The native JSON form of a record."""

import json
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

from ...errors import RelshiftError, located
from ..records import UNTYPED, Entity, Link, Range, Record, Statement
from ..repair.offsets import fit_offsets
from ..tally import Tally
from .fields import expect_range, get, get_id, get_list, get_name

FORMAT_VERSION = 1

_ENTITY_KEYS = ("start", "end", "label", "kb_id")


def record_to_json(record: Record) -> dict[str, Any]:
    """Give a record's native form. Optional fields that it doesn't have are left out."""
    item: dict[str, Any] = {} if record.id is None else {"id": record.id}
    item["text"] = record.text
    item["entities"] = [
        {"start": start, "end": end, "label": label, **({"kb_id": kb_id} if kb_id else {})}
        for start, end, label, kb_id, _ in record.entities
    ]
    item["relations"] = [
        {key: value for key, value in link._asdict().items() if value is not None}
        for link in record.relations
    ]
    if record.facts is not None:
        item["facts"] = [
            {key: value for key, value in fact._asdict().items() if value not in (None, ())}
            for fact in record.facts
        ]
    if record.pairs is not None:
        item["pairs"] = [list(pair) for pair in record.pairs]
    if record.tokens is not None:
        item["tokens"] = [record.text[start:end] for start, end in record.tokens]
    if record.sents is not None:
        item["sents"] = [{"start": start, "end": end} for start, end in record.sents]
    if record.meta:
        item["meta"] = record.meta
    item["version"] = FORMAT_VERSION
    return item


def to_line(item: Any) -> str:
    line = json.dumps(item, ensure_ascii=False, default=str)
    # str.splitlines and some editors take these for line ends.
    for character in "\x85\u2028\u2029":
        line = line.replace(character, f"\\u{ord(character):04x}")
    return line + "\n"


def read_native(item: Mapping[str, Any], tally: Tally, where: str = "") -> Record:
    """Read one record of a stream, with the repairs to offsets that `convert` makes. What this
    package wrote needs none."""
    with located(where):
        record = record_from_json(item)
    record.where = where
    if record.entities and ("version" not in item or any(e.text for e in record.entities)):
        fit_offsets([record], tally)
    return record


def record_from_json(item: Mapping[str, Any]) -> Record:
    """Read a record's native form. Only "text" is required."""
    version = item.get("version")
    if type(version) is int and version > FORMAT_VERSION:
        raise RelshiftError(
            f"this record is in format {version}, and this release reads up to format "
            f"{FORMAT_VERSION}: pip install --upgrade spacy-relshift"
        )
    text = get(item, "text", str)
    record = Record(text, id=get_id(item, "id"), meta=get(item, "meta", dict, {}))
    record.entities = [read_entity(entity) for entity in get_list(item, "entities", dict)]
    record.relations = [_read_link(link) for link in get_list(item, "relations", dict)]
    if item.get("pairs") is not None:
        record.pairs = [expect_range(pair, "A pair") for pair in get(item, "pairs", list)]
    if item.get("facts") is not None:
        record.facts = [_read_fact(fact) for fact in get_list(item, "facts", dict)]
    record.tokens = read_ranges(item, "tokens", text)
    record.sents = read_ranges(item, "sents", text)
    return record


def read_ranges(item: Mapping[str, Any], key: str, text: str) -> list[Range] | None:
    """Read consecutive parts of a text, each a string, [start, end] or {"start", "end"}."""
    ranges = []
    position = 0
    for part in get(item, key, list, []):
        if isinstance(part, dict) and "start" not in part:
            part = get(part, "text", str)
        if isinstance(part, str):
            start = text.find(part.strip(), position)
            end = start + len(part.strip())
        elif isinstance(part, dict):
            start, end = get(part, "start", int), get(part, "end", int)
        else:
            start, end = expect_range(part, f'Each item of "{key}"')
        if not position <= start <= end <= len(text):
            raise RelshiftError(
                f'"{key}" does not follow the text: {reprlib.repr(part)} is not found after '
                f'character {position}. Correct or remove "{key}".'
            )
        ranges.append((start, end))
        position = end
    return ranges or None


def read_entity(item: Mapping[str, Any], keys: Sequence[str] = _ENTITY_KEYS) -> Entity:
    """keys (Sequence[str]): A format's names for the start, the end, the type and any id."""
    start, end = get(item, keys[0], int), get(item, keys[1], int)
    label, kb_id = get_name(item, keys[2], UNTYPED), get_name(item, keys[3], "") if keys[3:] else ""
    return Entity(start, end, label, kb_id, get(item, "text", str, ""))


def _read_fact(item: Mapping[str, Any]) -> Statement:
    evidence = tuple(expect_range(pair, "Evidence") for pair in get(item, "evidence", list, []))
    head, tail, label = (get_name(item, key) for key in ("head", "tail", "label"))
    return Statement(head, tail, label, _read_score(item), evidence)


def _read_score(item: Mapping[str, Any]) -> float | None:
    score = item.get("score")
    if score is not None and not (type(score) in (int, float) and abs(score) < 1e300):
        raise RelshiftError(f'"score" must be a finite number, not {reprlib.repr(score)}.')
    return score


def _read_link(item: Mapping[str, Any]) -> Link:
    scores = get(item, "scores", dict, {})
    if not all(type(value) in (int, float) and 0 <= value < 1e300 for value in scores.values()):
        raise RelshiftError(
            f'"scores" must map labels to probabilities, not {reprlib.repr(scores)}.'
        )
    ends = get(item, "head", int), get(item, "tail", int)
    return Link(*ends, get_name(item, "label"), _read_score(item), scores or None)
