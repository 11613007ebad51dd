"""Encoding a batch's pairs a run at a time, so that memory stays bounded."""

from collections.abc import Callable, Iterable
from typing import Any

from thinc.api import Model
from thinc.types import Floats2d


def join_chunks(
    model: Model, n_pairs: int, results: Iterable[tuple[Floats2d, Callable]], is_train: bool
) -> tuple[Floats2d, Callable[[Floats2d], list[Any]]]:
    """Stack the vectors of consecutive runs of pairs.

    results (Iterable[tuple[Floats2d, Callable]]): Each run's vectors and backward pass. Give a
        generator: a run's activations are then freed before the next, except in training.
    RETURNS (tuple[Floats2d, Callable]): The vectors, and a backward pass that lists what each
        run's gives.
    """
    output = model.ops.alloc2f(n_pairs, model.get_dim("nO"), zeros=False)
    callbacks = []
    start = 0
    for vectors, callback in results:
        rows = slice(start, start + len(vectors))
        output[rows] = vectors
        if is_train:
            callbacks.append((rows, callback))
        start = rows.stop
    return output, lambda d_output: [callback(d_output[rows]) for rows, callback in callbacks]
