"""The text of some HTML: its text nodes, which an annotation tool counts, or its prose."""

from bisect import bisect_left, bisect_right
from html.parser import HTMLParser

_INLINE = {
    *("a", "abbr", "b", "cite", "code", "em", "font", "i", "mark", "q", "s", "small", "span"),
    *("strong", "sub", "sup", "time", "u"),
}
_ALSO_INLINE = ("bdi", "big", "data", "del", "dfn", "img", "ins", "kbd", "nobr", "tt", "var", "wbr")
_HIDDEN = ("nav", "noscript", "script", "select", "style", "svg", "template")


class Page(HTMLParser):
    """`text` is the text nodes, with a line break between blocks whose words would touch."""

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


class _Prose(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[list[str]] = [[]]
        self._hidden: list[str] = []
        self._in_sup = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _HIDDEN:
            self._hidden.append(tag)
        self._in_sup |= tag == "sup"
        if tag in ("td", "th"):
            self.blocks[-1].append(" | ")
        elif tag == "br":
            self.blocks[-1].append("\n")
        elif tag not in _INLINE and tag not in _ALSO_INLINE:
            self.blocks.append([])

    def handle_endtag(self, tag: str) -> None:
        if tag in self._hidden:
            del self._hidden[self._hidden.index(tag) :]
        self._in_sup &= tag != "sup"
        if tag not in _INLINE and tag not in (*_ALSO_INLINE, "br", "td", "th"):
            self.blocks.append([])

    def handle_data(self, data: str) -> None:
        is_note = self._in_sup and data.isdigit() and self.blocks[-1][-1:] != ["["]
        if not self._hidden:
            self.blocks[-1].append(f"[{data}]" if is_note else data.replace("\n", " "))


def read_prose(html: str) -> str:
    """What a page shows, with an empty line after each heading, list item, row and paragraph."""
    parser = _Prose()
    parser.feed(html)
    parser.close()
    lines = ("".join(block).splitlines() for block in parser.blocks)
    blocks = ("\n".join(" ".join(line.split()) for line in part).strip(" |\n") for part in lines)
    return "\n\n".join(filter(None, blocks))
