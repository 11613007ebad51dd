"""Which of a document's names are one entity's. A name that two entities could have stays apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from spacy.strings import get_string_id
from spacy.tokens import Span

from ..doc.facts import split_ids
from ..doc.names import is_organisation, is_person, split_name, strip_name
from ..doc.relation import get_text
from ..doc.words import load_words
from .linker import defines

# More names than this under one key are too many to tell apart, and to compare in linear time.
_MAX_RIVALS = 8
_ALSO_CALLED = re.compile(
    r"""(?i)\W*((also|better|best|commonly|simply|formerly|professionally|often|usually|or|now)\ )*
    ((known|referred\ to|abbreviated|trading|doing\ business)(\ \w+ly)?(\ as|\ to)?|a\.?k\.?a\.?
    |hereafter|hereinafter|n[ée]e)(\ simply)?\W*(the\W*)?|\ ?\((the\ )?["“]""",
    re.VERBOSE,
)
_OTHER_FORMS = re.compile(r"\((?:(?!\b(?:with|and|of|by)\b)[^\d])*;")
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
    """

    name: str
    words: list[str]
    label: str
    given: str = ""
    gender: str = ""
    mark: str = ""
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


def collect_entities(mentions: Sequence[Span], *, trust_types: bool) -> list[Entity]:
    """Put together the mentions that have one id, or else one name.

    trust_types (bool): Whether a name with two types is two entities. If not, its commoner wins.
    RETURNS (list[Entity]): The entity of each mention.
    """
    by_name: dict[tuple[object, ...], Entity] = {}
    by_id: dict[str, Entity] = {}
    entities = []
    for mention in mentions:
        new = _read_name(mention)
        key = (*new.words, new.mark, trust_types and new.label, new.given, new.gender)
        entities.append(entity := by_name.setdefault(key, new))
        entity.mentions.append(mention)
        if entity.given:
            first = by_id.setdefault(entity.given, entity).root
            longer, shorter = sorted((first, entity.root), key=lambda e: -len(e.name))
            longer.take(shorter)
    namesakes = defaultdict(list)
    for entity in by_name.values():
        if len(entity.mentions) > 1:
            entity.label = Counter(m.label_ for m in entity.mentions).most_common(1)[0][0]
        namesakes[*entity.words, entity.mark, trust_types and entity.label].append(entity)
    for first, *others in namesakes.values():
        if len(others) == 1:
            first.take(others[0])
    return entities


def _read_name(mention: Span) -> Entity:
    known, label, doc = load_words(), mention.label_, mention.doc
    name = strip_name(get_text(mention))
    has_id = mention.kb_id and split_ids(mention.kb_id_)
    given = mention.kb_id_ if has_id else mention.id_ and f"#{mention.id_}"
    gender = mark = ""
    if is_person(label):
        parts = name.split()
        before = doc[mention.start - 1].lower_.rstrip(".") if mention.start else ""
        titles = [before] if before in known.titles and doc[mention.start - 1].is_title else []
        while len(parts) > 1 and parts[0].lower().rstrip(".") in known.titles:
            titles.append(parts.pop(0).lower().rstrip("."))
        name = " ".join(parts)
        gender = max((known.titles[title] for title in titles), default="")
        if len(parts) > 1:
            gender = gender or known.genders.get(parts[0].lower(), "")
    # "I.B.M." is one word.
    words = split_name(re.sub(r"\b(\w)\.(?=\w\.)", r"\1", name).casefold()) or [name]
    while len(words) > 1 and words[-1] in known.legal_forms and not is_person(label):
        mark = mark or known.legal_forms[words[-1]]
        words.pop()
    if len(words) > 1 and words[-1] in known.generations and is_person(label):
        mark = words.pop()
    return Entity(name, words, label, given, gender, mark)


def merge_aliases(mentions: Sequence[Span], entities: Sequence[Entity], trust_types: bool) -> None:
    """Merge the entities whose names are forms of one another.

    entities (Sequence[Entity]): That of each mention.
    """
    for (long, first), (short, second) in pairwise(zip(mentions, entities, strict=True)):
        if first is not second and _is_defined(long, short, trust_types):
            fuller, other = sorted((first, second), key=lambda entity: -len(entity.root.name))
            fuller.take(other)
    for entity in _list_spellings(mentions, entities):
        entities[0].take(entity)
    # The longest go first, so that a short name meets entities and not their several names.
    distinct = sorted(dict.fromkeys(entities), key=lambda e: (-len(e.words), -len(e.name)))
    index: dict[tuple[str, ...], list[Entity]] = defaultdict(list)
    for entity in distinct:
        if entity.merged_into is None and (found := _find_fuller(entity, index, trust_types)):
            found.take(entity)
        for key in _list_keys(entity):
            index[key].append(entity)


def _is_defined(long: Span, short: Span, trust_types: bool) -> bool:
    """Whether the text says that two neighbouring mentions are one thing."""
    if not 0 < short.start - long.end <= _MAX_CUE_TOKENS:
        return False
    if not any(token.lower in CUES for token in long.doc[long.end : short.start]):
        return False
    if len(short) == 1 and defines(long, short) and sum(map(str.isupper, short.text)) > 1:
        return not is_person(long.label_)
    between = long[-1].whitespace_ + get_text(long.doc[long.end : short.start])
    are_agents = is_agent(long.label_) and is_agent(short.label_)
    is_alike = long.label == short.label or (not trust_types and are_agents)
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


def _list_keys(entity: Entity) -> Iterator[tuple[str, ...]]:
    """The keys under which a shorter name looks for this one."""
    known, words = load_words(), entity.words
    if is_person(entity.label):
        if len(words) > 1:
            yield from {("person", words[0]), ("person", words[-1])}
            yield "initial", words[0][0], words[-1]
        return
    if len(words) > 1:
        major = [word for word in words if word not in known.minor_words]
        with_form = [[*major, entity.mark]] if entity.mark else []
        for letters in {"".join(word[0] for word in kept) for kept in (words, major, *with_form)}:
            yield "acronym", letters
    if entity.mark:
        yield "body", *words
    if is_organisation(entity.label):
        while len(words) > 1 and words[-1] in known.trades:
            yield "trade", *(words := words[:-1])


def _find_fuller(
    entity: Entity, index: dict[tuple[str, ...], list[Entity]], trust_types: bool
) -> Entity | None:
    words, first = entity.words, entity.mentions[0]

    def get(*key: str) -> list[Entity]:
        return index.get(key, [])[: _MAX_RIVALS + 1]

    # Most names have no entry, and are done with here.
    keys = [(kind, *words) for kind in ("body", "trade", "acronym", "person")]
    if index.keys().isdisjoint([*keys, ("initial", words[0][0], words[-1])]):
        return None
    bodies = [other for other in get("body", *words) if not entity.mark]
    # In one sentence, "Samsung" and "Samsung Electronics" are two things.
    bodies += [
        other
        for other in get("trade", *words)
        if other.mentions[0].start < first.start and not _share_a_sentence(other, entity)
    ]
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
    if not (own or trust_types) and len(words) == 1:
        # A recogniser often mistakes the type of a name of one word.
        own = [other for other in others if _may_be_mistyped(entity, other)]
    return None if is_crowded else _choose({other.root for other in own if other.can_be(entity)})


def _shortens(short: Entity, full: Entity) -> bool:
    """Whether one name's words, or their initials, are among another's, in order."""
    if short.mark != full.mark and (short.mark or len(short.words) > 1):
        return False
    before = (m.doc[max(m.start - 1, 0) : m.start + 1].text for m in short.mentions)
    if full.root.gender != "female" and any("Mrs" in text for text in before):
        return False
    rest = iter(full.words)
    return all(any(word in (other, other[0]) for other in rest) for word in short.words)


def _may_be_mistyped(short: Entity, full: Entity) -> bool:
    """A person's name doesn't follow "the", nor "in" and its kin as a rule."""
    if _share_a_sentence(short, full) or short.mentions[0].start < full.mentions[0].start:
        return False
    before = {token.lower_ for m in short.mentions for token in (m.doc[m.start - 1], m[0])}
    return not (is_person(full.label) and before & {"the", "in", "at", "near", "from", "to"})


def _share_a_sentence(first: Entity, second: Entity) -> bool:
    """Only where each is first named, which bounds the cost."""
    start, end = sorted(entity.mentions[0].start for entity in (first, second))
    doc = first.mentions[0].doc
    return end - start < 100 and not any(doc[i].is_sent_start for i in range(start + 1, end + 1))


def _choose(rivals: Iterable[Entity]) -> Entity | None:
    """Of several people, a bare surname is the one whom the text is about, if only one opens a
    sentence and no other is named in it."""
    rivals = sorted(rivals, key=lambda entity: entity.mentions[0].start)
    if len(rivals) < 2:
        return next(iter(rivals), None)
    topic, *others = rivals
    if topic.mentions[0].start > 1 or not is_person(topic.label):
        return None
    opens = any(m[0].is_sent_start for other in others for m in other.mentions)
    return None if opens or any(_share_a_sentence(topic, other) for other in others) else topic
