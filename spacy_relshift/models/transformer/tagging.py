"""A pretrained token classifier, which finds entities in text of any length."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span

from ...errors import RelshiftError
from ..batch import TokenBatch
from .backend import ONE_PASS_AT_A_TIME, Backend
from .loading import Checkpoint
from .pieces import split_text
from .windows import join_pieces, read_windows

KIND = "token classifier"

_MAX_PIECES = 512
# A token's place in its entity, in the schemes BIO, BIOES, BILOU and BMES.
_PLACES = re.compile(r"(?i)^[BIESLUM](?:[-_]|$)"), re.compile(r"(?i)[-_][BIESLUM]$")
# The tag of a word's later pieces.
_REST = "X"
_NO_TYPE = re.compile(r"(?i)[O0X]|OUTSIDE|PAD|\[.*\]|<.*>")
_OPENING, _CLOSING = ("B", "S", "U"), ("E", "L", "S", "U")


class Tagger:
    """Gives each of a Doc's tokens the tag of its first piece, so entities are whole words."""

    def __init__(self, source: str | Path) -> None:
        """source (str | Path): A Hugging Face name or a folder, with safetensors weights."""
        checkpoint = Checkpoint(source, KIND)
        config = checkpoint.config
        names = [config.id2label[number] for number in range(config.num_labels)]
        # transformers would give any other model a random classifier.
        is_other = any("TokenClassification" not in name for name in config.architectures or ())
        if is_other or all(re.fullmatch(r"LABEL_\d+", name) for name in names):
            raise RelshiftError(
                f"'{source}' is not a token classifier with named tags. Give one whose config has "
                "tags such as B-PER in id2label, as dslim/bert-base-NER has."
            )
        self.tags = _read_tags(names)
        self.tokenizer = checkpoint.tokenizer
        self.network = checkpoint.load_network().requires_grad_(False)

    def __call__(self, docs: Sequence[Doc]) -> list[list[Span]]:
        """RETURNS (list[list[Span]]): Each Doc's entities. Each sentence is read by itself."""
        batch = TokenBatch(list(docs))
        if not batch.doc_bounds[-1]:
            return [[] for _ in docs]
        starts, stops = batch.sentence_bounds[:-1], batch.sentence_bounds[1:]
        with ONE_PASS_AT_A_TIME:
            pieces = split_text(batch, starts, stops, self.tokenizer)
            bounds = numpy.append(pieces.slots.searchsorted(pieces.bounds), len(pieces.ids))
            parts = read_windows(
                Backend(self.network, self.tokenizer, bfloat16=True),
                pieces.ids,
                bounds,
                lambda output: output.logits.argmax(dim=-1),
                window=min(_MAX_PIECES, self.tokenizer.model_max_length),
            )
            tags = join_pieces(parts).numpy(force=True)
        firsts = numpy.split(pieces.slots.searchsorted(pieces.firsts), batch.doc_bounds[1:-1])
        return [list(self._read(*item, tags)) for item in zip(docs, firsts, strict=True)]

    def _read(self, doc: Doc, firsts: ndarray, tags: ndarray) -> Iterator[Span]:
        """firsts (ndarray): (n_tokens,) each token's first piece, which two tokens may share."""
        start = end = 0
        label, is_open, last_piece = "", False, -1
        for token, piece in zip(doc, firsts.tolist(), strict=True):
            is_open = is_open and not token.is_sent_start
            if token.is_space or piece == len(tags):
                continue
            place, new = self.tags[tags[piece]]
            is_joined = token.i and not (token.is_sent_start or doc[token.i - 1].whitespace_)
            goes_on = piece == last_piece or (place == _REST and is_joined and end == token.i)
            if not goes_on and not (is_open and new == label and place not in _OPENING):
                if label:
                    yield Span(doc, start, end, label)
                start, label = token.i, new
            end, is_open, last_piece = token.i + 1, place not in _CLOSING, piece
        if label:
            yield Span(doc, start, end, label)


def _read_tags(tags: list[str]) -> list[tuple[str, str]]:
    """RETURNS (list[tuple[str, str]]): Each one's place in an entity, and type or "" for none."""
    typed = [tag for tag in tags if not _NO_TYPE.fullmatch(tag)]
    # Only the other tags show whether "e-mail" or "VITAMIN_B" holds a place.
    uses = {place: sum(bool(place.search(tag)) for tag in typed) for place in _PLACES}
    scheme = max(uses, key=uses.__getitem__)

    def read(tag: str) -> tuple[str, str]:
        if tag not in typed:
            return tag.upper(), ""
        if 2 * uses[scheme] > len(typed) and (place := scheme.search(tag)):
            return place[0].strip("-_").upper(), scheme.sub("", tag) or "ENTITY"
        return "", tag

    return list(map(read, tags))
