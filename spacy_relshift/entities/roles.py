"""What the components of a pipeline do, going by what each says that it assigns."""

from typing import Any

from spacy.language import Language

CANDIDATES = "doc._.relation_candidates"


def list_assigning(nlp: Language, *attributes: str) -> list[str]:
    """The names of the enabled components that assign any of some attributes."""
    return [name for name in nlp.pipe_names if {*attributes} & {*nlp.get_pipe_meta(name).assigns}]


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
