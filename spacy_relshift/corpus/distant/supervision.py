"""Labelling the pairs of mentions in a Doc from a table of facts."""

import random
from collections.abc import Collection, Iterator
from itertools import permutations

from spacy.tokens import Doc

from ...doc import set_pairs, set_relations
from ...doc.arguments import get_arguments
from ...doc.facts import UNLINKED, group_mentions, set_facts, with_id
from ...pipeline.suggester import Suggester
from .facts import Facts


class Labeller:
    """Gives each candidate pair the relations that the table has for it.

    facts (Facts): The table.
    suggester (Suggester): Says which pairs are candidates.
    negative_rate (float): The share of the other pairs that is kept, as negatives.
    seed (int): The seed for drawing them.
    types (Collection[str]): The entity types to hold against the table's. A mention of one of them
        is no head or tail of a relation that the table never gives it for.
    whole (bool): Give the Doc the facts between the entities that it mentions, and no relations.
    """

    def __init__(
        self,
        facts: Facts,
        suggester: Suggester,
        negative_rate: float,
        seed: int,
        types: Collection[str] = (),
        whole: bool = False,
    ) -> None:
        self.whole = whole
        self.facts = facts
        self.suggester = suggester
        self.negative_rate = negative_rate
        self.random = random.Random(seed)
        self.n_known_mentions = 0
        # For heads and for tails, the relations that each type can't have.
        self.barred = [
            {
                name: {k for k, roles in facts.roles.items() if name not in roles[side]}
                for name in types
            }
            for side in (0, 1)
        ]

    def __call__(self, doc: Doc) -> None:
        """Replace a Doc's relations, and all of its user data but its id and metadata."""
        for key in [key for key in doc.user_data if key not in ("id", "meta")]:
            del doc.user_data[key]
        if self.whole:
            set_relations(doc, [])
            set_facts(doc, self._find_facts(doc))
            return
        entities = {(span.start, span.end): self.facts.resolve(span) for span in get_arguments(doc)}
        self.n_known_mentions += sum(map(bool, entities.values()))
        relations, pairs = [], []
        for head, tail in self.suggester(doc) if len(entities) > 1 else ():
            ends = entities[head.start, head.end], entities[tail.start, tail.end]
            barred = {*self.barred[0].get(head.label_, ()), *self.barred[1].get(tail.label_, ())}
            found = [(head, tail, label) for label in self.facts.look_up(*ends, barred)]
            relations += found
            if self.negative_rate < 1 and (found or self.random.random() < self.negative_rate):
                pairs.append((head, tail))
        set_relations(doc, relations)
        if self.negative_rate < 1:
            set_pairs(doc, pairs)

    def _find_facts(self, doc: Doc) -> Iterator[tuple[str, str, str]]:
        resolved = {
            kb_id: (found, mentions[0].label_)
            for kb_id, mentions in group_mentions(doc).items()
            if (
                found := self.facts.resolve(
                    with_id(mentions[0], kb_id * (not kb_id.startswith(UNLINKED)))
                )
            )
        }
        self.n_known_mentions += len(resolved)
        for (head, (heads, head_type)), (tail, (tails, tail_type)) in permutations(
            resolved.items(), 2
        ):
            barred = {*self.barred[0].get(head_type, ()), *self.barred[1].get(tail_type, ())}
            yield from ((head, tail, label) for label in self.facts.look_up(heads, tails, barred))
