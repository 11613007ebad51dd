"""The networks of a DocumentModel: for a pair of mentions, and for whether two are one entity."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .fact_pooler import N_VALUES
from .heads import SpanIndex, gather_spans
from .pooling import make_table
from .wrapper import TrainingDropout

# Saved weights depend on these.
_MAX_FEATURES = 16
_N_HEADS = 4
_KEY_WIDTH = 48
_LINK_WIDTH = 96


class MentionPairIndex(NamedTuple):
    """Arrays when built, tensors inside a module. All count in a stretch of one Doc.

    distances: (n_mentions, n_tokens) each token's signed distance, as a row of a table.
    heads, tails: (n_pairs,) mentions.
    contexts, gaps: (n_pairs, 2) the tokens that a pair may attend to, and those between the two.
    features: (n_pairs, n_features) rows of a table.
    """

    mentions: SpanIndex
    distances: Any
    heads: Any
    tails: Any
    contexts: Any
    gaps: Any
    features: Any


class LinkIndex(NamedTuple):
    """pairs: (n_links, 2) an earlier mention and a later one."""

    mentions: SpanIndex
    pairs: Any
    features: Any


class MentionEmbed(nn.Module):
    def __init__(self, token_width: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(3 * token_width, width)
        self.norm = nn.LayerNorm(width)
        self.dropout = TrainingDropout()

    def forward(self, tokens: Tensor, spans: SpanIndex) -> Tensor:
        parts = torch.cat(gather_spans(spans, tokens, tokens, tokens), dim=1)
        return self.norm(self.project(self.dropout(parts)))


class MentionPairNetwork(nn.Module):
    """Two layers over a head, a tail, their product, the mean of what lies between them, and the
    words that both attend to (after the localised context of Zhou et al. 2021)."""

    def __init__(self, hidden_width: int, token_width: int) -> None:
        super().__init__()
        keys = _N_HEADS * _KEY_WIDTH
        self.mentions = MentionEmbed(token_width, hidden_width)
        self.role_sizes = [hidden_width, keys, keys]
        self.as_head = nn.Linear(hidden_width, sum(self.role_sizes))
        self.as_tail = nn.Linear(hidden_width, sum(self.role_sizes))
        self.words = nn.Linear(token_width, 3 * keys)
        # Attention starts out on the near words. Even and odd rows are the two directions.
        nearness = -0.25 * (torch.arange(N_VALUES) // 2).float()
        self.nearness = nn.Parameter(nearness[:, None].repeat(1, 2 * _N_HEADS))
        self.mix = nn.Linear(3 * keys, hidden_width, bias=False)
        self.features = make_table(_MAX_FEATURES * N_VALUES, hidden_width)
        self.output = nn.Linear(hidden_width, hidden_width)
        self.norm = nn.LayerNorm(hidden_width)
        self.dropout = TrainingDropout()

    def forward(self, tokens: Tensor, index: MentionPairIndex) -> Tensor:
        mentions = self.mentions(tokens, index.mentions)
        keys, values, between = self.words(self.dropout(tokens)).chunk(3, dim=1)
        nearness = functional.embedding(index.distances, self.nearness).permute(2, 0, 1).chunk(2)
        roles = []
        for project, rows, bias in zip(
            (self.as_head, self.as_tail), (index.heads, index.tails), nearness, strict=True
        ):
            own, factor, queries = project(mentions).split(self.role_sizes, dim=1)
            scores = _by_head(queries) @ _by_head(keys).mT * _KEY_WIDTH**-0.5 + bias
            roles.append(
                (
                    own.index_select(0, rows),
                    factor.index_select(0, rows),
                    scores.index_select(1, rows),
                )
            )
        (head, head_factor, head_scores), (tail, tail_factor, tail_scores) = roles

        places = torch.arange(len(tokens), device=tokens.device)
        outside = (places < index.contexts[:, :1]) | (places >= index.contexts[:, 1:])
        attention = (head_scores + tail_scores).masked_fill_(outside, -torch.inf).softmax(dim=2)
        context = (attention @ _by_head(values)).transpose(0, 1).flatten(1)
        sums = functional.pad(between.cumsum(dim=0), (0, 0, 1, 0))
        starts, stops = index.gaps.T
        gap = sums.index_select(0, stops) - sums.index_select(0, starts)
        gap = gap / (stops - starts).clamp(min=1)[:, None]

        mixed = self.mix(torch.cat([head_factor * tail_factor, context, gap], dim=1))
        hidden = self.dropout(functional.gelu(head + tail + mixed + self.features(index.features)))
        return self.norm(hidden + functional.gelu(self.output(hidden)))


class LinkNetwork(nn.Module):
    """The logit of two mentions being one entity, from both and from how their names compare."""

    def __init__(self, token_width: int) -> None:
        super().__init__()
        self.mentions = MentionEmbed(token_width, _LINK_WIDTH)
        self.hidden = nn.Linear(3 * _LINK_WIDTH, _LINK_WIDTH)
        self.features = make_table(_MAX_FEATURES * N_VALUES, _LINK_WIDTH)
        nn.init.normal_(self.features.weight, std=0.4)
        self.output = nn.Linear(_LINK_WIDTH, 1)
        nn.init.constant_(self.output.bias, -3.0)

    def forward(self, tokens: Tensor, index: LinkIndex) -> Tensor:
        mentions = self.mentions(tokens, index.mentions)
        earlier, later = (mentions.index_select(0, rows) for rows in index.pairs.T)
        hidden = self.hidden(torch.cat([earlier, later, earlier * later], dim=1))
        return self.output(functional.gelu(hidden + self.features(index.features)))


def _by_head(vectors: Tensor) -> Tensor:
    """(n, n_heads * width) to (n_heads, n, width)."""
    return vectors.unflatten(1, (_N_HEADS, -1)).transpose(0, 1)
