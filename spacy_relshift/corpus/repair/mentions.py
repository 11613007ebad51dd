"""Placing entities that a file gives as strings."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from ..records import Range

# From here on come the scripts that are written without spaces, apart from Thai and its kin.
_FIRST_UNSPACED = "\u2e80"
_BRACKETS = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}"}
_ESCAPE = re.compile(r"-([LR][RSC]B)-", re.IGNORECASE)


def unescape_brackets(text: str) -> str:
    """Undo the Penn Treebank's -LRB- and its kin, which no real text has."""
    return _ESCAPE.sub(lambda match: _BRACKETS[match[1].upper()], text) if "-" in text else text


def is_unspaced(text: str) -> bool:
    """Whether a text is mostly in a script that puts no spaces between words."""
    return 2 * sum(character >= _FIRST_UNSPACED for character in text) > len(text)


def fold(text: str) -> str:
    """Drop accents, letter case and the difference between kinds of white space."""
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return "".join(" " if c.isspace() else c for c in decomposed if not unicodedata.combining(c))


def inside_word(text: str, position: int) -> bool:
    """Tell whether an offset falls between two letters of a word."""
    if not 0 < position < len(text):
        return False
    before, after = text[position - 1], text[position]
    if unicodedata.combining(after):
        return True
    letters = (before.isalnum() or unicodedata.combining(before)) and after.isalnum()
    return bool(letters) and max(before, after) < _FIRST_UNSPACED


def find_mentions(text: str, name: str) -> list[Range]:
    """Find where a name occurs, in text order.

    Whole words are preferred to parts of words, and the exact spelling to a folded one.
    """
    name = name.strip()
    exact = list(_find_all(text, name))
    if whole := _whole_words(text, exact):
        return whole
    pieces = [fold(character) for character in text]
    origin = [index for index, piece in enumerate(pieces) for _ in piece]
    folded = []
    for start, end in _find_all("".join(pieces), fold(name).strip()):
        stop = origin[end - 1] + 1
        while stop < len(text) and not pieces[stop]:
            stop += 1
        folded.append((origin[start], stop))
    return _whole_words(text, folded) or exact or folded


def closest_pair(heads: Sequence[Range], tails: Sequence[Range]) -> tuple[Range, Range] | None:
    """Choose the two different mentions that lie nearest each other, apart if they can be."""
    tails = sorted(tails)
    pairs = []
    for head in heads:
        middle = bisect_left(tails, head)
        pairs += [(head, tail) for tail in tails[max(middle - 2, 0) : middle + 2] if tail != head]

    def distance(pair: tuple[Range, Range]) -> tuple[bool, int, list[Range]]:
        first, second = sorted(pair)
        gap = second[0] - first[1]
        return gap < 0, abs(gap), [first, second]

    return min(pairs, key=distance, default=None)


def _find_all(text: str, name: str) -> Iterator[Range]:
    start = text.find(name) if name else -1
    while start >= 0:
        yield start, start + len(name)
        start = text.find(name, start + len(name))


def _whole_words(text: str, ranges: list[Range]) -> list[Range]:
    return [place for place in ranges if not any(inside_word(text, edge) for edge in place)]
