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
    """Tokens of many sentences, laid end to end with no padding."""

    # (n_tokens, n_features) rows of the embedding table.
    features: Any
    # (n_layers, n_tokens * 3) each token's left neighbour, itself and its right neighbour.
    # n_tokens stands for a neighbour outside the sentence.
    windows: Any
    # (n_words, vectors_width) and (n_tokens,), or None without static vectors.
    vectors: Any
    vector_rows: Any


class SharedCNN(nn.Module):
    """Hashed embeddings, residual convolutions of width 3, then pooling for each pair."""

    def __init__(
        self, *, rows: Sequence[int], width: int, depth: int, hidden_width: int, vectors_width: int
    ) -> None:
        super().__init__()
        self.embed = make_table(sum(rows), width)
        nn.init.normal_(self.embed.weight, std=0.03)
        self.project = nn.Linear(vectors_width, width, bias=False) if vectors_width else None
        if self.project is not None:
            nn.init.normal_(self.project.weight, std=0.1)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(depth + 1))
        self.convolutions = nn.ModuleList(nn.Linear(3 * width, width) for _ in range(depth))
        self.pooler = PairPooler(width, hidden_width)
        self.dropout = TrainingDropout()

    def forward(self, tokens: TokenIndex, pairs: PairIndex, nudge: Tensor | None) -> Tensor:
        """
        nudge (Tensor | None): (n_tokens, width) what to add to the embedded tokens.
        RETURNS (Tensor): (n_pairs, hidden_width).
        """
        states = self.embed(tokens.features)
        if self.project is not None:
            projected = self.project(self.dropout(tokens.vectors))
            states = states + _VECTOR_LENGTH * projected.index_select(0, tokens.vector_rows)
        states = self.norms[0](states)
        states = self.dropout(states if nudge is None else states + nudge)
        for layer, convolution in enumerate(self.convolutions):
            padded = functional.pad(states, (0, 0, 0, 1))
            windows = padded.index_select(0, tokens.windows[layer]).view(len(states), -1)
            states = self.norms[layer + 1](states + self.dropout(torch.relu_(convolution(windows))))
        return self.pooler(states, pairs)
