"""The model that scores pairs of entities, each from all of its pairs of mentions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy
from numpy import ndarray
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from .batch import EncoderInput, PairBatch, expand_ranges
from .chunks import join_chunks
from .features import hash_rows
from .joint import join_heads
from .pooling import TYPE_ROWS, find_places, lay_out
from .pytorch.fact_pooler import N_VALUES, FactIndex, FactPooler, MentionReader
from .pytorch.wrapper import wrap_module

_PAIRS_AT_ONCE = 8192
# Saved weights depend on these.
_MAX_GAP = 30
DISTANCES = numpy.array([0, 1, 2, 3, 5, 8, 12, 18, 27, 40, 64, 100, 160, 256])
_COUNTS = numpy.array([1, 2, 3, 4, 5, 7, 10, 15, 25])


@dataclass(eq=False)
class FactBatch(PairBatch):
    """A PairBatch whose pairs stand for pairs of entities. A mention with two ids is two arguments.

    entities (ndarray): (n_arguments,) numbers each one's entity through the batch.
    mention_pairs (ndarray): (n, 2) arguments, pair of entities by pair of entities.
    bounds (ndarray): (n_pairs + 1,) each pair's first row of those, then their number.
    """

    entities: ndarray
    mention_pairs: ndarray
    bounds: ndarray

    @classmethod
    def of(cls, batch: PairBatch) -> "FactBatch":
        """Unless a batch has entities, each of its mentions is one."""
        if isinstance(batch, FactBatch):
            return batch
        entities, bounds = numpy.arange(len(batch.arguments)), numpy.arange(len(batch.pairs) + 1)
        fields = batch.docs, batch.arguments, batch.types, batch.pairs
        return cls(*fields, entities, batch.pairs, bounds)

    def take_apart(self, rows: ndarray) -> "FactBatch":
        """A batch in which some rows of `mention_pairs` stand alone."""
        chosen = self.mention_pairs[rows]
        return replace(self, pairs=chosen, mention_pairs=chosen, bounds=numpy.arange(len(rows) + 1))

    @cached_property
    def argument_features(self) -> ndarray:
        """(n_arguments, 8) where each stands, and how prominent its entity is among its type."""
        starts, entities = self.arguments[:, 0], self.entities
        docs = self.doc_bounds.searchsorted(starts, side="right") - 1
        sentences = self.sentence_of(starts)
        from_start = sentences - self.sentence_of(self.doc_bounds[docs])
        from_end = self.sentence_of(self.doc_bounds[docs + 1] - 1) - sentences
        _, firsts, counts = numpy.unique(entities, return_index=True, return_counts=True)
        keys = numpy.column_stack([docs[firsts].astype("uint64"), self.types[firsts]])
        groups = numpy.unique(keys, axis=0, return_inverse=True)[1].ravel()
        order = numpy.lexsort((firsts, -counts, groups))
        ranks = order.argsort() - groups[order].searchsorted(groups)
        nearest_end = numpy.full(len(counts), N_VALUES)
        numpy.minimum.at(nearest_end, entities, from_end)
        by_entity = [
            _COUNTS.searchsorted(counts),
            ranks.clip(max=4),
            (6 * counts / numpy.bincount(groups, counts)[groups]).astype("int64"),
            _COUNTS.searchsorted(numpy.bincount(groups)[groups]),
            from_start[firsts].clip(max=4),
            nearest_end.clip(max=3),
        ]
        own = [from_start.clip(max=3), from_end.clip(max=3)]
        return to_rows([*own, *(column[entities] for column in by_entity)])


@registry.architectures("spacy-relshift.FactModel.v1")
def build_fact_model(
    tok2vec: Model,
    classifier: Model,
    *,
    width: int = 96,
    dilations: Sequence[int] = (1, 2),
    hidden_width: int = 128,
) -> Model[EncoderInput, Floats2d]:
    """Build the model of a `fact_extractor`. The settings are those of a JointModel."""
    shape: dict[str, Any] = {"dilations": list(dilations)}
    layers = [
        wrap_module(partial(MentionReader, width=width, **shape), token_width=None),
        wrap_module(partial(FactPooler, width, hidden_width)),
    ]
    head: Model = Model(
        "fact_head", _forward, layers=layers, dims={"nO": hidden_width}, attrs=shape
    )
    return join_heads(tok2vec, head, classifier, width, *dilations)


def _forward(model: Model, inputs: tuple[Any, FactBatch], is_train: bool) -> tuple[Any, Callable]:
    tokens, batch = inputs
    if not len(batch.pairs):
        return model.ops.alloc2f(0, model.get_dim("nO")), lambda _: model.ops.alloc2f(*tokens.shape)
    reader, pooler = model.layers
    types, roles = batch.token_types()
    rows = hash_rows(numpy.column_stack([types, types + roles]), TYPE_ROWS)
    every = numpy.arange(len(tokens))
    places = find_places(batch, every, model.attrs["dilations"])
    sequence = lay_out(every, places, model.attrs["dilations"])
    states, backprop_states = reader((tokens, rows, sequence, places), is_train)

    cuts = numpy.flatnonzero(numpy.diff(batch.bounds[:-1] // _PAIRS_AT_ONCE, prepend=-1))
    indices = (
        _index(batch, batch.bounds[a : b + 1]) for a, b in pairwise([*cuts, len(batch.pairs)])
    )
    runs = (pooler((states, index), is_train) for index in indices)
    output, backprop_runs = join_chunks(model, len(batch.pairs), runs, is_train)
    return output, lambda d_output: backprop_states(sum(d[0] for d in backprop_runs(d_output)))[0]


def _index(batch: FactBatch, bounds: ndarray) -> FactIndex:
    heads, tails = batch.mention_pairs[bounds[0] : bounds[-1]].T
    owners = numpy.arange(len(bounds) - 1).repeat(numpy.diff(bounds))
    starts, ends = batch.arguments.T
    firsts, seconds = numpy.minimum(heads, tails), numpy.maximum(heads, tails)
    backward = heads > tails
    distances = numpy.maximum(starts[seconds] - ends[firsts], 0)
    gaps = distances * (distances <= _MAX_GAP)
    sentences = batch.sentence_of(starts)
    apart = sentences[seconds] - sentences[firsts]
    type_pairs = (batch.types[heads] * numpy.uint64(3) + batch.types[tails])[:, None]
    features = [
        2 * DISTANCES.searchsorted(distances) + backward,
        2 * apart.clip(max=5) + backward,
        2 * (seconds - firsts).clip(max=7) + backward,
        _COUNTS.searchsorted(numpy.bincount(owners, apart == 0), side="right")[owners],
        hash_rows(type_pairs, [N_VALUES])[:, 0],
    ]
    return FactIndex(
        argument_tokens=expand_ranges(starts, ends),
        argument_offsets=(ends - starts).cumsum() - (ends - starts),
        argument_sentences=sentences,
        argument_entities=batch.entities,
        argument_features=batch.argument_features,
        sentence_starts=batch.sentence_bounds[:-1],
        heads=heads,
        tails=tails,
        backward=backward.astype("int64"),
        gap_tokens=expand_ranges(ends[firsts], ends[firsts] + gaps),
        gap_offsets=gaps.cumsum() - gaps,
        features=to_rows(features),
        owners=owners,
    )


def to_rows(columns: Sequence[ndarray]) -> ndarray:
    return numpy.column_stack(columns).astype("int64") + N_VALUES * numpy.arange(len(columns))
