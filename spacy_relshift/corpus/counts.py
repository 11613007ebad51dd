"""The figures that describe a corpus as it is written."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from spacy.tokens import Doc, Span

from ..doc import get_pairs, get_relations, pair_offsets
from ..doc.arguments import get_arguments
from ..doc.facts import get_facts, group_mentions, has_only_facts


@dataclass
class CorpusCounts:
    """Counts over Docs.

    unit: "facts" if those are what is counted as relations, and pairs are of entities.
    pairs: The Docs' `relation_pairs`, or else the ordered pairs of arguments in one sentence.
    related_pairs: How many of those have a relation.
    files: The number of Docs in each output file.
    """

    unit: str = "relations"
    docs: int = 0
    entities: int = 0
    pairs: int = 0
    related_pairs: int = 0
    relations: Counter[str] = field(default_factory=Counter)
    files: Counter[Path] = field(default_factory=Counter)

    @property
    def negative_share(self) -> float:
        return 1 - self.related_pairs / self.pairs if self.pairs else 0.0

    def add(self, doc: Doc, file: Path) -> None:
        arguments, relations, pairs = get_arguments(doc), get_relations(doc), get_pairs(doc)
        self.docs += 1
        self.files[file] += 1
        self.entities += len(arguments)
        if has_only_facts(doc):
            facts, n_entities = get_facts(doc), len(group_mentions(doc))
            self.unit = "facts"
            self.relations.update(fact.label for fact in facts)
            self.pairs += n_entities * (n_entities - 1)
            self.related_pairs += len({(fact.head, fact.tail) for fact in facts})
            return
        self.relations.update(relation.label for relation in relations)
        if pairs is None:
            starts = (doc.to_array("SENT_START") == 1).nonzero()[0].tolist()

            def sentence(span: Span) -> int:
                return bisect_right(starts, span.start)

            sizes = Counter(map(sentence, {(s.start, s.end): s for s in arguments}.values()))
            self.pairs += sum(size * (size - 1) for size in sizes.values())
            relations = tuple(r for r in relations if sentence(r.head) == sentence(r.tail))
        else:
            self.pairs += len(pairs)
        self.related_pairs += len({pair_offsets(rel.head, rel.tail) for rel in relations})
