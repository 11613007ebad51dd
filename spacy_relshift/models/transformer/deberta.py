"""DeBERTa-v3's forward pass, with the work that its result doesn't need left out.

transformers scores every piece against all 512 relative positions, and then keeps the few that the
input has. Here only those are scored, and they become the bias of PyTorch's fused attention.
"""

from copy import copy
from functools import lru_cache
from typing import Any

import numpy
import torch
from torch import Tensor, nn
from torch.nn import functional

# Saved weights depend on this: the share of a few positions that stand for one distance each.
_EXACT_SHARE = 0.4


def streamline(network: Any, positions: int = 0) -> Any:
    """
    network (PreTrainedModel): Any network. It is not changed.
    positions (int): Round distances to this many, or to none if it is 0.
    RETURNS (Callable): A network that shares its weights, and is faster if it is a DeBERTa-v3.
    """
    config = network.config
    if not (
        config.model_type == "deberta-v2"
        and config.relative_attention
        and getattr(config, "share_att_key", False)
        and getattr(config, "position_buckets", 0) > 0
        and not getattr(config, "conv_kernel_size", 0)
        and {"c2p", "p2c"} == set(config.pos_att_type or ())
    ):
        return network
    reads_first = type(network).__name__.endswith("SequenceClassification")
    encoder = LeanDeberta(network.base_model, positions, reads_first)
    if network.base_model is network:
        return encoder
    twin = copy(network)
    twin._modules = {**network._modules, network.base_model_prefix: encoder}
    return twin


class LeanDeberta(nn.Module):
    def __init__(self, base: Any, positions: int, reads_first: bool) -> None:
        """reads_first (bool): Only the last layer's first piece is read, so skip its others."""
        super().__init__()
        self.base, self.positions, self.reads_first = base, positions, reads_first

    def forward(self, input_ids: Tensor | None = None, **inputs: Any) -> Any:
        from transformers.modeling_outputs import BaseModelOutput

        encoder, mask = self.base.encoder, inputs["attention_mask"]
        given = {name: inputs.get(name) for name in ("token_type_ids", "inputs_embeds")}
        states = [self.base.embeddings(input_ids=input_ids, mask=mask, **given)]
        sizes = encoder.position_buckets, encoder.max_relative_positions
        rows, index = _index_distances(mask.shape[1], self.positions, *sizes)
        distances = encoder.get_rel_embedding()[torch.from_numpy(rows).to(mask.device)]
        places = torch.from_numpy(index).to(mask.device)
        padding = None if mask.all() else (mask == 0)[:, None, None]
        for layer in encoder.layer:
            hidden = states[-1]
            asking = hidden[:, :1] if self.reads_first and layer is encoder.layer[-1] else hidden
            mixed = _attend(layer.attention.self, asking, hidden, distances, places, padding)
            hidden = layer.attention.output(mixed, asking)
            states.append(layer.output(layer.intermediate(hidden), hidden))
        return BaseModelOutput(last_hidden_state=states[-1], hidden_states=tuple(states))


def _attend(
    module: Any, asking: Tensor, hidden: Tensor, distances: Tensor, places: Tensor, padding: Any
) -> Tensor:
    """Disentangled attention (He et al. 2021).

    asking (Tensor): (size, n, width) the first n pieces of `hidden`, whose output is wanted.
    distances (Tensor): (n_distances, width) the embedding of each.
    places (Tensor): (length, length) the row of those for each two pieces.
    """

    def split(project: nn.Module, vectors: Tensor) -> Tensor:
        return project(vectors).unflatten(-1, (module.num_attention_heads, -1)).transpose(-3, -2)

    query, key = split(module.query_proj, asking), split(module.key_proj, hidden)
    scale = (3 * query.shape[-1]) ** -0.5
    places = places[: query.shape[2]].expand(*query.shape[:2], -1, -1)
    to_places = query @ (scale * split(module.key_proj, distances)).mT
    from_places = (scale * split(module.query_proj, distances)) @ key.mT
    if padding is not None:
        from_places = from_places.masked_fill(padding, -1e9)
    bias = to_places.gather(3, places).add_(from_places.gather(2, places))
    value = split(module.value_proj, hidden)
    mixed = functional.scaled_dot_product_attention(query, key, value, bias, scale=scale)
    return mixed.transpose(1, 2).flatten(2)


@lru_cache(maxsize=8)
def _index_distances(
    length: int, positions: int, n_buckets: int, farthest: int
) -> tuple[numpy.ndarray, numpy.ndarray]:
    """RETURNS (tuple): The rows of the table of distances that an input needs, and (length, length)
    which of those each two pieces have."""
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
