"""What counts, and what doesn't, when two names are compared."""

import re
import unicodedata

from spacy.tokens import Span

# A minus sign is a hyphen that joins nothing: "CD4- T cells", "(-)-nicotine" and "-5".
_MINUS = re.compile(r"(?<=[\w(])[-‐–](?![\w(])|(?<![\w)\]-])[-‐–](?=\d)")
_PRIME = re.compile(r"(?<=\d)['’′](?!s\b)")
_PIECE = re.compile(r"\d+|[^\W\d_]+|\S")
_MARKERS = re.compile(r"\[(?:\d{1,3}|[a-z]|citation needed)\]|[*`]{2,}|__")
_TRIMMINGS = re.compile(r"^(?:(?i:the)|an?)\s+|\s*['’]\s?[sS]$|(?<=[sS])\s?['’]$|(?<=[a-z]{5})\.$")
_SYMBOL = re.compile(r"(?=.*[a-z])(?:[A-Z][a-z]?\d*){1,6}")
# What the common schemes call these kinds of entity.
_PERSON_TYPES = {"person", "per", "pers", "peop", "people", "ps"}
_PLACE_TYPES = {"gpe", "loc", "location", "place", "lc"}
_ORGANISATION_TYPES = {"org", "organization", "organisation", "company", "corporation", "og"}

_BODIES = (
    "agency airline association band bank business club college committee company corporation firm "
    "foundation group hospital institute label manufacturer museum network newspaper organisation "
    "organization party publisher school society startup station studio team university"
)
ANAPHORS = {
    **dict.fromkeys(("he", "him", "his"), "male"),
    **dict.fromkeys(("she", "her"), "female"),
    **dict.fromkeys(("it", "its", *(f"the {noun}" for noun in _BODIES.split())), "thing"),
}


def fold_text(name: str) -> str:
    """Drop letter case, spacing and the forms of characters, which seldom tell two names apart."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def is_symbol(name: str, entity_type: str) -> bool:
    """Whether a name's letter case counts after all, as "Co" is not "CO", nor "Hf" "HF"."""
    is_named = is_person(entity_type) or is_organisation(entity_type) or is_place(entity_type)
    return not is_named and bool(_SYMBOL.fullmatch(name))


def split_name(name: str) -> list[str]:
    """A name's words, numbers and signs, in order. Other punctuation only separates them."""
    if name.isascii() and name.replace(" ", "").isalpha():
        return name.split()
    name = _MINUS.sub("−", _PRIME.sub("´", unicodedata.normalize("NFKC", name)))
    pieces = _PIECE.findall(name)
    return [p for p in pieces if p in "#%" or unicodedata.category(p[0])[0] not in "PC"]


def is_anaphor(mention: Span) -> bool:
    """Whether a mention, such as "she" or "the company", stands for a name elsewhere."""
    if not mention.kb_id or len(mention) > 2 or not get_anaphor(text := mention.text):
        return False
    # "His" and "He" are chemicals too, and a linker gives them their own ids.
    prefix, _, name = mention.kb_id_.partition(":")
    if prefix == "unlinked":
        return name.lower() != text.lower()
    return is_person(mention.label_) or is_organisation(mention.label_) or text.lower() == "it"


def get_anaphor(text: str) -> str | None:
    """The kind of entity that some words refer to: "male", "female", "thing", or None."""
    return None if text.isupper() else ANAPHORS.get(text.lower())


def strip_name(name: str, is_whole: bool = False) -> str:
    """Drop what is round a name and no part of it: markers, a possessive and a leading "the".

    is_whole (bool): Its "'s" is no possessive.
    """
    plain = " ".join(_MARKERS.sub("", name).split())
    return (_TRIMMINGS.sub("", plain) or plain or name) + plain[-2:] * is_whole


def is_person(entity_type: str) -> bool:
    return entity_type.casefold() in _PERSON_TYPES


def is_place(entity_type: str) -> bool:
    return entity_type.casefold() in _PLACE_TYPES


def is_organisation(entity_type: str) -> bool:
    return entity_type.casefold() in _ORGANISATION_TYPES
