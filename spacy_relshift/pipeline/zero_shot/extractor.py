"""The `zero_shot_relation_extractor` component."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from scipy.special import softmax
from spacy.language import Language
from spacy.tokens import Doc

from ...doc import NO_RELATION
from ...doc.blocks import Header
from ...errors import RelshiftError, RelshiftWarning
from ...shift.adjustment import find_mirrors
from ..assembly import get_entity_types
from ..candidates import Candidates, TypeTranslator
from ..flow import Flow, Grouping
from ..pairing.mentions import MentionPairs
from ..suggester import PairSuggester, Suggester
from .base import EntailmentPipe
from .questions import Claim, judge, make_claim
from .schema import check_types, list_types

# A pair further apart is seldom related, and costs the most to ask about.
MAX_DISTANCE = 30


class Tuning(NamedTuple):
    """How answers become logits. Set on dev data. `_weigh` has the formula.

    margin (int): The tokens that a premise keeps on each side of its pair.
    """

    temperature: float = 4.0
    offset: float = 1.15
    near: int = 3
    far: int = 30
    distance_weight: float = 0.85
    reverse_weight: float = 3.0
    max_reverse: float = 1.5
    rival_weight: float = 0.25
    same_name: float = 3.0
    label_weight: float = 0.5
    margin: int = 15


class ZeroShotExtractor(EntailmentPipe):
    """Scores pairs by whether each relation's description follows from their text."""

    def __init__(
        self,
        nlp: Language | None = None,
        name: str = "zero_shot_relation_extractor",
        *,
        suggester: Suggester | None = None,
        grouping: Grouping | None = None,
        **settings: Any,
    ) -> None:
        """
        suggester (Callable[[Doc], Iterable[tuple[Span, Span]]]): Finds the pairs. Only those whose
            types fit a relation are scored.
        grouping (Grouping | None): Says which mentions are one entity.
        settings (Any): As for EntailmentPipe.
        """
        super().__init__(nlp, name, **settings)
        self.suggester = suggester or PairSuggester(max_distance=MAX_DISTANCE)
        self.grouping = grouping
        self.tuning = Tuning()
        self._types_checked = False

    @property
    def flow(self) -> Flow:
        return Flow(self.suggester, self.grouping, MentionPairs())

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._schema)

    @property
    def spans_key(self) -> str:
        return self.flow.spans_key

    def make_header(self) -> Header:
        """Describe this model for its blocks of scores. It has no training counts."""
        return {
            "labels": (NO_RELATION, *self.labels),
            "dtype": "<f4",
            "scored": True,
            "model": {
                "counts": {},
                "n_pairs": 0.0,
                "symmetric": tuple(k for k, entry in self._schema.items() if entry.symmetric),
                "multilabel": False,
                "fixed_bias": False,
            },
        }

    def _annotate(self, docs: Sequence[Doc]) -> None:
        types = TypeTranslator(self.entity_map, list_types(self.schema))
        candidates = self.flow.find(list(docs), types)
        self._warn_of_types(types, candidates.types)
        self.flow.store(docs, self.make_header(), candidates, self._score(candidates))

    def _get_state(self) -> dict[str, Any]:
        return {**super()._get_state(), "grouping": getattr(self.grouping, "state", None)}

    def _set_state(self, saved: Mapping[str, Any]) -> None:
        super()._set_state(saved)
        if saved.get("grouping") and hasattr(self.grouping, "state"):
            self.grouping.state = saved["grouping"]  # type: ignore[union-attr]

    def _score(self, candidates: Candidates) -> ndarray:
        """Drop the pairs that no relation fits, and give the others' probabilities."""
        ends = list(zip(candidates.spans, candidates.types, strict=True))
        entries = list(self.schema.values())
        claims, cells = [], []
        pairs: list[list[int]] = []
        for pair in candidates.batch.pairs.tolist():
            for column, entry in enumerate(entries):
                if claim := make_claim(entry, *(ends[end] for end in pair)):
                    claims.append(claim)
                    if not pairs or pairs[-1] is not pair:
                        pairs.append(pair)
                    cells.append((len(pairs) - 1, column))
        candidates.batch.pairs = numpy.array(pairs, dtype="int64").reshape(-1, 2)
        logits = numpy.full((len(pairs), 1 + len(entries)), -numpy.inf)
        logits[:, 0] = 0.0
        if claims:
            rows, columns = numpy.array(cells).T
            answers = judge(claims, self.load_model(), self.tuning.margin)
            logits[rows, columns + 1] = _weigh(
                claims, answers, candidates.batch.pairs[rows], columns, self.tuning
            )
            # The more labels a pair is asked about, the likelier is a yes by chance.
            logits[:, 1:] -= self.tuning.label_weight * numpy.log(numpy.bincount(rows))[:, None]
        return softmax(logits, axis=1)

    def _warn_of_types(self, translator: TypeTranslator, seen: Sequence[str]) -> None:
        """Once, hold the schema against the recogniser's types, or else against the first Docs'."""
        if self._types_checked or not seen:
            return
        self._types_checked = True
        nlp = self._nlp and self._nlp()
        known = get_entity_types(nlp) if nlp else set()
        if known or list_types(self.schema).isdisjoint(seen):
            try:
                check_types(self.schema, {translator[name] or "" for name in known} | {*seen})
            except RelshiftError as error:
                warnings.warn(str(error), RelshiftWarning, stacklevel=2)


def _weigh(
    claims: Sequence[Claim], answers: ndarray, pairs: ndarray, labels: ndarray, tuning: Tuning
) -> ndarray:
    """Turn answers into logits. An entailment model is too sure, agrees to what it knows of the
    world however far apart the names are, and often can't tell a pair from its reverse, or from
    another that shares an entity.

    pairs (ndarray): (n_claims, 2) argument numbers.
    labels (ndarray): (n_claims,) label numbers.
    """
    gaps = numpy.array([max(h.start, t.start) - min(h.end, t.end) for h, t, _ in claims])
    logits = answers / tuning.temperature + tuning.offset
    logits -= tuning.distance_weight * numpy.log(gaps.clip(tuning.near, tuning.far) / tuning.near)
    logits -= tuning.same_name * numpy.array([head.text == tail.text for head, tail, _ in claims])
    heads, tails = (pairs * (labels.max() + 1) + labels[:, None]).T
    mirror = find_mirrors(heads, tails)
    directed = numpy.array([not claim.description.symmetric for claim in claims])
    has_reverse = directed & (mirror != numpy.arange(len(mirror)))
    against = numpy.logaddexp(0, answers[mirror] - answers).clip(max=tuning.max_reverse)
    logits -= tuning.reverse_weight * has_reverse * against
    for ends in (heads, tails):
        best = numpy.full(ends.max() + 1, -numpy.inf)
        numpy.maximum.at(best, ends, answers)
        logits -= tuning.rival_weight * (best[ends] - answers)
    return logits
