"""`extract`'s table as mentions, after a user has deleted, corrected and added rows."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..corpus.io.tables import read_table
from ..corpus.repair.labels import Spellings, fold_label, is_negative
from ..doc.identity import UNLINKED, clean_id, is_linked, order_names
from ..doc.names import fold_text, get_anaphor, strip_name
from ..errors import RelshiftError, located
from ..markup.text import may_have_layout, remove_layout
from ..output.escaping import from_cell_text
from ..output.facts import Evidence, Mention
from ..output.nodes import End, is_bare
from ..output.tables import NAME_SEPARATOR

_ENDS = ("head", "tail")
_COLUMNS = {
    "score": ("score", "confidence", "probability"),
    **{name: (name,) for name in ("id", "label", "sentence")},
    **{
        end + part: (end + part,)
        for end in _ENDS
        for part in ("", "_type", "_kb_id", "_start", "_end", "_name", "_aliases")
    },
}
_OFFSET = re.compile(r"\d{1,15}")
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
    where: str
    ends: list[_Cells]
    label: str
    evidence: Evidence
    # As `fold_text` gives it.
    sentence: str


def read_mentions(paths: Sequence[Path], encoding: str) -> Iterator[Mention]:
    """Read the tables twice: to learn how they name things, and then to bring edits in line."""
    usage = _Usage(row for path in paths for row in _read_rows(path, encoding))
    doubtful = []
    for row in (row for path in paths for row in _read_rows(path, encoding)):
        head, tail = (usage.identify(row, *ends) for ends in (row.ends, row.ends[::-1]))
        if head and tail:
            label, document = usage.labels.spell(row.label), row.evidence.doc_id or "-"
            yield Mention(head, tail, label, row.evidence, document=document)
        else:
            doubtful.append((row.where, row.ends[bool(head)]))
    if doubtful:
        listed = [f"{at}: '{end.words}', {end.kb_id}" for at, end in doubtful[:_MAX_LISTED]]
        raise RelshiftError(
            f"In {len(doubtful):,} row(s) a name was changed, and the id beside it may be the old "
            "name's. Empty each id that is wrong. For one that is right, empty that name's "
            "head_start or tail_start.\n" + "\n".join(listed)
        )


def _fold_name(name: str) -> str:
    return fold_text(strip_name(name))


class _Usage:
    """How a table spells its labels and types, and what its unchanged names stand for."""

    def __init__(self, rows: Iterable[_Row]) -> None:
        self.labels, self.types = Spellings(), Spellings()
        # The types and ids of a name, in all documents and, by (name, id), in each.
        self.meanings: dict[str | tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
        self.names: dict[str, set[str]] = defaultdict(set)
        for row in rows:
            self.labels.add(row.label)
            for cells in row.ends:
                self.types.add(cells.type)
                if not cells.edited and (cells.type or cells.kb_id):
                    self._add(cells, row.evidence.doc_id)

    def _add(self, cells: _Cells, doc_id: str) -> None:
        kind, kb_id = fold_label(cells.type), cells.kb_id
        self.names[kb_id].add(_fold_name(cells.words))
        for name in map(_fold_name, cells.names if kb_id else [cells.words]):
            self.meanings[name, doc_id].add((kind, kb_id))
            self.names[kb_id].add(name)
            # Which other documents may go by a name is for the graph to say.
            is_shared = is_linked(kb_id) and not is_bare(name, cells.type)
            self.meanings[name].add((kind, kb_id if is_shared else ""))

    def identify(self, row: _Row, cells: _Cells, other: _Cells) -> End | None:
        """RETURNS (End | None): None if nothing shows whether its id is the old name's."""
        if cells.edited and get_anaphor(cells.words):
            # It came from the other end of a row that was turned round, or stays what it was.
            cells = cells._replace(words=(other if other.edited else cells).names[0] or cells.words)
        name = _fold_name(cells.words)
        known = self.meanings.get((name, row.evidence.doc_id)) or self.meanings[name]
        meanings = {m for m in known if not cells.type or m[0] == fold_label(cells.type)}
        if not meanings and cells.edited and other.edited:
            # A user who turns a row round may move just the names.
            meanings = {m for m in known if m[0] == fold_label(other.type)}
        if cells.kb_id:
            is_open = self._has_old_id(row, cells, other, meanings)
        else:
            is_open = cells.edited or not cells.type
        if is_open is None:
            return None
        kind, kb_id, names = cells.type, cells.kb_id, cells.names
        if is_open:
            meanings = {m for m in meanings if not kb_id or m[1] != kb_id}
            # A name that means several things gets none of their ids.
            kind, kb_id = meanings.pop() if len(meanings) == 1 else (kind, "")
        text = cells.words if cells.words in names else strip_name(cells.words)
        # The row's names are the clean form of words that have markup in them.
        is_marked = not cells.edited and text not in names and may_have_layout(cells.words)
        if is_marked or (get_anaphor(cells.words) and name not in map(fold_text, names)):
            text = ""
        if text and (text not in names or (is_open and kb_id != cells.kb_id)):
            names = order_names(kb_id, [text])
        return End(names, self.types.spell(kind), kb_id, text)

    def _has_old_id(
        self, row: _Row, cells: _Cells, other: _Cells, meanings: set[tuple[str, str]]
    ) -> bool | None:
        name, names = _fold_name(cells.words), self.names[cells.kb_id]
        originals = _find_originals(row.sentence, cells, other)
        if not cells.edited:
            # Its offsets may yet lead to another name of the same length.
            return name not in originals and not names.isdisjoint(originals)
        if cells.kb_id.startswith(UNLINKED):
            return name != _fold_name(cells.names[0]) and not (name in names and cells.place)
        if name in names:
            return False
        if _fold_name(cells.names[0]) in names or any(kb_id for _, kb_id in meanings):
            return True
        if any(old in row.sentence and len(cells.place) in (0, len(old)) for old in names):
            return True
        # If other rows give the old name another id, or none, then the user typed this one.
        return None if cells.place and not any(map(self.meanings.get, originals)) else False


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
    found = {role: i for role, names in _COLUMNS.items() if (i := table.find(names)) is not None}
    for row in table.rows:
        cells = {role: from_cell_text(row.cells[i]).strip() for role, i in found.items()}
        if is_negative(cells["label"]):
            continue
        with located(where := table.where(row)):
            named = (
                any(cells.get(end + part) for part in ("", "_name", "_kb_id")) for end in _ENDS
            )
            if not (cells["label"] and all(named)):
                raise RelshiftError(
                    "this row lacks a head, a label or a tail. Fill it in or delete it."
                )
            score = read_score(cells.get("score", "1"))
        evidence = Evidence(score, " ".join(cells.get("sentence", "").split()), cells.get("id", ""))
        sentence = fold_text(evidence.text)
        ends = [_read_end(cells, end, sentence) for end in _ENDS]
        if _is_turned_round(ends, sentence):
            ends = [end._replace(edited=True) for end in ends]
        yield _Row(where, ends, cells["label"], evidence, sentence)


def _read_end(cells: dict[str, str], role: str, sentence: str) -> _Cells:
    """The words were edited if their sentence lacks them, or their offsets are of another length.
    The name was edited if it is not the first of the aliases, and then it outranks the words."""
    words, name = cells[role], cells.get(f"{role}_name", "")
    kind, kb_id = cells.get(f"{role}_type", ""), clean_id(cells.get(f"{role}_kb_id", ""))
    offsets = [cells.get(role + part, "").removesuffix(".0") for part in ("_start", "_end")]
    place = range(*map(int, offsets)) if all(map(_OFFSET.fullmatch, offsets)) else range(0)
    # A spreadsheet may save a line break in another way.
    resized = len(place) not in (0, len(words)) and "\n" not in words
    edited = resized or (sentence != "" and not _is_quoted(words, sentence))

    names = tuple(filter(None, cells.get(f"{role}_aliases", "").split(NAME_SEPARATOR)))
    if not names:
        is_name = words and not edited and not ((name or kb_id) and get_anaphor(words))
        texts = [words] if is_name else []
        # Nothing then shows what the name was, unless the id holds it or the words are untouched.
        is_checked = kb_id.startswith(UNLINKED) or (is_name and not kb_id)
        names = order_names(kb_id, texts if is_checked or not name else [name, *texts])
    if name and fold_text(name) != fold_text(names[0]):
        words, edited = name, True
        place = place if is_linked(kb_id) else range(0)
    if not words or cells.get(f"{role}_start") == "":
        # The row is the user's own, so a real id in it counts as it stands.
        place, edited = range(0), not is_linked(kb_id)
    return _Cells(words or names[0], names, kind, kb_id, place, edited)


def _is_quoted(words: str, sentence: str) -> bool:
    """The words are as the text has them, but their sentence has lost its markup and its wraps."""
    if not may_have_layout(words):
        return fold_text(words) in sentence
    forms = words, remove_layout(words, add_stops=False).text
    letters = _NO_LETTER.sub("", sentence)
    return any(_NO_LETTER.sub("", fold_text(form)) in letters for form in forms)


def _is_turned_round(ends: list[_Cells], sentence: str) -> bool:
    """Whether the sentence has two names of one length, but not in the order of their offsets."""
    first, second = sorted(ends, key=lambda cells: cells.place.start)
    if first.edited or second.edited or not 0 < len(first.place) == len(second.place):
        return False
    names = fold_text(first.words), fold_text(second.words)
    return sentence.find(names[0]) > sentence.rfind(names[1]) >= 0


def read_score(cell: str, column: str = "score") -> float:
    with suppress(ValueError):
        score = float(cell.replace(",", ".").removesuffix("%")) / (100 if "%" in cell else 1)
        if 0 <= score <= 1:
            return score
    found = f"not '{cell}'" if cell else "and is empty. Write 1 for a row that you are sure of"
    raise RelshiftError(f"the {column} must be a number from 0 to 1, {found}.")
