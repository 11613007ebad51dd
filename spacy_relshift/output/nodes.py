"""Which of the entities of many documents are one node of a graph."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import dropwhile
from operator import itemgetter
from typing import Any, NamedTuple

from ..coref.linker import Name, check_name_types
from ..doc.identity import is_linked
from ..doc.names import fold_text, is_organisation, is_person, is_symbol, split_name, strip_name
from ..doc.words import load_words

# Chinese, Japanese and Korean write a whole name as one word.
_UNSPACED_NAME = re.compile(r"[\u3400-\u9fff\uac00-\ud7af]{3}|\w[·・]\w")
_NUMBERS = re.compile(r"\d\W\d")
_INITIAL = re.compile(r"\b([a-z]) (?=[a-z]\b)")
# The most names whose analysis is remembered. A large graph goes through its names several times.
MAX_CACHED = 2**17


class End(NamedTuple):
    """The head or the tail of a mention of a fact.

    names (tuple[str, ...]): Those of its entity in its document, the fullest first.
    text (str): The name that the mention uses. Empty for an anaphor.
    document (str): The id of the document, if the name means nothing outside it.
    """

    names: tuple[str, ...]
    type: str
    kb_id: str
    text: str = ""
    document: str = ""


class _Key(NamedTuple):
    kb_id: str
    type: str = ""
    name: str = ""
    document: str = ""
    form: str = ""


@lru_cache(MAX_CACHED)
def is_bare(name: str, entity_type: str) -> bool:
    """Whether a name is just a person's surname or first name, which many people have."""
    if not is_person(entity_type) or _UNSPACED_NAME.search(name):
        return False
    known = load_words()

    def is_prefix(word: str) -> bool:
        is_particle = word.islower() and not name.islower()
        return is_particle or word.lower() in known.titles or word.lower() in known.minor_words

    words = dropwhile(is_prefix, (word.strip(".,") for word in name.split()))
    return sum(word.lower() not in known.generations for word in words) < 2


def fold_name(name: str, entity_type: str) -> str:
    """Keep of a name what tells it from others of its type."""
    return split_form(name, entity_type)[0]


@lru_cache(MAX_CACHED)
def split_form(name: str, entity_type: str) -> tuple[str, str]:
    """RETURNS (tuple[str, str]): The folded name, and its legal form in the usual spelling."""
    if is_symbol(name, entity_type):
        return name, ""
    # One document may show that an "'s" is part of the name, and another not.
    name = name.removesuffix("'s").removesuffix("’s")
    folded, forms, form = fold_text(name), load_words().legal_forms, ""
    # The punctuation in "1.5" and "1-5" counts.
    if not _NUMBERS.search(folded):
        words = " ".join(split_name(folded))
        folded = _INITIAL.sub(itemgetter(1), words) or folded
    kept = folded.split(" ")
    while len(kept) > 1 and kept[-1] in forms and not is_person(entity_type):
        # "NV" and "Ag" are also a state and an element.
        if len(kept[-1]) <= 2 and not is_organisation(entity_type):
            break
        form = form or forms[kept[-1]]
        kept.pop()
    return " ".join(kept), form


class Namesakes:
    """The names whose legal form counts, since a document has two forms of the name, or relates
    one form to another."""

    def __init__(self) -> None:
        self.parted: set[tuple[str, str]] = set()
        self._forms: dict[tuple[str, str, str], str] = {}

    def add(self, head: End, tail: End, document: str) -> None:
        first, second = split_form(head.names[0], head.type), split_form(tail.names[0], tail.type)
        if first[0] == second[0] and head.type == tail.type and first != second:
            self.parted.add((head.type, first[0]))
        for kind, (name, form) in (head.type, first), (tail.type, second):
            if form and self._forms.setdefault((kind, name, document), form) != form:
                self.parted.add((kind, name))


class NameTable:
    """The ids that a user has given to names. A name that has two has none."""

    def __init__(self, names: Iterable[Name]) -> None:
        self.names = list(names)
        self._rows: dict[str, list[Name]] = defaultdict(list)
        for name, entity_type, kb_id in self.names:
            name = strip_name(name)
            self._rows[fold_name(name, "ORG")].append((name, entity_type.casefold(), kb_id))

    def look_up(self, name: str, entity_type: str) -> str:
        """The id of the rows that are most like a name, so "A Inc." can be told from "A Ltd"."""
        ids: dict[tuple[bool, bool], set[str]] = defaultdict(set)
        for known, kind, kb_id in self._rows.get(fold_name(name, "ORG"), ()):
            # A table in lower case says nothing of a symbol's.
            spelt = name.lower() if known.islower() else name
            is_same = fold_name(known, entity_type) == fold_name(spelt, entity_type)
            if is_same and kind in ("", entity_type.casefold()):
                ids[fold_text(known) == fold_text(name), bool(kind)].add(kb_id)
        best = ids[max(ids)] if ids else set()
        return best.pop() if len(best) == 1 else ""

    def link(self, end: End) -> End:
        """Give an end the table's id, and keep only the names that agree with that."""
        ids = {name: kb_id for name in end.names if (kb_id := self.look_up(name, end.type))}
        # That "Curie" is in the table says nothing of "Pierre Curie".
        others = {kb_id for name, kb_id in ids.items() if not is_bare(name, end.type)}
        whole = ids.get(end.names[0]) or (others.pop() if len(others) == 1 else "")
        kb_id = ids.get(end.text, whole) if whole or others else ""
        names = tuple(n for n in end.names if (ids.get(n) or whole) == kb_id)
        return end._replace(names=names, kb_id=kb_id) if kb_id else end


def find_nodes(
    ends: Mapping[End, int], table: NameTable, namesakes: Namesakes
) -> tuple[dict[End, str], dict[str, dict[str, Any]]]:
    """Group the ends of all mentions.

    ends (Mapping[End, int]): How often each occurs.
    RETURNS (tuple): The id of each end's node, and each node's attributes.
    """
    linked = {end: table.link(end) if table.names else end for end in ends}
    if types := {end.type for end in ends}:
        check_name_types(table.names, types)
    keys = {end: _get_key(end, namesakes) for end in linked.values()}
    long_forms = _find_long_forms(keys)
    groups: dict[_Key, list[End]] = defaultdict(list)
    for end, new in linked.items():
        groups[_expand(new, keys, long_forms) if long_forms else keys[new]].append(end)

    described = {
        key: _describe(key, [(linked[end], ends[end]) for end in group])
        for key, group in groups.items()
    }
    ids = {key: key.kb_id or _make_id(node["name"], key.type) for key, node in described.items()}
    uses = Counter(ids.values())
    for key, node_id in ids.items():
        if key.document and uses[node_id] > 1:
            ids[key] += f"#{key.document}"
    nodes = {ids[key]: node for key, node in described.items()}
    return {end: ids[key] for key, group in groups.items() for end in group}, nodes


def get_document(node_id: str, node: Mapping[str, Any]) -> str:
    """The document that `find_nodes` has put in a node's id, if any."""
    own, _, document = node_id.partition(_make_id(node["name"], node["type"]) + "#")
    return "" if own else document


def _make_id(name: str, entity_type: str) -> str:
    kept = name if is_symbol(name, entity_type) else fold_text(name)
    return f"{entity_type.replace(':', '%3A')}:{kept}"


def _get_key(end: End, namesakes: Namesakes) -> _Key:
    if is_linked(end.kb_id):
        return _Key(end.kb_id)
    name, form = split_form(end.names[0], end.type)
    return _Key("", end.type, name, end.document, form * ((end.type, name) in namesakes.parted))


def _as_alias(name: str, entity_type: str) -> tuple[str, str, bool]:
    # "WHO" is not "The Who".
    return entity_type, fold_name(name, entity_type), name.split(" ")[0].isupper()


def _find_long_forms(keys: Mapping[End, _Key]) -> dict[tuple[str, str, bool], End]:
    """The aliases that have one meaning, each with an end that has it as another name."""
    meanings: dict[tuple[str, str, bool], set[_Key]] = defaultdict(set)
    long_forms = {}
    for end, key in keys.items():
        for name in end.names[1:]:
            alias, full = _as_alias(name, end.type), fold_name(end.names[0], end.type)
            if alias[1] != full:
                meanings[alias].add(key)
                # "Ford" for "Ford Foundation" is only short for it, and "Buyer" is anyone's.
                is_term = is_organisation(end.type) and name.isalpha() and name.istitle()
                if not (key.kb_id or key.document or is_term or alias[1] in full.split()):
                    long_forms[alias] = end
    return {alias: end for alias, end in long_forms.items() if len(meanings[alias]) == 1}


def _expand(
    end: End, keys: Mapping[End, _Key], long_forms: Mapping[tuple[str, str, bool], End]
) -> _Key:
    """Follow aliases to the name that is no other's, or to one name of a circle."""
    seen = [keys[end]]
    while not (seen[-1].kb_id or seen[-1].document):
        if (alias := _as_alias(end.names[0], end.type)) not in long_forms:
            break
        end = long_forms[alias]
        if (key := keys[end]) in seen:
            return min(seen[seen.index(key) :])
        seen.append(key)
    return seen[-1]


def _describe(key: _Key, ends: list[tuple[End, int]]) -> dict[str, Any]:
    types: dict[str, int] = defaultdict(int)
    spellings: dict[str, int] = defaultdict(int)
    for end, count in ends:
        types[end.type] += count
        for name in set(end.names):
            spellings[name] += count
    if len(types) == len(spellings) == 1:
        return {"name": name, "type": end.type, "kb_id": key.kb_id, "aliases": []}
    names: dict[str, str] = {}
    for name in sorted(spellings, key=lambda name: (-spellings[name], name.isupper(), name)):
        names.setdefault(fold_text(name), name)
    fullest = {fold_text(end.names[0]) for end, _ in ends}
    best = min(fullest, key=lambda name: (names[name] == key.kb_id, -len(name), name))
    return {
        "name": names.pop(best),
        "type": min(types, key=lambda kind: (not kind, -types[kind], kind)),
        "kb_id": key.kb_id,
        "aliases": sorted(name for name in names.values() if name != key.kb_id),
    }
