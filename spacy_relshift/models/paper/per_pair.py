"""The paper's neural encoders, which read a sentence once for each of its pairs. The `embed` of
each is a `spacy-relshift.PairEmbed`, and `depth` is the number of layers.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy
from numpy import ndarray
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d
from torch import nn

from ...errors import RelshiftError
from ..batch import EncoderInput, expand_ranges
from ..chunks import join_chunks
from ..passages import Instances
from ..pytorch.wrapper import wrap_module
from .pair_embed import Embedded
from .per_pair_networks import Bidirectional, Convolution, Pieces, PositionAwareLSTM

Encoder = Model[EncoderInput, Floats2d]


@registry.architectures("spacy-relshift.CNN.v1")
def build_cnn(embed: Model, *, filters: int = 230) -> Encoder:
    """Build a convolution with a max over the whole sentence. Each filter gives one value."""
    _check(embed, filters=filters)
    network = partial(Convolution, embed.get_dim("nO"), filters, 1)
    return _build("cnn", embed, network, filters, _index_whole)


@registry.architectures("spacy-relshift.PCNN.v1")
def build_pcnn(embed: Model, *, filters: int = 230) -> Encoder:
    """Build a convolution with a max over each of three pieces, cut at the two arguments."""
    _check(embed, filters=filters)
    network = partial(Convolution, embed.get_dim("nO"), filters, 3)
    return _build("pcnn", embed, network, 3 * filters, _index_thirds)


@registry.architectures("spacy-relshift.BiLSTM.v1")
def build_bilstm(embed: Model, *, width: int = 100, depth: int = 1) -> Encoder:
    """Build a bidirectional LSTM. A pair's vector joins the two final states, each `width` wide."""
    return _build_bidirectional("bilstm", nn.LSTM, embed, width, depth)


@registry.architectures("spacy-relshift.BiGRU.v1")
def build_bigru(embed: Model, *, width: int = 100, depth: int = 1) -> Encoder:
    """Build a bidirectional GRU. The settings are those of `build_bilstm`."""
    return _build_bidirectional("bigru", nn.GRU, embed, width, depth)


@registry.architectures("spacy-relshift.PositionAwareLSTM.v1")
def build_position_aware_lstm(embed: Model, *, width: int = 128, depth: int = 1) -> Encoder:
    """Build a left-to-right LSTM with attention that reads each token's distance to the pair."""
    _check(embed, width=width, depth=depth)
    widths = embed.get_dim("nO"), embed.get_dim("position_width"), width
    return _build("palstm", embed, partial(PositionAwareLSTM, *widths, depth), width, _get_lengths)


def _build_bidirectional(name: str, cell: Any, embed: Model, width: int, depth: int) -> Encoder:
    _check(embed, width=width, depth=depth)
    network = partial(Bidirectional, cell, embed.get_dim("nO"), width, depth)
    return _build(name, embed, network, 2 * width, _get_lengths)


def _check(embed: Model, **sizes: int) -> None:
    if not embed.has_dim("position_width"):
        raise RelshiftError(f"`embed` must be a spacy-relshift.PairEmbed, not '{embed.name}'.")
    for name, size in sizes.items():
        if size < 1:
            raise RelshiftError(f"{name} must be positive, got {size}.")


def _build(name: str, embed: Model, network: Callable, width: int, index: Callable) -> Encoder:
    """index (Callable[[Instances], Any]): Makes the network's second argument."""
    return Model(
        name,
        _forward,
        init=_init,
        layers=[embed, wrap_module(network)],
        refs={"embed": embed},
        dims={"nO": width},
        attrs={"index": index},
    )


def _init(model: Model, X: EncoderInput | None = None, Y: Any = None) -> None:
    for layer in model.layers:
        layer.initialize(X=X)


def _forward(model: Model, inputs: EncoderInput, is_train: bool) -> tuple[Floats2d, Callable]:
    embed, network = model.layers

    def encode(embedded: Embedded) -> tuple[Floats2d, Callable]:
        run, tokens, backprop_embed = embedded
        vectors, backprop = network((tokens, model.attrs["index"](run)), is_train)
        return vectors, lambda d_vectors: backprop_embed(backprop(d_vectors)[0])

    runs, _ = embed(inputs, is_train)
    return join_chunks(model, sum(map(len, inputs[1])), map(encode, runs), is_train)


def _get_lengths(run: Instances) -> ndarray:
    return run.lengths


def _index_whole(run: Instances) -> Pieces:
    return _index_pieces(run, [run.starts], [run.stops])


def _index_thirds(run: Instances) -> Pieces:
    first, second = run.in_text_order()
    # The second argument may lie inside the first.
    middle_end = numpy.maximum(first[:, 1], second[:, 1])
    starts = [run.starts, first[:, 1], second[:, 0]]
    return _index_pieces(run, starts, [first[:, 1], middle_end, run.stops])


def _index_pieces(run: Instances, starts: list[ndarray], stops: list[ndarray]) -> Pieces:
    ends = run.lengths.cumsum()
    windows = numpy.arange(ends[-1])[:, None] + numpy.arange(-1, 2)
    windows[ends - run.lengths, 0] = windows[ends - 1, 2] = ends[-1]
    firsts, lasts = ((numpy.stack(cuts) + ends - run.stops).T.ravel() for cuts in (starts, stops))
    sizes = lasts - firsts
    return Pieces(windows.ravel(), expand_ranges(firsts, lasts), sizes.cumsum() - sizes)
