"""From Examples to an extractor's candidates and their targets."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, starmap
from typing import Any

from spacy.training import Example
from thinc.api import to_numpy
from thinc.types import Floats2d

from ...doc import NO_RELATION
from ..candidates import Arguments, Candidates, TypeTranslator
from .data_summary import get_type_pairs
from .partial import expect_targets
from .targets import AlignedExample, make_targets


class TargetBuilder:
    """Builds what an extractor learns from, and notes in its `cfg` the labels, the types and the
    counts that it meets.

    is_new_run (bool): Whether the next targets start the counts afresh.
    """

    def __init__(self, extractor: Any) -> None:
        self.extractor = extractor
        self.is_new_run = True

    @property
    def _columns(self) -> tuple[str, ...]:
        return (NO_RELATION, *self.extractor.labels)

    def align(self, examples: Iterable[Example]) -> list[AlignedExample]:
        pipe = self.extractor
        settings = (pipe.spans_key, pipe.symmetric_labels, pipe.soft_targets)
        return [pipe.pairing.align(pipe.runner.prepare(e), *settings) for e in examples]

    def take_in(self, examples: Sequence[Example]) -> list[AlignedExample]:
        """Align some Examples, and learn any new labels and type pairs from them."""
        pipe, aligned = self.extractor, self.align(examples)
        if getattr(pipe.suggester, "learn_type_pairs", False):
            for example in examples:
                gold = pipe.pairing.get_gold(example.reference)
                self.learn_type_pairs(get_type_pairs(gold, pipe.symmetric_labels))
        pipe.pairing.learn((example.reference for example in examples), pipe)
        found = {label for item in aligned for labels in item.gold.values() for label in labels}
        for label in sorted(found):
            pipe.add_label(label)
        return aligned

    def find(
        self, aligned: Sequence[AlignedExample], arguments: Arguments = None
    ) -> tuple[Candidates, Floats2d]:
        cfg = self.extractor.cfg
        candidates = self._pair_up(aligned, type_pairs=cfg["type_pairs"], arguments=arguments)
        cfg["entity_types"] = sorted({*cfg["entity_types"], *candidates.types})
        return candidates, self.to_targets(aligned, candidates)

    def find_and_count(
        self, aligned: Sequence[AlignedExample], arguments: Arguments
    ) -> tuple[Candidates, Floats2d]:
        candidates, targets = self.find(aligned, arguments)
        if len(targets) and not self.extractor.runner.classifier.attrs.get("fixed_bias"):
            self.count(targets)
        return candidates, targets

    def find_gold(self, example: Example) -> Candidates:
        """An Example's candidates, were all type pairs learned."""
        return self._pair_up(self.align([example]))

    def to_targets(self, aligned: Sequence[AlignedExample], candidates: Candidates) -> Floats2d:
        pipe = self.extractor
        keys = zip(candidates.batch.pair_docs(), pipe.pairing.list_keys(candidates), strict=True)
        gold = [aligned[doc].gold.get(key, {}) for doc, key in keys]
        multilabel = bool(pipe.runner.classifier.attrs.get("multilabel"))
        return pipe.model.ops.asarray2f(make_targets(gold, self._columns, multilabel))

    def complete(
        self, aligned: Sequence[AlignedExample], found: Candidates, scores: Any, targets: Floats2d
    ) -> Floats2d:
        """Fill in the targets that partly annotated Docs leave open, given the model's scores."""
        if all(item.partial is None for item in aligned):
            return targets
        keys, scores = self.extractor.pairing.list_keys(found), to_numpy(scores)
        bounds = found.batch.pair_docs().searchsorted(range(len(aligned) + 1))
        filled = to_numpy(targets).copy()
        for item, rows in zip(aligned, starmap(slice, pairwise(bounds)), strict=True):
            if item.partial is not None:
                known = keys[rows], self._columns, scores[rows], filled[rows]
                filled[rows] = expect_targets(item.partial, *known)
        return self.extractor.model.ops.asarray2f(filled)

    def learn_type_pairs(self, found: Iterable[tuple[str, str]]) -> None:
        cfg, names = self.extractor.cfg, self.extractor.entity_map
        mapped = {tuple(names.get(name) or name for name in pair) for pair in found}
        cfg["type_pairs"] = sorted({*map(tuple, cfg["type_pairs"]), *mapped})

    def count(self, targets: Floats2d) -> None:
        cfg = self.extractor.cfg
        if self.is_new_run:
            cfg.update(counts={}, n_pairs=0.0)
            self.is_new_run = False
        counts, totals = cfg["counts"], to_numpy(targets).sum(0, "float64")
        for label, count in zip(self._columns, totals.tolist(), strict=True):
            counts[label] = counts.get(label, 0.0) + count
        cfg["n_pairs"] += len(targets)

    def _pair_up(self, aligned: Sequence[AlignedExample], **options: Any) -> Candidates:
        pipe = self.extractor
        options.update(entity_map=TypeTranslator(pipe.entity_map), given=[x.pairs for x in aligned])
        return pipe.pairing.find([item.doc for item in aligned], pipe.suggester, **options)
