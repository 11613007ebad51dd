"""Which of a Doc's entities are a model's guesses, and so may be corrected."""

from collections.abc import Callable, Iterator
from itertools import takewhile

from spacy.language import Language
from spacy.pipeline import EntityRuler, SpanRuler
from spacy.tokens import Doc, Span

from ..entities.token_classifier import TokenClassifier
from ..internals import Arrival
from ..pipeline.assembly import get_entity_finders, get_extractors

IsGuess = Callable[[Span], bool]


def are_guessed(arrival: Arrival | None) -> bool:
    """Whether a model found any of a Doc's entities. Those of a user are right, and correcting a
    token classifier's types spoils more of them than it mends."""
    if arrival is None or arrival.entities is not None:
        return False
    nlp, finders = arrival.nlp, get_entity_finders(arrival.nlp)
    pipes = map(nlp.get_pipe, finders)
    if not any(hasattr(pipe, "model") and not isinstance(pipe, TokenClassifier) for pipe in pipes):
        return False
    # Nothing shows which entities a user's own code has set.
    return not any(
        name in finders or not nlp.get_pipe_meta(name).assigns for name in _list_own_code(nlp)
    )


def find_guesses(doc: Doc, arrival: Arrival | None) -> IsGuess:
    """Make the test for a Doc's mentions. One that a rule matched, or that has an id, is known."""
    if arrival is None or not are_guessed(arrival):
        return lambda span: False
    ruled: set[int] = set()
    # A ruler leaves no mark on its matches unless its patterns have ids, so it is asked again.
    for _, pipe in arrival.nlp.pipeline:
        if isinstance(pipe, EntityRuler) and len(pipe):
            ruled.update(i for _, start, end in pipe.match(doc) for i in range(start, end))
        elif isinstance(pipe, SpanRuler) and len(pipe):
            ruled.update(token.i for span in pipe.match(doc) for token in span)
    return lambda span: not (span.id or ruled.issuperset(range(span.start, span.end)))


def _list_own_code(nlp: Language) -> Iterator[str]:
    """The components before the extractor that are no model, and neither spaCy's nor ours."""
    extractors = get_extractors(nlp)
    for name, pipe in takewhile(lambda item: item[0] not in extractors, nlp.pipeline):
        package = getattr(pipe, "__module__", type(pipe).__module__).partition(".")[0]
        if package not in ("spacy", "spacy_relshift") and not hasattr(pipe, "model"):
            yield name
