"""The stages that every extractor shares: mentions to entities to candidates, and scores to Docs.

A grouping says which mentions are one entity, and a pairing says what a candidate is. Both are
registered functions, and the scorer in between knows neither.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span

from ..doc.arguments import collect_arguments, set_arguments
from ..doc.blocks import CANDIDATES, RELATIONS, Block, Header, make_block, put_block, row_dtype
from ..doc.groups import set_group
from ..doc.relation import describe_span
from ..entities.adapter import retype
from ..shift.decisions import decide_blocks
from .candidates import Arguments, Candidates, TypeTranslator, get_spans_key
from .pairing.mentions import MentionPairs
from .pairing.settling import settle
from .suggester import Suggester, TypePairs

# Takes a Doc and its mentions, and gives them in text order, with one `kb_id` for each entity.
# It may also have these members:
#   state: a dict of primitives, which is saved with the component.
#   learn(names, replace=False): is given each (name, type, id) of the training data.
#   trust(mention): multiplies the scores of a mention that the model found.
Grouping = Callable[[Doc, Sequence[Span]], list[Span]]

# Bounds the memory that a batch of long Docs takes.
_TOKENS_PER_BATCH = 20_000


class Flow(NamedTuple):
    suggester: Suggester
    grouping: Grouping | None
    pairing: MentionPairs

    @property
    def spans_key(self) -> str:
        return get_spans_key(self.suggester)

    def find(
        self,
        docs: list[Doc],
        types: TypeTranslator,
        *,
        found: Arguments = None,
        type_pairs: TypePairs | None = None,
    ) -> Candidates:
        """Find the candidates of some Docs, without changing them.

        found (Sequence | None): For each Doc, the mentions to use, or None for its own.
        type_pairs (Collection | None): Those that training has seen related.
        """
        mentions = self.group(docs, types, found)
        candidates = self.pairing.find(
            docs, self.suggester, entity_map=types, type_pairs=type_pairs, arguments=mentions
        )
        return candidates._replace(mentions=mentions)

    def group(
        self, docs: list[Doc], types: TypeTranslator, found: Arguments
    ) -> list[list[Span] | None]:
        """Each Doc's mentions with their entities' ids, or None if its own stay as they are."""
        mentions = list(found or [None] * len(docs))
        if self.grouping is None:
            return mentions
        return [self._group(*item, types) for item in zip(docs, mentions, strict=True)]

    def store(
        self,
        docs: Sequence[Doc],
        header: Header,
        candidates: Candidates,
        scores: ndarray,
        *,
        sets_ents: bool = True,
    ) -> None:
        """Set the Docs' mentions and raw scores, and the relations that follow.

        sets_ents (bool): Otherwise the mentions go only into the span group.
        """
        spans_key = self.spans_key
        for doc, mentions in zip(docs, candidates.mentions, strict=False):
            if mentions is not None and not sets_ents:
                set_group(doc, spans_key, mentions)
            elif mentions is not None:
                if spans_key in doc.spans:
                    doc.spans[spans_key] = mentions
                set_arguments(doc, mentions, spans_key)
        store_scores(docs, pack_scores(header, candidates, scores))

    def _group(self, doc: Doc, mentions: list[Span] | None, types: TypeTranslator) -> list[Span]:
        """A grouping sees the extractor's names for the types, and the Doc keeps its own."""
        grouping: Any = self.grouping
        spans = collect_arguments(doc, self.spans_key) if mentions is None else mentions
        if not types:
            return grouping(doc, spans)
        shown = [retype(span, types[span.label_] or span.label_) for span in spans]
        own = {new.label_: old.label_ for new, old in zip(shown, spans, strict=True)}
        kept = {(s.start, s.end, new.label_): s.label_ for new, s in zip(shown, spans, strict=True)}
        return [
            retype(s, kept.get((s.start, s.end, s.label_)) or own.get(s.label_, s.label_))
            for s in grouping(doc, shown)
        ]


def batch_docs(stream: Iterable[Doc], size: int) -> Iterator[list[Doc]]:
    """Cut a stream into batches of some size, or smaller if the Docs are long."""
    batch: list[Doc] = []
    n_tokens = 0
    for doc in stream:
        batch.append(doc)
        n_tokens += len(doc)
        if len(batch) >= size or n_tokens >= _TOKENS_PER_BATCH:
            yield batch
            batch, n_tokens = [], 0
    if batch:
        yield batch


def pack_scores(header: Header, candidates: Candidates, scores: ndarray) -> list[Block]:
    """Make a block of scores for each Doc, an empty one if it has no pairs."""
    batch = candidates.batch
    pair_docs = batch.pair_docs()
    rows = numpy.empty(len(scores), dtype=row_dtype(header))
    rows["head"], rows["tail"] = (batch.pairs - batch.argument_bounds[pair_docs, None]).T
    fill_scores(rows, header, scores)

    packed = rows.tobytes()
    arguments = [describe_span(span) for span in candidates.spans]
    byte_bounds = pair_docs.searchsorted(numpy.arange(len(batch.docs) + 1)) * rows.itemsize
    places = zip(
        pairwise(batch.argument_bounds.tolist()), pairwise(byte_bounds.tolist()), strict=True
    )
    blocks: list[Any] = [
        make_block(header, arguments[a:b], packed[c:d]) for (a, b), (c, d) in places
    ]
    for field, values in (candidates.notes or {}).items():
        for block, value in zip(blocks, values, strict=True):
            block[field] = value
    return blocks


def fill_scores(rows: ndarray, header: Header, scores: ndarray) -> None:
    """Give rows their scores, and each its likeliest label."""
    labels = scores.argmax(axis=1)
    if header["model"] and header["model"]["multilabel"]:
        labels = (scores[:, 1:].argmax(axis=1) + 1) * (scores[:, 1:] > 0.5).any(axis=1)
    rows["label"], rows["score"] = labels, scores[numpy.arange(len(scores)), labels]
    rows["scores"] = scores


def store_scores(docs: Iterable[Doc], blocks: Sequence[Block]) -> None:
    """Give each Doc its block of scores, and the relations that follow from it."""
    for doc, scored, decided in zip(docs, blocks, decide_blocks(blocks), strict=True):
        put_block(doc, CANDIDATES, scored)
        put_block(doc, RELATIONS, decided)
        settle(doc, scored["header"])
