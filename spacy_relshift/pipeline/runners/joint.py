"""Running a model that finds the mentions too, from the same pass of its encoder."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import filterfalse, pairwise
from typing import Any

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Model
from thinc.types import Floats2d

from ...doc import get_pairs
from ...doc.arguments import (
    clear_arguments,
    collect_arguments,
    get_arguments,
    has_arguments,
    order_spans,
)
from ...doc.blocks import CANDIDATES, get_blocks
from ...doc.names import is_anaphor
from ...entities.origin import Origin
from ...errors import RelshiftError
from ...models.batch import PairBatch, TokenBatch
from ...models.entities import Entities, choose_entities, learn_entities
from ...models.losses import Loss
from ...models.relation_model import SecondPass
from ..candidates import Candidates
from ..suggester import BatchSuggester
from ..training.builder import TargetBuilder
from ..training.name_swaps import NameSwapper
from ..training.targets import AlignedExample
from .pairs import PairRunner, Reading

# A mention that the model found is never quite certain, which tells it from a given one.
_MAX_CERTAINTY = 1 - 1e-9


class JointRunner(PairRunner):
    def __init__(
        self,
        model: Model,
        entity_threshold: float,
        name_swap_rate: float,
        relation_weight: float,
        *,
        mentions: str = "auto",
        drops_possessives: bool = False,
    ) -> None:
        """
        model (Model): A JointModel or a FactModel.
        entity_threshold (float): The probability above which a span is an entity.
        name_swap_rate (float): The share of entities that training swaps for others of a type.
        relation_weight (float): How much the pairs' loss moves the encoder. The entities' has 1.
        mentions (str): What to do with a Doc that other components have given entities. "given"
            uses just those. "auto" does too, but adds to the matches of rules. "own" adds to any
            but a recogniser's, which it neither uses nor changes.
        drops_possessives (bool): End a mention before "'s", unless the training data keeps it.
        """
        super().__init__(model)
        if not (0 < entity_threshold < 1 and 0 <= name_swap_rate <= 1):
            raise RelshiftError("entity_threshold and name_swap_rate must be between 0 and 1.")
        if not relation_weight > 0:
            raise RelshiftError("relation_weight must be positive.")
        if mentions not in ("auto", "given", "own"):
            raise RelshiftError(f"`mentions` must be auto, given or own, not '{mentions}'.")
        self.entity_threshold, self.relation_weight = entity_threshold, relation_weight
        self.swapper = NameSwapper(name_swap_rate)
        self._settings = {"mentions": mentions, "drops_possessives": drops_possessives}

    def attach(self, extractor: Any) -> None:
        needs = f"'{extractor.name}' needs a spacy-relshift"
        if not self.model.has_ref("entities"):
            raise RelshiftError(f"{needs}.JointModel.v1 as its model.")
        if not isinstance(extractor.suggester, BatchSuggester):
            raise RelshiftError(f"{needs}.PairSuggester.v1 as its suggester.")
        self.extractor, self.cfg = extractor, extractor.cfg
        self.cfg.update(self._settings, configured=self.cfg["configured"] | self._settings)
        self.cfg.update(entity_labels=[], max_width=1, n_entities=0, n_nested=0)
        # New text has longer names than a small corpus does. And entities nest in the output if
        # this share of those in training overlap another.
        self.cfg.update(extra_width=2, width_limit=40, nested_share=0.01)

    def initialize(self) -> None:
        self.cfg["entity_labels"] = list(self.cfg["entity_types"])
        width = self.model.get_ref("pairs").layers[0].get_dim("token_width")
        X, Y = (self.model.ops.alloc2f(1, n) for n in (width, 1 + len(self.cfg["entity_labels"])))
        self.model.get_ref("entities").initialize(X=X, Y=Y)

    def read(self, docs: list[Doc]) -> Reading:
        batch, settled = TokenBatch(docs), list(map(self._find_kept, docs))
        kept, is_closed = [spans for spans, _ in settled], [flag for _, flag in settled]
        if not batch.doc_bounds[-1]:
            return Reading(self.model.ops.alloc2f(0, 0), kept, {})
        tokens = self.model.get_ref("tok2vec").predict(docs)
        # A copy of one long Doc's vectors would set the peak of memory.
        tokens = tokens[0] if len(docs) == 1 else self.model.ops.xp.concatenate(tokens)
        if all(is_closed):
            return Reading(tokens, kept, {})
        spans = self.model.get_ref("entities").predict((tokens, batch, self._max_width))
        closed = numpy.repeat(is_closed, numpy.diff(batch.doc_bounds))
        for start, own in zip(batch.doc_bounds.tolist(), kept, strict=False):
            for span in own or ():
                closed[start + span.start : start + span.end] = True
        if closed.any():
            n_closed = numpy.append(0, closed.cumsum())[spans.places]
            spans = spans._make(part[n_closed[:, 0] == n_closed[:, 1]] for part in spans)
        chosen = self._choose(spans)
        mentions = [
            None if own is None else sorted([*own, *found], key=_get_place) if own else found
            for own, found in zip(kept, self._to_spans(batch, chosen), strict=True)
        ]
        scores = numpy.minimum(chosen.scores.astype("float64"), _MAX_CERTAINTY).tolist()
        places: Any = map(tuple, chosen.places.tolist())
        return Reading(tokens, mentions, dict(zip(places, scores, strict=True)))

    def _find_kept(self, doc: Doc) -> tuple[list[Span] | None, bool]:
        """RETURNS (tuple): The mentions to keep, or None for the Doc's, and whether that's all."""
        spans_key, setting = self.extractor.spans_key, self.cfg["mentions"]
        if get_pairs(doc) is not None:
            return None, True
        if not has_arguments(doc, spans_key):
            return [], False
        origin = Origin(doc, spans_key)
        if setting == "own" and origin.nlp:
            spans = origin.list_unrecognised()
            is_whole = origin.is_given and len(spans) == len(get_arguments(doc, spans_key))
            return None if is_whole else order_spans(spans), origin.is_given
        if setting == "auto" and origin.is_ruled:
            return collect_arguments(doc, spans_key), False
        return None, True

    def sets_ents(self, docs: list[Doc]) -> bool:
        return not (docs and self.cfg["mentions"] == "own" and Origin(docs[0]).recognisers)

    def encode(self, reading: Reading, batch: PairBatch) -> Floats2d:
        return self.model.get_ref("pairs").predict((reading.tokens, batch))

    def get_certainty(self, reading: Reading, candidates: Candidates) -> ndarray:
        batch, mentions = candidates.batch, reading.mentions or ()
        places: Any = map(tuple, batch.arguments.tolist())
        certainty = numpy.array([reading.certainty.get(place, 1.0) for place in places])
        for doc, found, bounds in zip(
            batch.docs, mentions, pairwise(batch.argument_bounds.tolist()), strict=True
        ):
            if found is None and (earlier := self._recall(doc)):
                spans = candidates.spans[slice(*bounds)]
                keys = ((span.start_char, span.end_char, span.label_) for span in spans)
                certainty[slice(*bounds)] = [earlier.get(key, 1.0) for key in keys]
        return certainty

    def _recall(self, doc: Doc) -> dict[tuple[int, int, str], float]:
        """A mention that this model found in an earlier run is no surer for being on the Doc."""
        earlier = {}
        for (_, _, anchor, _), block in get_blocks(doc, CANDIDATES):
            model: Any = block["header"]["model"]
            if "certainty" in block and model["n_pairs"] == self.cfg["n_pairs"]:
                scores = numpy.frombuffer(block["certainty"], "<f8").tolist()
                for (start, end, label, *_), score in zip(block["arguments"], scores, strict=True):
                    earlier[anchor + start, anchor + end, label] = score
        return earlier

    @property
    def _max_width(self) -> int:
        return min(self.cfg["max_width"] + self.cfg["extra_width"], self.cfg["width_limit"])

    def _choose(self, spans: Any) -> Entities:
        nested = self.cfg["n_nested"] > self.cfg["nested_share"] * self.cfg["n_entities"]
        return choose_entities(spans, threshold=self.entity_threshold, nested=nested)

    def _to_spans(self, batch: TokenBatch, entities: Entities) -> list[list[Span]]:
        labels = [0, *map(batch.docs[0].vocab.strings.add, self.cfg["entity_labels"])]
        owners = batch.doc_bounds.searchsorted(entities.places[:, 0], side="right") - 1
        rows = zip(
            owners.tolist(),
            (entities.places - batch.doc_bounds[owners, None]).tolist(),
            entities.types.tolist(),
            strict=True,
        )
        found: list[list[Span]] = [[] for _ in batch.docs]
        for owner, (start, end), column in rows:
            found[owner].append(Span(batch.docs[owner], start, end, labels[column]))
        return found

    def prepare(self, example: Example) -> Example:
        """The arguments are always the gold ones, whatever an earlier component has set."""
        if not has_arguments(example.x, self.extractor.spans_key):
            return example
        return Example(clear_arguments(example.x.copy(), self.extractor.spans_key), example.y)

    def learn(self, aligned: Sequence[AlignedExample], builder: TargetBuilder, loss: Loss) -> float:
        spans_key = self.extractor.spans_key
        aligned = [self.swapper(item, spans_key) for item in aligned]
        batch = TokenBatch([item.doc for item in aligned])
        gold = [collect_arguments(doc, spans_key) for doc in batch.docs]
        # A grouping finds the anaphors, where it is clear what they refer to.
        entities = self._take_in_entities(
            batch, [[*filterfalse(is_anaphor, spans)] for spans in gold]
        )
        known = numpy.repeat([item.has_entities for item in aligned], numpy.diff(batch.doc_bounds))
        head, xp = self.model.get_ref("entities"), self.model.ops.xp

        by_doc, backprop = self.model.get_ref("tok2vec").begin_update(batch.docs)
        losses: list[float] = []
        while True:
            tokens = xp.concatenate(by_doc)
            spans, d_tokens, total = learn_entities(
                head, tokens, batch, self._max_width, entities, known
            )
            if not losses:
                if any(item.partial and not item.has_entities for item in aligned):
                    spans = head.predict((tokens, batch, self._max_width))
                found = self._to_spans(batch, self._choose(spans))
                arguments = list(map(self.add_wrong_spans, aligned, gold, found))
                candidates, targets = builder.find_and_count(aligned, arguments)
            d_links, link_loss = self.learn_grouping(tokens, aligned, gold)
            d_tokens, total = d_tokens + d_links, total + link_loss
            if len(targets):
                complete = partial(builder.complete, aligned, candidates, targets=targets)
                d_pairs, pair_loss = self._learn_pairs(tokens, candidates.batch, complete, loss)
                d_tokens, total = d_tokens + d_pairs, total + pair_loss
            losses.append(total / len(tokens))
            again = backprop([d_tokens[a:b] for a, b in pairwise(batch.doc_bounds.tolist())])
            if not isinstance(again, SecondPass):
                return losses[0]
            by_doc, backprop = again.run()

    def add_wrong_spans(
        self, item: AlignedExample, gold: list[Span], found: list[Span]
    ) -> list[Span] | None:
        """Add the spans that the model takes for entities, whose pairs are all negative. Where only
        some pairs are annotated, there is nothing to add."""
        if item.pairs is not None:
            return None
        by_place = set(map(_get_place, gold))
        wrong = [span for span in found if _get_place(span) not in by_place][: max(len(gold), 3)]
        return sorted([*gold, *wrong], key=_get_place)

    def learn_grouping(
        self, tokens: Floats2d, aligned: Sequence[AlignedExample], gold: list[list[Span]]
    ) -> tuple[Any, float]:
        """RETURNS (tuple): A learned grouping's gradient of the token vectors, and its loss."""
        return 0.0, 0.0

    def _learn_pairs(
        self, tokens: Floats2d, batch: PairBatch, get_targets: Callable, loss: Loss
    ) -> tuple[Floats2d, float]:
        """As for entities, the loss is a sum, so that a batch with one pair counts for little."""
        vectors, backprop_pairs = self.model.get_ref("pairs").begin_update((tokens, batch))
        scores, backprop_classifier = self.classifier.begin_update(vectors)
        targets = get_targets(scores)
        d_scores, mean = loss(scores, targets)
        d_tokens = backprop_pairs(backprop_classifier(d_scores * len(targets)))
        weight = self.relation_weight * self.extractor.pairing.state.get("loss_weight", 1.0)
        return weight * d_tokens, mean * len(targets)

    def _take_in_entities(self, batch: TokenBatch, gold: list[list[Span]]) -> Entities:
        """Learn any new entity types, and how long and how nested entities are."""
        spans = [span for doc_spans in gold for span in doc_spans]
        names = [self.extractor.entity_map.get(span.label_) or span.label_ for span in spans]
        labels = self.cfg["entity_labels"]
        if new := sorted(set(names).difference(labels)):
            labels += new
            self.cfg["entity_types"] = sorted({*self.cfg["entity_types"], *new})
            classifier = self.model.get_ref("entities").get_ref("classifier")
            classifier.attrs["resize_output"](classifier, 1 + len(labels))
        places = numpy.array([(span.start, span.end) for span in spans], "int64").reshape(-1, 2)
        places += batch.doc_bounds[:-1].repeat(list(map(len, gold)))[:, None]
        self.cfg["max_width"] = max([self.cfg["max_width"], *map(len, spans)])
        self.cfg["n_entities"] += len(spans)
        self.cfg["n_nested"] += int((places[1:, 0] < places[:-1, 1]).sum())
        types = numpy.array([labels.index(name) + 1 for name in names])
        return Entities(places, types, numpy.ones(len(types)))


def _get_place(span: Span) -> tuple[int, int]:
    return span.start, span.end
