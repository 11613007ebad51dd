"""The entity finder that `entities_from` makes of a table of terms."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from ..doc.names import is_organisation, is_person, is_place
from .name_matcher import WORD, NameMatcher

FACTORY = "relshift_term_matcher"

# The most characters in an abbreviation, not counting hyphens and full stops.
_SHORT = 4
# Each ending, and what it is in the other number. The stem has at least three letters.
_NUMBERS = [
    (re.compile(rf"(?<=[^\W\d]{{{stem}}}){ending}$"), other)
    for stem, ending, other in (
        (3, "(?<!s)", "s"),
        (3, "(?<!s)s", ""),
        (3, "(?:(?<=[sxzo])|(?<=[cs]h))", "es"),
        (3, "(?:(?<=[sxzo])|(?<=[cs]h))es", ""),
        (2, "y", "ies"),
        (2, "ies", "y"),
        (4, "(?<=s)is", "es"),
        (4, "(?<=s)es", "is"),
    )
]
# "CD4+" is not "CD4", and "C#" is not "C".
_SIGN = re.compile(r"[+#−]+(?!\w)")


class Term(NamedTuple):
    """
    kb_id (str): May be empty.
    name (str): What the entity is listed as, which becomes the span's `id`. So its synonyms are one
        entity, and later components can tell it from a model's guess.
    """

    label: str
    kb_id: str
    name: str


class TermMatcher(NameMatcher):
    """Also finds a name in another letter case or number, unless it is a short abbreviation."""

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({entry[0] for entry in self._names.values()}))

    def learn(self, terms: Iterable[tuple[str, Term]]) -> None:
        """Add some names. Spellings that differ only in case are kept apart if they mean different
        things, and a name that means two things equally often gets no id."""
        listed: dict[str, list[tuple[str, Term]]] = defaultdict(list)
        for name, term in terms:
            key = self.key(name)
            listed[_fold(key)].append((key, term))
        for folded, rivals in listed.items():
            if len(rivals) == 1:
                self.add(folded, *rivals[0][1])
                continue
            by_key = defaultdict(list)
            for key, term in rivals:
                by_key[key].append(term)
            # Capitals throughout may stand for any of the spellings.
            everyone = [term for _, term in rivals]
            either = {key: everyone for key in (folded, folded.upper()) if _fold(key) == folded}
            for key, own in (either | by_key).items():
                self.add(key, *_elect(key, own))

    def _find(self, doc: Doc) -> Iterable[Span]:
        return filter_spans(self._find_all(doc))

    def _find_all(self, doc: Doc) -> Iterator[Span]:
        text = doc.text
        matches = list(WORD.finditer(text))
        words = [self._normalize(match.group()) for match in matches]
        openers = {token.idx for token in doc if token.is_sent_start}
        for start, word in enumerate(words):
            longest = max(self._longest.get(first, 1) for first in (word, word.lower()))
            for end in range(start + 1, min(start + longest, len(words)) + 1):
                last = matches[end - 1]
                is_proper = last[0].istitle() and last.start() not in openers
                term = self._look_up(" ".join(words[start:end]), is_proper)
                if term and not _SIGN.match(text, last.end()):
                    label, kb_id, name = term
                    edges = matches[start].start(), last.end()
                    if span := doc.char_span(*edges, label, kb_id, span_id=name):
                        yield span

    def _look_up(self, key: str, is_proper: bool) -> tuple[str, ...] | None:
        """is_proper (bool): The last word has a capital that no sentence's start explains."""
        folded = _fold(key)
        if (term := self._names.get(key) or self._names.get(folded)) or _is_abbreviation(key):
            return term
        for ending, other in _NUMBERS:
            # The ending is all that is searched, as a name may be long.
            match = ending.search(folded, max(len(folded) - 3, 0))
            if match and (term := self._names.get(folded[: match.start()] + other)):
                label, _, name = term
                # "Williams" is not "William".
                has_no_plural = is_person(label) or is_place(label) or is_organisation(label)
                return None if has_no_plural or (is_proper and not name.islower()) else term
        return None


def _is_abbreviation(key: str) -> bool:
    """As "ALL" and "IL-2" are, and a symbol such as "As"."""
    if len(key) > 4 * _SHORT:
        return False
    size = sum(map(str.isalnum, key))
    return size <= 2 or (size <= _SHORT and key[1:] != key[1:].lower())


def _fold(key: str) -> str:
    return key if _is_abbreviation(key) else key.lower()


def _elect(key: str, terms: list[Term]) -> Term:
    """The meaning that a name is listed with most often. A tie would be a guess."""
    votes = Counter(term.kb_id for term in terms if term.kb_id).most_common(2)
    if len(votes) == 2 and votes[0][1] == votes[1][1]:
        return Term(terms[0].label, "", key)
    if votes:
        return next(term for term in terms if term.kb_id == votes[0][0])
    return terms[0] if len(set(terms)) == 1 else Term(terms[0].label, "", key)


@Language.factory(FACTORY, assigns=["doc.ents", "token.ent_type", "token.ent_iob"])
def make_term_matcher(nlp: Language, name: str) -> TermMatcher:
    """Make the component that finds the terms of a table. `entities_from` fills it."""
    return TermMatcher(name)
