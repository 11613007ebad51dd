"""A pure Thinc encoder over any `tok2vec` layer, or a listener to a shared one."""

from collections.abc import Callable
from typing import Any

import numpy
from spacy.pipeline.tok2vec import Tok2VecListener
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Embed, Model, Ops, Relu
from thinc.types import Floats2d

from ..errors import RelshiftError
from .batch import EncoderInput, PairBatch
from .chunks import join_chunks
from .pooling import PAIR_FEATURE_ROWS, TYPE_ROWS, PairIndex, chunk_pairs, index_pairs
from .transformer.loading import load_transformers, lock_transformers

_FEATURE_WIDTH = 16
_N_FEATURES = 7
_N_POOLED = 5


@registry.architectures("spacy-relshift.Tok2VecEncoder.v1")
def build_tok2vec_encoder(
    tok2vec: Model[list[Doc], list[Floats2d]], *, hidden_width: int = 128
) -> Model[EncoderInput, Floats2d]:
    """Build an encoder that pools a layer's token vectors into `hidden_width` values a pair."""
    lock_transformers(tok2vec)
    embed: Model = Embed(_FEATURE_WIDTH, PAIR_FEATURE_ROWS + sum(TYPE_ROWS))
    return Model(
        "tok2vec_encoder",
        _forward,
        init=_init,
        layers=[tok2vec, embed, Relu(hidden_width, dropout=0.0)],
        refs={"tok2vec": tok2vec},
        dims={"nO": hidden_width},
    )


def _init(model: Model, X: EncoderInput | None = None, Y: Any = None) -> None:
    tok2vec, embed, hidden = model.layers
    load_transformers(tok2vec)
    tok2vec.initialize(X=None if X is None else X[0])
    embed.initialize()
    width = _N_POOLED * tok2vec.get_dim("nO") + _N_FEATURES * _FEATURE_WIDTH
    hidden.initialize(X=model.ops.alloc2f(1, width))


def _forward(model: Model, inputs: EncoderInput, is_train: bool) -> tuple[Floats2d, Callable]:
    batch = PairBatch.from_input(inputs)
    tok2vec = model.layers[0]
    if not batch.doc_bounds[-1] or not (is_train or len(batch.pairs)):
        return join_chunks(model, 0, [], is_train)
    if not is_train:
        _check_upstream(tok2vec, batch.docs)
    doc_tokens, backprop_tok2vec = tok2vec(batch.docs, is_train)
    tokens = model.ops.flatten([model.ops.asarray(vectors) for vectors in doc_tokens])
    # Zeros with no pairs too: a shared tok2vec learns only once its last listener has reported.
    d_tokens = model.ops.xp.zeros_like(tokens) if is_train else None

    chunks = chunk_pairs(batch) if len(batch.pairs) else ()
    results = (_encode(model, tokens, d_tokens, index_pairs(batch, pairs)) for pairs in chunks)
    output, backprop_pairs = join_chunks(model, len(batch.pairs), results, is_train)

    def backprop(d_output: Floats2d) -> None:
        backprop_pairs(d_output)
        backprop_tok2vec(model.ops.xp.split(d_tokens, batch.doc_bounds[1:-1].tolist()))

    return output, backprop


def _check_upstream(tok2vec: Model, docs: list[Doc]) -> None:
    """A listener gives zeros for a Doc that its component has not seen."""
    if isinstance(tok2vec, Tok2VecListener):
        upstream, seen = "tok2vec", all(doc.tensor.size for doc in docs if len(doc))
    elif any(layer.name == "transformer-listener" for layer in tok2vec.walk()):
        upstream, seen = "transformer", all(doc._.trf_data is not None for doc in docs if len(doc))
    else:
        return
    if not seen:
        raise RelshiftError(
            f"The relation extractor listens to a {upstream} component that has not run on this "
            "Doc. Keep that component in the pipeline, or give the extractor its own copy: "
            f'nlp.replace_listeners("{upstream}", "relation_extractor", ["model.encoder.tok2vec"]).'
        )


def _encode(model: Model, tokens: Any, d_tokens: Any, index: PairIndex) -> tuple[Any, Callable]:
    """d_tokens (Floats2d | None): What the backward pass adds to, or None outside training."""
    is_train = d_tokens is not None
    _, embed, hidden = model.layers
    pooled, backprop_pool = _pool(model.ops, tokens, index)
    types = index.argument_types + PAIR_FEATURE_ROWS
    ids: Any = numpy.hstack([index.features, types[index.heads], types[index.tails]])
    features, backprop_embed = embed(model.ops.asarray1i(ids.ravel()), is_train)
    joined = model.ops.xp.hstack([pooled, features.reshape(len(ids), -1)])
    output, backprop_hidden = hidden(joined, is_train)

    def backprop(d_output: Floats2d) -> None:
        d_joined = backprop_hidden(d_output)
        backprop_embed(d_joined[:, pooled.shape[1] :].reshape(features.shape).copy())
        backprop_pool(d_joined[:, : pooled.shape[1]], d_tokens)

    return output, backprop


def _pool(ops: Ops, tokens: Any, index: PairIndex) -> tuple[Any, Callable]:
    """Join the head's mean, the tail's, their product, and the max over the gap, which takes the
    fourth block of columns if the head comes first and the fifth if not."""
    width = tokens.shape[1]
    argument_lengths = ops.asarray1i(
        numpy.diff(index.argument_offsets, append=len(index.argument_tokens))
    )
    all_gap_lengths = numpy.diff(index.gap_offsets, append=len(index.gap_tokens))
    filled = ops.xp.asarray(numpy.flatnonzero(all_gap_lengths))
    gap_lengths = ops.asarray1i(all_gap_lengths)[filled]
    argument_tokens, gap_tokens, heads, tails, gaps, backward = map(
        ops.asarray1i,
        (
            index.argument_tokens,
            index.gap_tokens,
            index.heads,
            index.tails,
            *numpy.divmod(index.directed_gaps, 2),
        ),
    )
    pairs = ops.xp.arange(len(heads))

    means: Any = ops.reduce_mean(tokens[argument_tokens], argument_lengths)
    maxima: Any = ops.alloc2f(len(all_gap_lengths), width)
    if len(filled):
        maxima[filled], which = ops.reduce_max(tokens[gap_tokens], gap_lengths)
    pooled: Any = ops.alloc3f(len(pairs), _N_POOLED, width)
    pooled[:, 0], pooled[:, 1] = means[heads], means[tails]
    pooled[:, 2] = pooled[:, 0] * pooled[:, 1]
    pooled[pairs, 3 + backward] = maxima[gaps]

    def backprop(d_flat: Any, d_tokens: Floats2d) -> None:
        d_pooled = d_flat.reshape(pooled.shape)
        d_means, d_maxima = ops.xp.zeros_like(means), ops.xp.zeros_like(maxima)
        ops.scatter_add(d_means, heads, d_pooled[:, 0] + d_pooled[:, 2] * pooled[:, 1])
        ops.scatter_add(d_means, tails, d_pooled[:, 1] + d_pooled[:, 2] * pooled[:, 0])
        ops.scatter_add(
            d_tokens, argument_tokens, ops.backprop_reduce_mean(d_means, argument_lengths)
        )
        if len(filled):
            ops.scatter_add(d_maxima, gaps, d_pooled[pairs, 3 + backward])
            d_gap_tokens = ops.backprop_reduce_max(d_maxima[filled], which, gap_lengths)
            ops.scatter_add(d_tokens, gap_tokens, d_gap_tokens)

    return pooled.reshape(len(pairs), -1), backprop
