"""A light linker: known names, abbreviations that the document defines, and variant spellings."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA
from spacy.tokens import Span

from ...doc.facts import UNLINKED, get_ids, split_ids

# A name this short is taken for an abbreviation, whose letter case counts.
_SHORT = 4
_MAX_ABBREVIATION = 12
# One edit is a variant spelling only in a word this long.
_MIN_NEAR = 7
_WORD = re.compile(r"[^\W\d_]+|\d+")
_SPELLINGS = re.compile(r"[ao](?=e)|(?<=\w{3})s$")

Lexicon = dict[str, dict[str, str]]


class Linker:
    """
    names (Lexicon): The id of each folded name, by entity type. "" stands for any type.
    """

    def __init__(self, names: Lexicon | None = None) -> None:
        self.names: Lexicon = {} if names is None else names
        self._neighbours: dict[tuple[str, ...], list[str]] | None = None

    def learn(self, mentions: Iterable[tuple[str, str, str]]) -> None:
        """Give each name that is new the id that it has most often.

        mentions (Iterable[tuple[str, str, str]]): Names, each with its entity type and `kb_id`.
        """
        votes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for name, entity_type, kb_id in mentions:
            ids = [part for part in split_ids(kb_id) if not part.startswith(UNLINKED)]
            if ids and (key := _fold(name)):
                votes[entity_type, key]["|".join(ids)] += 1
        for (entity_type, key), counts in votes.items():
            (best, most), *others = counts.most_common(2)
            # A name that means two things equally often would be a guess.
            tied = others and others[0][1] == most
            self.names.setdefault(entity_type, {}).setdefault(key, "" if tied else best)
        self._neighbours = None

    def __call__(self, mentions: Sequence[Span]) -> list[Span]:
        """Give an id to each of a Doc's mentions that has none. RETURNS (list[Span]): Them all."""
        long_forms = {b.text: a for a, b in pairwise(mentions) if _defines(a, b)}
        given = {m.text: m.kb_id_ for m in mentions if split_ids(m.kb_id_)}
        linked = []
        for mention in mentions:
            if not split_ids(mention.kb_id_):
                name = long_forms.get(mention.text, mention)
                kb_id = given.get(mention.text) or given.get(name.text) or self._find(name)
                where = mention.doc, mention.start, mention.end, mention.label
                mention = Span(*where, kb_id=kb_id or get_ids(name)[0], span_id=mention.id)
            linked.append(mention)
        return linked

    def _find(self, mention: Span) -> str:
        key = _fold(mention.text)
        for names in (self.names.get(mention.label_, {}), self.names.get("", {})):
            if key in names:
                return names[key]
        if len(key) < _MIN_NEAR:
            return ""
        near = {
            self.names[entity_type][name]
            for entity_type in (mention.label_, "")
            for name, *_ in process.extract(
                key, self._list_neighbours(entity_type, key), scorer=OSA.distance, score_cutoff=1
            )
        }
        return near.pop() if len(near) == 1 else ""

    def _list_neighbours(self, entity_type: str, key: str) -> list[str]:
        if self._neighbours is None:
            neighbours = defaultdict(list)
            for name_type, names in self.names.items():
                for name in names:
                    neighbours[name_type, *_outline(name)].append(name)
            self._neighbours = neighbours
        return self._neighbours.get((entity_type, *_outline(key)), [])


def _fold(name: str) -> str:
    """Drop letter case, punctuation, plurals, British diphthongs and the order of words."""
    words = _WORD.findall(unicodedata.normalize("NFKC", name))
    if sum(map(len, words)) <= _SHORT and not name[1:].islower():
        return "".join(words)
    return " ".join(sorted(_SPELLINGS.sub("", word.casefold()) for word in words))


def _outline(key: str) -> list[str]:
    """What a variant spelling leaves alone: each word's start, and all of a short word or a number.
    So "hepatitis B" is never "hepatitis C", nor "ethanol" "methanol"."""
    return [word[:3] if len(word) >= _MIN_NEAR and word.isalpha() else word for word in key.split()]


def _defines(long: Span, short: Span) -> bool:
    """Whether "long (short)" defines an abbreviation: the short form's letters occur in the long
    one in order, the first at the start of a word (Schwartz and Hearst 2003)."""
    if short.start != long.end + 1 or long.doc[long.end].text not in "([":
        return False
    letters = [letter for letter in short.text.casefold() if letter.isalpha()]
    if not letters or len(short.text) > min(_MAX_ABBREVIATION, len(long.text) - 1):
        return False
    start = re.search(rf"(?<![^\W\d_]){letters[0]}", long.text.casefold())
    rest = iter(long.text.casefold()[start.start() :] if start else "")
    return all(letter in rest for letter in letters)
