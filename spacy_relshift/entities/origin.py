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
from .roles import get_entity_finders, get_extractors, get_labels

IsGuess = Callable[[Span], bool]
_Entity = tuple[int, int, str]
RULES = EntityRuler | SpanRuler | NameMatcher

# A component, and the entities that it saw a Doc come with. No copy of the Doc has the record.
_RECORDS: WeakKeyDictionary[Doc, tuple[Any, set[_Entity] | None]] = WeakKeyDictionary()


def record_given(doc: Doc, pipe: Any, given: Iterable[Span] | None) -> None:
    """Tell the components after one which entities a Doc came with, or None if they were unset."""
    _RECORDS[doc] = pipe, None if given is None else set(map(_describe, given))


class Origin:
    """What the component that is running can know of a Doc's entities. If the Doc was handed
    straight to it, `nlp` is None, and it knows nothing."""

    def __init__(self, doc: Doc, spans_key: str = SPANS_KEY) -> None:
        self.doc, self.spans_key = doc, spans_key
        self.nlp, self._before, self._after = find_run()
        self._pipes: dict[str, Any] = dict(self.nlp.components) if self.nlp else {}
        self._all_finders = get_entity_finders(self.nlp) if self.nlp else []
        self._finders = [self._pipes[name] for name in self._all_finders if name in self._before]
        recorder, given = _RECORDS.get(doc, (None, None))
        self._is_recorded = any(self._pipes[name] is recorder for name in self._before)
        self._given = given if self._is_recorded else self._infer_given()
        # Whether the Doc came into the pipeline with its entities set, even to none.
        self.is_given = self._given is not None

    def came_with(self, span: Span) -> bool:
        return _describe(span) in (self._given or ())

    @property
    def is_ruled(self) -> bool:
        """Whether the entities are the matches of rules, and so not all that there are."""
        is_matched = all(isinstance(pipe, RULES) for pipe in self._finders)
        return bool(self._finders) and is_matched and not self.is_given

    @cached_property
    def is_guessed(self) -> bool:
        """Whether a general recogniser finds any. Those of a user are right, and correcting a
        better model's types spoils more of them than it mends."""
        if self.is_given or any(map(self._is_own_code, self._before)):
            return False
        pipes = map(self._pipes.get, self._all_finders)
        return any(hasattr(p, "model") and not hasattr(p, "needs_no_correction") for p in pipes)

    def is_guess(self, span: Span) -> bool:
        """Whether a mention may be corrected. One that a rule matched, or with an id, is known."""
        tokens = range(span.start, span.end)
        return self.is_guessed and not (span.id or self._matched_tokens.issuperset(tokens))

    @property
    def mention_finders(self) -> list[Any]:
        """The components in front that run an extractor for its mentions."""
        return [pipe for pipe in self._finders if hasattr(pipe, "type_names")]

    @property
    def recognisers(self) -> list[Any]:
        """The other statistical models that set `doc.ents`, before this component or after it."""
        nlp = self.nlp
        names = [*self._before, *(n for n in self._after if n not in get_extractors(nlp))]
        pipes = (self._pipes[n] for n in names if "doc.ents" in nlp.get_pipe_meta(n).assigns)
        return [pipe for pipe in pipes if hasattr(pipe, "model")]

    def list_unrecognised(self) -> list[Span]:
        """The entities that are not a recogniser's."""
        # With no record, any entity of a Doc that came with some may be one of those.
        is_unclear = self.is_given and not self._is_recorded
        types = {label for pipe in self.recognisers if not is_unclear for label in get_labels(pipe)}
        spans = get_arguments(self.doc, self.spans_key)
        known = self._matches.union(self._given or ())
        return [span for span in spans if span.label_ not in types or _describe(span) in known]

    def _infer_given(self) -> set[_Entity] | None:
        """Without a record, those are the entities that no component in front could have set."""
        doc, key, nlp, before = self.doc, self.spans_key, self.nlp, self._before
        if not nlp or not has_arguments(doc, key):
            return None
        spans, is_hidden = get_arguments(doc, key), any(map(self._is_own_code, before))
        is_rerun = get_blocks(doc, CANDIDATES) and {*before}.isdisjoint(get_extractors(nlp))
        if is_rerun or not (self._finders or is_hidden):
            return set(map(_describe, spans))
        # Patterns no longer match tokens that have been merged.
        is_merged = any(nlp.get_pipe_meta(name).retokenizes for name in before)
        models = [pipe for pipe in self._finders if is_merged or not isinstance(pipe, RULES)]
        if key in doc.spans:
            models = [pipe for pipe in models if not isinstance(pipe, EntityRecognizer)]
        if is_hidden or not all(map(get_labels, models)):
            return None
        types = {label for pipe in models for label in get_labels(pipe)}
        return {
            _describe(span) for span in spans if span.label_ not in types
        } - self._matches or None

    def _is_own_code(self, name: str) -> bool:
        """Whether a component may set entities, and is no model, nor spaCy's or ours."""
        pipe = self._pipes[name]
        package = getattr(pipe, "__module__", type(pipe).__module__).partition(".")[0]
        if package in ("spacy", "spacy_relshift") or hasattr(pipe, "model"):
            return False
        return pipe in self._finders or not self.nlp.get_pipe_meta(name).assigns

    @cached_property
    def _matches(self) -> set[_Entity]:
        """A ruler leaves no mark unless its patterns have ids, so it is asked again."""
        found: list[_Entity] = []
        for pipe in self._finders:
            if isinstance(pipe, EntityRuler) and len(pipe):
                for key, start, end in pipe.match(self.doc):
                    found.append(
                        (start, end, self.doc.vocab.strings[key].split(pipe.ent_id_sep)[0])
                    )
            elif isinstance(pipe, SpanRuler) and len(pipe):
                found += map(_describe, pipe.match(self.doc))
            elif isinstance(pipe, NameMatcher):
                found += (_describe(span) for span in self.doc.ents if span.id)
        return set(found)

    @cached_property
    def _matched_tokens(self) -> set[int]:
        return {index for start, end, _ in self._matches for index in range(start, end)}


def _describe(span: Span) -> _Entity:
    return span.start, span.end, span.label_
