"""What the components that hold a schema share, and how they are saved with the pipeline."""

import json
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import srsly
from numpy import ndarray
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.util import ensure_path, minibatch

from ..credits import Credited, add_sources
from ..doc import NO_RELATION, claim_extensions
from ..doc.blocks import Header
from ..entities.roles import get_entity_types
from ..errors import RelshiftError, warn
from ..internals import AddedHook, find_run
from ..models.transformer.backend import ONE_PASS_AT_A_TIME
from ..models.transformer.entailment import DEFAULT_ENCODER, Entailment
from ..models.transformer.loading import add_requirement
from ..models.transformer.sources import SCREENING_MODEL, describe_name, get_source, note_source
from ..pipeline.candidates import Candidates, EntityMap, TypeTranslator, check_entity_map
from ..pipeline.flow import Flow, Grouping
from ..pipeline.pairing.mentions import MentionPairs
from ..pipeline.suggester import Suggester
from ..saved import FORMAT_VERSION, check_version, find_overrides, survives_config
from .naming import End, settle_types
from .schema import Schema, check_types, list_types, read_schema, to_settings

SETTINGS_FILE = "cfg.json"
_FOLDER = "entailment"
# Enough for questions to find others of their length, and few enough for progress to show.
MAX_BATCH = 64
# What the "general" schema's scores for a candidate add up to, on 60 of CoNLL04's dev sentences.
_RELATED = 0.25
SCHEMA_CONFIG: dict[str, Any] = {
    "relations": None,
    "entity_map": None,
    "scorer": {"@scorers": "spacy-relshift.RelationScorer.v1"},
}
ENTAILMENT_CONFIG = {**SCHEMA_CONFIG, "encoder": DEFAULT_ENCODER, "bfloat16": True}


class SchemaPipe(AddedHook, Credited, Pipe):
    """A component that works from descriptions of relations.

    tuning (NamedTuple): The constants that turn answers into scores, which are saved. Its class's
        defaults are what a file that lacks them gets, so a new tuning is a new instance.
    """

    tuning: Any

    def __init__(
        self,
        nlp: Language | None = None,
        name: str = "",
        relations: Mapping[str, Any] | str | None = None,
        entity_map: EntityMap | None = None,
        scorer: Callable | None = None,
    ) -> None:
        """
        relations (Mapping | str | None): A schema, the path of one, or "general".
        entity_map (Mapping[str, str | None] | None): Translates the pipeline's entity types to the
            schema's. None leaves a type out.
        """
        claim_extensions()
        self.name = name
        self.scorer = scorer
        self.entity_map = check_entity_map(entity_map)
        self._schema: Schema = {} if relations is None else read_schema(relations)
        self._configured = self._get_settings()
        self._nlp = None if nlp is None else weakref.ref(nlp)

    @property
    def relations(self) -> dict[str, Any]:
        """The schema. Assign a mapping, a path or "general" to change it, which is saved."""
        return to_settings(self._schema)

    @relations.setter
    def relations(self, value: Mapping[str, Any] | str | Path) -> None:
        self._schema = read_schema(value)

    @property
    def schema(self) -> Schema:
        if not self._schema:
            raise RelshiftError(
                f"'{self.name}' has no relations to look for. Add it with config="
                '{"relations": {"works_for": {"says": "{head} works for {tail}."}}}.'
            )
        return self._schema

    def on_added(self) -> None:
        """The component's own file holds the schema, so take out of the config a form of it that
        would not be read back the same: a path, or one with a "$" or a dotted label."""
        # A component that is sourced under another name gets that name first.
        if (nlp := self._get_pipeline()) and self.name in nlp.component_names:
            config = nlp.get_pipe_config(self.name)
            if isinstance(config["relations"], str) or not survives_config(config["relations"]):
                config["relations"] = None
            self._add_requirements(nlp)

    def _get_pipeline(self) -> Language | None:
        nlp = self._nlp and self._nlp()
        return nlp if nlp and any(pipe is self for _, pipe in nlp.components) else None

    def _add_requirements(self, nlp: Language) -> None:
        raise NotImplementedError

    def _annotate(self, docs: Sequence[Doc]) -> None:
        raise NotImplementedError

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]), doc)

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = MAX_BATCH) -> Iterator[Doc]:
        for docs in minibatch(stream, min(batch_size, MAX_BATCH)):
            try:
                self._annotate(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), {**self.__dict__, "_nlp": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def _get_settings(self) -> dict[str, Any]:
        return {"relations": self.relations, "entity_map": self.entity_map}

    def _get_state(self) -> dict[str, Any]:
        return {"tuning": self.tuning._asdict()}

    def _set_state(self, saved: Mapping[str, Any]) -> None:
        self.tuning = type(self.tuning)(**saved.get("tuning", {}))

    def _to_json(self) -> str:
        saved = {"version": FORMAT_VERSION, "configured": self._configured, **self._get_settings()}
        return json.dumps({**saved, **self._get_state()}, indent=2)

    def _from_json(self, text: str) -> dict[str, Any]:
        """RETURNS (dict[str, Any]): The settings in which the config overrides what was saved."""
        saved = json.loads(text)
        check_version(saved, self.name)
        overrides = find_overrides(self._configured, saved["configured"])
        if overrides.get("encoder") == DEFAULT_ENCODER:
            del overrides["encoder"]
        saved.update(overrides)
        self._set_state(saved)
        self._schema = read_schema(saved["relations"]) if saved["relations"] else {}
        self.entity_map = saved["entity_map"]
        return overrides


class SchemaExtractor(SchemaPipe):
    """One that finds its own candidates."""

    suggester: Suggester
    grouping: Grouping | None
    _types_checked = False

    @property
    def flow(self) -> Flow:
        return Flow(self.suggester, self.grouping, MentionPairs())

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._schema)

    @property
    def spans_key(self) -> str:
        return self.flow.spans_key

    def make_header(self) -> Header:
        """Describe this model for its blocks of scores. It has no training counts."""
        return {
            "labels": (NO_RELATION, *self.labels),
            "dtype": "<f4",
            "scored": True,
            "model": {
                "counts": {},
                "n_pairs": 0.0,
                "symmetric": tuple(k for k, entry in self._schema.items() if entry.symmetric),
                "multilabel": self.tuning.multilabel,
                "fixed_bias": False,
                "related": _RELATED,
            },
        }

    def _store(self, candidates: Candidates, ends: Sequence[End], scores: ndarray) -> None:
        candidates = settle_types(candidates, ends, self.schema, scores)
        self.flow.store(candidates.batch.docs, self.make_header(), candidates, scores)

    def _get_state(self) -> dict[str, Any]:
        return {**super()._get_state(), "grouping": getattr(self.grouping, "state", None)}

    def _set_state(self, saved: Mapping[str, Any]) -> None:
        super()._set_state(saved)
        if saved.get("grouping") and hasattr(self.grouping, "state"):
            self.grouping.state = saved["grouping"]  # type: ignore[union-attr]

    def _warn_of_types(self, translator: TypeTranslator, seen: Sequence[str]) -> None:
        """Once, hold the schema against the recogniser's types, or else against the first Docs'."""
        if self._types_checked or not seen:
            return
        self._types_checked = True
        known = self._list_given_types()
        if known or list_types(self.schema).isdisjoint(seen):
            try:
                check_types(self.schema, {translator[name] or "" for name in known} | {*seen})
            except RelshiftError as error:
                warn(str(error))

    def _list_given_types(self) -> set[str]:
        return get_entity_types(nlp) if (nlp := find_run()[0]) else set()


class EntailmentPipe(SchemaPipe):
    """A component that asks whether descriptions of relations follow from a Doc's text."""

    def __init__(
        self,
        nlp: Language | None = None,
        name: str = "",
        relations: Any = None,
        entity_map: dict[str, str | None] | None = None,
        scorer: Callable | None = None,
        encoder: str = DEFAULT_ENCODER,
        bfloat16: bool = True,
    ) -> None:
        """The other settings are as for SchemaPipe.

        encoder (str): The entailment model. It is fetched when it is first needed.
        bfloat16 (bool): Use less precision where that is faster.
        """
        self.encoder = encoder
        self.bfloat16 = bfloat16
        self._entailment: Entailment | None = None
        self._credited: list[dict[str, str]] = []
        super().__init__(nlp, name, relations, entity_map, scorer)

    def initialize(self, get_examples: Any = None, *, nlp: Language | None = None) -> None:
        """Fetch the entailment model. There is nothing to learn."""
        self.load_model()

    def load_model(self) -> Entailment:
        """The entailment model, fetched now if it has not been."""
        with ONE_PASS_AT_A_TIME:
            if self._entailment is None:
                self._entailment = Entailment(self.encoder, bfloat16=self.bfloat16)
                note_source(self._entailment.network, self.encoder)
                self._credit()
            return self._entailment

    def rename_encoder(self, name: str) -> None:
        """Save another name for the model, whose weights stay as they are."""
        self.load_model()
        self.encoder = self._configured["encoder"] = name

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps({"cfg": self._to_json(), "model": self.load_model().to_files()})

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        saved = srsly.msgpack_loads(bytes_data)
        if "encoder" not in self._from_json(saved["cfg"]):
            self._entailment = Entailment.from_files(saved["model"], bfloat16=self.bfloat16)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        self.load_model().to_disk(ensure_path(path) / _FOLDER)
        (ensure_path(path) / SETTINGS_FILE).write_text(self._to_json())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        if "encoder" not in self._from_json((ensure_path(path) / SETTINGS_FILE).read_text()):
            self._entailment = Entailment(ensure_path(path) / _FOLDER, bfloat16=self.bfloat16)
        self._credit()
        return self

    def _add_requirements(self, nlp: Language) -> None:
        add_requirement(nlp)
        self._credit()

    def _credit(self) -> None:
        """Keep the meta's sources up to date, since spaCy saves the meta before the components."""
        if not (nlp := self._get_pipeline()):
            return
        model = self._entailment
        found = [get_source(model.network, self.encoder) if model else describe_name(self.encoder)]
        if self.encoder == DEFAULT_ENCODER and getattr(self.tuning, "screen_limits", None):
            found.append(describe_name(SCREENING_MODEL))
        sources = [source for source in found if source]
        add_sources(nlp, sources, withdrawn=self._credited)
        self._credited = sources

    def _get_settings(self) -> dict[str, Any]:
        return {**super()._get_settings(), "encoder": self.encoder}

    def _set_state(self, saved: Mapping[str, Any]) -> None:
        super()._set_state(saved)
        self.encoder, self._entailment = saved["encoder"], None
