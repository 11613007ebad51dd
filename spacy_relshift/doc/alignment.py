"""Carrying annotations from a Doc to another that has the same words, differently laid out."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from itertools import compress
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
    ranges = doc.to_array(["IDX", "LENGTH"]).astype(int).reshape(-1, 2)
    ranges[:, 1] += ranges[:, 0]
    return ranges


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
        self._texts = texts
        self._arguments: dict[tuple[Any, ...], Argument] = {}

    def move(self, span: Span) -> Span | None:
        return next(iter(self.move_all([span])), None)

    def move_all(self, spans: Iterable[Span]) -> list[Span]:
        return self._move_spans([*map(mend_span, spans)])

    def _move_spans(self, spans: Sequence[Span]) -> list[Span]:
        """spans (Sequence[Span]): Of the tokens that the source has now."""
        if not spans:
            return []
        source_starts, source_ends, starts, ends = self._tokens
        firsts = source_ends.searchsorted([span.start for span in spans], "right")
        stops = source_starts.searchsorted([span.end for span in spans])
        is_kept = firsts < stops
        places = starts[firsts[is_kept]].tolist(), ends[stops[is_kept] - 1].tolist()
        return [
            Span(self.target, start, end, span.label, kb_id=span.kb_id, span_id=span.id)
            for span, start, end in zip(compress(spans, is_kept), *places, strict=True)
        ]

    @cached_property
    def _tokens(self) -> ndarray:
        """The columns of the links, as rows, which can be searched without being copied."""
        return numpy.hstack([self.theirs, self.ours]).T.copy()

    def carry_tokens(self) -> None:
        """Carry sentence boundaries, tags, the parse and the tensor."""
        source, target = self.source, self.target
        if not len(self.ours):
            set_column(target, "SENT_START", numpy.where(target.to_array("IDX"), -1, 1))
            return
        firsts = self.theirs[:, 0]
        flags = source.to_array("SENT_START").astype(int)
        sentences = (flags == 1).cumsum()[firsts]
        is_new = sentences > numpy.append(-1, sentences[:-1])
        begins = self._find_begins(is_new)
        owners = numpy.bincount(begins, minlength=len(target))[: len(target)].cumsum() - 1
        origins = firsts[owners]
        if source.has_annotation("SENT_START"):
            new_flags = numpy.where(flags[origins], -1, 0)
            new_flags[begins[is_new]] = 1
            set_column(target, "SENT_START", new_flags)
        if (values := source.to_array(_ATTRS)).any():
            places = numpy.arange(len(target))
            is_linked = (self.ours[owners, 0] <= places) & (places < self.ours[owners, 1])
            target.from_array(_ATTRS, values[origins] * is_linked[:, None])
        orths, norms = source.to_array(["ORTH", "NORM"]).take(origins, axis=0).T
        own_orths, own_norms = target.to_array(["ORTH", "NORM"]).T
        if (differs := (own_orths == orths) & (own_norms != norms)).any():
            set_column(target, "NORM", numpy.where(differs, norms, own_norms))
        if source.has_annotation("DEP"):
            self._carry_parse(owners)
        if source.tensor is None:
            target.tensor = source.tensor
        elif len(source.tensor) == len(source):
            target.tensor = source.tensor[origins]

    def _find_begins(self, is_new: ndarray) -> ndarray:
        """Each link's first token in the target. A sentence takes the markers that open it."""
        begins, gaps = self.ours[:, 0].copy(), numpy.append(0, self.ours[:-1, 1])
        for link in numpy.flatnonzero(is_new & (gaps < begins)).tolist():
            start, stop = max(gaps.item(link) - 1, 0), begins.item(link)
            gap = [self.target[index] for index in range(start, stop)]
            breaks = [token.i for token in gap if token.is_space and token.text.strip(" ")]
            spaces = breaks or [token.i for token in gap if token.is_space or token.whitespace_]
            begins[link] = spaces[-1] + 1 if spaces else stop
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
            entities = {span.start: span for span in self._move_spans(source.ents)}
            self.target.set_ents([*entities.values()], blocked=self._move_spans(blocked))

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
        # A Doc's scores and its relations have the same arguments.
        known = self._arguments
        block["arguments"] = [
            known.get(place := (anchor, *argument))
            or known.setdefault(place, self._move_argument(argument, anchor, moved))
            for argument in value["arguments"]
        ]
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
    def _characters(self) -> list[tuple[Sequence[int], Sequence[int]]]:
        """In each Doc, where each link starts and ends."""
        sides = (find_ranges(self.source), self.theirs), (find_ranges(self.target), self.ours)
        # A memoryview gives Python's own numbers, and only those that are asked for.
        return [(at[:, 0][links[:, 0]].data, at[:, 1][links[:, 1] - 1].data) for at, links in sides]
