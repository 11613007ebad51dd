"""`extract`'s table as mentions, after a user has deleted, corrected and added rows."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from ..corpus.io.tables import from_cell_text, read_table
from ..corpus.repair.labels import Spellings, fold_label, is_negative
from ..doc.identity import UNLINKED, clean_id, is_linked, order_names
from ..doc.names import fold_text, get_anaphor, strip_name
from ..errors import RelshiftError
from ..markup.text import may_have_layout, remove_layout
from ..output.facts import Evidence, Mention
from ..output.nodes import MAX_CACHED, End, is_bare
from ..output.tables import NAME_SEPARATOR

_PARTS = ("", "_name", "_aliases", "_type", "_kb_id", "_start", "_end")
_COLUMNS = {
    "score": ("score", "confidence", "probability"),
    **{name: (name,) for name in ("id", "label", "sentence")},
    **{end + part: (end + part,) for end in ("head", "tail") for part in _PARTS},
}
# What a column that a table lacks is taken to hold, where an empty cell would mean more.
_ABSENT = {"score": "1", "head_start": "?", "tail_start": "?"}
_OFFSETS = re.compile(r"(\d{1,15})(?:\.0)? (\d{1,15})(?:\.0)?")
_NO_LETTER = re.compile(r"[\W_]+")
_MAX_LISTED = 10


class _Cells(NamedTuple):
    """What a row says of its head or its tail.

    words (str): Those of the mention, or the name that the user put in their place.
    names (tuple[str, ...]): Those that `extract` gave the entity, the fullest first.
    place (range): Where `extract` found the words in its document. Empty if the row doesn't say.
    edited (bool): Whether the user typed the words.
    """

    words: str
    names: tuple[str, ...]
    type: str
    kb_id: str
    place: range
    edited: bool


class _Row(NamedTuple):
    """intact (bool): Its sentence has both names where its offsets say, as most rows do."""

    where: str
    head: _Cells
    tail: _Cells
    label: str
    evidence: Evidence
    intact: bool


def read_mentions(paths: Sequence[Path], encoding: str) -> Iterator[Mention]:
    """Read the tables whole, to learn how they name things, and then bring edits in line."""
    rows = [row for path in paths for row in _read_rows(path, encoding)]
    usage, doubtful = _Usage(rows), []
    for row in rows:
        head = usage.identify(row, row.head, row.tail)
        tail = usage.identify(row, row.tail, row.head)
        if head and tail:
            label, document = usage.spell_label(row.label), row.evidence.doc_id or "-"
            yield Mention(head, tail, label, row.evidence, False, document)
        else:
            doubtful.append((row.where, row.tail if head else row.head))
    if doubtful:
        listed = [f"{at}: '{end.words}', {end.kb_id}" for at, end in doubtful[:_MAX_LISTED]]
        raise RelshiftError(
            f"In {len(doubtful):,} row(s) a name was changed, and the id beside it may be the old "
            "name's. Empty each id that is wrong. For one that is right, empty that name's "
            "head_start or tail_start.\n" + "\n".join(listed)
        )


@lru_cache(MAX_CACHED)
def _fold_name(name: str) -> str:
    return fold_text(strip_name(name))


class _Usage:
    """How a table spells its labels and types, and what its unchanged names stand for."""

    def __init__(self, rows: list[_Row]) -> None:
        self.rows = rows
        labels, types = Spellings(), Spellings()
        for row in rows:
            labels.add(row.label)
            types.add(row.head.type)
            types.add(row.tail.type)
        self.spell_label, self.spell_type = cache(labels.spell), cache(types.spell)

    def _list_unchanged(self) -> Iterator[tuple[_Cells, str]]:
        for row in self.rows:
            for cells in (row.head, row.tail):
                if not cells.edited and (cells.type or cells.kb_id):
                    yield cells, row.evidence.doc_id

    @cached_property
    def names(self) -> dict[str, set[str]]:
        """The names of each id."""
        names: dict[str, set[str]] = defaultdict(set)
        for kb_id, words, known in {(c.kb_id, c.words, c.names) for c, _ in self._list_unchanged()}:
            names[kb_id].update(map(_fold_name, (words, *known) if kb_id else [words]))
        return names

    @cached_property
    def meanings(self) -> dict[str | tuple[str, str], set[tuple[str, str]]]:
        """The types and ids of a name, in all documents and, by (name, id), in each."""
        meanings: dict[str | tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
        for cells, doc_id in self._list_unchanged():
            kind, kb_id = fold_label(cells.type), cells.kb_id
            for name in map(_fold_name, cells.names if kb_id else [cells.words]):
                meanings[name, doc_id].add((kind, kb_id))
                # Which other documents may go by a name is for the graph to say.
                is_shared = is_linked(kb_id) and not is_bare(name, cells.type)
                meanings[name].add((kind, kb_id if is_shared else ""))
        return meanings

    def identify(self, row: _Row, cells: _Cells, other: _Cells) -> End | None:
        """RETURNS (End | None): None if nothing shows whether its id is the old name's."""
        words, names, kind, kb_id, _, edited = cells
        is_open = self._is_displaced(row, cells, other) if kb_id else not kind
        if not (edited or is_open):
            return _make_end(words, names, self.spell_type(kind), kb_id, False, False)
        if cells.edited and get_anaphor(cells.words):
            # It came from the other end of a row that was turned round, or stays what it was.
            cells = cells._replace(words=(other if other.edited else cells).names[0] or cells.words)
        name = _fold_name(cells.words)
        known = self.meanings.get((name, row.evidence.doc_id)) or self.meanings[name]
        meanings = {m for m in known if not cells.type or m[0] == fold_label(cells.type)}
        if not meanings and cells.edited and other.edited:
            # A user who turns a row round may move just the names.
            meanings = {m for m in known if m[0] == fold_label(other.type)}
        has_old_id = self._has_old_id(row, cells, other, meanings) if edited and kb_id else True
        if has_old_id is None:
            return None
        if has_old_id:
            meanings = {m for m in meanings if not kb_id or m[1] != kb_id}
            # A name that means several things gets none of their ids.
            kind, kb_id = meanings.pop() if len(meanings) == 1 else (kind, "")
        kind = self.spell_type(kind)
        return _make_end(cells.words, names, kind, kb_id, edited, kb_id != cells.kb_id)

    def _is_displaced(self, row: _Row, cells: _Cells, other: _Cells) -> bool:
        """Whether the offsets lead to another name of the id, with the same length."""
        if row.intact:
            return False
        originals = _find_originals(fold_text(row.evidence.text), cells, other)
        is_moved = _fold_name(cells.words) not in originals
        return is_moved and not self.names[cells.kb_id].isdisjoint(originals)

    def _has_old_id(
        self, row: _Row, cells: _Cells, other: _Cells, meanings: set[tuple[str, str]]
    ) -> bool | None:
        name, names = _fold_name(cells.words), self.names[cells.kb_id]
        sentence = fold_text(row.evidence.text)
        originals = _find_originals(sentence, cells, other)
        if cells.kb_id.startswith(UNLINKED):
            return name != _fold_name(cells.names[0]) and not (name in names and cells.place)
        if name in names:
            return False
        if _fold_name(cells.names[0]) in names or any(kb_id for _, kb_id in meanings):
            return True
        if any(old in sentence and len(cells.place) in (0, len(old)) for old in names):
            return True
        # If other rows give the old name another id, or none, then the user typed this one.
        return None if cells.place and not any(map(self.meanings.get, originals)) else False


@lru_cache(MAX_CACHED)
def _make_end(
    words: str, names: tuple[str, ...], kind: str, kb_id: str, edited: bool, has_new_id: bool
) -> End:
    text = words if words in names else strip_name(words)
    # The row's names are the clean form of words that have markup in them.
    is_marked = not edited and text not in names and may_have_layout(words)
    if is_marked or (get_anaphor(words) and _fold_name(words) not in map(fold_text, names)):
        text = ""
    if text and (text not in names or has_new_id):
        names = order_names(kb_id, [text])
    return End(names, kind, kb_id, text)


def _find_originals(sentence: str, cells: _Cells, other: _Cells) -> set[str]:
    """What the sentence has at a name's offsets, counting from wherever it has the other name."""
    if not (cells.place and other.place):
        return set()
    anchor, shift = fold_text(other.words), cells.place.start - other.place.start
    found, position = set(), sentence.find(anchor, max(-shift, 0))
    while position >= 0:
        found.add(_fold_name(sentence[position + shift : position + shift + len(cells.place)]))
        position = sentence.find(anchor, position + 1)
    return found


def _read_rows(path: Path, encoding: str) -> Iterator[_Row]:
    table = read_table(path, encoding=encoding, columns=_COLUMNS)
    for name in ("head", "label", "tail"):
        table.require([name])
    padding = [_ABSENT.get(role, "") for role in _COLUMNS]
    places = enumerate(map(table.find, _COLUMNS.values()), len(table.header))
    pick = itemgetter(*(padded if own is None else own for padded, own in places))
    for row in table.rows:
        score, doc_id, label, text, *cells = [
            (from_cell_text(cell) if "'" in cell else cell).strip()
            for cell in pick(row.cells + padding)
        ]
        if is_negative(label):
            continue
        where, text = table.where(row), " ".join(text.split())
        sentence = text.lower() if text.isascii() else fold_text(text)
        head = _read_end(sentence, *cells[: len(_PARTS)])
        tail = _read_end(sentence, *cells[len(_PARTS) :])
        if not (label and head and tail):
            raise RelshiftError(
                f"{where}: this row lacks a head, a label or a tail. Fill it in or delete it."
            )
        intact = _is_intact(head, tail, sentence)
        if _is_turned_round(head, tail, sentence):
            head, tail = head._replace(edited=True), tail._replace(edited=True)
        evidence = Evidence(read_score(score, where), text, doc_id)
        yield _Row(where, head, tail, label, evidence, intact)


def _read_end(
    sentence: str, words: str, name: str, aliases: str, kind: str, kb_id: str, start: str, end: str
) -> _Cells | None:
    """The words were edited if their sentence lacks them, or their offsets are of another length.
    The name was edited if it is not the first of the aliases, and then it outranks the words."""
    if not (words or name or kb_id):
        return None
    kb_id, offsets = clean_id(kb_id), _OFFSETS.fullmatch(f"{start} {end}")
    place = range(int(offsets[1]), int(offsets[2])) if offsets else range(0)
    # A spreadsheet may save a line break in another way.
    resized = len(place) not in (0, len(words)) and "\n" not in words
    edited = resized or (sentence != "" and not _is_quoted(words, sentence))

    names = _split_names(aliases)
    if not names:
        is_name = words and not edited and not ((name or kb_id) and get_anaphor(words))
        texts = [words] if is_name else []
        # Nothing then shows what the name was, unless the id holds it or the words are untouched.
        is_checked = kb_id.startswith(UNLINKED) or (is_name and not kb_id)
        names = order_names(kb_id, texts if is_checked or not name else [name, *texts])
    if name and name != names[0] and fold_text(name) != fold_text(names[0]):
        words, edited = name, True
        place = place if is_linked(kb_id) else range(0)
    if not (words and start):
        # The row is the user's own, so a real id in it counts as it stands.
        place, edited = range(0), not is_linked(kb_id)
    return _Cells(words or names[0], names, kind, kb_id, place, edited)


@lru_cache(MAX_CACHED)
def _split_names(aliases: str) -> tuple[str, ...]:
    """Rows that share one tuple take less memory, and are quicker to compare."""
    return tuple(filter(None, aliases.split(NAME_SEPARATOR)))


def _is_intact(head: _Cells, tail: _Cells, sentence: str) -> bool:
    """A quick test, which spares most rows the search of `_find_originals`."""
    position = sentence.find(head.words.lower())
    other = position + tail.place.start - head.place.start
    return position >= 0 and other >= 0 and sentence.startswith(tail.words.lower(), other)


def _is_quoted(words: str, sentence: str) -> bool:
    """The words are as the text has them, but their sentence has lost its markup and its wraps."""
    if (is_found := fold_text(words) in sentence) or not may_have_layout(words):
        return is_found
    forms = words, remove_layout(words, add_stops=False).text
    letters = _NO_LETTER.sub("", sentence)
    return any(_NO_LETTER.sub("", fold_text(form)) in letters for form in forms)


def _is_turned_round(head: _Cells, tail: _Cells, sentence: str) -> bool:
    """Whether the sentence has two names of one length, but not in the order of their offsets."""
    if head.edited or tail.edited or not 0 < len(head.place) == len(tail.place):
        return False
    first, second = sorted((head, tail), key=lambda cells: cells.place.start)
    names = fold_text(first.words), fold_text(second.words)
    return sentence.find(names[0]) > sentence.rfind(names[1]) >= 0


def read_score(cell: str, where: str, column: str = "score") -> float:
    try:
        score = float(cell.replace(",", ".").removesuffix("%")) / (100 if "%" in cell else 1)
    except ValueError:
        score = -1
    if 0 <= score <= 1:
        return score
    found = f"not '{cell}'" if cell else "and is empty. Write 1 for a row that you are sure of"
    raise RelshiftError(f"{where}: the {column} must be a number from 0 to 1, {found}.")
