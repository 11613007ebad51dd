"""The text nodes of some HTML, whose characters an annotation tool counts."""

from bisect import bisect_left, bisect_right

from turbohtml import TokenType, tokenize

from ...markup.hypertext import TAG_JOINTS


class Page:
    """`text` is the text nodes, with a line break between blocks whose words would touch."""

    def __init__(self, html: str) -> None:
        parts: list[str] = []
        # Where each line break was put in, counted without them.
        self._breaks: list[int] = []
        length, at_edge = 0, False
        for token in tokenize(html):
            at_edge |= token.tag in TAG_JOINTS
            if token.type == TokenType.TEXT and (data := token.data):
                if at_edge and parts and parts[-1][-1].strip() and data[0].strip():
                    parts.append("\n")
                    self._breaks.append(length)
                parts.append(data)
                length, at_edge = length + len(data), False
        self.text = "".join(parts)

    def locate(self, start: int, end: int) -> tuple[int, int]:
        return start + bisect_right(self._breaks, start), end + bisect_left(self._breaks, end)
