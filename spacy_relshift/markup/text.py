"""A text's words without its layout: white space, markup and citation marks.

No component needs to know which tokens are layout. Those between `relshift_layout` and
`relshift_restore` are shown a clean Doc, which has single spaces, no markers, and a full stop and a
sentence boundary after each heading, list item, table row and paragraph. Code that writes out a
span of the user's own Doc calls `clean_text`.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from weakref import WeakKeyDictionary

from spacy.tokens import Doc, Span

from .draft import BETWEEN_CELLS, Draft, Edit
from .hypertext import remove_html
from .lines import BULLET, join_lines
from .markdown import NOTE, remove_markdown
from .pages import join_pages

# A sign of layout, unless it is a quotation mark or a word that stands by itself.
_MAY_HAVE_LAYOUT = re.compile(
    r"[\t-\r*_`~\[\]<|\\&\x85\xa0\xad\xb2\xb3\xb9\u2000-\u200f\u2020\u2021\u2028-\u202f"
    r"\u2060-\u2079\u3000\ufeff](?!(?:(?<=[ `][`&_])|(?<=^`)) )"
)
_MARKED_START = re.compile(rf"[ #=>]|{BULLET}")

_CITATION = rf"(?:\[?\[{NOTE}\]\]?(?::\u200a?\d[\d–]*)?)"

_Rule = tuple[tuple[str, ...], re.Pattern[str], str]


def _compile(*rules: tuple[Iterable[str], str, str]) -> list[_Rule]:
    """Each rule is some strings of which the text must have one, what to find, and what to put in
    its place. If a pattern has groups, only those are replaced. An empty line ends a block."""
    return [((*signs,), re.compile(pattern, re.MULTILINE), new) for signs, pattern, new in rules]


_UNSEEN = "\xad\u200b\u200e\u200f\u2060\ufeff"
_ODD_SPACES = "".join(c for c in map(chr, range(0x3001)) if c.isspace() and c not in "\n\f ")
_BEFORE_PARSING = _compile(
    (_UNSEEN, rf"\xad\r?\n|[{_UNSEEN}]", ""),
    # Inside a word, some scripts spell with these joiners.
    ("\u200c\u200d", r"(?<!\S)[\u200c\u200d]+", ""),
    ("\r\v\x85\u2028", r"\r\n?|[\v\x85\u2028]", "\n"),
    ("\u2029", r"\u2029", "\n\n"),
    (_ODD_SPACES, f"[{_ODD_SPACES}]", " "),
    (["---"], r"\A---\n\w[\w-]*:.*\n(?:.+\n){0,50}?---$", "\n\n"),
)
# The marks of plain text and of wikis, which neither parser knows.
_AFTER_PARSING = _compile(
    (["[["], rf"(\[\[(?!{NOTE}\])(?:[^\[\]|]++\|)?)[^\[\]|]++(\]\])", ""),
    # Not the brackets of "benzo[a]pyrene" or "[t]he".
    ("[", rf"(?<=[.,;:]){_CITATION}{{1,20}}+(?=[A-Z])", " "),
    ("[", rf" ?{_CITATION}{{1,20}}+(?![^\W_]|-\w)|{_CITATION}(?![a-z\d-])", ""),
    ("†‡⁰¹²³⁴⁵⁶⁷⁸⁹", r"[†‡⁰¹²³⁴-⁹](?:(?<=[†‡])|(?:(?<=[.,;:].)|(?<=[a-z]{4}.))[⁰¹²³⁴-⁹]*)", ""),
    ("-=*_~+|:.", r"^ *+(?:[-=*_~+|:][-=*_~+|: ]{2,}+|[-*+] |\d{1,2}\. )$", "\n\n"),
    # Half of a pair, as in a sentence or a name that was cut out of its text.
    ("*", r"\*{2,}+|(?<!\w)\*(?=\S)|(?<=\S)\*(?!\w)", ""),
    ("_", r"(?<!\w)_++(?=\S)|(?<=[^\s_])_++(?!\w)", ""),
    (["]("], r"\]\((?!\w\w?\))(?:[^()\s]|\([^()\s]*+\))*+\)", ""),
    (["=="], r"^(={2,6})[^=\n]++(={2,6}) *$", "\n\n"),
)
_PAGE = re.compile(r"(?i)\s*+<(?:!doctype|\?xml|html|head|body)\b")
_TABLE_ROW = re.compile(r"^ *\|.*|^.* \| .*", re.MULTILINE)
_CELL_EDGE = re.compile(r"(?<! ) *+\\?\|[ |]*+")
# All but a single space between words. A pattern that starts with one character is much quicker.
_SPACES = re.compile(r"\s(?:\s+|\Z|(?<=\n)|(?<=\A\s))")
_OPEN_END = re.compile(r"$(?<![.!?…:;,。！？])(?<![.!?…。！？][\"'’”»)\]])(?<![.!?] [\"')])", re.M)

_DRAFTS: WeakKeyDictionary[Doc, Draft] = WeakKeyDictionary()


def may_have_layout(text: str) -> bool:
    """A quick test, which most plain sentences fail."""
    return bool("  " in text or _MAY_HAVE_LAYOUT.search(text) or _MARKED_START.match(text))


def remove_layout(text: str, kept: Collection[int] = (), *, add_stops: bool = True) -> Draft:
    """Make a text plain, with a line for each heading, list item, table row and paragraph.

    kept (Collection[int]): As for Draft.
    add_stops (bool): If there are several lines, give a full stop to each that ends in a word.
    """
    draft = Draft(text, kept)
    _apply(_BEFORE_PARSING, draft)
    draft.edit(join_pages(draft.text))
    parsed = draft.text
    (remove_html if _PAGE.match(parsed) else remove_markdown)(draft)
    if "&" in parsed:
        # A reference such as "&nbsp;" may have stood for one of these.
        _apply(_BEFORE_PARSING, draft)
    _apply(_AFTER_PARSING, draft)
    if "|" in draft.text:
        draft.edit(_read_tables(draft.text))
    draft.edit(join_lines(draft.text, draft.ends))
    draft.edit(_squeeze(draft.text))
    if add_stops and "\n" in draft.text:
        draft.replace(_OPEN_END, ".")
    return draft


def clean_text(span: Span, kept: Iterable[Span] = ()) -> str:
    """The words of a name or a sentence, with no markers, and single spaces. They are cut from
    the words of the whole Doc, since a link or a comment may start before the span.

    kept (Iterable[Span]): If one of these lies in markup, the markup stays.
    """
    text = span.text
    if not may_have_layout(text):
        return text
    if (draft := _DRAFTS.get(span.doc)) is None:
        draft = _DRAFTS[span.doc] = remove_layout(span.doc.text, add_stops=False)
    if all(draft.cut(part.start_char, part.end_char).strip() for part in kept):
        text = draft.cut(span.start_char, span.end_char)
    return " ".join(text.split())


def _apply(rules: list[_Rule], draft: Draft) -> None:
    for signs, pattern, new in rules:
        if any(map(draft.text.__contains__, signs)):
            draft.replace(pattern, new)


def _read_tables(text: str) -> Iterator[Edit]:
    """A row becomes a block, with commas between its cells."""
    for row in _TABLE_ROW.finditer(text):
        yield row.start(), row.start(), "\n\n"
        for edge in _CELL_EDGE.finditer(text, *row.span()):
            is_inner = row.start() < edge.start() and edge.end() < row.end()
            yield *edge.span(), BETWEEN_CELLS if is_inner else ""
        yield row.end(), row.end(), "\n\n"


def _squeeze(text: str) -> Iterator[Edit]:
    for match in _SPACES.finditer(text):
        is_inner = match.start() > 0 and match.end() < len(text)
        yield *match.span(), ("\n" if "\n" in match[0] else " ") * is_inner
