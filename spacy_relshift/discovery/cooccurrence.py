"""Hachey's (2006) six systems, which see only the words between the two entities.

The paper's method sections could not be read, so the weighting, window and sizes are ours.
"""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from spacy.tokens import Doc

from ..errors import RelshiftError
from .contexts import Contexts, Tokens
from .features import Features, Measure, Size, dense

Weighting = Literal["count", "log", "ppmi"]
Columns = Annotated[int, 1, 20_000]
Prior = Annotated[float, 0.0001, 1]

# Unreduced rows are dense, and are copied a few times: this many cells take about 8 GB.
MAX_CELLS = 500_000_000


def term_document(
    contexts: Contexts, *, weighting: Literal["tfidf", "count"] = "tfidf"
) -> Features:
    """Represent a context by its own terms."""
    counts = contexts.between()
    return Features(TfidfTransformer().fit_transform(counts) if weighting == "tfidf" else counts)


def cooccurrence(
    contexts: Contexts,
    *,
    background: Sequence[Doc] = (),
    window: Size = 5,
    columns: Columns = 2000,
    weighting: Weighting = "ppmi",
) -> Features:
    """Represent a context by the terms that its terms occur with."""
    counts, terms = _count_cooccurrences(contexts, background, window, columns)
    if max(counts.shape) * terms.shape[1] > MAX_CELLS:
        raise RelshiftError(
            f"{counts.shape[0]:,} pairs with {counts.shape[1]:,} terms are too many for "
            f"{terms.shape[1]:,} unreduced columns. Lower the setting 'columns', or use svd."
        )
    return Features(counts @ dense(normalize(_weigh(terms, weighting))))


def svd(
    contexts: Contexts,
    *,
    seed: int = 0,
    background: Sequence[Doc] = (),
    window: Size = 5,
    columns: Columns = 2000,
    weighting: Weighting = "ppmi",
    dimensions: Size = 100,
) -> Features:
    """Represent a context as `cooccurrence` does, with rows of UΣ for the terms."""
    counts, terms = _count_cooccurrences(contexts, background, window, columns)
    terms = normalize(_weigh(terms, weighting))
    _, _, axes = randomized_svd(terms, dimensions, random_state=seed)
    return Features(counts @ (terms @ axes.T))


def lda(
    measure: Measure,
    contexts: Contexts,
    *,
    seed: int = 0,
    background: Sequence[Doc] = (),
    window: Size = 5,
    columns: Columns = 2000,
    topics: Size = 20,
    alpha: Prior = 0.1,
    eta: Prior = 0.01,
    sharpness: Annotated[float, 0.001, 100] = 1.0,
) -> Features:
    """Represent a context by the mean topic distribution of its terms.

    LDA takes each term's co-occurrence counts for a document. An empty context is uniform.
    """
    counts, terms = _count_cooccurrences(contexts, background, window, columns)
    model = LatentDirichletAllocation(
        topics, doc_topic_prior=alpha, topic_word_prior=eta, random_state=seed
    )
    distributions = numpy.full((terms.shape[0], topics), 1 / topics)
    if terms.nnz:
        distributions = model.fit_transform(terms.astype("float64"))
    rows = counts @ distributions
    rows[counts.getnnz(axis=1) == 0] = 1
    return Features(normalize(rows, "l1"), measure, sharpness)


def _count_cooccurrences(
    contexts: Contexts, background: Sequence[Doc], window: int, columns: int
) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Count the terms of each context, and how often each of those is near each common term.

    RETURNS (tuple): Pairs by terms, and terms by the `columns` commonest terms.
    """
    tokens = Tokens([*contexts.docs, *background]) if background else contexts.tokens
    places = numpy.flatnonzero(tokens.content)
    ids, sentences = tokens.ids[places], numpy.searchsorted(tokens.sentences, places, side="right")
    shape = len(tokens.terms), len(tokens.terms)
    matrix = sparse.csr_matrix(shape, dtype="float32")
    for distance in range(1, window + 1):
        left = numpy.flatnonzero(sentences[:-distance] == sentences[distance:])
        if not len(left):
            break
        ones = numpy.ones(len(left), dtype="float32")
        matrix += sparse.csr_matrix((ones, (ids[left], ids[left + distance])), shape=shape)
    common = numpy.argsort(-numpy.bincount(ids, minlength=shape[0]), kind="stable")[:columns]

    counts = contexts.between()
    # With no term in any context, one unused column keeps the shapes valid.
    used = numpy.unique(counts.indices) if counts.nnz else numpy.zeros(1, dtype=int)
    positions = {term: position for position, term in enumerate(tokens.terms)}
    rows = [positions[contexts.tokens.terms[term]] for term in used]
    return counts[:, used], (matrix + matrix.T)[rows][:, common]


def _weigh(counts: sparse.csr_matrix, weighting: Weighting) -> sparse.csr_matrix:
    if weighting != "ppmi":
        return counts.log1p() if weighting == "log" else counts
    cells = counts.tocoo()
    by_row = numpy.bincount(cells.row, cells.data)[cells.row]
    by_column = numpy.bincount(cells.col, cells.data)[cells.col]
    ratios = cells.data * cells.data.sum() / (by_row * by_column)
    cells.data = numpy.log(ratios).clip(min=0).astype("float32")
    return cells.tocsr()
