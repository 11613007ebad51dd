"""Pair vectors that take account of the sentence's other pairs."""

import torch
from torch import Tensor, nn

from ..pooling import PairIndex
from ..triangles import Triangles
from .pooling import PairPooler
from .wrapper import TrainingDropout

_LINK_WIDTH = 64


class TrianglePooler(nn.Module):
    """A PairPooler, then a residual layer over a pair, its reverse, and a max over the ways from
    its head to its tail through a third argument."""

    def __init__(self, token_width: int, hidden_width: int) -> None:
        super().__init__()
        self.edges = PairPooler(token_width, hidden_width)
        self.own = nn.Linear(2 * hidden_width, hidden_width)
        self.from_head = nn.Linear(2 * hidden_width, _LINK_WIDTH)
        self.to_tail = nn.Linear(2 * hidden_width, _LINK_WIDTH)
        self.linked = nn.Linear(_LINK_WIDTH, hidden_width, bias=False)
        self.dropout = TrainingDropout()

    def forward(self, tokens: Tensor, index: PairIndex, triangles: Triangles) -> Tensor:
        """(n_tokens, token_width) to (n_pairs, hidden_width). The index is of the edges."""
        edges = self.edges(tokens, index)
        both_ways = torch.cat([edges, edges.index_select(0, triangles.reverses)], dim=1)
        links = self.from_head(both_ways).index_select(0, triangles.from_heads)
        links = links * self.to_tail(both_ways).index_select(0, triangles.to_tails)
        best = links.new_zeros(len(triangles.pairs), _LINK_WIDTH).scatter_reduce(
            0, triangles.owners[:, None].expand_as(links), links, "amax"
        )
        update = self.own(both_ways.index_select(0, triangles.pairs)) + self.linked(best)
        return edges.index_select(0, triangles.pairs) + self.dropout(update.relu())
