"""Training sentences with other names in them, so that a model learns contexts and not names."""

import random
from collections import Counter

from spacy.tokens import Doc, Span

from ...doc.arguments import get_arguments, set_arguments
from ...doc.names import is_anaphor
from .targets import AlignedExample

_MAX_NAMES_PER_TYPE = 10_000

_Name = tuple[tuple[str, bool], ...]


class NameSwapper:
    """Remembers the entities that it is shown, and puts them in place of others of their type."""

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.names: dict[str, list[_Name]] = {}
        self.seen: set[tuple[str, _Name]] = set()

    def __call__(self, item: AlignedExample, spans_key: str) -> AlignedExample:
        doc = item.doc
        spans = get_arguments(doc, spans_key)
        listed = [span for pair in item.pairs or () for span in pair]
        places = {(span.start, span.end) for span in (*spans, *listed)}
        depth = Counter(token for place in places for token in range(*place))
        # A name that is repeated is replaced alike everywhere.
        chosen: dict[tuple[str, _Name], _Name | None] = {}
        swaps = {}
        # Punctuation at an entity's edge belongs to its place in the sentence as much as to it.
        for span in (span for span in spans if not (span[0].is_punct or span[-1].is_punct)):
            if is_anaphor(span):
                continue
            key = span.label_, self._remember(span)
            if key not in chosen:
                swapped = random.random() < self.rate
                chosen[key] = random.choice(self.names[span.label_]) if swapped else None
            if (name := chosen[key]) and all(depth[token.i] == 1 for token in span):
                swaps[span.start] = span.end, name
        if not swaps:
            return item

        new, moved = _rewrite(doc, swaps)

        def move(span: Span) -> Span:
            return Span(new, moved[span.start], moved[span.end], span.label, kb_id=span.kb_id)

        set_arguments(new, map(move, spans), spans_key)
        return AlignedExample(
            new,
            None if item.pairs is None else [(move(head), move(tail)) for head, tail in item.pairs],
            # A key is four token offsets, or two ids.
            {tuple(moved.get(x, x) for x in key): labels for key, labels in item.gold.items()},
            item.has_entities,
            item.partial,
        )

    def _remember(self, span: Span) -> _Name:
        last = span.end - 1
        name = tuple((token.text, bool(token.whitespace_) and token.i < last) for token in span)
        names = self.names.setdefault(span.label_, [])
        if len(names) < _MAX_NAMES_PER_TYPE and (span.label_, name) not in self.seen:
            self.seen.add((span.label_, name))
            names.append(name)
        return name


def _rewrite(doc: Doc, swaps: dict[int, tuple[int, _Name]]) -> tuple[Doc, dict[int, int]]:
    """RETURNS (tuple): The Doc with new names, and where each token boundary went."""
    words: list[str] = []
    spaces: list[bool] = []
    starts: list[bool | int | None] = []
    moved = {0: 0}
    position = 0
    while position < len(doc):
        token = doc[position]
        position, name = swaps.get(position) or (position + 1, ((token.text, False),))
        words += [word for word, _ in name]
        spaces += [*(space for _, space in name[:-1]), bool(doc[position - 1].whitespace_)]
        starts += [bool(token.is_sent_start), *[False] * (len(name) - 1)]
        moved[position] = len(words)
    return Doc(doc.vocab, words=words, spaces=spaces, sent_starts=starts), moved
