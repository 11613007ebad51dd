"""Where the arcs of a picture go: stacked over their line, so that no two labels meet."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .text_layout import Box, Line, SpanKey, text_width

LABEL_SIZE = 12
# How far an arc that goes on to another line runs past the text.
OVERHANG = 12


@dataclass
class Arc:
    """A relation to draw. `change` is "added", "removed" or empty."""

    head: SpanKey
    tail: SpanKey
    label: str
    head_text: str
    tail_text: str
    description: str
    change: str = ""
    symmetric: bool = False


@dataclass
class End:
    """One end of a stroke: on a box, or loose."""

    x: float
    box: Box | None = None
    arrow: bool = False


@dataclass
class Stroke:
    """The part of an arc that lies on one line. Level 1 is the nearest to the text."""

    arc: Arc
    label: str
    left: End
    right: End
    level: int = 0
    label_x: float = 0.0

    @property
    def label_width(self) -> float:
        return text_width(self.label, LABEL_SIZE) + 14


def lay_out_arcs(arcs: Sequence[Arc], lines: Sequence[Line], width: float) -> list[list[Stroke]]:
    """Give each line of text the strokes that go over it.

    An arc between two lines is two loose strokes, each naming the far end.
    """
    places = {
        box.span: (index, box)
        for index, line in enumerate(lines)
        for box in line.boxes
        if box.ports is not None
    }
    by_line: list[list[Stroke]] = [[] for _ in lines]
    for arc in arcs:
        (head_line, head_box), (tail_line, tail_box) = places[arc.head], places[arc.tail]
        head = End(head_box.type_x, head_box, arc.symmetric)
        tail = End(tail_box.type_x, tail_box, arrow=True)
        if head_line == tail_line:
            by_line[head_line].append(_make_stroke(arc, arc.label, head, tail))
            continue
        onwards = head_line < tail_line
        outgoing, incoming = f"{arc.label} → {arc.tail_text}", f"{arc.head_text} → {arc.label}"
        by_line[head_line].append(_make_half(arc, outgoing, head, width, rightwards=onwards))
        by_line[tail_line].append(_make_half(arc, incoming, tail, width, rightwards=not onwards))
    for strokes in by_line:
        _spread_ends(strokes)
        _stack(strokes, width)
        _move_labels_off_legs(strokes)
        for stroke in strokes:
            for end in (stroke.left, stroke.right):
                # A loose end within the line would seem to join whatever it touched.
                if end.box is None and -OVERHANG < end.x < width + OVERHANG:
                    end.x = stroke.label_x
    return by_line


def _make_stroke(arc: Arc, label: str, one: End, other: End) -> Stroke:
    sign = {"added": "+ ", "removed": "− "}.get(arc.change, "")
    left, right = sorted((one, other), key=lambda end: end.x)
    return Stroke(arc, sign + label, left, right)


def _make_half(arc: Arc, label: str, end: End, width: float, *, rightwards: bool) -> Stroke:
    """Run a stroke to the edge or, if its label has no room on that side, a little way inwards."""
    assert end.box is not None
    needed = text_width(f"+ {label}", LABEL_SIZE) + 22
    left, right = end.box.left - needed, end.box.right + needed
    if rightwards:
        x = left if right > width + OVERHANG and left > 0 else width + OVERHANG
    else:
        x = right if left < -OVERHANG and right < width else -OVERHANG
    return _make_stroke(arc, label, end, End(x))


def _spread_ends(strokes: Sequence[Stroke]) -> None:
    """Give each end its own place on its box, in the order that keeps arcs from crossing."""
    by_span = defaultdict(list)
    for index, stroke in enumerate(strokes):
        # Leftward arcs come first, the shortest of them outermost; then the mirror image.
        if stroke.right.box is not None:
            by_span[stroke.right.box.span].append(((0, -stroke.left.x, index), stroke.right))
        if stroke.left.box is not None:
            by_span[stroke.left.box.span].append(((1, -stroke.right.x, -index), stroke.left))
    for entries in by_span.values():
        for rank, (_, end) in enumerate(sorted(entries, key=lambda entry: entry[0])):
            assert end.box is not None and end.box.ports is not None
            start, stop = end.box.ports
            end.x = start + (stop - start) * (rank + 0.5) / len(entries)
    for stroke in strokes:
        stroke.left, stroke.right = sorted((stroke.left, stroke.right), key=lambda end: end.x)


def _stack(strokes: list[Stroke], width: float) -> None:
    """Put each stroke on the lowest level above the shorter ones that share its width."""
    strokes.sort(key=lambda stroke: stroke.right.x - stroke.left.x)
    skyline: dict[int, int] = defaultdict(int)
    for stroke in strokes:
        half = stroke.label_width / 2
        middle = (stroke.left.x + stroke.right.x) / 2
        stroke.label_x = max(min(middle, width + OVERHANG - half), half - OVERHANG)
        left = min(stroke.left.x, stroke.label_x - half)
        right = max(stroke.right.x, stroke.label_x + half)
        columns = range(math.floor(left / 4), math.floor(right / 4) + 1)
        stroke.level = 1 + max(skyline[column] for column in columns)
        skyline.update(dict.fromkeys(columns, stroke.level))


def _move_labels_off_legs(strokes: Sequence[Stroke]) -> None:
    """Slide each label along its stroke to where the fewest higher arcs pass behind it."""
    legs: list[float] = []
    for stroke in sorted(strokes, key=lambda stroke: -stroke.level):
        half = stroke.label_width / 2 + 2
        low, high = stroke.left.x + half + 6, stroke.right.x - half - 6
        if low < high:
            stroke.label_x = min(
                (bisect_left(legs, x + half) - bisect_left(legs, x - half), abs(step), x)
                for step in range(-12, 13)
                for x in [(low + high) / 2 + (high - low) * step / 24]
            )[-1]
        for end in (stroke.left, stroke.right):
            if end.box is not None:
                legs.insert(bisect_left(legs, end.x), end.x)
