"""The spans that relations join: reading them, and copying gold ones to a predicted Doc."""

from collections.abc import Iterable

import numpy
from spacy.attrs import SENT_START
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from ..models.batch import get_arguments
from . import get_pairs, set_pairs


def collect_arguments(doc: Doc, spans_key: str, extra: Iterable[Span] = ()) -> list[Span]:
    """A Doc's arguments and some other spans, in text order, one for each stretch of tokens."""
    if not extra and spans_key not in doc.spans:
        return list(doc.ents)
    by_place: dict[tuple[int, int], Span] = {}
    for span in (*get_arguments(doc, spans_key), *extra):
        if len(span):
            by_place.setdefault((span.start, span.end), span)
    return [by_place[place] for place in sorted(by_place)]


def has_arguments(doc: Doc, spans_key: str) -> bool:
    """Whether anything has looked for arguments in a Doc, even if it found none."""
    return spans_key in doc.spans or doc.has_annotation("ENT_IOB")


def project_span(span: Span, doc: Doc) -> Span | None:
    """Find a span in another tokenisation of its text, widened to whole tokens."""
    found = doc.char_span(
        span.start_char,
        span.end_char,
        span.label_,
        span.kb_id_,
        alignment_mode="expand",
        span_id=span.id_,
    )
    return found if found is not None and len(found) else None


def copy_arguments(source: Doc, doc: Doc) -> None:
    """Give a Doc the entities, span groups and `relation_pairs` of another with its text, and
    its sentence boundaries if it has none."""
    doc.set_ents(filter_spans(_project_all(source.ents, doc)))
    for key, group in source.spans.items():
        doc.spans[key] = _project_all(group, doc)
    if (pairs := get_pairs(source)) is not None:
        projected = [_project_all((pair.head, pair.tail), doc) for pair in pairs]
        set_pairs(doc, [pair for pair in projected if len(pair) == 2 and pair[0] != pair[1]])
    if (
        len(doc) > 1
        and source.has_annotation("SENT_START")
        and not doc.has_annotation("SENT_START")
    ):
        starts = {sentence.start_char for sentence in source.sents}
        flags = numpy.array([1 if token.idx in starts else -1 for token in doc])
        doc.from_array([SENT_START], flags.astype("uint64"))  # type: ignore[arg-type]


def _project_all(spans: Iterable[Span], doc: Doc) -> list[Span]:
    return [found for span in spans if (found := project_span(span, doc)) is not None]
