"""Token vectors to pair vectors, for the shared-pass encoders."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..pooling import PAIR_FEATURE_ROWS, TYPE_ROWS, PairIndex
from .wrapper import TrainingDropout


class PairPooler(nn.Module):
    """One hidden layer over a pair's head, its tail, their product, a max over the tokens
    between them, their types, their distance and the number of arguments between them.

    The layer is a sum of products, so all but one of them are taken once for each argument or
    gap, and not once for each pair.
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
        gaps = functional.embedding_bag(index.gap_tokens, tokens, index.gap_offsets, mode="max")
        gaps = self.gap(self.dropout(gaps)).view(2 * len(gaps), -1)

        product = means.index_select(0, index.heads) * means.index_select(0, index.tails)
        hidden = self.product(self.dropout(product))
        hidden += self.as_head(arguments).index_select(0, index.heads)
        hidden += self.as_tail(arguments).index_select(0, index.tails)
        hidden += gaps.index_select(0, index.directed_gaps)
        hidden += self.features(index.features)
        return self.dropout(hidden.relu_())


def make_table(rows: int, width: int) -> nn.EmbeddingBag:
    """An embedding table that sums the rows named by each row of its input."""
    table = nn.EmbeddingBag(rows, width, mode="sum")
    nn.init.normal_(table.weight, std=0.1)
    return table
