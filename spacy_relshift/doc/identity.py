"""Which entity a mention stands for: its id, its fullest name and its other names."""

import re
from collections.abc import Iterable
from functools import cached_property

from spacy.tokens import Doc, Span

from ..markup.text import clean_text
from .endings import find_whole_names
from .names import fold_text, is_anaphor, strip_name

SPANS_KEY = "arguments"
# The start of the id of an entity that is known only by its name.
UNLINKED = "unlinked:"

_NO_ID = ("", "-", "-1", "NIL")
# What people and their tools put where there is no id.
_NO_ID_WORDS = ("nil", "na", "n/a", "none", "null", "nan", "unknown", "?", "#n/a")
# tmVar writes one variant as "c|SUB|G|123|A".
_VARIANT = re.compile(r"[a-z]?\|(SUB|DEL|INS|DUP|INDEL|FS|Allele)\|")


def split_ids(kb_id: str) -> list[str]:
    """The ids that a mention has: none, one, or several with "|" between them."""
    parts = [kb_id] if _VARIANT.match(kb_id) else kb_id.split("|")
    return list(dict.fromkeys(part.strip() for part in parts if part.strip() not in _NO_ID))


def clean_id(kb_id: str) -> str:
    """Empty an id that stands for none, under which all unknown entities would be one."""
    if not kb_id or kb_id.startswith(UNLINKED):
        return kb_id
    return kb_id if split_ids(kb_id) and kb_id.casefold() not in _NO_ID_WORDS else ""


def is_linked(kb_id: str) -> bool:
    """Whether an id says more of an entity than its name."""
    return bool(not kb_id.startswith(UNLINKED) and clean_id(kb_id))


def order_names(kb_id: str, texts: Iterable[str]) -> tuple[str, ...]:
    """An entity's distinct names, the fullest first. With no name at all, it goes by its id.

    texts (Iterable[str]): The names that its mentions give it.
    """
    names = sorted(set(texts), key=lambda name: (-len(name), name.isupper(), name))
    if kb_id.startswith(UNLINKED):
        known = kb_id.removeprefix(UNLINKED)
        # The linker's ids have lost their letter case, which a mention still has.
        if known != known.lower() or not names or len(fold_text(names[0])) < len(strip_name(known)):
            names.insert(0, known)
    return tuple(dict.fromkeys(names)) or (kb_id,)


class Identities:
    """Names the entities of a Doc, which is read once, and only if it has to be."""

    def __init__(self, doc: Doc) -> None:
        self.doc = doc
        self._names: dict[str, tuple[str, ...]] = {}

    def get_names(self, mention: Span) -> tuple[str, ...]:
        """The names of a mention's entity, the fullest first."""
        kb_id = clean_id(mention.kb_id_)
        if not kb_id:
            return (self.read_name(mention),)
        if kb_id not in self._texts:
            return order_names(kb_id, [] if is_anaphor(mention) else [self.read_name(mention)])
        if kb_id not in self._names:
            self._names[kb_id] = order_names(kb_id, self._texts[kb_id])
        return self._names[kb_id]

    def read_name(self, mention: Span) -> str:
        """A mention's clean words, without an article or a possessive."""
        text = clean_text(mention, [mention])
        return strip_name(text, text.endswith(("'s", "’s")) and mention.text in self._whole_names)

    def get_id(self, mention: Span) -> str:
        """A mention's id, or that which a linker gave its entity after the extractor had run."""
        kb_id = mention.kb_id_
        if is_linked(kb_id):
            return kb_id
        links = self._links.get((mention.start, mention.end)) or self._links.get(kb_id) or set()
        return next(iter(links)) if len(links) == 1 else kb_id

    @cached_property
    def _mentions(self) -> list[Span]:
        return [*self.doc.ents, *self.doc.spans.get(SPANS_KEY, ())]

    @cached_property
    def _whole_names(self) -> set[str]:
        return find_whole_names([span for span in self._mentions if not is_anaphor(span)])

    @cached_property
    def _texts(self) -> dict[str, set[str]]:
        texts: dict[str, set[str]] = {}
        for span in self._mentions:
            if span.kb_id and not is_anaphor(span):
                texts.setdefault(span.kb_id_, set()).add(self.read_name(span))
        return texts

    @cached_property
    def _links(self) -> dict[object, set[str]]:
        """The linked ids in each place, and in the places of each unlinked id."""
        links: dict[object, set[str]] = {}
        for span in self._mentions:
            if is_linked(span.kb_id_):
                links.setdefault((span.start, span.end), set()).add(span.kb_id_)
        for span in self._mentions if links else ():
            if span.kb_id_.startswith(UNLINKED):
                links.setdefault(span.kb_id_, set()).update(links.get((span.start, span.end), ()))
        return links
