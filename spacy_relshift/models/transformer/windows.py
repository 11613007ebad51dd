"""Reading passages of any length in overlapping windows, for a row of output for each piece."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy
import torch
from numpy import ndarray
from thinc.api import Model
from torch import Tensor
from torch.nn import functional

from ..batch import TokenBatch, expand_ranges
from .backend import Backend, get_max_pieces


class Windows(NamedTuple):
    """Ranges of pieces that are read in one pass, and the part of each whose vectors are kept."""

    starts: ndarray
    stops: ndarray
    keep_starts: ndarray
    keep_stops: ndarray


def find_cuts(batch: TokenBatch, get_spans: Callable, numbers: Any) -> ndarray:
    """The tokens at which a span getter starts a passage, and the bounds of every Doc.

    numbers (Iterable[int]): The Docs to cut.
    """
    cuts = set(batch.doc_bounds.tolist())
    for index in numbers:
        doc = batch.docs[index]
        # As for the suggester, a Doc with no sentence boundaries is one sentence.
        if doc.has_annotation("SENT_START"):
            cuts.update(batch.doc_bounds[index] + span.start for span in get_spans([doc])[0])
    return numpy.array(sorted(cuts))


def cut_windows(bounds: ndarray, size: int, overlap: float = 0.5) -> Windows:
    """Give each passage one window or, if it is too long, windows that overlap by some share. A
    piece keeps the vector from the window that it is nearest the middle of."""
    stride = max(int(size * (1 - overlap)), 1)
    counts = 1 + numpy.maximum(-((size - numpy.diff(bounds)) // stride), 0)
    firsts, ends = bounds[:-1].repeat(counts), bounds[1:].repeat(counts)
    starts = firsts + stride * expand_ranges(numpy.zeros_like(counts), counts)
    keep_starts = numpy.where(starts == firsts, starts, starts + int(size * overlap) // 2)
    keep_stops = numpy.append(keep_starts[1:], bounds[-1])
    return Windows(starts, numpy.minimum(starts + size, ends), keep_starts, keep_stops)


def read_windows(
    backend: Backend,
    ids: ndarray,
    bounds: ndarray,
    read: Callable[[Any], Tensor],
    *,
    window: int,
    overlap: float = 0.5,
    added: tuple[ndarray, Tensor] | None = None,
    **options: Any,
) -> Tensor:
    """
    ids (ndarray), bounds (ndarray): The pieces, and each passage's first, then their number.
    read (Callable): Takes the network's output to a tensor of (size, length, ...).
    added (tuple | None): Some pieces, and the vector to add to each one's embedding. The table of
        word pieces is then not trained.
    options (Any): For the network's `forward`.
    RETURNS (Tensor): (n_pieces, ...) what was read for each piece.
    """
    prefix, suffix = get_special_ids(backend.tokenizer)
    size = get_max_pieces(backend.network, window) - len(prefix) - len(suffix)
    windows, table = cut_windows(bounds, size, overlap), None
    every = numpy.concatenate([ids, numpy.array([*prefix, *suffix], dtype="int64")])
    if added is not None:
        with torch.no_grad():
            table = backend.network.get_input_embeddings()(backend.to_tensor(every))
        table = table.index_add(0, backend.to_tensor(added[0]), added[1].to(table.device))
        every = numpy.arange(len(every))
    before, after = numpy.split(every[len(ids) :], [len(prefix)])
    rows = [
        numpy.concatenate([before, every[a:b], after]) for a, b in zip(*windows[:2], strict=True)
    ]

    outputs, numbers = [], []
    for members, output in backend.run(rows, table=table, **options):
        group, values = Windows(*(column[members] for column in windows)), read(output)
        shifts = values.shape[1] * numpy.arange(len(members)) + len(prefix) - group.starts
        kept = expand_ranges(group.keep_starts + shifts, group.keep_stops + shifts)
        outputs.append(values.flatten(0, 1).index_select(0, backend.to_tensor(kept)))
        numbers.append(expand_ranges(group.keep_starts, group.keep_stops))
    order = backend.to_tensor(numpy.concatenate(numbers).argsort())
    return torch.cat(outputs).index_select(0, order)


def read_pieces(
    model: Model, ids: ndarray, bounds: ndarray, added: tuple[ndarray, Tensor], is_train: bool
) -> Tensor:
    """Get a vector for every piece, from a layer that fine-tunes its transformer.

    model (Model): Has the transformer as its first layer, and its settings as attrs.
    RETURNS (Tensor): (n_pieces, width), on the device of the added vectors.
    """
    layer: Any = model.layers[0]
    settings = model.attrs
    bfloat16, positions = settings["bfloat16"], settings.get("positions", 0)
    backend = Backend(layer.transformer, layer.tokenizer, bfloat16, is_train, positions)

    def read(output: Any) -> Any:
        # Layers differ severalfold in the size of their output.
        top = output.hidden_states[1:][-settings["layers"] :]
        return sum(functional.layer_norm(states.float(), states.shape[2:]) for states in top)

    shape = {"window": settings["window"], "overlap": settings.get("overlap", 0.5)}
    vectors = read_windows(
        backend, ids, bounds, read, added=added, output_hidden_states=True, **shape
    )
    return vectors.to(added[1].device)


def get_special_ids(tokenizer: Any) -> tuple[list[int], list[int]]:
    """What the tokenizer puts before a text and after it."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    plain = [i for i, special in enumerate(encoded["special_tokens_mask"]) if not special]
    return encoded["input_ids"][: plain[0]], encoded["input_ids"][plain[-1] + 1 :]
