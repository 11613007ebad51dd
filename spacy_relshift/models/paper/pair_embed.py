"""The token input that the paper's neural encoders share."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy
from numpy import ndarray
from spacy.attrs import NORM, ORTH, SHAPE, SUFFIX
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ...errors import RelshiftError
from ..batch import EncoderInput, PairBatch
from ..features import find_vectors, find_vocab_with_vectors, hash_rows, read_annotations
from ..passages import Instances, iter_instances, spread
from ..pytorch.wrapper import wrap_module
from .per_pair_networks import MAX_DISTANCE, ROLE_ROWS, TAG_ROWS, PairEmbed, PairTokens

# A run of pairs, the vectors of their passages laid end to end, and the backward pass.
Embedded = tuple[Instances, Floats2d, Callable]

# The columns of `_read_keys`.
_NORM, _NORM_AGAIN, _SUFFIX, _SHAPE, _POS, _TYPE, _ORTH = range(7)


@registry.architectures("spacy-relshift.PairEmbed.v1")
def build_pair_embed(
    *,
    word_width: int = 96,
    feature_width: int = 16,
    embed_size: int = 8000,
    context: int = 50,
    word_dropout: float = 0.1,
    mask_entities: bool = False,
) -> Model[EncoderInput, Iterator[Embedded]]:
    """Build a layer that embeds a sentence once for each of its pairs. A token's vector joins its
    word, POS tag, entity type, distance to the head and distance to the tail.

    word_width (int): The width of a word's vector. Static vectors are projected to it, if the
        pipeline has any when the model is initialized.
    feature_width (int): The width of each of the other four parts.
    embed_size (int): The number of rows that words are hashed into.
    context (int): The most tokens to read on each side of the pair.
    word_dropout (float): The share of words that look unknown in training.
    mask_entities (bool): Hide the words of the two arguments, and leave their role and type.
    """
    if min(word_width, feature_width, embed_size // 8) < 1 or context < 0:
        raise RelshiftError(
            "word_width and feature_width must be positive, embed_size 8+ and context 0+."
        )
    rows = [embed_size // 2, embed_size // 2, embed_size // 4, 256]
    make_module = partial(
        PairEmbed, n_rows=sum(rows), word_width=word_width, feature_width=feature_width
    )
    return Model(
        "pair_embed",
        _forward,
        init=_init,
        layers=[wrap_module(make_module, vectors_width=None)],
        dims={"nO": word_width + 4 * feature_width, "position_width": 2 * feature_width},
        attrs={
            "rows": rows,
            "context": context,
            "word_dropout": word_dropout,
            "mask_entities": mask_entities,
            "annotations": [],
        },
    )


def _init(model: Model, X: EncoderInput | None = None, Y: Any = None) -> None:
    vocab = find_vocab_with_vectors(X)
    width = 0 if vocab is None else vocab.vectors_length
    model.layers[0].set_dim("vectors_width", width, force=True)
    model.layers[0].initialize()
    model.attrs["annotations"] = []


def _forward(model: Model, inputs: EncoderInput, is_train: bool) -> tuple[Any, Callable]:
    batch = PairBatch.from_input(inputs)
    keys = _read_keys(model, batch, is_train)
    runs = (
        (run, *model.layers[0]((_index_tokens(model, batch, keys, run),), is_train))
        for run in iter_instances(batch, context=model.attrs["context"])
    )
    return runs, lambda d_runs: None


def _read_keys(model: Model, batch: PairBatch, is_train: bool) -> ndarray:
    words = batch.token_attrs([NORM, NORM, SUFFIX, SHAPE, ORTH])
    if is_train:
        hidden = numpy.random.random(len(words)) < model.attrs["word_dropout"]
        words[hidden, :_SUFFIX] = numpy.random.randint(2**62, size=(hidden.sum(), 1))
    tags = read_annotations(model, batch, ["POS"], is_train)
    return numpy.column_stack([words[:, :_POS], tags, batch.token_types()[0], words[:, -1]])


def _index_tokens(model: Model, batch: PairBatch, keys: ndarray, run: Instances) -> PairTokens:
    owners, tokens = spread(run.starts, run.stops)
    distinct, places = numpy.unique(tokens, return_inverse=True)
    keys = keys[distinct]
    spans = run.heads[owners], run.tails[owners]
    distances = numpy.column_stack([tokens - tokens.clip(s[:, 0], s[:, 1] - 1) for s in spans])
    inside = distances == 0
    roles = numpy.where(inside, batch.types[run.pairs][owners] + numpy.uint64(1), numpy.uint64(0))

    vectors = vector_rows = None
    if width := model.layers[0].get_dim("vectors_width"):
        vectors, vector_rows = find_vectors(batch.docs[0].vocab, keys[:, _ORTH], width)
    return PairTokens(
        features=hash_rows(keys[:, :_POS], model.attrs["rows"]),
        vectors=vectors,
        vector_rows=vector_rows,
        words=numpy.where(inside.any(axis=1) & model.attrs["mask_entities"], len(distinct), places),
        roles=hash_rows(roles, ROLE_ROWS),
        tags=hash_rows(keys[:, _POS:_ORTH], TAG_ROWS)[places],
        distances=distances.clip(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE,
    )
