"""The pairing in which a candidate is two entities, read from their pairs of mentions."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy
from numpy import ndarray
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from ...doc import Relation, get_facts
from ...doc.arguments import collect_arguments
from ...doc.facts import get_ids, list_names, place_facts, split_ids, with_id
from ...errors import RelshiftError
from ...models.facts import FactBatch
from ...shift.adjustment import shift_logits
from ..candidates import Candidates, find_candidates, get_spans_key
from ..suggester import Suggester
from ..training.targets import AlignedExample, align_example
from .mentions import MentionPairs
from .precedents import count_precedents, weigh_precedents

# What the suggester of a fact_extractor starts from. Sentences set no limit.
REACH: dict[str, Any] = {"sentence_window": 400, "max_distance": 400}
# The most that a fact's loss outweighs a mention's, where facts are the rarer. Set on dev data.
_MAX_LOSS_WEIGHT = 5.0
# The odds that training starts from, of a pair having any label at all.
_FIRST_ODDS = numpy.exp(-2)


@registry.misc("spacy-relshift.EntityPairs.v1")
def build_entity_pairs(
    *,
    max_mention_pairs: int = 24,
    n_evidence: int = 3,
    plausible: float = 0.01,
    precedent_weight: float = 0.6,
    precedent_docs: float = 2.0,
) -> "EntityPairs":
    """Build the pairing that scores the facts of whole documents."""
    if min(max_mention_pairs, n_evidence) < 1 or precedent_docs <= 0:
        raise RelshiftError("max_mention_pairs, n_evidence and precedent_docs must be positive.")
    return EntityPairs(max_mention_pairs, n_evidence, plausible, (precedent_weight, precedent_docs))


class EntityPairs(MentionPairs):
    def __init__(
        self, max_mention_pairs: int, n_evidence: int, plausible: float, prior: tuple[float, float]
    ) -> None:
        self.max_mention_pairs = max_mention_pairs
        self.n_evidence = n_evidence
        self.plausible = plausible
        self.prior = prior
        self.state = {"precedents": count_precedents([], ()), "loss_weight": 1.0}

    def find(self, docs: Sequence[Doc], suggester: Suggester, **options: Any) -> Candidates:
        """Find the ordered pairs of entities that the suggester offers any pair of mentions for.

        RETURNS (Candidates): With a FactBatch, whose pairs join the entities' first mentions.
        """
        # In training, which is when pairs are given, only the gold mentions have ids.
        mentions = options.get("arguments") if options.get("given") is None else None
        options["given"], options["arguments"] = [None] * len(docs), []
        for doc, spans in zip(docs, mentions or options["given"], strict=True):
            spans = collect_arguments(doc, get_spans_key(suggester)) if spans is None else spans
            options["arguments"].append([with_id(s, kb_id) for s in spans for kb_id in get_ids(s)])
        found = find_candidates(docs, suggester, **options)
        batch, numbers = found.batch, {}  # type: ignore[var-annotated]
        owners = batch.doc_bounds.searchsorted(batch.arguments[:, 0], side="right").tolist()
        keys = zip(owners, (span.kb_id for span in found.spans), strict=True)
        entities = numpy.array([numbers.setdefault(key, len(numbers)) for key in keys], "int64")

        pairs = batch.pairs[entities[batch.pairs[:, 0]] != entities[batch.pairs[:, 1]]]
        facts = entities[pairs] @ [len(numbers), 1]
        order = numpy.lexsort((numpy.abs(numpy.diff(batch.arguments[pairs, 0])[:, 0]), facts))
        pairs, facts = pairs[order], facts[order]
        near = numpy.arange(len(facts)) - facts.searchsorted(facts) < self.max_mention_pairs
        pairs, starts = pairs[near], numpy.flatnonzero(numpy.diff(facts[near], prepend=-1))
        firsts = numpy.unique(entities, return_index=True)[1]
        fields = batch.docs, batch.arguments, batch.types, firsts[entities[pairs[starts]]]
        bounds = numpy.append(starts, len(pairs))
        return found._replace(batch=FactBatch(*fields, entities, pairs, bounds))

    def describe(self) -> dict[str, Any]:
        return {"facts": True}

    def check_model(self, model: Any, name: str) -> None:
        if not (model.has_ref("pairs") and model.get_ref("pairs").name == "fact_head"):
            raise RelshiftError(f"'{name}' needs a spacy-relshift.FactModel.v1 as its model.")

    def get_gold(self, reference: Doc) -> Sequence[Relation]:
        return place_facts(reference)

    def align(
        self, example: Example, spans_key: str, symmetric: Collection[str], soft: bool
    ) -> AlignedExample:
        gold: dict[Any, dict[str, float]] = {}
        for fact in get_facts(example.reference):
            ends = fact.head, fact.tail
            for key in (ends, ends[::-1]) if fact.label in symmetric else (ends,):
                gold.setdefault(key, {})[fact.label] = fact.score if soft else 1.0
        return align_example(example, spans_key, symmetric, soft)._replace(pairs=None, gold=gold)

    def list_keys(self, candidates: Candidates) -> list[Any]:
        return [(head.kb_id_, tail.kb_id_) for _, head, tail in candidates.iter_pairs()]

    def initialize(self, get_references: Callable[[], Iterable[Doc]], extractor: Any) -> None:
        n_mentions, documents = 0, []
        for doc in get_references():
            mentions = collect_arguments(doc, extractor.spans_key)
            n_mentions += len(mentions)
            names = list_names(mentions, extractor.entity_map)
            types = {kb_id: kind for _, kind, ids in names for kb_id in split_ids(ids)}
            documents.append((types, [(f.head, f.tail, f.label) for f in get_facts(doc)]))
        n_facts = sum(len(facts) for _, facts in documents)
        self.state["precedents"] = count_precedents(documents, extractor.symmetric_labels)
        self.state["loss_weight"] = min(max(n_mentions / max(n_facts, 1), 1.0), _MAX_LOSS_WEIGHT)
        classifier, n_labels = extractor.model.get_ref("classifier"), len(extractor.labels)
        if classifier.attrs.get("multilabel") and (set_odds := classifier.attrs.get("set_priors")):
            set_odds(classifier, numpy.full(1 + n_labels, _FIRST_ODDS / max(n_labels, 1)))

    def weigh_mentions(self, batch: Any, certainty: ndarray) -> ndarray:
        """An entity is as certain as its surest mention."""
        surest = numpy.zeros(len(certainty))
        numpy.maximum.at(surest, batch.entities, certainty)
        return surest[batch.entities]

    def shift(
        self, candidates: Candidates, scores: ndarray, labels: Sequence[str], multilabel: bool
    ) -> ndarray:
        ids, pairs = [span.kb_id_ for span in candidates.spans], candidates.batch.pairs
        offsets = weigh_precedents(self.state["precedents"], ids, pairs, labels, *self.prior)
        return shift_logits(scores, offsets, multilabel).astype("float32")

    def explain(
        self, batch: Any, scores: ndarray, score: Callable[[Any], ndarray]
    ) -> dict[str, list[bytes]]:
        """Rank a pair's pairs of mentions by what each scores alone for the pair's best label."""
        sizes = numpy.diff(batch.bounds)
        owners = numpy.arange(len(sizes)).repeat(sizes)
        merits = numpy.zeros(len(owners))
        chosen = (scores[:, 1:].max(axis=1, initial=0) > self.plausible) & (sizes > 1)
        if len(rows := numpy.flatnonzero(chosen[owners])):
            labels = scores[owners[rows], 1:].argmax(axis=1) + 1
            alone = score(batch.take_apart(rows))[numpy.arange(len(rows)), labels]
            # What one sentence says is what a reader can check.
            sentences = batch.sentence_of(batch.arguments[batch.mention_pairs[rows], 0])
            merits[rows] = alone + (sentences[:, 0] == sentences[:, 1])
        docs = batch.pair_docs()
        ranked = batch.mention_pairs[numpy.lexsort((-merits, owners))]
        ranked = ranked - batch.argument_bounds[docs[owners], None]
        ranks = numpy.arange(len(owners)) - batch.bounds[owners]
        kept = ranks < self.n_evidence
        evidence = numpy.full((len(sizes), self.n_evidence, 2), -1, dtype="<i4")
        evidence[owners[kept], ranks[kept]] = ranked[kept]
        bounds = docs.searchsorted(numpy.arange(len(batch.docs) + 1))
        return {"evidence": [evidence[start:end].tobytes() for start, end in pairwise(bounds)]}
