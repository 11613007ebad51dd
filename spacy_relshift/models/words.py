"""What the paper's models read from a pipeline if it is there: tags, lemmas and word vectors."""

import warnings

from numpy import ndarray
from spacy.attrs import IDS
from spacy.vocab import Vocab
from thinc.api import Model

from ..errors import RelshiftError, RelshiftWarning
from .batch import EncoderInput, PairBatch
from .features import get_vectors_width, look_up_vectors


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
        warnings.warn(
            f"This relation model was trained with {' and '.join(missing)}, which these Docs "
            "lack. Put the components that set them before the extractor.",
            RelshiftWarning,
            stacklevel=2,
        )
    values[:, [name not in trained_on for name in names]] = 0
    return values


def find_vocab_with_vectors(sample: EncoderInput | None) -> Vocab | None:
    """The vocabulary of the Docs that a model is initialized with, if it has word vectors."""
    docs = sample[0] if sample else ()
    return docs[0].vocab if docs and docs[0].vocab.vectors.size else None


def find_vectors(vocab: Vocab, words: ndarray, width: int) -> tuple[ndarray, ndarray]:
    """As `look_up_vectors`, for a model that was trained on vectors of the given width."""
    if get_vectors_width(vocab) != width:
        raise RelshiftError(
            f"This relation model was trained on word vectors of width {width}, and the "
            f"pipeline's have width {vocab.vectors_length}. Use the same vectors."
        )
    return look_up_vectors(vocab, words)
