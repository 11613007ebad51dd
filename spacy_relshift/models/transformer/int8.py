"""Linear layers that multiply 8-bit integers, which a CPU does about twice as fast as floats.

Each output channel has a scale, and so has each piece. One scale for a whole input would spoil
DeBERTa, and would make a text's vectors depend on the others in its batch.
"""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...internals import pack_int8_product

# Narrower products gain nothing from less precision.
MIN_WIDTH = 256
# Adding this to a small float rounds it, and leaves the whole number in its lowest byte.
_ROUNDER = 2.0**23

# Some typical inputs of each linear layer, as (n, width).
Samples = dict[nn.Module, Tensor]


class Int8Linear(nn.Module):
    """Stands for some linear layers that read one input, and gives their outputs side by side.

    A few channels of an input are far larger than the rest in any text. So each one's mean is taken
    out, and its spread is shared with the weights (after SmoothQuant, Xiao et al. 2023).
    """

    def __init__(self, sample: Tensor, *layers: nn.Linear) -> None:
        super().__init__()
        # Some networks look at a layer's weights.
        self.weight, self.bias = layers[0].weight, layers[0].bias
        weights, means = torch.cat([layer.weight for layer in layers]), sample.mean(dim=0)
        self.gains = (_get_spreads(weights) / _get_spreads(sample - means)).sqrt()
        self.offsets = -means * self.gains
        self.shifts = torch.cat([layer(means) for layer in layers])
        weights /= self.gains
        # Without VNNI, the products of two neighbouring weights are added in 16 bits, where their
        # sum must fit.
        pairs = weights[:, :-1:2] + weights[:, 1::2]
        steps = torch.maximum(weights.abs().amax(1), pairs.abs().amax(1)).clamp(min=1e-12) / 127
        weights.div_(steps[:, None]).round_()
        self.totals = weights.sum(dim=1) * steps
        self.multiply = pack_int8_product(weights.to(torch.int8), steps)

    def forward(self, vectors: Tensor) -> Tensor:
        rows = vectors.reshape(-1, vectors.shape[-1])
        values = torch.addcmul(self.offsets, pad_rows(rows), self.gains)
        lows = values.amin(dim=1, keepdim=True).clamp_(max=0)
        # One of the 255 steps is left for rounding the zero.
        steps = values.amax(dim=1, keepdim=True).clamp_(min=1e-12).sub_(lows).div_(254)
        zeros = lows.div_(steps).floor_()
        rounded = values.mul_(1 / steps).add_(_ROUNDER - zeros).view(torch.int32).to(torch.uint8)
        output = self.multiply(rounded).addcmul_(zeros, self.totals)
        torch.addcmul(self.shifts, output, steps, out=output)
        return output[: len(rows)].view(*vectors.shape[:-1], -1)


def _get_spreads(rows: Tensor) -> Tensor:
    """Each channel's typical size. One that is still in a short sample may not be in other text."""
    spreads = rows.square().mean(dim=0).sqrt()
    return spreads + 0.3 * spreads.mean() + 1e-6


def pad_rows(rows: Tensor) -> Tensor:
    """Add up to a sixteenth more. oneDNN compiles and keeps code for each shape that it meets,
    which for every length of text would take hundreds of megabytes."""
    extra = -len(rows) % max(2 ** len(rows).bit_length() // 32, 4)
    return functional.pad(rows, (0, 0, 0, extra)) if extra else rows


def share_weights(network: Any) -> Any:
    """RETURNS (PreTrainedModel): A copy to predict with, whose tensors are the network's own."""
    tensors = (*network.parameters(), *network.buffers())
    return deepcopy(network, {id(tensor): tensor for tensor in tensors}).eval()


def record_inputs(network: nn.Module, run: Callable[[], Any]) -> Samples:
    """RETURNS (Samples): What each of a network's linear layers is first given in one pass."""
    samples: Samples = {}

    def record(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        samples.setdefault(layer, inputs[0].reshape(-1, inputs[0].shape[-1]).clone())

    layers = [module for module in network.modules() if type(module) is nn.Linear]
    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    run()
    for hook in hooks:
        hook.remove()
    return samples


def round_layers(module: nn.Module, samples: Samples) -> None:
    """Replace a module's wide linear layers, at any depth. One that reads a single vector for a
    whole text takes no time."""
    for name, child in module.named_children():
        if not isinstance(child, nn.Linear):
            round_layers(child, samples)
        elif len(samples.get(child, ())) > 1 and min(child.weight.shape) >= MIN_WIDTH:
            setattr(module, name, Int8Linear(samples[child], child))


def sample_weights(tensors: Iterable[Tensor]) -> list[bytes]:
    """A few of each tensor's values, to tell when they have changed. PyTorch can't say, because
    Thinc's optimizer writes to them through NumPy."""
    arrays = (weights.detach().numpy().ravel() for weights in tensors)
    return [array[:: len(array) // 31 + 1].tobytes() for array in arrays]
