"""The networks that turn token vectors into vectors for spans and for pairs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..pooling import TYPE_ROWS, PairIndex
from ..triangles import Triangles
from .convolutions import Convolutions
from .pooling import TrianglePooler, make_table
from .wrapper import TrainingDropout

_N_WIDTHS = 10


class SpanIndex(NamedTuple):
    """Each span's first and last token, all their tokens, and where each span's begin in those."""

    firsts: Any
    lasts: Any
    tokens: Any
    offsets: Any


class SpanNetwork(nn.Module):
    """One hidden layer over a span's first token, its last, their mean and its width."""

    def __init__(self, token_width: int, hidden_width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(3 * token_width, hidden_width)
        self.widths = make_table(_N_WIDTHS, hidden_width)
        self.dropout = TrainingDropout()

    def forward(self, tokens: Tensor, spans: SpanIndex) -> Tensor:
        tokens = self.dropout(tokens)
        widths = self.widths((spans.lasts - spans.firsts).clamp(max=_N_WIDTHS - 1)[:, None])
        if len(spans.firsts) > len(tokens):
            # The layer is a sum of products, which are cheaper to take once for each token.
            sources = [functional.linear(tokens, part) for part in self.hidden.weight.chunk(3, 1)]
            hidden = sum(gather_spans(spans, *sources), self.hidden.bias)
        else:
            hidden = self.hidden(torch.cat(gather_spans(spans, tokens, tokens, tokens), dim=1))
        return self.dropout((hidden + widths).relu_())


def gather_spans(spans: SpanIndex, firsts: Tensor, lasts: Tensor, members: Tensor) -> list[Tensor]:
    ends = firsts.index_select(0, spans.firsts), lasts.index_select(0, spans.lasts)
    return [*ends, functional.embedding_bag(spans.tokens, members, spans.offsets)]


class TypedConvolutions(Convolutions):
    """Tells each token its entity, and lets its neighbours read that."""

    def __init__(self, *, token_width: int, width: int, dilations: Sequence[int]) -> None:
        super().__init__()
        self.project = nn.Identity() if token_width == width else nn.Linear(token_width, width)
        self.types = make_table(sum(TYPE_ROWS), width)
        nn.init.normal_(self.types.weight, std=0.5)
        self.add_layers(width, dilations)

    def read(self, tokens: Tensor, types: Tensor, sequence: Tensor) -> Tensor:
        words = self.norms[0](self.project(self.dropout(tokens)) + self.types(types))
        return self.convolve(words, sequence)


class PairNetwork(TypedConvolutions):
    """Pools each pair from those."""

    def __init__(self, *, width: int, hidden_width: int, **shape: Any) -> None:
        super().__init__(width=width, **shape)
        self.pooler = TrianglePooler(width, hidden_width)

    def forward(
        self,
        tokens: Tensor,
        types: Tensor,
        sequence: Tensor,
        index: PairIndex,
        triangles: Triangles,
    ) -> Tensor:
        return self.pooler(self.read(tokens, types, sequence), index, triangles)
