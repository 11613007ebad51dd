"""What the two components share: a schema and an entailment model, saved with the pipeline."""

import json
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.util import ensure_path, minibatch

from ...errors import RelshiftError
from ...internals import AddedHook
from ...models.transformer.entailment import DEFAULT_ENCODER, Entailment
from ...models.transformer.loading import add_requirement
from ...models.transformer.network import ONE_PASS_AT_A_TIME
from ...models.transformer.sources import note_source
from ..candidates import EntityMap, check_entity_map
from ..saved import FORMAT_VERSION, check_version, find_overrides, survives_config
from .schema import Schema, read_schema, to_settings

_FILE = "cfg.json"
_FOLDER = "entailment"
# Enough for questions to find others of their length, and few enough for progress to show.
_MAX_BATCH = 64


class EntailmentPipe(AddedHook, Pipe):
    """A component that asks whether descriptions of relations follow from a Doc's text.

    tuning (NamedTuple): The constants that turn answers into scores, which are saved. Its class's
        defaults are what a file that lacks them gets, so a new tuning is a new instance.
    """

    tuning: Any

    def __init__(
        self,
        nlp: Language | None = None,
        name: str = "",
        *,
        relations: Mapping[str, Any] | str | None = None,
        encoder: str = DEFAULT_ENCODER,
        bfloat16: bool = True,
        entity_map: EntityMap | None = None,
        scorer: Callable | None = None,
    ) -> None:
        """
        relations (Mapping | str | None): A schema, the path of one, or "general".
        encoder (str): The entailment model. It is fetched when it is first needed.
        bfloat16 (bool): Compute in bfloat16 where the hardware has it.
        entity_map (Mapping[str, str | None] | None): Translates the pipeline's entity types to the
            schema's. None leaves a type out.
        """
        self.name = name
        self.scorer = scorer
        self.encoder = encoder
        self.bfloat16 = bfloat16
        self.entity_map = check_entity_map(entity_map)
        self._schema: Schema = {} if relations is None else read_schema(relations)
        self._configured = self._get_settings()
        self._entailment: Entailment | None = None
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
        nlp = self._nlp and self._nlp()
        if nlp and any(pipe is self for _, pipe in nlp.components):
            config = nlp.get_pipe_config(self.name)
            if isinstance(config["relations"], str) or not survives_config(config["relations"]):
                config["relations"] = None
            add_requirement(nlp)

    def initialize(self, get_examples: Any = None, *, nlp: Language | None = None) -> None:
        """Fetch the entailment model. There is nothing to learn."""
        self.load_model()

    def load_model(self) -> Entailment:
        """The entailment model, fetched now if it has not been."""
        with ONE_PASS_AT_A_TIME:
            if self._entailment is None:
                self._entailment = Entailment(self.encoder, bfloat16=self.bfloat16)
                note_source(self._entailment.network, self.encoder)
            return self._entailment

    def rename_encoder(self, name: str) -> None:
        """Save another name for the model, whose weights stay as they are."""
        self.load_model()
        self.encoder = self._configured["encoder"] = name

    def _annotate(self, docs: Sequence[Doc]) -> None:
        raise NotImplementedError

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]), doc)

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = _MAX_BATCH) -> Iterator[Doc]:
        for docs in minibatch(stream, min(batch_size, _MAX_BATCH)):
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

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps({"cfg": self._to_json(), "model": self.load_model().to_files()})

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        saved = srsly.msgpack_loads(bytes_data)
        if self._from_json(saved["cfg"]):
            self._entailment = Entailment.from_files(saved["model"], bfloat16=self.bfloat16)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        self.load_model().to_disk(ensure_path(path) / _FOLDER)
        (ensure_path(path) / _FILE).write_text(self._to_json())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        if self._from_json((ensure_path(path) / _FILE).read_text()):
            self._entailment = Entailment(ensure_path(path) / _FOLDER, bfloat16=self.bfloat16)
        return self

    def _get_settings(self) -> dict[str, Any]:
        return {"relations": self.relations, "entity_map": self.entity_map, "encoder": self.encoder}

    def _get_state(self) -> dict[str, Any]:
        return {"tuning": self.tuning._asdict()}

    def _set_state(self, saved: Mapping[str, Any]) -> None:
        self.tuning = type(self.tuning)(**saved.get("tuning", {}))

    def _to_json(self) -> str:
        saved = {"version": FORMAT_VERSION, "configured": self._configured, **self._get_settings()}
        return json.dumps({**saved, **self._get_state()}, indent=2)

    def _from_json(self, text: str) -> bool:
        """RETURNS (bool): Whether the saved model is wanted, and not one in the config."""
        saved = json.loads(text)
        check_version(saved, self.name)
        overrides = find_overrides(self._configured, saved["configured"])
        if overrides.get("encoder") == DEFAULT_ENCODER:
            del overrides["encoder"]
        saved.update(overrides)
        self._set_state(saved)
        self._schema = read_schema(saved["relations"]) if saved["relations"] else {}
        self.entity_map, self.encoder = saved["entity_map"], saved["encoder"]
        self._entailment = None
        return "encoder" not in overrides
