"""The entity finder that `relshift supervise` builds from the names in a table of facts."""

import re
import unicodedata
from collections.abc import Iterable

import srsly
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..saved import FORMAT_VERSION, OneFile, check_version

FACTORY = "relshift_name_matcher"
MAX_NAME_WORDS = 40

# A word is a run of letters, or any other single character. Scripts without spaces are all
# single characters.
WORD = re.compile(r"(?:[^\W\u0e00-\u0e7f\u3040-\u9fff]|[\u0300-\u036f])+|\S")
_TRIMMINGS = re.compile(r"(?i)^the\s+|\s*['’]\s?s$|(?<=s)\s?['’]$")
_QUOTES = str.maketrans("‘’“”", "''\"\"")


def strip_name(name: str) -> str:
    """Drop a leading "the" and a trailing "'s", which recognisers and tables don't agree on."""
    return _TRIMMINGS.sub("", name) or name


def add_entities(doc: Doc, spans: Iterable[Span]) -> Doc:
    """Add to a Doc's entities the spans that overlap none of them."""
    existing = doc.ents
    taken = {token.i for entity in existing for token in entity}
    found = [span for span in spans if taken.isdisjoint(range(span.start, span.end))]
    doc.set_ents([*existing, *found])
    return doc


class NameMatcher(OneFile):
    """Sets as entities the longest known names that start and end on token boundaries.

    It finds what spaCy's PhraseMatcher would, and also names that are spaced otherwise
    ("Washington , D.C."). A name is one string in a dict and not a path through a trie, which
    keeps millions of them small and quick to load.
    """

    file_name = "names.msgpack"

    def __init__(self, name: str = FACTORY) -> None:
        self.name = name
        self.ignore_case = False
        self._names: dict[str, tuple[str, ...]] = {}
        # The most words in a name, by its first word.
        self._longest: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._names)

    def key(self, name: str) -> str:
        """Reduce a name to what has to match: its words, with one space between them."""
        return " ".join(WORD.findall(self._normalize(name)))

    def add(self, key: str, label: str, kb_id: str = "", *more: str) -> None:
        """Add a name by its `key`, or replace what it stands for."""
        self._names[key] = label, kb_id, *more
        first, n_words = key.partition(" ")[0], key.count(" ") + 1
        if self._longest.get(first, 0) < n_words <= MAX_NAME_WORDS:
            self._longest[first] = n_words

    def get(self, key: str) -> tuple[str, ...] | None:
        """Look up a name's entity type and `kb_id` by its `key`."""
        return self._names.get(key)

    def __call__(self, doc: Doc) -> Doc:
        """Add the names in a Doc to its entities. Those that it has stay as they are."""
        return add_entities(doc, self._find(doc))

    def find_symbols(self, doc: Doc) -> list[Span]:
        """The names in a Doc that are listed just as it writes them, letter case included."""
        spans = () if self.ignore_case else self._find(doc)
        return [span for span in spans if self.key(span.text) in self._names]

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        saved = {"version": FORMAT_VERSION, "ignore_case": self.ignore_case, "names": self._names}
        return srsly.msgpack_dumps(saved)

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "NameMatcher":
        saved = srsly.msgpack_loads(data, use_list=False)
        check_version(saved, self.name)
        self.ignore_case = saved["ignore_case"]
        self._names, self._longest = saved["names"], {}
        for key, entry in self._names.items():
            self.add(key, *entry)
        return self

    def _normalize(self, text: str) -> str:
        if not text.isascii():
            text = unicodedata.normalize("NFC", text).translate(_QUOTES)
        return text.lower() if self.ignore_case else text

    def _find(self, doc: Doc) -> Iterable[Span]:
        matches = list(WORD.finditer(doc.text))
        words = [self._normalize(match.group()) for match in matches]
        free = 0
        for start, word in enumerate(words):
            if start < free or word not in self._longest:
                continue
            for end in range(min(start + self._longest[word], len(words)), start, -1):
                if entry := self._names.get(" ".join(words[start:end])):
                    edges = matches[start].start(), matches[end - 1].end()
                    span = doc.char_span(*edges, entry[0], entry[1])
                    if span is not None:
                        yield span
                        free = end
                        break


@Language.factory(FACTORY, assigns=["doc.ents", "token.ent_type", "token.ent_iob"])
def make_name_matcher(nlp: Language, name: str) -> NameMatcher:
    """Make the component that finds known names. `relshift supervise` fills it."""
    return NameMatcher(name)
