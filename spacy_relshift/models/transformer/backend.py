"""The one place where a Hugging Face network is run. It owns batching, precision and the device."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy
import torch
from numpy import ndarray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...forking import wait_before_fork
from ...internals import keep_picklable, supports_bfloat16, supports_int8
from ...progress import progress
from ..passages import group_by_length
from .deberta import is_lean, streamline
from .int8 import MIN_WIDTH, record_inputs, sample_weights, share_weights

# A pass sets flags on the network and its tokenizer, and swaps a FastPooler's weights, so threads
# take turns. Each pass can use every core.
ONE_PASS_AT_A_TIME = wait_before_fork(threading.RLock())
# Each network's weights, a sample of them, and its twin in 8 bits. They are never saved or pickled.
_TWINS: WeakKeyDictionary[Any, tuple[list[Tensor], Any, Any]] = WeakKeyDictionary()
# Any prose shows which of a network's channels are large.
_SAMPLE = (
    "Ana Keller, who was born in Lyon in 1971, founded a small firm that makes engines. She said "
    'on Tuesday (3 May) that it had sold 12,000 of them, and "will not stop".'
)


@dataclass
class Backend:
    """
    network (PreTrainedModel), tokenizer (PreTrainedTokenizer): A model, with or without a head.
    bfloat16 (bool): Use less precision where that is faster: 8-bit integers to predict on x86, and
        else bfloat16 if the hardware has it.
    is_train (bool): Apply dropout, and keep what the backward pass needs.
    positions (int): Round a DeBERTa's relative positions to this many. 0 keeps them all.
    pads_left (bool): For a classifier that reads the last piece.
    """

    network: Any
    tokenizer: Any
    bfloat16: bool = False
    is_train: bool = False
    positions: int = 0
    pads_left: bool = False

    def run(
        self,
        rows: Sequence[Any],
        *,
        types: Sequence[Any] | None = None,
        added: tuple[Sequence[Any], Tensor] | None = None,
        title: str = "",
        **options: Any,
    ) -> Iterator[tuple[ndarray, Any]]:
        """Run the network on sequences of any lengths, in groups that need little padding.

        rows (Sequence): The pieces of each sequence, with its special ones.
        types (Sequence | None): Their token types.
        added (tuple | None): Each piece's row in a table, and that table of vectors to add to their
            embeddings. The network's own table is then not trained.
        title (str): That of a progress bar.
        options (Any): For the network's `forward`.
        YIELDS (tuple[ndarray, ModelOutput]): The numbers of a group's rows, and their output.
        """
        lengths = numpy.array(list(map(len, rows)), dtype="int64")
        with ONE_PASS_AT_A_TIME:
            keep_float32(self.network)
            network = self._get_twin() if self._uses_int8 else self._prepare()
            groups = self._group(lengths)
            for group in progress(groups, title, unit="batches") if title else groups:
                columns = numpy.arange(lengths[group].max())
                mask = (columns[::-1] if self.pads_left else columns) < lengths[group, None]
                inputs = {"attention_mask": self.to_tensor(mask.astype("int64"))}
                if types is not None:
                    inputs["token_type_ids"] = self._pad(types, group, mask, 0)
                ids = self._pad(rows, group, mask, self.tokenizer.pad_token_id or 0)
                if added is None:
                    inputs["input_ids"] = ids
                else:
                    own = self.network.get_input_embeddings()(ids).detach()
                    kinds, table = self._pad(added[0], group, mask, 0), added[1].to(own.device)
                    inputs["inputs_embeds"] = own + functional.embedding(kinds, table)
                with self._computing():
                    output = network(**inputs, **options)
                keep_picklable(self.network)
                yield group, output

    def to_tensor(self, array: ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.network.device)

    @property
    def _rounds(self) -> bool:
        width = getattr(self.network.config, "hidden_size", 0)
        return self.bfloat16 and (self.is_train or width >= MIN_WIDTH)

    @property
    def _uses_int8(self) -> bool:
        return self._rounds and not self.is_train and supports_int8(self.network.device)

    def _prepare(self) -> Any:
        # Fused attention goes by its own module's flag. It gets no dropout, which would take a
        # fifth of a step on a CPU.
        for module in self.network.modules():
            wanted = self.is_train and isinstance(module, nn.Dropout)
            if module.training != wanted:
                module.training = wanted
        return streamline(self.network, self.positions)

    def _get_twin(self) -> Any:
        # Walking a network's modules would take a tenth of the time of a short text.
        weights, made_from, twin = _TWINS.get(self.network) or ([*self.network.parameters()], (), 0)
        if made_from != (source := (self.positions, sample_weights(weights))):
            twin = self._make_twin()
            _TWINS[self.network] = weights, source, twin
        return twin

    @torch.no_grad()
    def _make_twin(self) -> Any:
        twin = share_weights(self.network)
        ids = torch.tensor([self.tokenizer(_SAMPLE)["input_ids"][: get_max_pieces(twin, 64)]])
        plain, mask = streamline(twin, self.positions), torch.ones_like(ids)
        samples = record_inputs(twin, lambda: plain(input_ids=ids, attention_mask=mask))
        return streamline(twin, self.positions, samples)

    def _group(self, lengths: ndarray) -> list[ndarray]:
        if not self._uses_int8:
            return list(group_by_length(lengths, min_size=128, max_size=1024))
        # Padding moves a float's last bits, and rounding to 8 bits would magnify that. Only the
        # packed DeBERTa reads sequences of several lengths without any.
        kinds = numpy.zeros_like(lengths) if is_lean(self.network) else lengths
        alike = (numpy.flatnonzero(kinds == kind) for kind in numpy.unique(kinds))
        sizes = {"min_size": 400, "max_size": 400}
        return [rows[group] for rows in alike for group in group_by_length(lengths[rows], **sizes)]

    def _pad(self, rows: Sequence[Any], group: ndarray, mask: ndarray, filler: int) -> Tensor:
        padded = numpy.full(mask.shape, filler, dtype="int64")
        padded[mask] = numpy.concatenate([rows[number] for number in group])
        return self.to_tensor(padded)

    @contextmanager
    def _computing(self) -> Iterator[None]:
        device = self.network.device
        with torch.set_grad_enabled(self.is_train), ExitStack() as stack:
            # PyTorch 2.4 has no autocast for Apple's MPS, not even one that is turned off.
            if self._rounds and not self._uses_int8 and supports_bfloat16(device):
                stack.enter_context(torch.autocast(device.type, torch.bfloat16))
                if self.is_train and device.type == "cpu":
                    # There, the fused kernel's backward pass is four times slower in bfloat16.
                    stack.enter_context(sdpa_kernel(SDPBackend.MATH))
            yield


def keep_float32(network: Any) -> None:
    """A checkpoint may be in half precision, which Thinc's optimizer can't update. The config says
    so too, and a saved pipeline's network is rebuilt from the config."""
    if network.dtype != torch.float32:
        network.float()
    for name in {"dtype", "torch_dtype"} & vars(network.config).keys():
        setattr(network.config, name, torch.float32)


def get_max_pieces(network: Any, wanted: int) -> int:
    """RoBERTa and its kin keep two positions for themselves. XLNet has no limit, and says -1."""
    positions = getattr(network.config, "max_position_embeddings", -1)
    return min(wanted, positions - 2) if positions > 0 else wanted
