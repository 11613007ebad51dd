"""Labelling the pairs of mentions in a Doc from a table of facts."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import permutations
from random import Random

from spacy.tokens import Doc

from ...doc import set_pairs, set_relations
from ...doc.arguments import get_arguments
from ...doc.facts import UNLINKED, group_mentions, set_facts, with_id
from ...pipeline.suggester import Suggester
from .facts import Facts


@dataclass
class Labeller:
    """Gives each candidate pair the relations that the table has for it.

    negative_rate: The share of the other pairs that is kept, as negatives.
    types: The entity types to hold against the table's.
    whole: Give the Doc the facts between the entities that it mentions, and no relations.
    """

    facts: Facts
    suggester: Suggester
    negative_rate: float
    random: Random
    types: Collection[str]
    whole: bool
    n_known_mentions: int = 0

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
            labels = self.facts.look_up(*ends, (head.label_, tail.label_), self.types)
            found = [(head, tail, label) for label in labels]
            relations += found
            if self.negative_rate < 1 and (found or self.random.random() < self.negative_rate):
                pairs.append((head, tail))
        set_relations(doc, relations)
        if self.negative_rate < 1:
            set_pairs(doc, pairs)

    def _find_facts(self, doc: Doc) -> Iterator[tuple[str, str, str]]:
        resolved = []
        for kb_id, (first, *_) in group_mentions(doc).items():
            mention = first if kb_id.startswith(UNLINKED) else with_id(first, kb_id)
            if found := self.facts.resolve(mention):
                resolved.append((kb_id, found, first.label_))
        self.n_known_mentions += len(resolved)
        for (head, heads, head_type), (tail, tails, tail_type) in permutations(resolved, 2):
            for label in self.facts.look_up(heads, tails, (head_type, tail_type), self.types):
                yield head, tail, label
