"""Token vectors to pair vectors, for the shared-pass encoders."""

from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..pooling import PAIR_FEATURE_ROWS, TYPE_ROWS, PairIndex
from ..triangles import Triangles
from .wrapper import TrainingDropout

_LINK_WIDTH = 64


class PairPooler(nn.Module):
    """One hidden layer over a pair's head, its tail, their product, a max over the tokens
    between them, their types, their distance and the number of arguments between them.

    The layer is a sum of products, so they are taken once for each argument or gap, and not
    once for each pair.
    """

    def __init__(self, token_width: int, hidden_width: int) -> None:
        super().__init__()
        self.types = make_table(sum(TYPE_ROWS), token_width)
        self.features = make_table(PAIR_FEATURE_ROWS, hidden_width)
        self.as_head = nn.Linear(2 * token_width, hidden_width)
        self.as_tail = nn.Linear(2 * token_width, hidden_width, bias=False)
        self.product = nn.Linear(token_width, hidden_width, bias=False)
        # What lies between two arguments means one thing for a pair and another for its reverse.
        self.gap = nn.Linear(token_width, 2 * hidden_width, bias=False)
        self.dropout = TrainingDropout()

    def forward(self, tokens: Tensor, index: PairIndex) -> Tensor:
        """(n_tokens, token_width) to (n_pairs, hidden_width)."""
        means = functional.embedding_bag(index.argument_tokens, tokens, index.argument_offsets)
        means = means + self.types(index.argument_types)
        lasts = tokens.index_select(0, index.argument_lasts)
        arguments = self.dropout(torch.cat([means, lasts], dim=1))
        gaps = pool_max(tokens, index.gap_tokens, index.gap_offsets)
        first, second = (means.index_select(0, ends) for ends in index.gap_ends)
        gaps = self.gap(self.dropout(gaps)).view(len(gaps), 2, -1)
        gaps += self.product(self.dropout(first * second)).unsqueeze(1)

        # Summing rows of one table takes a single pass over the pairs.
        tables = [self.features.weight, self.as_head(arguments), self.as_tail(arguments)]
        starts = accumulate(map(len, tables), initial=0)
        columns = (index.features, index.heads, index.tails)
        rows = torch.column_stack([c + start for c, start in zip(columns, starts, strict=False)])
        hidden = gaps.flatten(0, 1).index_select(0, index.directed_gaps)
        hidden += functional.embedding_bag(rows, torch.cat(tables), mode="sum")
        return self.dropout(hidden.relu_())


def pool_max(tokens: Tensor, members: Tensor, offsets: Tensor) -> Tensor:
    """The max over each bag of tokens, and zeros for an empty bag."""
    if tokens.requires_grad:
        return functional.embedding_bag(members, tokens, offsets, mode="max")
    # The same in half the time, but with a slow backward pass.
    lengths = offsets.diff(append=offsets.new_tensor([len(members)]))
    bags = torch.repeat_interleave(lengths)[:, None].expand(-1, tokens.shape[1])
    output = tokens.new_zeros(len(offsets), tokens.shape[1])
    values = tokens.index_select(0, members)
    return output.scatter_reduce_(0, bags, values, "amax", include_self=False)


def make_table(rows: int, width: int) -> nn.EmbeddingBag:
    """An embedding table that sums the rows named by each row of its input."""
    table = nn.EmbeddingBag(rows, width, mode="sum")
    nn.init.normal_(table.weight, std=0.1)
    return table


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
