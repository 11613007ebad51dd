"""A light linker: known names, and the abbreviations that a document defines."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from spacy.tokens import Doc, Span
from spacy.util import registry

from ..doc.facts import UNLINKED, split_ids
from ..doc.names import fold_text, is_symbol, split_name
from ..entities.origin import Origin
from ..errors import RelshiftError, suggest, warn

# A name, its entity type or "" for any, and its id.
Name = tuple[str, str, str]
# The id of each name, by entity type. "" is the id of a name that means two things.
Lexicon = dict[str, dict[str, str]]

# A name this short is taken for an abbreviation, whose letter case counts.
_SHORT = 4
_MAX_ABBREVIATION = 12
# The first letter of the diphthong in "anaemia", "oedema" and their kin, and of no other.
_BRITISH = re.compile(
    r"a(?=emi|emo|emat|emang|esth|ediat|edic|etiol|ecolog|ecal|eces\b|ecum|esar|evus)"
    r"|(?<=rrh|.pn)o(?=ea)|o(?=edem|esoph|estr[oaui]|eliac)|(?<=\bf)o(?=et)"
)
_PLURAL = re.compile(r"(?<=\w\w[^\Ws])s$")
_FORMAT_1_SPELLINGS = re.compile(r"[ao](?=e)|(?<=\w{3})s$")


@registry.misc("spacy-relshift.Linker.v1")
def build_linker(*, unlinked_trust: float = 0.3, resolver: Callable | None = None) -> "Linker":
    """Build the grouping that gives mentions the ids of their names."""
    return Linker(unlinked_trust, resolver)


class Linker:
    """Gives each mention that has no id that of its name, or else one that is marked unlinked."""

    def __init__(self, unlinked_trust: float = 0.3, resolver: Callable | None = None) -> None:
        self.resolver = resolver
        self.unlinked_trust = unlinked_trust
        self.state: dict[str, Lexicon] = {"names": {}}
        self._variants: tuple[Any, Lexicon] | None = None

    def learn(self, names: Iterable[Name], *, replace: bool = False) -> None:
        """Give each name the id that it has most often among these.

        replace (bool): Correct the names that are known, in their other spellings too.
        """
        votes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for name, entity_type, kb_id in names:
            ids = [part for part in split_ids(kb_id) if not part.startswith(UNLINKED)]
            if (ids or replace) and (key := _fold(name)):
                votes[entity_type.casefold(), key]["|".join(ids)] += 1
        if replace:
            self._forget(votes)
        for (entity_type, key), counts in votes.items():
            (best, most), *others = counts.most_common(2)
            known = self.state["names"].setdefault(entity_type, {})
            # A name that means two things equally often would be a guess.
            known[key] = known.get(key) or ("" if others and others[0][1] == most else best)
        self._variants = None

    def _forget(self, names: Collection[tuple[str, str]]) -> None:
        plain = {(entity_type, _unify(key)) for entity_type, key in names}
        for entity_type, known in self.state["names"].items():
            for key in [k for k in known if {(entity_type, _unify(k)), ("", _unify(k))} & plain]:
                del known[key]

    def __call__(self, doc: Doc, mentions: Sequence[Span]) -> list[Span]:
        mentions = self._link_groups(doc, mentions)
        long_forms = {b.text: a for a, b in pairwise(mentions) if defines(a, b)}
        given: dict[tuple[str, int], str] = {}
        for mention in (mention for mention in mentions if split_ids(mention.kb_id_)):
            _vote(given, (mention.text, mention.label), mention.kb_id_)
        linked = []
        for mention in mentions:
            if not split_ids(mention.kb_id_):
                name = long_forms.get(mention.text, mention)
                own, of_name = (given.get((span.text, span.label)) for span in (mention, name))
                kb_id = own or of_name or next(self._look_up(name), "")
                mention = _set_id(mention, kb_id or ("" if name is mention else _name_id(name)))
            linked.append(mention)
        grouped = self.resolver(doc, linked) if self.resolver else linked
        return [
            _set_id(span, _name_id(span))
            if not span.kb_id or (self.resolver and span.kb_id_.startswith(UNLINKED))
            else span
            for span in grouped
        ]

    def _link_groups(self, doc: Doc, mentions: Sequence[Span]) -> Sequence[Span]:
        """An entity that a component in front has grouped gets the id of its longest known name."""
        grouped = [mention for mention in mentions if mention.kb_id_.startswith(UNLINKED)]
        if not grouped or not (origin := Origin(doc)).nlp or origin.is_given:
            return mentions
        ordered = sorted(grouped, key=lambda mention: len(mention.text))
        ids = {m.kb_id: kb_id for m in ordered if (kb_id := next(self._look_up(m), ""))}
        return [_set_id(m, ids[m.kb_id]) if m.kb_id in ids else m for m in mentions]

    def trust(self, mention: Span) -> float:
        is_unknown = mention.kb_id_.startswith(UNLINKED) and any(self.state.values())
        return self.unlinked_trust if is_unknown else 1.0

    def _look_up(self, mention: Span) -> Iterator[str]:
        """The ids of a name, the likeliest first."""
        key, types = _fold(mention.text), (mention.label_.casefold(), "")
        # "Williams" is not "William". The capital of a sentence's first word says nothing, so
        # there the entity type would have to, and an unlinked name does less harm.
        is_proper = mention[-1].is_title and "," not in mention.text
        variant = _unify(key, keep_plural=is_proper)
        searches = [(self.state["names"], key), (self._get_variants(), variant)]
        if unordered := self.state.get("unordered"):
            searches.append((unordered, _fold_as_format_1(key)))
        for lexicon, wanted in searches:
            yield from (lexicon[t][wanted] for t in types if wanted in lexicon.get(t, ()))

    def _get_variants(self) -> Lexicon:
        names = self.state["names"]
        # Loading replaces the names.
        if self._variants is None or self._variants[0] is not names:
            variants: Lexicon = {entity_type: {} for entity_type in names}
            for entity_type, known in names.items():
                for key, kb_id in known.items():
                    for variant in {_unify(key), _unify(key, keep_plural=True)}:
                        _vote(variants[entity_type], variant, kb_id)
            self._variants = names, variants
        return self._variants[1]


def check_name_types(names: Iterable[Name], entity_types: Collection[str]) -> None:
    """Refuse names that no mention could have, and warn if only some are such."""
    usable = {"", *map(str.casefold, entity_types)}
    counts = Counter(entity_type for _, entity_type, _ in names)
    if unknown := [name for name in counts if name.casefold() not in usable]:
        message = (
            f"No entity has the type '{unknown[0]}', so its {counts[unknown[0]]:,} name(s) would "
            f"never be used. {suggest(unknown[0], sorted(entity_types))}"
        )
        if len(unknown) == len(counts):
            raise RelshiftError(message)
        warn(message)


def _name_id(span: Span) -> str:
    """As in annotations of facts, the name is in lower case. But "Co" must not become "CO"."""
    name = span.kb_id_.removeprefix(UNLINKED) if span.kb_id_.startswith(UNLINKED) else span.text
    return UNLINKED + (name if is_symbol(name, span.label_) else fold_text(name).replace("|", "/"))


def _set_id(span: Span, kb_id: str) -> Span:
    return Span(span.doc, span.start, span.end, span.label, kb_id=kb_id, span_id=span.id)


def _vote(ids: dict[Any, str], key: Any, kb_id: str) -> None:
    ids[key] = kb_id if ids.get(key, kb_id) == kb_id else ""


def _fold(name: str) -> str:
    """Drop letter case and punctuation. "Failure, Renal" becomes "renal failure"."""
    first, *rest = name.split(", ")
    words = split_name(" ".join([*rest, first]) if len(rest) == 1 else name)
    is_abbreviation = sum(map(len, words)) <= _SHORT and not name[1:].islower()
    return " ".join(words) if is_abbreviation else " ".join(words).casefold()


def _unify(key: str, *, keep_plural: bool = False) -> str:
    """Give a folded name American spelling, in the singular."""
    words = _BRITISH.sub("", key).split()
    return " ".join(words if keep_plural else (_PLURAL.sub("", word) for word in words))


def _fold_as_format_1(key: str) -> str:
    """Format 1 kept neither signs nor the order of words, so it can't know a name that has a sign
    or a direction."""
    words = key.split()
    if "to" in words or not all(word[0].isalnum() for word in words):
        return ""
    if sum(map(len, words)) <= _SHORT and not key[1:].islower():
        return "".join(words)
    return " ".join(sorted(_FORMAT_1_SPELLINGS.sub("", word) for word in words))


def defines(long: Span, short: Span) -> bool:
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
