"""PubTator: a title, an abstract, mentions with ids, and facts between those ids."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from ...doc.facts import split_ids
from ...errors import RelshiftError, located
from ..records import Entity, Record, Statement
from .sources import read_lines

_PASSAGE = re.compile(r"([^|\t]+)\|([taTA])\|(.*)", re.DOTALL)
_NUMBER = re.compile("[0-9]{1,9}")
_VARIANT = re.compile("(^|;)(tmVar|HGVS|RS#):")
_BETWEEN_VARIANTS = re.compile("[|,](?=(?:tmVar|HGVS|RS#):)")
_BREAKS = re.compile("[\t\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")

Lines = list[tuple[int, str]]


def is_pubtator(start: str) -> bool:
    """Whether a file's start has a passage's line, and then another of the same document."""
    titled = r"^([^|\t\n]+)\|t\|.*\s*(^\1(\|a\||\t)|\Z)"
    return bool(re.search(rf"(?im){titled}|^([^|\t\n]+)\|a\|.*\s*^\4\t", start))


def split_documents(path: Path, encoding: str) -> Iterator[Lines]:
    """YIELDS (Lines): Each document's numbered lines, without any heading above the first."""
    lines: Lines = []
    name = None
    for number, line in enumerate(read_lines(path, encoding), 1):
        passage = _PASSAGE.match(line := line.rstrip("\r\n"))
        if passage and (passage[2].lower() == "t" or passage[1] != name):
            if lines:
                yield lines
            lines, name = [], passage[1]
        if line.strip() and (lines or passage or line.count("\t") > 2):
            lines.append((number, line))
    if lines:
        yield lines


def parse_document(lines: Lines, path: Path) -> Record:
    where = f"{path}, line {lines[0][0]}"
    if not (first := _PASSAGE.match(lines[0][1])):
        raise RelshiftError(f"{where}: no title and no abstract comes before this line.")
    name, kind, text = first.groups()
    facts: list[Statement] = []
    record = Record(text, id=name, where=where, facts=facts)
    if kind.lower() == "t":
        record.meta["title_length"] = len(text)
    for number, line in islice(lines, 1, None):
        cells = [cell.strip() for cell in line.rstrip().split("\t")]
        with located(f"{path}, line {number}"):
            if passage := _PASSAGE.match(line):
                record.text += f" {passage[3]}" * bool(passage[3])
            elif cells[0] != name.strip() or len(cells) < 4:
                raise RelshiftError(
                    f"expected a mention or a relation of the document {name}, with tabs between "
                    f"its fields, not {line[:60]!r}."
                )
            elif len(cells) > 4 and _NUMBER.fullmatch(cells[1]) and _NUMBER.fullmatch(cells[2]):
                text, label, kb_id = [*cells, ""][3:6]
                record.entities.append(Entity(int(cells[1]), int(cells[2]), label, kb_id, text))
            else:
                facts.append(Statement(cells[2], cells[3], cells[1]))
    unify_ids(record)
    return record


def unify_ids(record: Record) -> None:
    """Put "|" between a mention's ids where a corpus has "," or ";", and nothing for "-1"."""
    for index, fact in enumerate(facts := record.facts or []):
        facts[index] = fact._replace(head=_drop_bars(fact.head), tail=_drop_bars(fact.tail))
    whole = {kb_id for fact in facts for kb_id in fact[:2]}
    variants = {kb_id: set(kb_id.split(";")) for kb_id in sorted(whole) if _VARIANT.search(kb_id)}
    for index, entity in enumerate(record.entities):
        if _VARIANT.search(kb_id := entity.kb_id):
            names = map(_drop_bars, _BETWEEN_VARIANTS.split(kb_id))
            kb_id = "|".join(_name_variant(name, variants) for name in names)
        elif kb_id not in whole and "|" not in kb_id:
            kb_id = re.sub("[,;]", "|", kb_id)
        record.entities[index] = entity._replace(kb_id="|".join(split_ids(kb_id)))


def _drop_bars(kb_id: str) -> str:
    """A bar inside a variant's attribute would be taken to stand between two ids."""
    return kb_id.replace("|", "/") if _VARIANT.search(kb_id) else kb_id


def _name_variant(kb_id: str, in_facts: dict[str, set[str]]) -> str:
    """PubTator 3 gives a variant a list of attributes, and its facts name it by some of them."""
    attributes = kb_id.split(";")
    if named := [name for name, wanted in in_facts.items() if wanted.issubset(attributes)]:
        return "|".join(named)

    def select(*keys: str) -> list[str]:
        return [found for key in keys for found in attributes if found.startswith(f"{key}:")]

    own = select("RS#", "HGVS") or select("tmVar")
    return ";".join([*own, *select("CorrespondingGene")]) if own else kb_id


def to_pubtator(record: Record, number: int) -> str:
    """Write a record, with the facts that its relations state if it has no others.

    number (int): Names a record that has no id.
    """
    name = _clean(str(number if record.id is None else record.id)).replace("|", "/")
    text = _clean(record.text)
    ends = [record.meta.get("title_length"), *(end for _, end in record.sents or ()), len(text)]
    cut = next(end for end in ends if type(end) is int and text[end : end + 1] in (" ", ""))
    lines = [f"{name}|t|{text[:cut]}", f"{name}|a|{text[cut + 1 :]}"]
    for start, end, label, kb_id, _ in record.entities:
        lines.append(_join([name, start, end, text[start:end], label, kb_id or "-1"]))
    lines += (_join([name, label, head, tail]) for head, tail, label, *_ in _list_facts(record))
    return "\n".join([*lines, "", ""])


def _list_facts(record: Record) -> Iterable[Statement]:
    if record.facts is not None:
        return record.facts
    facts: dict[Statement, None] = {}
    for link in record.relations:
        heads, tails = (split_ids(record.entities[end].kb_id) for end in link[:2])
        if not (heads and tails):
            raise RelshiftError(
                "PubTator's relations join ids, and a related entity here has no kb_id. Write "
                ".jsonl or .spacy."
            )
        facts.update({Statement(head, tail, link.label): None for head in heads for tail in tails})
    return facts


def _join(cells: Iterable[object]) -> str:
    return "\t".join(_clean(str(cell)) for cell in cells)


def _clean(text: str) -> str:
    return _BREAKS.sub(" ", text)
