"""The pairs of mentions that state a fact, as fields of a block of scores.

"evidence" has those of each row's best label. "other_evidence" has a row's number, a label's and
their pairs, for each other plausible label. Both are int32, with -1 where there is no pair.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy
from numpy import ndarray

from ...doc.blocks import read_rows
from ...models.batch import expand_ranges
from ...models.facts import FactBatch

# What one sentence says is what a reader can check, so it counts this many times.
_ONE_SENTENCE = 3.0


class EvidenceLimits(NamedTuple):
    """
    n (int): The most pairs that a fact keeps.
    plausible (float): The score below which a fact's pairs are not ranked.
    share (float): A pair with less of the best one's merit is dropped.
    """

    n: int
    plausible: float
    share: float


def find_evidence(
    batch: FactBatch, scores: ndarray, score: Callable[[Any], ndarray], limits: EvidenceLimits
) -> dict[str, list[bytes]]:
    """Rank the pairs of mentions of each plausible fact by what each scores alone. The others keep
    the order that they have, which is the nearest first.

    score (Callable): Runs the model on other pairs of the same Docs.
    """
    n, plausible, share = limits
    sizes, best = numpy.diff(batch.bounds), scores[:, 1:].argmax(axis=1) + 1
    facts, labels = numpy.nonzero((scores[:, 1:] > plausible) & (sizes > 1)[:, None])
    is_other = labels + 1 != best[facts]
    # Each row's best label comes first, whether or not it is plausible.
    rows = numpy.append(numpy.arange(len(sizes)), facts[is_other])
    labels = numpy.append(best, labels[is_other] + 1)
    owners = numpy.arange(len(rows)).repeat(sizes[rows])
    members = expand_ranges(batch.bounds[rows], batch.bounds[rows + 1])

    merits = numpy.zeros(len(members))
    if (is_read := numpy.isin(rows, facts)[owners]).any():
        read, places = numpy.unique(members[is_read], return_inverse=True)
        alone = score(batch.take_apart(read))[places, labels[owners[is_read]]]
        sentences = batch.sentence_of(batch.arguments[batch.mention_pairs[members[is_read]], 0])
        merits[is_read] = alone * numpy.where(sentences[:, 0] == sentences[:, 1], _ONE_SENTENCE, 1)
    order, firsts = numpy.lexsort((-merits, owners)), owners.searchsorted(owners)
    ranks = numpy.arange(len(owners)) - firsts
    kept = (ranks < n) & (merits[order] >= share * merits[order][firsts])

    docs = batch.pair_docs()
    ranked = batch.mention_pairs[members[order]] - batch.argument_bounds[docs[rows[owners]], None]
    evidence = numpy.full((len(rows), n, 2), -1, dtype="<i4")
    evidence[owners[kept], ranks[kept]] = ranked[kept]
    bounds = docs.searchsorted(numpy.arange(len(batch.docs) + 1))
    table = numpy.column_stack([rows - bounds[docs[rows]], labels, evidence.reshape(-1, 2 * n)])
    others, other_bounds = (
        table[len(sizes) :].astype("<i4"),
        rows[len(sizes) :].searchsorted(bounds),
    )
    return {
        "evidence": [evidence[start:end].tobytes() for start, end in pairwise(bounds)],
        "other_evidence": [others[start:end].tobytes() for start, end in pairwise(other_bounds)],
    }


def read_evidence(block: Any) -> Iterator[tuple[tuple[str, ...], ndarray]]:
    """YIELDS (tuple): Two ids, with a label unless it is their best, and (n, 2) arguments."""
    if not (block["rows"] and "evidence" in block):
        return
    rows, ids = read_rows(block), [argument[3] for argument in block["arguments"]]
    ends = [(ids[head], ids[tail]) for head, tail in rows[["head", "tail"]].tolist()]
    pairs = numpy.frombuffer(block["evidence"], "<i4").reshape(len(rows), -1, 2)
    yield from zip(ends, pairs, strict=True)
    others = numpy.frombuffer(block.get("other_evidence", b""), "<i4")
    for row in others.reshape(-1, 2 + pairs[0].size):
        yield (*ends[row[0]], block["header"]["labels"][row[1]]), row[2:].reshape(-1, 2)
