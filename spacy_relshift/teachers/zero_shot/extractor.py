"""The `zero_shot_relation_extractor` component."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy
from numpy import ndarray
from scipy.special import expit, softmax
from spacy.language import Language
from spacy.tokens import Doc, Span

from ...doc.arguments import collect_arguments
from ...entities.origin import Origin
from ...models.transformer.entailment import DEFAULT_ENCODER, Entailment, Question
from ...models.transformer.sources import SCREENING_MODEL, note_source
from ...pipeline.candidates import Candidates, TypeTranslator
from ...pipeline.factories import EXTRACTOR_WEIGHTS, register_factory
from ...pipeline.suggester import PairSuggester
from ..base import ENTAILMENT_CONFIG, EntailmentPipe, SchemaExtractor
from ..naming import End, list_ends
from ..schema import list_types
from .corrections import Limits, correct_mentions
from .questions import is_pointless, judge, make_claim
from .weighing import TUNING, weigh_answers, weigh_claims

# A pair further apart is seldom related, and costs the most to ask about.
MAX_DISTANCE = 60


@register_factory(
    "zero_shot_relation_extractor",
    assigns=["doc._.relations", "doc._.relation_candidates"],
    default_config={
        **ENTAILMENT_CONFIG,
        "suggester": {"@misc": "spacy-relshift.PairSuggester.v1", "max_distance": MAX_DISTANCE},
        "grouping": None,
    },
    default_score_weights=EXTRACTOR_WEIGHTS,
)
class ZeroShotExtractor(SchemaExtractor, EntailmentPipe):
    """Scores pairs by whether each relation's description follows from their text."""

    def __init__(
        self,
        nlp: Language | None = None,
        name: str = "zero_shot_relation_extractor",
        *,
        suggester: Callable | None = None,
        grouping: Callable | None = None,
        relations: Any = None,
        entity_map: dict[str, str | None] | None = None,
        scorer: Callable | None = None,
        encoder: str = DEFAULT_ENCODER,
        bfloat16: bool = True,
    ) -> None:
        """The other settings are as for EntailmentPipe.

        suggester (Callable[[Doc], Iterable[tuple[Span, Span]]]): Finds the pairs. Only those whose
            types fit a relation are scored.
        grouping (Grouping | None): Says which mentions are one entity.
        """
        super().__init__(nlp, name, relations, entity_map, scorer, encoder, bfloat16)
        self.suggester = suggester or PairSuggester(max_distance=MAX_DISTANCE)
        self.grouping = grouping
        self.tuning = TUNING

    def _annotate(self, docs: Sequence[Doc]) -> None:
        types = TypeTranslator(self.entity_map, list_types(self.schema))
        candidates = self.flow.find(list(docs), types, found=self._correct(docs))
        self._warn_of_types(types, candidates.types)
        ends = list_ends(candidates, types)
        self._store(candidates, ends, self._score(candidates, ends))

    def load_model(self) -> Entailment:
        is_new, model = self._entailment is None, super().load_model()
        if is_new and self.tuning.screen_limits and self.encoder == DEFAULT_ENCODER:
            model.screen = Entailment(SCREENING_MODEL, bfloat16=self.bfloat16)
            note_source(model.screen.network, SCREENING_MODEL)
        return model

    def _ask(
        self,
        questions: Sequence[Question],
        needed: ndarray | None = None,
        *,
        trusts_yes: bool = False,
    ) -> ndarray:
        """
        needed (ndarray | None): The answer that each needs. If the small model's is far below that,
            the large one is not asked.
        trusts_yes (bool): The small model knows types well, but agrees to many relations.
        """
        model = self.load_model()
        if not self.tuning.screen_limits:
            return model(questions)
        (low, high), slack = self.tuning.screen_limits, self.tuning.screen_slack
        ask = partial(model.ask_if_unsure, low=low, high=high if trusts_yes else numpy.inf)
        if needed is None or slack is None or model.screen is None:
            return ask(questions)
        screened = model.screen(questions)
        answers, is_open = screened + low, screened > needed - slack
        if (bonus := self.tuning.screen_bonus) is not None:
            answers = numpy.where(screened > high, screened + bonus, answers)
            is_open &= screened <= high
        answers[is_open] = ask(list(compress(questions, is_open)))
        return answers

    def _correct(self, docs: Sequence[Doc]) -> list[list[Span] | None] | None:
        """The mentions of each English Doc whose entities a model has found."""
        if not self.tuning.type_limits:
            return None
        origins = {doc: Origin(doc) for doc in docs if doc.lang_ == "en"}
        chosen = [doc for doc in docs if doc in origins and origins[doc].is_guessed]
        mentions = [collect_arguments(doc, self.spans_key) for doc in chosen]
        labels = [*self.entity_map, *sorted(list_types(self.schema))]
        limits = Limits(*self.tuning.type_limits)
        found = correct_mentions(
            chosen,
            mentions,
            labels,
            partial(self._ask, trusts_yes=True),
            limits,
            lambda span: not span.kb_id and origins[span.doc].is_guess(span),
        )
        return list(map(dict(zip(chosen, found, strict=True)).get, docs))

    def _score(self, candidates: Candidates, ends: Sequence[End]) -> ndarray:
        """Drop the pairs that no relation fits, and give the others' probabilities."""
        entries, tuning = list(self.schema.values()), self.tuning
        claims, cells = [], []
        pairs: list[list[int]] = []
        for pair in candidates.batch.pairs.tolist():
            for column, entry in enumerate(entries):
                claim = make_claim(entry, *(ends[end] for end in pair))
                if claim and not (tuning.skips_pointless and is_pointless(claim)):
                    claims.append(claim)
                    if not pairs or pairs[-1] is not pair:
                        pairs.append(pair)
                    cells.append((len(pairs) - 1, column))
        candidates.batch.pairs = numpy.array(pairs, dtype="int64").reshape(-1, 2)
        logits = numpy.full((len(pairs), 1 + len(entries)), -numpy.inf)
        logits[:, 0] = 0.0
        if claims:
            rows, columns = numpy.array(cells).T
            priors = weigh_claims(candidates, claims, ends, rows, tuning)
            answers = judge(claims, self._ask, tuning.margin, -tuning.temperature * priors)
            evidence = weigh_answers(candidates, claims, answers, rows, columns, tuning)
            logits[rows, columns + 1] = priors + evidence
        if not tuning.multilabel:
            return softmax(logits, axis=1)
        scores = expit(logits)
        scores[:, 0] = (1 - scores[:, 1:]).prod(axis=1)
        return scores
