"""The words of a text in Markdown, as a CommonMark parser finds them."""

import re
from collections.abc import Iterator
from typing import Any

import numpy
from pyromark import Markdown, Options

from .draft import MASK, Draft, Edit, overwrite
from .hypertext import BLOCK, CELL, JOINTS, NOTHING, find_false_tags, remove_html

# What a citation mark has between its brackets.
NOTE = (
    r"(?:\d{1,3}(?:\s?[,;–-]\s?\d{1,3})*+|[a-z]|[ivx]{2,4}|\^[\w-]++|(?:[Nn]ote|nb|n)\s\d+|edit|"
    r"update|(?:[a-z]+\s){1,3}needed|[a-z][a-z\s]{1,25}\?|failed\sverification|dubious[^\[\]]{0,12})"
)

_PARSER = Markdown(
    options=Options.ENABLE_TABLES | Options.ENABLE_STRIKETHROUGH | Options.ENABLE_FOOTNOTES
)
# A text with none of these has nothing for the parser but lists, which are read with the wraps.
_SIGNS = ("*", "_", "`", "~", "<", ">", "\\", "#", "&", "](", "]:", "-|", "|-")
# Any text may come here, and in plain text these are no markup.
_PLAIN_SIGNS = [
    (sign, re.compile(pattern, re.MULTILINE))
    for sign, pattern in (
        ("*", r"(?<=[A-Za-z\d])\*(?=[A-Za-z\d])"),  # HLA-B*27
        ("`", r"(?<!\S)``?(?=\s)|(?<!`)``(?=\w[^`]*'')"),  # Quotation marks
        ("](", r"\](?=\(\w\w?\))"),  # [Ca(2+)](i)
        (">", r"^>(?=[\d=])"),
        ("~~~~", r"~{4,}"),  # A rule
    )
]
_LINKED_NOTE = re.compile(rf"\[{NOTE}\]")
_ITEM_MARK = re.compile(r"\s*\S+ *")
_FENCE = re.compile(r"`{3,}|~{3,}")
_INDENT = re.compile(r"(?:^|(?<=>)) +", re.MULTILINE)
_BLOCKS = "BlockQuote CodeBlock FootnoteDefinition Heading HtmlBlock TableHead TableRow"
_JOINTS = dict.fromkeys(_BLOCKS.split(), BLOCK) | {"TableCell": CELL}

# An event's kind, its value and its range. The kind of a "Start" or an "End" is that of its tag.
_Event = tuple[str, Any, int, int]
_START, _END = object(), object()


def remove_markdown(draft: Draft) -> None:
    """Leave the words that a text shows, with its line breaks and the marks of its lists."""
    if not any(sign in draft.text for sign in _SIGNS):
        return
    text = draft.text
    for sign, pattern in _PLAIN_SIGNS:
        if sign in text:
            text = pattern.sub(lambda match: MASK * len(match[0]), text)
    text = overwrite(text, list(find_false_tags(text)))
    events = _parse(text)
    if indents := list(_mask_indents(text, events)):
        events = _parse(text := overwrite(text, indents))
    html = [event[2:] for event in events if event[0] in ("Html", "InlineHtml")]
    is_html = numpy.zeros(draft.ends[-1] + 1, dtype=bool)
    for start, end in html:
        is_html[draft.starts[start:end]] = True
    draft.edit(_list_edits(text, events))
    if html:
        remove_html(draft, is_html[draft.starts] & (draft.starts < draft.ends))


def _parse(text: str) -> list[_Event]:
    data = text.encode("utf8", "replace")
    # The parser counts bytes.
    places: Any = range(len(data) + 1)
    if len(data) > len(text):
        places = [0, *(numpy.frombuffer(data, "uint8") >> 6 != 2).cumsum().tolist()]
    events = []
    for event, where in _PARSER.events_with_range(data.decode()):
        kind, value = _unpack(event)
        if kind in ("Start", "End"):
            kind, value = _unpack(value)[0], _START if kind == "Start" else _END
        events.append((kind, value, places[where["start"]], places[where["end"]]))
    return events


def _unpack(variant: Any) -> tuple[str, Any]:
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))


def _is_fenced(text: str, start: int, end: int) -> bool:
    """Whether a block of code has both fences. With only one, it is all the rest of the text."""
    fence = _FENCE.match(text, start)
    return fence is not None and text[fence.end() : end].rstrip().endswith(fence[0])


def _mask_indents(text: str, events: list[_Event]) -> Iterator[Edit]:
    """Indented text is more often prose than code. A no-break space indents nothing."""
    for kind, value, start, end in events:
        if kind == "CodeBlock" and value is _START and not _FENCE.match(text, start):
            for indent in _INDENT.finditer(text, text.rfind("\n", 0, start) + 1, end):
                yield *indent.span(), "\xa0" * len(indent[0])


def _list_edits(text: str, events: list[_Event]) -> Iterator[Edit]:
    done, joint = 0, NOTHING
    for start, end, new, least in _list_shown(text, events):
        joint = max(joint, least)
        if start < done or start == end:
            continue
        gap = text[done:start]
        if joint or (gap and not gap.isspace()):
            if "\n" in gap:
                # The first line break stays in its place, which shows how long its line was.
                place = done + gap.index("\n")
                yield done, place, ""
                yield place + 1, start, "\n" * (joint == BLOCK or gap.count("\n") > 1)
            else:
                yield done, start, JOINTS[joint] or " " * gap[-1:].isspace()
        if new is not None and new != text[start:end]:
            yield start, end, new
        done, joint = end, NOTHING
    if text[done:].strip():
        yield done, len(text), ""


def _list_shown(text: str, events: list[_Event]) -> Iterator[tuple[int, int, str | None, int]]:
    """YIELDS (tuple): A range that is shown, what it stands for unless that is itself, and the
    least joint before it. A joint alone has an empty range."""
    hidden_until = 0
    for kind, value, start, end in events:
        if kind in _JOINTS:
            yield 0, 0, None, _JOINTS[kind]
        if start < hidden_until:
            continue
        if value is _START:
            if kind in ("Image", "Strikethrough") or (
                kind == "CodeBlock" and _is_fenced(text, start, end)
            ):
                hidden_until = end
            elif kind == "Item" and (mark := _ITEM_MARK.match(text, start, end)):
                yield *mark.span(), None, NOTHING
            elif kind == "Link" and (note := _LINKED_NOTE.match(text, start, end)):
                # It is left for the pattern of citation marks, which knows what to put there.
                yield *note.span(), None, NOTHING
                hidden_until = end
        elif kind == "Code":
            source = text[start:end]
            n_marks = len(source) - len(source.lstrip("`"))
            yield start + n_marks, end - n_marks, None, NOTHING
        elif kind in ("Text", "Html", "InlineHtml"):
            yield start, end, value if kind == "Text" and text[start] == "&" else None, NOTHING
