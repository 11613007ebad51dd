"""The convolutional networks, which read the sentences of a batch laid end to end."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..pooling import PairIndex
from .pooling import PairPooler, make_table
from .wrapper import TrainingDropout

# A block's states stay in the processor's cache from one layer to the next.
_BLOCK = 1024
# At length 1, the hashed embeddings learn the training words by heart before the static vectors
# count for anything. Saved weights depend on this.
_VECTOR_LENGTH = 6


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


class TokenIndex(NamedTuple):
    """The sentences of a batch as one sequence. Tokens that look alike are one word."""

    # (n_words, n_features) rows of the embedding table.
    features: Any
    # The word at each place, from `lay_out`.
    words: Any
    # (n_vectors, vectors_width) and (n_words,), or None without static vectors.
    vectors: Any
    vector_rows: Any
    # (n_words, 1) whether each touches the token before it, or None if the network doesn't ask.
    attached: Any = None


class _WordCNN(Convolutions):
    """Hashed embeddings, then residual convolutions of width 3."""

    def __init__(
        self, *, rows: Sequence[int], width: int, dilations: Sequence[int], vectors_width: int
    ) -> None:
        super().__init__()
        self.embed = make_table(sum(rows), width)
        nn.init.normal_(self.embed.weight, std=0.03)
        self.project = nn.Linear(vectors_width, width, bias=False) if vectors_width else None
        if self.project is not None:
            nn.init.normal_(self.project.weight, std=0.1)
        self.add_layers(width, dilations)

    def forward(self, tokens: TokenIndex, wanted: Any, nudge: Tensor | None) -> Tensor:
        """
        wanted (Any): What `pool` takes.
        nudge (Tensor | None): (n_words, width) what to add to the embedded words.
        """
        words = self.look_up(tokens)
        if self.project is not None:
            projected = self.project(self.dropout(tokens.vectors))
            words = words + _VECTOR_LENGTH * projected.index_select(0, tokens.vector_rows)
        words = self.norms[0](words)
        words = self.dropout(words if nudge is None else words + nudge)
        return self.pool(self.convolve(words, tokens.words), wanted)

    def look_up(self, tokens: TokenIndex) -> Tensor:
        return self.embed(tokens.features)

    def pool(self, states: Tensor, wanted: Any) -> Tensor:
        raise NotImplementedError


class TokenCNN(_WordCNN):
    """Reads spacing too, and gives the states at some places."""

    def __init__(self, *, width: int, **settings: Any) -> None:
        super().__init__(width=width, **settings)
        self.attached = nn.Parameter(torch.zeros(width))

    def look_up(self, tokens: TokenIndex) -> Tensor:
        return self.embed(tokens.features) + tokens.attached * self.attached

    def pool(self, states: Tensor, wanted: Tensor) -> Tensor:
        return states.index_select(0, wanted)


class SharedCNN(_WordCNN):
    """Pools the states for each pair."""

    def __init__(self, *, width: int, hidden_width: int, **settings: Any) -> None:
        super().__init__(width=width, **settings)
        self.pooler = PairPooler(width, hidden_width)

    def pool(self, states: Tensor, wanted: PairIndex) -> Tensor:
        return self.pooler(states, wanted)
