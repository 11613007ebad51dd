"""Which line breaks only wrap a sentence, and which end a heading, a list item or a text."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from numpy import ndarray
from spellchecker import SpellChecker

from .draft import Edit

BULLET = (
    r" *+(?:[-*+–—]|\(?\d{1,3}(?:\.\d{1,2})*[.)]|\(?[a-z]\)) +(?:\[[ xX]?\] +)?|"
    r" *+[•◦▪▫■●○‣⁃·➢►✓] *"
)
# Nobody wraps text more widely.
MAX_WIDTH = 132
# A shorter line may be a heading, though it holds the end of a sentence.
_MIN_WIDTH = 55
# A line that was wrapped would be longer than this share of the longest, with one more word.
_FULL = 0.75
# The same share, where nothing else speaks for a wrap.
_TIGHT = 0.9
# An article has no more lines together than this, unless they are wrapped or have bullets.
_MAX_LOOSE_LINES = 10
# Two shorter parts may be English words by chance.
_MIN_COMPOUND = 8

_BULLET = re.compile(BULLET)
_MAY_BE_PROSE = re.compile(r"[-–—]|(?!\(?[1a][.)])\(?\w")
_PARAGRAPH = re.compile(r"^ *+\S.*(?:\n *+\S.*)*+", re.MULTILINE)
_STOP = re.compile(r"[.!?…。！？][\"'’”»)\] ]*$")
_INNER_STOP = re.compile(r"[a-z]{3}[.!?](?:\[\w+\])* [A-Z]|[。！？].")
_INNER_MARK = re.compile(r"[.,;] ")
_UNFINISHED = re.compile(
    r"(?:[,(，、]|\w-|\b(?:an?|and|as|at|by|for|from|in|is|of|on|or|that|the|to|was|with))$"
)
_GOES_ON = re.compile(r"[,.;:)]|['’]s\b|[\"“(]?([^\W\d_]+)\b(?!-?[A-Z\d])")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3001-\u30ff\u4e00-\u9fff\uff01-\uff5e]{2}")
_BROKEN_WORD = re.compile(r"(-?)\b([^\W\d_]+)-\n([^\W\d_]+)(-?)")
_FIRST_PARTS = {"all", "anti", "ex", "half", "high", "long", "low", "non", "self", "vice", "well"}
_LAST_PARTS = {
    *("backed", "based", "born", "controlled", "elect", "founder", "held", "induced", "known"),
    *("led", "like", "made", "old", "owned", "related", "run", "time", "year"),
}


def find_wraps(lines: Sequence[str], widths: Sequence[int]) -> list[bool]:
    """For each line of a paragraph but the last, whether the next goes on from it.

    lines (Sequence[str]): With no markup, and no spaces at their ends.
    widths (Sequence[int]): How long each was as it was written.
    """
    width, pairs = max(widths), list(pairwise(lines))
    n_cut = sum(is_unfinished(line) or after[0] in ",.;:)" for line, after in pairs)
    if 8 * n_cut < len(pairs) and _hold_texts(lines, widths):
        return [False] * len(pairs)
    has_capitals = not all(map(str.islower, lines))
    sure = [_is_sure_wrap(*pair, has_capitals) for pair in pairs]
    sure_widths = [n for n, is_sure in zip(widths, sure, strict=False) if is_sure]
    # A line that holds the end of a sentence shows as much as a wrap does.
    signs = sum(x or bool(_INNER_STOP.search(line)) for x, line in zip(sure, lines, strict=False))
    signs += ends_sentence(lines[-1])
    is_flowing, full = 4 * signs >= len(lines) and width <= MAX_WIDTH, _FULL * width
    if 3 * len(sure_widths) > len(pairs):
        is_flowing, full = True, _FULL * sorted(sure_widths)[len(sure_widths) // 2]
    wraps, in_list = [], bool(_BULLET.match(lines[0]))
    for index, (line, after) in enumerate(pairs):
        is_full = is_flowing and widths[index] + 1 + len(after.partition(" ")[0]) > full
        if _BULLET.match(after):
            # A wrap may also fall before a dash, or before a number that ends a sentence.
            in_list |= not (is_full and line[-1] not in ".:" and _MAY_BE_PROSE.match(after))
            in_list |= any(map(_BULLET.match, lines[index + 2 : index + 3]))
            wraps.append(not in_list)
        else:
            wraps.append(sure[index] or is_full)
    return wraps


def is_prose(text: str) -> bool:
    """Whether a text is one of paragraphs or of wrapped sentences, and not one text a line."""
    paragraphs = _PARAGRAPH.findall(text.replace("\r", "").replace("\f", "\n"))
    n_breaks = n_wraps = size_of_lists = 0
    for paragraph in paragraphs:
        lines = [line.strip() for line in paragraph.split("\n")]
        n_loose = 0
        for line, is_wrap in zip(lines, find_wraps(lines, [*map(len, lines)]), strict=False):
            is_cut = is_wrap and len(line) <= MAX_WIDTH and not ends_sentence(line)
            n_breaks += 1
            n_wraps += is_cut
            n_loose += not (is_cut or _BULLET.match(line) or "|" in line)
        size_of_lists += len(paragraph) * (n_loose >= _MAX_LOOSE_LINES)
    return 3 * n_wraps > n_breaks or (len(paragraphs) > 1 and 2 * size_of_lists < len(text))


def ends_sentence(line: str) -> bool:
    return bool(_STOP.search(line[-8:]))


def is_unfinished(line: str) -> bool:
    """Whether a line ends as no sentence or heading does."""
    return bool(_UNFINISHED.search(line[-8:].lower() if line.isupper() else line[-8:]))


def _hold_texts(lines: Sequence[str], widths: Sequence[int]) -> bool:
    """Whether some lines, of which next to none is unfinished, are each a text."""
    if any(map(_BULLET.match, lines)):
        return False
    width, is_small = max(widths), [line[0].islower() for line in lines]
    if all(is_small) and (all(map(ends_sentence, lines)) or not ends_sentence(lines[-1])):
        return True
    has_tail = widths[-1] < _FULL * width or len(lines) > _MAX_LOOSE_LINES
    if ends_sentence(lines[-1]) or lines[-1][-1] == ":":
        is_wrapped = has_tail or any(is_small) or any(map(_INNER_MARK.search, lines))
        return width < _MIN_WIDTH and not is_wrapped
    # With no stop at the end, only the shape of a wrapped paragraph shows that it is one.
    is_filled = width <= MAX_WIDTH and all(
        n + 1 + len(after.partition(" ")[0]) > _TIGHT * width
        for n, after in zip(widths, lines[1:], strict=False)
    )
    return not (is_filled and (has_tail or (any(is_small) and not is_small[0])))


def _is_sure_wrap(line: str, after: str, has_capitals: bool) -> bool:
    if _BULLET.match(after):
        return False
    is_cut = _MIN_WIDTH < len(line) <= MAX_WIDTH and not ends_sentence(line)
    if is_cut and _INNER_STOP.search(line):
        return True
    start = _GOES_ON.match(after)
    goes_on = start and (start[1] is None or (start[1].islower() and has_capitals))
    return bool(goes_on) or is_unfinished(line)


def join_lines(text: str, ends: ndarray) -> Iterator[Edit]:
    """YIELDS (Edit): The edits that undo wraps and remove bullets.

    ends (ndarray): Where each character ends in the text as it was written.
    """
    words = set(re.findall(r"\w+(?:-\w+)*", text.lower())) if "-\n" in text else set()
    for paragraph in _PARAGRAPH.finditer(text):
        lines, places, widths, place = [], [], [], paragraph.start()
        for line in paragraph[0].split("\n"):
            lines.append(line.strip())
            start = place + len(line) - len(line.lstrip())
            places.append((start, start + len(lines[-1])))
            # A heading's marks, or a tag, may have stood before the line.
            first, place = ends[place - 1] if place else 0, place + len(line) + 1
            widths.append(int(ends[min(place, len(text)) - 1] - first) - 1)
        wraps = find_wraps(lines, widths) if len(lines) > 1 else []
        for index, (start, _) in enumerate(places):
            if index and wraps[index - 1]:
                drops_hyphen, space = _find_joint(lines[index - 1], lines[index], words)
                yield places[index - 1][1] - drops_hyphen, start, space
            elif bullet := _BULLET.match(lines[index]):
                yield start, start + bullet.end(), ""


def _find_joint(line: str, after: str, words: set[str]) -> tuple[bool, str]:
    """RETURNS (tuple[bool, str]): Whether a hyphen only breaks a word, and what joins two lines."""
    if line[-1] != "-" or not line[-2:-1].isalnum():
        return False, "" if _UNSPACED.match(line[-1] + after[0]) else " "
    if not (match := _BROKEN_WORD.search(f"{line[-40:]}\n{after[:40]}")):
        return False, ""
    first, last = match[2].lower(), match[3].lower()
    if last in ("and", "or") and not match[4] and first + last not in words:
        return False, " "
    if first + last in words:
        return True, ""
    is_marked = match[1] or match[4] or (match[3][0].isupper() and not line.isupper())
    if is_marked or f"{first}-{last}" in words:
        return False, ""
    english = _load_english()
    # A name is often two words, as "Blackwood" is.
    may_be_name = match[2].istitle() and len(last) < _MIN_COMPOUND
    is_compound = (
        first in _FIRST_PARTS
        or last in _LAST_PARTS
        or (len(last) > 6 and last.endswith("ed") and len(first) > 3 and last in english)
        or (len(first + last) >= _MIN_COMPOUND and not may_be_name and {first, last} <= english)
    )
    return first + last in english or not is_compound, ""


@cache
def _load_english() -> frozenset[str]:
    return frozenset(SpellChecker())
