"""The ready model's labels, and our own training data, as texts with mentions and facts."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import srsly

from spacy_relshift import NO_RELATION

TYPES = {"P": "PERSON", "O": "ORG", "L": "LOC", "D": "DATE", "M": "MISC"}
# The types that each label's head and tail may have.
LABELS = {
    **dict.fromkeys(
        ("works_for", "formerly_worked_for", "founded", "member_of", "studied_at"), ("P", "O")
    ),
    "leads": ("P", "OL"),
    **dict.fromkeys(("born_in", "died_in", "lives_in", "citizen_of"), ("P", "L")),
    **dict.fromkeys(("born_on", "died_on"), ("P", "D")),
    **dict.fromkeys(("married_to", "child_of", "sibling_of"), ("P", "P")),
    "created": ("P", "M"),
    "won": ("PO", "M"),
    "based_in": ("O", "L"),
    "founded_in": ("O", "D"),
    **dict.fromkeys(("owns", "formerly_owned", "plans_to_acquire", "invested_in"), ("PO", "O")),
    "makes": ("O", "M"),
    "located_in": ("L", "L"),
}
SYMMETRIC = {"married_to", "sibling_of"}

_ARTICLE = re.compile(r'(?s)<doc id="(\d+)"[^>]*>\n.*?\n\n(.*?)</doc>')
_MARK = re.compile(r"\[([^\[\]|]+)\|([POLDM]\d+)\]")


@dataclass
class Passage:
    """An entity's id starts with the letter of its type.

    mentions (list): The start, the end and the entity of each.
    facts (list): Each a head, a tail, and labels of which one holds.
    coverage (dict), all_mentions (bool): As for a partly annotated Doc.
    """

    text: str = ""
    mentions: list[tuple[int, int, str]] = field(default_factory=list)
    facts: list[tuple[str, str, list[str]]] = field(default_factory=list)
    coverage: dict[str, float] = field(default_factory=dict)
    all_mentions: bool = True

    def add_fact(self, head: str, tail: str, *labels: str) -> bool:
        """RETURNS (bool): False if the types of the two fit none of the labels."""
        fitting = [
            k for k in labels if k in LABELS and head[0] in LABELS[k][0] and tail[0] in LABELS[k][1]
        ]
        if not fitting or head == tail:
            return False
        fitting += [NO_RELATION] * (NO_RELATION in labels)
        self.facts.append((head, tail, fitting))
        if SYMMETRIC.intersection(fitting):
            self.facts.append((tail, head, fitting))
        return True


def read_written(path: Path) -> Iterator[Passage]:
    for marked, *lines in _read_blocks(path):
        passage = Passage()
        *parts, rest = _MARK.split(marked.replace("¶", "\n"))
        for before, name, entity in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            passage.text += before + name
            passage.mentions.append((len(passage.text) - len(name), len(passage.text), entity))
        passage.text += rest
        yield _add_facts(passage, lines, path)


def read_labelled(path: Path, texts: Mapping[str, str]) -> Iterator[Passage]:
    """Read labels that list each entity's names, and mark those wherever the text has them."""
    for address, *lines in _read_blocks(path):
        listed = (line.split(" ", 1) for line in lines if line[0] not in "=?")
        entities = {name: entity for entity, names in listed for name in names.split(" | ")}
        longest_first = sorted(entities, key=len, reverse=True)
        names = "|".join(r"\s+".join(map(re.escape, name.split())) for name in longest_first)
        passage = Passage(texts[address])
        for match in re.finditer(rf"(?<!\w)(?:{names})(?!\w)", passage.text) if names else ():
            passage.mentions.append((*match.span(), entities[" ".join(match[0].split())]))
        yield _add_facts(passage, [line for line in lines if line[0] in "=?"], path)


def read_articles(data: Path) -> dict[str, str]:
    """Each Wikinews article by its address. A Wikipedia one's first three lines are
    "wikipedia:ID:3", and its third line alone is "wikipedia:ID#3"."""
    texts = {}
    for path in sorted((data / "wikipedia").glob("wiki_*")):
        for number, body in _ARTICLE.findall(path.read_text("utf8")):
            lines = body.strip().split("\n")
            texts |= {f"wikipedia:{number}:{n}": "\n".join(lines[:n]) for n in range(1, 7)}
            texts |= {f"wikipedia:{number}#{n}": line for n, line in enumerate(lines, 1)}
    return texts | read_wikinews(data)


def read_wikinews(data: Path) -> dict[str, str]:
    """Each article's text, by its address."""
    texts = {}
    for path in sorted((data / "wikinews").glob("*.csv")):
        with path.open(encoding="utf8", newline="") as file:
            texts |= {row["url"]: row["text"] for row in csv.DictReader(file)}
    for path in sorted((data / "tne").glob("*.jsonl.gz")):
        texts |= {row["metadata"]["url"]: row["text"] for row in srsly.read_gzip_jsonl(path)}
    return texts


def _read_blocks(path: Path) -> list[list[str]]:
    return [block.split("\n") for block in re.split(r"\n\s*\n", path.read_text("utf8").strip())]


def _add_facts(passage: Passage, lines: list[str], path: Path) -> Passage:
    """The facts after "=" hold, and those after "?" may or may not."""
    for line in lines:
        for fact in filter(str.strip, line[1:].split(";")):
            head, label, tail = fact.split()
            if not passage.add_fact(head, tail, label, *[NO_RELATION] * (line[0] == "?")):
                raise ValueError(f"{path}: '{fact}' has an unknown label or the wrong types.")
    return passage
