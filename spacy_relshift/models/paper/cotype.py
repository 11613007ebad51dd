"""CoType-RM (Ren et al. 2017): pairs, features and labels embedded in one space, in Thinc."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from scipy.sparse import csr_array
from scipy.special import expit
from spacy.util import registry
from thinc.api import Model, to_numpy
from thinc.types import Floats2d

from ...errors import RelshiftError
from ..batch import EncoderInput
from ..classifiers import hold_weights, resize_classifier
from ..losses import ModelLoss, cross_entropy
from .feature_models import get_table

_NEGATIVES = 3
_L2 = 1e-4


@registry.architectures("spacy-relshift.CosineClassifier.v1")
def build_cosine_classifier(*, offsets: bool = True) -> Model[Floats2d, Floats2d]:
    """Build a classifier that scores each label by the cosine of its vector with the pair's.
    A softmax with a learned temperature makes probabilities of the cosines.

    offsets (bool): Learn an offset for each label too. Without them the nearest label wins, as
        published, but rare labels get far more probability than their share, and adjusting by
        priors fails.
    """
    resize = partial(resize_classifier, make_rows=_draw_labels)
    return Model(
        "cosine_classifier",
        _forward,
        init=_init,
        layers=[hold_weights(W=None, b=None, log_scale=None)],
        dims={"nO": None, "nI": None},
        attrs={"resize_output": resize, "offsets": offsets},
    )


@registry.losses("spacy-relshift.CoTypeLoss.v1")
def make_cotype_loss(*, edge_weight: float = 0.1) -> ModelLoss:
    """CoType-RM's three losses, for a FeatureMean encoder and a CosineClassifier.

    edge_weight (float): The weight of the two losses on edges. The hinge has 1.
    """
    if edge_weight < 0:
        raise RelshiftError(f"edge_weight can't be negative, got {edge_weight}.")
    return CoTypeLoss(edge_weight)


@dataclass(frozen=True)
class CoTypeLoss:
    """Cross-entropy trains only the classifier's temperature and offsets, and no vector."""

    edge_weight: float

    def __call__(self, scores: Floats2d, targets: Floats2d) -> tuple[Floats2d, float]:
        return cross_entropy(scores, targets)

    def backprop(self, model: Model, inputs: EncoderInput, targets: Floats2d) -> float:
        if [layer.name for layer in model.layers] != ["feature_mean", "cosine_classifier"]:
            raise RelshiftError("CoTypeLoss needs a FeatureMean encoder and a CosineClassifier.")
        encoder, classifier = model.layers
        runs = list(encoder.get_ref("features")(inputs, True)[0])
        lengths = numpy.concatenate([to_numpy(run.lengths) for run in runs])
        rows = numpy.concatenate([to_numpy(run.dataXd) for run in runs])
        if not len(rows):
            return 0.0
        used, features = numpy.unique(rows, return_inverse=True)
        table, weights = get_table(encoder), classifier.layers[0]
        E: Any = table.get_param("E")
        # With labels of one length, the best by the losses' dot product is the best by cosine.
        labels, backprop_labels = _normalize(numpy, to_numpy(weights.get_param("W")))
        result = embedding_loss(
            to_numpy(E[used]), labels, features, lengths, to_numpy(targets), self.edge_weight
        )
        d_table = model.ops.xp.zeros_like(E)
        d_table[used] = model.ops.asarray2f(result.d_features)
        table.inc_grad("E", d_table)
        weights.inc_grad("W", model.ops.asarray2f(backprop_labels(result.d_labels)))
        scores, backprop = classifier(model.ops.asarray2f(result.pairs), True)
        backprop(self(scores, targets)[0], calibrate_only=True)
        return result.loss


class EmbeddingLoss(NamedTuple):
    loss: float
    d_features: Any
    d_labels: Any
    pairs: Any


def embedding_loss(
    F: ndarray,
    Y: ndarray,
    features: ndarray,
    lengths: ndarray,
    targets: ndarray,
    edge_weight: float,
) -> EmbeddingLoss:
    """Sum three losses, with as many terms each as there are pairs: on pair-feature edges, on
    feature-label edges, and a hinge between a pair's best gold label and its best other one.
    A pair's vector is the mean of its features'.

    F (ndarray), Y (ndarray): The vectors of the features and of the labels.
    features (ndarray): Rows of F, pair after pair.
    lengths (ndarray): How many each pair has.
    targets (ndarray): (n_pairs, n_labels).
    """
    n_pairs = len(lengths)
    owners = numpy.arange(n_pairs).repeat(lengths)
    mean = csr_array(((1 / lengths[owners]).astype(F.dtype), (owners, features)), (n_pairs, len(F)))
    M = mean @ F
    dF, dY, dM = numpy.zeros_like(F), numpy.zeros_like(Y), numpy.zeros_like(M)

    degrees = numpy.bincount(features, minlength=len(F))
    edges = numpy.random.randint(len(features), size=n_pairs)
    loss = _edge_loss(_Side(M, dM, owners[edges], lengths), _Side(F, dF, features[edges], degrees))
    edges = numpy.random.randint(len(features), size=n_pairs)
    shares = targets[owners[edges]]
    labels = (shares * numpy.random.random(shares.shape)).argmax(axis=1)
    loss += _edge_loss(
        _Side(F, dF, features[edges], degrees), _Side(Y, dY, labels, lengths @ targets)
    )

    scores = M @ Y.T
    gold, other = (numpy.where(own, scores, -numpy.inf) for own in (targets > 0, targets == 0))
    margins = numpy.maximum(1 - gold.max(axis=1) + other.max(axis=1), 0)
    d_scores = numpy.zeros_like(scores)
    active = numpy.flatnonzero(margins)
    d_scores[active, gold.argmax(axis=1)[active]] = -1
    d_scores[active, other.argmax(axis=1)[active]] = 1
    dF = edge_weight * dF + mean.T @ (edge_weight * dM + d_scores @ Y + _L2 * M)
    dY = edge_weight * dY + d_scores.T @ M
    loss = edge_weight * loss + margins.sum() + _L2 / 2 * (M * M).sum()
    return EmbeddingLoss(float(loss) / n_pairs, dF / n_pairs, dY / n_pairs, M)


class _Side(NamedTuple):
    """One end of some edges. `degrees` has a value for each of `vectors`."""

    vectors: ndarray
    gradient: ndarray
    nodes: ndarray
    degrees: ndarray

    def draw(self) -> ndarray:
        chances = self.degrees.astype("float64") ** 0.75
        size = _NEGATIVES * len(self.nodes)
        return numpy.random.choice(len(chances), size, p=chances / chances.sum())


def _edge_loss(left: _Side, right: _Side) -> float:
    """-ln s(u.v) - sum ln s(-u.v') - sum ln s(-u'.v), whose gradient is added to each side's."""
    us = numpy.concatenate([numpy.tile(left.nodes, 1 + _NEGATIVES), left.draw()])
    vs = numpy.concatenate([right.nodes, right.draw(), numpy.tile(right.nodes, _NEGATIVES)])
    U, V = left.vectors[us], right.vectors[vs]
    signs = numpy.where(numpy.arange(len(us)) < len(left.nodes), -1, 1).astype(U.dtype)
    errors = signs * (U * V).sum(axis=1)
    d_dots = signs * expit(errors)
    links = csr_array((d_dots, (us, vs)), (len(left.vectors), len(right.vectors)))
    left.gradient[:] += links @ right.vectors
    right.gradient[:] += links.T @ left.vectors
    return numpy.logaddexp(0, errors).sum()


def _draw_labels(model: Model, n_labels: int) -> Any:
    shape = n_labels, model.get_dim("nI")
    return model.ops.xp.random.uniform(-0.01, 0.01, shape).astype("float32")


def _init(model: Model, X: Any = None, Y: Any = None) -> None:
    model.set_dim("nI", X.shape[1], force=True)
    if Y is not None:
        model.set_dim("nO", Y.shape[1], force=True)
    labels = _draw_labels(model, model.get_dim("nO"))
    zeros = model.ops.alloc1f
    model.layers[0] = hold_weights(W=labels, b=zeros(len(labels)), log_scale=zeros(1) + 2)


def _forward(model: Model, X: Any, is_train: bool) -> tuple[Floats2d, Callable]:
    layer, xp = model.layers[0], model.ops.xp
    scale = xp.exp(layer.get_param("log_scale"))
    pairs, backprop_pairs = _normalize(xp, X)
    labels, backprop_labels = _normalize(xp, layer.get_param("W"))
    logits = scale * pairs @ labels.T

    def backprop(d_logits: Any, *, calibrate_only: bool = False) -> Any:
        layer.inc_grad("log_scale", (d_logits * logits).sum().reshape(1))
        if model.attrs["offsets"]:
            layer.inc_grad("b", d_logits.sum(axis=0))
        if calibrate_only:
            return None
        layer.inc_grad("W", backprop_labels(scale * d_logits.T @ pairs))
        return backprop_pairs(scale * d_logits @ labels)

    return model.ops.softmax(logits + layer.get_param("b")), backprop


def _normalize(xp: Any, X: Any) -> tuple[Any, Callable]:
    norms = xp.maximum(xp.linalg.norm(X, axis=1, keepdims=True), 1e-8)
    unit = X / norms
    return unit, lambda d_unit: (d_unit - unit * (d_unit * unit).sum(axis=1, keepdims=True)) / norms
