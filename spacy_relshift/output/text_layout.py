"""Where the words of a picture go: lines of text, with a box round each span."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from spacy.tokens import Doc

WORD_SIZE = 16
TYPE_SIZE = 10
PADDING = 5
# The room that the end of one arc takes on a box.
PORT_WIDTH = 11

# A span's first token, the token after its last, and its type.
SpanKey = tuple[int, int, str]

_ARIAL_BY_WIDTH = {
    0.22: "'ijl|‘’",
    0.28: " !,./:;I[\\]ft",
    0.33: '()-`r{}"*“”',
    0.5: "Jcksvxyz^",
    0.61: "FTZ+<=>~",
    0.67: "&ABEKPSVXY",
    0.72: "CDHNRUw",
    0.78: "GOQ",
    0.83: "Mm",
    0.95: "%W@—…→",
}
_ARIAL = {char: width for width, chars in _ARIAL_BY_WIDTH.items() for char in chars}


def text_width(text: str, size: float) -> float:
    """Estimate the width of text in Arial. The picture holds any other font to that width."""
    width = 0.0
    for char in unicodedata.normalize("NFC", text):
        if unicodedata.east_asian_width(char) in "WF":
            width += 1.25 if unicodedata.category(char) == "So" else 1.0
        elif unicodedata.category(char) not in ("Mn", "Cf"):
            base = unicodedata.normalize("NFD", char)[0]
            width += _ARIAL.get(base, 0.7 if base.isupper() else 0.56)
    return width * size


@dataclass
class Word:
    text: str
    left: float
    width: float


@dataclass
class Box:
    """The part of a span that lies on one line.

    depth (int): How many layers of other boxes it holds.
    ports (tuple[float, float] | None): From where to where arcs may end on it. Only a span's
        last part has them, and shows the type.
    """

    span: SpanKey
    depth: int
    left: float
    right: float = 0.0
    type_x: float = 0.0
    ports: tuple[float, float] | None = None


@dataclass
class Line:
    words: list[Word] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    width: float = 0.0


class Typesetter:
    """Sets a Doc with some spans in boxes. `n_ports` has the number of arcs that each takes."""

    def __init__(self, doc: Doc, n_ports: Mapping[SpanKey, int]) -> None:
        self.doc = doc
        self.texts = [" ".join(token.text.split()) for token in doc]
        self.widths = [text_width(text, WORD_SIZE) for text in self.texts]
        self.gaps = [4.5 if token.whitespace_ or token.is_space else 0.0 for token in doc]
        self.depths: dict[SpanKey, int] = {}
        self.closing: dict[int, list[SpanKey]] = defaultdict(list)
        self.opening: dict[int, list[SpanKey]] = defaultdict(list)
        self.layers = [0] * len(doc)
        self.type_widths: dict[SpanKey, float] = {}
        for span in sorted(n_ports, key=lambda span: (span[1] - span[0], span)):
            start, end, label = span
            self.depths[span] = depth = max(self.layers[start:end])
            self.layers[start:end] = [depth + 1] * (end - start)
            self.opening[start].insert(0, span)
            self.closing[end - 1].append(span)
            # An outer span takes its arcs over its type, the one part that is its alone.
            room = 0 if depth else sum(self.widths[start:end])
            self.type_widths[span] = max(
                text_width(label, TYPE_SIZE) * 1.08 + 6 if label else 0,
                n_ports[span] * PORT_WIDTH - room,
            )
            for before in (start - 1, end - 1):
                if before >= 0:
                    self.gaps[before] = max(self.gaps[before], 3.0)

    def set_lines(self, width: float) -> list[Line]:
        """Keep a sentence or a span on one line where it fits. Only a long word is wider."""
        lines = []
        unfinished: list[SpanKey] = []
        for start, end in pairwise([*self._line_starts(width), len(self.doc)]):
            line, unfinished = self._set_line(start, end, unfinished)
            lines.append(line)
        return lines

    def _line_starts(self, width: float) -> Iterator[int]:
        edges = [0.0, *accumulate(self._advance(i) for i in range(len(self.doc)))]
        # At each token, where the runs that it starts end: sentence, spans, unspaced words.
        run_ends: dict[int, list[int]] = defaultdict(list)
        sentences = [token.i for token in self.doc if token.is_sent_start]
        words = [i for i in range(len(self.doc)) if i == 0 or self.doc[i - 1].whitespace_]
        for starts in (sentences, words):
            for start, end in pairwise([*starts, len(self.doc)]):
                run_ends[start].append(end)
        for start, end, _ in self.depths:
            run_ends[start].append(end + (end < len(self.doc) and self.doc[end].is_punct))
        first = 0
        yield first
        for i in range(1, len(self.doc)):
            lengths = [edges[end] - edges[i] for end in run_ends.get(i, ())]
            needed = max([edges[i + 1] - edges[i], *(n for n in lengths if n <= width)])
            if edges[i] - edges[first] + needed > width:
                first = i
                yield first

    def _advance(self, i: int) -> float:
        opening, closing = self.opening.get(i, ()), self.closing.get(i, ())
        frames = PADDING * (len(opening) + len(closing))
        return self.widths[i] + self.gaps[i] + frames + sum(self.type_widths[s] for s in closing)

    def _set_line(
        self, start: int, end: int, continued: list[SpanKey]
    ) -> tuple[Line, list[SpanKey]]:
        line = Line()
        boxes = {span: Box(span, self.depths[span], -2.0) for span in continued}
        x = 0.0
        for i in range(start, end):
            for span in self.opening.get(i, ()):
                boxes[span] = Box(span, self.depths[span], x)
                x += PADDING
            if self.texts[i]:
                line.words.append(Word(self.texts[i], x, self.widths[i]))
            x += self.widths[i]
            for span in self.closing.get(i, ()):
                box = boxes[span]
                box.type_x = x + self.type_widths[span] / 2 + 2.5
                box.right = x + self.type_widths[span] + PADDING
                box.ports = (x if box.depth else box.left, box.right)
                x = box.right
            x += self.gaps[i]
        unfinished = [span for span, box in boxes.items() if box.ports is None]
        for span in unfinished:
            boxes[span].right = x
        line.boxes = sorted(boxes.values(), key=lambda box: -box.depth)
        line.width = x
        return line, unfinished
