"""BioC, as XML or JSON: passages at offsets, annotations with ids, and relations."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar
from xml.etree.ElementTree import Element

from ...errors import RelshiftError
from ..records import UNTYPED, Entity, Link, Record, Statement
from ..repair.offsets import fit_gap, fit_offsets, to_utf16
from ..tally import Tally
from .fields import get, get_id, get_list, get_name
from .jsonstream import read_json
from .pubtator import unify_ids
from .roles import is_reversed, rank_role
from .sources import read_start
from .tables import fold_name
from .xmlstream import read_elements

Item = dict[str, Any]
T = TypeVar("T")

_ID_KEYS = ("identifier", "mesh", "conceptid", "cui", "normalizedid", "ncbigene", "kbid", "id")
_LABEL_KEYS = ("relationtype", "relation", "predicate", "label", "type")
_NOT_ENDS = (*_LABEL_KEYS, "novel", "score", "annotator", "updatedat")
_LISTS = ("passage", "sentence", "annotation", "location", "relation", "node")


def is_bioc(item: Item) -> bool:
    return any(isinstance(item.get(key), list) for key in ("documents", "passages", "PubTator3"))


def is_xml(start: str) -> bool:
    return start.lstrip().startswith("<") and "<collection" in start


def split_documents(path: Path, encoding: str) -> Iterator[tuple[str, Item]]:
    """YIELDS (tuple[str, Item]): Where each document is, and its JSON form."""
    if not re.match(r"\s*[{\[]", read_start(path, encoding)):
        for where, element in read_elements(path, encoding, "document"):
            yield where, _to_item(element)
        return
    for where, item in read_json(path, encoding):
        documents = get_list(item, "documents", dict) or get_list(item, "PubTator3", dict)
        yield from ((f"{where}, document {n}", found) for n, found in enumerate(documents, 1))
        if "passages" in item:
            yield where, item


def parse_document(item: Item, tally: Tally, where: str) -> Record:
    passages = get_list(item, "passages", dict)
    parts = [item, *(part for p in passages for part in (p, *get_list(p, "sentences", dict)))]
    layout = _Layout(passages)
    # An annotation's id may recur in another passage.
    own: list[dict[str, int]] = [{} for _ in parts]
    for part, numbers in zip(parts, own, strict=True):
        for annotation in get_list(part, "annotations", dict):
            if entity := _read_entity(annotation):
                numbers[get_name(annotation, "id", "")] = layout.add(entity, part)
    record = layout.join(tally, where)
    record.id = get_id(item, "id")
    if len(passages) > 1 and (title := get(passages[0], "text", str, "")):
        record.meta["title_length"] = len(title)

    facts = []
    anywhere = {key: number for numbers in own for key, number in numbers.items()}
    known = {kb_id for entity in record.entities for kb_id in re.split("[|,;]", entity.kb_id)}
    for part, numbers in zip(parts, own, strict=True):
        for relation in get_list(part, "relations", dict):
            infons = _read_infons(relation)
            label = next((str(infons[key]) for key in _LABEL_KEYS if infons.get(key)), "related")
            nodes = [
                (get_name(node, "role", ""), numbers.get(key, anywhere.get(key, -1)))
                for node in get_list(relation, "nodes", dict)
                for key in [get_name(node, "refid")]
            ]
            if len(nodes) == 2 and min(number for _, number in nodes) >= 0:
                record.relations.append(Link(*_order(nodes, tally, where), label))
            elif len(ids := _list_ids(infons, known)) == 2:
                facts.append(Statement(*_order(ids, tally, where), label))
            else:
                tally.add("skipped", "relation that doesn't join two ids or two annotations", where)
    record.facts = facts if facts or not record.relations else None
    unify_ids(record)
    return record


class _Layout:
    """A document's passages. BioC's offsets count bytes in some files and characters in others,
    so each entity is placed within its passage before the passages are joined."""

    def __init__(self, passages: list[Item]) -> None:
        self.pieces: list[Record] = []
        self.offsets: list[int] = []
        # The piece that holds the text of each passage or sentence.
        self.owners: dict[int, int] = {}
        # Each entity's piece, and its position among that piece's entities.
        self.homes: list[tuple[int, int]] = []
        following = 0
        for passage in passages:
            for part in [passage] if passage.get("text") else get_list(passage, "sentences", dict):
                if text := get(part, "text", str, ""):
                    self.owners[id(part)] = len(self.pieces)
                    self.offsets.append(get(part, "offset", int, following))
                    self.pieces.append(Record(text))
                    following = self.offsets[-1] + len(text) + 1

    def add(self, entity: Entity, part: Item) -> int:
        if not self.pieces:
            raise RelshiftError("this document has annotations, but no passage with a text.")
        around = max(bisect_right(self.offsets, entity.start) - 1, 0)
        owner = self.owners.get(id(part), around)
        # Some files count from the passage's own start, and some list annotations elsewhere.
        choices = [(owner, self.offsets[owner]), (owner, 0), (around, self.offsets[around])]
        choices = [(home, shift) for home, shift in choices if shift <= max(entity.start, 0)]
        fitting = (
            (home, shift)
            for home, shift in choices
            if self.pieces[home].text.startswith(entity.text, entity.start - shift)
        )
        home, shift = next(fitting, choices[0])
        entities = self.pieces[home].entities
        self.homes.append((home, len(entities)))
        entities.append(entity._replace(start=entity.start - shift, end=entity.end - shift))
        return len(self.homes) - 1

    def join(self, tally: Tally, where: str) -> Record:
        texts, starts = [], []
        length, ends = 0, [0]
        for piece, offset in zip(self.pieces, self.offsets, strict=True):
            gaps = [offset - end for end in ends if end < offset]
            gap = fit_gap(min(gaps, default=offset - ends[0]))
            sizes = len(piece.text), to_utf16(piece.text, len(piece.text)), len(piece.text.encode())
            ends = [offset + size for size in sizes]
            piece.where = where
            texts.append(" " * gap + piece.text)
            starts.append(length + gap)
            length += len(texts[-1])
        fit_offsets(self.pieces, tally)
        record = Record("".join(texts), where=where)
        for home, position in self.homes:
            start, end, *rest = self.pieces[home].entities[position]
            record.entities.append(Entity(starts[home] + start, starts[home] + end, *rest))
        return record


def _read_entity(annotation: Item) -> Entity | None:
    infons, places = _read_infons(annotation), get_list(annotation, "locations", dict)
    # These are the parts of a mention with several ids, which is listed too.
    if infons.get("compositerole") == "IndividualMention" or not places:
        return None
    start = min(get(place, "offset", int) for place in places)
    end = max(get(place, "offset", int) + get(place, "length", int) for place in places)
    kb_id = next((infons[key] for key in _ID_KEYS if key in infons), "")
    text = get(annotation, "text", str, "") if len(places) == 1 else ""
    return Entity(start, end, infons.get("type", UNTYPED), kb_id, text)


def _read_infons(item: Item) -> dict[str, str]:
    """PubTator 3 writes a relation's end as "Chemical|MESH:D1" in XML, and an object in JSON."""
    infons = {}
    for key, value in get(item, "infons", dict, {}).items():
        if key.startswith("role") and isinstance(value, dict):
            infons[fold_name(key)] = get_name(value, "identifier")
        elif value is not None and not isinstance(value, dict):
            text = str(value).strip()
            infons[fold_name(key)] = text.split("|", 1)[-1] if key.startswith("role") else text
    return infons


def _list_ids(infons: dict[str, str], known: set[str]) -> list[tuple[str, str]]:
    """Find the infons that give a fact's ends, among any remarks."""
    ends = [(key, value) for key, value in infons.items() if key not in _NOT_ENDS]
    ranked = [end for end in ends if rank_role(end[0]) is not None]
    mentioned = [end for end in ends if end[1] in known]
    return next((found for found in (ends, ranked, mentioned) if len(found) == 2), [])


def _order(ends: list[tuple[str, T]], tally: Tally, where: str) -> tuple[T, T]:
    """Put the head first, by the roles. BioC gives no meaning to the order of the ends."""
    (first, one), (second, other) = ends
    if (turn := is_reversed(first, second)) is None:
        # The field's corpora relate a chemical or a gene to a disease.
        roles = sorted((first, second), key=lambda r: (fold_name(r) == "disease", fold_name(r)))
        turn = roles[0] != first
        if first != second:
            tally.add("note", f"relation read from its '{roles[0]}' to its '{roles[1]}'", where)
    return (other, one) if turn else (one, other)


def _to_item(element: Element, depth: int = 0) -> Item:
    item: Item = {**element.attrib, "infons": {}}
    for child in element:
        if child.tag == "infon":
            item["infons"][child.get("key", "")] = child.text or ""
        elif child.tag in ("id", "offset", "text"):
            item[child.tag] = child.text or ""
        elif child.tag in _LISTS[depth:]:
            inner = _to_item(child, _LISTS.index(child.tag) + 1)
            item[f"{child.tag}s"] = found = get(item, f"{child.tag}s", list, [])
            found.append(inner)
    return item
