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
from ..layout.text import remove_layout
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
    *,
    is_random: bool,
) -> None:
    """neighbours (Sequence[tuple[str, str]]): The sentences before and after each record.
    is_random (bool): Whether the sentences have to be reviewed in their order.
    """
    drawn = [[(record.id, record.text) for record in records], [x.name for x in labels], types]
    data = {
        # The browser keeps the work under this name, and a saved file states it.
        "sample": hashlib.sha256(json.dumps(drawn).encode()).hexdigest()[:12],
        "file": path.with_suffix(".jsonl").name,
        "isRandom": is_random,
        "labels": [label._asdict() for label in labels],
        "types": types,
        "sentences": [_describe(*both) for both in zip(records, neighbours, strict=True)],
    }
    folder = files(__package__) / "templates"
    code = {kind: (folder / f"review.{kind}").read_text("utf8") for kind in ("js", "css")}
    digests = {k: b64encode(hashlib.sha256(v.encode()).digest()).decode() for k, v in code.items()}
    write_page(path, "review.html", title=path.stem, data=data, code=code, digests=digests)


def _describe(record: Record, neighbours: tuple[str, str]) -> dict[str, Any]:
    line = to_line(record_to_json(replace(record, tokens=None)))
    item = json.loads(
        line, parse_constant=str, parse_int=lambda n: n if len(n) > _MAX_DIGITS else int(n)
    )
    # The ranges that no model reads, such as a link's address, are shown faintly.
    draft = remove_layout(record.text, add_stops=False)
    gaps = numpy.column_stack([[0, *draft.ends], [*draft.starts, len(record.text)]]).astype(int)
    return {
        "record": item,
        "neighbours": neighbours,
        "markup": gaps[gaps[:, 0] < gaps[:, 1]].tolist(),
    }
