"""The entity finder that `entities_from` makes of an extractor which finds its own mentions."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import ensure_path
from thinc.api import Model

from ..credits import Credited
from ..doc.arguments import set_arguments
from ..entities.adapter import retype
from ..entities.origin import Origin
from .extractor import RelationExtractor
from .factories import make_joint_extractor, register_factory
from .flow import batch_docs

FACTORY = "relshift_mention_finder"
_NAMES = "names.json"


class MentionFinder(Credited):
    """Sets an extractor's mentions, with their entities' ids, and scores no pair. It leaves alone
    a Doc that came with its entities.

    type_names (dict[str, list[str]]): What a schema calls each of the extractor's types. A mention
        gets the first, and may be any of them.
    """

    needs_no_correction = True

    def __init__(self, extractor: RelationExtractor, name: str = FACTORY) -> None:
        self.name = name
        self.extractor = extractor
        self.type_names: dict[str, list[str]] = {}

    @property
    def model(self) -> Model:
        return self.extractor.model

    @property
    def entity_labels(self) -> tuple[str, ...]:
        return tuple(name for own in self.extractor.entity_labels for name in self._get_names(own))

    def _get_names(self, entity_type: str) -> list[str]:
        return self.type_names.get(entity_type, [entity_type])

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 64) -> Iterator[Doc]:
        for docs in batch_docs(stream, batch_size):
            bare = [doc for doc in docs if not Origin(doc).is_given]
            for doc, spans in zip(bare, self.extractor.find_mentions(bare), strict=True):
                if spans is not None:
                    set_arguments(doc, (retype(s, self._get_names(s.label_)[0]) for s in spans))
            yield from docs

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        self.extractor.to_disk(path, exclude=["vocab"])
        srsly.write_json(ensure_path(path) / _NAMES, self.type_names)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        self.extractor.from_disk(path, exclude=["vocab"])
        self.type_names = dict(srsly.read_json(ensure_path(path) / _NAMES))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        extractor = self.extractor.to_bytes(exclude=["vocab"])
        return srsly.msgpack_dumps({"extractor": extractor, "names": self.type_names})

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        saved = srsly.msgpack_loads(data)
        self.extractor.from_bytes(saved["extractor"], exclude=["vocab"])
        self.type_names = saved["names"]
        return self


@register_factory(FACTORY, assigns=["doc.ents", "doc.spans"])
def make_mention_finder(nlp: Language, name: str, extractor: dict[str, Any]) -> MentionFinder:
    """Make the component that runs an extractor for its mentions alone. `entities_from` fills it.

    extractor (dict[str, Any]): The settings of a `joint_extractor` or a `fact_extractor`.
    """
    return MentionFinder(make_joint_extractor(nlp, name, **extractor), name)
