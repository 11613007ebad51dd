"""What a representation returns: a row for each pair, and the way to compare two rows."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import Annotated, Any, Literal

import numpy
from scipy import sparse, special
from sklearn.preprocessing import normalize

Measure = Literal["cosine", "kl", "sym", "js"]
# A NumPy array or a SciPy CSR matrix.
Matrix = Any

# The types of representations' settings, with the lowest and highest value that each may take.
Size = Annotated[int, 1, 1000]
Count = Annotated[int, 0, 1000]


@dataclass(frozen=True)
class Features:
    """Pairs as rows.

    rows (Matrix): Vectors, or for a divergence, distributions with no zeros.
    measure (Measure): How rows are compared.
    sharpness (float): β in 10^(-βD), which turns a divergence D into a similarity.
    """

    rows: Matrix
    measure: Measure = "cosine"
    sharpness: float = 1.0

    def similarities(self, rows: Matrix) -> numpy.ndarray:
        """Compare all of some rows of this kind. For the cosine they must be `unit_rows`."""
        if self.measure == "cosine":
            rows = rows.astype("float64")
            return dense(rows @ rows.T)
        return 10.0 ** (-self.sharpness * divergences(rows, self.measure))


def divergences(rows: numpy.ndarray, measure: Measure) -> numpy.ndarray:
    """Make the symmetric matrix of divergences between distributions, in nats.

    The clustering criteria sum over (i, j) and (j, i), which would turn KL into its symmetrised
    form. So "kl" is KL(earlier row ‖ later row) in both places.
    """
    rows = rows.astype("float64")
    entropies = special.entr(rows).sum(axis=1)
    if measure == "js":
        upper = numpy.zeros((len(rows), len(rows)))
        for i, row in enumerate(rows):
            middle = (row + rows[i:]) / 2
            mixed = -numpy.einsum("ij,ij->i", middle, numpy.log(middle))
            upper[i, i:] = mixed - (entropies[i] + entropies[i:]) / 2
    else:
        upper = -entropies[:, None] - rows @ numpy.log(rows).T
        if measure == "sym":
            upper = (upper + upper.T) / 2
    upper = numpy.triu(upper, 1).clip(min=0)
    return upper + upper.T


def unit_rows(rows: Matrix) -> Matrix:
    """Scale rows to length 1. Empty rows become alike, and unlike all others."""
    empty = numpy.asarray(abs(rows).sum(axis=1)).reshape(-1, 1) == 0
    if empty.any():
        rows = join_columns([rows, empty.astype(rows.dtype)])
    return normalize(rows)


def join_columns(blocks: list[Matrix]) -> Matrix:
    if any(sparse.issparse(block) for block in blocks):
        return sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
    return numpy.hstack(blocks)


def dense(rows: Matrix) -> numpy.ndarray:
    return rows.toarray() if sparse.issparse(rows) else rows


def number(values: Iterable[Hashable]) -> numpy.ndarray:
    """Give equal values the same number, counting from 0 in order of appearance."""
    numbers: dict[Hashable, int] = {}
    return numpy.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=int)


def number_distinct(rows: Matrix) -> numpy.ndarray:
    """Number rows as `number` does values."""
    if sparse.issparse(rows):
        rows.sort_indices()
        bounds = zip(rows.indptr[:-1], rows.indptr[1:], strict=True)
        keys = (rows.indices[a:b].tobytes() + rows.data[a:b].tobytes() for a, b in bounds)
    else:
        keys = (row.tobytes() for row in rows)
    return number(blake2b(key).digest() for key in keys)


def first_of_each(numbers: numpy.ndarray) -> numpy.ndarray:
    return numpy.unique(numbers, return_index=True)[1]


def group_means(rows: Matrix, groups: numpy.ndarray) -> Matrix:
    """Average the rows of each group. Groups are numbered from 0, with none empty."""
    shares = (1 / numpy.bincount(groups))[groups].astype(rows.dtype)
    return sparse.csr_matrix((shares, (groups, numpy.arange(len(groups))))) @ rows
