"""Selective attention over bags of sentences (Lin et al. 2016): a loss, and a batcher for it."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy
from numpy import ndarray
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch, registry
from thinc.api import Model, Ops, to_numpy
from thinc.types import Floats2d

from ...doc import get_pairs, get_relations
from ...doc.arguments import get_arguments
from ...errors import RelshiftError
from ..batch import EncoderInput, PairBatch
from ..losses import ModelLoss, cross_entropy


@registry.losses("spacy-relshift.BagAttention.v1")
def make_bag_attention() -> ModelLoss:
    """Learn from bags: the pairs of a batch that share head text, tail text and label."""
    return BagAttention()


@registry.batchers("spacy-relshift.BagBatcher.v1")
def make_bag_batcher(
    *, size: int = 1000, max_bag_size: int = 8, buffer: int = 100_000
) -> Callable[[Iterable[Example]], Iterator[list[Example]]]:
    """Batch Examples so that those about the same two entities come together.

    size (int): The number of words at which a batch is full.
    max_bag_size (int): The most Examples that are kept together.
    buffer (int): How many Examples are looked through at a time.
    """
    if min(size, max_bag_size, buffer) < 1:
        raise RelshiftError("The bag batcher's size, max_bag_size and buffer must be positive.")
    return partial(_batch_by_bags, size=size, max_bag_size=max_bag_size, buffer=buffer)


class BagAttention:
    """A bag with the label y is classified by sum_i a_i h_i, where a = softmax_i(h_i . r_y) and
    r_y is the classifier's row for y. A sentence that doesn't state y can thus be passed over.

    A bag weighs as much as its pairs together. The model then learns the prior over pairs, which
    is the one that the extractor counts and the adjuster divides by.
    """

    def __call__(self, scores: Floats2d, targets: Floats2d) -> tuple[Floats2d, float]:
        """The loss if each bag has one pair."""
        return cross_entropy(scores, targets)

    def backprop(self, model: Model, inputs: EncoderInput, targets: Any) -> float:
        ops = model.ops
        classifier = model.maybe_get_ref("classifier")
        if classifier is None or classifier.name != "softmax_classifier":
            raise RelshiftError("BagAttention needs a RelationModel with a SoftmaxClassifier.")
        vectors, backprop_encoder = model.get_ref("encoder")(inputs, True)
        found: Any = find_bags(PairBatch.from_input(inputs), to_numpy(targets))
        members, labels, sizes = map(ops.asarray1i, found)

        affine = classifier.layers[0]
        rows: Any = affine.get_param("W")
        bags, backprop_attention = _attend(ops, vectors[members], rows[labels], sizes)
        scores, backprop_classifier = classifier(bags, True)
        weights: Any = ops.reduce_sum(targets[members, labels][:, None], sizes) / len(targets)
        gold = ops.xp.arange(len(sizes)), labels[sizes.cumsum() - 1]
        d_logits = scores.copy()
        d_logits[gold] -= 1

        d_members, d_queries = backprop_attention(backprop_classifier(d_logits * weights))
        d_vectors, d_rows = ops.xp.zeros_like(vectors), ops.xp.zeros_like(rows)
        ops.scatter_add(d_vectors, members, d_members)
        ops.scatter_add(d_rows, labels, d_queries)
        affine.inc_grad("W", d_rows)
        backprop_encoder(d_vectors)
        return float(-weights[:, 0] @ ops.xp.log(ops.xp.maximum(scores[gold], 1e-12)))


def find_bags(batch: PairBatch, targets: ndarray) -> tuple[ndarray, ndarray, ndarray]:
    """Put each pair in one bag for each of its labels.

    RETURNS (tuple[ndarray, ndarray, ndarray]): The members' pairs and their labels, bag after
        bag, and the size of each bag.
    """
    docs = batch.doc_bounds.searchsorted(batch.arguments[:, 0], side="right") - 1
    places = (batch.arguments - batch.doc_bounds[docs, None]).tolist()
    numbers: dict[str, int] = {}
    names = [
        numbers.setdefault(batch.docs[doc][start:end].text.casefold(), len(numbers))
        for doc, (start, end) in zip(docs.tolist(), places, strict=True)
    ]
    members, labels = targets.nonzero()
    heads, tails = numpy.array(names)[batch.pairs[members].T]
    keys = (heads * len(numbers) + tails) * targets.shape[1] + labels
    order = keys.argsort(kind="stable")
    return members[order], labels[order], numpy.unique(keys, return_counts=True)[1]


def _attend(ops: Ops, members: Any, queries: Any, sizes: Any) -> tuple[Any, Callable]:
    def per_member(values: Any) -> Any:
        return ops.backprop_reduce_sum(values, sizes)

    match = (members * queries).sum(axis=1, keepdims=True)
    attention = ops.xp.exp(match - per_member(ops.reduce_max(match, sizes)[0]))
    attention /= per_member(ops.reduce_sum(attention, sizes))
    bags = ops.reduce_sum(attention * members, sizes)

    def backprop(d_bags: Any) -> tuple[Any, Any]:
        d_weighted = attention * per_member(d_bags)
        d_match = (d_weighted * (members - per_member(bags))).sum(axis=1, keepdims=True)
        return d_weighted + d_match * queries, d_match * members

    return bags, backprop


def _batch_by_bags(
    examples: Iterable[Example], *, size: int, max_bag_size: int, buffer: int
) -> Iterator[list[Example]]:
    for buffered in minibatch(examples, buffer):
        names = [_name_pairs(example.reference) for example in buffered]
        counts = Counter(name for found in names for name in found)
        groups = defaultdict(list)
        # A Doc can be in one batch only, so it joins the largest of its bags.
        for index, (example, found) in enumerate(zip(buffered, names, strict=True)):
            groups[max(found, key=counts.__getitem__, default=index)].append(example)
        bags = [bag for group in groups.values() for bag in minibatch(group, max_bag_size)]
        random.shuffle(bags)
        batch: list[Example] = []
        n_words = 0
        for bag in bags:
            batch += bag
            n_words += sum(map(len, bag))
            if n_words >= size:
                yield batch
                batch, n_words = [], 0
        if batch:
            yield batch


def _name_pairs(doc: Doc) -> list[Any]:
    """The texts of a Doc's related pairs or, if it has none, of a pair that is not related."""
    pairs: list[Any] = [
        (link.head, link.tail) for link in get_relations(doc) or get_pairs(doc) or ()
    ]
    names = {
        tuple(span.text.casefold() for span in pair) for pair in pairs or [get_arguments(doc)[:2]]
    }
    return sorted(name for name in names if name)
