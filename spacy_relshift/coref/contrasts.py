"""Where a text shows that a name and a fuller one are of two entities."""

from bisect import bisect_right
from collections.abc import Sequence

from spacy.tokens import Doc, Span

from ..doc.names import get_anaphor
from ..doc.words import load_words

# How far from a name its sentence is read, which bounds the cost.
_REACH = 40


class Contrasts:
    """Reads the sentences of two entities' mentions, which are given in text order."""

    def __init__(self, doc: Doc, starts: Sequence[int]) -> None:
        """starts (Sequence[int]): Each sentence's first token."""
        self.doc = doc
        self.bounds = [*starts, len(doc)]
        self._sentences: dict[Span, set[int]] = {}

    def meet(self, first: Sequence[Span], second: Sequence[Span]) -> bool:
        """Whether one sentence has both names."""
        return not self._find_sentences(first).isdisjoint(self._find_sentences(second))

    def are_introduced_together(self, first: Sequence[Span], second: Sequence[Span]) -> bool:
        return self._find_sentence(first[0]) == self._find_sentence(second[0])

    def are_relatives(self, short: Sequence[Span], full: Sequence[Span]) -> bool:
        """Whether "Peter Roe" is another man than "Peter James Roe". A text gives a person's
        fullest name first, unless that follows a heading."""
        if self.meet(short, full):
            return True
        before, after = self._read_round(short[0])
        if short[0].start < full[0].start:
            return any(map(str.isalpha, before + after))
        return not load_words().kin.isdisjoint(before + after)

    def is_new_relative(self, surname: Sequence[Span], full: Sequence[Span]) -> bool:
        """As "his son, Peter Roe" is in a text that has spoken of "Roe"."""
        before = [word for word in self._read_round(full[0])[0] if word != ","]
        return surname[0].start < full[0].start and not load_words().kin.isdisjoint(before[-1:])

    def is_parent(self, short: Span) -> bool:
        """As "Norvale" is in "It is a unit of Norvale" and in "Norvale owns the company"."""
        (before, after), ties = self._read_round(short), load_words().ownership
        is_object = any(get_anaphor(" ".join(after[1:end])) for end in (2, 3))
        owns_it = is_object and after[0] in ties and after[1] != "its"
        return owns_it or "parent" in after[:4] or not ties.isdisjoint(before[-4:])

    def _find_sentence(self, mention: Span) -> int:
        return bisect_right(self.bounds, mention.start)

    def _find_sentences(self, mentions: Sequence[Span]) -> set[int]:
        if mentions[0] not in self._sentences:
            self._sentences[mentions[0]] = set(map(self._find_sentence, mentions))
        return self._sentences[mentions[0]]

    def _read_round(self, mention: Span) -> tuple[list[str], list[str]]:
        """The words of a mention's sentence before it and after it, in lower case."""
        number = self._find_sentence(mention)
        start = max(self.bounds[number - 1], mention.start - _REACH)
        end = min(self.bounds[number], mention.end + _REACH)
        before, after = self.doc[start : mention.start], self.doc[mention.end : end]
        return [token.lower_ for token in before], [token.lower_ for token in after]
