"""Token vectors to a vector for each pair of entities."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .heads import TypedConvolutions
from .pooling import make_table, pool_max
from .wrapper import TrainingDropout

# The most values that one feature has.
N_VALUES = 64
_N_ARGUMENT_FEATURES = 8
_N_PAIR_FEATURES = 5


class FactIndex(NamedTuple):
    """Arrays when built, tensors inside a module. From `heads` on, a row is a pair of mentions."""

    argument_tokens: Any
    argument_offsets: Any
    argument_sentences: Any
    argument_entities: Any
    argument_features: Any
    sentence_starts: Any
    heads: Any
    tails: Any
    backward: Any
    gap_tokens: Any
    gap_offsets: Any
    features: Any
    # The number of its pair of entities, in rising order.
    owners: Any


class MentionReader(TypedConvolutions):
    def forward(self, tokens: Tensor, types: Tensor, sequence: Tensor, places: Tensor) -> Tensor:
        return self.read(tokens, types, sequence).index_select(0, places)


class FactPooler(nn.Module):
    """One hidden layer for each pair of mentions, over the two, their sentences, their entities
    and what lies between. Then a log-sum-exp over an entity pair's (Jia et al. 2019)."""

    def __init__(self, width: int, hidden_width: int) -> None:
        super().__init__()
        self.arguments = nn.Linear(4 * width, 2 * hidden_width)
        self.argument_features = make_table(_N_ARGUMENT_FEATURES * N_VALUES, 2 * hidden_width)
        self.features = make_table(_N_PAIR_FEATURES * N_VALUES, hidden_width)
        self.gap = nn.Linear(width, 2 * hidden_width, bias=False)
        self.product = nn.Linear(width, hidden_width, bias=False)
        self.output = nn.Linear(hidden_width, hidden_width)
        self.norm = nn.LayerNorm(hidden_width)
        self.dropout = TrainingDropout()

    def forward(self, tokens: Tensor, index: FactIndex) -> Tensor:
        mentions = functional.embedding_bag(index.argument_tokens, tokens, index.argument_offsets)
        every = torch.arange(len(tokens), device=tokens.device)
        sentences = pool_max(tokens, every, index.sentence_starts)
        local = torch.cat([mentions, sentences.index_select(0, index.argument_sentences)], dim=1)
        entities = _sum_by(local, index.argument_entities)
        entities = entities / torch.bincount(index.argument_entities)[:, None]
        whole = torch.cat([local, entities.index_select(0, index.argument_entities)], dim=1)
        roles = self.arguments(self.dropout(whole)) + self.argument_features(
            index.argument_features
        )
        as_head, as_tail = roles.chunk(2, dim=1)

        gaps = self.gap(self.dropout(pool_max(tokens, index.gap_tokens, index.gap_offsets)))
        hidden = torch.where(index.backward[:, None] == 0, *gaps.chunk(2, dim=1))
        hidden = (
            hidden + as_head.index_select(0, index.heads) + as_tail.index_select(0, index.tails)
        )
        product = mentions.index_select(0, index.heads) * mentions.index_select(0, index.tails)
        hidden = hidden + self.product(self.dropout(product)) + self.features(index.features)
        pooled = self.norm(_log_sum_exp(hidden.relu(), index.owners))
        return self.dropout(pooled + self.output(pooled).relu())


def _sum_by(rows: Tensor, groups: Tensor) -> Tensor:
    return rows.new_zeros(int(groups.max()) + 1, rows.shape[1]).index_add(0, groups, rows)


def _log_sum_exp(rows: Tensor, groups: Tensor) -> Tensor:
    """For rows that are never negative."""
    peaks = rows.new_zeros(int(groups.max()) + 1, rows.shape[1])
    peaks.scatter_reduce_(0, groups[:, None].expand_as(rows), rows.detach(), "amax")
    return peaks + _sum_by((rows - peaks.index_select(0, groups)).exp(), groups).log()
