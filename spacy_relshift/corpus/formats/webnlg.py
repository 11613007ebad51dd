"""WebNLG's XML. An entry has a set of triples, and several texts that each state them all."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..io.xmlstream import read_elements
from .base import Context, Format, Item, make_reader
from .triples import read_item

START = re.compile(r"<benchmark\b[^<]*<entries\b")


def _split(path: Path, context: Context) -> Iterator[tuple[str, Item]]:
    for where, entry in read_elements(path, context.encoding, "entry"):
        parts = ((triple.text or "").split("|", 2) for triple in entry.iter("mtriple"))
        triples = [[part.strip() for part in triple] for triple in parts]
        # Each file counts its entries from 1.
        name = "/".join(entry.get(key, "") for key in ("category", "size", "eid"))
        for number, lex in enumerate(entry.iter("lex"), 1):
            # The enriched releases have the text in an element of its own.
            text = lex.findtext("text", lex.text or "").strip()
            ids = {"id": f"{name}/{number}", "doc_id": name} if entry.get("eid") else {}
            yield where, {"text": text, "triples": triples, **ids}


FORMAT = Format("webnlg", make_reader(read_item, _split))
