"""`extract`'s table as mentions, after a user has deleted, corrected and added rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..corpus.io.tables import read_table
from ..corpus.repair.labels import is_negative
from ..doc.facts import UNLINKED
from ..errors import RelshiftError, located
from ..output.escaping import from_cell_text
from ..output.facts import End, Evidence, Mention, clean_id, normalise_name

_ENDS = ("head", "tail")
_COLUMNS = {
    "score": ("score", "confidence", "probability"),
    **{name: (name,) for name in ("id", "label", "sentence")},
    **{
        end + part: (end + part,)
        for end in _ENDS
        for part in ("", "_type", "_kb_id", "_start", "_end")
    },
}
_OFFSET = re.compile(r"\d{1,15}")
_MAX_LISTED = 10


class _Cells(NamedTuple):
    """What a row says of its head or its tail.

    place (range): Where `extract` found a name in its document. Empty if the row doesn't say.
    edited (bool): Whether the user typed the name.
    """

    end: End
    place: range
    edited: bool


class _Row(NamedTuple):
    where: str
    ends: list[_Cells]
    label: str
    evidence: Evidence
    # As `normalise_name` gives it.
    sentence: str


def read_mentions(path: Path, encoding: str) -> Iterator[Mention]:
    """Read the table twice: to learn how it names things, and then to bring edits in line."""
    usage = _Usage(_read_rows(path, encoding))
    doubtful = []
    for row in _read_rows(path, encoding):
        head, tail = (usage.identify(row, *ends) for ends in (row.ends, row.ends[::-1]))
        if head and tail:
            yield Mention(head, tail, usage.labels.spell(row.label), row.evidence)
        else:
            doubtful.append((row.where, row.ends[bool(head)].end))
    if doubtful:
        listed = [f"{at}: '{end.name}', {end.kb_id}" for at, end in doubtful[:_MAX_LISTED]]
        raise RelshiftError(
            f"In {len(doubtful):,} row(s) a name was changed, and the id beside it may be the old "
            "name's. Empty each id that is wrong. For one that is right, empty that name's "
            "head_start or tail_start.\n" + "\n".join(listed)
        )


class _Spellings(dict[str, Counter[str]]):
    """Labels or types, of which "Born in" is one with "born_in"."""

    def add(self, word: str) -> None:
        self.setdefault(_fold(word), Counter())[word] += 1

    def spell(self, word: str) -> str:
        return self[_fold(word)].most_common(1)[0][0]


def _fold(word: str) -> str:
    return " ".join(word.replace("_", " ").split()).casefold()


class _Usage:
    """How a table spells its labels and types, and what its unchanged names stand for."""

    def __init__(self, rows: Iterable[_Row]) -> None:
        self.labels, self.types = _Spellings(), _Spellings()
        self.meanings: dict[str, set[tuple[str, str]]] = defaultdict(set)
        self.names: dict[str, set[str]] = defaultdict(set)
        for row in rows:
            self.labels.add(row.label)
            for end, _, edited in row.ends:
                self.types.add(end.type)
                if not edited and (end.type or end.kb_id):
                    self.meanings[normalise_name(end.name)].add((_fold(end.type), end.kb_id))
                    self.names[end.kb_id].add(normalise_name(end.name))

    def identify(self, row: _Row, cells: _Cells, other: _Cells) -> End | None:
        """RETURNS (End | None): None if nothing shows whether its id is the old name's."""
        end, name = cells.end, normalise_name(cells.end.name)
        meanings = {m for m in self.meanings[name] if not end.type or m[0] == _fold(end.type)}
        if not meanings and cells.edited and other.edited:
            # A user who turns a row round may move just the names.
            meanings = {m for m in self.meanings[name] if m[0] == _fold(other.end.type)}
        if end.kb_id:
            is_open = self._has_old_id(row, cells, other, meanings)
        else:
            is_open = cells.edited or not end.type
        if is_open is None:
            return None
        kind, kb_id = end.type, end.kb_id
        if is_open:
            meanings = {m for m in meanings if not kb_id or m[1] != kb_id}
            # A name that means several things gets none of their ids.
            kind, kb_id = meanings.pop() if len(meanings) == 1 else (kind, "")
        return End(end.name, self.types.spell(kind), kb_id)

    def _has_old_id(
        self, row: _Row, cells: _Cells, other: _Cells, meanings: set[tuple[str, str]]
    ) -> bool | None:
        name, names = normalise_name(cells.end.name), self.names[cells.end.kb_id]
        originals = _find_originals(row.sentence, cells, other)
        if not cells.edited:
            # Its offsets may yet lead to another name of the same length.
            return name not in originals and not names.isdisjoint(originals)
        if name in names:
            return False
        if cells.end.kb_id.startswith(UNLINKED) or any(kb_id for _, kb_id in meanings):
            return True
        if any(old in row.sentence and len(cells.place) in (0, len(old)) for old in names):
            return True
        # If other rows give the old name another id, or none, then the user typed this one.
        return None if cells.place and not any(map(self.meanings.get, originals)) else False


def _find_originals(sentence: str, cells: _Cells, other: _Cells) -> set[str]:
    """What the sentence has at a name's offsets, counting from wherever it has the other name."""
    if not (cells.place and other.place):
        return set()
    anchor, shift = normalise_name(other.end.name), cells.place.start - other.place.start
    found, position = set(), sentence.find(anchor, max(-shift, 0))
    while position >= 0:
        found.add(sentence[position + shift : position + shift + len(cells.place)])
        position = sentence.find(anchor, position + 1)
    return found


def _read_rows(path: Path, encoding: str) -> Iterator[_Row]:
    table = read_table(path, encoding=encoding, columns=_COLUMNS)
    for name in ("head", "label", "tail"):
        table.require([name])
    found = {role: i for role, names in _COLUMNS.items() if (i := table.find(names)) is not None}
    for row in table.rows:
        cells = {role: from_cell_text(row.cells[i]).strip() for role, i in found.items()}
        if is_negative(cells["label"]):
            continue
        with located(where := table.where(row)):
            if not (cells["label"] and all(cells[e] or cells.get(f"{e}_kb_id") for e in _ENDS)):
                raise RelshiftError(
                    "this row lacks a head, a label or a tail. Fill it in or delete it."
                )
            score = _read_score(cells.get("score", "1"))
        evidence = Evidence(score, " ".join(cells.get("sentence", "").split()), cells.get("id", ""))
        sentence = normalise_name(evidence.text)
        ends = [_read_end(cells, end, sentence) for end in _ENDS]
        if _is_turned_round(ends, sentence):
            ends = [end._replace(edited=True) for end in ends]
        yield _Row(where, ends, cells["label"], evidence, sentence)


def _read_end(cells: dict[str, str], role: str, sentence: str) -> _Cells:
    """A name was edited if its sentence lacks it, or its offsets are of another length."""
    name, kb_id = cells[role], clean_id(cells.get(f"{role}_kb_id", ""))
    end = End(name or kb_id, cells.get(f"{role}_type", ""), kb_id)
    if not name or cells.get(f"{role}_start") == "":
        # The row is the user's own, so a real id in it counts as it stands.
        return _Cells(end, range(0), edited=not kb_id or kb_id.startswith(UNLINKED))
    offsets = [cells.get(role + part, "").removesuffix(".0") for part in ("_start", "_end")]
    place = range(*map(int, offsets)) if all(map(_OFFSET.fullmatch, offsets)) else range(0)
    # A spreadsheet may save a line break in another way.
    resized = len(place) not in (0, len(name)) and "\n" not in name
    return _Cells(end, place, resized or (sentence != "" and normalise_name(name) not in sentence))


def _is_turned_round(ends: list[_Cells], sentence: str) -> bool:
    """Whether the sentence has two names of one length, but not in the order of their offsets."""
    first, second = sorted(ends, key=lambda cells: cells.place.start)
    if first.edited or second.edited or not 0 < len(first.place) == len(second.place):
        return False
    names = normalise_name(first.end.name), normalise_name(second.end.name)
    return sentence.find(names[0]) > sentence.rfind(names[1])


def _read_score(cell: str) -> float:
    with suppress(ValueError):
        score = float(cell.replace(",", ".").removesuffix("%")) / (100 if "%" in cell else 1)
        if 0 <= score <= 1:
            return score
    found = f"not '{cell}'" if cell else "and is empty. Write 1 for a row that you are sure of"
    raise RelshiftError(f"the score must be a number from 0 to 1, {found}.")
