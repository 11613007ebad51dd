"""The `label_shift_adjuster` component."""

import json
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import ensure_path, minibatch

from ..doc import claim_extensions, get_relations, set_candidates
from ..doc.blocks import CANDIDATES, RELATIONS, Block, Header, Key, add_block, get_blocks, put_block
from ..doc.writing import pack_relations
from ..entities.roles import get_extractor, get_extractors
from ..errors import RelshiftError
from ..saved import FORMAT_VERSION, check_version, find_overrides
from ..shift.adjustment import Adjustment
from ..shift.decisions import decide_blocks
from .fitting.fits import fit_settings
from .fitting.settings import (
    SETTINGS,
    check_settings,
    check_survives_config,
    keep_other_labels,
    resolve_settings,
)
from .pairing.settling import settle

_FILE = "adjuster.json"
_MAX_CACHED = 256


class LabelShiftAdjuster(Pipe):
    """Decides `doc._.relations` afresh from the raw scores in `doc._.relation_candidates`."""

    def __init__(
        self,
        nlp: Language | None = None,
        name: str = "label_shift_adjuster",
        *,
        train_priors: Any = None,
        target_priors: Any = None,
        min_score: Any = None,
        max_threshold: Any = None,
        entropy_threshold: Any = None,
        scorer: Callable | None = None,
    ) -> None:
        """The settings are typed as Any so that a wrong one gets our message, not the config's.

        nlp (Language | None): The pipeline, which is only used to find the extractor in it.
        train_priors (Mapping | list | None): The label shares in training. By default, the counts
            that come with the scores.
        target_priors (Mapping | list | None): The label shares to adjust to.
        min_score (float | Mapping | list | None): As in an Adjustment, for all labels or for some.
        max_threshold, entropy_threshold (float | None): As in an Adjustment.
        """
        claim_extensions()
        self.name = name
        self.scorer = scorer
        values = (train_priors, target_priors, min_score, max_threshold, entropy_threshold)
        self._configured = check_settings(dict(zip(SETTINGS, values, strict=True)))
        for key, value in zip(SETTINGS, values, strict=True):
            check_survives_config(key, value)
        self._settings = dict(self._configured)
        self._fitted: dict[str, Any] = {}
        self._report: dict[str, Any] | None = None
        self._nlp = None if nlp is None else weakref.ref(nlp)
        self._resolved: dict[Any, Adjustment] = {}

    @property
    def settings(self) -> dict[str, Any]:
        """The settings in force, with fitted values in place of those that they replace."""
        return deepcopy({**self._settings, **self._fitted})

    @property
    def report(self) -> dict[str, Any] | None:
        """What the last `fit` chose and why, or None."""
        return deepcopy(self._report)

    def configure(self, **settings: Any) -> Self:
        """Replace some settings, fitted ones too. None unsets one. The change is saved."""
        checked = keep_other_labels(check_settings(settings), self.settings)
        self._check_labels({**self._settings, **self._fitted, **checked})
        self._settings.update(checked)
        self._fitted = {key: value for key, value in self._fitted.items() if key not in checked}
        self._resolved = {}
        return self

    def fit(
        self,
        examples: Iterable[Example | Doc],
        method: str = "auto",
        *,
        precision: float | None = None,
        recall: float | None = None,
        held_out: Iterable[Example] | None = None,
    ) -> Self:
        """Fit the adjustment to a random sample of the target text, in place of any earlier fit.

        examples (Iterable[Example | Doc]): Correctly labelled Examples whose predicted Docs have
            been through the extractor. em and bbse read no labels, and take such Docs too.
        method (str): auto, shrunk-priors, ba-set, ba-fix, max-threshold, entropy-threshold,
            min-score, temperature, em or bbse. It never changes the extractor, so for a refit
            use `calibrate`.
        precision (float | None), recall (float | None): What min-score aims at, in place of F1.
        held_out (Iterable[Example] | None): For em and bbse, such Examples of data like the
            training data. By default, what the extractor kept of its dev set.
        """
        options = {"precision": precision, "recall": recall, "held_out": held_out}
        return self._fit(examples, method, **options)

    def _fit(self, examples: Iterable[Example | Doc], method: str, **options: Any) -> Self:
        """With refit=True, as `calibrate` gives, this may change the extractor too."""
        self._fitted, self._report = fit_settings(
            examples, method, self._settings, extractor=self._find_extractor(), **options
        )
        self._resolved = {}
        return self

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]), doc)

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            try:
                self._adjust(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def _adjust(self, docs: Sequence[Doc]) -> None:
        found = [self._get_scores(doc) for doc in docs]
        blocks = [block for doc_blocks in found for _, block in doc_blocks]
        decided = iter(decide_blocks(blocks, self._resolve))
        for doc, doc_blocks in zip(docs, found, strict=True):
            if doc_blocks:
                for key, old in get_blocks(doc, RELATIONS):
                    if "pinned" not in old:
                        del doc.user_data[key]  # type: ignore[arg-type]
                for key, _ in doc_blocks:
                    add_block(doc, RELATIONS, next(decided), key[2])
                settle(doc, doc_blocks[0][1]["header"])

    def _get_scores(self, doc: Doc) -> list[tuple[Key, Block]]:
        blocks = get_blocks(doc, CANDIDATES)
        if len(blocks) == 1 and blocks[0][1]["rows"]:
            return blocks
        if not blocks:
            self._find_extractor()
        return [found for found in blocks if found[1]["rows"]] or _adopt_relations(doc)

    def _resolve(self, header: Header) -> Adjustment:
        model = header["model"]
        key = (tuple(header["labels"]), model and (*model["counts"].items(), model["n_pairs"]))
        key += (model and (model["multilabel"], model.get("related")),)  # type: ignore[assignment]
        if (adjustment := self._resolved.get(key)) is None:
            if len(self._resolved) >= _MAX_CACHED:
                self._resolved = {}
            adjustment = resolve_settings({**self._settings, **self._fitted}, header)
            self._resolved[key] = adjustment
        return adjustment

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        """Check the settings against the extractor's labels, before training and not after it."""
        if nlp is not None:
            self._nlp = weakref.ref(nlp)
        self._check_labels(self.settings)

    def _find_extractor(self) -> Any:
        """The last extractor before this component, or None if it is in no pipeline with one."""
        nlp = self._nlp and self._nlp()
        pipes = [pipe for _, pipe in nlp.components] if nlp else []
        if not nlp or self not in pipes or not (names := get_extractors(nlp)):
            return None
        before = [name for name in names if name in nlp.component_names[: pipes.index(self)]]
        if not before:
            raise RelshiftError(
                f"'{self.name}' comes before '{names[0]}' in the pipeline, so it has no "
                f'scores to adjust. Add it with after="{names[0]}".'
            )
        return get_extractor(nlp, before)

    def _check_labels(self, settings: Mapping[str, Any]) -> None:
        extractor = self._find_extractor()
        if hasattr(extractor, "make_header") and getattr(extractor, "labels", None):
            header: Any = extractor.make_header()
            # Before training there are no counts, and any will do for a check.
            if not (header["model"]["n_pairs"] or "related" in header["model"]):
                counts = dict.fromkeys(header["labels"], 1.0)
                header["model"].update(counts=counts, n_pairs=len(counts))
            resolve_settings(settings, header)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), {**self.__dict__, "_nlp": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(self._to_dict())

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        return self._from_dict(srsly.msgpack_loads(bytes_data))

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        ensure_path(path).mkdir(parents=True, exist_ok=True)
        # srsly's JSON changes a float's last digit, which can move a threshold past a score.
        (ensure_path(path) / _FILE).write_text(json.dumps(self._to_dict(), indent=2))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self._from_dict(json.loads((ensure_path(path) / _FILE).read_bytes()))

    def _to_dict(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "configured": self._configured,
            "settings": self._settings,
            "fitted": self._fitted,
            "report": self._report,
        }

    def _from_dict(self, saved: Any) -> Self:
        check_version(saved, self.name)
        overrides = find_overrides(self._configured, saved["configured"])
        overrides = keep_other_labels(overrides, {**saved["settings"], **saved["fitted"]})
        self._settings = {**check_settings(saved["settings"]), **overrides}
        self._fitted = {k: v for k, v in saved["fitted"].items() if k not in overrides}
        self._report = saved["report"]
        self._resolved = {}
        return self


def _adopt_relations(doc: Doc) -> list[tuple[Key, Block]]:
    """Take another component's scored relations as the candidates, and keep its unscored ones."""
    if not any(b["rows"] and b["header"]["scored"] for _, b in get_blocks(doc, RELATIONS)):
        return []
    relations = get_relations(doc)
    set_candidates(doc, [relation for relation in relations if relation.scores])
    unscored = pack_relations(doc, [relation for relation in relations if not relation.scores])
    put_block(doc, RELATIONS, {**unscored, "pinned": True})
    return get_blocks(doc, CANDIDATES)
