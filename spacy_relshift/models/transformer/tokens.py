"""A pretrained transformer as a tok2vec layer."""

import re
from collections.abc import Callable
from typing import Any

import numpy
import torch
from spacy.attrs import IS_LOWER, IS_SPACE, IS_TITLE, IS_UPPER, SPACY
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Linear, Model, torch2xp, zero_init
from thinc.types import Floats2d
from torch.nn import functional

from ...errors import RelshiftError
from ..batch import TokenBatch, expand_ranges
from ..chunks import join_chunks, split_by_doc
from ..pytorch.wrapper import to_tensor
from .backend import ONE_PASS_AT_A_TIME
from .loading import check_transformer, load_transformers
from .pieces import split_text
from .windows import find_cuts, read_pieces

# Saved weights depend on these.
_CASES = [IS_LOWER, IS_TITLE, IS_UPPER]
# Keeps what is learned of case and spacing from drowning out the pretrained pieces.
_FORM_SCALE = 0.1
# Bounds the memory that the pieces of a long Doc take.
_TOKENS_PER_RUN = 20_000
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
    cuts = numpy.flatnonzero(numpy.diff(bounds[:-1] // _TOKENS_PER_RUN, prepend=-1)).tolist()
    runs = (bounds[a : b + 1] for a, b in zip(cuts, [*cuts[1:], len(bounds)], strict=False))
    with ONE_PASS_AT_A_TIME:
        results = (_read(model, batch, run, forms[run[0] : run[-1]], is_train) for run in runs)
        return split_by_doc(model.ops, batch, *join_chunks(model, len(forms), results, is_train))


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
    piece_forms: Any = numpy.zeros((len(pieces.ids), forms.shape[1]), dtype="float32")
    # White space borrows a piece, which keeps the case of its own word.
    numpy.maximum.at(piece_forms, members, forms.repeat(lengths, axis=0))
    embedded, backprop_forms = model.layers[1](model.ops.asarray(piece_forms), is_train)

    added = to_tensor(model.ops, embedded)
    added.requires_grad_(is_train and not model.attrs["frozen_layers"])
    passages = numpy.unique(numpy.append(starts, len(pieces.ids)))
    with torch.set_grad_enabled(is_train):
        every = numpy.arange(len(pieces.ids))
        vectors = read_pieces(model, pieces.ids, passages, (every, _FORM_SCALE * added), is_train)
        bags = [to_tensor(model.ops, array) for array in (members, lengths.cumsum() - lengths)]
        tokens = functional.embedding_bag(bags[0], vectors, bags[1])
        tokens = functional.layer_norm(tokens, tokens.shape[1:]).float()

    def backprop(d_tokens: Floats2d) -> None:
        # This leaves the network's gradients where spacy-transformers' shim looks for them.
        if tokens.requires_grad:
            tokens.backward(to_tensor(model.ops, d_tokens))
        if added.grad is not None:
            backprop_forms(torch2xp(added.grad, ops=model.ops))

    return torch2xp(tokens.detach(), ops=model.ops), backprop
