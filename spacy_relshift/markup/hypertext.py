"""The words that some HTML shows, as an HTML5 parser finds them."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy
from turbohtml import Element, Text, TokenType, parse, tokenize

from .draft import MASK, Draft, Edit
from .styles import Sheets

# What parts two runs of text. Of several that meet, the last in this order stands.
NOTHING, SPACE, LINE, PARAGRAPH, CELL, BLOCK = range(6)
JOINTS = ("", " ", "\n", "\n\n", " | ", "\n\n")

_BLOCK_TAGS = (
    "address article aside blockquote body button caption center dd details dialog div dl dt "
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hgroup hr html legend li "
    "main menu nav ol option p pre section summary table tbody tfoot thead title ul"
)
TAG_JOINTS = dict.fromkeys(_BLOCK_TAGS.split(), PARAGRAPH)
TAG_JOINTS |= {"br": LINE, "td": CELL, "th": CELL, "tr": BLOCK}
# A name or a sentence that is cut from its text may have only the start of one of these.
_STYLES = {"b", "code", "em", "i", "mark", "small", "span", "strong", "sub", "sup", "u", "wbr"}
_UNSEEN = {"datalist", "iframe", "noembed", "noframes", "noscript", "script", "style", "template"}
# A browser shows these, but they state nothing. Without an end tag they would take in the page.
_UNREAD = {"del", "nav", "ref", "s", "select", "strike", "svg"}
# All that follows one of these is its content, until its end tag.
_GREEDY = _UNSEEN | {"plaintext", "select", "textarea", "title", "xmp"}
_HIDING_STYLE = re.compile(
    r"(?i)(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)|"
    r"text-decoration(?:-line)?\s*:[^;:]*line-through)"
)
_TAG_TOKENS = (TokenType.START_TAG, TokenType.END_TAG)
_TAG = re.compile(r"<(/?)([A-Za-z][\w:-]*+)([^<>]*+)")
# XHTML may write any empty element so, which HTML5 takes for a start tag.
_EMPTY_ELEMENT = re.compile(r"(?i)<(?!(?:br|hr|p)\b)[a-z](?=[^<>]*+(?<=/)>)")
_RUN = re.compile(r"(\s*+)(\S(?:.*\S)?)?")
_PLACEHOLDER = re.compile(r"(\s*+)(?:\{(\d+)\})?")
_NUMBER = re.compile(r"[-+−]?\d[\d,–+ ]*")
# An exponent follows a number that is no year, a letter or a unit.
_BASE = re.compile(r"(?<!\d{3})\d$|(?<![^\W\d])(?:[a-z]{1,2}|[A-Z][a-z]?)$")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
# What could hide words if a page's text were read as Markdown.
_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|[`~](?=[`~])|(?<=[`~])[`~]|~(?=[^\s\d])|(?<=\])[(:](?!\d)")


def read_page(html: str) -> str:
    """What a page shows, with an empty line after each heading, list item, row and paragraph.
    What would pass for markup is escaped, so the text is read in the same way wherever it goes."""
    parts: list[str] = []
    before = ""
    for joint, run, is_raised in _list_runs(_EMPTY_ELEMENT.sub("<!", html), _RUN):
        run = _raise(run, before) if is_raised else " ".join(run.split())
        parts += (JOINTS[joint] if parts else "", run)
        before = run
    return _MARKUP.sub(r"\\\g<0>", "".join(parts))


def remove_html(draft: Draft, is_html: Any = True) -> None:
    """Leave the words that a text shows. A tree knows what is hidden, and the tokens know where
    the text is, so the tree is built from the tokens, with a number in place of each run of text.

    is_html (ndarray | bool): For each character, whether it is HTML, and not text already.
    """
    codes = numpy.frombuffer(draft.text.encode("utf-32-le", "replace"), "uint32").copy()
    is_sign = (codes == ord("<")) | (codes == ord("&")) | (codes == ord("\n"))
    codes[is_sign & ~numpy.asarray(is_html)] = ord(MASK)
    html = _EMPTY_ELEMENT.sub("<!", codes.tobytes().decode("utf-32-le"))
    skeleton, runs = _number_runs(html, draft.text)
    shown = {int(n): (joint, is_up) for joint, n, is_up in _list_runs(skeleton, _PLACEHOLDER)}
    edits, done, before = [], 0, ""
    for number in sorted(shown):
        (start, end, run), (joint, is_raised) = runs[number], shown[number]
        run = _raise(run, before) if is_raised else run
        edits += [(done, start, JOINTS[joint] if done else ""), (start, end, run)]
        done, before = end, run
    draft.edit([*edits, (done, len(html), "")])


def find_false_tags(text: str) -> Iterator[Edit]:
    """Mask what only looks like a tag or a comment, such as <NAME>, or "a <script> tag"."""
    tags = [(match, match[2].lower()) for match in _TAG.finditer(text)]
    closed = {name for match, name in tags if match[1]}
    for match, name in tags:
        is_sure = name in TAG_JOINTS or "=" in match[3] or (name in _STYLES and not match[3])
        if name not in closed and (name in _GREEDY or not is_sure):
            yield match.start(), match.start() + 1, MASK
    for match in re.compile("<!--").finditer(text, max(text.rfind("-->"), 0)):
        yield match.start(), match.start() + 1, MASK


def _number_runs(html: str, text: str) -> tuple[str, list[Edit]]:
    """RETURNS (tuple): The HTML with "{0}" for its first run of text, and each run's place."""
    lines = [0, *accumulate(len(line) + 1 for line in html.split("\n"))]
    tokens = list(tokenize(html, resolve_references=False, capture_attributes=False))
    starts = [*(lines[token.line - 1] + token.col for token in tokens), len(html)]
    parts: list[str] = []
    runs: list[Edit] = []
    in_style = False
    for token, start, end in zip(tokens, starts, starts[1:], strict=False):
        if (kind := token.type) in _TAG_TOKENS:
            in_style = kind == TokenType.START_TAG and token.tag == "style"
        if in_style:
            parts.append(html[start:end])
        elif kind == TokenType.TEXT:
            for match in _RUN.finditer(html, start, end):
                parts.append(match[1])
                if match[2]:
                    parts.append(f"{{{len(runs)}}}")
                    runs.append((*match.span(2), text[match.start(2) : match.end(2)]))
        elif kind == TokenType.CHARACTER_REFERENCE and token.data and token.data.strip():
            parts.append(f"{{{len(runs)}}}")
            runs.append((start, end, token.data))
        else:
            parts.append(html[start:end])
    return "".join(parts), runs


def _list_runs(html: str, pattern: re.Pattern[str]) -> Iterator[tuple[int, str, bool]]:
    """YIELDS (tuple): Each run of text that is shown, after its joint, and whether it is raised.

    pattern (Pattern): Matches some white space, and then perhaps a run.
    """
    joint = NOTHING
    sheets = Sheets(page := parse(html, source_locations=True))
    # Each node comes with whether it is in a <pre> and in a <sup>. A number is an element's end.
    stack: list[tuple[Any, bool, bool]] = [(node, False, False) for node in page.children]
    while stack:
        node, in_pre, in_sup = stack.pop()
        if isinstance(node, int):
            joint = max(joint, node)
        elif isinstance(node, Text):
            for space, run in pattern.findall(node.text):
                n_breaks = min(space.count("\n"), 2) if in_pre else 0
                joint = max(joint, SPACE + n_breaks if space else NOTHING)
                if run:
                    yield joint, run, in_sup
                    joint = NOTHING
        elif isinstance(node, Element) and not _is_hidden(node, sheets):
            own = TAG_JOINTS.get(node.tag, NOTHING)
            # Two <br> make an empty line.
            joint = PARAGRAPH if joint == own == LINE else max(joint, own)
            stack.append((own, False, False))
            inside = in_pre or node.tag == "pre", in_sup or node.tag == "sup"
            stack += [(child, *inside) for child in reversed(node.children)]


def _is_hidden(element: Element, sheets: Sheets) -> bool:
    # Some pages hide all of themselves until a script has run.
    if element.tag in ("html", "body"):
        return False
    if element.tag in _UNREAD and (place := element.source_location) and place.end_tag:
        return True
    attrs = element.attrs
    return (
        element.tag in _UNSEEN
        or ("hidden" in attrs and attrs["hidden"] != "until-found")
        or ("style" in attrs and bool(_HIDING_STYLE.search(str(attrs["style"]))))
        or sheets.hide(element)
    )


def _raise(run: str, before: str) -> str:
    """Write a raised number as an exponent, or else as a citation mark."""
    if not _NUMBER.fullmatch(run) or before.endswith("["):
        return run
    return run.translate(_RAISED) if _BASE.search(before[-4:]) else f"[{run}]"
