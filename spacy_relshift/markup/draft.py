"""A text that is being edited, and where each of its characters comes from."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy

Edit = tuple[int, int, str]

BETWEEN_CELLS = ", "
# What a parser is shown in place of a character that it must take for text.
MASK = "%"


class Draft:
    """
    starts (ndarray), ends (ndarray): Each character's range in the first text, which is empty
        for one that was put in.
    marks (list[int]): The places in the first text at which more than white space was changed.
    """

    def __init__(self, text: str, kept: Collection[int] = ()) -> None:
        """kept (Collection[int]): Characters that no edit may remove, unless they are spaces."""
        self.text = text
        self._places = numpy.arange(len(text)) + numpy.array([[0], [1]])
        self.starts, self.ends = self._places
        self.marks: list[int] = []
        self._kept = {place for place in kept if not text[place].isspace()}

    def replace(self, pattern: re.Pattern[str], new: str) -> None:
        groups = range(1, pattern.groups + 1) or [0]
        self.edit((*m.span(group), new) for m in pattern.finditer(self.text) for group in groups)

    def edit(self, edits: Iterable[Edit]) -> None:
        """edits (Iterable[Edit]): Ranges of the text as it is now, in order, and their new text."""
        text, done = self.text, 0
        parts: list[str] = []
        places: list[Any] = []
        for start, end, new in edits:
            old = text[start:end]
            if old == new or (self._kept and self._holds_kept(start, end)):
                continue
            last = self.ends.item(end - 1) if end else 0
            first = self.starts.item(start) if old else last
            if old.strip() or not new:
                self.marks += (first, last)
            parts += (text[done:start], new)
            places.append(self._places[:, done:start])
            if new:
                # The comma between two cells is put in: it doesn't stand for the marker.
                lasts = [last] * len(new)
                places.append((lasts if new == BETWEEN_CELLS else [first, *lasts[1:]], lasts))
            done = end
        if parts:
            self.text = "".join([*parts, text[done:]])
            self._places = numpy.concatenate([*places, self._places[:, done:]], axis=1)
            self.starts, self.ends = self._places

    def _holds_kept(self, start: int, end: int) -> bool:
        starts = self.starts[start:end]
        return not self._kept.isdisjoint(starts[starts < self.ends[start:end]].tolist())

    def recase(self, edits: Sequence[Edit]) -> None:
        """edits (Sequence[Edit]): As for `overwrite`."""
        self.marks += (self.starts[start] for start, _, _ in edits)
        self.text = overwrite(self.text, edits)

    def cut(self, start: int, end: int) -> str:
        """What has become of a range of the first text."""
        first, stop = self.ends.searchsorted([start, end], "right")
        return self.text[first:stop]


def overwrite(text: str, edits: Sequence[Edit]) -> str:
    """Make edits that leave each character in its place."""
    if not edits:
        return text
    letters = list(text)
    for start, end, new in edits:
        letters[start:end] = new
    return "".join(letters)
