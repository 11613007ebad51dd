"""Spans and span groups that follow a merge or a split of tokens.

spaCy's retokenizer leaves them with their old token numbers. A Doc with such a group gives wrong
words or E035, even in `Doc.to_bytes`. Their character offsets are still right.
"""

import struct
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import srsly
from spacy.tokens import Doc, Span, SpanGroup

# How `SpanGroup.to_bytes` stores a span: its id, kb_id, label, two tokens and two characters.
_STORED_SPAN = struct.Struct(">QQQllll")


class _MendingGroup(SpanGroup):
    def __getitem__(self, index: int) -> Span:
        if _holds_stale(self, [index]):
            _mend(self)
        return super().__getitem__(index)


def set_group(doc: Doc, name: str, spans: Iterable[Span]) -> None:
    """Give a Doc a group that mends itself when it is read. Once saved, it is a plain one."""
    doc.spans[name] = _MendingGroup(doc, name=name, spans=list(spans))


def mend_group(doc: Doc, name: str) -> None:
    if (group := doc.spans.get(name)) and _holds_stale(group, range(len(group))):
        _mend(group)


def mend_span(span: Span) -> Span:
    """The same characters in the tokens that a Span's Doc has now, widened to whole ones."""
    if not _is_stale(span):
        return span
    return _find(span.doc, span.start_char, span.end_char, span.label, span.kb_id, span.id)


def _mend(group: SpanGroup) -> None:
    # A span that ends beyond the last token can't be read from the group in any other way.
    for index, stored in enumerate(srsly.msgpack_loads(group.to_bytes())["spans"]):
        span_id, kb_id, label, _, _, start, end = _STORED_SPAN.unpack(stored)
        group[index] = _find(group.doc, start, end, label, kb_id, span_id)  # type: ignore[index]


def _find(doc: Doc, start: int, end: int, label: int, kb_id: int, span_id: int) -> Any:
    span = doc.char_span(start, end, label, kb_id, alignment_mode="expand", span_id=span_id)
    return doc[:0] if span is None else span


def _holds_stale(group: SpanGroup, indices: Iterable[int]) -> bool:
    with suppress(IndexError):
        return any(_is_stale(SpanGroup.__getitem__(group, index)) for index in indices)
    return True


def _is_stale(span: Span) -> bool:
    doc, start, end = span.doc, span.start, span.end
    if start == end or end > len(doc):
        return end > len(doc)
    last = doc[end - 1]
    return doc[start].idx != span.start_char or last.idx + len(last) != span.end_char
