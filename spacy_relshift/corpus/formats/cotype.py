"""CoType's JSONL: a sentence, with entities and relations given as strings.

Relations join names, not mentions, so each name becomes one entity. The entities' "start" is an
ordinal and can't place them.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ..io.fields import get, get_id, get_list, get_name
from ..records import UNTYPED, Entity, Record
from ..repair.labels import is_negative
from ..repair.mentions import find_mentions, fold, unescape_brackets
from .base import Context, Format, Item, RecordBuilder, make_reader


def _read_item(item: Item, context: Context) -> Record:
    text = _get_text(item, "sentText").strip()
    record = Record(text, sents=[(0, len(text))])
    document, sentence = get_id(item, "articleId"), get_id(item, "sentId")
    if document is not None:
        record.meta["document"] = document
        record.id = None if sentence is None else f"{document}:{sentence}"

    types: dict[str, str] = {}
    for mention in get_list(item, "entityMentions", dict):
        name = _get_text(mention, "text")
        if name in types:
            context.note("further mention of a name in its sentence, which gets one entity")
        types.setdefault(name, _choose_type(get_name(mention, "label", UNTYPED), context))
    # Relations may spell a name without its accents.
    spellings = {fold(name): name for name in reversed(types)}
    links = []
    for link in get_list(item, "relationMentions", dict):
        ends = [_get_text(link, key) for key in ("em1Text", "em2Text")]
        head, tail = [end if end in types else spellings.get(fold(end), end) for end in ends]
        for name in (head, tail):
            if name not in types:
                context.repaired(f"argument that is not among the entities, added as {UNTYPED}")
                types[name] = UNTYPED
        links.append((head, tail, get_name(link, "label")))

    builder = RecordBuilder(record, context)
    place_names(types, builder)
    for head, tail, label in links:
        if head != tail or not is_negative(label):
            builder.link(head, tail, label)
    return record


def _get_text(item: Item, key: str) -> str:
    return unescape_brackets(get(item, key, str))


def _choose_type(label: str, context: Context) -> str:
    """Reduce a list of paths, such as "/person/actor,/person", to the commonest root."""
    if not label.startswith("/") or (label.count("/") == 1 and "," not in label):
        return label
    context.note("entity with several or fine-grained types, given the commonest coarse one")
    roots = Counter("/" + path.strip("/ ").partition("/")[0] for path in label.split(","))
    return max(sorted(roots), key=roots.__getitem__)


def place_names(types: dict[str, str], builder: RecordBuilder) -> None:
    """Put each name on its first mention that is not part of a longer name."""
    text = builder.record.text
    covered = bytearray(len(text))
    for name in sorted(types, key=len, reverse=True):
        if not (places := find_mentions(text, name)):
            builder.context.skipped("entity that is not in its sentence")
            continue
        free = (place for place in places if not any(covered[slice(*place)]))
        builder.add(name, Entity(*next(free, places[0]), types[name], text=name))
        for start, end in places:
            covered[start:end] = b"\1" * (end - start)


def _read(path: Path, context: Context) -> Iterable[Record]:
    records = list(make_reader(_read_item)(path, context))
    listed = [{link[:2] for link in record.relations} for record in records]
    possible = sum(len(record.entities) * (len(record.entities) - 1) for record in records)
    negatives = any(is_negative(link.label) for record in records for link in record.relations)
    if negatives and 2 * sum(map(len, listed)) < possible:
        reason = "file that lists only a sample of its negatives, read as `pairs=listed`"
        context.tally.add("note", reason, str(path))
        for record, pairs in zip(records, listed, strict=True):
            record.pairs = sorted(pairs)
    return records


FORMAT = Format("cotype", _read, lambda item: "sentText" in item)
