"""The page on which a sample is corrected."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy

from ..corpus.io.native import record_to_json, to_line
from ..corpus.records import Record
from ..markup.text import remove_layout
from .html import write_page

# JavaScript would round a longer whole number.
_MAX_DIGITS = 15


class Label(NamedTuple):
    """A relation that a reviewer can choose. The other fields are those of a schema."""

    name: str
    symmetric: bool = False
    says: Sequence[str] = ()
    head: Sequence[str] = ()
    tail: Sequence[str] = ()
    unless: Sequence[str] = ()


def write_review_page(
    path: Path,
    records: Sequence[Record],
    neighbours: Sequence[tuple[str, str]],
    labels: Sequence[Label],
    types: Sequence[str],
) -> None:
    """neighbours (Sequence[tuple[str, str]]): The sentences before and after each record."""
    names = sorted(label.name for label in labels)
    # A sentence that was drawn several times is asked once, and saved as often as it was drawn.
    places: dict[str, int] = {}
    sentences: list[dict[str, Any]] = []
    draws = []
    for record, around in zip(records, neighbours, strict=True):
        item = _to_json(record)
        index = places.setdefault(record.text, len(places))
        draws.append({"index": index, "id": record.id, "meta": item.get("meta", {})})
        if index == len(sentences):
            # An answer holds for this text and these labels, in whichever sample they meet.
            key = hashlib.sha256(json.dumps([record.text, names]).encode()).hexdigest()[:12]
            markup = _find_markup(record.text)
            sentences.append({"key": key, "record": item, "neighbours": around, "markup": markup})
    data = {
        "file": path.with_suffix(".jsonl").name,
        "labels": [label._asdict() for label in labels],
        "types": types,
        "sentences": sentences,
        "draws": draws,
    }
    folder = files(__package__) / "templates"
    code = {kind: (folder / f"review.{kind}").read_text("utf8") for kind in ("js", "css")}
    digests = {k: b64encode(hashlib.sha256(v.encode()).digest()).decode() for k, v in code.items()}
    write_page(path, "review.html", title=path.stem, data=data, code=code, digests=digests)


def _to_json(record: Record) -> dict[str, Any]:
    line = to_line(record_to_json(replace(record, tokens=None)))
    return json.loads(
        line, parse_constant=str, parse_int=lambda n: n if len(n) > _MAX_DIGITS else int(n)
    )


def _find_markup(text: str) -> list[list[int]]:
    """The ranges that no model reads, such as a link's address, which are shown faintly."""
    draft = remove_layout(text, add_stops=False)
    gaps = numpy.column_stack([[0, *draft.ends], [*draft.starts, len(text)]]).astype(int)
    return gaps[gaps[:, 0] < gaps[:, 1]].tolist()
