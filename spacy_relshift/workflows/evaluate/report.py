"""The page of `evaluate --report`: the sentences with errors, gold beside predicted."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, Span
from spacy.training import Example

from ...doc import Relation, set_relations
from ...doc.facts import has_only_facts, place_facts
from ...output.escaping import xml_text
from ...output.facts import sentence_bounds
from ...output.html import write_page
from ...output.visualiser import render_each
from ...pipeline.causes import CAUSES, Error

MAX_PASSAGES = 1000
_WIDTH = 560
# The most tokens to show on each side of an error, where sentences are not marked.
_CONTEXT = 60


def write_report(
    path: Path, examples: Sequence[Example], errors: Sequence[list[Error]], metrics: dict[str, Any]
) -> None:
    """errors (Sequence[list[Error]]): Those of each Example."""
    found = (p for pair in zip(examples, errors, strict=True) for p in _find_passages(*pair))
    passages = list(islice(found, MAX_PASSAGES))
    pictures = iter(render_each((span for p in passages for span in p["spans"]), width=_WIDTH))
    for passage in passages:
        passage.update(gold=next(pictures), predicted=next(pictures))
    shown = [error for passage in passages for error in passage["errors"]]
    write_page(
        path,
        "errors.html",
        title="Errors",
        metrics=metrics,
        advice=CAUSES,
        passages=passages,
        n_left_out=sum(map(len, errors)) - len(shown),
        labels=sorted({label for error in shown for label in error["labels"]}),
    )


def _find_passages(example: Example, errors: list[Error]) -> Iterator[dict[str, Any]]:
    doc = example.predicted
    bounds = sentence_bounds(doc) if errors else []
    reference = example.reference
    if errors and has_only_facts(reference):
        reference = reference.copy()
        set_relations(reference, place_facts(reference))
    by_place: dict[tuple[int, int], list[Error]] = {}
    for error in errors:
        ends = [_project(span, doc) for span in (error.relation.head, error.relation.tail)]
        first, last = min(span.start for span in ends), max(span.end for span in ends)
        start = max(bounds[bisect_right(bounds, first) - 1], first - _CONTEXT)
        end = min(bounds[bisect_left(bounds, last)], last + _CONTEXT)
        by_place.setdefault((start, end), []).append(error)
    for (start, end), found in sorted(by_place.items(), key=lambda item: item[0]):
        yield {
            "name": xml_text(str(example.reference.user_data.get("id", ""))),
            "spans": (_project(doc[start:end], reference), doc[start:end]),
            "errors": [
                {
                    "cause": error.cause,
                    "labels": sorted({r.label for r in (error.gold, error.predicted) if r}),
                    "gold": _describe(error.gold),
                    "predicted": _describe(error.predicted),
                }
                for error in found
            ],
        }


def _project(span: Span, doc: Doc) -> Span:
    return doc.char_span(span.start_char, span.end_char, alignment_mode="expand") or doc[:]


def _describe(relation: Relation | None) -> str:
    if relation is None:
        return "nothing"
    head, tail = (
        f"{span.text} ({', '.join(filter(None, (span.label_, span.kb_id_)))})"
        for span in (relation.head, relation.tail)
    )
    return xml_text(f"{head} → {relation.label} → {tail}")
