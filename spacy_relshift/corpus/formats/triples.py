"""A text with a list of triples, whose parts are names, or objects with a name and offsets."""

import re
from collections.abc import Iterable
from typing import Any

from ...errors import RelshiftError
from ..io.fields import expect, expect_list, expect_range, get, get_id, get_list, get_name
from ..io.roles import ROLE_NAMES
from ..records import UNTYPED, Entity, Record
from ..repair.mentions import find_mentions, inside_word, unescape_brackets
from .base import Context, Format, Item, RecordBuilder, fold_keys, make_reader
from .cotype import place_names

_LISTS = ("triple_list", "spo_list", "triples", "triplets", "relation_list", "spo")
# Other formats have these keys too.
_SHARED_LISTS = ("relations", "relation")
_TEXTS = ("text", "sentence", "sent", "context", "input")
_LABELS = ("predicate", "relation", "relationtype", "rel", "pred", "property", "r", "p")
_NAMES = ("surfaceform", "name", "text", "mention", "word", "value", "entity")
_SPANS = ("boundaries", "charspan", "span", "pos", "position", "offset")
# REBEL's other form: "<triplet> head <subj> tail <obj> label <subj> tail <obj> label".
_TAIL_AND_LABEL = re.compile(r"<subj>([^<]*)<obj>([^<]*)")
_LITERAL = re.compile(r'"(.+)"(?:@[\w-]+|\^\^\S+)?')


def _recognise(item: Item) -> bool:
    if not isinstance(text := _first(item, _TEXTS), str) or "version" in item:
        return False
    if _get_gliner_output(item) is not None or _is_scier(item):
        return True
    triples = _first(item, _SHARED_LISTS)
    if not isinstance(triples, list):
        return any(isinstance(item.get(key), list | str) for key in _LISTS)
    first = triples[0]
    head = _first(fold_keys(first), ROLE_NAMES["head"]) if isinstance(first, dict) else None
    if isinstance(first, list) and len(first) == 3:
        head = first[0]
    name = _first(fold_keys(head), _NAMES) if isinstance(head, dict) else head
    return isinstance(name, str) and not name.isdecimal() and name in text


def _get_gliner_output(item: Item) -> Item | None:
    output = item.get("output", item.get("schema"))
    return output if isinstance(output, dict) and {"entities", "relations"} & {*output} else None


def _is_scier(item: Item) -> bool:
    return "ner" in item and isinstance(item.get("rel"), list)


def _respell(item: Item) -> Item:
    """Give a record of GLiNER2 or of SciER the usual keys."""
    if (output := _get_gliner_output(item)) is not None:
        by_type = get(output, "entities", dict, {})
        named = [[name, kind] for kind in by_type for name in get_list(by_type, kind, str)]
        triples: list[Any] = [
            {**get(link, label, dict), "predicate": label}
            for link in get_list(output, "relations", dict)
            for label in link
        ]
    elif _is_scier(item):
        named = [expect_list(entry, str, "an entity") for entry in get_list(item, "ner", list)]
        triples = item["rel"]
    else:
        return item
    entities = [dict(zip(("name", "type"), entry, strict=False)) for entry in named]
    return {**item, "entities": entities, "triples": triples}


def read_item(item: Item, context: Context) -> Record:
    item = _respell(item)
    text = unescape_brackets(expect(_first(item, _TEXTS), str, '"text"'))
    record = Record(text, id=get_id(item, "id", "ID", "docid"))
    if (document := get_id(item, "doc_id")) is not None:
        record.meta["document"] = document
    triples = _first(item, (*_LISTS, *_SHARED_LISTS)) or []
    if isinstance(triples, str) and "<triplet>" in triples:
        triples = [
            [part.partition("<subj>")[0].strip(), label.strip(), tail.strip()]
            for part in triples.split("<triplet>")
            for tail, label in _TAIL_AND_LABEL.findall(part)
        ]
    links = [
        (_fit_name(head, text), _fit_name(tail, text), label)
        for head, tail, label in map(_read_triple, expect(triples, list, "The triples"))
    ]
    listed = _first(item, ("entities", "entity_list"))
    listed = [e for e in listed if isinstance(e, dict)] if isinstance(listed, list) else []
    entities = [_fit_name(_read_end(e), text) for e in map(fold_keys, listed) if _first(e, _NAMES)]
    builder = RecordBuilder(record, context)
    _add_entities([*entities, *(end for link in links for end in link[:2])], builder)
    for head, tail, label in links:
        builder.link(_key(head), _key(tail), label)
    return record


def _fit_name(entity: Entity, text: str) -> Entity:
    """Spell a name of DBpedia's as the text does. It has underscores for spaces, and may be in
    quotation marks or end in a qualifier: "Ada_(poet)", "Paris,_Texas"."""
    name, plain = entity.text, entity.text.replace("_", " ")
    if literal := _LITERAL.fullmatch(name):
        forms = [literal[1]]
    else:
        forms = [plain, plain.partition(" (")[0], plain.partition(", ")[0]] if "_" in name else []
    for form in [name, *forms] if forms and entity.start < 0 else ():
        places = find_mentions(text, form)
        if places and not any(inside_word(text, edge) for edge in places[0]):
            return entity._replace(text=form)
    return entity


def _add_entities(entities: list[Entity], builder: RecordBuilder) -> None:
    """A name with no offsets is the first entity that has that name, or else its first mention."""
    for entity in entities:
        if entity.start >= 0 and _key(entity) not in builder.index:
            builder.add(_key(entity), entity)
    for number, entity in enumerate(builder.record.entities):
        builder.index.setdefault(entity.text, number)
    types: dict[str, str] = {}
    for entity in entities:
        if _key(entity) not in builder.index and types.get(entity.text, UNTYPED) == UNTYPED:
            types[entity.text] = entity.label
    if any(len(find_mentions(builder.record.text, name)) > 1 for name in types):
        builder.context.note("text in which a name occurs more than once; its first one was taken")
    place_names(types, builder)


def _key(entity: Entity) -> str | tuple[int, int]:
    return entity.text if entity.start < 0 else (entity.start, entity.end)


def _read_triple(triple: Any) -> tuple[Entity, Entity, str]:
    if not isinstance(triple, dict):
        if len(parts := expect(triple, list, "A triple")) != 3:
            raise RelshiftError(f"a triple must be [head, label, tail], not {parts[:5]}.")
        triple = dict(zip(("subject", "predicate", "object"), parts, strict=True))
    fields = fold_keys(triple)
    head, tail = (_read_end(_gather(fields, names)) for names in ROLE_NAMES.values())
    label = _to_name(_first(fields, (*_LABELS, "label", "type")))
    if not (label and all(end.text or end.start >= 0 for end in (head, tail))):
        raise RelshiftError(
            "a triple needs a subject, a predicate and an object, or a head, a relation and a "
            f"tail. This one has the keys {list(triple)[:12]}."
        )
    return head, tail, label


def _gather(triple: Item, roles: tuple[str, ...]) -> Item:
    """Collect one end's fields, from its own object and from keys such as "subject_type"."""
    parts = (*_NAMES, *_SPANS, "type", "start", "end", "id")
    fields = {part: _first(triple, (role + part for role in roles)) for part in parts}
    value = _first(triple, roles) or fields.pop("entity")
    return fields | (fold_keys(value) if isinstance(value, dict) else {"surfaceform": value})


def _read_end(fields: Item) -> Entity:
    """An entity with no offsets starts at -1."""
    span = _first(fields, _SPANS)
    if not isinstance(span, list):
        span = [_first(fields, (e, f"{e}idx", f"{e}char", f"{e}offset")) for e in ("start", "end")]
    name = unescape_brackets(_to_name(_first(fields, _NAMES)))
    start, end = (-1, -1) if None in span else expect_range(span, "An entity's offsets")
    label = _to_name(_first(fields, ("type", "label"))) or UNTYPED
    return Entity(start, end, label, _to_name(_first(fields, ("uri", "kbid"))), name)


def _to_name(value: Any) -> str:
    if isinstance(value, dict):
        value = _first(fold_keys(value), (*_NAMES, "label", "uri"))
    return get_name({"name": value[0] if isinstance(value, list) else value}, "name", "")


def _first(item: Item, keys: Iterable[str]) -> Any:
    return next((item[key] for key in keys if item.get(key) not in (None, "", [])), None)


FORMAT = Format("triples", make_reader(read_item), _recognise, "chars")
