"""The convolutional encoders: one for pairs, which reads a sentence once, and one for tokens."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import numpy
from numpy import ndarray
from spacy.attrs import ENT_TYPE, IS_SPACE, NORM, ORTH, PREFIX, SHAPE, SPACY, SUFFIX
from spacy.strings import hash_string  # type: ignore[attr-defined]
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..errors import RelshiftError
from .batch import EncoderInput, PairBatch, TokenBatch
from .chunks import join_chunks, split_by_doc
from .features import find_vectors, get_vectors_width, hash_rows, join_keys
from .pooling import chunk_pairs, find_places, lay_out, place_pairs
from .pytorch.convolutions import SharedCNN, TokenCNN, TokenIndex
from .pytorch.wrapper import wrap_module
from .relation_model import SecondPass

# What is read of a token. Saved weights depend on these. TokenCNN knows no types, and has in the
# place of _TYPE whether a token is attached to the one before it.
_NORM, _NORM_AGAIN, _STEM, _SUFFIX, _PREFIX, _SHAPE, _TYPE, _TYPE_AND_PLACE, _ORTH = range(9)
_ATTRS = [NORM, SUFFIX, PREFIX, SHAPE, ORTH]
_STEM_LENGTH = 5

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
    if hidden_width < 1:
        raise RelshiftError("hidden_width must be positive.")
    rows = [*_share_rows(embed_size), 128, 256]
    noise = word_dropout, entity_dropout, adversarial_step
    module = partial(SharedCNN, hidden_width=hidden_width)
    parts = _make_parts(module, rows, width, dilations, *noise, include_static_vectors)
    return Model("shared_cnn", _forward_pairs, init=_init_pairs, dims={"nO": hidden_width}, **parts)


@registry.architectures("spacy-relshift.TokenCNN.v1")
def build_token_cnn(
    *,
    width: int = 96,
    dilations: Sequence[int] = (1, 2, 4, 1),
    embed_size: int = 16000,
    word_dropout: float = 0.1,
    entity_dropout: float = 0.3,
    adversarial_step: float = 0.15,
    include_static_vectors: bool = False,
) -> Model[list[Doc], list[Floats2d]]:
    """Build a tok2vec layer that reads each sentence apart, and passes over white space. The
    settings are those of SharedCNN, but entities only tell it which words to hide in training."""
    noise = word_dropout, entity_dropout, adversarial_step
    rows = _share_rows(embed_size)
    parts = _make_parts(TokenCNN, rows, width, dilations, *noise, include_static_vectors)
    return Model("token_cnn", _forward_tokens, init=_init, dims={"nO": width}, **parts)


def _share_rows(embed_size: int) -> list[int]:
    return [*[embed_size // 2] * 3, embed_size // 4, 128, 256]


def _make_parts(
    module: Callable, rows: list[int], width: int, dilations: Sequence[int], *options: float
) -> dict[str, Any]:
    if min(width, min(rows) // 2, *dilations) < 1:
        raise RelshiftError("width and dilations must be positive, and embed_size at least 8.")
    shape = {"rows": rows, "width": width, "dilations": list(dilations)}
    names = ("word_dropout", "entity_dropout", "adversarial_step", "include_static_vectors")
    return {
        "layers": [wrap_module(partial(module, **shape), vectors_width=None)],
        "attrs": {**shape, **dict(zip(names, options, strict=True))},
    }


def _init_pairs(model: Model, X: EncoderInput | None = None, Y: Any = None) -> None:
    _init(model, X[0] if X else None)


def _init(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    vectors_width = 0
    if model.attrs["include_static_vectors"]:
        if not X:
            raise RelshiftError("An encoder with static vectors needs sample Docs to initialize.")
        vectors_width = get_vectors_width(X[0].vocab)
    model.layers[0].set_dim("vectors_width", vectors_width, force=True)
    model.layers[0].initialize()


def _forward_pairs(model: Model, inputs: EncoderInput, is_train: bool) -> tuple[Any, Callable]:
    batch = PairBatch.from_input(inputs)
    if not len(batch.pairs):
        return join_chunks(model, 0, [], is_train)
    keys = _make_keys(batch.token_attrs(_ATTRS), *batch.token_types())
    placed = (
        place_pairs(batch, pairs, model.attrs["dilations"])
        for pairs in chunk_pairs(batch, max_pairs=4096)
    )
    chunks = (
        (_index_tokens(model, batch, keys, tokens, places, is_train), index)
        for tokens, places, index in placed
    )
    return _run(model, len(batch.pairs), chunks, is_train)


def _forward_tokens(model: Model, docs: list[Doc], is_train: bool) -> tuple[Any, Callable]:
    batch = TokenBatch(docs)
    attrs = batch.token_attrs([*_ATTRS, SPACY, IS_SPACE, ENT_TYPE])
    if not len(attrs):
        return split_by_doc(model.ops, batch, *join_chunks(model, 0, [], is_train))
    is_read = attrs[:, -2] == 0
    is_read[batch.sentence_bounds[:-1]] |= ~numpy.logical_or.reduceat(
        is_read, batch.sentence_bounds[:-1]
    )
    tokens = numpy.flatnonzero(is_read)
    types = attrs[:, -1] * numpy.uint64(is_train)
    places = find_places(batch, tokens, model.attrs["dilations"])
    keys = _make_keys(attrs, types, types)
    keys[:, _TYPE] = batch.find_attached(attrs[:, -3] | attrs[:, -2])
    index = _index_tokens(model, batch, keys, tokens, places, is_train)
    # White space gets the vector of the word before it or, at a sentence's start, after it.
    firsts = batch.sentence_bounds[batch.sentence_of(numpy.arange(len(attrs)))]
    wanted = places[numpy.maximum(is_read.cumsum() - 1, tokens.searchsorted(firsts))]
    return split_by_doc(model.ops, batch, *_run(model, len(attrs), [(index, wanted)], is_train))


def _run(
    model: Model, n_rows: int, chunks: Iterable[tuple[TokenIndex, Any]], is_train: bool
) -> tuple[Floats2d, Callable]:
    network = model.layers[0]
    if not (is_train and model.attrs["adversarial_step"]):
        results = (network((*chunk, None), is_train) for chunk in chunks)
        return join_chunks(model, n_rows, results, is_train)

    # Adversarial training (Miyato et al. 2017): the batch is learned a second time, with its
    # embedded tokens moved in the direction that raises the loss fastest.
    kept = list(chunks)

    def run(nudges: Iterable[Floats2d]) -> tuple[Floats2d, Callable]:
        results = (network((*c, nudge), True) for c, nudge in zip(kept, nudges, strict=True))
        return join_chunks(model, n_rows, results, True)

    width = model.attrs["width"]
    output, backprop_clean = run(model.ops.alloc2f(len(t.features), width) for t, _ in kept)

    def backprop(d_output: Floats2d) -> SecondPass:
        slopes = [found[-1] for found in backprop_clean(d_output)]
        sizes = [max(float(slope.std(dtype="float64")), 1e-30) for slope in slopes]
        step = model.attrs["adversarial_step"]
        return SecondPass(lambda: run(map(lambda d, size: d * (step / size), slopes, sizes)))

    return output, backprop


def _make_keys(attrs: ndarray, types: ndarray, roles: ndarray) -> ndarray:
    norms = attrs[:, 0]
    return numpy.column_stack([norms, norms, attrs[:, :4], types, types + roles, attrs[:, 4]])


def _index_tokens(
    model: Model, batch: TokenBatch, keys: ndarray, tokens: ndarray, places: ndarray, is_train: bool
) -> TokenIndex:
    words = numpy.arange(len(tokens))
    if not is_train:
        # Tokens with the same input are embedded once. In training each has noise of its own.
        inputs = join_keys(
            *(keys[tokens, column] for column in (_ORTH, _NORM, _TYPE, _TYPE_AND_PLACE))
        )
        _, firsts, words = numpy.unique(inputs, return_index=True, return_inverse=True)
        tokens = tokens[firsts]
    keys, rows = keys[tokens], model.attrs["rows"]
    keys[:, _STEM] = _find_stems(batch, tokens, keys[:, _NORM])
    if is_train:
        _hide_words(keys, model.attrs["word_dropout"], model.attrs["entity_dropout"])
    vectors: tuple[Any, Any] = None, None
    if width := model.layers[0].get_dim("vectors_width"):
        vectors = find_vectors(batch.docs[0].vocab, keys[:, _ORTH], width)
    sequence = lay_out(words, places, model.attrs["dilations"])
    attached = keys[:, _TYPE, None] > 0 if len(rows) == _TYPE else None
    return TokenIndex(hash_rows(keys[:, : len(rows)], rows), sequence, *vectors, attached)


def _find_stems(batch: TokenBatch, tokens: ndarray, norms: ndarray) -> ndarray:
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
