"""The head that finds entities in token vectors.

It scores each token as a start and as an end. Only the spans from a likely start to a likely end
are classified, so long entities cost little.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.attrs import IS_SPACE
from thinc.api import Model, chain, to_numpy
from thinc.types import Floats2d

from .batch import TokenBatch, expand_ranges
from .classifiers import build_sigmoid_classifier, build_softmax_classifier
from .losses import binary_cross_entropy, cross_entropy
from .pytorch.heads import SpanIndex, SpanNetwork
from .pytorch.wrapper import wrap_module

_MIN_BOUNDARY_SCORE = 0.01
# In training, so that the classifier also meets the boundaries that new text will let through.
_RANDOM_BOUNDARY_SHARE = 0.15
_SPANS_PER_RUN = 8192


class Entities(NamedTuple):
    """Spans of a batch, in text order.

    places (ndarray): (n, 2) token starts and ends.
    types (ndarray): (n,) columns of the classifier, where 0 is no entity.
    scores (ndarray): (n,) the probability of that type.
    """

    places: ndarray
    types: ndarray
    scores: ndarray


class SpanScores(NamedTuple):
    """
    places (ndarray): (n, 2) the spans that were classified.
    scores (ndarray): (n, 1 + n_types) the probability of no entity, and of each type.
    """

    places: ndarray
    scores: ndarray


def build_entity_head(hidden_width: int) -> Model:
    network = wrap_module(partial(SpanNetwork, hidden_width=hidden_width), token_width=None)
    boundaries, classifier = build_sigmoid_classifier(), build_softmax_classifier()
    return Model(
        "entity_head",
        _forward,
        init=_init,
        layers=[boundaries, chain(network, classifier)],
        attrs={"hidden_width": hidden_width},
        refs={"network": network, "classifier": classifier},
    )


def _init(model: Model, X: Any = None, Y: Any = None) -> None:
    """X and Y are as wide as the token vectors and as the scores."""
    model.layers[0].initialize(X=X, Y=model.ops.alloc2f(1, 3))
    model.get_ref("network").set_dim("token_width", X.shape[1], force=True)
    model.get_ref("network").initialize()
    classifier = model.get_ref("classifier")
    classifier.initialize(X=model.ops.alloc2f(1, model.attrs["hidden_width"]), Y=Y)
    priors = numpy.array([50.0, *[1.0] * (Y.shape[1] - 1)])
    classifier.attrs["set_priors"](classifier, priors / priors.sum())


def _forward(
    model: Model, inputs: tuple[Floats2d, TokenBatch, int], is_train: bool
) -> tuple[SpanScores, Callable]:
    """Score the spans of up to some width. `learn_entities` trains the head."""
    tokens, batch, max_width = inputs
    boundaries = to_numpy(model.layers[0].predict(tokens))[:, 1:]
    places = _pair_up(batch, boundaries > _MIN_BOUNDARY_SCORE, max_width)
    scores = numpy.empty((len(places), model.get_ref("classifier").get_dim("nO")), dtype="float32")
    for start in range(0, len(places), _SPANS_PER_RUN):
        run = slice(start, start + _SPANS_PER_RUN)
        scores[run] = to_numpy(model.layers[1].predict((tokens, index_spans(places[run]))))
    return SpanScores(places, scores), lambda d_scores: None


def learn_entities(
    model: Model,
    tokens: Floats2d,
    batch: TokenBatch,
    max_width: int,
    gold: Entities,
    known: ndarray,
) -> tuple[SpanScores, Floats2d, float]:
    """Add a batch's gradients to the head's. Each is a sum over tokens or spans.

    known (ndarray): (n_tokens,) whether a token's Doc is annotated for entities.
    RETURNS (tuple): The scores, the gradient of the token vectors, and the loss.
    """
    ops: Any = model.ops
    edges = numpy.zeros((len(tokens), 3), dtype="float32")
    edges[gold.places[:, 0], 1] = edges[gold.places[:, 1] - 1, 2] = 1
    boundaries, backprop_boundaries = model.layers[0].begin_update(tokens)
    likely = to_numpy(boundaries)[:, 1:] > _MIN_BOUNDARY_SCORE
    likely |= (edges[:, 1:] > 0) | (numpy.random.random(likely.shape) < _RANDOM_BOUNDARY_SHARE)
    edges = ops.asarray2f(numpy.where(known[:, None], edges, to_numpy(boundaries)))
    d_boundaries, loss = binary_cross_entropy(boundaries, edges)
    d_tokens, loss = backprop_boundaries(d_boundaries * len(tokens)), loss * len(tokens)

    places = _pair_up(batch, likely & known[:, None], max_width)
    if not len(places):
        return SpanScores(places, numpy.zeros((0, 2))), d_tokens, loss
    types = dict(zip(map(tuple, gold.places.tolist()), gold.types.tolist(), strict=True))
    scores, backprop = model.layers[1].begin_update((tokens, index_spans(places)))
    targets = numpy.eye(scores.shape[1])[[types.get(tuple(place), 0) for place in places.tolist()]]
    d_scores, span_loss = cross_entropy(scores, ops.asarray2f(targets))
    d_tokens += backprop(d_scores * len(places))[0]
    return SpanScores(places, to_numpy(scores)), d_tokens, loss + span_loss * len(places)


def choose_entities(spans: SpanScores, *, threshold: float, nested: bool) -> Entities:
    """Take the likeliest spans first, and pass over those that overlap one that is taken.

    threshold (float): The least probability of being an entity of any type.
    nested (bool): Allow a span inside or around another, if it is likelier than not.
    """
    scores = 1 - spans.scores[:, 0]
    rows = numpy.flatnonzero(scores > threshold)
    rows = rows[numpy.argsort(-scores[rows], kind="stable")]
    holders: dict[int, list[tuple[int, int]]] = {}
    taken = []
    may_nest = (nested & (scores[rows] > 0.5)).tolist()
    for row, (start, end), nests in zip(
        rows.tolist(), spans.places[rows].tolist(), may_nest, strict=True
    ):
        others = [other for token in range(start, end) for other in holders.get(token, ())]
        if not others or (nests and all((a - start) * (b - end) <= 0 for a, b in others)):
            taken.append(row)
            for token in range(start, end):
                holders.setdefault(token, []).append((start, end))
    taken.sort()
    by_type = spans.scores[taken, 1:]
    return Entities(spans.places[taken], by_type.argmax(axis=1) + 1, by_type.max(axis=1))


def _pair_up(batch: TokenBatch, likely: ndarray, max_width: int) -> ndarray:
    """(n, 2) the spans within a sentence from a likely first token to a likely last one."""
    likely = likely & (batch.token_attrs([IS_SPACE]) == 0)
    firsts, lasts = numpy.flatnonzero(likely[:, 0]), numpy.flatnonzero(likely[:, 1])
    limits = numpy.minimum(firsts + max_width, batch.sentence_bounds[batch.sentence_of(firsts) + 1])
    lows, highs = lasts.searchsorted(firsts), lasts.searchsorted(limits)
    return numpy.column_stack([firsts.repeat(highs - lows), lasts[expand_ranges(lows, highs)] + 1])


def index_spans(places: ndarray) -> SpanIndex:
    starts, ends = places.T
    offsets = (ends - starts).cumsum() - (ends - starts)
    return SpanIndex(starts, ends - 1, expand_ranges(starts, ends), offsets)
