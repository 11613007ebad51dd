"""The networks of Ye et al. (2019). Each takes the token vectors of many passages, laid end to
end, and gives one vector for each passage."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..passages import group_by_length
from ..pytorch.wrapper import TrainingDropout


class Pieces(NamedTuple):
    """The stretches of tokens that are pooled, the same number for each passage."""

    # (n_tokens * 3,) each token's left neighbour, itself and its right neighbour. n_tokens
    # stands for a neighbour outside the passage.
    windows: Any
    tokens: Any
    offsets: Any


class Convolution(nn.Module):
    """Filters of width 3, a max over each piece, then tanh (Zeng et al. 2014, 2015)."""

    def __init__(self, input_width: int, filters: int, n_pieces: int) -> None:
        super().__init__()
        self.filters = nn.Linear(3 * input_width, filters)
        self.output_width = n_pieces * filters
        self.dropout = TrainingDropout()

    def forward(self, tokens: Tensor, pieces: Pieces) -> Tensor:
        windows = functional.pad(tokens, (0, 0, 0, 1)).index_select(0, pieces.windows)
        states = self.filters(windows.view(len(tokens), -1))
        pooled = functional.embedding_bag(pieces.tokens, states, pieces.offsets, mode="max")
        return self.dropout(pooled.view(-1, self.output_width).tanh())


class _Recurrent(nn.Module):
    """Reads passages in groups of like length. Padding always follows the text, so it changes
    nothing, and the fast kernels that a PackedSequence rules out still apply."""

    def __init__(self) -> None:
        super().__init__()
        self.dropout = TrainingDropout()

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        starts = lengths.cumsum(0) - lengths
        found = group_by_length(lengths.cpu().numpy(), min_size=1024, max_size=4096)
        groups = [torch.from_numpy(group).to(tokens.device) for group in found]
        outputs = []
        for group in groups:
            lasts = lengths[group] - 1
            steps = torch.arange(int(lasts[0]) + 1, device=tokens.device)[:, None]
            padded = functional.embedding(starts[group] + steps.minimum(lasts), tokens)
            outputs.append(self.read(padded, lasts - steps))
        return self.dropout(torch.cat(outputs)[torch.cat(groups).argsort()])

    def read(self, tokens: Tensor, remaining: Tensor) -> Tensor:
        """
        tokens (Tensor): (n_steps, n_passages, input_width).
        remaining (Tensor): (n_steps, n_passages) how many tokens follow. Negative in padding.
        RETURNS (Tensor): (n_passages, output_width).
        """
        raise NotImplementedError


class Bidirectional(_Recurrent):
    """The final states of the top layer, one for each direction."""

    def __init__(self, cell: type[nn.RNNBase], input_width: int, width: int, depth: int) -> None:
        super().__init__()
        widths = [input_width, *[2 * width] * (depth - 1)]
        self.rightward = nn.ModuleList(_make_cell(cell, size, width) for size in widths)
        self.leftward = nn.ModuleList(_make_cell(cell, size, width) for size in widths)

    def read(self, tokens: Tensor, remaining: Tensor) -> Tensor:
        mirror = remaining.clamp(min=0)
        right: Any = None
        left: Any = None
        for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
            if right is not None:
                tokens = self.dropout(torch.cat([right, _take_steps(left, mirror)], dim=2))
            right, left = rightward(tokens)[0], leftward(_take_steps(tokens, mirror))[0]
        return torch.cat([_take_steps(states, mirror[:1])[0] for states in (right, left)], dim=1)


class PositionAwareLSTM(_Recurrent):
    """A weighted sum of an LSTM's states h (Zhang et al. 2017). The weights are
    softmax_i(v . tanh(U h_i + V h_last + W p_i)), and only they read the positions p."""

    def __init__(self, input_width: int, position_width: int, width: int, depth: int) -> None:
        super().__init__()
        self.split = [input_width - position_width, position_width]
        widths = [self.split[0], *[width] * (depth - 1)]
        self.layers = nn.ModuleList(_make_cell(nn.LSTM, size, width) for size in widths)
        self.state = nn.Linear(width, width)
        self.summary = nn.Linear(width, width, bias=False)
        self.position = nn.Linear(position_width, width, bias=False)
        self.query = nn.Parameter(torch.zeros(width))

    def read(self, tokens: Tensor, remaining: Tensor) -> Tensor:
        states, positions = tokens.split(self.split, dim=2)
        for index, layer in enumerate(self.layers):
            states = layer(self.dropout(states) if index else states)[0]
        last = _take_steps(states, remaining[:1])
        keys = self.state(states) + self.summary(last) + self.position(positions)
        weights = (keys.tanh() @ self.query).masked_fill(remaining < 0, -torch.inf).softmax(0)
        return (weights[:, :, None] * states).sum(0)


def _make_cell(cell: Any, input_width: int, width: int) -> nn.Module:
    layer = cell(input_width, width)
    # The second gate of an LSTM and of a GRU keeps the old state. It starts mostly open, or
    # little of the pair would reach the end of the sentence.
    layer.bias_hh_l0.data[width : 2 * width] += 2
    return layer


def _take_steps(states: Tensor, steps: Tensor) -> Tensor:
    """For each passage, its states at the given (n, n_passages) steps."""
    rows = steps * steps.shape[1] + torch.arange(steps.shape[1], device=steps.device)
    return functional.embedding(rows, states.flatten(0, 1))
