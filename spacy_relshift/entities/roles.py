"""What the components of a pipeline do, going by what each says that it assigns."""

from typing import Any

from spacy.language import Language

from ..doc.arguments import SPANS_KEY
from ..errors import RelshiftError

CANDIDATES = "doc._.relation_candidates"
ADAPTER = "relshift_entity_adapter"
MERGER = "relshift_entity_merger"


def list_assigning(nlp: Language, *attributes: str) -> list[str]:
    """The names of the enabled components that assign any of some attributes."""
    wanted = set(attributes)
    return [n for n in nlp.pipe_names if not wanted.isdisjoint(nlp.get_pipe_meta(n).assigns)]


def get_labels(pipe: Any) -> tuple[str, ...]:
    """The entity types that a component gives. Empty if it doesn't say which."""
    return getattr(pipe, "entity_labels", None) or getattr(pipe, "labels", ())


def get_extractors(nlp: Language) -> list[str]:
    """The names of the enabled components that store candidates."""
    return list_assigning(nlp, CANDIDATES)


def get_entity_finders(nlp: Language) -> list[str]:
    """The names of the enabled components that set entities or span groups. A language model looks
    for none if another component has."""
    names = list_assigning(nlp, "doc.ents", "doc.spans")
    return names[:1] + [n for n in names[1:] if not getattr(nlp.get_pipe(n), "is_fallback", False)]


def get_extractor(nlp: Language, among: list[str] | None = None) -> Any:
    """The component whose candidates a Doc ends up with, though a verifier may rescore them."""
    if not (names := _drop_rescorers(nlp, among or get_extractors(nlp))):
        raise RelshiftError(
            f"The pipeline has no relation_extractor, only {nlp.pipe_names}. Give one that was "
            "trained with a config from `relshift init-config`. A component of your own counts "
            f'if it is registered with assigns=["{CANDIDATES}"].'
        )
    return nlp.get_pipe(names[-1])


def finds_facts(nlp: Language) -> bool:
    """Whether a pipeline scores pairs of entities in whole documents."""
    return bool(list_assigning(nlp, "doc._.facts"))


def get_spans_key(nlp: Language) -> str:
    """The span group that a pipeline's extractor reads its arguments from."""
    return getattr(get_extractor(nlp), "spans_key", SPANS_KEY)


def get_relation_setters(nlp: Language) -> list[str]:
    """The names of the enabled extractors and adjusters."""
    return list_assigning(nlp, CANDIDATES, "doc._.relations")


def get_entity_setters(nlp: Language) -> list[str]:
    """The entity finders to switch off or replace when the entities come from elsewhere. The
    extractor is never one: if it can find entities, it keeps any that it is given."""
    extractor = _drop_rescorers(nlp, get_extractors(nlp))[-1:]
    return [name for name in get_entity_finders(nlp) if name not in extractor]


def get_entity_types(nlp: Language) -> set[str]:
    """The entity types that a pipeline gives. Empty if it gives none, or doesn't say which."""
    types: set[str] = set()
    held: set[str] = set()
    for finder in get_entity_finders(nlp):
        pipe: Any = nlp.get_pipe(finder)
        if (factory := nlp.get_pipe_meta(finder).factory) == ADAPTER:
            types = {new for name in types if (new := pipe.rename(name))}
        elif factory == MERGER:
            types, held = (types | held, set()) if pipe.is_last else (set(), types | held)
        elif own := get_labels(pipe):
            types.update(own)
        else:
            return set()
    return types


def get_sentence_setters(nlp: Language) -> list[str]:
    """The names of the enabled components that set sentence boundaries."""
    return list_assigning(nlp, "doc.sents", "token.is_sent_start")


def _drop_rescorers(nlp: Language, names: list[str]) -> list[str]:
    return [name for name in names if CANDIDATES not in nlp.get_pipe_meta(name).requires] or names
