"""The parts of a Doc that are sent one at a time, and finding a name in one."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from spacy.tokens import Doc, Span

from ...doc.names import fold_text, strip_name

_QUOTES = str.maketrans("‘’“”", "''\"\"")


class Passage:
    """sentences (list[Span]): They follow one another. One that is too long comes in parts."""

    def __init__(self, sentences: list[Span]) -> None:
        self.sentences = sentences
        self.span = sentences[0].doc[sentences[0].start : sentences[-1].end]
        self._starts = [sentence.start for sentence in sentences]

    def get_number(self, mention: Span) -> int:
        """The number of a mention's sentence, from 1."""
        return bisect_right(self._starts, mention.start)

    def find(self, name: str) -> list[Span]:
        """The whole tokens that spell a name. Letter case counts if it can, so that "US" is not
        found in "us", except at the start of a sentence."""
        for form in (name, strip_name(name)):
            if found := list(self._match(fold_name(form))):
                exact = [span for span in found if squeeze(span.text) == form]
                opening = form[:1].upper() + form[1:]
                first = [s for s in found if s.start in self._starts and s.text == opening != form]
                return [*exact, *first] if exact else found
        return []

    @cached_property
    def _index(self) -> tuple[str, dict[int, int], dict[int, int]]:
        """The folded text, and the token that starts and that ends at each place in it."""
        words = {token.i: word for token in self.span if (word := fold_name(token.text))}
        edges = [0, *accumulate(map(len, words.values()))]
        starts, ends = (dict(zip(part, words, strict=True)) for part in (edges[:-1], edges[1:]))
        return "".join(words.values()), starts, ends

    def _match(self, key: str) -> Iterator[Span]:
        text, starts, ends = self._index
        for found in re.finditer(f"(?={re.escape(key)})", text) if key else ():
            if (start := found.start()) in starts and (end := start + len(key)) in ends:
                yield self.span.doc[starts[start] : ends[end] + 1]


def squeeze(text: str) -> str:
    return " ".join(text.split())


def fold_name(name: str) -> str:
    """Drop what a model may change when it copies a name."""
    return fold_text(name).translate(_QUOTES).replace(" ", "")


def split_doc(doc: Doc, max_chars: int) -> list[Passage]:
    """Each passage starts with the end of the last, so that neighbours are always read together."""
    passages: list[list[Span]] = [[]]
    for sentence in _list_sentences(doc, max_chars):
        if (last := passages[-1]) and sentence.end_char - last[0].start_char > max_chars:
            start = max(last[-1].end_char - max_chars // 4, sentence.end_char - max_chars)
            passages.append([other for other in last if other.start_char >= start])
        passages[-1].append(sentence)
    return [Passage(sentences) for sentences in passages if sentences]


def _list_sentences(doc: Doc, max_chars: int) -> Iterator[Span]:
    for sentence in doc.sents if doc.has_annotation("SENT_START") else [doc[:]]:
        if not sentence.text.strip():
            continue
        start = sentence.start
        for token in sentence[1:] if sentence.end_char - sentence.start_char > max_chars else ():
            if token.idx + len(token) - doc[start].idx > max_chars // 4 and token.ent_iob_ != "I":
                yield doc[start : token.i]
                start = token.i
        yield doc[start : sentence.end]
