"""Which entity an English pronoun, or a phrase such as "the company", refers to, if that is clear.

The rules need no parser. They follow the subjects of the sentences, as a reader does.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

from spacy.tokens import Doc, Span

from ..doc.names import ANAPHORS, is_organisation, is_person
from ..doc.words import load_words
from .aliases import Entity, is_agent

_BODIES = {words.removeprefix("the ") for words in ANAPHORS if words.startswith("the ")}
_NO_BUSINESS = {"college", "party", "school", "university"}
# A subject comes within this many tokens of its sentence's start.
_MAX_OPENING = 25
_INDEFINITE = {"a", "an", "another"}
_POSSESSIVE = {"his", "her", "its", "their", "'s", "’s"}
_COPULAS = {"is", "was", "as", "be", "been", "became", "become", "remains", "and"}
_NAMING = {",", "called", "named"}
# How many sentences a subject stays in mind without being referred to.
_MEMORY = 6


class _Sentence:
    def __init__(self, words: list[str], start: int, named: list[tuple[Span, Entity]]) -> None:
        """words (list[str]): In lower case. Those of the names are blank."""
        self.words, self.start, self.named = words, start, named
        self.entities = {entity for _, entity in named}

    def list_named_before(self, index: int) -> list[Entity]:
        return [entity for span, entity in self.named if span.start < self.start + index]

    def find_subject(self) -> tuple[bool, Entity | None]:
        """RETURNS (tuple): Whether the subject is named, and which entity it is if just one."""
        known = load_words()
        for number, (span, entity) in enumerate(self.named):
            before = [word for word in self.words[: span.start - self.start] if word.strip(" \n*_")]
            if len(before) > _MAX_OPENING or not known.auxiliaries.isdisjoint(before):
                break
            if not {"he", "she", "it"}.isdisjoint(before):
                break
            if before[:1] in (["his"], ["her"], ["its"]):
                break
            while before and (before[-1] == "the" or before[-1].rstrip(".") in known.titles):
                before.pop()
            # An opening phrase ends at a comma or, as in "In 1990 Ann left", at another name.
            follows_name = number > 0 and self.named[number - 1][0].end == span.start
            opens = not any(map(str.isalpha, before))
            if not opens and before[0] in ("the", "a", "an") and not is_person(entity.label):
                break
            is_name = span[0].text[0].isupper() or len(span) > 1
            follows_phrase = not opens and (follows_name or before[-1] == ",")
            is_in_phrase = number > 0 and not follows_name and not is_agent(entity.label)
            if (opens or follows_phrase) and is_name and not (is_in_phrase or _is_date(span)):
                after = self.words[span.end - self.start :][:1]
                if after in (["'s"], ["’s"]):
                    return True, entity if is_person(entity.label) else None
                return True, None if after == ["and"] else entity
        return False, None

    def find_stranger(self, is_named: bool) -> tuple[int, Entity] | None:
        """The noun that brings in a person by no name: "His brother is", or "She has a son".

        is_named (bool): Whether `find_subject` found a name.
        """
        known, words = load_words(), self.words
        for index, word in enumerate(words[:_MAX_OPENING]):
            if word not in known.people or (first := self._find_determiner(index)) is None:
                continue
            before = words[:first]
            if words[first] in ("'s", "’s"):
                # The owner's name opens the phrase.
                while before and not before[-1]:
                    before = before[:-1]
            opens = not any(map(str.isalpha, before[-1:])) and "" not in before[-2:]
            if opens and {"he", "she", *known.auxiliaries}.isdisjoint(before):
                # In "The son of a farmer, he left", the noun only describes the subject.
                goes_on = {(",", "he"), (",", "she")}.isdisjoint(pairwise(words[index:]))
                is_new = words[first] in _INDEFINITE or words[index + 1 : index + 2] == ["of"]
                is_stranger = words[first] in _POSSESSIVE or (is_new and goes_on and not is_named)
            else:
                is_stranger = before[-1:] in (["has"], ["had"]) and words[first] in _INDEFINITE
            if is_stranger:
                return index, Entity("", [], "PERSON", gender=known.people[word])
        return None

    def list_bodies(self) -> Iterator[tuple[str, Entity | None]]:
        """Each noun such as "startup" that isn't said of the subject, with the organisation that
        is named beside it, or None if it brings in one with no name."""
        nouns = _BODIES.intersection(self.words) | load_words().other_bodies.intersection(
            self.words
        )
        for index, word in enumerate(self.words if nouns else ()):
            if word not in nouns or (first := self._find_determiner(index)) is None:
                continue
            previous = self.words[first - 1] if first else "."
            if previous in _COPULAS:
                continue
            beside = self.find_named_after(index)
            if previous == "," and not beside:
                beside = next((e for s, e in self.named if s.end == self.start + first - 1), None)
            if beside and is_organisation(beside.label):
                yield word, beside
            elif self.words[first] != "the" and previous != ",":
                yield word, None

    def find_named_after(self, index: int) -> Entity | None:
        """As in "a startup called Vexa" and "his wife, Helen"."""
        start = self.start + index + 1 + bool(_NAMING.intersection(self.words[index + 1 :][:1]))
        return next((entity for span, entity in self.named if span.start == start), None)

    def _find_determiner(self, noun: int) -> int | None:
        """That of a noun with a few adjectives at most."""
        known = load_words()
        for index in range(noun - 1, max(noun - 6, -1), -1):
            word = self.words[index]
            if word == "the" or word in _INDEFINITE or word in _POSSESSIVE:
                return index
            if word in known.minor_words or word in known.auxiliaries or word == ",":
                break
        return None


class _Reader:
    """What a reader has in mind: each recent subject, with the last sentence that was about it.
    A person with no name is among them, and what refers to that one refers to no entity."""

    def __init__(self) -> None:
        self.subjects: dict[Entity | None, int] = {}
        self.previous: list[Entity] = []
        self.kinds: dict[Entity, set[str]] = {}
        # The last sentence in which each noun brought in an organisation with no name.
        self.unnamed: dict[str, int] = {}
        self.number = 0

    def read(self, sentence: _Sentence) -> Iterator[tuple[int, int, Entity]]:
        """YIELDS (tuple): The first anaphor for each entity that the sentence doesn't name."""
        self.number += 1
        is_named, subject = sentence.find_subject()
        _note_genders(sentence)
        place, stranger = sentence.find_stranger(is_named) or (len(sentence.words), None)
        done: set[object] = set()
        referred = []
        for index, length, kind in _list_anaphors(sentence.words):
            if kind in done:
                continue
            done.add(kind)
            if kind == "thing":
                entity = self._find_thing(sentence, index, length)
            elif stranger and index > place and stranger.gender in ("", kind):
                continue
            else:
                entity = self._find_person(sentence, index, kind, subject)
            if entity is None:
                continue
            if not is_named and sentence.words[index] not in ("him", "its"):
                is_named, subject = True, entity
            if entity.name and entity not in sentence.entities:
                referred.append(entity)
                yield sentence.start + index, sentence.start + index + length, entity
        if is_named:
            self._note_subject(subject)
        if stranger:
            # After "His father, Tom, left", "he" may be either. After "His wife, Ann", "she" can't.
            named = sentence.find_named_after(place)
            is_clear = named and subject and {named.gender, subject.gender} == {"male", "female"}
            if not is_clear:
                self._note_subject(stranger)
        self._note_bodies(sentence, subject)
        self.subjects = {e: n for e, n in self.subjects.items() if self.number - n < _MEMORY}
        self.previous = list(dict.fromkeys([*referred, *(entity for _, entity in sentence.named)]))

    def _note_subject(self, subject: Entity | None) -> None:
        self.subjects.pop(subject, None)
        self.subjects[subject] = self.number

    def _note_bodies(self, sentence: _Sentence, subject: Entity | None) -> None:
        others = dict(sentence.list_bodies())
        if subject is not None and subject in sentence.entities:
            self.kinds.setdefault(subject, _BODIES.intersection(sentence.words) - others.keys())
        for noun, entity in others.items():
            if entity is None:
                self.unnamed[noun] = self.number
            else:
                self.kinds.setdefault(entity, set()).add(noun)
                self.unnamed.pop(noun, None)
        self.unnamed = {noun: n for noun, n in self.unnamed.items() if self.number - n < _MEMORY}

    def _find_person(
        self, sentence: _Sentence, index: int, gender: str, subject: Entity | None
    ) -> Entity | None:
        def fits(entity: Entity | None) -> bool:
            return entity is not None and is_person(entity.label) and entity.gender in ("", gender)

        here = list(filter(fits, sentence.list_named_before(index)))
        recent = [e for e in reversed(self.subjects) if e is None or is_person(e.label)]
        recent = [e for e in recent if e is None or e.name or fits(e)]
        named = [entity for entity in self.previous if fits(entity)]
        if fits(subject):
            found = subject
        elif here and (not recent or not fits(recent[0]) or here[0].gender == gender):
            # A name earlier in the sentence may be meant, and the scorer can read that itself.
            return None
        elif recent and fits(recent[0]):
            found = recent[0]
        elif len(named) == 1:
            found = named[0]
        else:
            known = (e for e in recent if e is not None and e.gender == gender and not named)
            found = next(known, None)
        if found is not None and (found is not subject or len(sentence.entities) == 1):
            found.gender = gender
        return found

    def _find_thing(self, sentence: _Sentence, index: int, length: int) -> Entity | None:
        last, earlier = next(reversed(self.subjects), None), sentence.list_named_before(index)
        known, noun = load_words(), sentence.words[index + length - 1]
        firms = known.any_body | known.other_bodies
        is_new_firm = any(self.unnamed.get(word) == self.number - 1 for word in firms)
        if noun in self.unnamed:
            self.unnamed[noun] = self.number
            return None
        if is_new_firm and (length == 1 or noun in known.any_body):
            return None
        if length == 1:
            is_fresh = last is not None and self.subjects[last] == self.number - 1
            has_rival = any(is_agent(entity.label) for entity in earlier)
            return last if last and is_fresh and not (is_person(last.label) or has_rival) else None

        def fits(entity: Entity | None) -> bool:
            if entity is None or not is_organisation(entity.label):
                return False
            kinds = _BODIES.intersection(entity.words) | self.kinds.get(entity, set())
            return noun in kinds or (noun in known.any_body and not kinds & _NO_BUSINESS)

        if any(map(fits, earlier)):
            return None
        named = [entity for entity in self.previous if fits(entity)]
        named = [entity for entity in named if noun in self.kinds.get(entity, ())] or named
        if named and not (fits(last) and last in named):
            return named[0] if len(named) == 1 else None
        return next(filter(fits, reversed(self.subjects)), None)


def find_anaphors(
    doc: Doc, words: list[str], starts: Sequence[int], named: Sequence[tuple[Span, Entity]]
) -> Iterator[tuple[int, int, Entity]]:
    """
    words (list[str]): The tokens in lower case, blank where they can't be an anaphor.
    starts (Sequence[int]): Each sentence's first token.
    named (Sequence[tuple[Span, Entity]]): The mentions in text order, each with its entity.
    YIELDS (tuple[int, int, Entity]): Each anaphor's start and end, and its entity.
    """
    reader, firsts = _Reader(), [span.start for span, _ in named]
    for start, end in pairwise([*starts, len(doc)]):
        inside = named[bisect_left(firsts, start) : bisect_left(firsts, end)]
        yield from reader.read(_Sentence(words[start:end], start, list(inside)))


def _list_anaphors(words: list[str]) -> Iterator[tuple[int, int, str]]:
    known = load_words()
    for index, word in enumerate(words):
        if word != "the" and word not in ANAPHORS:
            continue
        following = words[index + 1 : index + 6]
        if word == "the" and following and following[0] in _BODIES:
            # In "the company Acme" and "the bank of a river", the words go on.
            if following[1:2] not in ([""], ["of"], ["-"], ["that"], ["which"]):
                yield index, 2, "thing"
        elif word in ("it", "its"):
            opens = not any(map(str.isalpha, words[max(index - 1, 0) : index]))
            is_copula = following[:1] in (["is"], ["was"], ["'s"], ["has"])
            is_empty = known.empty_verbs.intersection(following[:1]) or (
                is_copula and {"that", "whether", "not"}.intersection(following[1:4])
            )
            if opens and not (
                word == "it" and (is_empty or (is_copula and following[2:3] == ["to"]))
            ):
                yield index, 1, "thing"
        elif kind := ANAPHORS.get(word):
            yield index, 1, kind


def _note_genders(sentence: _Sentence) -> None:
    """As in "his wife, Helen"."""
    genders = load_words().genders
    for span, entity in sentence.named:
        end = span.start - sentence.start
        before = [word for word in sentence.words[max(end - 2, 0) : end] if word != ","]
        if before and is_person(entity.label):
            entity.gender = entity.gender or genders.get(before[-1], "")


def _is_date(span: Span) -> bool:
    return span.label_.casefold() in ("date", "time", "cardinal", "ordinal", "norp")
