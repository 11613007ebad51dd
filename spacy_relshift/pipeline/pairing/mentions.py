"""The pairing in which a candidate is two mentions."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from numpy import ndarray
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from ...doc import Relation, get_relations
from ...models.batch import PairBatch
from ..candidates import Candidates, find_candidates
from ..suggester import Suggester
from ..training.targets import AlignedExample, align_example


@registry.misc("spacy-relshift.MentionPairs.v1")
def build_mention_pairs() -> "MentionPairs":
    """Build the pairing that scores each pair of mentions that the suggester offers."""
    return MentionPairs()


class MentionPairs:
    """Says what a candidate is, and what the annotations say of one. Another pairing has the same
    members.

    state (dict[str, Any]): What it has learned, which is saved with the component.
    """

    def __init__(self) -> None:
        self.state: dict[str, Any] = {}

    def find(self, docs: Sequence[Doc], suggester: Suggester, **options: Any) -> Candidates:
        """options (Any): As for `find_candidates`."""
        return find_candidates(docs, suggester, **options)

    def describe(self) -> dict[str, Any]:
        """What a block of scores has to say of its rows."""
        return {}

    def check_model(self, model: Any, name: str) -> None:
        """Refuse a model that can't score these candidates."""

    def get_gold(self, reference: Doc) -> Sequence[Relation]:
        return get_relations(reference)

    def align(
        self, example: Example, spans_key: str, symmetric: Collection[str], soft: bool
    ) -> AlignedExample:
        return align_example(example, spans_key, symmetric, soft)

    def list_keys(self, candidates: Candidates) -> list[Any]:
        """Each candidate's key in `AlignedExample.gold`."""
        return [tuple(row) for rows in candidates.batch.to_input()[1] for row in rows.tolist()]

    def initialize(self, get_references: Callable[[], Iterable[Doc]], extractor: Any) -> None:
        """Learn from the training data, once the model has its weights."""

    def learn(self, references: Iterable[Doc], extractor: Any) -> None:
        """Learn from a batch of the training data."""

    def weigh_mentions(self, batch: PairBatch, certainty: ndarray) -> ndarray:
        """From the probability that each argument is a mention, that it belongs in a pair."""
        return certainty

    def shift(
        self, candidates: Candidates, scores: ndarray, labels: Sequence[str], multilabel: bool
    ) -> ndarray:
        """Add to the model's scores what the text doesn't show."""
        return scores

    def explain(
        self, batch: PairBatch, scores: ndarray, score: Callable[[PairBatch], ndarray]
    ) -> dict[str, list[bytes]]:
        """score (Callable): Runs the model on other pairs of the same Docs.

        RETURNS (dict[str, list[bytes]]): More fields for each Doc's block of scores.
        """
        return {}
