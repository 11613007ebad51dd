"""Token input for the encoders: rows of a hashed embedding table, word vectors and tags."""

from collections.abc import Sequence

import numpy
from numpy import ndarray
from spacy.attrs import IDS
from spacy.vectors import Mode
from spacy.vocab import Vocab
from thinc.api import Model, to_numpy

from ..errors import RelshiftError, warn
from .batch import EncoderInput, PairBatch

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


def find_vectors(vocab: Vocab, words: ndarray, width: int) -> tuple[ndarray, ndarray]:
    """Find the vector of each distinct word once.

    words (ndarray): (n,) ORTH values.
    RETURNS (tuple[ndarray, ndarray]): Unit vectors, zero for an unknown word, and each word's row.
    """
    if get_vectors_width(vocab) != width:
        raise RelshiftError(
            f"This relation model was trained on word vectors of width {width}, and the "
            f"pipeline's have width {vocab.vectors_length}. Use the same vectors."
        )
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


def read_annotations(model: Model, batch: PairBatch, names: list[str], is_train: bool) -> ndarray:
    """Read token attributes that other components set, as far as training saw them.

    model (Model): Keeps the names that training saw in `attrs["annotations"]`.
    names (list[str]): Such as "POS".
    RETURNS (ndarray): (n_tokens, len(names)), with zeros for what is not to be used.
    """
    values = batch.token_attrs([IDS[name] for name in names])
    found = {name for name, column in zip(names, values.T, strict=True) if column.any()}
    if is_train:
        model.attrs["annotations"] = sorted(found.union(model.attrs["annotations"]))
    trained_on = model.attrs["annotations"]
    if len(batch.pairs) and (missing := sorted(set(trained_on) - found)):
        warn(
            f"This relation model was trained with {' and '.join(missing)}, which these Docs "
            "lack. Put the components that set them before the extractor."
        )
    values[:, [name not in trained_on for name in names]] = 0
    return values


def find_vocab_with_vectors(sample: EncoderInput | None) -> Vocab | None:
    """The vocabulary of the Docs that a model is initialized with, if it has word vectors."""
    docs = sample[0] if sample else ()
    return docs[0].vocab if docs and docs[0].vocab.vectors.size else None
