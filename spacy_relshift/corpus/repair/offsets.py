"""Character offsets that were counted in another way than Python counts them."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import regex

from ...errors import RelshiftError, located
from ..records import Entity, Range, Record
from ..tally import Tally
from .mentions import find_mentions, fold, inside_word, is_unspaced

MAX_GAP = 100_000

_MAX_KEPT_GAP = 1000
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
# A name in a script without spaces holds no line break or clause mark, and starts at no quote.
_CLAUSE_MARKS = re.compile(
    "[\r\n\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f]|^[\u201c\u201d][^\u201d]*$"
)
# A letter with the accents, kana marks or Hangul parts that NFC may join to it.
_DECOMPOSED = re.compile("(?s).[\u0300-\u036f\u0653-\u0655\u1161-\u11c2\u3099\u309a]{1,8}")


class _Counting(NamedTuple):
    """A way to count: each match of `pattern` counts as much as `stand_in` makes of it."""

    name: str
    pattern: re.Pattern[str]
    stand_in: Callable[[str], str]


_UTF16 = _Counting("UTF-16 units", _ASTRAL, lambda _: "..")
_BYTES = _Counting("UTF-8 bytes", re.compile("[^\0-\x7f]"), lambda found: "." * len(found.encode()))
_COMPOSED = _Counting("composed characters", _DECOMPOSED, partial(unicodedata.normalize, "NFC"))
_SHORT_LINE_ENDS = _Counting("CRLF as one character", re.compile("\r\n"), lambda _: "\n")
_LONG_LINE_ENDS = _Counting("line ends as two characters", re.compile("(?<!\r)\n"), lambda _: "..")
# Looking ahead passes over the clusters that can only be one character.
_CLUSTER = regex.compile(r"(?=.?[^\0-\x7f]|\r\n)\X")
_GRAPHEMES = _Counting("grapheme clusters", _CLUSTER, lambda _: ".")


def fit_offsets(
    records: Sequence[Record], tally: Tally, *, units: str = "auto", likely: str = "chars"
) -> None:
    """Correct the entities of one file's records, in place.

    units (str): "chars" or "utf-16" if the user said which.
    likely (str): Which of those two to take when both fit equally well.
    """
    if units == "utf-16":
        _apply(_recount(records, _UTF16), _UTF16, tally)
    elif units == "auto" and likely == "utf-16" and (changes := _recount_graphemes(records)):
        _apply(changes, _GRAPHEMES, tally)
    elif units == "auto":
        # Only the names beside the offsets can show that these count bytes.
        named = [r for r in records if not r.text.isascii() and any(e.text for e in r.entities)]
        for counting in (_UTF16, _COMPOSED, _SHORT_LINE_ENDS, _LONG_LINE_ENDS, _BYTES):
            if counting is _BYTES and not any(_count_misfits(r, r.entities) for r in named):
                break
            changes = _recount(named if counting is _BYTES else records, counting)
            before = sum(_count_misfits(record, record.entities) for record, _ in changes)
            after = sum(_count_misfits(record, entities) for record, entities in changes)
            if 2 * after < before:
                _apply(changes, counting, tally)
            elif changes and counting is _UTF16 and after == before:
                reason = f"text with emoji whose offsets fit two ways, read as `offsets={likely}`"
                tally.add("note", reason, changes[0][0].where, len(changes))
                if likely == "utf-16":
                    _apply(changes, counting, tally)
            elif counting is _SHORT_LINE_ENDS and after <= before:
                _settle_line_ends(changes, tally, in_browser=likely == "utf-16")
    _check_texts(records, tally)
    _note_cut_words(records, tally)


def fit_gap(size: int) -> int:
    """Choose how many spaces stand for the gap that a file states between two parts of a text."""
    if size > MAX_GAP:
        raise RelshiftError(
            f"a passage starts {size:,} characters beyond the text before it, and the limit is "
            f"{MAX_GAP:,}. Correct its offset."
        )
    return 1 if size < 0 or size > _MAX_KEPT_GAP else size


def _recount_graphemes(records: Sequence[Record]) -> list[tuple[Record, list[Entity]]]:
    """doccano can count a flag or a joined emoji as one. No changes unless that fits far best."""
    changes = _recount((record for record in records if not record.text.isascii()), _GRAPHEMES)
    changed = [record for record, _ in changes]

    def count(moves: list[tuple[Record, list[Entity]]]) -> int:
        moved = {id(record): entities for record, entities in moves}
        return sum(_count_misfits(r, moved.get(id(r), r.entities)) for r in changed)

    rivals = [[], *(_recount(changed, other) for other in (_UTF16, _COMPOSED, _SHORT_LINE_ENDS))]
    return _recount(records, _GRAPHEMES) if 2 * count(changes) < min(map(count, rivals)) else []


def _settle_line_ends(
    changes: list[tuple[Record, list[Entity]]], tally: Tally, *, in_browser: bool
) -> None:
    """Text with no spaces between its words doesn't show where an entity should start."""
    blind = [
        (record, entities)
        for record, entities in changes
        if is_unspaced(record.text) and not record.tokens and not any(e.text for e in entities)
    ]
    if blind:
        size = "one character, as a browser does" if in_browser else "two characters"
        reason = f"text whose offsets can't be checked, taken to count CRLF as {size}"
        tally.add("note", reason, blind[0][0].where, len(blind))
        if in_browser:
            _apply(blind, _SHORT_LINE_ENDS, tally)


def compose_accents(record: Record, tally: Tally) -> None:
    """Join decomposed accents to their letters in place, so that words have one spelling."""
    if _rewrite(record, _COMPOSED):
        tally.add("repaired", "text with decomposed accents, composed", record.where)


def shorten_line_ends(record: Record) -> None:
    """Turn CRLF into LF in place, for formats whose text has the file's own line ends."""
    _rewrite(record, _SHORT_LINE_ENDS)


def to_utf16(text: str, offset: int) -> int:
    """Count an offset as JavaScript does."""
    return offset + len(_ASTRAL.findall(text, 0, offset))


def _mapping(text: str, counting: _Counting, *, to_text: bool) -> Callable[[int], int] | None:
    """Map offsets from the text to the counting, or back. None if the two agree."""
    real, counted = [0], [0]
    for match in counting.pattern.finditer(text):
        growth = len(counting.stand_in(match.group())) - len(match.group())
        if growth:
            counted.append(counted[-1] + match.end() - real[-1] + growth)
            real.append(match.end())
    if len(real) == 1:
        return None
    source, target = (counted, real) if to_text else (real, counted)

    def move(offset: int) -> int:
        step = max(bisect_right(source, offset) - 1, 0)
        moved = offset - source[step] + target[step]
        return min(moved, target[step + 1]) if step + 1 < len(target) else moved

    return move


def _move_entities(entities: Iterable[Entity], move: Callable[[int], int]) -> list[Entity]:
    return [entity._replace(start=move(entity.start), end=move(entity.end)) for entity in entities]


def _recount(records: Iterable[Record], counting: _Counting) -> list[tuple[Record, list[Entity]]]:
    changes = []
    for record in records:
        if move := _mapping(record.text, counting, to_text=True):
            entities = _move_entities(record.entities, move)
            if entities != record.entities:
                changes.append((record, entities))
    return changes


def _apply(changes: list[tuple[Record, list[Entity]]], counting: _Counting, tally: Tally) -> None:
    for record, entities in changes:
        record.entities = entities
        tally.add("repaired", f"text whose offsets count {counting.name}", record.where)


def _count_misfits(record: Record, entities: Iterable[Entity]) -> int:
    text = record.text
    edges = {edge for token in record.tokens or () for edge in token}

    def fits(entity: Entity) -> bool:
        found = text[entity.start : entity.end]
        # An inclusive end is mended later.
        if entity.text and entity.text == text[entity.start : entity.end + 1]:
            return True
        if entity.end > len(text) or not found:
            return False
        if entity.text:
            return _same(found, entity.text)
        if edges:
            return entity.start in edges and entity.end in edges
        if found != found.strip() or _ASTRAL.search(found[0] + found[-1]):
            return False
        if is_unspaced(found) and _CLAUSE_MARKS.search(found):
            return False
        return not (inside_word(text, entity.start) or inside_word(text, entity.end))

    return sum(not fits(entity) for entity in entities)


def _same(found: str, stated: str) -> bool:
    # Label Studio writes a line break in an entity's text as a backslash and an n.
    return found == stated or fold(found).split() == fold(stated.replace("\\n", " ")).split()


def _check_texts(records: Iterable[Record], tally: Tally) -> None:
    """Compare each entity's offsets with the text that the file gives for it, if any."""
    stated = 0
    missing = []
    for record in records:
        text = record.text
        for index, entity in enumerate(record.entities):
            stated += bool(entity.text)
            outside = entity.start < 0 or entity.end > len(text)
            found = text[entity.start : entity.end]
            if not entity.text or (not outside and _same(found, entity.text)):
                continue
            if entity.start >= 0 and text.startswith(entity.text, entity.start):
                record.entities[index] = entity._replace(end=entity.start + len(entity.text))
                reason = "entity whose end, such as an inclusive one, was fitted to its text"
            elif places := find_mentions(text, entity.text):
                start, end = _choose_place(text, places, entity.start)
                record.entities[index] = entity._replace(start=start, end=end)
                reason = "entity whose offsets miss its text, moved to the nearest match"
            else:
                missing.append((record, entity))
                reason = "entity whose stated text is not in the text, placed by its offsets"
            tally.add("repaired", reason, record.where)
    if 2 * len(missing) > stated:
        record, entity = missing[0]
        with located(record.where):
            raise RelshiftError(
                f"the entity {entity.text!r} is not in the text, which has "
                f"{record.text[entity.start : entity.end][:80]!r} at {entity.start}-{entity.end}. "
                "Most entities are like this: check that the annotations belong to this text."
            )


def check_names(record: Record) -> None:
    """Refuse an entity that neither its name nor its offsets can place. A name that is merely
    spelled another way has offsets that cover whole words."""
    for entity in record.entities:
        found = record.text[entity.start : entity.end]
        if entity.text and not _same(found, entity.text):
            edges = any(inside_word(record.text, edge) for edge in entity[:2])
            if edges or found != found.strip():
                raise RelshiftError(
                    f"the entity {entity.text[:80]!r} is not in the text, which has {found[:80]!r} "
                    f"at {entity.start}-{entity.end}."
                )


def _choose_place(text: str, places: list[Range], start: int) -> Range:
    """Take the mention nearest to a start or, if none is close, the one that it counts words to."""
    nearest = min(places, key=lambda place: abs(place[0] - start))
    if abs(nearest[0] - start) > 2 and 0 <= start < len(text):
        for rest in text.split(maxsplit=start)[start:]:
            return next((place for place in places if place[0] == len(text) - len(rest)), nearest)
    return nearest


def _note_cut_words(records: Sequence[Record], tally: Tally) -> None:
    """Point out a file whose offsets probably count something else than it was read as."""
    cut = [
        record.where
        for record in records
        for entity in record.entities
        if inside_word(record.text, entity.start) or inside_word(record.text, entity.end)
    ]
    if len(cut) > 1 and 2 * len(cut) > sum(len(record.entities) for record in records):
        reason = (
            "entity that starts or ends inside a word, as most in its file do. Check that offsets "
            "count characters (not tokens) from 0, and that ends are exclusive"
        )
        tally.add("note", reason, cut[0], len(cut))


def _rewrite(record: Record, counting: _Counting) -> bool:
    move = _mapping(record.text, counting, to_text=False)
    if move is None:
        return False

    def move_ranges(ranges: list[Range] | None) -> list[Range] | None:
        return None if ranges is None else [(move(start), move(end)) for start, end in ranges]

    def replace(match: re.Match[str]) -> str:
        new = counting.stand_in(match.group())
        return new if len(new) != len(match.group()) else match.group()

    record.text = counting.pattern.sub(replace, record.text)
    record.entities = _move_entities(record.entities, move)
    record.tokens, record.sents = move_ranges(record.tokens), move_ranges(record.sents)
    return True
