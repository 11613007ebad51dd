"""The model that finds entities and scores their pairs from one pass of a token encoder."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..errors import RelshiftError
from .batch import EncoderInput, PairBatch
from .chunks import join_chunks
from .entities import build_entity_head
from .features import hash_rows
from .pooling import TYPE_ROWS, chunk_pairs, lay_out, place_pairs
from .pytorch.heads import PairNetwork
from .pytorch.wrapper import wrap_module
from .relation_model import build_relation_model
from .triangles import find_triangles


@registry.architectures("spacy-relshift.JointModel.v1")
def build_joint_model(
    tok2vec: Model,
    classifier: Model,
    *,
    width: int = 96,
    dilations: Sequence[int] = (1, 2),
    hidden_width: int = 128,
) -> Model[EncoderInput, Floats2d]:
    """Build the model of a `joint_extractor`. Called as a whole, it scores given pairs.

    tok2vec (Model[list[Doc], list[Floats2d]]): The token encoder that both heads read.
    classifier (Model[Floats2d, Floats2d]): Turns a pair's vector into probabilities.
    width (int): The width of a token's vector in the head for pairs.
    dilations (Sequence[int]): That head's convolutions, which read the entities too.
    hidden_width (int): The width of a span's vector, and of a pair's.
    """
    shape: dict[str, Any] = {"dilations": list(dilations)}
    network = partial(PairNetwork, width=width, hidden_width=hidden_width, **shape)
    layers = [wrap_module(network, token_width=None)]
    pairs: Model = Model(
        "pair_head", _forward_pairs, layers=layers, dims={"nO": hidden_width}, attrs=shape
    )
    return join_heads(tok2vec, pairs, classifier, width, *dilations)


def join_heads(tok2vec: Model, pairs: Model, classifier: Model, *sizes: int) -> Model:
    """Put a head for entities and a head for pairs on one token encoder."""
    hidden_width = pairs.get_dim("nO")
    if min([hidden_width, *sizes]) < 1:
        raise RelshiftError("width, hidden_width and dilations must be positive.")
    if any(node.name.endswith("listener") for node in tok2vec.walk()):
        raise RelshiftError(
            "A JointModel trains on edited Docs, so its tok2vec can't be a listener."
        )
    encoder: Model = Model(
        "joint_encoder", _forward, init=_init, layers=[tok2vec, pairs], dims={"nO": hidden_width}
    )
    model = build_relation_model(encoder, classifier)
    model.layers.append(entities := build_entity_head(hidden_width))
    for name, layer in {"tok2vec": tok2vec, "pairs": pairs, "entities": entities}.items():
        model.set_ref(name, layer)
    return model


def _init(model: Model, X: Any = None, Y: Any = None) -> None:
    tok2vec, pairs = model.layers
    tok2vec.initialize(X=X[0])
    width = tok2vec.maybe_get_dim("nO") or tok2vec.predict(X[0])[0].shape[1]
    pairs.layers[0].set_dim("token_width", width, force=True)
    for layer in pairs.layers:
        # A classifier among them waits for the labels.
        if layer.has_dim("nO") is not None:
            layer.initialize()


def _forward(model: Model, inputs: EncoderInput, is_train: bool) -> tuple[Floats2d, Callable]:
    tok2vec, pairs = model.layers
    by_doc, backprop_tokens = tok2vec(inputs[0], is_train)
    tokens = model.ops.xp.concatenate(by_doc)
    output, backprop_pairs = pairs((tokens, PairBatch.from_input(inputs)), is_train)
    bounds = numpy.cumsum([len(doc) for doc in inputs[0]])[:-1]

    def backprop(d_output: Floats2d) -> None:
        backprop_tokens(model.ops.xp.split(backprop_pairs(d_output), bounds))

    return output, backprop


def _forward_pairs(
    model: Model, inputs: tuple[Any, PairBatch], is_train: bool
) -> tuple[Floats2d, Callable]:
    tokens, batch = inputs
    dilations = model.attrs["dilations"]
    types, roles = batch.token_types()

    def encode(pairs: numpy.ndarray) -> tuple[Floats2d, Callable]:
        edges, triangles = find_triangles(batch, batch.sentence_bounds, pairs)
        read, places, index = place_pairs(batch, edges, dilations)
        keys = numpy.column_stack([types[read], types[read] + roles[read]])
        sequence = lay_out(numpy.arange(len(read)), places, dilations)
        arguments = tokens[read], hash_rows(keys, TYPE_ROWS), sequence, index, triangles
        output, backprop = model.layers[0](arguments, is_train)
        return output, lambda d_output: (read, backprop(d_output)[0])

    runs = map(encode, chunk_pairs(batch) if len(batch.pairs) else ())
    output, backprop_runs = join_chunks(model, len(batch.pairs), runs, is_train)

    def backprop(d_output: Floats2d) -> Floats2d:
        d_tokens = model.ops.alloc2f(*tokens.shape)
        for read, d_read in backprop_runs(d_output):
            d_tokens[read] += d_read
        return d_tokens

    return output, backprop
