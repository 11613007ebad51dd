"""DeBERTa-v3's forward pass, with the work that its result doesn't need left out.

transformers scores every piece against all 512 relative positions, and then keeps the few that the
input has. Here only those are scored, and they become the bias of PyTorch's fused attention.
"""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy
import torch
from torch import Tensor, nn
from torch.nn import functional

from .int8 import Int8Linear, Samples, pad_rows, round_layers

# Saved weights depend on this: the share of a few positions that stand for one distance each.
_EXACT_SHARE = 0.4
# A product is a third faster if it has a multiple of this many columns.
_TILE = 16


def streamline(network: Any, positions: int = 0, samples: Samples | None = None) -> Any:
    """
    network (PreTrainedModel): Any network.
    positions (int): Round distances to this many, or to none if it is 0.
    samples (Samples | None): Given these, the network's own layers are replaced by 8-bit ones.
    RETURNS (Callable): A network that shares its weights, and is faster if it is a DeBERTa-v3.
    """
    if not is_lean(network):
        if samples:
            round_layers(network.base_model, samples)
        return network
    reads_first = type(network).__name__.endswith("SequenceClassification")
    settings = network.base_model, positions, reads_first
    encoder = PackedDeberta(*settings, samples) if samples else LeanDeberta(*settings)
    if network.base_model is network:
        return encoder
    twin = copy(network)
    twin._modules = {**network._modules, network.base_model_prefix: encoder}
    return twin


def is_lean(network: Any) -> bool:
    """Whether a network is a DeBERTa-v3, for which this module has a forward pass."""
    config = network.config
    return bool(
        config.model_type == "deberta-v2"
        and config.relative_attention
        and getattr(config, "share_att_key", False)
        and getattr(config, "position_buckets", 0) > 0
        and not getattr(config, "conv_kernel_size", 0)
        and {"c2p", "p2c"} == set(config.pos_att_type or ())
    )


class LeanDeberta(nn.Module):
    def __init__(self, base: Any, positions: int, reads_first: bool) -> None:
        """reads_first (bool): Only the last layer's first piece is read, so skip its others."""
        super().__init__()
        self.base, self.positions, self.reads_first = base, positions, reads_first
        self.n_heads = base.config.num_attention_heads

    def forward(self, input_ids: Tensor | None = None, **inputs: Any) -> Any:
        from transformers.modeling_outputs import BaseModelOutput

        mask = inputs["attention_mask"]
        given = {name: inputs.get(name) for name in ("token_type_ids", "inputs_embeds")}
        states = self.encode(self.base.embeddings(input_ids=input_ids, mask=mask, **given), mask)
        return BaseModelOutput(last_hidden_state=states[-1], hidden_states=tuple(states))

    def encode(self, embedded: Tensor, mask: Tensor) -> list[Any]:
        """RETURNS (list[Tensor]): (size, length, width) the input, and each layer's output."""
        layers, states = self.base.encoder.layer, [embedded]
        rows, places = self.index_distances(mask.shape[1])
        distances = self.base.encoder.get_rel_embedding()[rows]
        padding = None if mask.all() else (mask == 0)[:, None, :, None]
        for layer in layers:
            hidden, module = states[-1], layer.attention.self
            asking = hidden[:, :1] if self.reads_first and layer is layers[-1] else hidden
            projected = (
                module.query_proj(asking),
                module.key_proj(hidden),
                module.value_proj(hidden),
            )
            tables = self.project_distances(module, distances)
            mixed = _attend([*map(self.split_heads, projected)], tables, places, padding)
            states.append(_finish_layer(layer, mixed, asking))
        return states

    def index_distances(self, length: int) -> tuple[Tensor, Tensor]:
        """RETURNS (tuple): The rows of the table of distances that an input needs, and
        (length, length) which of those each two pieces have."""
        encoder, device = self.base.encoder, self.base.device
        sizes = encoder.position_buckets, encoder.max_relative_positions
        rows, index = _index_distances(length, self.positions, *sizes)
        return torch.from_numpy(rows).to(device), torch.from_numpy(index).to(device)

    def project_distances(self, module: Any, distances: Tensor) -> tuple[Tensor, Tensor]:
        """RETURNS (tuple): (n_heads, head_width, n_distances) their queries, and their keys."""
        queries, keys = (
            self.split_heads(f(distances)) for f in (module.query_proj, module.key_proj)
        )
        scale = _get_scale(queries)
        return scale * queries.mT.contiguous(), scale * keys.mT.contiguous()

    def split_heads(self, vectors: Tensor) -> Tensor:
        return vectors.unflatten(-1, (self.n_heads, -1)).transpose(-3, -2)


class PackedDeberta(LeanDeberta):
    """Predicts in 8 bits, with the sequences laid end to end. None is padded, so each gets the
    very same vectors in any batch."""

    def __init__(self, base: Any, positions: int, reads_first: bool, samples: Samples) -> None:
        super().__init__(base, positions, reads_first)
        modules = [layer.attention.self for layer in base.encoder.layer]
        self.rows, _ = self.index_distances(base.encoder.max_relative_positions + 2)
        distances = base.encoder.get_rel_embedding()[self.rows]
        distances = functional.pad(distances, (0, 0, 0, _TILE))
        self.tables = [self.project_distances(module, distances) for module in modules]
        for layer, module in zip(base.encoder.layer, modules, strict=True):
            parts = module.query_proj, module.key_proj, module.value_proj
            layer.attention.self = Int8Linear(samples[module.value_proj], *parts)
        round_layers(base, samples)

    def encode(self, embedded: Tensor, mask: Tensor) -> list[Any]:
        layers, states = self.base.encoder.layer, [embedded]
        lengths, real = mask.sum(dim=1), mask.bool()
        starts = lengths.cumsum(dim=0) - lengths
        # Padding gets the vector of a neighbour.
        spread = (mask.flatten().cumsum(dim=0) - 1).clamp(min=0).view_as(mask)
        hidden, runs, start = pad_rows(embedded[real]), [], 0
        for length, alike in groupby(lengths.tolist()):
            (rows, places), pieces = self.index_distances(length), length * len([*alike])
            first, size = int(torch.searchsorted(self.rows, rows[0])), len(rows)
            near = slice(first, first + size + -size % _TILE)
            runs.append((slice(start, start + pieces), length, near, places))
            start += pieces
        for layer, tables in zip(layers, self.tables, strict=True):
            is_cut = self.reads_first and layer is layers[-1]
            projected, parts = layer.attention.self(hidden), []
            for pieces, length, near, places in runs:
                own = projected[pieces].view(-1, length, 3, self.n_heads, tables[0].shape[1])
                query, key, value = own.permute(2, 0, 3, 1, 4)
                asking = query[:, :, :1] if is_cut else query
                mixed = _attend((asking, key, value), [t[..., near] for t in tables], places)
                parts.append(mixed.flatten(0, 1))
            if is_cut:
                states.append(_finish_layer(layer, torch.cat(parts), hidden[starts])[:, None])
            else:
                hidden = _finish_layer(layer, torch.cat([*parts, hidden[start:]]), hidden)
                states.append(functional.embedding(spread, hidden))
        return states


def _attend(
    pieces: Sequence[Tensor],
    distances: Sequence[Tensor],
    places: Tensor,
    padding: Tensor | None = None,
) -> Tensor:
    """Disentangled attention (He et al. 2021).

    pieces (Sequence[Tensor]): (size, n_heads, length, head_width) their queries, keys and values.
        The queries may be those of the first n alone.
    distances (Sequence[Tensor]): Their queries and keys.
    places (Tensor): (length, length) the distance of each two pieces.
    RETURNS (Tensor): (size, n, width).
    """
    (query, key, value), (distance_queries, distance_keys) = pieces, distances
    to_places, from_places = query @ distance_keys, key @ distance_queries
    if padding is not None:
        from_places = from_places.masked_fill(padding, -1e9)
    places, scale = places[: query.shape[2]], _get_scale(query)
    bias = to_places.gather(3, places.expand(*query.shape[:2], -1, -1))
    # Gathering along any axis but the last is four times slower.
    flat = places + from_places.shape[3] * torch.arange(key.shape[2], device=key.device)
    flat = flat.view(-1).expand(*query.shape[:2], -1)
    bias += from_places.flatten(2).gather(2, flat).view_as(bias)
    mixed = functional.scaled_dot_product_attention(query, key, value, bias, scale=scale)
    return mixed.transpose(1, 2).flatten(2)


def _get_scale(query: Tensor) -> float:
    return (3 * query.shape[-1]) ** -0.5


def _finish_layer(layer: Any, mixed: Tensor, hidden: Tensor) -> Tensor:
    hidden = layer.attention.output(mixed, hidden)
    return layer.output(layer.intermediate(hidden), hidden)


@lru_cache(maxsize=8)
def _index_distances(
    length: int, positions: int, n_buckets: int, farthest: int
) -> tuple[numpy.ndarray, numpy.ndarray]:
    from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

    distances = numpy.arange(1 - length, length)
    if positions:
        n_steps = positions // 2
        exact = max(round(_EXACT_SHARE * n_steps), 1)
        coarse = numpy.geomspace(exact, farthest - 1, n_steps - exact + 1).round()
        steps = numpy.concatenate([numpy.arange(exact), coarse]).astype("int64")
        nearest = ((steps[1:] + steps[:-1]) / 2).searchsorted(abs(distances))
        distances = numpy.sign(distances) * steps[nearest]
    buckets = make_log_bucket_position(torch.from_numpy(distances), n_buckets, farthest).long()
    wanted = (buckets.numpy() + n_buckets).clip(0, 2 * n_buckets - 1)
    rows, index = numpy.unique(wanted, return_inverse=True)
    pieces = numpy.arange(length)
    return rows, index[pieces[:, None] - pieces + length - 1]
