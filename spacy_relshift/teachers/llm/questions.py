"""The two questions about a passage, and what their answers come to on the Doc."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, product, repeat
from typing import NamedTuple

from spacy.tokens import Span
from spacy.util import filter_spans

from ...doc.names import get_anaphor, is_anaphor, strip_name
from ..schema import SLOT, Description, Schema, list_types
from .answers import Item, Request
from .passages import Passage, fold_name, squeeze

# The type of what a relation with no `head` or no `tail` joins.
ANY_TYPE = "ENTITY"

_STRING = {"type": "string"}
_NOT_FOUND, _REPEAT = "name(s) not found", "repeat(s)"


class Reach(NamedTuple):
    """The candidates that lie in a passage.

    mentions (dict[int, tuple[Span, str]]): Each with its type, by its number among the candidates'.
    labels (dict[tuple[int, int], list[str]]): Those that fit each head and tail.
    """

    passage: Passage
    mentions: dict[int, tuple[Span, str]]
    labels: dict[tuple[int, int], list[str]]


def list_wanted_types(schema: Schema) -> list[str]:
    is_open = any(not (entry.head and entry.tail) for entry in schema.values())
    return sorted(list_types(schema) | ({ANY_TYPE} if is_open else set()))


def ask_for_entities(passage: Passage, schema: Schema, prompt: str) -> Request:
    types = list_wanted_types(schema)
    uses = [_describe(entry, entry.says[:1], "") for entry in schema.values()]
    instructions = "\n".join([prompt, f"Types: {', '.join(types)}", *uses])
    fields = {"name": _STRING, "type": {**_STRING, "enum": types}}
    data = {"text": squeeze(passage.span.text)}
    return Request(instructions, data, "entities", fields, len(passage.span) // 2)


def read_entities(
    passage: Passage, items: list[Item], schema: Schema
) -> tuple[list[Span], list[str]]:
    """A name that is listed with several types gives them to its mentions in turn.

    RETURNS (tuple): Every mention of each name, and why each other item was dropped.
    """
    types, dropped, places = list_wanted_types(schema), [], {}
    listed = defaultdict(list)
    for item in items:
        name = squeeze(item["name"])
        if item["type"] not in types:
            dropped.append("unknown type(s)")
        elif not (found := passage.find(name)):
            dropped.append(_NOT_FOUND)
        elif not get_anaphor(name):
            # Which "she" is whose is for the grouping to say.
            places[name] = sorted(found)
            listed[name].append(item["type"])
    # A part of a longer name takes no turn.
    whole = set(filter_spans([span for found in places.values() for span in found]))
    mentions = []
    for name, kinds in listed.items():
        own = [span for span in places[name] if span in whole]
        used = kinds[: max(len(own), 1) if len(set(kinds)) > 1 else 1]
        dropped += [_REPEAT] * (len(kinds) - len(used))
        for span, kind in zip(own, chain(used, repeat(used[-1])), strict=False):
            mentions.append(Span(span.doc, span.start, span.end, kind))
    return mentions, dropped


def ask_for_relations(reach: Reach, schema: Schema, prompt: str) -> Request:
    lines = [prompt]
    for label, entry in schema.items():
        lines.append(f"{label}: {_describe(entry, entry.says, '{slot}: ')}")
        if entry.unless:
            lines.append(f"  Not if the text says: {_describe(entry, entry.unless, '{slot}: ')}")
    sentences = [squeeze(sentence.text) for sentence in reach.passage.sentences]
    names = dict.fromkeys((squeeze(span.text), kind) for span, kind in reach.mentions.values())
    data = {
        "sentences": dict(enumerate(sentences, 1)),
        "entities": [f"{name} <{kind}>" for name, kind in names],
    }
    label_field = {**_STRING, "enum": [*schema]}
    fields = {"sentence": {"type": "integer"}, "head": _STRING, "label": label_field}
    most = sum(map(len, reach.labels.values()))
    return Request("\n".join(lines), data, "relations", {**fields, "tail": _STRING}, most)


def read_relations(
    reach: Reach, items: list[Item], schema: Schema
) -> tuple[dict[tuple[int, int, str], float], list[str]]:
    """Give each item to the pair of mentions that it fits best.

    RETURNS (tuple): The probability of each head, tail and label, and why each other was dropped.
    """
    stated: dict[tuple[int, int, str], float] = {}
    dropped = []
    for item in items:
        label, number = item["label"], item.get("sentence")
        heads, tails = (_find_mentions(reach, item[end], number) for end in ("head", "tail"))
        pairs = [pair for pair in product(heads, tails) if label in reach.labels.get(pair, ())]
        if label not in schema:
            dropped.append("unknown label(s)")
        elif not (heads and tails):
            dropped.append(_NOT_FOUND)
        elif not pairs:
            dropped.append("pair(s) of the wrong types or too far apart")
        elif (*(best := min(pairs, key=lambda p: _rank(reach, p, item))), label) in stated:
            dropped.append(_REPEAT)
        else:
            for head, tail in (best, best[::-1])[: 1 + schema[label].symmetric]:
                stated[head, tail, label] = item["probability"]
    return stated, dropped


def _describe(entry: Description, sentences: Iterable[str], prefix: str) -> str:
    types = {"head": entry.head, "tail": entry.tail}

    def fill(slot: str) -> str:
        return f"<{prefix.format(slot=slot)}{' or '.join(types[slot]) or 'any type'}>"

    return " Or: ".join(SLOT.sub(lambda found: fill(found[1].lower()), one) for one in sentences)


def _find_mentions(reach: Reach, name: str, number: object) -> Sequence[int]:
    """The mentions of the entity with a name. A pronoun stands only for itself in its sentence."""
    by_name, by_id = defaultdict(list), defaultdict(list)
    for index, (span, kind) in reach.mentions.items():
        by_id[span.kb_id].append(index)
        if not is_anaphor(span) or reach.passage.get_number(span) == number:
            for form in (span.text, strip_name(span.text), f"{span.text}<{kind}>"):
                by_name[fold_name(form)].append(index)
    named = by_name[fold_name(name)] or by_name[fold_name(strip_name(name))]
    ids = {span.kb_id for span in (reach.mentions[i][0] for i in named) if not is_anaphor(span)}
    return sorted({*named, *(index for kb_id in ids - {0} for index in by_id[kb_id])})


def _rank(reach: Reach, pair: tuple[int, int], item: Item) -> tuple[int, ...]:
    """The best pair is in the sentence that the item names, and then the closest."""
    head, tail = (reach.mentions[index][0] for index in pair)
    numbers = [reach.passage.get_number(span) for span in (head, tail)]
    gap = max(head.start - tail.end, tail.start - head.end)
    return -numbers.count(item.get("sentence")), abs(numbers[0] - numbers[1]), gap  # type: ignore[arg-type]
