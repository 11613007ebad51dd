"""The sparse features that the paper's three feature models share."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.attrs import LOWER, ORTH
from spacy.strings import get_string_id
from spacy.symbols import ADP, NOUN, PROPN, VERB
from spacy.util import registry
from thinc.api import Model, to_numpy
from thinc.types import Ragged

from ...errors import RelshiftError
from ..batch import EncoderInput, PairBatch
from ..features import find_vectors, find_vocab_with_vectors, hash_rows, read_annotations
from ..passages import Instances, iter_instances, spread
from . import clusters

# Saved weights depend on this, and on the order in which `_list_features` yields.
_MIXER = numpy.uint64(0xD6E8FEB86659FD93)
_CLUSTER_BITS = (4, 6, clusters.DEPTH)


class _Tokens(NamedTuple):
    """A value for each token of the batch. A tag or cluster of 0 is unknown."""

    words: ndarray
    tags: ndarray
    clusters: ndarray


@registry.architectures("spacy-relshift.PairFeatures.v1")
def build_pair_features(
    *, rows: int = 100_000, window: int = 3, dropout: float = 0.0, mask_entities: bool = False
) -> Model[EncoderInput, Iterator[Ragged]]:
    """Build a layer that lists each pair's binary features, a run of pairs at a time.

    rows (int): The number of rows that features are hashed into.
    window (int): How many words are read before and after each argument.
    dropout (float): The share of features that are left out in training.
    mask_entities (bool): Leave out the features that read the two arguments' own words.
    """
    if rows < 1 or window < 0 or not 0 <= dropout < 1:
        raise RelshiftError("rows must be positive, window 0+, and dropout from 0 to below 1.")
    return Model(
        "pair_features",
        _forward,
        init=_init,
        dims={"nV": rows},
        params={"tree": None},
        attrs={
            "window": window,
            "dropout": dropout,
            "mask_entities": mask_entities,
            "annotations": [],
        },
    )


def _init(model: Model, X: EncoderInput | None = None, Y: Any = None) -> None:
    model.attrs["annotations"] = []
    if (vocab := find_vocab_with_vectors(X)) is not None:
        tree = clusters.fit_tree(to_numpy(vocab.vectors.data))
        model.set_param("tree", model.ops.xp.asarray(tree))


def _forward(model: Model, inputs: EncoderInput, is_train: bool) -> tuple[Any, Callable]:
    batch = PairBatch.from_input(inputs)
    return _iter_runs(model, batch, is_train), lambda d_runs: None


def _iter_runs(model: Model, batch: PairBatch, is_train: bool) -> Iterator[Ragged]:
    if not len(batch.pairs):
        return
    tokens = _read_tokens(model, batch, is_train)
    n_rows = model.get_dim("nV")
    for run in iter_instances(batch, context=model.attrs["window"]):
        found = []
        for kind, (owners, *parts) in enumerate(_list_features(model, batch, tokens, run)):
            keys = numpy.full(len(owners), kind + 1, dtype="uint64")
            for part in parts:
                keys = (keys * _MIXER ^ keys >> numpy.uint64(29)) + part.astype("uint64")
            found.append(owners * n_rows + hash_rows(keys[:, None], [n_rows])[:, 0])
        cells = numpy.sort(numpy.concatenate(found))
        owners, rows = numpy.divmod(cells[numpy.diff(cells, prepend=-1) > 0], n_rows)
        if is_train and model.attrs["dropout"]:
            kept = numpy.random.random(len(rows)) >= model.attrs["dropout"]
            owners, rows = owners[kept], rows[kept]
        lengths = numpy.bincount(owners, minlength=len(run.pairs))
        yield Ragged(*(model.ops.xp.asarray(array, "int32") for array in (rows, lengths)))


def _read_tokens(model: Model, batch: PairBatch, is_train: bool) -> _Tokens:
    words, forms = batch.token_attrs([LOWER, ORTH]).T.copy()
    tags, lemmas = read_annotations(model, batch, ["POS", "LEMMA"], is_train).T
    numpy.copyto(words, lemmas, where=numpy.isin(tags, [NOUN, VERB]) & (lemmas != 0))
    paths = numpy.zeros_like(words)
    if model.has_param("tree"):
        tree = to_numpy(model.get_param("tree"))
        vectors, rows = find_vectors(batch.docs[0].vocab, forms, tree.shape[1] - 1)
        paths = clusters.find_paths(tree, vectors)[rows]
    return _Tokens(words, tags, paths)


def _list_features(
    model: Model, batch: PairBatch, tokens: _Tokens, run: Instances
) -> Iterator[tuple[ndarray, ...]]:
    """YIELDS (tuple[ndarray, ...]): For each kind of feature, the pair that each one belongs to,
    then the values that it joins. All that reads the context is joined with the pair's order,
    for a pair and its reverse have the same context."""
    words, backward = tokens.words, run.backward
    first, second = run.in_text_order()
    every = numpy.arange(len(backward))
    gap = numpy.maximum(second[:, 0] - first[:, 1], 0)
    yield every, backward
    yield every, backward, gap
    yield every, backward, numpy.abs(run.pairs[:, 0] - run.pairs[:, 1]) - 1
    filled = numpy.flatnonzero(gap)
    opening, closing = words[first[filled, 1]], words[second[filled, 0] - 1]
    yield filled, backward[filled], opening
    yield filled, backward[filled], closing
    only_in = filled[(gap[filled] == 1) & (opening == get_string_id("in"))]
    yield only_in, backward[only_in]

    owners, between = spread(first[:, 1], second[:, 0])
    yield owners, backward[owners], words[between]
    tagged = tokens.tags[between] != 0
    yield owners[tagged], backward[owners[tagged]], tokens.tags[between[tagged]]
    yield from _list_clusters(tokens, owners, between, backward)

    window = model.attrs["window"]
    for argument, spans in enumerate((run.heads, run.tails)):
        yield every, batch.types[run.pairs[:, argument]]
        starts, stops = spans.T
        left = numpy.maximum(starts - window, run.starts), starts
        right = stops, numpy.minimum(stops + window, run.stops)
        for low, high in (left, right):
            owners, places = spread(low, high)
            yield owners, backward[owners], words[places]
            owners, places = spread(low, high - 1)
            yield owners, backward[owners], words[places], words[places + 1]
        if not model.attrs["mask_entities"]:
            owners, places = spread(starts, stops)
            yield owners, words[places]
            yield from _list_clusters(tokens, owners, places, numpy.zeros_like(backward))
            yield every, words[_find_head_words(tokens, owners, places, stops)]
            owners, places = spread(starts, stops - 1)
            yield owners, words[places], words[places + 1]


def _list_clusters(
    tokens: _Tokens, owners: ndarray, places: ndarray, order: ndarray
) -> Iterator[tuple[ndarray, ...]]:
    known = tokens.clusters[places] != 0
    owners, paths = owners[known], tokens.clusters[places[known]]
    for bits in _CLUSTER_BITS:
        yield owners, order[owners], paths >> numpy.uint64(clusters.DEPTH - bits)


def _find_head_words(tokens: _Tokens, owners: ndarray, places: ndarray, stops: ndarray) -> ndarray:
    """In each argument, the last noun before any preposition or comma, else the last token."""
    tags = tokens.tags[places]
    breaks = (tags == ADP) | (tokens.words[places] == get_string_id(","))
    limits = stops.copy()
    numpy.minimum.at(limits, owners[breaks], places[breaks])
    nouns = numpy.isin(tags, [NOUN, PROPN]) & (places < limits[owners])
    found = numpy.full(len(stops), -1)
    numpy.maximum.at(found, owners[nouns], places[nouns])
    return numpy.where(found < 0, stops - 1, found)
