"""BioC, as XML or JSON: passages at offsets, annotations with ids, and relations."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ...errors import RelshiftError
from ..records import UNTYPED, Entity, Link, Record, Statement
from ..tally import Tally
from .fields import get, get_id, get_list, get_name
from .jsonstream import read_json
from .pubtator import unify_ids

Item = dict[str, Any]

_ID_KEYS = ("identifier", "mesh", "concept_id", "cui", "normalized_id", "ncbi gene", "kb_id", "id")
_NOT_ENDS = ("relation", "type", "novel", "score")
_MAX_PADDING = 100_000


def is_bioc(item: Item) -> bool:
    return any(isinstance(item.get(key), list) for key in ("documents", "passages", "PubTator3"))


def is_xml(start: str) -> bool:
    return start.lstrip("\ufeff \t\r\n").startswith("<") and "<collection" in start


def split_documents(path: Path, encoding: str) -> Iterator[tuple[str, Item]]:
    """YIELDS (tuple[str, Item]): Where each document is, and its JSON form."""
    with _open(path) as stream:
        xml = not stream.read(200).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith((b"{", b"["))
    if xml:
        yield from _read_xml(path)
        return
    for where, item in read_json(path, encoding):
        documents = get_list(item, "documents", dict) or get_list(item, "PubTator3", dict)
        yield from ((f"{where}, document {n}", found) for n, found in enumerate(documents, 1))
        if "passages" in item:
            yield where, item


def parse_document(item: Item, tally: Tally, where: str) -> Record:
    passages = get_list(item, "passages", dict)
    parts = [part for p in passages for part in (p, *get_list(p, "sentences", dict))]
    record = Record(_join_texts(parts), id=get_id(item, "id"), where=where)
    if len(passages) > 1 and (title := passages[0].get("text")):
        record.meta["title_length"] = len(title)
    numbers = {}
    for annotation in (a for part in (item, *parts) for a in get_list(part, "annotations", dict)):
        infons, places = _read_infons(annotation), get_list(annotation, "locations", dict)
        # These are the parts of a mention with several ids, which is listed too.
        if infons.get("compositerole") == "IndividualMention" or not places:
            continue
        start = min(get(place, "offset", int) for place in places)
        end = max(get(place, "offset", int) + get(place, "length", int) for place in places)
        kb_id = next((infons[key] for key in _ID_KEYS if key in infons), "")
        text = get(annotation, "text", str, "") if len(places) == 1 else ""
        numbers[get_name(annotation, "id", "")] = len(record.entities)
        record.entities.append(Entity(start, end, infons.get("type", UNTYPED), kb_id, text))

    facts = []
    for relation in (r for part in (item, *parts) for r in get_list(part, "relations", dict)):
        infons = _read_infons(relation)
        label = infons.get("relation") or infons.get("type") or "related"
        ids = [_read_end(key, value) for key, value in infons.items() if key not in _NOT_ENDS]
        nodes = [numbers.get(get_name(n, "refid")) for n in get_list(relation, "nodes", dict)]
        if len(ids) == 2 and (len(nodes) != 2 or None in nodes):
            facts.append(Statement(ids[0], ids[1], label))
        elif len(nodes) == 2 and None not in nodes:
            record.relations.append(Link(nodes[0], nodes[1], label))  # type: ignore[arg-type]
        else:
            tally.add("skipped", "relation that doesn't join two ids or two annotations", where)
    record.facts = facts if facts or not record.relations else None
    unify_ids(record)
    return record


def _join_texts(parts: list[Item]) -> str:
    pieces, length = [], 0
    for part in parts:
        offset, text = get(part, "offset", int, length + bool(length)), get(part, "text", str, "")
        if offset - length > _MAX_PADDING:
            raise RelshiftError(f"a passage starts at {offset:,}, far beyond the text before it.")
        # A sentence may repeat its passage's text.
        if text and offset + len(text) > length:
            pieces.append(" " * (offset - length) + text)
            length += len(pieces[-1])
    return "".join(pieces)


def _read_infons(item: Item) -> dict[str, Any]:
    infons = get(item, "infons", dict, {})
    return {
        key.casefold(): value if isinstance(value, dict) else str(value).strip()
        for key, value in infons.items()
        if value is not None and (key.startswith("role") or not isinstance(value, dict))
    }


def _read_end(key: str, value: Any) -> str:
    """PubTator 3 writes an end as "Chemical|MESH:D1" in XML, and as an object in JSON."""
    if isinstance(value, dict):
        return get_name(value, "identifier")
    return value.split("|", 1)[-1] if key.startswith("role") else value


def _open(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _read_xml(path: Path) -> Iterator[tuple[str, Item]]:
    builder, parser = TreeBuilder(), expat.ParserCreate()
    done: list[tuple[str, Item]] = []

    def refuse(name: str, *details: Any) -> None:
        raise RelshiftError(
            f"{path}, line {parser.CurrentLineNumber}: the XML has the entity '{name}', which is "
            "never expanded. Write its text out."
        )

    def end(tag: str) -> None:
        element = builder.end(tag)
        if tag == "document":
            done.append((f"{path}, line {parser.CurrentLineNumber}", _to_item(element)))
            element.clear()

    parser.StartElementHandler, parser.EndElementHandler = builder.start, end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        with _open(path) as stream:
            for chunk in iter(lambda: stream.read(1 << 16), b""):
                parser.Parse(chunk)
                yield from done
                done.clear()
            parser.Parse(b"", True)
    except (expat.ExpatError, gzip.BadGzipFile, EOFError, zlib.error, RecursionError) as error:
        raise RelshiftError(f"{path} is not whole, well-formed XML: {error}.") from None
    yield from done


def _to_item(element: Element) -> Item:
    item: Item = {**element.attrib, "infons": {}}
    for child in element:
        if child.tag == "infon":
            item["infons"][child.get("key", "")] = child.text or ""
        elif child.tag in ("id", "offset", "text"):
            item[child.tag] = child.text or ""
        else:
            item.setdefault(f"{child.tag}s", []).append(_to_item(child))
    return item
