"""The two components between which a pipeline reads a text without its layout."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import compress
from typing import Any, Self
from weakref import WeakKeyDictionary

import srsly
from spacy.language import Language
from spacy.tokens import Doc, Span, Token
from spacy.training import Example

from ..doc.arguments import SPANS_KEY, get_arguments, has_arguments
from ..doc.runs import tokenize
from ..entities.name_matcher import NameMatcher
from ..entities.origin import RULES, Origin, record_given
from ..internals import find_run
from ..markup.capitals import CommonWords, restore_case
from ..markup.text import may_have_layout, remove_layout
from ..saved import FORMAT_VERSION, OneFile, check_version
from .sentences import mark_sentences
from .view import View, list_given, make_view

LAYOUT = "relshift_layout"
RESTORE = "relshift_restore"

# By the clean Docs that are on their way through a pipeline.
_VIEWS: WeakKeyDictionary[Doc, View] = WeakKeyDictionary()
# By the users' Docs that they stand in for.
_CLEANERS: WeakKeyDictionary[Doc, tuple["Layout", Language]] = WeakKeyDictionary()


class Layout(OneFile):
    """Hands on a clean Doc in place of one that has layout, and marks the sentence boundaries
    that are certain. It does only the second unless `relshift_restore` is there to undo the first.
    """

    file_name = "layout.msgpack"

    def __init__(self) -> None:
        self.common_words = CommonWords()

    def __call__(self, doc: Doc) -> Doc:
        text, clean, is_given = doc.text, doc, None
        if has_arguments(doc, SPANS_KEY) and (origin := Origin(doc)).is_given:
            # Splitting tokens renumbers the entities, but keeps their order.
            is_given = list(map(origin.came_with, get_arguments(doc)))
        if _may_change(text) and (nlp := find_run()[0]) and _restores(nlp):
            clean = self.show(doc, text, nlp)
        else:
            mark_sentences(doc, text.replace("\n", " "))
        for one in {doc, clean}:
            given = None if is_given is None else compress(get_arguments(one), is_given)
            record_given(one, self, given)
        return clean

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        """Learn which words are usually written in small letters."""
        self.common_words = CommonWords.learn(example.reference.text for example in get_examples())

    def show(self, doc: Doc, text: str, nlp: Language) -> Doc:
        """Make the clean Doc, and keep the way back from it."""
        clean, view = self.clean(doc, text, nlp)
        if view is not None:
            _VIEWS[clean], _CLEANERS[doc] = view, (self, nlp)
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


def _may_change(text: str) -> bool:
    return may_have_layout(text) or text.isupper()


def _find_listed(text: str, nlp: Language) -> set[int]:
    """The characters of the listed terms that a pipeline would find in a text as it is written."""
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, RULES)]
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


def clean_corpus(nlp: Language, docs: Iterable[Doc]) -> Iterable[Doc]:
    """Annotated Docs with the text that a pipeline's models would be shown."""
    layout = next((pipe for _, pipe in nlp.components if isinstance(pipe, Layout)), None)
    if layout is None or not any(pipe is restore for _, pipe in nlp.components):
        return docs
    texts = ((doc, doc.text) for doc in docs)
    return (layout.clean(doc, text, nlp)[0] if _may_change(text) else doc for doc, text in texts)


def clean_docs(nlp: Language, *parts: list[Doc]) -> list[list[Doc]]:
    """Some sets of annotated Docs without their layout. The first is the training set."""
    layout = Layout()
    layout.common_words = CommonWords.learn(doc.text for doc in parts[0])
    return [[layout.clean(doc, doc.text, nlp)[0] for doc in docs] for docs in parts]


def show_again(doc: Doc) -> Doc:
    """A Doc as it is shown to the models of the pipeline that it has been through."""
    if doc not in _CLEANERS:
        return doc
    layout, nlp = _CLEANERS[doc]
    return layout.show(doc, doc.text, nlp)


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
