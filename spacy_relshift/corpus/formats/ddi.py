"""The XML of the DDI corpus, and of the protein corpora that share it, such as AIMed."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from ...doc import NO_RELATION
from ...errors import RelshiftError
from ..io.fields import get
from ..io.xmlstream import read_elements
from ..records import UNTYPED, Entity, Record
from ..repair.labels import list_both_orders
from .base import Context, Format, RecordBuilder

START = re.compile(r"<sentence\s[^>]*\btext\s*=")

_RANGE = r"\s*\d{1,9}\s*-\s*\d{1,9}\s*"
_OFFSETS = re.compile(f"{_RANGE}([;,]{_RANGE})*")
# A pair may be negative. The other two elements stand only for true relations.
_LINKS = ("pair", "ddi", "interaction")


def _read(path: Path, context: Context) -> Iterator[Record]:
    records, lists_pairs = [], True
    for where, document in read_elements(path, context.encoding, "document"):
        lists_pairs &= all(document.find(f".//{tag}") is None for tag in _LINKS[1:])
        for number, sentence in enumerate(document.iter("sentence"), 1):
            with context.reading(f"{where}, sentence {sentence.get('id', number)}"):
                records.append(_read_sentence(sentence, context))
                if name := document.get("id"):
                    records[-1].meta["document"] = name
    for record in records:
        judged = sorted({(min(link[:2]), max(link[:2])) for link in record.relations})
        if lists_pairs and 2 * len(judged) < len(record.entities) * (len(record.entities) - 1):
            record.pairs = judged
            list_both_orders(record)
        yield record


def _read_sentence(sentence: Element, context: Context) -> Record:
    text = get(sentence.attrib, "text", str)
    record = Record(text, sents=[(0, len(text))], id=sentence.get("id"), where=context.where)
    builder = RecordBuilder(record, context)
    for fields in (entity.attrib for entity in sentence.iter("entity")):
        if not _OFFSETS.fullmatch(offsets := get(fields, "charOffset", str)):
            raise RelshiftError(f'"charOffset" must be like 0-7 or 0-7;12-15, not {offsets!r}.')
        edges = list(map(int, re.findall(r"\d+", offsets)))
        if len(edges) > 2:
            context.repaired("discontinuous entity, widened to one span")
        name = fields.get("text", "") if len(edges) == 2 else ""
        entity = Entity(min(edges), max(edges) + 1, fields.get("type", UNTYPED), text=name)
        builder.add(fields.get("id"), entity)
    for link in (child for child in sentence if child.tag in _LINKS):
        unstated = "" if link.tag == "pair" and not link.get("type") else "true"
        verdict = link.get("ddi", link.get("interaction", unstated)).strip().lower()
        if verdict in ("true", "false"):
            label = (link.get("type") or "interaction") if verdict == "true" else NO_RELATION
            builder.link(link.get("e1"), link.get("e2"), label)
        else:
            context.skipped("pair that is marked neither true nor false")
    return record


FORMAT = Format("ddi", _read, offsets="chars")
