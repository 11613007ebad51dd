"""The default encoder's network."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..pooling import PairIndex
from .pooling import PairPooler, make_table
from .wrapper import TrainingDropout

# At length 1, the hashed embeddings learn the training words by heart before the static vectors
# count for anything. Saved weights depend on this.
_VECTOR_LENGTH = 6


class TokenIndex(NamedTuple):
    """The sentences of a batch as one sequence. Tokens that look alike are one word."""

    # (n_words, n_features) rows of the embedding table.
    features: Any
    # The word at each place. n_words stands for an empty place: there are enough of them between
    # sentences to keep those apart, and sum(dilations) at both ends, which the output lacks.
    words: Any
    # (n_vectors, vectors_width) and (n_words,), or None without static vectors.
    vectors: Any
    vector_rows: Any


class SharedCNN(nn.Module):
    """Hashed embeddings, residual convolutions of width 3, then pooling for each pair."""

    def __init__(
        self,
        *,
        rows: Sequence[int],
        width: int,
        dilations: Sequence[int],
        hidden_width: int,
        vectors_width: int,
    ) -> None:
        super().__init__()
        self.dilations = dilations
        self.embed = make_table(sum(rows), width)
        nn.init.normal_(self.embed.weight, std=0.03)
        self.project = nn.Linear(vectors_width, width, bias=False) if vectors_width else None
        if self.project is not None:
            nn.init.normal_(self.project.weight, std=0.1)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(len(dilations) + 1))
        self.convolutions = nn.ModuleList(nn.Linear(3 * width, width) for _ in dilations)
        self.pooler = PairPooler(width, hidden_width)
        self.dropout = TrainingDropout()

    def forward(self, tokens: TokenIndex, pairs: PairIndex, nudge: Tensor | None) -> Tensor:
        """
        nudge (Tensor | None): (n_words, width) what to add to the embedded words.
        RETURNS (Tensor): (n_pairs, hidden_width).
        """
        words = self.embed(tokens.features)
        if self.project is not None:
            projected = self.project(self.dropout(tokens.vectors))
            words = words + _VECTOR_LENGTH * projected.index_select(0, tokens.vector_rows)
        words = self.norms[0](words)
        words = self.dropout(words if nudge is None else words + nudge)

        states = functional.pad(words, (0, 0, 0, 1)).index_select(0, tokens.words)
        empty = tokens.words == len(words)
        for layer, step in enumerate(self.dilations):
            found = self.dropout(_convolve(states, self.convolutions[layer], step).relu_())
            # The backward pass needs `found` as it is.
            add = found.add if self.training else found.add_
            states, empty = self.norms[layer + 1](add(states[step:-step])), empty[step:-step]
            states.index_fill_(0, empty.nonzero()[:, 0], 0)
        return self.pooler(states, pairs)


def _convolve(states: Tensor, linear: Any, step: int) -> Tensor:
    """Three products with shifted views, which is faster than copying each token's window."""
    # The products are a fifth faster with the weights laid out this way round.
    left, middle, right = linear.weight.T.contiguous().chunk(3)
    output = torch.addmm(linear.bias, states[step:-step], middle)
    return output.addmm_(states[: -2 * step], left).addmm_(states[2 * step :], right)
