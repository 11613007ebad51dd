"""Facts about a document's entities, which are the mentions that share a `kb_id`."""

import math
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import Any

from spacy.tokens import Doc, Span

from ..errors import RelshiftError
from .arguments import get_arguments, text_length
from .blocks import FACTS, PAIRS, RELATIONS, Block, find_span, get_blocks, make_block, put_block
from .groups import mend_group
from .identity import SPANS_KEY, UNLINKED, Identities, split_ids
from .names import fold_text
from .reading import get_relations
from .relation import NO_RELATION, Pair, Relation
from .writing import as_argument, check_arguments


class Fact(dict[str, Any]):
    """A labelled, directed link between two entities of one Doc.

    head (str), tail (str): The ids that the entities' mentions carry as `kb_id`.
    label (str): The relation type.
    score (float): The probability of `label`.
    evidence (Iterable[tuple[Span, Span]]): Pairs of mentions that state it, best first.
    """

    __slots__ = ("_evidence",)

    def __init__(
        self, head: str, tail: str, label: str, score: float = 1.0, evidence: Iterable[Any] = ()
    ) -> None:
        self._evidence = tuple(Pair(*pair) for pair in evidence)
        described = [dict(pair.items()) for pair in self._evidence]
        super().__init__(head=head, tail=tail, label=label, score=float(score), evidence=described)

    @property
    def head(self) -> str:
        return self["head"]

    @property
    def tail(self) -> str:
        return self["tail"]

    @property
    def label(self) -> str:
        return self["label"]

    @property
    def score(self) -> float:
        return self["score"]

    @property
    def evidence(self) -> tuple[Pair, ...]:
        return self._evidence

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self.head, self.tail, self.label))

    def __copy__(self) -> "Fact":
        return Fact(self.head, self.tail, self.label, self.score, self.evidence)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Fact":
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        # Spans can't be pickled. The plain dict can, and the setter accepts it.
        return dict, (dict(self),)

    def __repr__(self) -> str:
        return f"Fact({self.head!r}, {self.tail!r}, {self.label!r}, score={self.score:.3f})"


def get_ids(mention: Span) -> list[str]:
    """A mention's ids or, if it has none, the one that it shares with all of the same name."""
    return split_ids(mention.kb_id_) or [UNLINKED + fold_text(mention.text).replace("|", "/")]


def is_local(mention: Span) -> bool:
    """Whether a mention's id starts with its Doc's, as for DocRED, and means nothing outside."""
    return mention.kb_id_.startswith(f"{mention.doc.user_data.get('id')}#")


def list_names(
    mentions: Iterable[Span], types: Mapping[str, str | None]
) -> Iterator[tuple[str, str, str]]:
    """The text, the translated type and the id of each mention whose id means anything outside."""
    for span in mentions:
        if not is_local(span):
            yield span.text, types.get(span.label_) or span.label_, span.kb_id_


def group_mentions(doc: Doc) -> dict[str, list[Span]]:
    """Each entity's mentions, by its id."""
    entities: dict[str, list[Span]] = {}
    for mention in sorted(get_arguments(doc), key=lambda span: span.start):
        for kb_id in get_ids(mention):
            entities.setdefault(kb_id, []).append(mention)
    return entities


def has_facts(doc: Doc) -> bool:
    """Whether a Doc's facts have been set, even to none."""
    return bool(get_blocks(doc, FACTS))


def is_annotated(doc: Doc) -> bool:
    """Whether a Doc's relations or its facts have been set, even to none."""
    return bool(get_blocks(doc, RELATIONS)) or has_facts(doc)


def has_only_facts(doc: Doc) -> bool:
    """Whether a Doc is annotated with facts, and says nothing of pairs of mentions."""
    return has_facts(doc) and not get_relations(doc) and not get_blocks(doc, PAIRS)


def get_facts(doc: Doc) -> tuple[Fact, ...]:
    """Read `doc._.facts`. A slice of a Doc keeps the facts whose two entities it mentions."""
    facts: dict[tuple[str, ...], Fact] = {}
    mend_group(doc, SPANS_KEY)
    for key, block in get_blocks(doc, FACTS):
        anchor = key[2]
        whole = anchor >= 0 and anchor + block["length"] <= text_length(doc)
        present = None if whole else group_mentions(doc)
        spans: list[Any] = [find_span(doc, argument, anchor) for argument in block["arguments"]]
        for head, tail, label, score, pairs in block["facts"]:
            known = facts.get((head, tail, label))
            if (present is None or {head, tail} <= present.keys()) and (
                known is None or score > known.score
            ):
                found = [(spans[a], spans[b]) for a, b in pairs if spans[a] and spans[b]]
                facts[head, tail, label] = Fact(head, tail, label, score, found)
    return tuple(facts.values())


def set_facts(doc: Doc, facts: Iterable[Any] | None) -> None:
    """Replace `doc._.facts` by some Facts or `(head id, tail id, label)` tuples."""
    if facts is None:
        put_block(doc, FACTS, None)
        return
    numbers: dict[Any, int] = {}
    rows = {}
    for fact in map(_as_fact, facts):
        pairs = [
            [numbers.setdefault(as_argument(pair[end]), len(numbers)) for end in ("head", "tail")]
            for pair in fact.get("evidence") or ()
        ]
        key = fact["head"], fact["tail"], fact["label"]
        rows[key] = [*key, float(fact.get("score", 1.0)), pairs]
    check_arguments(doc, numbers)
    header: Any = {"labels": (), "dtype": "<f8", "scored": False, "model": None}
    block: Block = make_block(header, list(numbers), b"", seed=zlib.crc32(ascii(rows).encode()))
    put_block(doc, FACTS, {**block, "facts": list(rows.values()), "length": text_length(doc)})


def _as_fact(item: Any) -> Mapping[str, Any]:
    if isinstance(item, tuple | list) and 3 <= len(item) <= 5:
        item = Fact(*item)
    keys = ("head", "tail", "label")
    if not (
        isinstance(item, Mapping) and all(isinstance(item.get(k), str) and item[k] for k in keys)
    ):
        raise RelshiftError(
            f"Expected a Fact or a (head id, tail id, label) tuple of strings, got {item!r}."
        )
    if item["label"] == NO_RELATION:
        raise RelshiftError(f"doc._.facts can't hold {NO_RELATION}. Leave negative pairs out.")
    if not math.isfinite(item.get("score", 1.0)):
        raise RelshiftError(f"A fact's score must be finite, got {item['score']}.")
    return item


def place_facts(doc: Doc) -> list[Relation]:
    """Each fact as a relation between its best evidence, or else its entities' nearest mentions,
    which carry just the fact's ids. One about an entity that is never mentioned is left out."""
    facts = get_facts(doc)
    entities = group_mentions(doc) if facts else {}
    placed = []
    identities = Identities(doc)
    for fact in facts:
        heads, tails = entities.get(fact.head), entities.get(fact.tail)
        if fact.evidence or (heads and tails):
            best: Any = fact.evidence[0] if fact.evidence else _find_nearest(heads, tails)
            ends = with_id(best[0], fact.head), with_id(best[1], fact.tail)
            placed.append(Relation(*ends, fact.label, fact.score))
            placed[-1]._identities = identities
    return placed


def state_facts(relations: Iterable[Relation]) -> Iterator[tuple[str, str, str, float]]:
    """The head's id, the tail's id, the label and the score of each fact that relations state."""
    for found in relations:
        yield from product(get_ids(found.head), get_ids(found.tail), [found.label], [found.score])


def with_id(mention: Span, kb_id: str) -> Span:
    return Span(mention.doc, mention.start, mention.end, mention.label, kb_id=kb_id)


def _find_nearest(heads: Any, tails: Any) -> tuple[Span, Span]:
    """Both are in text order. The cost is that of the shorter, as one entity may be everywhere."""
    few, many = sorted((heads, tails), key=len)
    pairs = []
    for span in few:
        at = bisect_left(many, span.start, key=lambda other: other.start)
        near = many[max(at - 1, 0) : at + 2]
        pairs += [(span, other) if few is heads else (other, span) for other in near]

    def rank(pair: tuple[Span, Span]) -> tuple[float, int]:
        first, second = sorted(span.start for span in pair)
        return (second - first) or math.inf, first

    return min(pairs, key=rank)
