"""Joining and cutting a layer's output, with its backward pass."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

from thinc.api import Model, Ops
from thinc.types import Floats2d

from .batch import TokenBatch
from .relation_model import SecondPass


def join_chunks(
    model: Model, n_pairs: int, results: Iterable[tuple[Floats2d, Callable]], is_train: bool
) -> tuple[Floats2d, Callable[[Floats2d], list[Any]]]:
    """Stack the vectors of consecutive runs of pairs, which bound the memory of a batch.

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


def split_by_doc(
    ops: Ops, batch: TokenBatch, rows: Floats2d, backprop_rows: Callable
) -> tuple[list[Floats2d], Callable]:
    """Cut a row for each token into what a tok2vec layer gives: an array for each Doc."""

    def backprop(d_docs: list[Floats2d]) -> Any:
        again = backprop_rows(ops.xp.concatenate(d_docs)) if len(rows) else None
        if isinstance(again, SecondPass):
            return SecondPass(lambda: split_by_doc(ops, batch, *again.run()))
        return []

    return [rows[start:end] for start, end in pairwise(batch.doc_bounds.tolist())], backprop
