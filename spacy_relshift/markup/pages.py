"""Reading on across the end of a page, past its number and its running head."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, takewhile

from .draft import Edit
from .lines import ends_sentence, is_unfinished

# The most lines that a page's head or foot has.
_MARGIN = 2
_NUMBER = r"(?i:[-–—\[(]? ?(?:page |p\. ?)?(?:\d{1,4}|[ivx]{1,5})(?: of \d+| ?/ ?\d+)? ?[-–—\])]?)"
_PAGE_NUMBER = re.compile(_NUMBER)
_GAP = re.compile(rf"\n *+\n\s*+({_NUMBER} *+\n *+\n\s*+(?=\S))?")
_LINE = re.compile(r"\S(?:.*\S)?")
_DIGITS = re.compile(r"\d+")


def join_pages(text: str) -> Iterator[Edit]:
    """YIELDS (Edit): One for each page's end, which becomes a line break if a sentence is open."""
    if "\f" in text:
        yield from _join_at_form_feeds(text)
        return
    # With no form feed, only a number in the middle of a sentence is surely a page's.
    for gap in _GAP.finditer(text):
        before = text[max(gap.start() - 80, 0) : gap.start()].rstrip(" ")
        if gap[1] and (is_unfinished(before) or text[gap.end()].islower()):
            yield *gap.span(), _choose_joint(before)


def _join_at_form_feeds(text: str) -> Iterator[Edit]:
    edges = [0, *(match.end() for match in re.finditer("\f", text)), len(text)]
    pages = [lines for page in pairwise(edges) if (lines := list(_LINE.finditer(text, *page)))]
    margins = ({*map(_blur, (*lines[:_MARGIN], *lines[-_MARGIN:]))} for lines in pages)
    counts = Counter(line for margin in margins for line in margin)

    def is_furniture(line: re.Match[str]) -> bool:
        is_repeated = counts[_blur(line)] > max(len(pages) / 3, 1)
        return (is_repeated and not ends_sentence(line[0])) or bool(_PAGE_NUMBER.fullmatch(line[0]))

    done, before = 0, ""
    for number, lines in enumerate(pages):
        ends = lines[:_MARGIN], lines[::-1][:_MARGIN]
        n_head, n_foot = (len([*takewhile(is_furniture, end)]) for end in ends)
        # The first page's head is the title.
        if body := lines[n_head if number else 0 : len(lines) - n_foot]:
            yield done, body[0].start(), _choose_joint(before)
            done, before = body[-1].end(), body[-1][0]
    yield done, len(text), ""


def _blur(line: re.Match[str]) -> str:
    """A running head may hold the page's number."""
    return " ".join(_DIGITS.sub("0", line[0]).split())


def _choose_joint(before: str) -> str:
    return "\n\n" if ends_sentence(before) else "\n"
