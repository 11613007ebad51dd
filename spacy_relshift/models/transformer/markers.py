"""Sentences as word pieces, with a marker before and after every argument."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.attrs import ORTH, SPACY

from ..batch import PairBatch, expand_ranges, merge_ranges
from ..passages import find_passages

# Bounds what one freak token, such as an inlined image, can cost.
_MAX_PIECES_PER_TOKEN = 32


class MarkedText(NamedTuple):
    """The passages that hold a batch's pairs, laid end to end.

    ids (ndarray): (n_pieces,) word pieces, with a bracket in the place of each marker.
    bounds (ndarray): (n_passages + 1,) each passage's first piece, then the number of pieces.
    batch (PairBatch): The same pairs, counted in pieces. An argument includes its two markers.
    """

    ids: ndarray
    bounds: ndarray
    batch: PairBatch


class Windows(NamedTuple):
    """Ranges of pieces that are read in one pass, and the part of each whose vectors are kept."""

    starts: ndarray
    stops: ndarray
    keep_starts: ndarray
    keep_stops: ndarray


def mark_arguments(batch: PairBatch, tokenizer: Any, get_spans: Callable) -> MarkedText:
    """
    tokenizer (PreTrainedTokenizer): A Hugging Face tokenizer.
    get_spans (Callable[[list[Doc]], list[list[Span]]]): Cuts Docs into passages. Those that a
        pair reaches across are joined.
    """
    starts, stops = merge_ranges(*find_passages(batch, _find_cuts(batch, get_spans)))
    tokens = expand_ranges(starts, stops)
    ids, lengths = _split_words(batch, tokens, tokenizer)

    passages = starts.searchsorted(batch.arguments[:, 0], side="right") - 1
    marked = numpy.flatnonzero((passages >= 0) & (batch.arguments[:, 1] <= stops[passages]))
    firsts, ends = tokens.searchsorted(batch.arguments[marked]).T
    # Sort pieces and markers by token: what opens there (longest first), the token, what closes.
    owners = numpy.concatenate([numpy.arange(len(tokens)).repeat(lengths), firsts, ends - 1])
    sides = numpy.concatenate([numpy.zeros_like(ids), firsts - ends, ends - firsts])
    order = numpy.lexsort((sides, owners))
    brackets = [pieces[-1] for pieces in _encode(tokenizer, [" [", " ]"])]
    places = order.argsort()[len(ids) :].reshape(2, -1).T
    return MarkedText(
        numpy.concatenate([ids, numpy.repeat(brackets, len(marked))])[order],
        numpy.append(owners[order].searchsorted(tokens.searchsorted(starts)), len(order)),
        PairBatch(
            [], places + numpy.array([0, 1]), batch.types[marked], marked.searchsorted(batch.pairs)
        ),
    )


def cut_windows(bounds: ndarray, size: int) -> Windows:
    """Give each passage one window or, if it is too long, windows that overlap by half. A piece
    keeps the vector from the window that it is nearest the middle of."""
    stride = size // 2
    counts = 1 + numpy.maximum(-((size - numpy.diff(bounds)) // stride), 0)
    firsts, ends = bounds[:-1].repeat(counts), bounds[1:].repeat(counts)
    starts = firsts + stride * expand_ranges(numpy.zeros_like(counts), counts)
    keep_starts = numpy.where(starts == firsts, starts, starts + stride // 2)
    keep_stops = numpy.append(keep_starts[1:], bounds[-1])
    return Windows(starts, numpy.minimum(starts + size, ends), keep_starts, keep_stops)


def _find_cuts(batch: PairBatch, get_spans: Callable) -> ndarray:
    cuts = set(batch.doc_bounds.tolist())
    for index in numpy.unique(batch.pair_docs()).tolist():
        doc = batch.docs[index]
        # As for the suggester, a Doc with no sentence boundaries is one sentence.
        if doc.has_annotation("SENT_START"):
            cuts.update(batch.doc_bounds[index] + span.start for span in get_spans([doc])[0])
    return numpy.array(sorted(cuts))


def _split_words(batch: PairBatch, tokens: ndarray, tokenizer: Any) -> tuple[ndarray, ndarray]:
    """Split each distinct word once. No piece then crosses the edge of an argument.

    RETURNS (tuple[ndarray, ndarray]): The pieces of the tokens, and how many each one has.
    """
    words, spaces = batch.token_attrs([ORTH, SPACY]).T
    after_space = numpy.roll(spaces, 1)
    after_space[batch.sentence_bounds[:-1]] = 1
    keys = list(zip(words[tokens].tolist(), after_space[tokens].tolist(), strict=True))
    docs = batch.doc_bounds.searchsorted(tokens, side="right") - 1
    texts = {
        key: " " * key[1] + batch.docs[doc].vocab.strings[key[0]]
        for key, doc in dict(zip(keys, docs.tolist(), strict=True)).items()
    }
    pieces = dict(zip(texts, _encode(tokenizer, list(texts.values())), strict=True))
    ids = [piece for key in keys for piece in pieces[key]]
    return numpy.array(ids, dtype="int64"), numpy.array([len(pieces[key]) for key in keys])


def _encode(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    encoded = tokenizer(
        texts,
        add_special_tokens=False,
        split_special_tokens=True,
        return_attention_mask=False,
        return_token_type_ids=False,
        verbose=False,
    )
    return [ids[:_MAX_PIECES_PER_TOKEN] for ids in encoded["input_ids"]]
