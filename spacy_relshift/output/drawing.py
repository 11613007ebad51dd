"""A Doc's spans and arcs as the shapes that templates/picture.html draws."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from spacy.tokens import Doc

from .arc_layout import LABEL_SIZE, OVERHANG, Arc, End, Stroke, lay_out_arcs
from .text_layout import TYPE_SIZE, WORD_SIZE, Box, SpanKey, Typesetter, text_width

MARGIN = OVERHANG + 6
ARC_COLOURS = {"": "#3d4759", "added": "#007a58", "removed": "#c2410c"}

_LEVEL_HEIGHT = 21
_LINE_GAP = 12

Shape = dict[str, Any]


@dataclass
class Drawing:
    """The shapes of one Doc, from the top left corner."""

    width: float
    right_to_left: bool
    height: float = 0.0
    boxes: list[Shape] = field(default_factory=list)
    arcs: list[Shape] = field(default_factory=list)
    texts: list[Shape] = field(default_factory=list)

    def place(self, x: float) -> float:
        """Turn a distance along a line into a coordinate."""
        return round(self.width - MARGIN - x if self.right_to_left else MARGIN + x, 1)

    def make_text(self, text: str, x: float, y: float, size: int, *, bold: bool = False) -> Shape:
        width = round(text_width(text, size) * (1.08 if bold else 1), 1)
        return dict(text=text, x=self.place(x), y=y, size=size, width=width, bold=bold)


def draw(
    doc: Doc, spans: Iterable[SpanKey], arcs: Sequence[Arc], colours: Mapping[str, str], width: int
) -> Drawing:
    """Lay out one Doc.

    spans (Iterable[SpanKey]): The spans to put in boxes, with both ends of every arc among them.
    colours (Mapping[str, str]): The colour of each span type.
    width (int): The width to wrap at, margins included.
    """
    n_ports = Counter(dict.fromkeys(spans, 0))
    n_ports.update(end for arc in arcs for end in (arc.head, arc.tail))
    lines = Typesetter(doc, n_ports).set_lines(width - 2 * MARGIN)
    inner = max(line.width for line in lines)
    if len(lines) > 1:
        inner = max(inner, width - 2 * MARGIN)
    # A label may be wider than all the text.
    labels = [f"+ {arc.head_text} → {arc.label} {arc.tail_text}" for arc in arcs]
    inner = max([inner, *(text_width(label, LABEL_SIZE) for label in labels)])
    direction = doc.vocab.writing_system.get("direction")
    drawing = Drawing(round(inner + 2 * MARGIN), direction == "rtl")

    for line, strokes in zip(lines, lay_out_arcs(arcs, lines, inner), strict=True):
        reach = max(map(_half_height, line.boxes), default=8)
        levels = max((stroke.level for stroke in strokes), default=0)
        y = drawing.height + _LINE_GAP + levels * _LEVEL_HEIGHT + (8 if levels else 0) + reach
        for box in line.boxes:
            _add_box(drawing, box, y, colours[box.span[2]])
        for word in line.words:
            x = word.left + word.width / 2
            drawing.texts.append(drawing.make_text(word.text, x, y + 5.5, WORD_SIZE))
        for stroke in strokes:
            _add_stroke(drawing, stroke, y, y - reach - stroke.level * _LEVEL_HEIGHT - 2)
        drawing.height = y + reach
    drawing.height += _LINE_GAP
    return drawing


def _half_height(box: Box) -> int:
    return 13 + 5 * box.depth


def _add_box(drawing: Drawing, box: Box, y: float, colour: str) -> None:
    drawing.boxes.append(
        {
            "x": min(drawing.place(box.left), drawing.place(box.right)),
            "y": y - _half_height(box),
            "width": round(box.right - box.left, 1),
            "height": 2 * _half_height(box),
            "colour": colour,
        }
    )
    if box.ports is not None and box.span[2]:
        drawing.texts.append(
            drawing.make_text(box.span[2], box.type_x, y + 4, TYPE_SIZE, bold=True)
        )


def _add_stroke(drawing: Drawing, stroke: Stroke, y: float, top: float) -> None:
    radius = min(9.0, (stroke.right.x - stroke.left.x) / 2)

    def trace(end: End, inwards: int) -> list[str]:
        """The foot, the start of the corner, the corner and its end."""
        x = drawing.place(end.x)
        if end.box is None:
            return [f"{x},{top}"] * 4
        foot = y - _half_height(end.box) - (6 if end.arrow else 0)
        turned = drawing.place(end.x + inwards * radius)
        return [f"{x},{foot}", f"{x},{top + 9}", f"{x},{top}", f"{turned},{top}"]

    arrows = [
        f"M{drawing.place(end.x)},{y - _half_height(end.box)} l-4,-8 h8 z"
        for end in (stroke.left, stroke.right)
        if end.arrow and end.box is not None
    ]
    points = trace(stroke.left, 1) + trace(stroke.right, -1)[::-1]
    drawing.arcs.append(
        {
            "path": "M{} L{} Q{} {} L{} Q{} {} L{}".format(*points),
            "arrows": " ".join(arrows),
            "label": drawing.make_text(stroke.label, stroke.label_x, top + 4, LABEL_SIZE),
            "colour": ARC_COLOURS[stroke.arc.change],
            "change": stroke.arc.change,
            "description": stroke.arc.description,
        }
    )
