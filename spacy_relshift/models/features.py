"""Token input for the encoders: rows of a hashed embedding table, and static vectors."""

from collections.abc import Sequence

import numpy
from numpy import ndarray
from spacy.vectors import Mode
from spacy.vocab import Vocab
from thinc.api import to_numpy

from ..errors import RelshiftError

# Saved weights depend on these: a different hash needs a new version of each architecture.
_MULTIPLIER = numpy.uint64(0x9E3779B97F4A7C15)
_HALF = numpy.uint64(32)


def hash_rows(keys: ndarray, sizes: Sequence[int]) -> ndarray:
    """Hash each column of keys into its own part of one embedding table.

    keys (ndarray): (n, k) uint64.
    sizes (Sequence[int]): The number of rows for each of the k columns.
    RETURNS (ndarray): (n, k) row numbers below `sum(sizes)`.
    """
    rows = numpy.array(sizes, dtype="uint64")
    mixed = (keys + numpy.arange(1, len(sizes) + 1, dtype="uint64") * _MULTIPLIER) * _MULTIPLIER
    mixed ^= mixed >> _HALF
    mixed *= _MULTIPLIER
    return (((mixed >> _HALF) * rows >> _HALF) + (rows.cumsum() - rows)).view("int64")


def join_keys(first: ndarray, *others: ndarray) -> ndarray:
    """Mix columns of uint64 keys into one, which is equal where all of them are."""
    for column in others:
        first = (first ^ (first >> _HALF)) * _MULTIPLIER + column
    return first


def get_vectors_width(vocab: Vocab) -> int:
    """The width of a pipeline's word vectors, for a model that can't do without them."""
    if not vocab.vectors.size:
        raise RelshiftError(
            "This relation model reads word vectors, and the pipeline has none. To train, set "
            "paths.vectors to en_core_web_lg (or any pipeline with vectors). To source the "
            "trained component, use a pipeline with the vectors that it was trained on."
        )
    return vocab.vectors.shape[1]


def look_up_vectors(vocab: Vocab, words: ndarray) -> tuple[ndarray, ndarray]:
    """Find the vector of each distinct word once.

    words (ndarray): (n,) ORTH values.
    RETURNS (tuple[ndarray, ndarray]): Unit vectors, zero for an unknown word, and each word's row.
    """
    distinct, rows = numpy.unique(words, return_inverse=True)
    keys = distinct.tolist()
    table = vocab.vectors
    if getattr(table, "mode", None) == Mode.default:
        known = table.key2row
        found = numpy.array([known.get(k if k in known else vocab[k].lower, -1) for k in keys])
        vectors = to_numpy(table.data[found]) * (found >= 0)[:, None]
    else:
        vectors = to_numpy(table.get_batch(keys))
    norms = numpy.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / numpy.maximum(norms, 1e-8)).astype("float32"), rows
