"""The default encoder, which reads a sentence once for all of its pairs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy
from numpy import ndarray
from spacy.attrs import NORM, ORTH, PREFIX, SHAPE, SUFFIX
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..errors import RelshiftError
from .batch import EncoderInput, PairBatch, expand_ranges, merge_ranges
from .features import get_vectors_width, hash_rows, look_up_vectors
from .pooling import chunk_pairs, index_pairs
from .pytorch.shared_cnn import SharedCNN, TokenIndex
from .pytorch.wrapper import wrap_module

# The columns of `_read_keys`.
_NORM, _NORM_AGAIN, _SUFFIX, _PREFIX, _SHAPE, _TYPE, _TYPE_AND_PLACE, _ORTH = range(8)


@registry.architectures("spacy-relshift.SharedCNN.v1")
def build_shared_cnn(
    *,
    width: int = 96,
    dilations: Sequence[int] = (1, 2, 4),
    hidden_width: int = 128,
    embed_size: int = 8000,
    word_dropout: float = 0.1,
    entity_dropout: float = 0.3,
    include_static_vectors: bool = False,
) -> Model[EncoderInput, Floats2d]:
    """Build a convolutional encoder that owns its embedding.

    width (int): The width of a token's vector.
    dilations (Sequence[int]): For each layer, how far away the neighbours that it reads are.
    hidden_width (int): The width of a pair's vector.
    embed_size (int): The number of rows that words are hashed into.
    word_dropout (float): The share of words that look unknown in training.
    entity_dropout (float): The same inside arguments, so that context is learned, not names.
    include_static_vectors (bool): Whether to read the pipeline's word vectors too.
    """
    if min(width, hidden_width, embed_size // 8, *dilations) < 1:
        raise RelshiftError("width, hidden_width and dilations must be positive, embed_size 8+.")
    rows = [embed_size // 2, embed_size // 2, embed_size // 4, 128, 256, 128, 256]
    make_module = partial(
        SharedCNN, rows=rows, width=width, depth=len(dilations), hidden_width=hidden_width
    )
    return Model(
        "shared_cnn",
        _forward,
        init=_init,
        layers=[wrap_module(make_module, vectors_width=None)],
        dims={"nO": hidden_width},
        attrs={
            "rows": rows,
            "dilations": list(dilations),
            "word_dropout": word_dropout,
            "entity_dropout": entity_dropout,
            "include_static_vectors": include_static_vectors,
        },
    )


def _init(model: Model, X: EncoderInput | None = None, Y: Any = None) -> None:
    vectors_width = 0
    if model.attrs["include_static_vectors"]:
        if X is None:
            raise RelshiftError("An encoder with static vectors needs sample Docs to initialize.")
        vectors_width = get_vectors_width(X[0][0].vocab)
    model.layers[0].set_dim("vectors_width", vectors_width, force=True)
    model.layers[0].initialize()


def _forward(model: Model, inputs: EncoderInput, is_train: bool) -> tuple[Floats2d, Callable]:
    batch = PairBatch.from_input(inputs)
    output = model.ops.alloc2f(len(batch.pairs), model.get_dim("nO"), zeros=False)
    if not len(batch.pairs):
        return output, lambda d_output: None
    keys = _read_keys(batch)
    if is_train:
        _hide_words(keys, model.attrs["word_dropout"], model.attrs["entity_dropout"])

    callbacks = []
    start = 0
    for pairs in chunk_pairs(batch):
        rows = slice(start, start + len(pairs))
        tokens = _select_tokens(batch, pairs, reach=sum(model.attrs["dilations"]))
        arguments = (
            _index_tokens(model, batch, keys[tokens], tokens),
            index_pairs(batch, pairs, tokens.searchsorted),
        )
        output[rows], callback = model.layers[0](arguments, is_train)
        callbacks.append((rows, callback))
        start = rows.stop

    def backprop(d_output: Floats2d) -> None:
        for rows, callback in callbacks:
            callback(d_output[rows])

    return output, backprop


def _read_keys(batch: PairBatch) -> ndarray:
    words = batch.token_attrs([NORM, SUFFIX, PREFIX, SHAPE, ORTH])
    types, places = batch.token_types()
    return numpy.column_stack([words[:, 0], words[:, :4], types, types + places, words[:, 4]])


def _hide_words(keys: ndarray, word_rate: float, entity_rate: float) -> None:
    # A word that training never saw lands on arbitrary rows, so that is what is imitated.
    rates = numpy.where(keys[:, _TYPE_AND_PLACE] == 0, word_rate, entity_rate)
    hidden = numpy.flatnonzero(numpy.random.random(len(keys)) < rates)
    keys[hidden, :_SUFFIX] = numpy.random.randint(2**62, size=(len(hidden), 1), dtype="uint64")


def _select_tokens(batch: PairBatch, pairs: ndarray, *, reach: int) -> ndarray:
    """The tokens that can affect some pairs. Reading whole sentences would give the same."""
    ends = batch.arguments[pairs].reshape(-1, 4)
    starts, stops = merge_ranges(ends.min(axis=1), ends.max(axis=1))
    starts = numpy.maximum(starts - reach, batch.sentence_bounds[batch.sentence_of(starts)])
    stops = numpy.minimum(stops + reach, batch.sentence_bounds[batch.sentence_of(stops - 1) + 1])
    return expand_ranges(*merge_ranges(starts, stops))


def _index_tokens(model: Model, batch: PairBatch, keys: ndarray, tokens: ndarray) -> TokenIndex:
    n_tokens = len(tokens)
    sentences = batch.sentence_of(tokens)
    dilations = model.attrs["dilations"]
    numbers = numpy.arange(n_tokens)
    windows = numpy.full((len(dilations), n_tokens, 3), n_tokens)
    windows[:, :, 1] = numbers
    for window, step in zip(windows, dilations, strict=True):
        joined = sentences[step:] == sentences[:-step]
        window[step:, 0] = numpy.where(joined, numbers[:-step], n_tokens)
        window[:-step, 2] = numpy.where(joined, numbers[step:], n_tokens)

    vectors = vector_rows = None
    if expected := model.layers[0].get_dim("vectors_width"):
        vocab = batch.docs[0].vocab
        if get_vectors_width(vocab) != expected:
            raise RelshiftError(
                f"This relation model was trained on word vectors of width {expected}, and the "
                f"pipeline's have width {vocab.vectors_length}. Use the same vectors."
            )
        vectors, vector_rows = look_up_vectors(vocab, keys[:, _ORTH])
    features = hash_rows(keys[:, :_ORTH], model.attrs["rows"])
    return TokenIndex(features, windows.reshape(len(dilations), 3 * n_tokens), vectors, vector_rows)
