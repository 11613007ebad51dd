"""The model that reads a whole document once, for its mentions, its entities and their facts."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy
from numpy import ndarray
from spacy.attrs import ORTH
from spacy.strings import get_string_id
from spacy.util import registry
from thinc.api import Model, to_numpy
from thinc.types import Floats2d

from .batch import EncoderInput, PairBatch
from .classifiers import build_sigmoid_classifier
from .entities import index_spans
from .facts import DISTANCES, FactBatch, to_rows
from .joint import join_heads
from .pytorch.documents import LinkIndex, LinkNetwork, MentionPairIndex, MentionPairNetwork
from .pytorch.wrapper import wrap_module

# These bound the memory of a run of pairs, and change no score.
_TOKENS_PER_RUN = 256
_PAIRS_PER_RUN = 2048
_LINKS_PER_RUN = 8192
# Saved weights depend on these. Sentences are counted by their marks, so that the scores don't
# depend on which splitter a pipeline has.
_CONTEXT = 48
_STOPS = numpy.array([get_string_id(mark) for mark in ".!?"], dtype="uint64")
_COMMA = numpy.uint64(get_string_id(","))
_LEAST = 1e-7


@registry.architectures("spacy-relshift.DocumentModel.v1")
def build_document_model(
    tok2vec: Model, *, hidden_width: int = 256, multilabel: bool = True
) -> Model[EncoderInput, Floats2d]:
    """Build the ready model's network, for a `fact_extractor` or a `joint_extractor`. A fact's odds
    are the sum of those of its pairs of mentions. It learns a grouping if the extractor has none.

    tok2vec (Model[list[Doc], list[Floats2d]]): A token encoder that sees across sentences.
    hidden_width (int): The width of a span's vector, and of a pair's.
    multilabel (bool): Whether a pair may have several labels. Otherwise they share one softmax.
    """
    labels = build_sigmoid_classifier()
    # These start at zero, and a rare label's get few steps to grow in.
    labels.attrs["relative_rate"] = 3.0
    network = wrap_module(partial(MentionPairNetwork, hidden_width), token_width=None)
    pairs: Model = Model("fact_head", _forward, layers=[network, labels], dims={"nO": hidden_width})
    model = join_heads(tok2vec, pairs, _build_output(labels, hidden_width, multilabel))
    model.layers.append(links := wrap_module(LinkNetwork, token_width=None))
    model.set_ref("links", links)
    return model


def _build_output(labels: Model, hidden_width: int, multilabel: bool) -> Model:
    """The classifier as the extractor sees it. Its weights have been applied to each pair of
    mentions, so its input starts with logits. Training leaves their `scale` and `shift` alone."""
    return Model(
        "pooled_classifier",
        _forward_output,
        init=partial(_init_output, hidden_width),
        layers=[labels],
        dims={"nO": None},
        attrs={
            "multilabel": multilabel,
            "set_priors": _set_priors,
            "resize_output": _resize,
            "scale": 1.0,
            "shift": 0.0,
        },
    )


def _init_output(hidden_width: int, model: Model, X: Any = None, Y: Any = None) -> None:
    model.layers[0].initialize(X=model.ops.alloc2f(1, hidden_width), Y=Y)
    model.set_dim("nO", Y.shape[1], force=True)


def _set_priors(model: Model, priors: Any) -> None:
    model.layers[0].attrs["set_priors"](model.layers[0], priors)


def _resize(model: Model, n_labels: int) -> None:
    model.layers[0].attrs["resize_output"](model.layers[0], n_labels)
    model.set_dim("nO", n_labels, force=True)


def _forward_output(model: Model, vectors: Any, is_train: bool) -> tuple[Floats2d, Callable]:
    scale = model.attrs["scale"]
    logits = scale * vectors[:, : model.get_dim("nO")] + model.attrs["shift"]
    if model.attrs["multilabel"]:
        scores = model.ops.sigmoid(logits)
        scores[:, 0] = (1 - scores[:, 1:]).prod(axis=1)
    else:
        # Each logit is a label's odds against no relation.
        logits[:, 0] = 0
        scores = model.ops.softmax(logits)
    return scores, lambda d_logits: scale * d_logits


def _forward(model: Model, inputs: tuple[Any, PairBatch], is_train: bool) -> tuple[Any, Callable]:
    """RETURNS (tuple): Each pair's logit for each label, and their backward pass. A pair of two
    mentions, and not of two entities, has its vector after them, for a refit to read."""
    tokens, batch = inputs[0], FactBatch.of(inputs[1])
    network, labels = model.layers
    owners = numpy.arange(len(batch.pairs)).repeat(numpy.diff(batch.bounds))
    totals = numpy.zeros((len(batch.pairs), labels.get_dim("nO")))
    width = 0 if batch is inputs[1] else model.get_dim("nO")
    hidden: Any = model.ops.alloc2f(len(batch.pairs), width)
    runs = []
    for rows, stretch, index in _cut_runs(batch):
        vectors, backprop_network = network((tokens[stretch], index), is_train)
        scores, backprop_labels = labels(vectors, is_train)
        scores = to_numpy(scores)
        if width:
            hidden[rows] = vectors
        odds = numpy.maximum(scores, _LEAST**2) / numpy.maximum(1 - scores, _LEAST)
        # The rows of one pair of entities are together.
        facts, firsts = numpy.unique(owners[rows], return_index=True)
        totals[facts] += numpy.add.reduceat(odds, firsts)
        if is_train:
            runs.append((owners[rows], odds, stretch, backprop_labels, backprop_network))

    def backprop(d_logits: Floats2d) -> Floats2d:
        d_tokens, d_odds = model.ops.alloc2f(*tokens.shape), to_numpy(d_logits) / totals
        for facts, odds, stretch, backprop_labels, backprop_network in runs:
            d_vectors = backprop_labels(model.ops.xp.asarray(d_odds[facts] * odds, "float32"))
            d_tokens[stretch] += backprop_network(d_vectors)[0]
        return d_tokens

    logits = model.ops.xp.asarray(numpy.log(totals), "float32")
    return model.ops.xp.hstack([logits, hidden]), backprop


def _cut_runs(batch: FactBatch) -> Iterator[tuple[ndarray, slice, MentionPairIndex]]:
    """YIELDS (tuple): Some rows of `mention_pairs` that start near each other in one Doc, the
    tokens that they read, and their index."""
    if not len(batch.mention_pairs):
        return
    starts, ends = batch.arguments.T
    firsts, seconds = numpy.sort(batch.mention_pairs, axis=1).T
    docs = batch.doc_bounds.searchsorted(starts[firsts], side="right") - 1
    lows = numpy.maximum(starts[firsts] - _CONTEXT, batch.doc_bounds[docs])
    highs = numpy.maximum(ends[firsts], ends[seconds]) + _CONTEXT
    contexts = numpy.column_stack([lows, numpy.minimum(highs, batch.doc_bounds[docs + 1])])
    gaps = numpy.column_stack([numpy.minimum(ends[firsts], starts[seconds]), starts[seconds]])
    features = _describe_pairs(batch, gaps)

    blocks = starts[firsts] - (starts[firsts] - batch.doc_bounds[docs]) % _TOKENS_PER_RUN
    order = blocks.argsort(kind="stable")
    for block in numpy.split(order, numpy.flatnonzero(numpy.diff(blocks[order])) + 1):
        for rows in numpy.array_split(block, -(-len(block) // _PAIRS_PER_RUN)):
            low, high = contexts[rows].min(), contexts[rows].max()
            used, pairs = numpy.unique(batch.mention_pairs[rows].ravel(), return_inverse=True)
            places, every = batch.arguments[used] - low, numpy.arange(high - low)
            distances = every - every.clip(places[:, :1], places[:, 1:] - 1)
            yield (
                rows,
                slice(low, high),
                MentionPairIndex(
                    index_spans(places),
                    2 * DISTANCES.searchsorted(abs(distances)) + (distances < 0),
                    pairs[::2],
                    pairs[1::2],
                    contexts[rows] - low,
                    gaps[rows] - low,
                    features[rows],
                ),
            )


def _describe_pairs(batch: FactBatch, gaps: ndarray) -> ndarray:
    """What lies between the two mentions of each pair, and how early in its Doc each is."""
    heads, tails = batch.mention_pairs.T
    words = batch.token_attrs([ORTH])[:, 0]
    stops, commas = (
        numpy.diff(numpy.append(0, marks.cumsum())[gaps])[:, 0]
        for marks in (numpy.isin(words, _STOPS), words == _COMMA)
    )
    numbers = numpy.arange(len(batch.arguments))
    docs = batch.argument_bounds.searchsorted(numbers, side="right") - 1
    ranks = (numbers - batch.argument_bounds[docs]).clip(max=3)
    # How many mentions of each one's own entity come between it and the other.
    keys = batch.entities * len(numbers) + numbers
    ordered = numpy.sort(keys)
    nearer = [
        abs(ordered.searchsorted(keys[one] + other - one) - ordered.searchsorted(keys[one]))
        - (one < other)
        for one, other in ((heads, tails), (tails, heads))
    ]
    directed = [
        DISTANCES.searchsorted(numpy.diff(gaps)[:, 0]),
        stops.clip(max=6),
        commas.clip(max=8),
        abs(heads - tails).clip(max=10),
        *(counts.clip(max=2) for counts in nearer),
    ]
    return to_rows([*(2 * c + (heads > tails) for c in directed), ranks[heads], ranks[tails]])


def score_links(
    model: Model, tokens: Any, places: ndarray, pairs: ndarray, features: ndarray
) -> ndarray:
    """
    model (Model): The "links" of a DocumentModel.
    places (ndarray): (n_mentions, 2) token starts and ends.
    pairs (ndarray), features (ndarray): Each link's two mentions, and its small whole numbers.
    RETURNS (ndarray): (n_links,) the probability that the two are one entity.
    """
    logits = [numpy.zeros(0, dtype="float32")]
    for start, stop in pairwise([*range(0, len(pairs), _LINKS_PER_RUN), len(pairs)]):
        index = _index_links(places, pairs[start:stop], features[start:stop])
        logits.append(to_numpy(model.ops.sigmoid(model.predict((tokens, index))))[:, 0])
    return numpy.concatenate(logits)


def learn_links(
    model: Model, tokens: Any, places: ndarray, pairs: ndarray, features: ndarray, same: ndarray
) -> tuple[Floats2d, float]:
    """same (ndarray): (n_links,) whether the two are one entity.

    RETURNS (tuple[Floats2d, float]): The gradient of the token vectors, and the summed loss.
    """
    logits, backprop = model.begin_update((tokens, _index_links(places, pairs, features)))
    d_tokens = backprop(model.ops.sigmoid(logits) - model.ops.xp.asarray(same[:, None]))[0]
    return d_tokens, float(numpy.logaddexp(0, to_numpy(logits)[:, 0] * (1 - 2 * same)).sum())


def _index_links(places: ndarray, pairs: ndarray, features: ndarray) -> LinkIndex:
    used, numbers = numpy.unique(pairs.ravel(), return_inverse=True)
    distances = DISTANCES.searchsorted(places[pairs[:, 1], 0] - places[pairs[:, 0], 1])
    rows = to_rows([distances, *features.T])
    return LinkIndex(index_spans(places[used]), numbers.reshape(-1, 2), rows)
