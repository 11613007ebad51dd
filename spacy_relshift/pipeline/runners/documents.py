"""Running a model that also says which of its mentions are one entity."""

from collections.abc import Sequence

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span
from thinc.types import Floats2d

from ...coref.links import find_links, join_mentions
from ...doc.arguments import collect_arguments, order_spans
from ...doc.facts import get_ids
from ...models.batch import TokenBatch
from ...models.documents import learn_links, score_links
from ..candidates import Arguments
from ..training.targets import AlignedExample
from .joint import JointRunner
from .pairs import Reading


class DocumentRunner(JointRunner):
    def initialize(self) -> None:
        super().initialize()
        links, network = self.model.get_ref("links"), self.model.get_ref("pairs").layers[0]
        links.set_dim("token_width", network.get_dim("token_width"), force=True)
        links.initialize()

    def group(self, reading: Reading, docs: list[Doc]) -> Arguments:
        grouped, offset = [], 0
        for doc, found in zip(docs, reading.mentions or (), strict=True):
            spans = collect_arguments(doc, self.extractor.spans_key) if found is None else found
            places, links = _get_places(spans, offset), find_links(spans)
            scores = score_links(self.model.get_ref("links"), reading.tokens, places, *links)
            are_found = [(start, end) in reading.certainty for start, end in places.tolist()]
            grouped.append(join_mentions(spans, links.pairs, scores, are_found))
            offset += len(doc)
        return grouped

    def add_wrong_spans(
        self, item: AlignedExample, gold: list[Span], found: list[Span]
    ) -> list[Span] | None:
        """A span that overlaps a name would be grouped with it, so its facts are not false."""
        taken = {token for span in gold for token in range(span.start, span.end)}
        others = [span for span in found if taken.isdisjoint(range(span.start, span.end))]
        # Nor are those of a name that the annotators marked only once.
        marked = {span.text for span in gold}
        others = [span for span in others if span.text not in marked]
        return order_spans([*gold, *others[: max(len(gold), 8)]])

    def learn_grouping(
        self, tokens: Floats2d, aligned: Sequence[AlignedExample], gold: list[list[Span]]
    ) -> tuple[Floats2d, float]:
        d_tokens, total = self.model.ops.alloc2f(*tokens.shape), 0.0
        bounds = TokenBatch([item.doc for item in aligned]).doc_bounds.tolist()
        for item, spans, start, stop in zip(aligned, gold, bounds, bounds[1:], strict=False):
            if item.has_entities and len((links := find_links(spans)).pairs):
                ids = [set(get_ids(span)) for span in spans]
                same = numpy.array([bool(ids[a] & ids[b]) for a, b in links.pairs.tolist()], "f")
                d_tokens[start:stop], loss = learn_links(
                    self.model.get_ref("links"),
                    tokens[start:stop],
                    _get_places(spans, 0),
                    *links,
                    same,
                )
                total += loss
        return d_tokens, total


def _get_places(spans: Sequence[Span], offset: int) -> ndarray:
    places = numpy.array([(span.start, span.end) for span in spans], dtype="int64")
    return places.reshape(-1, 2) + offset
