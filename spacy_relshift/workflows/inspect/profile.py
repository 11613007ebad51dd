"""What a labelled corpus holds, counted in one pass."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from ...doc import NO_RELATION, Relation, get_pairs, get_relations, pair_offsets
from ...doc.arguments import collect_arguments, get_arguments
from ...doc.facts import get_facts, has_only_facts, place_facts
from ...pipeline.candidates import find_candidates
from ...pipeline.pairing.entities import REACH, build_entity_pairs
from ...pipeline.suggester import PairSuggester

TypePair = tuple[str, str]


class Miss(Enum):
    """Why no candidate pair reaches a gold relation, and what to do about it."""

    OTHER_SENTENCE = "across sentences (raise the suggester's sentence_window)"
    TOO_FAR = "too far apart (raise the suggester's max_distance)"
    NOT_ARGUMENT = "with an end that is not an entity (add the span to the Doc's entities)"
    NOT_LISTED = "not among the Doc's annotated pairs (add them to its pairs)"
    NO_MENTION = "about an id that no mention has (check that both are written alike)"
    SAME_SPAN = "from a span to itself (remove them)"


@dataclass
class CorpusProfile:
    """The counts for one corpus. A pair is a candidate pair, in one order.

    has_facts (bool): Whether relations are facts of whole documents, and pairs are of entities.
    relations (Counter): Gold relations by label, whether or not a pair reaches them.
    reached (Counter): Those that a pair reaches.
    misses (Counter): The others, by reason.
    doc_labels (list[dict]): For each Doc, its pairs by label. As in training, negatives count
        and a pair with k labels gives each 1/k.
    type_pairs (Counter): Pairs by the entity types of their head and tail.
    related_type_pairs (Counter): Those that have a relation.
    type_pair_labels (dict): Their relations by label.
    relation_gaps (Counter): Gold relations by the number of tokens between their arguments.
    negative_gaps (Counter): The same for the pairs with no relation.
    texts (Counter): Docs by a hash of their text.
    """

    has_facts: bool = False
    n_tokens: int = 0
    n_multilabel: int = 0
    entity_types: Counter[str] = field(default_factory=Counter)
    relations: Counter[str] = field(default_factory=Counter)
    reached: Counter[str] = field(default_factory=Counter)
    misses: Counter[Miss] = field(default_factory=Counter)
    doc_labels: list[dict[str, float]] = field(default_factory=list)
    type_pairs: Counter[TypePair] = field(default_factory=Counter)
    related_type_pairs: Counter[TypePair] = field(default_factory=Counter)
    type_pair_labels: dict[TypePair, Counter[str]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    relation_gaps: Counter[int] = field(default_factory=Counter)
    negative_gaps: Counter[int] = field(default_factory=Counter)
    texts: Counter[int] = field(default_factory=Counter)

    @property
    def n_docs(self) -> int:
        return len(self.doc_labels)

    @property
    def n_pairs(self) -> int:
        return self.type_pairs.total()

    @property
    def negative_share(self) -> float:
        return self.negative_gaps.total() / self.n_pairs

    def count_labels(self, labels: Sequence[str]) -> numpy.ndarray:
        """RETURNS (ndarray): `doc_labels`, of shape (documents, labels)."""
        columns = {label: column for column, label in enumerate(labels)}
        counts = numpy.zeros((self.n_docs, len(labels)))
        for row, doc_labels in enumerate(self.doc_labels):
            for label, count in doc_labels.items():
                counts[row, columns[label]] = count
        return counts


def profile_corpus(docs: Iterable[Doc], suggester: PairSuggester) -> CorpusProfile:
    """Count a stream of labelled Docs. The suggester pairs those with no `relation_pairs`."""
    profile = CorpusProfile()
    for batch in minibatch(docs, 64):
        for doc in filter(has_only_facts, batch):
            _count_facts(profile, doc)
        batch = [doc for doc in batch if not has_only_facts(doc)]
        pairs: list[list[tuple[Span, Span]]] = [[] for _ in batch]
        for index, head, tail in find_candidates(batch, suggester).iter_pairs():
            pairs[index].append((head, tail))
        for doc, doc_pairs in zip(batch, pairs, strict=True):
            if missed := _count_doc(profile, doc, doc_pairs, get_relations(doc), pair_offsets):
                profile.misses.update(_explain_misses(doc, missed, suggester))
    return profile


def _count_facts(profile: CorpusProfile, doc: Doc) -> None:
    """Count pairs of entities, each at its nearest mentions, as a fact_extractor finds them."""
    found: Any = build_entity_pairs().find([doc], PairSuggester(**REACH))
    nearest = found.batch.mention_pairs[found.batch.bounds[:-1]].tolist()
    pairs = [(found.spans[head], found.spans[tail]) for head, tail in nearest]
    placed = place_facts(doc)
    missed = _count_doc(profile, doc, pairs, placed, lambda h, t: (h.kb_id_, t.kb_id_))
    absent = Counter(fact.label for fact in get_facts(doc)) - Counter(r.label for r in placed)
    profile.has_facts = True
    profile.relations += absent
    profile.misses += Counter({Miss.TOO_FAR: len(missed), Miss.NO_MENTION: absent.total()})


def _count_doc(
    profile: CorpusProfile,
    doc: Doc,
    pairs: list[tuple[Span, Span]],
    relations: Sequence[Relation],
    name: Callable[[Span, Span], Any],
) -> list[Relation]:
    """RETURNS (list[Relation]): Those that no pair reaches."""
    profile.n_tokens += len(doc)
    profile.texts[hash(doc.text)] += 1
    profile.entity_types.update(span.label_ for span in get_arguments(doc))

    unreached: dict[tuple[int, ...], list[Relation]] = defaultdict(list)
    for relation in relations:
        unreached[name(relation.head, relation.tail)].append(relation)
        profile.relations[relation.label] += 1
        profile.relation_gaps[_gap(relation.head, relation.tail)] += 1

    doc_labels: dict[str, float] = defaultdict(float)
    for head, tail in pairs:
        types = head.label_, tail.label_
        profile.type_pairs[types] += 1
        labels = [relation.label for relation in unreached.pop(name(head, tail), ())]
        if labels:
            profile.reached.update(labels)
            profile.related_type_pairs[types] += 1
            profile.type_pair_labels[types].update(labels)
            profile.n_multilabel += len(labels) > 1
        else:
            profile.negative_gaps[_gap(head, tail)] += 1
        for label in labels or [NO_RELATION]:
            doc_labels[label] += 1 / (len(labels) or 1)
    profile.doc_labels.append(doc_labels)
    return [relation for missed in unreached.values() for relation in missed]


def _explain_misses(doc: Doc, missed: list[Relation], suggester: PairSuggester) -> Iterable[Miss]:
    listed = get_pairs(doc) is not None
    places = {(span.start, span.end) for span in collect_arguments(doc, suggester.spans_key)}
    sentence_numbers = numpy.cumsum([bool(token.is_sent_start) for token in doc])
    for relation in missed:
        first, second = sorted((span.start, span.end) for span in (relation.head, relation.tail))
        boundaries = sentence_numbers[second[0]] - sentence_numbers[first[1] - 1]
        if first == second:
            yield Miss.SAME_SPAN
        elif listed:
            yield Miss.NOT_LISTED
        elif not {first, second} <= places:
            yield Miss.NOT_ARGUMENT
        elif boundaries > suggester.sentence_window:
            yield Miss.OTHER_SENTENCE
        else:
            yield Miss.TOO_FAR


def _gap(head: Span, tail: Span) -> int:
    return max(tail.start - head.end, head.start - tail.end, 0)
