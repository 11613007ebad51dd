"""A clean Doc that stands in for the user's own, and the way back."""

from collections.abc import Callable
from typing import Any

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span

from ..doc.alignment import Alignment, find_ranges
from ..doc.arguments import get_arguments, get_pairs
from ..doc.groups import mend_group
from ..internals import replace_tokens
from ..markup.text import Draft


def list_given(doc: Doc) -> list[Span]:
    """The spans that a Doc came with, and whose edges must stay where they are."""
    return [*get_arguments(doc), *(span for pair in get_pairs(doc) or () for span in pair)]


def make_view(
    doc: Doc, text: str, draft: Draft, tokenize: Callable[[str], Doc]
) -> tuple[Doc, "View"]:
    """Make a Doc of a draft's text, with the annotations of the Doc that it was made from. A token
    of that Doc which holds both a word and a marker, such as "Denver.[1", is split in place."""
    clean = _tokenize(doc, draft, tokenize)
    return clean, View(doc, text, clean, draft)


class View:
    """Gives a clean Doc the annotations of the user's, and later gives back what has changed.

    put_in (set[int]): Where the clean Doc's tokens start that the user's lacks, such as a
        heading's full stop.
    """

    def __init__(self, doc: Doc, text: str, clean: Doc, draft: Draft) -> None:
        self.doc, self._draft = doc, draft
        self._texts = text, draft.text.replace("\n", " ")
        self._link(clean)
        inward = Alignment(doc, clean, self._theirs, self._ours, self._texts)
        inward.carry_tokens()
        inward.carry_entities()
        inward.carry_groups(doc.spans)
        inward.carry_the_rest()
        self._groups = {name: _describe(group) for name, group in clean.spans.items()}
        self._keys: dict[Any, Any] = {}
        for key, value in doc.user_data.items():
            self._keys[key], moved = inward.move_data(key, value)
            clean.user_data[self._keys[key]] = moved
        self._data = dict(clean.user_data)

    def _link(self, clean: Doc, merged: ndarray | None = None) -> None:
        """Link each of the clean Doc's tokens to the user's, which are cut to fit.

        merged (ndarray | None): Marks the tokens that are to be one in the user's Doc too.
        """
        self._ranges = find_ranges(clean)
        starts, ends = self._ranges.T
        starts_there, ends_there = self._draft.starts[starts], self._draft.ends[ends - 1]
        # What was put in, such as a full stop, has no place in the user's text.
        has_place = starts_there < ends_there
        self.put_in = set(starts[~has_place].tolist())
        linked = numpy.flatnonzero(has_place)
        places = numpy.column_stack([starts_there[linked], ends_there[linked]])
        ranges = _split_tokens(self.doc, self._texts[0], places.ravel())
        if merged is not None:
            ranges = _merge_tokens(self.doc, _find_tokens(ranges, places[merged[linked]]))
        self._theirs = _find_tokens(ranges, places)
        self._ours = numpy.column_stack([linked, linked + 1])

    def align(self, clean: Doc) -> Alignment:
        """The way from the clean Doc to the user's, which gets any merge or split of its tokens."""
        if not numpy.array_equal(ranges := find_ranges(clean), self._ranges):
            find_start = self._ranges[:, 0].searchsorted
            self._link(clean, merged=find_start(ranges[:, 0], "right") < find_start(ranges[:, 1]))
            for doc in (self.doc, clean):
                for name in doc.spans:
                    mend_group(doc, name)
        return Alignment(clean, self.doc, self._ours, self._theirs, self._texts[::-1])

    def restore(self, clean: Doc) -> Doc:
        doc, outward = self.doc, self.align(clean)
        outward.carry_tokens()
        outward.carry_entities()
        for name in self._groups.keys() - clean.spans.keys():
            del doc.spans[name]
        known, groups = self._groups, clean.spans.items()
        outward.carry_groups(n for n, new in groups if n not in known or known[n] != _describe(new))
        outward.carry_the_rest()
        same = {k for k, v in clean.user_data.items() if k in self._data and self._data[k] is v}
        for key, moved in self._keys.items():
            if moved not in same:
                del doc.user_data[key]
        changed = (item for item in clean.user_data.items() if item[0] not in same)
        doc.user_data.update(outward.move_data(*item) for item in changed)
        outward.repoint_data()
        return doc


def _describe(spans: Any) -> list[tuple[int, ...]]:
    return [(span.start_char, span.end_char, span.label, span.kb_id, span.id) for span in spans]


def _find_tokens(ranges: ndarray, places: ndarray) -> ndarray:
    """Turn (n, 2) ranges of characters into the ranges of tokens that they touch."""
    starts, ends = ranges.T
    firsts, stops = ends.searchsorted(places[:, 0], "right"), starts.searchsorted(places[:, 1])
    return numpy.column_stack([firsts, stops])


def _tokenize(doc: Doc, draft: Draft, tokenize: Callable[[str], Doc]) -> Doc:
    """Keep the Doc's tokens, except in the words that a marker was taken from."""
    text = draft.text.replace("\n", " ")
    is_space = numpy.frombuffer(text.encode("utf-32-le", "replace"), "uint32") == ord(" ")
    is_put_in = draft.starts == draft.ends
    cuts = _is_among(draft.starts, doc.to_array("IDX"))
    if draft.marks:
        words = is_space.cumsum()
        marked = _is_among(draft.starts, draft.marks) | _is_among(draft.ends, draft.marks)
        is_touched = _is_among(words, words[marked & ~is_space & ~is_put_in])
        cuts[is_touched] = False
        places = numpy.flatnonzero(is_touched)
        found = tokenize("".join([text[place] for place in places.tolist()]))
        cuts[places[found.to_array("IDX").astype(int)]] = True
    if edges := [edge for span in list_given(doc) for edge in (span.start_char, span.end_char)]:
        cuts |= _is_among(draft.starts, edges)
    cuts |= is_put_in
    cuts[:1] = True
    starts = numpy.flatnonzero(cuts & ~is_space)
    stops = numpy.append(starts, len(text))[1:]
    spaces = is_space[stops - 1]
    ranges = zip(starts.tolist(), (stops - spaces).tolist(), strict=True)
    return Doc(doc.vocab, [text[start:end] for start, end in ranges], spaces.tolist())


def _is_among(places: ndarray, wanted: Any) -> ndarray:
    """`numpy.isin` for places in a text, which need no sorting."""
    wanted = numpy.asarray(wanted, dtype=int)
    table = numpy.zeros(max(places.max(initial=0), wanted.max(initial=0)) + 1, dtype=bool)
    table[wanted] = True
    return table[places]


def _merge_tokens(doc: Doc, runs: ndarray) -> ndarray:
    """RETURNS (ndarray): The ranges of the tokens that the Doc then has."""
    with doc.retokenize() as retokenizer:
        for first, stop in runs.tolist():
            retokenizer.merge(doc[first:stop])
    return find_ranges(doc)


def _split_tokens(doc: Doc, text: str, cuts: ndarray) -> ndarray:
    """RETURNS (ndarray): The ranges of the tokens that the Doc then has."""
    ranges = find_ranges(doc)
    owners = ranges[:, 0].searchsorted(cuts, "right") - 1
    inner = cuts[(ranges[:, 0][owners] < cuts) & (cuts < ranges[:, 1][owners])]
    if not len(inner):
        return ranges
    starts = numpy.union1d(ranges[:, 0], inner)
    firsts = starts.searchsorted(ranges[:, 0])
    stops = numpy.append(firsts[1:], len(starts))
    ends, spaces = numpy.append(starts[1:], 0), numpy.zeros(len(starts), dtype=bool)
    ends[stops - 1], spaces[stops - 1] = ranges[:, 1], doc.to_array("SPACY")
    words = [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    old = replace_tokens(doc, words, spaces.tolist())
    tokens = numpy.arange(len(old))
    links = numpy.column_stack([tokens, tokens + 1]), numpy.column_stack([firsts, stops])
    same = Alignment(old, doc, *links, (text, text))
    same.carry_tokens()
    same.carry_entities()
    same.carry_groups(old.spans)
    return find_ranges(doc)
