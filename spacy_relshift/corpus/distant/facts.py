"""A table of facts, indexed by the names and identifiers of its entities."""

import re
import sys
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import chain, islice, product
from pathlib import Path

from spacy.tokens import Span

from ...doc.identity import UNLINKED, is_linked
from ...entities.name_matcher import MAX_NAME_WORDS, NameMatcher, strip_name
from ...errors import RelshiftError
from ...progress import progress
from ..io.tables import (
    END_NAMES,
    Row,
    Table,
    find_columns,
    name_end_columns,
    read_table,
    require_roles,
)
from ..records import UNTYPED
from ..repair.labels import clean_label, is_negative
from ..tally import Tally

_PARTS = {
    "": ("name", "", "text", "entity", "label"),
    "_type": ("type",),
    "_id": ("id", "kb_id"),
    "_aliases": ("aliases", "alias", "synonyms"),
}
_END_COLUMNS = name_end_columns(_PARTS)
COLUMNS: dict[str, Sequence[str]] = {
    "relation": ("relation", "predicate", "label", "property", "rel", "relation_type", "r"),
    **_END_COLUMNS,
    # As in a graph's list of edges.
    "head": (*_END_COLUMNS["head"], "source"),
    "tail": (*_END_COLUMNS["tail"], "target"),
}

_ALIAS_SEPARATOR = re.compile(r"[|;]")

# An entity's number is below this, so one integer holds a pair of them.
_RADIX = 1 << 32


class Facts:
    """Which relations hold between which entities. An entity is its id, or else its name.

    matcher (NameMatcher): Is given every name and alias.
    """

    def __init__(self, matcher: NameMatcher) -> None:
        self.matcher = matcher
        self.totals: Counter[str] = Counter()
        # The types that each relation's heads have, and its tails.
        self.roles: dict[str, tuple[set[str], set[str]]] = {}
        self._names: list[str] = []
        self._by_id: dict[str, int] = {}
        self._by_name: dict[str, int] = {}
        # The first entity that a name or an alias means, and the others if there are any.
        self._meaning: dict[str, int] = {}
        self._other_meanings: dict[str, set[int]] = {}
        # The names that `strip_name` changes, by what is left of them.
        self._stripped: dict[str, str] = {}
        self._labels: dict[int, tuple[str, ...]] = {}
        self._found: set[tuple[int, str]] = set()

    def read(self, path: Path, columns: Mapping[str, str], encoding: str, tally: Tally) -> None:
        """Add the rows of a table. `columns` has the user's names for its columns, by role."""
        names = chain(*COLUMNS.values(), columns.values())
        table = read_table(path, encoding=encoding, columns=names)
        found = find_columns(table, COLUMNS, columns) or _read_as_triples(table, tally)
        ends = [
            end if end in found or f"{end}_id" not in found else f"{end}_id" for end in END_NAMES
        ]
        require_roles(table, found, [ends[0], "relation", ends[1]])
        head_columns, tail_columns = (
            [found.get(end + part, -1) for part in _PARTS] for end in END_NAMES
        )
        labels: dict[str, tuple[str, ...]] = {}
        for row in progress(table.rows, "Reading facts", unit="rows"):
            cells = [*map(str.strip, row.cells), ""]
            head = self._add_entity([cells[index] for index in head_columns], tally)
            tail = self._add_entity([cells[index] for index in tail_columns], tally)
            if (cell := cells[found["relation"]]) not in labels:
                labels[cell] = (clean_label(cell),) if cell and not is_negative(cell) else ()
            if head is None or tail is None or not labels[cell]:
                reason = "row with no head, relation or tail; its names are still looked for"
                tally.add("skipped", reason, table.where(row))
                continue
            pair, label = head * _RADIX + tail, labels[cell][0]
            if label in (known := self._labels.get(pair, ())):
                tally.add("skipped", "repeat of a fact", table.where(row))
            else:
                self._labels[pair] = known + labels[cell]
                self.totals[label] += 1
                heads, tails = self.roles.setdefault(label, (set(), set()))
                heads.add(cells[head_columns[1]] or UNTYPED)
                tails.add(cells[tail_columns[1]] or UNTYPED)
        if not self._labels:
            raise RelshiftError(f"{path} holds no facts: no row has a head, a relation and a tail.")

    def resolve(self, mention: Span) -> list[int]:
        """Find the entities that a mention may stand for: by its `kb_id`, or else by its text, or
        by the fullest name that a grouping has found for it."""
        kb_id = mention.kb_id_
        if kb_id in self._by_id:
            return [self._by_id[kb_id]]
        linked = is_linked(kb_id)
        # A table with no id columns may have ids as its heads and tails.
        if linked and (entities := self._named(self.matcher.key(kb_id))):
            return entities
        if linked and self._by_id:
            return []
        fullest = kb_id.removeprefix(UNLINKED) if kb_id.startswith(UNLINKED) else ""
        return self._resolve_name(mention.text) or self._resolve_name(fullest)

    def _resolve_name(self, name: str) -> list[int]:
        key = self.matcher.key(name)
        bare = strip_name(key)
        return self._named(key) or self._named(bare) or self._named(self._stripped.get(bare, ""))

    @property
    def types(self) -> set[str]:
        """The entity types of the table's facts. Empty unless every fact has both."""
        types = {name for roles in self.roles.values() for role in roles for name in role}
        return set() if UNTYPED in types else types

    def look_up(
        self, heads: list[int], tails: list[int], types: tuple[str, str], checked: Container[str]
    ) -> Iterator[str]:
        """Give the labels of the facts between any of these entities, and note them as found. A
        mention of a checked type is no head or tail of a relation that never has it as one."""
        for head, tail in product(heads, tails):
            for label in self._labels.get(head * _RADIX + tail, ()):
                roles = zip(types, self.roles[label], strict=True)
                if all(name in known for name, known in roles if name in checked):
                    self._found.add((head * _RADIX + tail, label))
                    yield label

    def count_found(self) -> Counter[str]:
        """Count the distinct facts that `look_up` has given, by relation."""
        return Counter(label for _, label in self._found)

    def list_missing(self) -> Iterator[tuple[str, str, str]]:
        """YIELDS (tuple[str, str, str]): The head, relation and tail of each of the others."""
        for pair, labels in self._labels.items():
            for label in labels:
                if (pair, label) not in self._found:
                    yield self._names[pair // _RADIX], label, self._names[pair % _RADIX]

    def _named(self, key: str) -> list[int]:
        if key not in self._meaning:
            return []
        return [self._meaning[key], *self._other_meanings.get(key, ())]

    def _add_entity(self, cells: list[str], tally: Tally) -> int | None:
        name, label, kb_id, aliases = cells
        if not name and not kb_id:
            return None
        key = self.matcher.key(name)
        index, identifier = (self._by_id, kb_id) if kb_id else (self._by_name, key)
        entity = index.setdefault(identifier, len(self._names))
        if entity == len(self._names):
            self._names.append(key if key and key == name else name or kb_id)
        label, kb_id = sys.intern(label or UNTYPED), kb_id or (key if key == name else name)
        self._add_name(key, entity, label, kb_id, tally)
        for alias in _ALIAS_SEPARATOR.split(aliases) if aliases else ():
            self._add_name(self.matcher.key(alias), entity, label, kb_id, tally)
        return entity

    def _add_name(self, key: str, entity: int, label: str, kb_id: str, tally: Tally) -> None:
        if not key:
            return
        known = self.matcher.get(key)
        if known is None:
            self._meaning[key] = entity
            if (bare := strip_name(key)) != key:
                self._stripped.setdefault(bare, key)
            self.matcher.add(key, label, kb_id)
            if key.count(" ") >= MAX_NAME_WORDS:
                tally.add("note", f"name of over {MAX_NAME_WORDS} words, which is not looked for")
            return
        known_label, known_id = known
        if self._meaning[key] != entity:
            if key not in self._other_meanings:
                tally.add("note", "name of several entities, given the facts of all", repr(key))
            self._other_meanings.setdefault(key, set()).add(entity)
            known_id = ""
        entry = label if known_label == UNTYPED else known_label, known_id
        if entry != known:
            self.matcher.add(key, *entry)


def _read_as_triples(table: Table, tally: Tally) -> dict[str, int]:
    """Find the columns of bare triples with no header. There are none if it may have one."""
    if len(table.header) != 3:
        return {}
    start = [Row(table.header_line, table.header), *islice(table.rows, 1000)]
    table.rows = chain(start, table.rows)
    heads, relations, tails = (Counter(row.cells[i].strip() for row in start) for i in range(3))
    # A header's cell would not recur below it, and relations are fewer than entities.
    if relations[table.header[1]] == 1 or len(relations) >= min(len(heads), len(tails)):
        return {}
    tally.add("note", "table with no header, read as head, relation and tail", str(table.path))
    return {"head": 0, "relation": 1, "tail": 2}
