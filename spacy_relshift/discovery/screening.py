"""Setting aside the pairs that would only make clusters of noise. In real text most pairs of
entities are not related, and a list of names has more pairs than a page of prose."""

import re
from bisect import bisect_left
from collections.abc import Sequence

import numpy
from spacy.tokens import Doc

from ..doc import get_pairs
from ..doc.arguments import SPANS_KEY, collect_arguments
from .clustering import members_of
from .pairs import EntityPair

# Set on NYT and SciERC.
MAX_GAP = 12
# Fewer pairs than this would leave too little to cluster.
_MIN_KEPT = 50
_SEPARATOR = re.compile(r"[,;\u3001\uff0c]?\s*(and|or|und|oder|et|ou|y|e|&)?", re.IGNORECASE)
_MIN_LIST = 4


def find_likely(pairs: Sequence[EntityPair]) -> numpy.ndarray:
    """Mark the pairs that are neighbours and not in one list, and any that a Doc lists."""
    likely = numpy.ones(len(pairs), dtype=bool)
    for members in members_of(numpy.array([pair.doc for pair in pairs])):
        if len(members) < 2 or get_pairs(doc := pairs[members[0]].head.doc) is not None:
            continue
        starts, lists = _find_lists(doc)
        for index in members:
            first, second = sorted(pairs[index][1:3])
            one, other = (
                min(bisect_left(starts, s.start), len(starts) - 1) for s in (first, second)
            )
            # Every item of a list is as near to the list's neighbours.
            neighbours = len({*lists[one : other + 1]}) <= 2
            in_one_list = one != other and lists[one] == lists[other]
            near = neighbours and second.start - first.end <= MAX_GAP
            likely[index] = near and not in_one_list
    return likely if likely.sum() >= _MIN_KEPT else numpy.ones(len(pairs), dtype=bool)


def _find_lists(doc: Doc) -> tuple[list[int], list[int]]:
    """RETURNS (tuple[list[int], list[int]]): Each entity's start, and its list's first item."""
    spans = collect_arguments(doc, SPANS_KEY)
    lists, first, joined = list(range(len(spans))), 0, False
    for index in range(1, len(spans) + 1):
        link = None
        if index < len(spans) and spans[index].label == spans[index - 1].label:
            gap = doc[spans[index - 1].end : max(spans[index].start, spans[index - 1].end)].text
            link = _SEPARATOR.fullmatch(gap) if gap else None
        if link is not None:
            joined |= bool(link[1])
            continue
        # "Athens, Georgia" is no list.
        if joined or index - first >= _MIN_LIST:
            lists[first:index] = [first] * (index - first)
        first, joined = index, False
    return [span.start for span in spans] or [0], lists or [0]


def find_echoes(clusters: numpy.ndarray, sentences: numpy.ndarray) -> numpy.ndarray:
    """Mark the pairs of a sentence that fills half of their cluster, but the first of several."""
    _, firsts, groups, sizes = numpy.unique(
        clusters * (sentences.max() + 1) + sentences,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    totals = numpy.bincount(clusters)[clusters]
    repeats = firsts[groups] != numpy.arange(len(clusters))
    return (2 * sizes[groups] >= totals) & (repeats | (totals == 1))
