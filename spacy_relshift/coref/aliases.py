"""Which of a document's names are one entity's. A name that two entities could have stays apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from spacy.strings import get_string_id
from spacy.tokens import Span

from ..doc.endings import find_whole_names
from ..doc.facts import split_ids
from ..doc.names import is_organisation, is_person, is_place, is_symbol, split_name, strip_name
from ..doc.relation import get_text
from ..doc.words import load_words
from ..entities.origin import IsGuess
from .contrasts import Contrasts
from .linker import defines

# More names than this under one key are too many to tell apart, and to compare in linear time.
_MAX_RIVALS = 8
_ALSO_CALLED = re.compile(
    r"""(?i)\W*((also|better|best|commonly|simply|formerly|professionally|often|usually|or|now)\ )*
    ((known|referred\ to|abbreviated|trading|doing\ business)(\ \w+ly)?(\ as|\ to)?|a\.?k\.?a\.?
    |hereafter|hereinafter|n[ée]e)(\ simply)?\W*(the\W*)?|\ ?\(\ ?(the\ )?["“]""",
    re.VERBOSE,
)
_OTHER_FORMS = re.compile(r"\((?:(?!\b(?:with|and|of|by)\b)[^\d])*;")
_DOTTED = re.compile(r"\b(\w)\.(?=\w\.)")
_BIRTH = re.compile(r"\s*(born\b|\d|[A-Z][a-z]+ \d)")
# An alias is defined with one of these.
_CUE_WORDS = "( [ known aka a.k.a. referred abbreviated trading doing hereafter hereinafter née nee"
CUES = set(map(get_string_id, _CUE_WORDS.split()))
_MAX_CUE_TOKENS = 9


@dataclass(eq=False)
class Entity:
    """
    name (str): The fullest of its names, with no title.
    words (list[str]): That name's, in lower case, less any legal form.
    given (str): The id that it came with, if any.
    mark (str): What tells it from a namesake: a legal form, or a generation such as "jr".
    is_typed (bool): Whether its type is known, and no model's guess.
    """

    name: str
    words: list[str]
    label: str
    given: str = ""
    gender: str = ""
    mark: str = ""
    is_typed: bool = False
    mentions: list[Span] = field(default_factory=list)
    merged_into: "Entity | None" = None

    @property
    def root(self) -> "Entity":
        entity = self
        while entity.merged_into is not None:
            entity = entity.merged_into
        return entity

    def can_be(self, other: "Entity") -> bool:
        ours, theirs = self.root, other.root
        facts = ((ours.given, theirs.given), (ours.gender, theirs.gender))
        return not any(first and second and first != second for first, second in facts)

    def take(self, other: "Entity") -> None:
        """Make another entity's mentions this one's, unless the two are known to differ."""
        ours, theirs = self.root, other.root
        if ours is not theirs and ours.can_be(theirs):
            theirs.merged_into = ours
            ours.given, ours.gender = ours.given or theirs.given, ours.gender or theirs.gender


def collect_entities(mentions: Sequence[Span], is_guess: IsGuess) -> list[Entity]:
    """Put together the mentions that have one id, or else one name. A name with two known types
    is two entities, and of two guessed types the commoner wins.

    RETURNS (list[Entity]): The entity of each mention.
    """
    by_name: dict[tuple[object, ...], Entity] = {}
    by_id: dict[str, Entity] = {}
    entities, whole = [], find_whole_names(mentions)

    @cache
    def find(text: str, label: str, title: str, given: str, is_typed: bool) -> Entity:
        new = _read_name(strip_name(text, text in whole), label, title)
        new.given, new.is_typed = given, is_typed
        key = (*new.words, new.mark, is_typed and label, given, new.gender)
        return by_name.setdefault(key, new)

    for mention in mentions:
        has_id = mention.kb_id and split_ids(mention.kb_id_)
        given = mention.kb_id_ if has_id else f"#{mention.id_}" if mention.id else ""
        title = _find_title(mention) if is_person(label := mention.label_) else ""
        entity = find(get_text(mention), label, title, given, not is_guess(mention))
        entities.append(entity)
        entity.mentions.append(mention)
        if entity.given:
            first = by_id.setdefault(entity.given, entity).root
            longer, shorter = sorted((first, entity.root), key=lambda e: -len(e.name))
            longer.take(shorter)
    namesakes = defaultdict(list)
    for entity in by_name.values():
        if len(entity.mentions) > 1:
            entity.label = Counter(m.label_ for m in entity.mentions).most_common(1)[0][0]
        namesakes[*entity.words, entity.mark, entity.is_typed and entity.label].append(entity)
    for first, *others in namesakes.values():
        if len(others) == 1:
            first.take(others[0])
    return entities


def _find_title(mention: Span) -> str:
    """That which stands before a name, as "Dr" does."""
    before = mention.doc[mention.start - 1]
    title = before.lower_.rstrip(".") if mention.start and before.is_title else ""
    return title if title in load_words().titles else ""


def _read_name(name: str, label: str, title: str) -> Entity:
    known, gender, mark = load_words(), "", ""
    if is_person(label):
        parts, titles = name.split(), [title] if title else []
        while len(parts) > 1 and parts[0].lower().rstrip(".") in known.titles:
            titles.append(parts.pop(0).lower().rstrip("."))
        name = " ".join(parts)
        gender = max((known.titles[title] for title in titles), default="")
        if len(parts) > 1:
            gender = gender or known.genders.get(parts[0].lower(), "")
    # "I.B.M." is one word.
    joined = _DOTTED.sub(r"\1", name) if "." in name else name
    words = split_name(joined.casefold()) or [name]
    if is_symbol(name, label):
        words = [name]
    while len(words) > 1 and words[-1] in known.legal_forms and not is_person(label):
        mark = mark or known.legal_forms[words[-1]]
        words.pop()
    if len(words) > 1 and words[-1] in known.generations and is_person(label):
        mark = words.pop()
    return Entity(name, words, label, gender=gender, mark=mark)


def merge_aliases(mentions: Sequence[Span], entities: Sequence[Entity], text: Contrasts) -> None:
    """Merge the entities whose names are forms of one another.

    entities (Sequence[Entity]): That of each mention.
    """
    neighbours = list(pairwise(zip(mentions, entities, strict=True)))
    tags = _find_tags(neighbours)
    for (long, first), (short, second) in neighbours:
        if first is not second and second not in tags and _is_defined(long, short, first, second):
            # The term in 'Acme (the "Buyer")' is no fuller name for being longer.
            is_term = _is_bracketed(long, short)
            is_fuller = len(second.root.name) > len(first.root.name) and not is_term
            fuller, other = (second, first) if is_fuller else (first, second)
            fuller.take(other)
    for entity in _list_spellings(mentions, entities):
        entities[0].take(entity)
    # The longest go first, so that a short name meets entities and not their several names.
    distinct = sorted(dict.fromkeys(entities), key=lambda e: (-len(e.words), -len(e.name)))
    index: dict[tuple[str, ...], list[Entity]] = defaultdict(list)
    for entity in (entity for entity in distinct if entity not in tags):
        found = None if entity.merged_into else _find_fuller(entity, index, text)
        if found and not _are_contrasted(entity, found, text):
            found.take(entity)
        for key in _list_keys(entity):
            index[key].append(entity)


def _is_bracketed(long: Span, short: Span) -> bool:
    """Whether one word follows a name in brackets, after "the" and a quotation mark at most."""
    if len(short) > 1 or not 0 < short.start - long.end <= 3:
        return False
    rest = (long.doc[index] for index in range(long.end + 1, short.start))
    is_opened = long.doc[long.end].text in ("(", "[")
    return is_opened and all(token.is_quote or token.lower_ == "the" for token in rest)


def _find_tags(neighbours: Iterable[tuple[tuple[Span, Entity], ...]]) -> set[Entity]:
    """What stands in brackets after several names, as a state's letters do, is short for none."""
    tagged = defaultdict(set)
    for (long, first), (short, second) in neighbours:
        if _is_bracketed(long, short):
            tagged[second].add(tuple(first.words))
    return {entity for entity, names in tagged.items() if len(names) > 1}


def _is_defined(long: Span, short: Span, first: Entity, second: Entity) -> bool:
    """Whether the text says that two neighbouring mentions, of these entities, are one thing."""
    if not 0 < short.start - long.end <= _MAX_CUE_TOKENS:
        return False
    doc = long.doc
    if CUES.isdisjoint([doc[index].lower for index in range(long.end, short.start)]):
        return False
    are_agents = is_agent(long.label_) and is_agent(short.label_)
    is_alike = long.label == short.label or (
        are_agents and not (first.is_typed and second.is_typed)
    )
    if len(short) == 1 and defines(long, short) and sum(map(str.isupper, short.text)) > 1:
        # A party, a state or a country often follows a name, and may share letters with it.
        are_initials = second.words[0] in _list_acronyms(first)
        if is_person(long.label_):
            return are_initials and (is_alike or not (second.is_typed or is_place(short.label_)))
        may_be_code = is_organisation(long.label_) and len(short.text) == 2
        return are_initials or not (may_be_code or is_place(long.label_) or is_place(short.label_))
    between = long[-1].whitespace_ + get_text(doc[long.end : short.start])
    return is_alike and bool(_ALSO_CALLED.fullmatch(between))


def _list_spellings(mentions: Sequence[Span], entities: Sequence[Entity]) -> Iterator[Entity]:
    """A biography opens with a name, and gives its other forms in brackets, before any date."""
    if not mentions or mentions[0].start > 1 or not is_person(entities[0].label):
        return
    rest = mentions[0].doc[mentions[0].end : mentions[0].end + 40]
    if not (len(rest) and rest[0].text.startswith("(")):
        return
    if (found := _OTHER_FORMS.match(rest.text)) and _BIRTH.match(rest.text, found.end()):
        for mention, entity in zip(mentions[1:9], entities[1:9], strict=False):
            if mention.end_char <= rest.start_char + found.end() and is_person(entity.label):
                yield entity


def is_agent(entity_type: str) -> bool:
    return is_person(entity_type) or is_organisation(entity_type)


def _list_acronyms(entity: Entity) -> set[str]:
    major = [word for word in entity.words if word not in load_words().minor_words]
    with_form = [[*major, entity.mark]] if entity.mark else []
    return {"".join(word[0] for word in kept) for kept in (entity.words, major, *with_form)}


def _list_keys(entity: Entity) -> Iterator[tuple[str, ...]]:
    """The keys under which a shorter name looks for this one."""
    known, words = load_words(), entity.words
    if is_person(entity.label):
        if len(words) > 1:
            yield from {("person", words[0]), ("person", words[-1])}
            yield "initial", words[0][0], words[-1]
        return
    if len(words) > 1:
        yield from (("acronym", letters) for letters in _list_acronyms(entity))
    if entity.mark:
        yield "body", *words
    if is_organisation(entity.label):
        yield "family", words[0]
        while len(words) > 1 and words[-1] in known.trades:
            yield "trade", *(words := words[:-1])


def _find_fuller(
    entity: Entity, index: dict[tuple[str, ...], list[Entity]], text: Contrasts
) -> Entity | None:
    words, first = entity.words, entity.mentions[0]

    def get(*key: str) -> list[Entity]:
        return index.get(key, [])[: _MAX_RIVALS + 1]

    # Most names have no entry, and are done with here.
    keys = [(kind, *words) for kind in ("body", "trade", "acronym", "person")]
    if index.keys().isdisjoint([*keys, ("initial", words[0][0], words[-1])]):
        return None
    bodies = [other for other in get("body", *words) if not entity.mark]
    trades = [other for other in get("trade", *words) if other.mentions[0].start < first.start]
    # "Norvale AG" is a whole name, and "Norvale" may as well be short for "Norvale Music".
    family = {other.root for other in get("family", words[0]) if other.words[: len(words)] == words}
    if len(family) == 1 and not entity.mark:
        bodies += trades
    if len(words) == 1 and entity.name.isupper() and 2 <= len(words[0]) <= 8:
        spelt = get("acronym", words[0])
        bodies += [other for other in spelt if len(words[0]) > 2 or other.label == entity.label]
    people = get("person", words[0]) if len(words) == 1 else get("initial", words[0][0], words[-1])
    is_crowded = max(len(people), len(bodies)) > _MAX_RIVALS
    people = [other for other in people if _shortens(entity, other)]
    own, others = (people, bodies) if is_person(entity.label) else (bodies, people)
    if not is_agent(entity.label):
        # A place is not the firm or the team that is named after it.
        own = [other for other in bodies if other.label == entity.label]
        others = [*people, *(other for other in bodies if entity.name.isupper())]
    if not (own or entity.is_typed) and len(words) == 1:
        # A recogniser often mistakes the type of a name of one word.
        own = [other for other in others if _may_be_mistyped(entity, other, text)]
    rivals = {other.root for other in own if other.can_be(entity)}
    return None if is_crowded else _choose(rivals, text)


def _are_contrasted(short: Entity, full: Entity, text: Contrasts) -> bool:
    """Whether the text tells a name from the only one that it could be short for."""
    both = short.mentions, full.mentions
    if is_person(full.label):
        if " " not in short.name:
            return text.is_new_relative(*both)
        return len(short.words) < len(full.words) and text.are_relatives(*both)
    if short.words[0] != full.words[0]:
        return False
    # In one sentence, "Samsung" and "Samsung Electronics" are two things.
    return text.is_parent(short.mentions[0]) or (short.words != full.words and text.meet(*both))


def _shortens(short: Entity, full: Entity) -> bool:
    """Whether one name's words, or their initials, are among another's, in order."""
    if short.mark != full.mark and (short.mark or len(short.words) > 1):
        return False
    before = (m.doc[max(m.start - 1, 0) : m.start + 1].text for m in short.mentions)
    if full.root.gender != "female" and any("Mrs" in text for text in before):
        return False
    # Middle names are given all or not at all: "Ann W. Roe" is not "Ann H. W. Roe".
    if _count_middle_names(short) not in (0, _count_middle_names(full)):
        return False
    rest = iter(full.words)
    return all(any(word in (other, other[0]) for other in rest) for word in short.words)


def _count_middle_names(person: Entity) -> int:
    """A particle is none, nor is a nickname in quotes."""
    parts = person.name.replace(".", " ").split()
    return sum(part[0].isupper() for part in parts[1 : -1 - bool(person.mark)])


def _may_be_mistyped(short: Entity, full: Entity, text: Contrasts) -> bool:
    """A person's name doesn't follow "the", nor "in" and its kin as a rule."""
    is_earlier = short.mentions[0].start < full.mentions[0].start
    if is_earlier or text.are_introduced_together(short.mentions, full.mentions):
        return False
    before = {token.lower_ for m in short.mentions for token in (m.doc[m.start - 1], m[0])}
    return not (is_person(full.label) and before & {"the", "in", "at", "near", "from", "to"})


def _choose(rivals: Iterable[Entity], text: Contrasts) -> Entity | None:
    """Of several people, a bare surname is the one whom the text is about, if only one opens a
    sentence and no other is named in it."""
    rivals = sorted(rivals, key=lambda entity: entity.mentions[0].start)
    if len(rivals) < 2:
        return next(iter(rivals), None)
    topic, *others = rivals
    if topic.mentions[0].start > 1 or not is_person(topic.label):
        return None
    opens = any(m[0].is_sent_start for other in others for m in other.mentions)
    meets = any(text.are_introduced_together(topic.mentions, other.mentions) for other in others)
    return None if opens or meets else topic
