"""Running a Hugging Face encoder over marked text."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy
import torch
from numpy import ndarray
from thinc.api import Model
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...forking import wait_before_fork
from ...internals import keep_picklable, skip_unused_work, supports_bfloat16
from ..batch import expand_ranges
from ..passages import group_by_length
from ..pooling import PairIndex
from ..pytorch.pooling import TrianglePooler
from ..triangles import Triangles
from .markers import Windows, cut_windows

# A pass sets flags on the network and its tokenizer, and swaps a FastPooler's weights, so threads
# take turns. Each pass can use every core.
ONE_PASS_AT_A_TIME = wait_before_fork(threading.RLock())
# Saved weights depend on this. See FastPooler.
SPEED_UP = 5


class FastPooler(nn.Module):
    """A TrianglePooler that learns faster than the pretrained weights below it.

    Thinc has one learning rate. Adam's steps don't depend on a weight's size, so a weight that is
    stored at a fraction of its value moves that much faster. Long output vectors do the same for
    the classifier.
    """

    def __init__(self, token_width: int, hidden_width: int) -> None:
        super().__init__()
        self.pooler = TrianglePooler(token_width, hidden_width)
        for weights in self.pooler.parameters():
            weights.data /= SPEED_UP

    def forward(self, tokens: Tensor, index: PairIndex, triangles: Triangles) -> Tensor:
        weights = {name: SPEED_UP * value for name, value in self.pooler.named_parameters()}
        tokens = functional.layer_norm(tokens, tokens.shape[1:])
        return 2 * torch.func.functional_call(self.pooler, weights, (tokens, index, triangles))


def keep_float32(network: Any) -> None:
    """A checkpoint may be in half precision, which Thinc's optimizer can't update. The config says
    so too, and a saved pipeline's network is rebuilt from the config."""
    if network.dtype != torch.float32:
        network.float()
    for name in {"dtype", "torch_dtype"} & vars(network.config).keys():
        setattr(network.config, name, torch.float32)


def autocast(device: torch.device, bfloat16: bool) -> AbstractContextManager:
    """Compute in bfloat16 if that is wanted and native. PyTorch 2.4 has no autocast for Apple's
    MPS, not even one that is turned off."""
    mixed = bfloat16 and supports_bfloat16(device)
    return torch.autocast(device.type, torch.bfloat16) if mixed else nullcontext()


def get_max_pieces(network: Any, wanted: int) -> int:
    """RoBERTa and its kin keep two positions for themselves. XLNet has no limit, and says -1."""
    positions = getattr(network.config, "max_position_embeddings", -1)
    return min(wanted, positions - 2) if positions > 0 else wanted


@contextmanager
def running(model: Model, is_train: bool) -> Iterator[None]:
    """Set dropout, gradients and precision for `read_pieces`."""
    layer: Any = model.layers[0]
    network, bfloat16 = layer.transformer, model.attrs["bfloat16"]
    keep_float32(network)
    # No dropout inside attention, where drawing it takes a fifth of a step on a CPU.
    for module in network.modules():
        module.training = is_train and isinstance(module, nn.Dropout)
    device = network.device
    mixed = is_train and bfloat16 and supports_bfloat16(device)
    with (
        torch.set_grad_enabled(is_train),
        autocast(device, mixed),
        # On a CPU, the fused kernel's backward pass is four times slower in bfloat16.
        sdpa_kernel(SDPBackend.MATH) if mixed and device.type == "cpu" else nullcontext(),
    ):
        yield


def read_pieces(
    model: Model, ids: ndarray, bounds: ndarray, added: tuple[ndarray, Tensor]
) -> Tensor:
    """Get a vector for every piece. The table of word pieces is not trained.

    model (Model): Has the transformer as its first layer, and the attrs "window" and "layers".
    ids (ndarray), bounds (ndarray): The pieces, and each passage's first, then their number.
    added (tuple[ndarray, Tensor]): Some pieces, and the vector to add to each one's embedding.
    RETURNS (Tensor): (n_pieces, width), on the device of the added vectors.
    """
    layer: Any = model.layers[0]
    network, window, layers = layer.transformer, model.attrs["window"], model.attrs["layers"]
    prefix, suffix = get_special_ids(layer.tokenizer)
    n_special = len(prefix) + len(suffix)
    windows = cut_windows(bounds, get_max_pieces(network, window) - n_special)

    def to_tensor(array: ndarray) -> Tensor:
        return torch.from_numpy(array).to(network.device)

    n_pieces = len(ids)
    with torch.no_grad():
        ids = numpy.concatenate([ids, numpy.array([*prefix, *suffix], dtype="int64")])
        embedded = network.get_input_embeddings()(to_tensor(ids))
    embedded = embedded.index_add(0, to_tensor(added[0]), added[1].to(network.device))

    outputs, numbers = [], []
    for members in group_by_length(windows.stops - windows.starts, min_size=512, max_size=2048):
        group = Windows(*(column[members] for column in windows))
        lengths = (group.stops - group.starts)[:, None]
        columns = numpy.arange(lengths.max() + n_special) - len(prefix)
        rows = numpy.where(
            columns < 0, n_pieces + len(prefix) + columns, group.starts[:, None] + columns
        )
        rows = numpy.where(columns < lengths, rows, n_pieces + len(prefix) + columns - lengths)
        mask = columns < lengths + len(suffix)
        hidden = skip_unused_work(network, len(columns))(
            inputs_embeds=functional.embedding(to_tensor(rows * mask), embedded),
            attention_mask=to_tensor(mask.astype("int64")),
            output_hidden_states=True,
        ).hidden_states[1:]
        keep_picklable(network)
        # Layers differ severalfold in the size of their output.
        states: Any = sum(functional.layer_norm(h, h.shape[2:]) for h in hidden[-layers:])
        kept = (rows >= group.keep_starts[:, None]) & (rows < group.keep_stops[:, None]) & mask
        outputs.append(states.flatten(0, 1).index_select(0, to_tensor(numpy.flatnonzero(kept))))
        numbers.append(expand_ranges(group.keep_starts, group.keep_stops))
    order = to_tensor(numpy.concatenate(numbers).argsort())
    return torch.cat(outputs).float().index_select(0, order).to(added[1].device)


def get_special_ids(tokenizer: Any) -> tuple[list[int], list[int]]:
    """What the tokenizer puts before a text and after it."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    plain = [i for i, special in enumerate(encoded["special_tokens_mask"]) if not special]
    return encoded["input_ids"][: plain[0]], encoded["input_ids"][plain[-1] + 1 :]
