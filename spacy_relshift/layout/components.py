"""The two components between which a pipeline reads a text without its layout."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

import srsly
from spacy.language import Language
from spacy.pipeline import EntityRuler, SpanRuler
from spacy.tokens import Doc, Span, Token

from ..doc.arguments import get_arguments, text_length
from ..entities.name_matcher import NameMatcher
from ..internals import Arrival, Arrivals
from ..saved import FORMAT_VERSION, check_version
from .capitals import CommonWords, restore_case
from .runs import tokenize
from .sentences import mark_sentences
from .text import may_have_layout, remove_layout
from .view import View, list_given, make_view

LAYOUT = "relshift_layout"
RESTORE = "relshift_restore"
_FILE = "layout.msgpack"

# By the clean Docs that are on their way through a pipeline.
_VIEWS: WeakKeyDictionary[Doc, View] = WeakKeyDictionary()


class Layout:
    """Hands on a clean Doc in place of one that has layout, and marks the sentence boundaries
    that are certain. It does only the second unless `relshift_restore` is there to undo the first.
    """

    def __init__(self) -> None:
        self.arrivals = Arrivals()
        self.common_words = CommonWords()

    def __call__(self, doc: Doc) -> Doc:
        arrival = self.arrivals.get(doc)
        text = arrival and arrival.text
        if not text or len(text) != text_length(doc):
            text = doc.text
        if arrival is None or not _may_change(text) or not _restores(arrival.nlp):
            mark_sentences(doc, text.replace("\n", " "))
            return doc
        # Splitting tokens renumbers those of the entities that the Doc came with.
        given = {*(arrival.entities or ())}
        is_given = [(span.start, span.end, span.label_) in given for span in get_arguments(doc)]
        clean, view = self.clean(doc, text, arrival.nlp)
        if view is not None:
            _VIEWS[clean] = view
            for one in (doc, clean):
                spans = compress(get_arguments(one), is_given)
                entities = arrival.entities and [(s.start, s.end, s.label_) for s in spans]
                self.arrivals.set(one, Arrival(arrival.nlp, entities))
        return clean

    def clean(self, doc: Doc, text: str, nlp: Language) -> tuple[Doc, View | None]:
        """RETURNS (tuple): The Doc to show to models, and its View unless it is the same Doc."""
        view = None
        if _may_change(text):
            kept = [i for span in list_given(doc) for i in (span.start_char, span.end_char - 1)]
            draft = remove_layout(text, kept)
            if edits := list(restore_case(draft.text, self.common_words, nlp.Defaults.stop_words)):
                listed = _find_listed(draft.text, nlp)
                draft.recase([edit for edit in edits if edit[0] not in listed])
            if draft.text != text or "\n" in text:
                (doc, view), text = make_view(doc, text, draft, partial(tokenize, nlp)), draft.text
        mark_sentences(doc, text)
        return doc, view

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps({"version": FORMAT_VERSION, "words": self.common_words.bits})

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        saved = srsly.msgpack_loads(data)
        check_version(saved, LAYOUT)
        self.common_words = CommonWords(saved["words"])
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        Path(path, _FILE).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self.from_bytes(Path(path, _FILE).read_bytes())


def _may_change(text: str) -> bool:
    return may_have_layout(text) or text.isupper()


def _find_listed(text: str, nlp: Language) -> set[int]:
    """The characters of the listed terms that a pipeline would find in a text as it is written."""
    kinds = NameMatcher | EntityRuler | SpanRuler
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, kinds)]
    doc = tokenize(nlp, text if pipes else "")
    spans: list[Span] = []
    for pipe in pipes:
        if isinstance(pipe, NameMatcher):
            spans += pipe.find_symbols(doc)
        else:
            # A pattern of tokens may need tags that the Doc has yet to get.
            spans += pipe.phrase_matcher(doc, as_spans=True)
    listed = (span for span in spans if not all(token.is_stop for token in span))
    return {place for span in listed for place in range(span.start_char, span.end_char)}


def _restores(nlp: Language) -> bool:
    return any(pipe is restore for _, pipe in nlp.pipeline)


def restore(doc: Doc) -> Doc:
    """Give back the Doc that `relshift_layout` was given, with all that was found since."""
    view = _VIEWS.pop(doc, None)
    return doc if view is None else view.restore(doc)


def show_again(doc: Doc) -> Doc:
    """A Doc as it is shown to the models of the pipeline that it has been through."""
    arrival = Arrivals().get(doc)
    pipes = () if doc in _VIEWS or arrival is None else arrival.nlp.pipeline
    return next((pipe(doc) for _, pipe in pipes if isinstance(pipe, Layout)), doc)


def is_put_in(token: Token) -> bool:
    """Whether a token is one of a clean Doc that the user's own lacks."""
    return token.doc in _VIEWS and token.idx in _VIEWS[token.doc].put_in


def restore_spans(docs: Sequence[Doc], spans: list[Span]) -> list[Span]:
    """Find the spans of some Docs that may be clean ones in the user's own."""
    ways = {doc: _VIEWS[doc].align(doc) for doc in docs if doc in _VIEWS}
    return [(span.doc in ways and ways[span.doc].move(span)) or span for span in spans]


@Language.factory(LAYOUT)
def make_layout(nlp: Language, name: str) -> Layout:
    return Layout()


@Language.factory(RESTORE)
def make_restore(nlp: Language, name: str) -> Any:
    return restore
