"""Logistic regression and ReHession, in Thinc."""

from collections.abc import Callable
from typing import Any

from spacy.util import registry
from thinc.api import Dropout, Model, get_array_module
from thinc.types import Floats2d, Ragged

from ...errors import RelshiftError
from ..batch import EncoderInput
from ..chunks import join_chunks
from ..classifiers import hold_weights, set_priors
from ..losses import Loss, cross_entropy


@registry.architectures("spacy-relshift.FeatureMean.v1")
def build_feature_mean(
    features: Model, *, width: int = 50, init_range: float = 0.245
) -> Model[EncoderInput, Floats2d]:
    """Build the encoder of ReHession and CoType-RM: the mean of a vector for each feature.

    features (Model): A `spacy-relshift.PairFeatures`.
    width (int): The width of a feature's vector, and of a pair's.
    init_range (float): The vectors start uniform between minus this and this.
    """
    if width < 1:
        raise RelshiftError(f"width must be positive, got {width}.")
    return _build_pooling("feature_mean", features, width, init_range, Dropout(0.0))


@registry.architectures("spacy-relshift.LogisticModel.v1")
def build_logistic_model(
    features: Model, *, fixed_bias: bool = False
) -> Model[EncoderInput, Floats2d]:
    """Build a multinomial logistic regression. It takes the place of a whole RelationModel, for
    it has one weight for each feature and label, and nothing in between.

    features (Model): A `spacy-relshift.PairFeatures`.
    fixed_bias (bool): Freeze the bias at the log of the training prior, as BA-Fix needs.
    """
    encoder = _build_pooling("feature_sum", features, None, 0.0, hold_weights())
    return Model(
        "logistic_model",
        _forward_logistic,
        init=_init_logistic,
        layers=[encoder, hold_weights(b=None)],
        refs={"encoder": encoder},
        dims={"nO": None},
        attrs={"fixed_bias": fixed_bias, "set_priors": set_priors, "resize_output": _resize},
    )


@registry.losses("spacy-relshift.ReHessionLoss.v1")
def make_rehession_loss() -> Loss:
    """The cross-entropy against whichever of a pair's gold labels now scores best."""
    return best_label_loss


def best_label_loss(scores: Any, targets: Any) -> tuple[Floats2d, float]:
    xp = get_array_module(scores)
    best = xp.where(targets > 0, scores, -1).argmax(axis=1)
    return cross_entropy(scores, xp.eye(scores.shape[1], dtype=scores.dtype)[best])


def get_table(encoder: Model) -> Model:
    """The layer of a FeatureMean whose parameter "E" has a row for each feature."""
    return encoder.layers[1]


def _build_pooling(
    name: str, features: Model, width: int | None, init_range: float, after: Model
) -> Model:
    if features.name != "pair_features":
        raise RelshiftError(
            f"`features` must be a spacy-relshift.PairFeatures, not '{features.name}'."
        )
    return Model(
        name,
        _forward_pooling,
        init=_init_pooling,
        layers=[features, hold_weights(E=None), after],
        refs={"features": features},
        dims={"nO": width},
        attrs={"init_range": init_range},
    )


def _init_pooling(model: Model, X: EncoderInput | None = None, Y: Any = None) -> None:
    features = model.layers[0].initialize(X=X)
    limit = model.attrs["init_range"]
    table = model.ops.xp.random.uniform(
        -limit, limit, (features.get_dim("nV"), model.get_dim("nO"))
    )
    model.layers[1] = hold_weights(E=table.astype("float32"))


def _forward_pooling(
    model: Model, inputs: EncoderInput, is_train: bool
) -> tuple[Floats2d, Callable]:
    features, table, after = model.layers
    ops = model.ops
    E: Any = table.get_param("E")
    # A sum is scaled up for the features that dropout took.
    scale = 1 / (1 - features.attrs["dropout"]) if is_train else 1.0

    def pool(run: Ragged) -> tuple[Floats2d, Callable]:
        rows: Any = run.dataXd
        divisors = ops.xp.maximum(run.lengths, 1)[:, None].astype("float32")
        weights = 1 / divisors if model.name == "feature_mean" else scale

        def backprop(d_pooled: Any) -> None:
            if not table.has_grad("E"):
                table.set_grad("E", ops.xp.zeros_like(E))
            d_rows = ops.backprop_reduce_sum(d_pooled * weights, run.lengths)
            ops.scatter_add(table.get_grad("E"), rows, d_rows)

        return ops.reduce_sum(E[rows], run.lengths) * weights, backprop

    runs, _ = features(inputs, is_train)
    pooled, backprop_pool = join_chunks(model, sum(map(len, inputs[1])), map(pool, runs), is_train)
    output, backprop_after = after(pooled, is_train)
    return output, lambda d_output: backprop_pool(backprop_after(d_output))


def _init_logistic(model: Model, X: EncoderInput | None = None, Y: Any = None) -> None:
    if Y is not None:
        model.set_dim("nO", Y.shape[1], force=True)
    model.layers[0].set_dim("nO", model.get_dim("nO"), force=True)
    model.layers[0].initialize(X=X)
    model.layers[1] = hold_weights(b=model.ops.alloc1f(model.get_dim("nO")))


def _resize(model: Model, n_labels: int) -> None:
    encoder, bias = model.layers
    pad: Any = model.ops.xp.pad
    added = (0, n_labels - model.get_dim("nO"))
    encoder.layers[1] = hold_weights(E=pad(get_table(encoder).get_param("E"), ((0, 0), added)))
    model.layers[1] = hold_weights(b=pad(bias.get_param("b"), added, mode="minimum"))
    for layer in (model, encoder):
        layer.set_dim("nO", n_labels, force=True)


def _forward_logistic(
    model: Model, inputs: EncoderInput, is_train: bool
) -> tuple[Floats2d, Callable]:
    encoder, bias = model.layers
    sums, backprop_encoder = encoder(inputs, is_train)

    def backprop(d_logits: Floats2d) -> None:
        if not model.attrs["fixed_bias"]:
            bias.inc_grad("b", d_logits.sum(axis=0))
        backprop_encoder(d_logits)

    return model.ops.softmax(sums + bias.get_param("b")), backprop
