"""A batch of candidate pairs as flat arrays: how the built-in encoders read their input."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy
from numpy import ndarray
from spacy.attrs import SENT_START
from spacy.tokens import Doc
from thinc.api import to_numpy
from thinc.types import Ints2d

from ..doc.arguments import get_arguments

EncoderInput = tuple[list[Doc], list[Ints2d]]


@dataclass(eq=False)
class TokenBatch:
    """Docs whose tokens are numbered through the whole batch, one Doc after another."""

    docs: list[Doc]

    @cached_property
    def doc_bounds(self) -> ndarray:
        """(n_docs + 1,) each Doc's first token, then the number of tokens."""
        return numpy.cumsum([0, *map(len, self.docs)])

    @cached_property
    def sentence_bounds(self) -> ndarray:
        """(n_sentences + 1,) each sentence's first token, then the number of tokens."""
        is_start = numpy.append(self.token_attrs([SENT_START])[:, 0] == 1, True)
        is_start[self.doc_bounds] = True
        return numpy.flatnonzero(is_start)

    def sentence_of(self, tokens: ndarray) -> ndarray:
        return self.sentence_bounds.searchsorted(tokens, side="right") - 1

    def token_attrs(self, attrs: list[int]) -> ndarray:
        """(n_tokens, len(attrs)) as `Doc.to_array` gives, but zeros for a Doc that isn't in use."""
        columns = numpy.zeros((self.doc_bounds[-1], len(attrs)), dtype="uint64")
        starts = self.doc_bounds.tolist()
        for doc, start, used in zip(self.docs, starts, self._in_use(), strict=False):
            if used:
                columns[start : start + len(doc)] = doc.to_array([*attrs]).reshape(-1, len(attrs))
        return columns

    def find_attached(self, spaces: ndarray) -> ndarray:
        """(n_tokens,) whether each touches the token before it in its sentence.

        spaces (ndarray): (n_tokens,) whether a token is white space, or is followed by some.
        """
        attached = numpy.roll(spaces, 1) == 0
        attached[self.sentence_bounds[:-1]] = False
        return attached

    def _in_use(self) -> list[int]:
        return numpy.diff(self.doc_bounds).tolist()


@dataclass(eq=False)
class PairBatch(TokenBatch):
    """
    docs (list[Doc]): The Docs, those without pairs too. One with no argument is not read.
    arguments (ndarray): (n_arguments, 2) token starts and ends, distinct and in text order.
    types (ndarray): (n_arguments,) the hash of each one's entity type, after `entity_map`.
    pairs (ndarray): (n_pairs, 2) heads and tails, as indices into `arguments`, Doc by Doc.
    """

    arguments: ndarray
    types: ndarray
    pairs: ndarray

    @cached_property
    def argument_bounds(self) -> ndarray:
        """(n_docs + 1,) each Doc's first argument, then the number of arguments."""
        return self.arguments[:, 0].searchsorted(self.doc_bounds)

    def pair_docs(self) -> ndarray:
        """(n_pairs,) the index of each pair's Doc."""
        return self.argument_bounds.searchsorted(self.pairs[:, 0], side="right") - 1

    def _in_use(self) -> list[int]:
        return numpy.diff(self.argument_bounds).tolist()

    def token_types(self) -> tuple[ndarray, ndarray]:
        """For each token, the innermost argument that holds it.

        RETURNS (tuple[ndarray, ndarray]): Its type, and the token's place in it: 0 outside any,
            1 inside, 2 first, 3 last, 4 alone.
        """
        starts, ends = self.arguments.T
        longest_first = numpy.argsort(starts - ends, kind="stable")
        tokens = expand_ranges(starts[longest_first], ends[longest_first])
        owners = longest_first.repeat((ends - starts)[longest_first])
        types, places = numpy.zeros((2, self.doc_bounds[-1]), dtype="uint64")
        types[tokens] = self.types[owners]
        places[tokens] = 1 + (tokens == starts[owners]) + 2 * (tokens == ends[owners] - 1)
        return types, places

    def to_input(self) -> EncoderInput:
        return self.docs, _Rows(self)

    @classmethod
    def from_input(cls, inputs: EncoderInput) -> "PairBatch":
        """Get the batch behind an encoder's input, or else build it from the Docs' entities."""
        docs, rows = inputs
        if isinstance(rows, _Rows):
            return rows.batch
        types: dict[tuple[int, int], int] = {}
        ends = [numpy.zeros((0, 2), dtype="int64")]
        offset = 0
        for doc, doc_rows in zip(docs, rows, strict=True):
            for span in get_arguments(doc):
                types.setdefault((offset + span.start, offset + span.end), span.label)
            ends.append(to_numpy(doc_rows).reshape(-1, 2) + offset)
            offset += len(doc)
        places = list(map(tuple, numpy.concatenate(ends).tolist()))
        numbers = {place: number for number, place in enumerate(sorted({*types, *places}))}
        return cls(
            docs,
            numpy.array(list(numbers), dtype="int64").reshape(-1, 2),
            numpy.array([types.get(place, 0) for place in numbers], dtype="uint64"),
            numpy.array([numbers[place] for place in places], dtype="int64").reshape(-1, 2),
        )


class _Rows(list):
    """Each Doc's pairs as rows of (head start, head end, tail start, tail end)."""

    def __init__(self, batch: PairBatch) -> None:
        pair_docs = batch.pair_docs()
        rows = batch.arguments[batch.pairs].reshape(-1, 4) - batch.doc_bounds[pair_docs, None]
        rows = rows.astype("int32")
        bounds = pair_docs.searchsorted(numpy.arange(len(batch.docs) + 1)).tolist()
        super().__init__([rows[start:end] for start, end in pairwise(bounds)])
        self.batch = batch


def expand_ranges(starts: ndarray, ends: ndarray) -> ndarray:
    """Join `range(start, end)` for every start and end into one array."""
    lengths = ends - starts
    return numpy.arange(lengths.sum()) + (ends - lengths.cumsum()).repeat(lengths)


def merge_ranges(starts: ndarray, ends: ndarray) -> tuple[ndarray, ndarray]:
    """Merge ranges that overlap. Those that only touch stay apart."""
    order = starts.argsort(kind="stable")
    starts, ends = starts[order], numpy.maximum.accumulate(ends[order])
    breaks = numpy.flatnonzero(starts[1:] >= ends[:-1])
    return numpy.append(starts[:1], starts[breaks + 1]), numpy.append(ends[breaks], ends[-1:])
