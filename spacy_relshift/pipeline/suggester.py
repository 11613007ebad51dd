"""Which pairs of spans are worth scoring."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy
from numpy import ndarray
from spacy.strings import get_string_id
from spacy.tokens import Doc, Span
from spacy.util import registry

from ..doc.arguments import SPANS_KEY, collect_arguments
from ..errors import RelshiftError
from ..models.batch import PairBatch, expand_ranges

Suggester = Callable[[Doc], Iterable[tuple[Span, Span]]]
TypePairs = Collection[Sequence[str]]

MAX_PAIRS_PER_DOC = 2_000_000


@runtime_checkable
class BatchSuggester(Protocol):
    """A suggester that can also find a whole batch's pairs at once, as PairSuggester does."""

    def suggest(
        self, batch: PairBatch, *, skip: Sequence[int] = (), learned: TypePairs | None = None
    ) -> ndarray: ...


@dataclass(kw_only=True, eq=False)
class PairSuggester:
    """Suggests both orders of every two arguments that are near enough to each other.

    spans_key (str): The span group that holds the arguments. Without it, they are `doc.ents`.
    sentence_window (int): How many sentence boundaries may lie between two arguments.
    max_distance (int | None): How many tokens may.
    type_pairs (list | None): The `[head type, tail type]` pairs to keep, or None for all.
    learn_type_pairs (bool): Keep the type pairs that are related in the training data.
    """

    spans_key: str = SPANS_KEY
    sentence_window: int = 0
    max_distance: int | None = 100
    type_pairs: list[list[str]] | None = None
    learn_type_pairs: bool = False

    def __post_init__(self) -> None:
        for name in ("sentence_window", "max_distance"):
            if (value := getattr(self, name)) is not None and value < 0:
                raise RelshiftError(f"The suggester's {name} can't be negative, got {value}.")
        if any(isinstance(pair, str) or len(pair) != 2 for pair in self.type_pairs or ()):
            raise RelshiftError(
                f'type_pairs lists [head type, tail type] pairs, as in [["PERSON", "ORG"]]. '
                f"Got {self.type_pairs!r}."
            )

    def __call__(self, doc: Doc) -> list[tuple[Span, Span]]:
        spans = collect_arguments(doc, self.spans_key)
        offsets = numpy.array([(span.start, span.end) for span in spans], dtype="int64")
        types = numpy.array([span.label for span in spans], dtype="uint64")
        batch = PairBatch([doc], offsets.reshape(-1, 2), types, numpy.zeros((0, 2), dtype="int64"))
        return [(spans[head], spans[tail]) for head, tail in self.suggest(batch).tolist()]

    def suggest(
        self, batch: PairBatch, *, skip: Sequence[int] = (), learned: TypePairs | None = None
    ) -> ndarray:
        """Find the pairs of a whole batch at once.

        batch (PairBatch): Its `pairs` are not read.
        skip (Sequence[int]): The Docs to leave out.
        learned (Collection | None): The type pairs that training has seen related.
        RETURNS (ndarray): (n_pairs, 2) indices into `batch.arguments`, in no order.
        """
        starts, ends = batch.arguments.T
        firsts = numpy.arange(len(starts))
        docs = batch.argument_bounds.searchsorted(firsts, side="right") - 1
        bounds = batch.sentence_bounds
        window = min(self.sentence_window, len(bounds))
        limits = bounds[numpy.minimum(batch.sentence_of(ends - 1) + window + 1, len(bounds) - 1)]
        limits = numpy.minimum(limits, batch.doc_bounds[docs + 1])
        if self.max_distance is not None:
            limits = numpy.minimum(limits, ends + min(self.max_distance, bounds[-1]) + 1)
        stops = starts.searchsorted(limits)
        if skip:
            stops = numpy.where(numpy.isin(docs, skip), firsts + 1, stops)

        counts = stops - firsts - 1
        if (most := 2 * numpy.bincount(docs, counts).max(initial=0)) > MAX_PAIRS_PER_DOC:
            raise RelshiftError(
                f"A Doc has {most:,.0f} candidate pairs, and the limit is {MAX_PAIRS_PER_DOC:,}. "
                "Split the text, add a sentence splitter, or lower the suggester's max_distance."
            )
        forward = numpy.column_stack([firsts.repeat(counts), expand_ranges(firsts + 1, stops)])
        pairs = numpy.concatenate([forward, forward[:, ::-1]])
        allowed: TypePairs | None = self.type_pairs
        if self.learn_type_pairs and learned is not None:
            allowed = [*(allowed or ()), *learned]
        return pairs if allowed is None else pairs[_has_types(batch, pairs, allowed)]


def _has_types(batch: PairBatch, pairs: ndarray, allowed: TypePairs) -> ndarray:
    distinct, types = numpy.unique(batch.types, return_inverse=True)
    numbers = {key: number for number, key in enumerate(distinct.tolist())}
    # The last row and column take the types that the batch lacks.
    table = numpy.zeros((len(numbers) + 1, len(numbers) + 1), dtype=bool)
    for head, tail in allowed:
        table[numbers.get(get_string_id(head), -1), numbers.get(get_string_id(tail), -1)] = True
    return table[types[pairs[:, 0]], types[pairs[:, 1]]]


build_pair_suggester = registry.misc("spacy-relshift.PairSuggester.v1")(PairSuggester)
