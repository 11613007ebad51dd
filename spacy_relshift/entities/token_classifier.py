"""The entity finder that `entities_from` makes of a Hugging Face token classifier."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import srsly
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from ..credits import Credited
from ..errors import RelshiftError
from ..files import scratch_folder
from ..models.transformer.loading import quietly
from ..models.transformer.sources import note_source
from ..models.transformer.tagging import Tagger
from .name_matcher import add_entities

FACTORY = "relshift_token_classifier"


class TokenClassifier(Credited):
    """Adds a pretrained model's entities to a Doc's own. The weights are saved whole."""

    needs_no_correction = True

    def __init__(self, name: str = FACTORY) -> None:
        self.name = name
        self.model: Tagger | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({label for _, label in self.model.tags if label})) if self.model else ()

    def load(self, source: str) -> None:
        """Fetch a model by its Hugging Face name, or read it from a folder."""
        self.model = Tagger(source)
        note_source(self.model.network, source)

    def get_model(self) -> Tagger:
        if self.model is None:
            raise RelshiftError(f"'{self.name}' has no model. Call its `load` with a name.")
        return self.model

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 64) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            yield from map(add_entities, docs, self.get_model()(docs))

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        with quietly():
            self.get_model().network.save_pretrained(path)
        self.get_model().tokenizer.save_pretrained(path)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        self.model = Tagger(path)
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        with scratch_folder() as folder:
            self.to_disk(folder)
            files = sorted(filter(Path.is_file, folder.iterdir()))
            return srsly.msgpack_dumps({file.name: file.read_bytes() for file in files})

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        with scratch_folder() as folder:
            for name, content in srsly.msgpack_loads(data).items():
                (folder / Path(name).name).write_bytes(content)
            return self.from_disk(folder)


@Language.factory(FACTORY, assigns=["doc.ents", "token.ent_type", "token.ent_iob"])
def make_token_classifier(nlp: Language, name: str) -> TokenClassifier:
    """Make the component that runs a token classifier. `entities_from` fills it."""
    return TokenClassifier(name)
