"""A pretrained transformer as a tok2vec layer."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy
import torch
from spacy.attrs import IS_LOWER, IS_SPACE, IS_TITLE, IS_UPPER, SPACY
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Linear, Model, torch2xp, zero_init
from thinc.types import Floats2d
from torch import Tensor
from torch.nn import functional

from ...errors import RelshiftError
from ..batch import TokenBatch, expand_ranges
from ..chunks import join_chunks, split_by_doc
from ..passages import spread
from ..pytorch.wrapper import to_tensor
from .backend import ONE_PASS_AT_A_TIME
from .loading import check_transformer, load_transformers
from .pieces import split_text
from .windows import find_cuts, read_pieces

# Saved weights depend on these.
_CASES = [IS_LOWER, IS_TITLE, IS_UPPER]
# Keeps what is learned of case and spacing from drowning out the pretrained pieces.
_FORM_SCALE = 0.1
# Normalising this many at a time needs no second copy of a long Doc's vectors.
_TOKENS_PER_RUN = 4096
_LAYER = re.compile(r"\b(?:layers?|h)\.(\d+)\.")


@registry.architectures("spacy-relshift.TransformerTokens.v1")
def build_transformer_tokens(
    transformer: Model,
    *,
    layers: int = 6,
    window: int = 512,
    bfloat16: bool = True,
    relative_rate: float = 0.15,
    overlap: float = 0.5,
    positions: int = 0,
    frozen_layers: int = 0,
) -> Model[list[Doc], list[Floats2d]]:
    """Build a tok2vec layer that fine-tunes its transformer, and reads apart each passage that its
    `get_spans` gives. Each word's letter case and spacing are added to the input, since word pieces
    may have lost both.

    transformer (Model), layers (int), window (int), bfloat16 (bool): As for MarkerTransformer.
    relative_rate (float): In a JointModel, the transformer's learning rate over that of the rest.
    overlap (float): The share of a window that the next one reads again.
    positions (int): Round a DeBERTa's relative positions to this many, which is faster on long
        passages. 0 keeps them all.
    frozen_layers (int): Save time by training neither this many low layers nor the input.
    """
    check_transformer(transformer, layers, window)
    if not 0 <= overlap < 1 or frozen_layers < 0 or (positions and positions < 5):
        raise RelshiftError(
            "overlap must be from 0 to below 1, frozen_layers 0 or more, and positions 0 or over 4."
        )
    transformer.attrs["relative_rate"] = relative_rate
    return Model(
        "transformer_tokens",
        _forward,
        init=_init,
        layers=[transformer, Linear(nI=len(_CASES) + 2, init_W=zero_init)],
        dims={"nO": None},
        attrs={
            "layers": layers,
            "window": window,
            "bfloat16": bfloat16,
            "overlap": overlap,
            "positions": positions,
            "frozen_layers": frozen_layers,
        },
    )


def _init(model: Model, X: Any = None, Y: Any = None) -> None:
    transformer: Any
    transformer, forms = model.layers
    load_transformers(transformer)
    forms.set_dim("nO", transformer.transformer.get_input_embeddings().weight.shape[1], force=True)
    forms.initialize()
    model.set_dim("nO", transformer.get_dim("nO"), force=True)


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    batch = TokenBatch(docs)
    transformer: Any = model.layers[0]
    bounds = find_cuts(batch, transformer.attrs["get_spans"], range(len(docs)))
    if is_train and model.attrs["frozen_layers"]:
        _freeze(transformer.transformer, model.attrs["frozen_layers"])
    attrs = batch.token_attrs([*_CASES, SPACY, IS_SPACE])
    attached = batch.find_attached(attrs[:, -2] | attrs[:, -1])
    forms = numpy.column_stack([attrs[:, :-2], attached, numpy.roll(attached, -1)])
    if not len(forms):
        return split_by_doc(model.ops, batch, *join_chunks(model, 0, [], is_train))
    with ONE_PASS_AT_A_TIME:
        return split_by_doc(model.ops, batch, *_read(model, batch, bounds, forms, is_train))


def _freeze(network: Any, n_layers: int) -> None:
    for name, weights in network.named_parameters():
        layer = _LAYER.search(name)
        weights.requires_grad_(layer is not None and int(layer[1]) >= n_layers)


def _read(
    model: Model, batch: TokenBatch, bounds: numpy.ndarray, forms: numpy.ndarray, is_train: bool
) -> tuple[Any, Callable]:
    transformer: Any = model.layers[0]
    pieces = split_text(batch, bounds[:-1], bounds[1:], transformer.tokenizer)
    firsts, ends, starts = map(
        pieces.slots.searchsorted, (pieces.firsts, pieces.ends, pieces.bounds)
    )
    members, lengths = expand_ranges(firsts, ends), ends - firsts
    owners, bits = numpy.arange(len(forms)).repeat(lengths), 1 << numpy.arange(forms.shape[1])
    kinds = numpy.zeros_like(pieces.ids)
    # White space borrows a piece, which keeps the case of its own word.
    numpy.bitwise_or.at(kinds, members, (forms.astype("int64") @ bits)[owners])
    every_form = numpy.arange(2 ** len(bits))[:, None] & bits > 0
    embedded, backprop_forms = model.layers[1](model.ops.asarray2f(every_form), is_train)

    added = to_tensor(model.ops, embedded)
    added.requires_grad_(is_train and not model.attrs["frozen_layers"])
    passages = numpy.unique(numpy.append(starts, len(pieces.ids)))
    with torch.set_grad_enabled(is_train):
        parts = read_pieces(model, pieces.ids, passages, (kinds, _FORM_SCALE * added), is_train)
        tokens = _pool(parts, members, owners, added.new_zeros(len(forms), model.get_dim("nO")))

    def backprop(d_tokens: Floats2d) -> None:
        # This leaves the network's gradients where spacy-transformers' shim looks for them.
        if tokens.requires_grad:
            tokens.backward(to_tensor(model.ops, d_tokens))
        if added.grad is not None:
            backprop_forms(torch2xp(added.grad, ops=model.ops))

    return torch2xp(tokens.detach(), ops=model.ops), backprop


def _pool(
    parts: Iterable[tuple[numpy.ndarray, Tensor]],
    members: numpy.ndarray,
    owners: numpy.ndarray,
    tokens: Tensor,
) -> Tensor:
    """Add each piece to its tokens as soon as it is read, and normalise the sums.

    members (ndarray), owners (ndarray): A piece, and a token that it is part of.
    """
    order = members.argsort(kind="stable")
    members, owners = members[order], owners[order]
    for numbers, vectors in parts:
        rows, links = spread(members.searchsorted(numbers), members.searchsorted(numbers + 1))
        sources, targets = (torch.from_numpy(a).to(tokens.device) for a in (rows, owners[links]))
        tokens.index_add_(0, targets, vectors.index_select(0, sources))
    for start in range(0, len(tokens), _TOKENS_PER_RUN):
        run = slice(start, start + _TOKENS_PER_RUN)
        tokens[run] = functional.layer_norm(tokens[run].clone(), tokens.shape[1:])
    return tokens
