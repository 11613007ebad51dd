"""Pair vectors to probabilities. Column 0 is NO_RELATION.

As with Thinc's Softmax, the backward pass takes the gradient of the logits. The extractor reads
these attrs of a classifier, all optional:

    multilabel     True if the labels are scored independently
    fixed_bias     True if the bias is frozen at the log training prior
    set_priors     (classifier, priors) -> None, which freezes it there
    resize_output  (classifier, n_labels) -> None, which makes room for new labels
"""

from collections.abc import Callable
from typing import Any

from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats1d, Floats2d


@registry.architectures("spacy-relshift.SoftmaxClassifier.v1")
def build_softmax_classifier(
    *, fixed_bias: bool = False, start_at_prior: bool = False
) -> Model[Floats2d, Floats2d]:
    """Build a classifier that gives each pair one label.

    fixed_bias (bool): Freeze the bias at the log of the training prior, as BA-Fix needs.
    start_at_prior (bool): Start a learned bias at the label shares of the first examples, and not
        at zero. An LSTM is otherwise slow to learn from data that is mostly negative.
    """
    return _build(
        "softmax_classifier", multilabel=False, fixed_bias=fixed_bias, start_at_prior=start_at_prior
    )


@registry.architectures("spacy-relshift.SigmoidClassifier.v1")
def build_sigmoid_classifier() -> Model[Floats2d, Floats2d]:
    """Build a classifier that gives each pair any number of labels."""
    return _build("sigmoid_classifier", multilabel=True, fixed_bias=False)


def _build(name: str, **attrs: bool) -> Model[Floats2d, Floats2d]:
    return Model(
        name,
        _forward,
        init=_init,
        layers=[hold_weights(W=None, b=None)],
        dims={"nO": None, "nI": None},
        attrs={**attrs, "set_priors": set_priors, "resize_output": resize_classifier},
    )


def hold_weights(**params: Any) -> Model:
    """A layer apart, so that resized weights get a new id and with it a new optimizer state."""
    return Model("weights", _pass_on, params=params)


def _pass_on(layer: Model, X: Any, is_train: bool) -> tuple[Any, Callable]:
    return X, lambda dX: dX


def _init(model: Model, X: Floats2d | None = None, Y: Floats2d | None = None) -> None:
    for name, sample in (("nI", X), ("nO", Y)):
        if sample is not None:
            model.set_dim(name, sample.shape[1], force=True)
    n_labels = model.get_dim("nO")
    # Most pairs lack any given label, and independent outputs are slow to find that out.
    bias = model.ops.alloc1f(n_labels) - (2.0 if model.attrs["multilabel"] else 0.0)
    model.layers[0] = hold_weights(W=model.ops.alloc2f(n_labels, model.get_dim("nI")), b=bias)
    if Y is not None and model.attrs.get("start_at_prior"):
        set_priors(model, (Y.sum(axis=0) + 1) / (len(Y) + n_labels))


def set_priors(model: Model, priors: Floats1d) -> None:
    model.layers[-1].set_param("b", model.ops.xp.log(model.ops.asarray1f(priors)))


def resize_classifier(model: Model, n_labels: int, make_rows: Callable | None = None) -> None:
    """Give each new label the lowest bias, and a row of zeros or one from `make_rows`."""
    old: Any = {name: model.layers[0].get_param(name) for name in model.layers[0].param_names}
    W = make_rows(model, n_labels) if make_rows else model.ops.alloc2f(n_labels, old["W"].shape[1])
    b = model.ops.alloc1f(n_labels) + old["b"].min()
    W[: len(old["W"])], b[: len(old["b"])] = old["W"], old["b"]
    model.layers[0] = hold_weights(**{**old, "W": W, "b": b})
    model.set_dim("nO", n_labels, force=True)


def _forward(model: Model, X: Floats2d, is_train: bool) -> tuple[Floats2d, Callable]:
    if not len(X):
        return model.ops.alloc2f(0, model.get_dim("nO")), lambda d_logits: X
    weights, X = model.layers[0], model.ops.as_contig(X)
    W: Any = weights.get_param("W")
    logits = model.ops.affine(X, W, weights.get_param("b"))  # type: ignore[arg-type]
    if model.attrs["multilabel"]:
        scores = model.ops.sigmoid(logits)
        scores[:, 0] = (1 - scores[:, 1:]).prod(axis=1)
    else:
        scores = model.ops.softmax(logits)

    def backprop(d_logits: Floats2d) -> Floats2d:
        if model.attrs["multilabel"]:
            d_logits = d_logits.copy()
            d_logits[:, 0] = 0
        weights.inc_grad("W", d_logits.T @ X)
        if not model.attrs["fixed_bias"]:
            weights.inc_grad("b", d_logits.sum(axis=0))
        return d_logits @ W

    return scores, backprop
