"""Residual convolutions over the sentences of a batch, laid end to end."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .wrapper import TrainingDropout

# A block's states stay in the processor's cache from one layer to the next.
_BLOCK = 1024


class Convolutions(nn.Module):
    """The base of the networks that read neighbouring words. `norms[0]` is for their input."""

    def add_layers(self, width: int, dilations: Sequence[int]) -> None:
        self.dilations = dilations
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(len(dilations) + 1))
        self.convolutions = nn.ModuleList(nn.Linear(3 * width, width) for _ in dilations)
        self.dropout = TrainingDropout()

    def convolve(self, words: Tensor, sequence: Tensor) -> Tensor:
        """
        words (Tensor): (n_words, width).
        sequence (Tensor): The word at each place, from `lay_out`.
        RETURNS (Tensor): A row for each place but the sum(dilations) at both ends.
        """
        words = functional.pad(words, (0, 0, 0, 1))
        # The products are a fifth faster with the weights laid out this way round.
        weights: list[Any] = [layer.weight for layer in self.convolutions]
        weights = [weight.T.contiguous().chunk(3) for weight in weights]
        margins = 2 * sum(self.dilations)
        size = len(sequence) if self.training else _BLOCK
        starts = range(0, len(sequence) - margins, size)
        blocks = [self._run(words, sequence[i : i + size + margins], weights) for i in starts]
        return torch.cat(blocks) if len(blocks) > 1 else blocks[0]

    def _run(self, words: Tensor, sequence: Tensor, weights: list[Any]) -> Tensor:
        states, empty = words.index_select(0, sequence), sequence == len(words) - 1
        for layer, step in enumerate(self.dilations):
            # Three products with shifted views are faster than copying each token's window.
            left, middle, right = weights[layer]
            bias: Any = self.convolutions[layer].bias
            found = torch.addmm(bias, states[step:-step], middle)
            found.addmm_(states[: -2 * step], left).addmm_(states[2 * step :], right)
            found = self.dropout(found.relu_())
            # The backward pass needs `found` as it is.
            add = found.add if self.training else found.add_
            states, empty = self.norms[layer + 1](add(states[step:-step])), empty[step:-step]
            states.index_fill_(0, empty.nonzero()[:, 0], 0)
        return states
