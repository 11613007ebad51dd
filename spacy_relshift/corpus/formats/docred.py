"""DocRED's JSON: a document whose labels join entities, each of which has several mentions.

Each label is kept as a fact. It is also given as a relation: which two mentions state it is not
recorded, so the closest two stand for each pair of entities, and no other pair of mentions counts.
"""

from hashlib import blake2b
from itertools import accumulate, combinations

from ...errors import RelshiftError
from ..io.fields import expect_list, expect_range, get, get_id, get_list, get_name
from ..records import UNTYPED, Entity, Link, Range, Record, Statement
from ..repair.mentions import closest_pair
from .base import Context, Format, Item, fit_tokens, from_sentences, make_reader, token_entity

MAX_ENTITIES = 500


def _read(item: Item, context: Context) -> Record:
    sentences = [expect_list(words, str, "a sentence") for words in get(item, "sents", list)]
    record = from_sentences(sentences)
    # The entities' ids start with it, and must differ from those of other documents.
    record.id = get_id(item, "title") or blake2b(record.text.encode(), digest_size=6).hexdigest()
    starts = [0, *accumulate(map(len, sentences))]
    vertices = get(item, "vertexSet", list)
    if len(vertices) > MAX_ENTITIES:
        raise RelshiftError(f"a document may have at most {MAX_ENTITIES} entities. Split it.")

    index: dict[Range, int] = {}
    mentions: list[list[Range]] = []
    for vertex in vertices:
        members = expect_list(vertex, dict, '"vertexSet"')
        kb_id = f"{record.id}#{len(mentions)}"
        entities = [_read_mention(member, record, starts, kb_id, context) for member in members]
        mentions.append([(entity.start, entity.end) for entity in entities])
        for entity in entities:
            if index.setdefault((entity.start, entity.end), len(index)) == len(record.entities):
                record.entities.append(entity)
            else:
                context.skipped("repeat of a mention in the same text")

    chosen = {}
    for one, other in combinations(range(len(mentions)), 2):
        if pair := closest_pair(mentions[one], mentions[other]):
            chosen[one, other] = index[pair[0]], index[pair[1]]
            chosen[other, one] = index[pair[1]], index[pair[0]]
    # The published test set has no "labels", so nothing in it is known to be negative.
    record.pairs = list(chosen.values()) if "labels" in item else []
    facts: list[Statement] = []
    record.facts = facts if "labels" in item else None
    for label in get_list(item, "labels", dict):
        ends = get(label, "h", int), get(label, "t", int)
        if not all(0 <= end < len(mentions) for end in ends):
            raise RelshiftError(f'a label joins {ends}, but "vertexSet" has {len(mentions)} items.')
        name = get_name(label, "r")
        facts.append(Statement(f"{record.id}#{ends[0]}", f"{record.id}#{ends[1]}", name))
        if ends in chosen:
            record.relations.append(Link(*chosen[ends], name))
        else:
            context.skipped("relation between entities that have no two different mentions")
    return record


def _read_mention(
    item: Item, record: Record, starts: list[int], kb_id: str, context: Context
) -> Entity:
    sentence = get(item, "sent_id", int)
    start, end = expect_range(item.get("pos"), '"pos"')
    if not 0 <= sentence < len(starts) - 1:
        raise RelshiftError(f'"sent_id" is {sentence}, but there are {len(starts) - 1} sentences.')
    if start < 0 or starts[sentence] + end > starts[sentence + 1]:
        raise RelshiftError(
            f'"pos" {[start, end]} lies outside sentence {sentence}. It counts that sentence\'s '
            "tokens from 0."
        )
    label = get_name(item, "type", UNTYPED)
    start, end = starts[sentence] + start, starts[sentence] + end
    place = fit_tokens(record, start, end, get_name(item, "name", ""), context)
    return token_entity(record, *place, label, kb_id)


FORMAT = Format("docred", make_reader(_read), lambda item: "vertexSet" in item)
