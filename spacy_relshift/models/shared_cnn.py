"""The default encoder, which reads a sentence once for all of its pairs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import numpy
from numpy import ndarray
from spacy.attrs import NORM, ORTH, PREFIX, SHAPE, SUFFIX
from spacy.strings import hash_string  # type: ignore[attr-defined]
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..errors import RelshiftError
from .batch import EncoderInput, PairBatch, expand_ranges, merge_ranges
from .chunks import join_chunks
from .features import get_vectors_width, hash_rows, join_keys
from .pooling import PairIndex, chunk_pairs, index_pairs
from .pytorch.shared_cnn import SharedCNN, TokenIndex
from .pytorch.wrapper import wrap_module
from .relation_model import SecondPass
from .words import find_vectors

# What is read of a token. Saved weights depend on these.
_NORM, _NORM_AGAIN, _STEM, _SUFFIX, _PREFIX, _SHAPE, _TYPE, _TYPE_AND_PLACE, _ORTH = range(9)
_STEM_LENGTH = 5
# The fields of a PairIndex that name tokens.
_TOKEN_FIELDS = ("argument_tokens", "argument_lasts", "gap_tokens")

_MAX_STEMS = 30_000
_stems: dict[int, int] = {}


@registry.architectures("spacy-relshift.SharedCNN.v1")
def build_shared_cnn(
    *,
    width: int = 96,
    dilations: Sequence[int] = (1, 2, 4),
    hidden_width: int = 128,
    embed_size: int = 8000,
    word_dropout: float = 0.1,
    entity_dropout: float = 0.3,
    adversarial_step: float = 0.15,
    include_static_vectors: bool = False,
) -> Model[EncoderInput, Floats2d]:
    """Build a convolutional encoder that owns its embedding.

    width (int): The width of a token's vector.
    dilations (Sequence[int]): For each layer, how far away the neighbours that it reads are.
    hidden_width (int): The width of a pair's vector.
    embed_size (int): The number of rows that words are hashed into.
    word_dropout (float): The share of words that look unknown in training.
    entity_dropout (float): The same inside arguments, so that context is learned, not names.
    adversarial_step (float): How far the embedded tokens are moved against the model in a second
        pass over each training batch, as a share of their size. 0 makes one pass.
    include_static_vectors (bool): Whether to read the pipeline's word vectors too.
    """
    if min(width, hidden_width, embed_size // 8, *dilations) < 1:
        raise RelshiftError("width, hidden_width and dilations must be positive, embed_size 8+.")
    rows = [*[embed_size // 2] * 3, embed_size // 4, 128, 256, 128, 256]
    make_module = partial(
        SharedCNN, rows=rows, width=width, dilations=list(dilations), hidden_width=hidden_width
    )
    return Model(
        "shared_cnn",
        _forward,
        init=_init,
        layers=[wrap_module(make_module, vectors_width=None)],
        dims={"nO": hidden_width},
        attrs={
            "rows": rows,
            "width": width,
            "adversarial_step": adversarial_step,
            "dilations": list(dilations),
            "word_dropout": word_dropout,
            "entity_dropout": entity_dropout,
            "include_static_vectors": include_static_vectors,
        },
    )


def _init(model: Model, X: EncoderInput | None = None, Y: Any = None) -> None:
    vectors_width = 0
    if model.attrs["include_static_vectors"]:
        if X is None:
            raise RelshiftError("An encoder with static vectors needs sample Docs to initialize.")
        vectors_width = get_vectors_width(X[0][0].vocab)
    model.layers[0].set_dim("vectors_width", vectors_width, force=True)
    model.layers[0].initialize()


def _forward(model: Model, inputs: EncoderInput, is_train: bool) -> tuple[Floats2d, Callable]:
    batch = PairBatch.from_input(inputs)
    n_pairs, network = len(batch.pairs), model.layers[0]
    chunks = _index_chunks(model, batch, is_train) if n_pairs else ()
    if not (n_pairs and is_train and model.attrs["adversarial_step"]):
        results = (network((*chunk, None), is_train) for chunk in chunks)
        return join_chunks(model, n_pairs, results, is_train)

    # Adversarial training (Miyato et al. 2017): the batch is learned a second time, with its
    # embedded tokens moved in the direction that raises the loss fastest.
    kept = list(chunks)

    def run(nudges: Iterable[Floats2d]) -> tuple[Floats2d, Callable]:
        results = (network((*c, nudge), True) for c, nudge in zip(kept, nudges, strict=True))
        return join_chunks(model, n_pairs, results, True)

    width = model.attrs["width"]
    output, backprop_clean = run(model.ops.alloc2f(len(t.features), width) for t, _ in kept)

    def backprop(d_output: Floats2d) -> SecondPass:
        slopes = [found[-1] for found in backprop_clean(d_output)]
        sizes = [max(float(slope.std(dtype="float64")), 1e-30) for slope in slopes]
        step = model.attrs["adversarial_step"]
        return SecondPass(lambda: run(map(lambda d, size: d * (step / size), slopes, sizes)))

    return output, backprop


def _index_chunks(
    model: Model, batch: PairBatch, is_train: bool
) -> Iterator[tuple[TokenIndex, PairIndex]]:
    attrs = batch.token_attrs([NORM, SUFFIX, PREFIX, SHAPE, ORTH])
    types, roles = batch.token_types()
    norms = attrs[:, 0]
    keys = numpy.column_stack([norms, norms, attrs[:, :4], types, types + roles, attrs[:, 4]])
    # Tokens with the same input are embedded once. In training each has noise of its own.
    inputs = None if is_train else join_keys(attrs[:, 4], norms, types, roles)
    dilations = model.attrs["dilations"]
    reach = sum(dilations)
    for pairs in chunk_pairs(batch, max_pairs=4096):
        tokens = _select_tokens(batch, pairs, reach=reach)
        firsts = words = numpy.arange(len(tokens))
        if inputs is not None:
            _, firsts, words = numpy.unique(inputs[tokens], return_index=True, return_inverse=True)

        breaks = numpy.diff(batch.sentence_of(tokens), prepend=-1) > 0
        places = numpy.arange(len(tokens)) + max(dilations) * (breaks.cumsum() - 1)
        sequence = numpy.full(places[-1] + 1 + 2 * reach, len(firsts))
        sequence[places + reach] = words
        index = index_pairs(batch, pairs, tokens.searchsorted)
        moved = {name: places[getattr(index, name)] for name in _TOKEN_FIELDS}
        features, *vectors = _read_words(model, batch, keys, tokens[firsts], is_train)
        yield TokenIndex(features, sequence, *vectors), index._replace(**moved)


def _read_words(
    model: Model, batch: PairBatch, all_keys: ndarray, tokens: ndarray, is_train: bool
) -> tuple[Any, Any, Any]:
    """RETURNS (tuple): The `features`, `vectors` and `vector_rows` of a TokenIndex."""
    keys = all_keys[tokens]
    keys[:, _STEM] = _find_stems(batch, tokens, keys[:, _NORM])
    if is_train:
        _hide_words(keys, model.attrs["word_dropout"], model.attrs["entity_dropout"])
    features = hash_rows(keys[:, :_ORTH], model.attrs["rows"])
    if width := model.layers[0].get_dim("vectors_width"):
        return features, *find_vectors(batch.docs[0].vocab, keys[:, _ORTH], width)
    return features, None, None


def _find_stems(batch: PairBatch, tokens: ndarray, norms: ndarray) -> ndarray:
    """Hash the first letters of each word."""
    if len(_stems) > _MAX_STEMS:
        _stems.clear()
    stems = numpy.fromiter(map(_stems.get, norms.tolist(), repeat(0)), "uint64", len(norms))
    new = numpy.flatnonzero(stems == 0)
    docs = batch.doc_bounds.searchsorted(tokens[new], side="right") - 1
    for row, norm, doc in zip(new.tolist(), norms[new].tolist(), docs.tolist(), strict=True):
        stems[row] = _stems[norm] = hash_string(batch.docs[doc].vocab.strings[norm][:_STEM_LENGTH])
    return stems


def _hide_words(keys: ndarray, word_rate: float, entity_rate: float) -> None:
    # A word that training never saw lands on arbitrary rows, so that is what is imitated. Such a
    # word shares its stem with a known one about half the time.
    rates = numpy.where(keys[:, _TYPE_AND_PLACE] == 0, word_rate, entity_rate)
    draws = numpy.random.random(len(keys))
    noise = numpy.random.randint(2**62, size=(len(keys), 1), dtype="uint64")
    hidden = draws[:, None] < rates[:, None] * numpy.array([1, 1, 0.5])
    keys[:, :_SUFFIX] = numpy.where(hidden, noise, keys[:, :_SUFFIX])


def _select_tokens(batch: PairBatch, pairs: ndarray, *, reach: int) -> ndarray:
    """The tokens that can affect some pairs. Reading whole sentences would give the same."""
    ends = batch.arguments[pairs].reshape(-1, 4)
    starts, stops = merge_ranges(ends.min(axis=1), ends.max(axis=1))
    starts = numpy.maximum(starts - reach, batch.sentence_bounds[batch.sentence_of(starts)])
    stops = numpy.minimum(stops + reach, batch.sentence_bounds[batch.sentence_of(stops - 1) + 1])
    return expand_ranges(*merge_ranges(starts, stops))
