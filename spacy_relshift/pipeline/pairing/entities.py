"""The pairing in which a candidate is two entities, read from their pairs of mentions."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy
from numpy import ndarray
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from ...doc import NO_RELATION, Relation, get_facts
from ...doc.arguments import collect_arguments
from ...doc.facts import get_ids, list_names, place_facts, split_ids, with_id
from ...errors import RelshiftError
from ...models.facts import FactBatch
from ...shift.adjustment import shift_logits
from ..candidates import Candidates, find_candidates, get_spans_key
from ..suggester import Suggester
from ..training.partial import get_partial
from ..training.targets import AlignedExample, align_example
from .evidence import EvidenceLimits, find_evidence
from .label_types import add_label_types, fit_label_types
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
    evidence_share: float = 0.0,
    precedent_weight: float = 0.6,
    precedent_docs: float = 2.0,
    learn_label_types: bool = False,
) -> "EntityPairs":
    """Build the pairing that scores the facts of whole documents."""
    if min(max_mention_pairs, n_evidence) < 1 or precedent_docs <= 0:
        raise RelshiftError("max_mention_pairs, n_evidence and precedent_docs must be positive.")
    evidence = EvidenceLimits(n_evidence, plausible, evidence_share)
    prior = precedent_weight, precedent_docs
    return EntityPairs(max_mention_pairs, evidence, prior, learn_label_types)


class EntityPairs(MentionPairs):
    def __init__(
        self,
        max_mention_pairs: int,
        evidence: EvidenceLimits,
        prior: tuple[float, float],
        learn_label_types: bool,
    ) -> None:
        self.max_mention_pairs = max_mention_pairs
        self.evidence = evidence
        self.prior = prior
        self.learn_label_types = learn_label_types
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
        if known := self.state.get("label_types"):
            pairs = pairs[fit_label_types(known, found.types, pairs, [NO_RELATION])[:, 0]]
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
        item, partial = align_example(example, spans_key, symmetric, soft), get_partial(example.y)
        has_entities = item.has_entities and (partial is None or partial.all_mentions)
        return AlignedExample(item.doc, None, gold, has_entities, partial)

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
        # Ids that would never be looked up are not kept.
        counted = documents if self.prior[0] else []
        self.state["precedents"] = count_precedents(counted, extractor.symmetric_labels)
        self.learn(get_references(), extractor)
        self.state["loss_weight"] = min(max(n_mentions / max(n_facts, 1), 1.0), _MAX_LOSS_WEIGHT)
        classifier, n_labels = extractor.model.get_ref("classifier"), len(extractor.labels)
        if classifier.attrs.get("multilabel") and (set_odds := classifier.attrs.get("set_priors")):
            set_odds(classifier, numpy.full(1 + n_labels, _FIRST_ODDS / max(n_labels, 1)))

    def learn(self, references: Iterable[Doc], extractor: Any) -> None:
        if self.learn_label_types:
            facts = (fact for doc in references for fact in place_facts(doc))
            known = self.state.setdefault("label_types", {})
            add_label_types(known, facts, extractor.entity_map, extractor.symmetric_labels)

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
        if known := self.state.get("label_types"):
            fits = fit_label_types(known, candidates.types, pairs, labels)
            offsets = numpy.where(fits, offsets, -numpy.inf)
        return shift_logits(scores, offsets, multilabel).astype("float32")

    def explain(
        self, batch: Any, scores: ndarray, score: Callable[[Any], ndarray]
    ) -> dict[str, list[bytes]]:
        return find_evidence(batch, scores, score, self.evidence)
