"""Where a Doc's entities came from: its owner, rules or a model. spaCy marks none of that."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from spacy.pipeline import EntityRecognizer, EntityRuler, SpanRuler
from spacy.tokens import Doc, Span

from ..doc.arguments import SPANS_KEY, get_arguments, has_arguments
from ..doc.blocks import CANDIDATES, get_blocks
from ..internals import find_run
from .name_matcher import NameMatcher
from .roles import get_entity_finders, get_extractors
from .token_classifier import TokenClassifier

IsGuess = Callable[[Span], bool]
RULES = EntityRuler | SpanRuler | NameMatcher

# A component, and the entities that it saw a Doc come with. No copy of the Doc has the record.
_RECORDS: WeakKeyDictionary[Doc, tuple[Any, set[tuple[int, int, str]] | None]] = WeakKeyDictionary()


def record_given(doc: Doc, pipe: Any, given: Iterable[Span] | None) -> None:
    """Tell the components after one which entities a Doc came with, or None if they were unset."""
    _RECORDS[doc] = pipe, None if given is None else set(map(_describe, given))


class Origin:
    """What the component that is running can know of a Doc's entities. If the Doc was handed
    straight to it, `run` is None, and it knows nothing."""

    def __init__(self, doc: Doc, spans_key: str = SPANS_KEY) -> None:
        self.doc, self.spans_key, self.run = doc, spans_key, find_run()

    @property
    def is_given(self) -> bool:
        """Whether the Doc came into the pipeline with its entities set, even to none."""
        return self._given is not None

    def came_with(self, span: Span) -> bool:
        return _describe(span) in (self._given or ())

    @property
    def is_ruled(self) -> bool:
        """Whether the entities are the matches of rules, and so not all that there are."""
        is_matched = all(isinstance(pipe, RULES) for pipe in self._finders)
        return bool(self._finders) and is_matched and not self.is_given

    @cached_property
    def is_guessed(self) -> bool:
        """Whether a model finds any. Those of a user are right, and correcting a token
        classifier's types spoils more of them than it mends."""
        if self.run is None or self.is_given or self._follows_own_code:
            return False
        pipes = map(self.run.nlp.get_pipe, get_entity_finders(self.run.nlp))
        return any(hasattr(p, "model") and not isinstance(p, TokenClassifier) for p in pipes)

    def is_guess(self, span: Span) -> bool:
        """Whether a mention may be corrected. One that a rule matched, or with an id, is known."""
        tokens = range(span.start, span.end)
        return self.is_guessed and not (span.id or self._matched_tokens.issuperset(tokens))

    @cached_property
    def recognisers(self) -> list[Any]:
        """The other statistical models that set `doc.ents`, before this component or after it."""
        if self.run is None:
            return []
        nlp, before, after = self.run
        names = [*before, *{*after}.difference(get_extractors(nlp))]
        pipes = (nlp.get_pipe(n) for n in names if "doc.ents" in nlp.get_pipe_meta(n).assigns)
        return [pipe for pipe in pipes if hasattr(pipe, "model")]

    def list_unrecognised(self) -> list[Span]:
        """The entities that are not a recogniser's."""
        # With no record, any entity of a Doc that came with some may be one of those.
        is_unclear = self.is_given and not self._is_recorded
        types = {label for pipe in self.recognisers if not is_unclear for label in _labels(pipe)}
        spans = get_arguments(self.doc, self.spans_key)
        return [s for s in spans if s.label_ not in types or self.came_with(s) or self._matches(s)]

    @cached_property
    def _given(self) -> set[tuple[int, int, str]] | None:
        """The record, or failing that, the entities that no component in front could have set."""
        doc, key = self.doc, self.spans_key
        if self.run is None or not has_arguments(doc, key):
            return None
        if self._is_recorded:
            return _RECORDS[doc][1]
        nlp, before, _ = self.run
        spans = get_arguments(doc, key)
        is_rerun = get_blocks(doc, CANDIDATES) and {*before}.isdisjoint(get_extractors(nlp))
        if is_rerun or not (self._finders or self._follows_own_code):
            return set(map(_describe, spans))
        if self._follows_own_code or not all(map(_labels, self._finders)):
            return None
        # Patterns no longer match tokens that have been merged.
        is_merged = any(nlp.get_pipe_meta(name).retokenizes for name in before)
        models = [pipe for pipe in self._finders if is_merged or not isinstance(pipe, RULES)]
        if key in doc.spans:
            models = [pipe for pipe in models if not isinstance(pipe, EntityRecognizer)]
        types = {label for pipe in models for label in _labels(pipe)}
        return {_describe(s) for s in spans if not (s.label_ in types or self._matches(s))} or None

    @property
    def _is_recorded(self) -> bool:
        if self.run is None or self.doc not in _RECORDS:
            return False
        nlp, before, _ = self.run
        return any(nlp.get_pipe(name) is _RECORDS[self.doc][0] for name in before)

    @cached_property
    def _finders(self) -> list[Any]:
        if self.run is None:
            return []
        nlp, before, _ = self.run
        return [nlp.get_pipe(name) for name in get_entity_finders(nlp) if name in before]

    @cached_property
    def _follows_own_code(self) -> bool:
        """Whether a component in front may set entities, and is no model, nor spaCy's or ours."""
        for name in self.run.before if self.run else ():
            pipe = self.run.nlp.get_pipe(name)  # type: ignore[union-attr]
            package = getattr(pipe, "__module__", type(pipe).__module__).partition(".")[0]
            if package not in ("spacy", "spacy_relshift") and not hasattr(pipe, "model"):
                assigns = self.run.nlp.get_pipe_meta(name).assigns  # type: ignore[union-attr]
                if pipe in self._finders or not assigns:
                    return True
        return False

    @cached_property
    def _rule_matches(self) -> dict[tuple[int, int], set[str]]:
        """The types that each match may have. A ruler leaves no mark, so it is asked again."""
        found: dict[tuple[int, int], set[str]] = {}
        for pipe in self._finders:
            places: list[tuple[int, int]] = []
            if isinstance(pipe, EntityRuler) and len(pipe):
                places = [(start, end) for _, start, end in pipe.match(self.doc)]
            elif isinstance(pipe, SpanRuler) and len(pipe):
                places = [(span.start, span.end) for span in pipe.match(self.doc)]
            elif isinstance(pipe, NameMatcher):
                places = [(span.start, span.end) for span in self.doc.ents if span.id]
            labels = _labels(pipe) if places else ()
            for place in places:
                found.setdefault(place, set()).update(labels)
        return found

    @cached_property
    def _matched_tokens(self) -> set[int]:
        return {index for place in self._rule_matches for index in range(*place)}

    def _matches(self, span: Span) -> bool:
        return span.label_ in self._rule_matches.get((span.start, span.end), ())


def _describe(span: Span) -> tuple[int, int, str]:
    return span.start, span.end, span.label_


def _labels(pipe: Any) -> tuple[str, ...]:
    return getattr(pipe, "entity_labels", None) or getattr(pipe, "labels", ())
