"""The text of some HTML, for offsets that count the characters of its text nodes."""

from bisect import bisect_left, bisect_right
from html.parser import HTMLParser

_INLINE = {
    *("a", "abbr", "b", "cite", "code", "em", "font", "i", "mark", "q", "s", "small", "span"),
    *("strong", "sub", "sup", "time", "u"),
}


class Page(HTMLParser):
    """
    text (str): The text nodes, with a line break between two blocks whose words would touch.
    """

    def __init__(self, html: str) -> None:
        super().__init__()
        self._parts: list[str] = []
        self._length = 0
        self._at_edge = False
        # Where each line break was put in, counted without them.
        self._breaks: list[int] = []
        self.feed(html)
        self.close()
        self.text = "".join(self._parts)

    def locate(self, start: int, end: int) -> tuple[int, int]:
        return start + bisect_right(self._breaks, start), end + bisect_left(self._breaks, end)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        self._at_edge |= tag not in _INLINE

    def handle_data(self, data: str) -> None:
        if self._at_edge and self._parts and self._parts[-1][-1:].strip() and data[:1].strip():
            self._parts.append("\n")
            self._breaks.append(self._length)
        self._parts.append(data)
        self._length += len(data)
        self._at_edge = False
