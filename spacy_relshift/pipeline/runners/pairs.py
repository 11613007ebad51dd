"""Running a model that scores the mentions that a Doc has."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Model, Optimizer, to_numpy
from thinc.types import Floats2d

from ...doc.endings import find_whole_names
from ...layout.components import is_put_in
from ...models.batch import PairBatch
from ...models.losses import Loss, backprop_loss
from ..candidates import Arguments, Candidates
from ..training.builder import TargetBuilder
from ..training.targets import AlignedExample


class Reading(NamedTuple):
    """What a model makes of some Docs before there are any pairs.

    mentions (Sequence | None): For each Doc those that it found, or None to use the Doc's own.
    certainty (dict): The probability of each one that it found, by its tokens in the batch.
    """

    tokens: Any
    mentions: Arguments
    certainty: dict[tuple[int, int], float]

    def trim(self, docs: Sequence[Doc], words: Collection[str]) -> None:
        """End each mention that the model found before one of some words, or before a full stop
        that the user didn't write."""
        offset = 0
        for doc, spans in zip(docs, self.mentions or (), strict=False):
            whole = find_whole_names(spans or ())
            for index, span in reversed(list(enumerate(spans or ()))):
                start, end, last = offset + span.start, offset + span.end, doc[span.end - 1]
                is_possessive = last.lower_ in words and span.text not in whole
                is_extra = is_possessive or (last.is_punct and is_put_in(last))
                if spans and is_extra and len(span) > 1 and (start, end) in self.certainty:
                    spans[index] = Span(doc, span.start, span.end - 1, span.label)
                    if (start, end - 1) in self.certainty:
                        del spans[index]
                    self.certainty.setdefault((start, end - 1), self.certainty[start, end])
            offset += len(doc)


class PairRunner:
    """What an extractor asks of its model. Another runner has the same members."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.classifier = model.maybe_get_ref("classifier") or model

    def attach(self, extractor: Any) -> None:
        """Check an extractor's settings, and add this runner's own to its `cfg`."""

    def initialize(self) -> None:
        """Make the weights that depend on what the extractor has found in the training data."""

    def read(self, docs: list[Doc]) -> Reading:
        return Reading(None, None, {})

    def sets_ents(self, docs: list[Doc]) -> bool:
        """Whether the mentions go into `doc.ents`, and not only into the span group."""
        return True

    def group(self, reading: Reading, docs: list[Doc]) -> Arguments:
        """The mentions to pair up, with their entities' ids if the model gives those."""
        return reading.mentions

    def encode(self, reading: Reading, batch: PairBatch) -> Floats2d | None:
        """Each pair's vector, or None if the model is all one layer."""
        if self.model.name != "relation_model":
            return None
        if not len(batch.pairs):
            return self.model.ops.alloc2f(0, self.classifier.maybe_get_dim("nI") or 0)
        return self.model.get_ref("encoder").predict(batch.to_input())

    def classify(self, vectors: Floats2d | None, batch: PairBatch) -> ndarray:
        if not len(batch.pairs):
            return numpy.zeros((0, self.classifier.get_dim("nO")), dtype="float32")
        if vectors is None:
            return to_numpy(self.model.predict(batch.to_input()))
        return to_numpy(self.classifier.predict(vectors))

    def get_certainty(self, reading: Reading, candidates: Candidates) -> ndarray | None:
        """The probability that each argument is a mention, or None if all are given."""
        return None

    def prepare(self, example: Example) -> Example:
        """The Example to learn from in place of a given one."""
        return example

    def learn(self, aligned: Sequence[AlignedExample], builder: TargetBuilder, loss: Loss) -> float:
        """Add a batch's gradients to the model's. RETURNS (float): The loss."""
        candidates, targets = builder.find_and_count(aligned, None)
        return backprop_loss(self.model, loss, candidates.batch.to_input(), targets)

    def finish_update(self, sgd: Optimizer) -> None:
        """Update the weights, some at a rate of their own: a pretrained transformer's is lower."""
        rates = {
            key: layer.attrs["relative_rate"]
            for layer in self.model.walk()
            if "relative_rate" in layer.attrs
            for node in layer.walk()
            for key in (node.id, *(shim.id for shim in node.shims))
        }

        def step(key: tuple[int, str], weights: Any, gradient: Any) -> Any:
            return sgd(key, weights, gradient, lr_scale=rates.get(key[0], 1.0))

        self.model.finish_update(step)  # type: ignore[arg-type]
