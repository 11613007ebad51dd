"""Carrying annotations from a Doc to another that has the same words, differently laid out."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from copy import copy
from functools import cached_property
from operator import is_
from typing import Any

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span, SpanGroup, Token

from .blocks import CANDIDATES, FACTS, PAIRS, RELATIONS
from .groups import mend_span, set_group
from .relation import Argument, Relation

_ATTRS: list[Any] = ["TAG", "POS", "MORPH", "LEMMA"]
# What a Doc holds that has no place in its text.
WHOLE_DOC = ("cats", "sentiment", "user_hooks", "user_token_hooks", "user_span_hooks")
_KINDS = (CANDIDATES, FACTS, PAIRS, RELATIONS)
_NOWHERE: Argument = (-1, -1, "", "", "", "\0")


def find_ranges(doc: Doc) -> ndarray:
    """(n_tokens, 2) where each token starts and ends, in characters."""
    return doc.to_array(["IDX", "LENGTH"]).astype(int).reshape(-1, 2).cumsum(axis=1)


def set_column(doc: Doc, name: str, values: Any) -> None:
    doc.from_array([name], values.astype("uint64"))


class Alignment:
    """Links runs of tokens in two Docs. What is in no link has no counterpart."""

    def __init__(
        self, source: Doc, target: Doc, theirs: ndarray, ours: ndarray, texts: tuple[str, str]
    ) -> None:
        """
        theirs (ndarray), ours (ndarray): (n_links, 2) token starts and ends in each Doc.
        texts (tuple[str, str]): The two Docs' texts, which they are slow to give.
        """
        self.source, self.target, self.theirs, self.ours = source, target, theirs, ours
        self._starts = theirs[:, 1].searchsorted(numpy.arange(len(source) + 1), "right").tolist()
        self._ends = theirs[:, 0].searchsorted(numpy.arange(len(source) + 1)).tolist()
        self._links = ours.tolist()
        self._texts = texts

    def move(self, span: Span) -> Span | None:
        span = mend_span(span)
        first, stop = self._starts[span.start], self._ends[span.end]
        if first >= stop:
            return None
        start, end = self._links[first][0], self._links[stop - 1][1]
        return Span(self.target, start, end, span.label, kb_id=span.kb_id, span_id=span.id)

    def move_all(self, spans: Iterable[Span]) -> list[Span]:
        return [moved for span in spans if (moved := self.move(span)) is not None]

    def carry_tokens(self) -> None:
        """Carry sentence boundaries, tags, the parse and the tensor."""
        source, target = self.source, self.target
        if not self._links:
            set_column(target, "SENT_START", numpy.where(target.to_array("IDX"), -1, 1))
            return
        firsts = self.theirs[:, 0]
        flags = source.to_array("SENT_START").astype(int)
        is_new = numpy.diff((flags == 1).cumsum()[firsts], prepend=-1) > 0
        begins = self._find_begins(is_new)
        owners = numpy.arange(len(begins)).repeat(numpy.diff(begins, append=len(target)))
        new_flags = numpy.where(flags[firsts][owners] == 0, 0, -1)
        new_flags[begins[is_new]] = 1
        if source.has_annotation("SENT_START"):
            set_column(target, "SENT_START", new_flags)
        places = numpy.arange(len(target))
        is_linked = (self.ours[owners, 0] <= places) & (places < self.ours[owners, 1])
        if (values := source.to_array(_ATTRS)).any():
            target.from_array(_ATTRS, values[firsts[owners]] * is_linked[:, None])
        (orths, norms), own = source.to_array(["ORTH", "NORM"])[firsts[owners]].T, target.to_array
        set_column(target, "NORM", numpy.where(own("ORTH") == orths, norms, own("NORM")))
        if source.has_annotation("DEP"):
            self._carry_parse(owners)
        if source.tensor is None:
            target.tensor = source.tensor
        elif len(source.tensor) == len(source):
            target.tensor = source.tensor[firsts[owners]]

    def _find_begins(self, is_new: ndarray) -> ndarray:
        """Each link's first token in the target. A sentence takes the markers that open it."""
        begins, gaps = self.ours[:, 0].copy(), numpy.append(0, self.ours[:-1, 1])
        for link in numpy.flatnonzero(is_new & (gaps < begins)).tolist():
            gap = self.target[max(gaps[link] - 1, 0) : begins[link]]
            breaks = [token.i for token in gap if token.is_space and token.text.strip(" ")]
            spaces = [token.i for token in gap if token.is_space or token.whitespace_]
            begins[link] = (breaks or spaces or [begins[link] - 1])[-1] + 1
        begins[0] = 0
        return begins

    def _carry_parse(self, owners: ndarray) -> None:
        """A link's first token takes its place in the tree, and the others hang from that."""
        offsets, labels = self.source.to_array(["HEAD", "DEP"]).T
        heads = numpy.arange(len(offsets)) + offsets.astype(int)
        links = numpy.full(len(heads), -1)
        links[self.theirs[:, 0]] = numpy.arange(len(self.theirs))
        above = heads[self.theirs[:, 0]]
        above = numpy.where(links[above] < 0, links[heads[above]], links[above])
        above = numpy.where(above < 0, numpy.arange(len(above)), above)
        firsts = self.ours[:, 0]
        new_heads = firsts[owners]
        new_heads[firsts] = firsts[above]
        new_labels = numpy.full(len(owners), self.target.vocab.strings.add("dep"), "uint64")
        new_labels[firsts] = labels[self.theirs[:, 0]]
        new_offsets = (new_heads - numpy.arange(len(owners))).astype("uint64")
        tree: Any = numpy.column_stack([new_offsets, new_labels])
        self.target.from_array(["HEAD", "DEP"], tree)

    def carry_entities(self) -> None:
        source = self.source
        if len(source) and source.has_annotation("ENT_IOB"):
            marks, types = source.to_array(["ENT_IOB", "ENT_TYPE"]).T
            blocked = [source[i : i + 1] for i in numpy.flatnonzero((marks == 3) & (types == 0))]
            entities = {span.start: span for span in self.move_all(source.ents)}
            self.target.set_ents([*entities.values()], blocked=self.move_all(blocked))

    def carry_groups(self, names: Iterable[str]) -> None:
        for name in names:
            set_group(self.target, name, self.move_all(self.source.spans[name]))
            self.target.spans[name].attrs = self.source.spans[name].attrs

    def carry_the_rest(self) -> None:
        for name in WHOLE_DOC:
            setattr(self.target, name, getattr(self.source, name))

    def repoint_data(self) -> None:
        """Have the values in the target's `user_data` point into it, and not into the source."""
        for key, value in self.target.user_data.items():
            if not (type(key) is tuple and len(key) == 4 and key[1] in _KINDS):
                self.target.user_data[key] = self._move_value(value)

    def _move_value(self, value: Any) -> Any:
        """What holds nothing of the source stays as it is. What has no counterpart becomes None."""
        if isinstance(value, Token | Span | SpanGroup) and value.doc is not self.source:
            return value
        if isinstance(value, Span):
            return self.move(value)
        if isinstance(value, Token):
            span = self.move(self.source[value.i : value.i + 1])
            return span and span[0]
        if isinstance(value, SpanGroup):
            spans = self.move_all(value)
            return SpanGroup(self.target, name=value.name, attrs=value.attrs, spans=spans)
        if isinstance(value, Relation) and value.head.doc is self.source:
            ends: list[Any] = [self.move(value.head), self.move(value.tail)]
            rest = [value.label, value.score, value.scores]
            return Relation(*ends, *rest) if all(ends) else None
        if isinstance(value, dict | list | tuple | set):
            return self._move_items(value)
        return self.target if value is self.source else value

    def _move_items(self, value: Any) -> Any:
        old = [*(value.items() if isinstance(value, dict) else value)]
        new = [self._move_value(item) for item in old]
        if all(map(is_, old, new)):
            return value
        if isinstance(value, dict):
            (value := copy(value)).clear()
            value.update(dict(new))
            return value
        return getattr(value, "_make", type(value))(new)

    def move_data(self, key: Any, value: Any) -> tuple[Any, Any]:
        """Move an item of `user_data`: a block, or the value of a token's or a span's extension."""
        if not (type(key) is tuple and len(key) == 4 and key[0] == "._." and key[2] is not None):
            return key, value
        if key[1] not in _KINDS:
            end = None if key[3] is None else self._move_end(key[3])
            return (*key[:2], self._move_start(key[2]), end), value
        anchor, block = key[2], dict(value)
        moved = self._move_start(anchor) if anchor > 0 else anchor
        block["arguments"] = [self._move_argument(x, anchor, moved) for x in value["arguments"]]
        length = len(block["text"]) if "text" in block else block.get("length", 0)
        beyond = anchor + length - len(self._texts[0])
        end = self._move_end(anchor + length) if beyond < 0 else len(self._texts[1]) + beyond
        if "length" in block:
            block["length"] = end - moved
        elif "text" in block:
            block["text"] = block["text"][: max(-moved, 0)] + self._texts[1][max(moved, 0) : end]
        return (*key[:2], moved, moved + block["checksum"]), block

    def _move_argument(self, argument: Argument, anchor: int, new_anchor: int) -> Argument:
        start, end, label, kb_id, span_id, text = argument
        first, stop = self._move_start(anchor + start), self._move_end(anchor + end)
        is_there = anchor + start >= 0 and self._texts[0].startswith(text, anchor + start)
        if first >= stop or not is_there:
            return _NOWHERE
        text = self._texts[1][first:stop]
        return first - new_anchor, stop - new_anchor, label, kb_id, span_id, text

    def _move_start(self, place: int) -> int:
        (_, ends), (starts, _) = self._characters
        link = bisect_right(ends, place)
        return starts[link] if link < len(starts) else len(self._texts[1])

    def _move_end(self, place: int) -> int:
        (starts, _), (_, ends) = self._characters
        return ends[link - 1] if (link := bisect_left(starts, place)) else 0

    @cached_property
    def _characters(self) -> list[tuple[list[int], list[int]]]:
        """In each Doc, where each link starts and ends."""
        sides = (find_ranges(self.source), self.theirs), (find_ranges(self.target), self.ours)
        return [
            (at[links[:, 0], 0].tolist(), at[links[:, 1] - 1, 1].tolist()) for at, links in sides
        ]
