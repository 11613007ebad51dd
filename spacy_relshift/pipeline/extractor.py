"""The trainable component behind `relation_extractor`, `joint_extractor` and `fact_extractor`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy
from numpy import ndarray
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc, Span
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import minibatch
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate
from thinc.types import Floats2d

from ..coref.linker import Name, check_name_types
from ..credits import Credited, add_sources
from ..doc import NO_RELATION
from ..doc.arguments import collect_arguments, get_arguments
from ..doc.blocks import Header
from ..doc.endings import POSSESSIVES, count_possessives, keeps_possessives
from ..doc.facts import list_names
from ..errors import RelshiftError
from ..internals import ResumeHook
from ..layout.components import restore_spans, show_again
from ..models.losses import Loss, cross_entropy
from ..models.transformer.loading import find_transformers, keeping_precision
from ..models.transformer.sources import get_source
from ..saved import FORMAT_VERSION, check_version, find_overrides, migrate_extractor
from ..shift.priors import Priors
from .candidates import (
    Candidates,
    EntityMap,
    TypeTranslator,
    check_entity_map,
    warn_of_unseen_types,
)
from .flow import Flow, Grouping, batch_docs
from .pairing.mentions import MentionPairs
from .refit import Refittable, get_features
from .runners.pairs import PairRunner, Reading
from .suggester import PairSuggester, Suggester
from .training.builder import TargetBuilder
from .training.data_summary import (
    check_summary,
    check_symmetric,
    choose_fixed_counts,
    make_example,
    summarise_examples,
)
from .training.head_start import start_from_ready
from .training.held_out import is_dev_set, record_held_out


class RelationExtractor(Credited, Refittable, ResumeHook, TrainablePipe):
    """Takes Docs through the flow, and sets `doc._.relation_candidates` and `doc._.relations`."""

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str = "relation_extractor",
        *,
        runner: PairRunner | None = None,
        grouping: Grouping | None = None,
        pairing: MentionPairs | None = None,
        suggester: Suggester | None = None,
        loss: Loss = cross_entropy,
        symmetric_labels: Sequence[str] = (),
        entity_map: EntityMap | None = None,
        soft_targets: bool = False,
        scorer: Callable | None = None,
    ) -> None:
        """
        model (Model): Gives the probability of each label for each pair, NO_RELATION first.
        runner (PairRunner | None): Runs that model, and may have it find the mentions.
        grouping (Grouping | None): Says which mentions are one entity.
        pairing (MentionPairs | None): Says what a candidate is.
        suggester (Callable[[Doc], Iterable[tuple[Span, Span]]]): Finds the pairs of mentions.
        loss (Callable): Gives the gradient and the loss, from the scores and the targets.
        symmetric_labels (Sequence[str]): The labels that hold in both directions.
        entity_map (Mapping[str, str | None] | None): See the property.
        soft_targets (bool): Learn each gold relation's `scores`, or its `score`, and not 1.
        """
        self.vocab = vocab
        self.model = model
        self.name = name
        self.suggester = suggester or PairSuggester()
        self.runner = runner or PairRunner(model)
        self.grouping = grouping
        self.pairing = pairing or MentionPairs()
        self.loss = loss
        self.soft_targets = soft_targets
        self.scorer = scorer
        self.cfg: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "labels": [],
            "counts": {},
            "n_pairs": 0.0,
            "entity_types": [],
            "type_pairs": [],
            "keeps_possessives": False,
            "held_out": None,
            "symmetric_labels": list(symmetric_labels),
            "grouping": getattr(grouping, "state", {}),
            "pairing": self.pairing.state,
        }
        self.entity_map = entity_map
        self.cfg["configured"] = {key: self.cfg[key] for key in ("symmetric_labels", "entity_map")}
        self._targets = TargetBuilder(self)
        self._in_training = False
        self._warned_types: set[str] = set()
        self.runner.attach(self)
        self.pairing.check_model(model, name)

    @property
    def flow(self) -> Flow:
        return Flow(self.suggester, self.grouping, self.pairing)

    @property
    def labels(self) -> tuple[str, ...]:
        """The relation types. The model's columns are NO_RELATION and then these."""
        return tuple(self.cfg["labels"])

    @property
    def entity_labels(self) -> tuple[str, ...]:
        """The entity types that it finds itself."""
        return tuple(self.cfg.get("entity_labels", ()))

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def label_counts(self) -> dict[str, float]:
        """The sum of the targets of the last training run, NO_RELATION included."""
        return {label: self.cfg["counts"].get(label, 0.0) for label in self._columns}

    @property
    def symmetric_labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["symmetric_labels"])

    @property
    def entity_map(self) -> dict[str, str | None]:
        """Translates the pipeline's entity types to those of training. None leaves a type out,
        and "*" stands for every other type that training didn't see. Assignments are saved."""
        return self.cfg["entity_map"]

    @entity_map.setter
    def entity_map(self, value: EntityMap | None) -> None:
        self.cfg["entity_map"] = check_entity_map(value)

    @property
    def spans_key(self) -> str:
        return self.flow.spans_key

    @property
    def held_out(self) -> dict[str, Any] | None:
        """The summary of the dev set of `spacy train`, for the methods that need no labels."""
        return None if self.is_refitted else self.cfg["held_out"]

    def on_resume(self) -> None:
        self._targets.is_new_run = True

    @property
    def _columns(self) -> tuple[str, ...]:
        return (NO_RELATION, *self.labels)

    @property
    def _classifier(self) -> Model:
        return self.runner.classifier

    def _is(self, attr: str) -> bool:
        return bool(self._classifier.attrs.get(attr))

    def add_label(self, label: str) -> int:
        """Add a relation type, to a trained model too. RETURNS (int): 1 if it is new, else 0."""
        if not isinstance(label, str) or not label:
            raise RelshiftError(f"A relation's label must be a non-empty string: {label!r}.")
        if label in self._columns:
            return 0
        if self._classifier.has_dim("nO"):
            if "resize_output" not in self._classifier.attrs:
                raise RelshiftError(
                    f"Can't add '{label}': this trained classifier has a fixed size."
                )
            self._classifier.attrs["resize_output"](self._classifier, len(self._columns) + 1)
        self.cfg["labels"].append(label)
        self.set_refit(None)
        self.vocab.strings.add(label)
        return 1

    def add_names(self, names: Iterable[Name], *, replace: bool = True) -> None:
        """Teach the linker names, each with an entity type ("" for any) and an id.

        replace (bool): Whether these ids win over any that the names have.
        """
        if not hasattr(self.grouping, "learn"):
            raise RelshiftError(f"'{self.name}' has no linker to teach. A fact_extractor has one.")
        names = list(names)
        if known := self.cfg["entity_types"]:
            check_name_types(names, known)
        self.grouping.learn(names, replace=replace)  # type: ignore[union-attr]

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in batch_docs(stream, batch_size):
            yield from super().pipe(docs, batch_size=len(docs))

    def predict(self, docs: Iterable[Doc]) -> tuple[Candidates, ndarray]:
        """RETURNS (tuple[Candidates, ndarray]): The pairs, and their raw probabilities."""
        reading, candidates, vectors = self._read(list(docs))
        batch, multilabel = candidates.batch, self._is("multilabel")
        scores = self.runner.classify(vectors, batch)
        scores = self.pairing.shift(candidates, scores, self._columns, multilabel)
        notes = {}
        if (certainty := self.runner.get_certainty(reading, candidates)) is not None:
            self._discount(scores, candidates, certainty)
            packed, bounds = certainty.astype("<f8").tobytes(), 8 * batch.argument_bounds
            notes["certainty"] = [packed[start:end] for start, end in pairwise(bounds.tolist())]
        scores = self._correct(scores, vectors, multilabel)
        notes |= self.pairing.explain(
            batch,
            scores,
            lambda part: self.runner.classify(self.runner.encode(reading, part), part),
        )
        return candidates._replace(notes=notes), scores

    def find_mentions(self, docs: list[Doc]) -> list[list[Span] | None]:
        """The mentions that `predict` would pair up, or None for a Doc that keeps its own."""
        types = TypeTranslator(self.entity_map, self.cfg["entity_types"])
        return self.flow.group(docs, types, self.runner.group(self._read_mentions(docs), docs))

    def _read_mentions(self, docs: list[Doc]) -> Reading:
        if not self.labels or self._classifier.has_dim("nO") is None:
            raise RelshiftError(
                f"'{self.name}' is not trained. Train it with `spacy train`, or call "
                "nlp.initialize(get_examples) and nlp.update, or source a trained one."
            )
        reading = self.runner.read(docs)
        drops = self.cfg.get("drops_possessives") and not self.cfg["keeps_possessives"]
        reading.trim(docs, POSSESSIVES if drops else ())
        return reading

    def _read(self, docs: list[Doc]) -> tuple[Reading, Candidates, Floats2d | None]:
        reading, known = self._read_mentions(docs), self.cfg["entity_types"]
        types, type_pairs = TypeTranslator(self.entity_map, known), self.cfg["type_pairs"]
        found = self.runner.group(reading, docs)
        candidates = self.flow.find(docs, types, found=found, type_pairs=type_pairs)
        warn_of_unseen_types(self.name, candidates, known, self._warned_types)
        return reading, candidates, self.runner.encode(reading, candidates.batch)

    def _discount(self, scores: ndarray, candidates: Candidates, certainty: ndarray) -> None:
        """A relation holds only if both of its arguments are right."""
        pairs, real = candidates.batch.pairs, scores[:, 1:]
        certainty = self.pairing.weigh_mentions(candidates.batch, certainty)
        both = certainty[pairs].prod(axis=1)
        if trust := getattr(self.grouping, "trust", None):
            trusted = numpy.where(certainty < 1, list(map(trust, candidates.spans)), 1.0)
            both *= trusted[pairs].min(axis=1, initial=1.0)
        real *= both[:, None]
        rest = (1 - real).prod(axis=1) if self._is("multilabel") else 1 - real.sum(axis=1)
        scores[:, 0] = numpy.maximum(scores[:, 0], rest)

    def encode(self, docs: Iterable[Doc]) -> tuple[Candidates, ndarray]:
        """RETURNS (tuple[Candidates, ndarray]): The pairs, and the classifier's input."""
        shown = list(map(show_again, docs))
        _, candidates, vectors = self._read(shown)
        candidates = candidates._replace(spans=restore_spans(shown, candidates.spans))
        scores: Any = self.runner.classify(None, candidates.batch) if vectors is None else None
        return candidates, get_features(scores, vectors)

    def set_annotations(self, docs: Iterable[Doc], predictions: tuple[Candidates, ndarray]) -> None:
        """Store what `predict` gave for the same Docs."""
        docs = list(docs)
        self.flow.store(
            docs, self.make_header(), *predictions, sets_ents=self.runner.sets_ents(docs)
        )

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from a batch. The arguments are those of each predicted Doc, or the gold ones if
        nothing has set any. A label that is new to the model is added to it."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, "RelationExtractor.update")
        if not any(len(example.predicted) for example in examples):
            return losses
        self._in_training = True
        self.set_refit(None)
        set_dropout_rate(self.model, drop)
        aligned = self._targets.take_in(examples)
        losses[self.name] += self.runner.learn(aligned, self._targets, self.loss)
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        self.runner.finish_update(sgd)

    def get_loss(
        self, examples: Iterable[Example], scores: tuple[Candidates, Floats2d]
    ) -> tuple[float, Floats2d]:
        """Find the loss, and the gradient of the logits, for what `predict` gave."""
        candidates, probabilities = scores[0], self.model.ops.asarray2f(scores[1])
        if not len(probabilities):
            return 0.0, probabilities
        targets = self._targets.to_targets(self._targets.align(examples), candidates)
        gradient, loss = self.loss(probabilities, targets)
        return loss, gradient

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Score the raw decisions. Under `spacy train`, also keep the summary of the dev set that
        lets the adjuster estimate priors without labels."""
        examples = list(examples)
        if self._in_training and is_dev_set(examples):
            self.cfg["held_out"] = record_held_out(examples)
        return super().score(examples, **kwargs)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        priors: Priors | None = None,
        from_ready: bool = False,
    ) -> None:
        """Find the labels and make the weights.

        labels (list[str] | None): Relation types to add to those in the examples.
        priors (Mapping | list | None): The training priors that a fixed bias is frozen at. By
            default they are counted in the examples.
        from_ready (bool): Start from the ready model's weights, if the encoder is the same.
        """
        validate_get_examples(get_examples, "RelationExtractor.initialize")
        for label in labels or ():
            self.add_label(label)
        summary = summarise_examples(
            get_examples(), self._targets.find_gold, self.symmetric_labels, self.pairing.get_gold
        )
        for label in sorted(summary.labels):
            self.add_label(label)
        check_summary(summary, has_labels=bool(self.labels), spans_key=self.spans_key)
        self._targets.learn_type_pairs(summary.type_pairs)
        self.cfg["entity_types"] = sorted({*self.cfg["entity_types"], *summary.entity_types})
        check_symmetric(self.symmetric_labels, self.labels)
        annotated = (s for e in get_examples() for s in get_arguments(e.reference, self.spans_key))
        self.cfg["keeps_possessives"] = keeps_possessives(count_possessives(annotated))
        sample = self._targets.take_in(summary.sample or [make_example(self.vocab)])
        candidates, targets = self._targets.find(sample)
        self.model.initialize(X=candidates.batch.to_input(), Y=targets)
        if nlp is not None:
            layers = find_transformers(self.model)
            add_sources(nlp, (get_source(x.transformer, str(x.attrs["name"])) for x in layers))
        self.cfg.update(counts={}, n_pairs=0.0, held_out=None, refit=None)
        if self._is("fixed_bias"):
            self._freeze_bias(get_examples, nlp, priors)
        self.runner.initialize()
        self.pairing.initialize(lambda: (example.reference for example in get_examples()), self)
        if from_ready:
            start_from_ready(self, self._targets, get_examples(), nlp)
        if hasattr(self.grouping, "learn"):
            mentions = (collect_arguments(e.reference, self.spans_key) for e in get_examples())
            names = (name for spans in mentions for name in list_names(spans, self.entity_map))
            self.grouping.learn(names)  # type: ignore[union-attr]
        self._targets.is_new_run = True

    def _freeze_bias(self, get_examples: Callable, nlp: Language | None, priors: Any) -> None:
        if priors is None and nlp is not None and nlp.config["training"]["max_epochs"] == -1:
            raise RelshiftError(
                "A fixed bias needs the training priors, and a streamed corpus can't be counted. "
                f"Give them as `priors` in [initialize.components.{self.name}]."
            )
        self._targets.is_new_run = True
        for examples in minibatch(get_examples(), 256):
            self._targets.count(self._targets.find(self._targets.take_in(examples))[1])
        counts = choose_fixed_counts(self.label_counts, self.cfg["n_pairs"], priors)
        self.cfg["counts"] = dict(zip(self._columns, counts.tolist(), strict=True))
        self.cfg["n_pairs"] = float(counts.sum())
        self._classifier.attrs["set_priors"](self._classifier, counts / counts.sum())

    def make_header(self) -> Header:
        """Describe this model for the blocks of scores that it writes."""
        counts = self.label_counts
        if self.is_refitted:
            shares = zip(self._columns, self.cfg["refit"]["priors"], strict=True)
            counts = {label: share * self.cfg["n_pairs"] for label, share in shares}
        return {
            "labels": self._columns,
            "dtype": "<f4",
            "scored": True,
            "model": {
                "counts": counts,
                "n_pairs": self.cfg["n_pairs"],
                "symmetric": self.symmetric_labels,
                "multilabel": self._is("multilabel"),
                "fixed_bias": self._is("fixed_bias"),
                **self.pairing.describe(),  # type: ignore[typeddict-item]
            },
        }

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        return self._load(super().from_bytes, bytes_data, exclude)

    def from_disk(self, path: Any, *, exclude: Iterable[str] = ()) -> Self:
        return self._load(super().from_disk, path, exclude)

    def _load(self, load: Callable, source: Any, exclude: Iterable[str]) -> Self:
        configured: Mapping[str, Any] = self.cfg["configured"]
        self.set_refit(None)
        # In a file of an earlier release, this setting's absence means something.
        self.cfg.pop("drops_possessives", None)
        try:
            with keeping_precision(self.model):
                load(source, exclude=exclude)
        finally:
            # A later format is the likeliest reason for weights that don't load.
            check_version(self.cfg, self.name)
        migrate_extractor(self.cfg)
        self.pairing.state = self.cfg["pairing"]
        if hasattr(self.grouping, "state"):
            self.grouping.state = self.cfg["grouping"]  # type: ignore[union-attr]
        overrides = find_overrides(configured, self.cfg["configured"])
        self.cfg.update({**configured, **self.cfg, **overrides}, configured=configured)
        self._targets.is_new_run, self._in_training = True, False
        return self
