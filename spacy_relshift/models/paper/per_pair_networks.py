"""The networks of Ye et al. (2019). PairEmbed gives the token vectors of many passages, laid end
to end. Each of the others takes those, and gives one vector for each passage."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..passages import group_by_length
from ..pytorch.pooling import make_table
from ..pytorch.wrapper import TrainingDropout

MAX_DISTANCE = 50
ROLE_ROWS = (256, 256)
TAG_ROWS = (256, 256)


class PairTokens(NamedTuple):
    """The passages of some pairs, laid end to end. A word is embedded once, however many of the
    passages hold it."""

    # (n_words, n_features) rows of the table of words.
    features: Any
    # (n_vectors, vectors_width) and (n_words,), or None without static vectors.
    vectors: Any
    vector_rows: Any
    # (n_tokens,) each token's word. n_words stands for a masked one.
    words: Any
    # (n_tokens, 2) each: the type of the head and of the tail if the token is in it; its POS tag
    # and entity type; its distance to the head and to the tail.
    roles: Any
    tags: Any
    distances: Any


class PairEmbed(nn.Module):
    def __init__(
        self, *, n_rows: int, word_width: int, feature_width: int, vectors_width: int
    ) -> None:
        super().__init__()
        self.words = make_table(n_rows, word_width)
        self.project = nn.Linear(vectors_width, word_width, bias=False) if vectors_width else None
        if self.project is not None:
            nn.init.normal_(self.project.weight, std=0.5)
        self.roles = make_table(sum(ROLE_ROWS), word_width)
        self.tags = nn.Embedding(sum(TAG_ROWS), feature_width)
        self.positions = nn.Embedding(2 * MAX_DISTANCE + 1, feature_width)
        nn.init.normal_(self.tags.weight, std=0.1)
        # Smooth to begin with, so that what is learned at one distance holds for its neighbours.
        distances = torch.arange(-MAX_DISTANCE, MAX_DISTANCE + 1.0).asinh()[:, None]
        waves = distances * torch.linspace(0.3, 3, feature_width) + torch.arange(feature_width)
        self.positions.weight.data = waves.sin()
        self.dropout = TrainingDropout()

    def forward(self, tokens: PairTokens) -> Tensor:
        """RETURNS (Tensor): (n_tokens, word_width + 4 * feature_width), the positions last."""
        words = self.words(tokens.features)
        if self.project is not None:
            words = words + self.project(tokens.vectors).index_select(0, tokens.vector_rows)
        words = functional.pad(self.dropout(words), (0, 0, 0, 1)).index_select(0, tokens.words)
        parts = [
            words + self.roles(tokens.roles),
            self.tags(tokens.tags).flatten(1),
            self.positions(tokens.distances).flatten(1),
        ]
        return torch.cat(parts, dim=1)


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
