"""The `fact_extractor` component."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model, to_numpy

from ...doc import get_facts
from ...doc.arguments import collect_arguments, set_arguments
from ...doc.blocks import Header
from ...doc.facts import UNLINKED, get_ids, is_local, place_facts, split_ids
from ...errors import RelshiftError
from ...shift.adjustment import shift_logits
from ...shift.priors import Priors
from ..candidates import Arguments, Candidates, TypeTranslator
from ..decisions import pack_scores, store_scores
from ..joint import JointExtractor, Reading
from ..training.targets import AlignedExample, fill_negatives
from .candidates import find_fact_candidates
from .linker import Linker
from .precedents import count_precedents, weigh_precedents

N_EVIDENCE = 3
# A pair that scores less for every label gets its nearest mentions as its evidence.
_PLAUSIBLE = 0.01
# How far to trust a fact about an entity that was found here and that the lexicon lacks. And the
# most that a fact's loss outweighs a mention's, where facts are the rarer. Set on dev data.
_UNLINKED_CERTAINTY = 0.3
_MAX_FACT_WEIGHT = 5.0
# The odds that training starts from, of a pair having any label at all.
_FIRST_ODDS = numpy.exp(-2)


class FactPredictions(NamedTuple):
    """
    mentions (list[list[Span]]): Each Doc's, all with ids.
    evidence (ndarray): (n_pairs, N_EVIDENCE, 2) arguments, best first, or -1.
    """

    candidates: Candidates
    scores: ndarray
    mentions: list[list[Span]]
    evidence: ndarray


class FactExtractor(JointExtractor):
    """Finds and links mentions, unless a Doc has them, and scores pairs of entities."""

    def __init__(
        self, vocab: Vocab, model: Model, name: str = "fact_extractor", **settings: Any
    ) -> None:
        """
        model (Model): A FactModel.
        settings (Any): As for JointExtractor.
        """
        super().__init__(vocab, model, name, **settings)
        if model.get_ref("pairs").name != "fact_head":
            raise RelshiftError(f"'{name}' needs a spacy-relshift.FactModel.v1 as its model.")
        self.cfg.update(lexicon={}, precedents=count_precedents([], ()), fact_weight=1.0)
        self._linker = Linker(self.cfg["lexicon"])

    def add_names(self, names: Iterable[tuple[str, str, str]]) -> None:
        """Teach the linker new names, each with an entity type ("" for any) and an id."""
        self._get_linker().learn(names)

    def _get_linker(self) -> Linker:
        # Loading replaces the lexicon.
        if self._linker.names is not self.cfg["lexicon"]:
            self._linker = Linker(self.cfg["lexicon"])
        return self._linker

    def make_header(self) -> Header:
        header = super().make_header()
        header["model"]["facts"] = True  # type: ignore[index]
        return header

    def predict(self, docs: Iterable[Doc]) -> FactPredictions:  # type: ignore[override]
        """RETURNS (FactPredictions): The pairs of entities and their raw probabilities."""
        reading = self._read(list(docs))
        scores = self._score_reading(reading)
        evidence = self._find_evidence(reading, scores)
        return FactPredictions(reading.candidates, scores, reading.entities, evidence)  # type: ignore[arg-type]

    def set_annotations(self, docs: Iterable[Doc], predictions: FactPredictions) -> None:  # type: ignore[override]
        docs, batch = list(docs), predictions.candidates.batch
        blocks = pack_scores(self.make_header(), *predictions[:2])
        rows = batch.pair_docs().searchsorted(numpy.arange(len(docs) + 1))
        for index, (doc, block) in enumerate(zip(docs, blocks, strict=True)):
            if self.spans_key in doc.spans:
                doc.spans[self.spans_key] = predictions.mentions[index]
            set_arguments(doc, predictions.mentions[index], self.spans_key)
            evidence = predictions.evidence[rows[index] : rows[index + 1]]
            shifted = numpy.where(evidence < 0, -1, evidence - batch.argument_bounds[index])
            block["evidence"] = shifted.astype("<i4").tobytes()
        store_scores(docs, blocks)

    def _pair_up(
        self, docs: list[Doc], entities: list[list[Span] | None], scores: dict[int, float]
    ) -> tuple[Candidates, list[Any], ndarray]:
        link, mentions, surest = self._get_linker(), [], {}  # type: ignore[var-annotated]
        for number, (doc, found) in enumerate(zip(docs, entities, strict=True)):
            spans = collect_arguments(doc, self.spans_key) if found is None else found
            mentions.append(link(spans))
            for span, linked in zip(spans, mentions[-1], strict=True):
                # One that was found here is never quite certain, which tells it from a given one.
                score = min(scores[id(span)], 1 - 1e-9) if id(span) in scores else 1.0
                for kb_id in get_ids(linked):
                    surest[number, kb_id] = max(score, surest.get((number, kb_id), 0.0))
        candidates = self._find(docs, arguments=mentions)
        owners = candidates.batch.doc_bounds.searchsorted(candidates.batch.arguments[:, 0], "right")
        keys = zip((owners - 1).tolist(), (span.kb_id_ for span in candidates.spans), strict=True)
        return candidates, mentions, numpy.array([surest[key] for key in keys])

    def _classify(self, reading: Reading) -> ndarray:
        ids, pairs = [s.kb_id_ for s in reading.candidates.spans], reading.candidates.batch.pairs
        offsets = weigh_precedents(self.cfg["precedents"], ids, pairs, self._columns)
        scores = shift_logits(super()._classify(reading), offsets, self._is("multilabel"))
        return scores.astype("float32")

    def _get_certainty(self, reading: Reading) -> ndarray:
        spans, pairs = reading.candidates.spans, reading.candidates.batch.pairs
        unlinked = numpy.array([span.kb_id_.startswith(UNLINKED) for span in spans], dtype=bool)
        doubted = (unlinked & (reading.certainty < 1))[pairs].any(axis=1) & bool(
            self.cfg["lexicon"]
        )
        return super()._get_certainty(reading) * numpy.where(doubted, _UNLINKED_CERTAINTY, 1.0)

    def _learn_pairs(self, *batch: Any) -> tuple[Any, float]:
        d_tokens, loss = super()._learn_pairs(*batch)
        return self.cfg["fact_weight"] * d_tokens, loss

    def _find(
        self,
        docs: list[Doc],
        aligned: Sequence[AlignedExample] | None = None,
        arguments: Arguments = None,
    ) -> Candidates:
        if aligned is not None:
            arguments = [collect_arguments(doc, self.spans_key) for doc in docs]
        types = TypeTranslator(self.entity_map, self.cfg["entity_types"] if aligned is None else ())
        options = {"entity_map": types, "learned_type_pairs": self.cfg["type_pairs"]}
        return find_fact_candidates(docs, arguments, self.suggester, **options)  # type: ignore[arg-type]

    def _find_evidence(self, reading: Reading, scores: ndarray) -> ndarray:
        """Rank a pair's pairs of mentions by what each scores alone for the pair's best label."""
        batch: Any = reading.candidates.batch
        sizes = numpy.diff(batch.bounds)
        owners = numpy.arange(len(sizes)).repeat(sizes)
        merits = numpy.zeros(len(owners))
        chosen = (scores[:, 1:].max(axis=1, initial=0) > _PLAUSIBLE) & (sizes > 1)
        if len(rows := numpy.flatnonzero(chosen[owners])):
            vectors = self.model.get_ref("pairs").predict((reading.tokens, batch.take_apart(rows)))
            labels = scores[owners[rows], 1:].argmax(axis=1) + 1
            alone = to_numpy(self._classifier.predict(vectors))[numpy.arange(len(rows)), labels]
            # What one sentence says is what a reader can check.
            sentences = batch.sentence_of(batch.arguments[batch.mention_pairs[rows], 0])
            merits[rows] = alone + (sentences[:, 0] == sentences[:, 1])
        ranked = batch.mention_pairs[numpy.lexsort((-merits, owners))]
        ranks = numpy.arange(len(owners)) - batch.bounds[owners]
        evidence = numpy.full((len(sizes), N_EVIDENCE, 2), -1)
        evidence[owners[ranks < N_EVIDENCE], ranks[ranks < N_EVIDENCE]] = ranked[ranks < N_EVIDENCE]
        return evidence

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        priors: Priors | None = None,
    ) -> None:
        """As for JointExtractor. The examples' names and precedents are learned too."""
        if not labels and not any(get_facts(example.reference) for example in get_examples()):
            raise RelshiftError(
                "No training Doc has a fact. Assign doc._.facts, or convert PubTator, BioC or "
                "DocRED files. For relations between mentions, use a joint_extractor."
            )
        super().initialize(get_examples, nlp=nlp, labels=labels, priors=priors)
        self.add_names(name for e in get_examples() for name in self._list_names(e.reference))
        docs = (example.reference for example in get_examples())
        self.cfg["precedents"] = count_precedents(
            ((self._type_ids(doc), get_facts(doc)) for doc in docs), self.symmetric_labels
        )
        n_mentions = n_facts = 0
        for example in get_examples():
            n_mentions += len(collect_arguments(example.reference, self.spans_key))
            n_facts += len(get_facts(example.reference))
        self.cfg["fact_weight"] = min(max(n_mentions / max(n_facts, 1), 1.0), _MAX_FACT_WEIGHT)
        if self._is("multilabel") and (set_odds := self._classifier.attrs.get("set_priors")):
            odds = _FIRST_ODDS / max(len(self._columns) - 1, 1)
            set_odds(self._classifier, numpy.full(len(self._columns), odds))

    def _type_ids(self, doc: Doc) -> dict[str, str]:
        return {kb_id: kind for _, kind, ids in self._list_names(doc) for kb_id in split_ids(ids)}

    def _list_names(self, doc: Doc) -> Iterator[tuple[str, str, str]]:
        for span in collect_arguments(doc, self.spans_key):
            if not is_local(span):
                yield span.text, self.entity_map.get(span.label_) or span.label_, span.kb_id_

    def _get_gold(self, reference: Doc) -> Sequence[Any]:
        return place_facts(reference)

    def _align(self, examples: Iterable[Example]) -> list[AlignedExample]:
        """The targets are by the two ids, not by offsets."""
        examples, aligned = list(examples), []
        for item, example in zip(super()._align(examples), examples, strict=True):
            gold: dict[Any, dict[str, float]] = {}
            for fact in get_facts(example.reference):
                ends = fact.head, fact.tail
                for key in (ends, ends[::-1]) if fact.label in self.symmetric_labels else (ends,):
                    gold.setdefault(key, {})[fact.label] = fact.score if self.soft_targets else 1.0
            aligned.append(AlignedExample(item.doc, None, gold))
        return aligned

    def _swap_names(self, item: AlignedExample) -> AlignedExample:
        return super()._swap_names(item._replace(gold={}))._replace(gold=item.gold)

    def _to_targets(self, aligned: Sequence[AlignedExample], candidates: Candidates) -> ndarray:
        columns = {label: column for column, label in enumerate(self._columns)}
        targets = numpy.zeros((len(candidates.batch.pairs), len(columns)), dtype="float32")
        for row, (doc, head, tail) in enumerate(candidates.iter_pairs()):
            key: Any = head.kb_id_, tail.kb_id_
            for label, target in aligned[doc].gold.get(key, {}).items():
                targets[row, columns[label]] = target
        return fill_negatives(targets, self._is("multilabel"))
