"""Label Studio's JSON export: tasks with labelled regions, and relations between the regions."""

import re
from typing import Any

from ...errors import RelshiftError
from ..io.fields import get, get_id, get_list, get_name
from ..io.textnodes import Page
from ..records import UNLABELLED, UNTYPED, Entity, Record
from ..repair.mentions import find_mentions
from .base import Context, Format, Item, RecordBuilder, make_reader

_ADDRESS = re.compile(
    r"(?:/?data/(?:upload|local-files)/|upload/\d+/|/storage-data/).*|[a-z][\w-]*://\S+"
)
_ANNOTATION_KEYS = ("annotations", "completions")


def to_task(record: Record) -> dict[str, Any]:
    """Write a record as a task with a prediction, for tags that are named "text" and "label"."""
    result: list[dict[str, Any]] = [
        {
            "id": f"e{number}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {
                "start": start,
                "end": end,
                "text": record.text[start:end],
                "labels": [label],
            },
        }
        for number, (start, end, label, *_) in enumerate(record.entities)
    ]
    labels: dict[tuple[int, int], list[str]] = {}
    for head, tail, label, *_ in record.relations:
        labels.setdefault((head, tail), []).append(label)
    for (head, tail), names in labels.items():
        ends = {"from_id": f"e{head}", "to_id": f"e{tail}"}
        result.append({**ends, "type": "relation", "direction": "right", "labels": names})
    return {
        "data": {"text": record.text, "source_id": record.id, "meta": record.meta},
        "predictions": [{"model_version": "spacy-relshift", "result": result}],
    }


def _recognise(item: Item) -> bool:
    annotated = any(key in item for key in (*_ANNOTATION_KEYS, "predictions"))
    return (annotated and isinstance(item.get("data"), dict)) or _is_minimal(item)


def _is_minimal(item: Item) -> bool:
    return "annotation_id" in item and "annotator" in item and "data" not in item


def _read(item: Item, context: Context) -> list[Record]:
    if _is_minimal(item):
        raise RelshiftError(
            "this is Label Studio's JSON-MIN export, which leaves the relations out. Export the "
            "project again as JSON."
        )
    return [_read_annotation(item, found, context) for found in _list_annotations(item, context)]


def _read_annotation(item: Item, annotation: Item, context: Context) -> Record:
    results = get_list(annotation, "result", dict)
    data = get(item, "data", dict)
    key = _find_text_key(data, results)
    if _ADDRESS.fullmatch(data[key].strip()):
        raise RelshiftError(
            f"data.{key} holds the path of an uploaded file ({data[key].strip()[:200]}), and not "
            "its text, which the export lacks. Put the file's text in its place."
        )
    page = Page(data[key]) if any(map(_is_in_html, results)) else None
    record = Record(data[key] if page is None else page.text, id=get_id(data, "source_id"))
    if any(key in item for key in _ANNOTATION_KEYS):
        record.state = "finished"
    if record.id is None:
        record.id = get_id(item, "id")
    record.meta = {name: value for name, value in data.items() if name not in (key, "source_id")}
    if isinstance(record.meta.get("meta"), dict):
        record.meta.update(record.meta.pop("meta"))

    builder = RecordBuilder(record, context)
    for result in results:
        value = get(result, "value", dict, {})
        kind = get(result, "type", str, "")
        if kind in ("labels", "hypertextlabels") and ("start" in value or page is not None):
            labels = get_list(value, kind, str) or [UNTYPED]
            context.skipped("further label of a region", len(labels) - 1)
            start, end = _find_region(value, page)
            entity = Entity(start, end, labels[0], text=get(value, "text", str, ""))
            builder.add(get_id(result, "id"), entity)
        elif result.get("type") != "relation":
            context.skipped("result that is neither a labelled span of text nor a relation")
    for result in results:
        if result.get("type") == "relation":
            _read_relation(result, builder)
    return record


def _is_in_html(result: Item) -> bool:
    """A region of a HyperText starts at an XPath, whichever tag labels it."""
    start = get(result, "value", dict, {}).get("start")
    is_path = isinstance(start, str) and start[:1] in ("/", "")
    return result.get("type") == "hypertextlabels" or (result.get("type") == "labels" and is_path)


def _find_region(value: Item, page: Page | None) -> tuple[int, int]:
    if page is None:
        return get(value, "start", int), get(value, "end", int)
    if offsets := get(value, "globalOffsets", dict, {}):
        return page.locate(get(offsets, "start", int), get(offsets, "end", int))
    if len(places := find_mentions(page.text, get(value, "text", str, ""))) != 1:
        raise RelshiftError(
            'a HyperText region has no "globalOffsets", and its text doesn\'t occur just once. '
            "Export the task from a newer Label Studio."
        )
    return places[0]


def _list_annotations(item: Item, context: Context) -> list[Item]:
    """A task's ground truth, or else each person's last annotation."""
    if not any(key in item for key in _ANNOTATION_KEYS):
        # A file made for import. An export has "annotations" even where there are none.
        predictions = get_list(item, "predictions", dict)
        if predictions:
            context.note("task read from its predictions, which nobody has corrected")
            return predictions[-1:]
    every = [entry for key in _ANNOTATION_KEYS for entry in get_list(item, key, dict)]
    done = [entry for entry in every if not entry.get("was_cancelled")]
    if not done:
        context.skipped("task that was skipped or not yet annotated")
    latest = {str(entry.get("completed_by", number)): entry for number, entry in enumerate(done)}
    chosen = [entry for entry in done if entry.get("ground_truth")][:1] or list(latest.values())
    context.skipped(
        "annotation that a ground truth or a later one replaces", len(done) - len(chosen)
    )
    return chosen


def _find_text_key(data: Item, results: list[Item]) -> str:
    texts = [key for key, value in data.items() if isinstance(value, str)]
    for key in (*(result.get("to_name") for result in results), "text"):
        if key in texts:
            return key
    if not texts:
        raise RelshiftError('the task\'s "data" holds no text.')
    return max(texts, key=lambda key: len(data[key]))


def _read_relation(result: Item, builder: RecordBuilder) -> None:
    ends = get_id(result, "from_id"), get_id(result, "to_id")
    direction = get_name(result, "direction", "right")
    orders = {"right": [ends], "left": [ends[::-1]], "bi": [ends, ends[::-1]]}
    if direction not in orders:
        raise RelshiftError(f'"direction" must be right, left or bi, not {direction!r}.')
    if direction == "bi":
        builder.context.note("two-way relation, stored once in each direction")
    labels = get_list(result, "labels", str)
    if not labels:
        builder.context.repaired(f"relation with no label, called {UNLABELLED}")
    for label in labels or [UNLABELLED]:
        for head, tail in orders[direction]:
            builder.link(head, tail, label)


FORMAT = Format("label-studio", make_reader(_read), _recognise, "chars", annotators=True)
