"""The spans that relations join: getting, setting, clearing and copying them, and their pairs."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise, permutations, starmap

import numpy
from spacy.attrs import SENT_START
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from .blocks import PAIRS, get_blocks
from .groups import mend_group, set_group
from .identity import SPANS_KEY
from .names import is_anaphor
from .reading import get_relations, live_rows, pair_offsets
from .relation import Pair, Pairs
from .writing import set_pairs


def get_arguments(doc: Doc, spans_key: str = SPANS_KEY) -> Sequence[Span]:
    """The spans that relations can join: the span group if the Doc has it, else the entities."""
    if spans_key not in doc.spans:
        return doc.ents
    mend_group(doc, spans_key)
    return list(doc.spans[spans_key])


def set_arguments(
    doc: Doc, spans: Iterable[Span], spans_key: str = SPANS_KEY, *, preferred: Iterable[Span] = ()
) -> None:
    """Set a Doc's entities. If some overlap or are anaphors, the span group gets all, and
    `doc.ents` the longest names.

    preferred (Iterable[Span]): Of two with the same tokens, these come first, and so are read.
    """
    first = {(span.start, span.end, span.label_) for span in preferred}
    distinct = {(span.start, span.end, span.label_, span.kb_id_): span for span in spans}
    ordered = [
        distinct[key] for key in sorted(distinct, key=lambda k: (k[:2], k[:3] not in first, k))
    ]
    names = [span for span in ordered if not is_anaphor(span)]
    overlap = any(left.end > right.start for left, right in pairwise(ordered))
    if overlap or len(names) < len(ordered):
        set_group(doc, spans_key, ordered)
        names = filter_spans(names)
    doc.set_ents(names)


def clear_arguments(doc: Doc, spans_key: str = SPANS_KEY) -> Doc:
    """Remove a Doc's arguments, which a recogniser would take as settled, and the pairs of them."""
    doc.set_ents([], default="missing")
    doc.spans.pop(spans_key, None)
    set_pairs(doc, None)
    return doc


def collect_arguments(doc: Doc, spans_key: str, extra: Iterable[Span] = ()) -> list[Span]:
    """A Doc's arguments and some other spans, in text order, one for each stretch of tokens."""
    if not extra and spans_key not in doc.spans:
        return list(doc.ents)
    return order_spans([*get_arguments(doc, spans_key), *extra])


def order_spans(spans: Iterable[Span]) -> list[Span]:
    """Put spans in text order, keeping the first for each stretch of tokens."""
    by_place: dict[tuple[int, int], Span] = {}
    for span in spans:
        if len(span):
            by_place.setdefault((span.start, span.end), span)
    return [by_place[place] for place in sorted(by_place)]


def has_arguments(doc: Doc, spans_key: str) -> bool:
    """Whether anything has looked for arguments in a Doc, even if it found none."""
    return spans_key in doc.spans or doc.has_annotation("ENT_IOB")


def get_pairs(doc: Doc) -> tuple[Pair, ...] | None:
    """Read the pairs that count in a Doc, or None if all do. In a part that was joined on with no
    list of its own, they are the pairs within a sentence and those that are related."""
    blocks = get_blocks(doc, PAIRS)
    if not blocks:
        return None
    arguments = get_arguments(doc)
    pairs = [
        Pair(head.span, tail.span)
        for key, block in blocks
        for head, tail, *_ in live_rows(doc, key, block)
    ]
    if unlisted := set(find_unlisted(doc, arguments)):
        starts = [span.start for span in doc.sents] if doc.has_annotation("SENT_START") else []
        for _, group in groupby(sorted(unlisted), lambda span: bisect_right(starts, span.start)):
            pairs += starmap(Pair, permutations(group, 2))
        pairs += [Pair(r.head, r.tail) for r in get_relations(doc) if {r.head, r.tail} <= unlisted]
    if len(blocks) > 1 or unlisted:
        by_place = {pair_offsets(pair.head, pair.tail): pair for pair in pairs}
        pairs = [by_place[place] for place in sorted(by_place)]
    return tuple(pairs)


def find_unlisted(doc: Doc, spans: Iterable[Span]) -> list[Span]:
    """Find the spans that no list of pairs speaks for: `Doc.from_docs` took them from a Doc that
    had no `relation_pairs`."""
    texts = [(key[2], block.get("text")) for key, block in get_blocks(doc, PAIRS)]
    if any(
        text is None or (not anchor and len(text) == text_length(doc)) for anchor, text in texts
    ):
        return []
    return [
        span
        for span in spans
        if not any(
            anchor <= span.start_char and text.startswith(span.text, span.start_char - anchor)  # type: ignore[union-attr]
            for anchor, text in texts
        )
    ]


def text_length(doc: Doc) -> int:
    return doc[-1].idx + len(doc[-1].text_with_ws) if len(doc) else 0


def show_pairs(doc: Doc) -> Pairs | None:
    """`get_pairs`, in a form that `Doc.to_json` can write."""
    pairs = get_pairs(doc)
    return None if pairs is None else Pairs(pairs)


class SpanFinder:
    """Finds, among some ranges, the one that is most like another."""

    def __init__(self, ranges: Iterable[tuple[int, int]]) -> None:
        self.ranges = sorted((start, end, index) for index, (start, end) in enumerate(ranges))
        self.longest = max((end - start for start, end, _ in self.ranges), default=0)

    def find(self, start: int, end: int) -> int | None:
        """RETURNS (int | None): The index of the range, or None if none overlaps."""
        low, high = (bisect_right(self.ranges, (edge,)) for edge in (start - self.longest, end))
        likeness = [
            ((min(end, stop) - max(start, first)) / (max(end, stop) - min(start, first)), index)
            for first, stop, index in self.ranges[low:high]
            if stop > start
        ]
        return max(likeness)[1] if likeness else None


def copy_arguments(source: Doc, doc: Doc) -> None:
    """Give a Doc the entities, span groups and `relation_pairs` of another with its text, and
    its sentence boundaries if it has none."""
    doc.set_ents(filter_spans(_project_all(source.ents, doc)))
    for key, group in source.spans.items():
        doc.spans[key] = _project_all(group, doc)
    if (pairs := get_pairs(source)) is not None:
        projected = [_project_all((pair.head, pair.tail), doc) for pair in pairs]
        set_pairs(doc, [pair for pair in projected if len(pair) == 2 and pair[0] != pair[1]])
    lacks_sentences = len(doc) > 1 and not doc.has_annotation("SENT_START")
    if lacks_sentences and source.has_annotation("SENT_START"):
        copy_sentences(source, doc)


def copy_sentences(source: Doc, doc: Doc) -> None:
    """Replace a Doc's sentence boundaries by those of another with its text."""
    starts = {sentence.start_char for sentence in source.sents}
    flags = numpy.array([1 if token.idx in starts else -1 for token in doc])
    doc.from_array([SENT_START], flags.astype("uint64"))  # type: ignore[arg-type]


def _project_all(spans: Iterable[Span], doc: Doc) -> list[Span]:
    """Find spans in another tokenisation of their text, widened to whole tokens."""
    found = (
        doc.char_span(
            s.start_char, s.end_char, s.label_, s.kb_id_, alignment_mode="expand", span_id=s.id_
        )
        for s in spans
    )
    return [span for span in found if span]
