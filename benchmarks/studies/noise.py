"""Cheap labels made from good ones, wrong in the ways that distant labels are."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from spacy.tokens import Doc, Span

from spacy_relshift.pipeline.suggester import PairSuggester


def _draw(*names: str) -> float:
    """A number from 0 to 1 that the same names always get, as from a table of facts."""
    return zlib.crc32("|".join(names).encode()) / 2**32


def drop_labels(docs: Sequence[Doc]) -> Iterator[Doc]:
    """Lose from a fifth to four fifths of each label's relations, at random."""
    for doc in docs:
        doc._.relations = [
            r
            for r in doc._.relations
            if _draw(r.head.text, r.tail.text) > 0.2 + 0.6 * _draw(r.label)
        ]
        yield doc


def label_by_cooccurrence(docs: Sequence[Doc]) -> Iterator[Doc]:
    """Relate some unrelated pairs of the right types, whatever their sentence says. Whether a pair
    is chosen depends mostly on its tail's name, and its label has its own rate, up to 60%."""
    labels: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for relation in (relation for doc in docs for relation in doc._.relations):
        labels[relation.head.label_, relation.tail.label_][relation.label] += 1

    def invent(head: Span, tail: Span) -> str | None:
        for label, _ in labels[head.label_, tail.label_].most_common(1):
            if _draw(tail.text) < 0.6 * _draw(label, "rate") and _draw(head.text, tail.text) < 0.8:
                return label
        return None

    for doc in docs:
        related = {(relation.head, relation.tail) for relation in doc._.relations}
        pairs = (pair for pair in PairSuggester()(doc) if pair not in related)
        invented = [(*pair, label) for pair in pairs if (label := invent(*pair))]
        doc._.relations = [*doc._.relations, *invented]
        yield doc


NOISES = {"missing": drop_labels, "cooccurrence": label_by_cooccurrence}
