"""The objects that users read from a Doc and assign to it.

They are dicts of primitives underneath, because `Doc.to_json` serialises whatever an extension's
getter returns and `Doc.from_json` hands that to its setter.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple, Self

from spacy.tokens import Span

from ..errors import RelshiftError
from .identity import Identities

NO_RELATION = "NO_RELATION"

ARGUMENT_FIELDS = ("start", "end", "label", "kb_id", "id", "text")
Argument = tuple[int, int, str, str, str, str]


def describe_span(span: Span) -> Argument:
    """Reduce a span to the primitives in ARGUMENT_FIELDS, with character offsets."""
    return span.start_char, span.end_char, span.label_, span.kb_id_, span.id_, get_text(span)


def get_text(span: Span) -> str:
    """`span.text`, in half the time."""
    doc, start, last = span.doc, span.start, span.end - 1
    if start >= last:
        return doc[last].text if start == last else ""
    return "".join([doc[i].text_with_ws for i in range(start, last)]) + doc[last].text


class Described(NamedTuple):
    span: Span
    argument: Argument


class _Linked(dict[str, Any]):
    __slots__ = ("_head", "_identities", "_tail")

    def __init__(self, head: Span, tail: Span) -> None:
        for role, span in (("head", head), ("tail", tail)):
            if not isinstance(span, Span):
                raise RelshiftError(
                    f"The {role} must be a Span, such as doc[0:2] or doc.ents[0], "
                    f"not {type(span).__name__}."
                )
            self[role] = dict(zip(ARGUMENT_FIELDS, describe_span(span), strict=True))
        self._head = head
        self._tail = tail
        self._identities = Identities(head.doc)

    @property
    def head(self) -> Span:
        return self._head

    @property
    def tail(self) -> Span:
        return self._tail

    @property
    def head_name(self) -> str:
        """The fullest name of the head's entity: "Marie Curie", where the head is "she"."""
        return self._identities.get_names(self._head)[0]

    @property
    def tail_name(self) -> str:
        """The fullest name of the tail's entity."""
        return self._identities.get_names(self._tail)[0]

    def __copy__(self) -> Self:
        return self._with_items(self.items())

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self._with_items(deepcopy(list(self.items()), memo))

    def _with_items(self, items: Iterable[tuple[str, Any]]) -> Self:
        other = type(self).__new__(type(self))
        other._head, other._tail, other._identities = self._head, self._tail, self._identities
        other.update(items)
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        # Spans can't be pickled. The plain dict can, and the setters accept it.
        return dict, (dict(self.items()),)


class Relation(_Linked):
    """A labelled, directed link between two spans of one Doc.

    head (Span): The first argument.
    tail (Span): The second argument.
    label (str): The relation type.
    score (float): The probability of `label`.
    scores (Mapping[str, float] | None): The probability of every label, NO_RELATION included.
    """

    __slots__ = ()

    def __init__(
        self,
        head: Span,
        tail: Span,
        label: str,
        score: float = 1.0,
        scores: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__(head, tail)
        self["label"] = label
        self["score"] = float(score)
        self["scores"] = None if scores is None else {k: float(v) for k, v in scores.items()}

    @classmethod
    def _from_parts(
        cls,
        head: Described,
        tail: Described,
        label: str,
        score: float,
        scores: Any,
        identities: Identities,
    ) -> Self:
        """Build a stored relation, whose values need no checks and whose spans no reading.

        identities (Identities): Shared by a Doc's relations, so that the Doc is read once.
        """
        self = cls.__new__(cls)
        self._head, self._tail, self._identities = head.span, tail.span, identities
        self["head"] = dict(zip(ARGUMENT_FIELDS, head.argument, strict=True))
        self["tail"] = dict(zip(ARGUMENT_FIELDS, tail.argument, strict=True))
        self.update(label=label, score=score, scores=scores)
        return self

    @property
    def label(self) -> str:
        return self["label"]

    @property
    def score(self) -> float:
        return self["score"]

    @property
    def scores(self) -> dict[str, float] | None:
        return self["scores"]

    def __eq__(self, other: object) -> bool:
        # A Relation read from a Doc also describes the model that scored it, which doesn't count.
        fields = ("head", "tail", "label", "score", "scores")
        return isinstance(other, dict) and all(self[key] == other.get(key) for key in fields)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self["head"]["start"], self["tail"]["start"], self.label))

    def __repr__(self) -> str:
        head, tail = self.head_name, self.tail_name
        return f"Relation({head!r}, {tail!r}, {self.label!r}, score={self.score:.3f})"


class Pair(_Linked):
    """An ordered pair of spans, which unpacks, indexes and compares as `(head, tail)`."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        return iter((self.head, self.tail))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, Span):
            # srsly's JSON encoder looks up whatever a dict iterates over, and crashes on an error.
            key = "head" if key is self.head else "tail"
        return super().__getitem__(key) if isinstance(key, str) else (self.head, self.tail)[key]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, tuple | list):
            return (self.head, self.tail) == tuple(other)
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self.head, self.tail))

    def __repr__(self) -> str:
        return repr((self.head, self.tail))


class Pairs(Sequence, tuple):  # type: ignore[metaclass, misc]
    """A tuple of Pairs whose slots hold plain dicts, since srsly's JSON encoder reads a tuple's
    slots, and would take the Spans that a Pair iterates over for its keys."""

    _pairs: tuple[Pair, ...]

    def __new__(cls, pairs: tuple[Pair, ...]) -> "Pairs":
        self = tuple.__new__(cls, [dict(pair.items()) for pair in pairs])  # type: ignore[type-var]
        self._pairs = pairs
        return self

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, key: Any) -> Any:
        return self._pairs[key]

    def __add__(self, other: Any) -> Any:
        return self._pairs + other

    def __radd__(self, other: Any) -> Any:
        return other + self._pairs

    def __eq__(self, other: object) -> bool:
        return other == self._pairs

    def __ne__(self, other: object) -> bool:
        return other != self._pairs

    def __hash__(self) -> int:
        return hash(self._pairs)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._pairs,)

    def __repr__(self) -> str:
        return repr(self._pairs)
