"""`graph`'s own table of facts as its input, after a user has deleted, corrected and added rows."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..corpus.io.tables import from_cell_text, read_table
from ..corpus.repair.labels import Spellings, fold_label, is_negative
from ..corpus.repair.reviews import read_list
from ..doc.identity import clean_id
from ..doc.names import fold_text, is_symbol
from ..errors import RelshiftError, located, warn
from ..output.facts import Evidence, Mention, MergedFact
from ..output.graph import FACT_COLUMNS
from ..output.nodes import End
from .edited_table import read_score


class _Row(NamedTuple):
    """ends (list[End]): As the row has them, with the node's id for the `kb_id`."""

    path: Path
    where: str
    ends: list[End]
    label: str
    confidence: float
    fact: MergedFact


def is_fact_table(path: Path, encoding: str) -> bool:
    """`extract`'s table has a sentence and a score for each row, and none of these."""
    table = read_table(path, encoding=encoding, columns=FACT_COLUMNS)
    marks = [table.find([name]) is not None for name in ("head_id", "count", "evidence", "doc_ids")]
    return table.find(["sentence", "score"]) is None and sum(marks) > 1


def read_facts(paths: Sequence[Path], encoding: str) -> tuple[list[Mention], set[str]]:
    """Give each end its node's id as a `kb_id`, so that it is merged with that node and no other.

    RETURNS (tuple[list[Mention], set[str]]): A mention for each row, and those of the ids that
        `graph` made from a name.
    """
    rows = [row for path in paths for row in _read_rows(path, encoding)]
    labels, nodes = Spellings(), _Nodes(rows)
    for row in rows:
        labels.add(row.label)
    mentions, renamed = [], []
    for row in rows:
        head, tail = map(nodes.identify, row.ends)
        renamed += [row.where] * any(map(nodes.is_stale, row.ends))
        evidence = Evidence(row.confidence, "", "")
        mentions.append(Mention(head, tail, labels.spell(row.label), evidence, merged=row.fact))
    if renamed:
        warn(
            f"In {len(renamed):,} row(s) a name or a type is not that of the id beside it, so the "
            f"id was dropped (first: {renamed[0]}). To join two entities, give them one name."
        )
    return mentions, nodes.made_up


class _Nodes:
    """What the ids and the names of a table stand for."""

    def __init__(self, rows: list[_Row]) -> None:
        self.types = Spellings()
        ends = [end for row in rows for end in row.ends]
        for end in ends:
            self.types.add(end.type)
        self.made_up = {end.kb_id for end in ends if self._is_made_up(end)}
        for row in rows:
            row.ends[:] = self._follow_name(*row.ends), self._follow_name(*row.ends[::-1])
        self.by_name: dict[str, dict[str, End]] = defaultdict(dict)
        names: dict[tuple[Path, str], str] = {}
        for row, end in ((one, end) for one in rows for end in one.ends):
            if not end.kb_id or self.is_stale(end):
                continue
            name = names.setdefault((row.path, end.kb_id), end.names[0])
            if fold_text(name) != fold_text(end.names[0]):
                raise RelshiftError(
                    f"{row.where}: the id {end.kb_id} is called '{end.names[0]}' here, and "
                    f"'{name}' above. Empty the id that is wrong, or give both rows one name."
                )
            for name in end.names:
                self.by_name[fold_text(name)][end.kb_id] = end

    def _is_made_up(self, end: End) -> bool:
        """The likes of "PERSON:marie curie", but not "Gene:7157"."""
        _, colon, name = end.kb_id.partition(":")
        is_typed = bool(colon) and fold_label(_get_type(end.kb_id)) in self.types.counts
        return is_typed and (_spells(end.kb_id, end) or not re.search(r"\d", name.split("#")[0]))

    def is_stale(self, end: End) -> bool:
        """Whether the name or the type was changed since the id was made from them."""
        kind = fold_label(_get_type(end.kb_id))
        is_same = _spells(end.kb_id, end) and fold_label(end.type) in (kind, "")
        return end.kb_id in self.made_up and not is_same

    def _follow_name(self, end: End, other: End) -> End:
        """A user who turns a row round may move just the names."""
        is_moved = not _spells(end.kb_id, end) and other.kb_id in self.made_up
        if is_moved and _spells(other.kb_id, end) and not _spells(other.kb_id, other):
            kind = self.types.spell(_get_type(other.kb_id))
            return End((end.names[0], *other.names[1:]), kind, other.kb_id)
        return end

    def identify(self, end: End) -> End:
        end = end._replace(type=self.types.spell(end.type))
        if end.kb_id and not self.is_stale(end):
            return end
        known = self.by_name[fold_text(end.names[0])].values()
        fitting = [node for node in known if fold_label(end.type) in ("", fold_label(node.type))]
        # "CO" is not "Co".
        fitting = [n for n in fitting if end.names[0] in n.names or not _has_symbol(n, end)]
        if len(fitting) == 1:
            return fitting[0]
        # The aliases are the old name's, unless only the type is new.
        return End(end.names if _spells(end.kb_id, end) else end.names[:1], end.type, "")


def _has_symbol(node: End, end: End) -> bool:
    return any(is_symbol(one.names[0], node.type) for one in (node, end))


def _get_type(node_id: str) -> str:
    return node_id.partition(":")[0].replace("%3A", ":")


def _spells(node_id: str, end: End) -> bool:
    name = end.names[0] if is_symbol(end.names[0], _get_type(node_id)) else fold_text(end.names[0])
    return f"{node_id.partition(':')[2]}#".startswith(f"{name}#")


def _read_rows(path: Path, encoding: str) -> Iterator[_Row]:
    table = read_table(path, encoding=encoding, columns=FACT_COLUMNS)
    for name in ("head", "label", "tail"):
        table.require([name])
    found = {name: i for name in FACT_COLUMNS if (i := table.find([name])) is not None}
    for row in table.rows:
        cells = defaultdict(
            str, {k: from_cell_text(row.cells[i]).strip() for k, i in found.items()}
        )
        if is_negative(cells["label"]):
            continue
        with located(where := table.where(row)):
            if not all(cells[name] for name in ("head", "label", "tail")):
                raise RelshiftError(
                    "this row lacks a head, a label or a tail. Fill it in or delete it."
                )
            count = re.fullmatch(r"([1-9]\d{0,14})([.,]0)?", cells["count"] or "1")
            if not count:
                raise RelshiftError(f"the count must be 1 or more, not '{cells['count']}'.")
        confidence = read_score(cells.get("confidence", "1"), where, "confidence")
        sentences, doc_ids = read_list(cells["evidence"]), read_list(cells["doc_ids"])
        fact = MergedFact.from_summary(int(count[1]), confidence, sentences, doc_ids)
        ends = [
            End(
                (cells[role], *read_list(cells[f"{role}_aliases"])),
                cells[f"{role}_type"],
                clean_id(cells[f"{role}_id"]),
            )
            for role in ("head", "tail")
        ]
        yield _Row(path, where, ends, cells["label"], confidence, fact)
