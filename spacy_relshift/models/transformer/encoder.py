"""A pretrained transformer that reads a sentence once, with typed markers round every argument."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy
import torch
from spacy.util import registry
from thinc.api import Embed, Model, torch2xp
from thinc.types import Floats2d
from torch import Tensor, nn
from torch.nn import functional

from ...errors import RelshiftError
from ..batch import EncoderInput, PairBatch
from ..chunks import join_chunks
from ..features import hash_rows
from ..pooling import TYPE_ROWS, PairIndex, chunk_pairs, index_pairs
from ..pytorch.pooling import TrianglePooler
from ..pytorch.wrapper import to_tensor, wrap_module
from ..triangles import Triangles, find_triangles
from .backend import ONE_PASS_AT_A_TIME
from .loading import check_transformer, load_transformers
from .markers import MarkedText, mark_arguments
from .pieces import split_text, split_words
from .windows import join_pieces, read_pieces

# Saved weights depend on this. See FastPooler.
SPEED_UP = 5


class FastPooler(nn.Module):
    """A TrianglePooler that learns faster than the pretrained weights below it.

    Thinc has one learning rate. Adam's steps don't depend on a weight's size, so a weight that is
    stored at a fraction of its value moves that much faster. Long output vectors do the same for
    the classifier.
    """

    def __init__(self, token_width: int, hidden_width: int) -> None:
        super().__init__()
        self.pooler = TrianglePooler(token_width, hidden_width)
        for weights in self.pooler.parameters():
            weights.data /= SPEED_UP

    def forward(self, tokens: Tensor, index: PairIndex, triangles: Triangles) -> Tensor:
        weights = {name: SPEED_UP * value for name, value in self.pooler.named_parameters()}
        tokens = functional.layer_norm(tokens, tokens.shape[1:])
        return 2 * torch.func.functional_call(self.pooler, weights, (tokens, index, triangles))


@registry.architectures("spacy-relshift.MarkerTransformer.v2")
def build_marker_transformer(
    transformer: Model,
    *,
    hidden_width: int = 256,
    layers: int = 6,
    window: int = 512,
    bfloat16: bool = True,
) -> Model[EncoderInput, Floats2d]:
    """Build an encoder that owns a Hugging Face model and fine-tunes it.

    transformer (Model): A `spacy-transformers.TransformerModel`, which loads and saves the
        network. Its `get_spans` says which passages are read.
    hidden_width (int): The width of a pair's vector.
    layers (int): How many of the top layers make up a word piece's vector. The last one alone
        says little about single words in a model that was tuned to embed sentences.
    window (int): The most word pieces in one pass. Longer passages take overlapping passes.
    bfloat16 (bool): Use less precision where that is faster: bfloat16 to train, and that or 8-bit
        integers to predict. The weights stay in float32.
    """
    check_transformer(transformer, layers, window)
    if hidden_width < 1:
        raise RelshiftError("hidden_width must be positive.")
    pooler = wrap_module(partial(FastPooler, hidden_width=hidden_width), token_width=None)
    return Model(
        "marker_transformer",
        _forward,
        init=_init,
        layers=[transformer, Embed(nV=sum(TYPE_ROWS)), pooler],
        dims={"nO": hidden_width},
        attrs={"layers": layers, "window": window, "bfloat16": bfloat16, "split": split_text},
    )


@registry.architectures("spacy-relshift.MarkerTransformer.v1")
def build_marker_transformer_v1(
    transformer: Model,
    *,
    hidden_width: int = 256,
    layers: int = 6,
    window: int = 512,
    bfloat16: bool = True,
) -> Model[EncoderInput, Floats2d]:
    """As version 2, but each word is split into pieces on its own."""
    model = build_marker_transformer(
        transformer, hidden_width=hidden_width, layers=layers, window=window, bfloat16=bfloat16
    )
    model.attrs["split"] = split_words
    return model


def _init(model: Model, X: EncoderInput | None = None, Y: Any = None) -> None:
    transformer: Any
    transformer, markers, pooler = model.layers
    load_transformers(transformer)
    pieces = transformer.transformer.get_input_embeddings().weight.detach()
    markers.set_dim("nO", pieces.shape[1], force=True)
    table = numpy.random.normal(
        0, pieces.std().item() / 2 / SPEED_UP, (sum(TYPE_ROWS), pieces.shape[1])
    )
    markers.set_param("E", model.ops.xp.asarray(table, "float32"))
    pooler.set_dim("token_width", transformer.get_dim("nO"), force=True)
    pooler.initialize()


def _forward(model: Model, inputs: EncoderInput, is_train: bool) -> tuple[Floats2d, Callable]:
    batch = PairBatch.from_input(inputs)
    if not len(batch.pairs):
        return join_chunks(model, 0, [], is_train)
    with ONE_PASS_AT_A_TIME:
        return _encode(model, batch, is_train)


def _encode(model: Model, batch: PairBatch, is_train: bool) -> tuple[Floats2d, Callable]:
    transformer: Any = model.layers[0]
    get_spans, split = transformer.attrs["get_spans"], model.attrs["split"]
    text = mark_arguments(batch, transformer.tokenizer, get_spans, split)
    pieces, backprop_read = _read(model, text, is_train)

    def pool(pairs: numpy.ndarray) -> tuple[Floats2d, Callable]:
        edges, triangles = find_triangles(text.batch, text.bounds, pairs)
        index = index_pairs(text.batch, edges)
        # The opening marker stands for an argument better than the closing one.
        index = index._replace(argument_lasts=index.argument_tokens[index.argument_offsets])
        return model.layers[2]((pieces, index, triangles), is_train)

    runs = map(pool, chunk_pairs(text.batch))
    output, backprop = join_chunks(model, len(batch.pairs), runs, is_train)
    return output, lambda d_output: backprop_read(sum(found[0] for found in backprop(d_output)))


def _read(model: Model, text: MarkedText, is_train: bool) -> tuple[Floats2d, Callable]:
    keys = (text.batch.types[:, None] + numpy.arange(2, dtype="uint64")).reshape(-1, 1)
    rows: Any = hash_rows(numpy.hstack([keys, keys]), TYPE_ROWS)
    halves, backprop_markers = model.layers[1](model.ops.asarray1i(rows.ravel()), is_train)

    vectors = to_tensor(model.ops, halves).requires_grad_(is_train)
    kinds = numpy.zeros_like(text.ids)
    kinds[(text.batch.arguments - numpy.array([0, 1])).ravel()] = 1 + numpy.arange(len(keys))
    with torch.set_grad_enabled(is_train):
        markers = functional.pad(SPEED_UP * (vectors[::2] + vectors[1::2]), (0, 0, 1, 0))
        pieces = join_pieces(read_pieces(model, text.ids, text.bounds, (kinds, markers), is_train))

    def backprop(d_pieces: Floats2d) -> None:
        # This leaves the network's gradients where spacy-transformers' shim looks for them.
        pieces.backward(to_tensor(model.ops, d_pieces))
        backprop_markers(torch2xp(vectors.grad, ops=model.ops))  # type: ignore[arg-type]

    return torch2xp(pieces.detach(), ops=model.ops), backprop  # type: ignore[return-value]
