"""What the formats' readers share."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from spacy.language import Language

from ...errors import RelshiftError, located
from ..io.fields import expect_list, get, get_id
from ..io.jsonstream import read_json
from ..io.tables import fold_name
from ..records import UNTYPED, Entity, Link, Range, Record
from ..repair.labels import LabelRules
from ..repair.mentions import fold, unescape_brackets
from ..tally import Tally

Item = dict[str, Any]


@dataclass
class Context:
    """The settings of `relshift convert` for reading, and the account that the readers keep.

    where: The place being read.
    n_read: The good records so far.
    first_roles: For each label and pair of roles, the role that was first seen as the head.
    formats, negatives: As in the result of `convert`.
    """

    nlp: Language
    encoding: str = "utf-8"
    columns: Mapping[str, str] = field(default_factory=dict)
    format: "Format | None" = None
    rules: LabelRules = field(default_factory=LabelRules)
    pairs: str = "auto"
    offsets: str = "auto"
    annotators: str = "half"
    strict: bool = False
    tally: Tally = field(default_factory=Tally)
    where: str = ""
    n_read: int = 0
    first_roles: dict[Hashable, str] = field(default_factory=dict)
    formats: Counter[str] = field(default_factory=Counter)
    negatives: dict[str, int] = field(default_factory=dict)

    def reject(self, error: RelshiftError) -> None:
        """Skip a bad record. The error names its place."""
        if self.strict:
            raise error
        self.tally.faults.append(str(error))

    @contextmanager
    def reading(self, where: str) -> Iterator[None]:
        """Read one record, or skip the rest of the block if it is bad."""
        self.where = where
        try:
            with located(where):
                yield
        except RelshiftError as error:
            self.reject(error)

    def skipped(self, reason: str, count: int = 1) -> None:
        self.tally.add("skipped", reason, self.where, count)

    def repaired(self, reason: str) -> None:
        self.tally.add("repaired", reason, self.where)

    def note(self, reason: str) -> None:
        self.tally.add("note", reason, self.where)


Reader = Callable[[Path, Context], Iterable[Record]]


@dataclass(frozen=True)
class Format:
    """One input format.

    recognise: For a JSON format, tells whether an object can only be in this format.
    offsets: What the format's own character offsets usually count. None if it has none.
    one_pair_each: Whether a record is one pair, so that a text may be repeated.
    raw_line_ends: Whether a text has the file's own line ends.
    annotators: Whether records with one text are different people's annotations of it.
    """

    name: str
    read: Reader
    recognise: Callable[[Item], bool] | None = None
    offsets: Literal["chars", "utf-16"] | None = None
    one_pair_each: bool = False
    raw_line_ends: bool = False
    annotators: bool = False


def _split_json(path: Path, context: Context) -> Iterable[tuple[str, Item]]:
    return read_json(path, context.encoding, context.reject)


def make_reader(
    parse: Callable[[Any, Context], Record | list[Record] | None],
    split: Callable[[Path, Context], Iterable[tuple[str, Any]]] = _split_json,
) -> Reader:
    """Make a reader that parses a file's entries one by one, so that a bad one spoils only itself.

    split (Callable): Gives each entry after its place. By default they are JSON objects.
    """

    def read(path: Path, context: Context) -> Iterator[Record]:
        for where, entry in split(path, context):
            found = None
            with context.reading(where):
                found = parse(entry, context)
            for record in [found] if isinstance(found, Record) else found or ():
                record.where = where
                yield record

    return read


def from_tokens(item: Item, key: str, *id_keys: str) -> Record:
    """Start a record from the field that lists one sentence's tokens."""
    record = from_sentences([expect_list(get(item, key, list), str, f'"{key}"')])
    record.id = get_id(item, *id_keys)
    return record


def from_sentences(sentences: Iterable[Sequence[str]]) -> Record:
    """Start a record from sentences of tokens, which are joined with spaces."""
    words: list[str] = []
    tokens, sents = [], []
    position = 0
    for sentence in filter(None, sentences):
        start, sentence = position, list(map(unescape_brackets, sentence))
        for word in sentence:
            tokens.append((position, position + len(word)))
            position += len(word) + 1
        words += sentence
        sents.append((start, position - 1))
    return Record(" ".join(words), tokens=tokens, sents=sents)


def token_entity(
    record: Record, start: int, end: int, label: str = UNTYPED, kb_id: str = ""
) -> Entity:
    """Make an entity from token offsets whose end is exclusive."""
    tokens = record.tokens or []
    if not 0 <= start < end <= len(tokens):
        raise RelshiftError(
            f"an entity from token {start} to token {end - 1} does not fit the text, which has "
            f"{len(tokens)} tokens. This format counts tokens from 0, not characters."
        )
    return Entity(tokens[start][0], tokens[end - 1][1], label, kb_id)


def fit_tokens(record: Record, start: int, end: int, name: str, context: Context) -> Range:
    """Check token offsets, whose end is exclusive, against the name that stands beside them."""
    tokens, wanted = record.tokens or [], unescape_brackets(name)

    def fits(first: int, stop: int) -> bool:
        if not 0 <= first < stop <= len(tokens):
            return False
        found = record.text[tokens[first][0] : tokens[stop - 1][1]]
        return found == wanted or "".join(fold(found).split()) == "".join(fold(wanted).split())

    if not wanted or fits(start, end):
        return start, end
    # The other kind of end, a count from 1, and a count of characters.
    guesses = [(start + i, end + j) for i, j in ((0, 1), (0, -1), (-1, -1), (-1, 0))]
    guesses.append((bisect_left(tokens, (start, 0)), bisect_left(tokens, (end, 0))))
    if fitting := [guess for guess in guesses if fits(*guess)]:
        context.repaired("entity whose offsets, such as an inclusive end, were fitted to its name")
        return fitting[0]
    context.note("entity whose name is not at its offsets, placed by the offsets")
    return start, end


def fold_keys(item: Item) -> Item:
    return {fold_name(key): value for key, value in item.items()}


def set_pair(record: Record, head: Entity, tail: Entity, label: str) -> Record:
    """Give a record one labelled pair, which is all that is annotated in it."""
    record.entities, record.relations, record.pairs = [head, tail], [Link(0, 1, label)], [(0, 1)]
    return record


class RecordBuilder:
    """Adds entities to a record under the file's own keys, and relations between those keys."""

    def __init__(self, record: Record, context: Context) -> None:
        self.record = record
        self.context = context
        self.index: dict[Hashable, int] = {}

    def add(self, key: Hashable, entity: Entity) -> None:
        text = self.record.text
        if 0 <= entity.start <= entity.end <= len(text):
            found = text[entity.start : entity.end]
            # A slip of the mouse. One character that can't be placed may be a miscounted one.
            if not found.strip() and not entity.text.strip() and (text.isascii() or not found):
                self.context.skipped("entity that covers no text")
                return
        self.index.setdefault(key, len(self.record.entities))
        self.record.entities.append(entity)

    def link(self, head: Hashable, tail: Hashable, label: str) -> None:
        if head in self.index and tail in self.index:
            self.record.relations.append(Link(self.index[head], self.index[tail], label))
        else:
            self.context.skipped("relation to something that is not one of the text's entities")
