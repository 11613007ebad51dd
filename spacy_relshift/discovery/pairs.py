"""The pairs to cluster, with the two orders of a pair taken as one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ..doc import get_relations
from ..errors import RelshiftError
from ..pipeline.candidates import find_candidates
from ..pipeline.suggester import Suggester

MAX_PAIRS = 1_000_000
_BATCH_SIZE = 64


class EntityPair(NamedTuple):
    """
    doc (int): The Doc's index in the input.
    both_orders (bool): Whether the pair with head and tail swapped is a candidate too.
    gold (tuple[str, ...]): The labels of its gold relations, in either direction if both count.
    """

    doc: int
    head: Span
    tail: Span
    both_orders: bool
    gold: tuple[str, ...]


def collect_pairs(
    docs: Sequence[Doc], suggester: Suggester, keep: Callable[[EntityPair], bool]
) -> list[EntityPair]:
    """Find the candidates, and keep one order of those that come in both.

    The two orders have the same context, so they belong in one cluster. The order that is kept
    depends on the entity types alone where those differ: then "Ada, born in London" and
    "London-born Ada" have the same head, and one direction can be given for a whole cluster.
    """
    pairs: list[EntityPair] = []
    for start in range(0, len(docs), _BATCH_SIZE):
        pairs += filter(keep, _find_pairs(docs[start : start + _BATCH_SIZE], suggester, start))
        if len(pairs) > MAX_PAIRS:
            raise RelshiftError(
                f"There are more than {MAX_PAIRS:,} pairs to cluster. Give a sample of the "
                "corpus, or fewer types with `entity_types`."
            )
    usual = Counter((pair.head.label_, pair.tail.label_) for pair in pairs)

    def rank(head: Span, tail: Span) -> tuple[int, str]:
        return -usual[head.label_, tail.label_], head.label_

    return [
        pair._replace(head=pair.tail, tail=pair.head)
        if pair.both_orders and rank(pair.tail, pair.head) < rank(pair.head, pair.tail)
        else pair
        for pair in pairs
    ]


def copy_doc(doc: Doc, vocab: Vocab) -> Doc:
    """Copy a Doc's tokens and spans to a vocabulary, without its user data and tensor."""
    return Doc(vocab).from_bytes(doc.to_bytes(exclude=["user_data", "tensor"]))


def _find_pairs(docs: Sequence[Doc], suggester: Suggester, first: int) -> Iterator[EntityPair]:
    gold = defaultdict(set)
    for index, doc in enumerate(docs):
        for relation in get_relations(doc):
            gold[index, _place(relation.head), _place(relation.tail)].add(relation.label)
    found = {
        (index, _place(head), _place(tail)): (head, tail)
        for index, head, tail in find_candidates(docs, suggester).iter_pairs()
    }
    for (index, a, b), (head, tail) in found.items():
        both = (index, b, a) in found
        if a < b or not both:
            labels = gold[index, a, b] | gold[index, b, a] if both else gold[index, a, b]
            yield EntityPair(first + index, head, tail, both, tuple(sorted(labels)))


def _place(span: Span) -> tuple[int, int]:
    return span.start, span.end
