"""A text's words without its layout: white space, markup and citation marks.

No component needs to know which tokens are layout. Those between `relshift_layout` and
`relshift_restore` are shown a clean Doc, which has single spaces, no markers, and a full stop and a
sentence boundary after each heading, list item, table row and paragraph. Code that writes out a
span of the user's own Doc calls `clean_text`.
"""

import html
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import numpy
from spacy.tokens import Span

from .lines import BULLET, join_lines

Edit = tuple[int, int, str]

_BETWEEN_CELLS = ", "
# A sign of layout, unless it is a quotation mark or a word that stands by itself.
_MAY_HAVE_LAYOUT = re.compile(
    r"[\t-\r*_`~\[\]<|\\&\x85\xa0\xad\xb2\xb3\xb9\u2000-\u200f\u2020\u2021\u2028-\u202f"
    r"\u2060-\u2079\u3000\ufeff](?!(?:(?<=[ `][`&_])|(?<=^`)) )"
)
_MARKED_START = re.compile(rf"[ #=>]|{BULLET}")

_INLINE_TAGS = (
    "a|abbr|b|big|cite|code|del|em|font|i|img|ins|kbd|mark|q|ref|s|small|span|strong|sub|sup|time|"
    "tt|u|wbr"
)
_BLOCK_TAGS = (
    "!doctype|article|aside|blockquote|body|caption|center|dd|details|div|dl|dt|figcaption|figure|"
    "footer|h[1-6]|head|header|hr|html|li|link|main|meta|nav|ol|p|pre|section|summary|table|tbody|"
    "tfoot|thead|title|tr|ul"
)
_TAG_END = r"(?:\s+(?:html\b|[\w:-]+\s*=)[^<>]*+|\s*/?)>"
_TARGET = r"\((?!\w\w?\))(?:[^()\s]|\([^()\s]*+\))*+(?:\s+\"[^\"\n]*+\")?\)"
_NOTE = (
    r"(?:\d{1,3}(?:\s?[,;–-]\s?\d{1,3})*+|[a-z]|[ivx]{2,4}|\^[\w-]++|(?:[Nn]ote|nb|n)\s\d+|edit|"
    r"update|(?:[a-z]+\s){1,3}needed|[a-z][a-z\s]{1,25}\?|failed\sverification|dubious[^\[\]]{0,12})"
)
_CITATION = rf"(?:\[?\\?\[{_NOTE}\\?\]\]?(?:{_TARGET})?(?::\u200a?\d[\d–]*)?)"
_LINK_TEXT = rf"(?!\[?{_NOTE}\])(?:[^\[\]]|\[[^\[\]]*+\])*+"

# In order: a character that the text must have, what to find, and what to put in its place. If a
# pattern has groups, only those are replaced. An empty line ends a block.
_MARKUP: list[tuple[str, re.Pattern[str], str | Callable[[str], str]]] = [
    (sign, re.compile(pattern, re.MULTILINE), new)
    for sign, pattern, new in (
        ("", r"[\xad]\r?\n|[\xad\u200b\u200e\u200f\u2060\ufeff]", ""),
        ("", r"\r\n?|[\v\x85\u2028]", "\n"),
        ("", r"[\f\u2029]", "\n\n"),
        ("---", r"\A---\n\w[\w-]*:.*\n(?:.+\n){0,50}?---$", "\n\n"),
        ("```", r"^ *```[^`\n]*$(?s:.*?)(?:^ *```+ *$|\Z)", "\n\n"),
        ("~~~", r"^~~~\w*\n(?:.*\n){1,200}?~~~$", "\n\n"),
        ("<!--", r"<!--(?s:.*?)(?:-->|\Z)", ""),
        ("</", rf"(?is)<(?:script|style){_TAG_END}.*?(?:</(?:script|style)>|\Z)", "\n\n"),
        ("</", rf"(?i)<ref{_TAG_END}[^<]*+</ref>|<sup>[\d,– ]++</sup>", ""),
        ("</", rf"(?i)</t[dh]>\s*+<t[dh]{_TAG_END}", ", "),
        ("<", rf"(?i)</?(?:{_BLOCK_TAGS}|t[dh]){_TAG_END}", "\n\n"),
        ("<", rf"(?i)<br{_TAG_END}\n?", "\n"),
        ("<", rf"(?i)</?(?:{_INLINE_TAGS}){_TAG_END}", ""),
        ("&", r"&#?\w{2,8};", html.unescape),
        ("", r"[^\S\n ]", " "),
        ("]:", r"^ *\[[^\[\]\n]++\]: +(?:<?https?:|[/#.]).*|^\[\^[\w-]++\]:", "\n\n"),
        ("![", rf"!\[[^\[\]]*+\]{_TARGET}", ""),
        ("[", rf"(\[){_LINK_TEXT}(\](?:{_TARGET}|\[[\w -]*+\]))(?![a-z])", ""),
        ("[[", rf"(\[\[(?!{_NOTE}\])(?:[^\[\]|]++\|)?)[^\[\]|]++(\]\])", ""),
        # Not the brackets of "benzo[a]pyrene" or "[t]he".
        ("[", rf"(?<=[.,;:]){_CITATION}{{1,20}}+(?=[A-Z])", " "),
        ("[", rf" ?{_CITATION}{{1,20}}+(?![^\W_]|-\w)|{_CITATION}(?![a-z\d-])", ""),
        ("](", rf"\]{_TARGET}(?![a-z])", ""),
        ("", r"[†‡]|(?<=[.,;:])[⁰¹²³⁴-⁹]+|(?<=[a-z]{4})[⁰¹²³⁴-⁹]+", ""),
        ("", r"^ *+[-=*_~+|:][-=*_~+|: ]{2,}+$", "\n\n"),
        ("`", r"(?<![`\w])(`)[^`\s](?:[^`\n]{0,200}[^`\s])?(`)(?![`\w])", ""),
        ("*", r"\*{2,}+|(?<![\w\\])\*(?=\S)|(?<=[^\s\\])\*(?!\w)", ""),
        ("_", r"(?<![\w\\])_++(?=\S)|(?<=[^\s\\_])_++(?!\w)", ""),
        ("~~", r"~~", ""),
        ("\\", r"\\(?=[-!#$&()*+.<>\[\]_`|~'\"]|$)", ""),
        (">", r"^(?: *+>(?![\d=]))++ ?", ""),
        ("#", r"^( *#{1,6} +)(?:[^#\n]|#++(?! *$))*+(#* *)$", "\n\n"),
        ("==", r"^(={2,6})[^=\n]++(={2,6}) *$", "\n\n"),
    )
]
_PAGE = re.compile(r"(?i)\s*+<(?:!doctype|html|body|p)\b(?s:.*)>\s*$")
_TABLE_ROW = re.compile(r"^ *\|.*|^.* \| .*", re.MULTILINE)
_CELL_EDGE = re.compile(r"(?<! ) *+\|[ |]*+")
_SPACES = re.compile(r"\A\s+|\s{2,}|\n|\s\Z")
_OPEN_END = re.compile(r"(?<![.!?…:;,。！？])(?<![.!?…。！？][\"'’”»)\]])(?<![.!?] [\"')])$", re.M)


class Draft:
    """A text that is being edited, and where each of its characters comes from.

    starts (ndarray), ends (ndarray): Each character's range in the first text, which is empty
        for one that was put in.
    marks (list[int]): The places in the first text at which more than white space was changed.
    """

    def __init__(self, text: str, kept: Collection[int] = ()) -> None:
        """kept (Collection[int]): Characters that no edit may remove, unless they are spaces."""
        self.text = text
        self.starts = numpy.arange(len(text))
        self.ends = self.starts + 1
        self.marks: list[int] = []
        self._kept = {place for place in kept if not text[place].isspace()}

    def replace(self, pattern: re.Pattern[str], new: str | Callable[[str], str]) -> None:
        groups = range(1, pattern.groups + 1) or [0]
        self.edit(
            (*match.span(group), new if isinstance(new, str) else new(match[group]))
            for match in pattern.finditer(self.text)
            for group in groups
        )

    def edit(self, edits: Iterable[Edit]) -> None:
        """edits (Iterable[Edit]): Ranges of the text as it is now, in order, and their new text."""
        parts: list[str] = []
        starts: list[Any] = []
        ends: list[Any] = []
        done = 0
        for start, end, new in edits:
            old = self.text[start:end]
            if old == new or (self._kept and self._holds_kept(start, end)):
                continue
            last = self.ends[end - 1] if end else 0
            first = self.starts[start] if old else last
            if old.strip() or not new:
                self.marks += (first, last)
            # The comma between two cells is put in: it doesn't stand for the marker.
            first = last if new == _BETWEEN_CELLS else first
            parts += (self.text[done:start], new)
            starts += (self.starts[done:start], [first, *[last] * len(new)][: len(new)])
            ends += (self.ends[done:start], [last] * len(new))
            done = end
        if parts:
            self.text = "".join([*parts, self.text[done:]])
            self.starts = numpy.concatenate([*starts, self.starts[done:]]).astype(int)
            self.ends = numpy.concatenate([*ends, self.ends[done:]]).astype(int)

    def _holds_kept(self, start: int, end: int) -> bool:
        starts = self.starts[start:end]
        return not self._kept.isdisjoint(starts[starts < self.ends[start:end]].tolist())

    def recase(self, edits: Iterable[Edit]) -> None:
        """Make edits that leave each character in its place."""
        letters = list(self.text)
        for start, end, new in edits:
            letters[start:end] = new
            self.marks.append(self.starts[start])
        self.text = "".join(letters)


def may_have_layout(text: str) -> bool:
    """A quick test, which most plain sentences fail."""
    return bool("  " in text or _MAY_HAVE_LAYOUT.search(text) or _MARKED_START.match(text))


def remove_layout(text: str, kept: Collection[int] = (), *, add_stops: bool = True) -> Draft:
    """Make a text plain, with a line for each heading, list item, table row and paragraph.

    kept (Collection[int]): As for Draft.
    add_stops (bool): If there are several lines, give a full stop to each that ends in a word.
    """
    draft = Draft(text, kept)
    for sign, pattern, new in _MARKUP:
        if sign in draft.text:
            draft.replace(pattern, new)
    if "|" in draft.text:
        draft.edit(_read_tables(draft.text))
    draft.edit(join_lines(draft.text, draft.ends, all_wrapped=bool(_PAGE.match(text))))
    draft.edit(_squeeze(draft.text))
    if add_stops and "\n" in draft.text:
        draft.replace(_OPEN_END, ".")
    return draft


def clean_text(span: Span) -> str:
    """The words of a name or a sentence, with no markers, and single spaces."""
    text = span.text
    if not may_have_layout(text):
        return text
    return remove_layout(text, add_stops=False).text.replace("\n", " ") or " ".join(text.split())


def _read_tables(text: str) -> Iterator[Edit]:
    """A row becomes a block, with commas between its cells."""
    for row in _TABLE_ROW.finditer(text):
        yield row.start(), row.start(), "\n\n"
        for edge in _CELL_EDGE.finditer(text, *row.span()):
            is_inner = row.start() < edge.start() and edge.end() < row.end()
            yield *edge.span(), _BETWEEN_CELLS if is_inner else ""
        yield row.end(), row.end(), "\n\n"


def _squeeze(text: str) -> Iterator[Edit]:
    for match in _SPACES.finditer(text):
        is_inner = match.start() > 0 and match.end() < len(text)
        yield *match.span(), ("\n" if "\n" in match[0] else " ") * is_inner
