"""Telling the "'s" of a name, as in "McDonald's", from a possessive."""

from collections import Counter
from collections.abc import Collection, Iterable

from spacy.tokens import Span

from .words import load_words

POSSESSIVES = frozenset(("'s", "’s", "'", "’"))
_ENDINGS = ("'s", "’s")
# A possessive is followed by what is possessed, which these never start.
_FOLLOWERS = (
    ". , ; : ! ? ) announced as at bought by can could did does employs for from had has hired in "
    "is of on operates owns said says sells since to until was were which who will with would"
)
_NO_POSSESSION = frozenset(_FOLLOWERS.split())
# After these, what is possessed may be left out: "a friend of Ada's".
_ELLIPTIC = ("of", "than")


def count_possessives(annotated: Iterable[Span]) -> Counter[str]:
    """Count the entities that have a possessive "inside", and those with one "after"."""
    counts: Counter[str] = Counter()
    for span in filter(len, annotated):
        counts["inside"] += span[-1].lower_ in POSSESSIVES
        counts["after"] += span.end < len(span.doc) and span.doc[span.end].lower_ in POSSESSIVES
    return counts


def keeps_possessives(counts: Counter[str]) -> bool:
    """Whether the annotators' habit is to take a possessive into the entity."""
    return counts["inside"] > max(counts["after"], 1)


def find_whole_names(mentions: Collection[Span]) -> set[str]:
    """The texts of those of a Doc's mentions whose "'s" is part of the name. One mention must show
    that, and none may have the name without it."""
    ending = [span for span in mentions if len(span) > 1 and span[-1].lower_ in _ENDINGS]
    texts = {span.text for span in mentions} if ending else ()
    return {span.text for span in ending if _stands_alone(span) and span[:-1].text not in texts}


def _stands_alone(span: Span) -> bool:
    doc = span.doc
    if span[-2].lower_.rstrip(".") in load_words().legal_forms:
        return False
    after = doc[span.end].lower_ if span.end < len(doc) else "."
    is_elliptic = not after.isalpha() and span.start and doc[span.start - 1].lower_ in _ELLIPTIC
    return after in _NO_POSSESSION and not (is_elliptic and span.label_ != "ORG")
