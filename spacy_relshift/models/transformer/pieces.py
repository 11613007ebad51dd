"""Passages of a batch as word pieces, and which of those belong to each token."""

from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.attrs import IDX, LENGTH, ORTH, SPACY

from ..batch import TokenBatch, expand_ranges

# Bounds what one freak token, such as an inlined image, can cost.
_MAX_PIECES_PER_TOKEN = 32


class Pieces(NamedTuple):
    """The pieces of some passages, laid end to end in slots. A slot holds a token's pieces if words
    were split one by one, and else one piece, which may be part of several tokens.

    ids (ndarray), slots (ndarray): (n_pieces,) each piece, and its slot.
    firsts (ndarray), ends (ndarray): (n_tokens,) the range of slots that each token touches.
    bounds (ndarray): (n_passages,) each passage's first slot.
    """

    ids: ndarray
    slots: ndarray
    firsts: ndarray
    ends: ndarray
    bounds: ndarray


def split_text(batch: TokenBatch, starts: ndarray, stops: ndarray, tokenizer: Any) -> Pieces:
    """Split each passage as the transformer saw text in pretraining, and align by offsets. A token
    with no piece, such as white space, borrows its neighbour's."""
    if not tokenizer.is_fast:
        # Only a fast tokenizer gives offsets.
        return split_words(batch, starts, stops, tokenizer)
    places = batch.token_attrs([IDX, LENGTH]).astype("int64").cumsum(axis=1)
    docs = (batch.doc_bounds.searchsorted(starts, side="right") - 1).tolist()
    whole = {doc: batch.docs[doc].text for doc in set(docs)}
    texts = [
        whole[doc][places[start, 0] : places[stop - 1, 1]]
        for doc, start, stop in zip(docs, starts, stops, strict=True)
    ]
    encoded = encode(tokenizer, texts, return_offsets_mapping=True)
    ids, ranges, bounds = [], [], [0]
    for number, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        tokens = places[start:stop] - places[start, 0]
        pieces = numpy.array(encoded["input_ids"][number] or [tokenizer.unk_token_id or 0])
        offsets = numpy.array(encoded["offset_mapping"][number] or [(0, 0)])
        owners = tokens[:, 1].searchsorted(offsets[:, 1])
        kept = numpy.arange(len(owners)) - owners.searchsorted(owners) < _MAX_PIECES_PER_TOKEN
        pieces, offsets = pieces[kept], offsets[kept]
        firsts = offsets[:, 1].searchsorted(tokens[:, 0], side="right").clip(max=len(pieces) - 1)
        ends = numpy.maximum(offsets[:, 0].searchsorted(tokens[:, 1]), firsts + 1)
        ids.append(pieces)
        ranges.append(numpy.stack([firsts, ends]) + bounds[-1])
        bounds.append(bounds[-1] + len(pieces))
    firsts, ends = numpy.hstack(ranges)
    slots = numpy.arange(bounds[-1])
    return Pieces(numpy.concatenate(ids), slots, firsts, ends, numpy.array(bounds[:-1]))


def split_words(batch: TokenBatch, starts: ndarray, stops: ndarray, tokenizer: Any) -> Pieces:
    """Split each distinct word once. This gives SentencePiece models pieces that they never saw in
    a row, and is kept for the weights of MarkerTransformer.v1."""
    tokens = expand_ranges(starts, stops)
    words, spaces = batch.token_attrs([ORTH, SPACY]).T
    after_space = numpy.roll(spaces, 1)
    after_space[batch.sentence_bounds[:-1]] = 1
    keys = list(zip(words[tokens].tolist(), after_space[tokens].tolist(), strict=True))
    docs = batch.doc_bounds.searchsorted(tokens, side="right") - 1
    texts = {
        key: " " * key[1] + batch.docs[doc].vocab.strings[key[0]]
        for key, doc in dict(zip(keys, docs.tolist(), strict=True)).items()
    }
    encoded = encode(tokenizer, list(texts.values()))["input_ids"]
    pieces = {key: ids[:_MAX_PIECES_PER_TOKEN] for key, ids in zip(texts, encoded, strict=True)}
    ids = numpy.array([piece for key in keys for piece in pieces[key]], dtype="int64")
    firsts = numpy.arange(len(tokens))
    slots = firsts.repeat([len(pieces[key]) for key in keys])
    return Pieces(ids, slots, firsts, firsts + 1, tokens.searchsorted(starts))


def encode(tokenizer: Any, texts: list[str], **options: bool) -> Any:
    """Tokenise with no special pieces. A text's own "[SEP]" stays text."""
    return tokenizer(
        texts,
        add_special_tokens=False,
        split_special_tokens=True,
        return_attention_mask=False,
        return_token_type_ids=False,
        verbose=False,
        **options,
    )
