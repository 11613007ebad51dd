"""The embedding tables of the per-pair encoders."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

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
