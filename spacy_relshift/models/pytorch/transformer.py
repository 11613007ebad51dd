"""Running a Hugging Face encoder over marked text."""

from collections.abc import Iterator
from typing import Any

import numpy
import torch
from numpy import ndarray
from torch import Tensor

from ..batch import expand_ranges
from ..markers import MarkedText, Windows, cut_windows
from ..pooling import PairIndex
from .pooling import PairPooler

_MAX_GROUP_PIECES = 2048
# A group smaller than this is not worth a pass of its own, whatever padding that would save.
_MIN_GROUP_PIECES = 512


class ScaledPooler(PairPooler):
    """Thinc has one learning rate, and what suits pretrained weights is slow for a classifier
    that starts at zero. Longer vectors make up for that."""

    def forward(self, tokens: Tensor, index: PairIndex) -> Tensor:
        return 4 * super().forward(tokens, index)


def read_pieces(
    network: Any, tokenizer: Any, text: MarkedText, markers: Tensor, *, window: int
) -> Tensor:
    """Get a vector for every piece. The table of word pieces is not trained.

    markers (Tensor): (2 * n_arguments, embedding_width) what to add to each argument's brackets.
    window (int): The most pieces to read in one pass, if the network can take that many.
    RETURNS (Tensor): (n_pieces, width).
    """
    prefix, suffix = _get_special_ids(tokenizer)
    n_special = len(prefix) + len(suffix)
    # RoBERTa and its kin keep two positions for themselves.
    positions = getattr(network.config, "max_position_embeddings", window + 2) - 2
    windows = cut_windows(text.bounds, min(window, positions) - n_special)

    def to_tensor(array: ndarray) -> Tensor:
        return torch.from_numpy(array).to(markers.device)

    n_pieces = len(text.ids)
    with torch.no_grad():
        ids = numpy.concatenate([text.ids, numpy.array([*prefix, *suffix], dtype="int64")])
        embedded = network.get_input_embeddings()(to_tensor(ids))
    places = text.batch.arguments - numpy.array([0, 1])
    embedded = embedded.index_add(0, to_tensor(places.ravel()), markers)

    outputs, numbers = [], []
    for group in _group_by_length(windows):
        lengths = (group.stops - group.starts)[:, None]
        columns = numpy.arange(lengths.max() + n_special) - len(prefix)
        rows = numpy.where(columns < 0, n_pieces + len(prefix) + columns, group.starts[:, None] + columns)
        rows = numpy.where(columns < lengths, rows, n_pieces + len(prefix) + columns - lengths)
        mask = columns < lengths + len(suffix)
        states = network(
            inputs_embeds=torch.nn.functional.embedding(to_tensor(rows * mask), embedded),
            attention_mask=to_tensor(mask.astype("int64")),
        )[0]
        kept = (rows >= group.keep_starts[:, None]) & (rows < group.keep_stops[:, None]) & mask
        outputs.append(states.flatten(0, 1).index_select(0, to_tensor(numpy.flatnonzero(kept))))
        numbers.append(expand_ranges(group.keep_starts, group.keep_stops))
    return torch.cat(outputs).float().index_select(0, to_tensor(numpy.concatenate(numbers).argsort()))


def supports_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # PyTorch has no public test for a CPU.
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def _get_special_ids(tokenizer: Any) -> tuple[list[int], list[int]]:
    """What the tokenizer puts before a text and after it."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    plain = [i for i, special in enumerate(encoded["special_tokens_mask"]) if not special]
    return encoded["input_ids"][: plain[0]], encoded["input_ids"][plain[-1] + 1 :]


def _group_by_length(windows: Windows) -> Iterator[Windows]:
    lengths = windows.stops - windows.starts
    order = numpy.argsort(-lengths, kind="stable")
    first = 0
    for index in range(1, len(order) + 1):
        longest = lengths[order[first]]
        size = (index - first) * longest
        if (
            index == len(order)
            or size >= _MAX_GROUP_PIECES
            or (size >= _MIN_GROUP_PIECES and lengths[order[index]] < 0.85 * longest)
        ):
            yield Windows(*(column[order[first:index]] for column in windows))
            first = index
