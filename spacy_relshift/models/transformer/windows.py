"""Reading passages of any length in overlapping windows, for a row of output for each piece."""

from collections.abc import Callable, Iterable, Iterator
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
) -> Iterator[tuple[ndarray, Tensor]]:
    """
    ids (ndarray), bounds (ndarray): The pieces, and each passage's first, then their number.
    read (Callable): Takes the network's output to a tensor of (size, length, ...).
    added (tuple | None): Each piece's row in a table, and that table of vectors to add to their
        embeddings.
    options (Any): For the network's `forward`.
    YIELDS (tuple[ndarray, Tensor]): The numbers of some pieces, and what was read for each.
    """
    prefix, suffix = get_special_ids(backend.tokenizer)
    size = get_max_pieces(backend.network, window) - len(prefix) - len(suffix)
    windows = cut_windows(bounds, size, overlap)

    def cut(values: ndarray, before: list[int], after: list[int]) -> list[ndarray]:
        first, last = (numpy.array(part, dtype="int64") for part in (before, after))
        ranges = zip(windows.starts, windows.stops, strict=True)
        return [numpy.concatenate([first, values[start:stop], last]) for start, stop in ranges]

    if added is not None:
        # The special pieces get a new first row, of zeros.
        kinds = cut(added[0] + 1, [0] * len(prefix), [0] * len(suffix))
        options["added"] = kinds, functional.pad(added[1], (0, 0, 1, 0))
    for members, output in backend.run(cut(ids, prefix, suffix), **options):
        group, values = Windows(*(column[members] for column in windows)), read(output)
        shifts = values.shape[1] * numpy.arange(len(members)) + len(prefix) - group.starts
        kept = expand_ranges(group.keep_starts + shifts, group.keep_stops + shifts)
        numbers = expand_ranges(group.keep_starts, group.keep_stops)
        yield (
            numbers,
            values.flatten(0, 1).index_select(0, torch.from_numpy(kept).to(values.device)),
        )


def join_pieces(parts: Iterable[tuple[ndarray, Tensor]]) -> Tensor:
    """RETURNS (Tensor): (n_pieces, ...) all that was read, in the order of the pieces."""
    numbers, values = zip(*parts, strict=True)
    order = torch.from_numpy(numpy.concatenate(numbers).argsort())
    return torch.cat(values).index_select(0, order.to(values[0].device))


def read_pieces(
    model: Model, ids: ndarray, bounds: ndarray, added: tuple[ndarray, Tensor], is_train: bool
) -> Iterator[tuple[ndarray, Tensor]]:
    """Get a vector for every piece, from a layer that fine-tunes its transformer.

    model (Model): Has the transformer as its first layer, and its settings as attrs.
    YIELDS (tuple): As `read_windows` does, on the device of the added vectors.
    """
    layer: Any = model.layers[0]
    settings = model.attrs
    bfloat16, positions = settings["bfloat16"], settings.get("positions", 0)
    backend = Backend(layer.transformer, layer.tokenizer, bfloat16, is_train, positions)

    def read(output: Any) -> Any:
        # Layers differ severalfold in the size of their output.
        top = output.hidden_states[1:][-settings["layers"] :]
        total: Any = sum(functional.layer_norm(states.float(), states.shape[2:]) for states in top)
        return total.to(added[1].device)

    shape = {"window": settings["window"], "overlap": settings.get("overlap", 0.5)}
    return read_windows(backend, ids, bounds, read, added=added, output_hidden_states=True, **shape)


def get_special_ids(tokenizer: Any) -> tuple[list[int], list[int]]:
    """What the tokenizer puts before a text and after it."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    plain = [i for i, special in enumerate(encoded["special_tokens_mask"]) if not special]
    return encoded["input_ids"][: plain[0]], encoded["input_ids"][plain[-1] + 1 :]
