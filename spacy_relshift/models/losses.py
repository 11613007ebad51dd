"""The losses that the extractor is trained with."""

from functools import partial
from typing import Any, Protocol, runtime_checkable

from spacy.util import registry
from thinc.api import Model, get_array_module
from thinc.types import Floats2d

from ..errors import RelshiftError
from .batch import EncoderInput
from .relation_model import SecondPass


@runtime_checkable
class Loss(Protocol):
    """Gives the gradient of the logits and the loss, from (n_pairs, n_labels) arrays.

    Column 0 is NO_RELATION. A pair with k gold labels has the target 1/k for each of them, or 1
    if the classifier is multi-label.
    """

    def __call__(self, scores: Floats2d, targets: Floats2d) -> tuple[Floats2d, float]: ...


@runtime_checkable
class ModelLoss(Loss, Protocol):
    """A loss that needs more than the scores, and so runs the forward and backward pass itself."""

    def backprop(self, model: Model, inputs: EncoderInput, targets: Floats2d) -> float: ...


def backprop_loss(model: Model, loss: Loss, inputs: EncoderInput, targets: Floats2d) -> float:
    """Add a batch's gradients to a model's. RETURNS (float): The loss."""
    if len(targets) and isinstance(loss, ModelLoss):
        return loss.backprop(model, inputs, targets)
    # With no pairs too: a shared encoder learns only once its last listener has reported.
    scores, backprop = model.begin_update(inputs)
    d_scores, value = loss(scores, targets) if len(targets) else (scores, 0.0)
    if isinstance(again := backprop(d_scores), SecondPass):
        scores, backprop = again.run()
        backprop(loss(scores, targets)[0])
    return value


@registry.losses("spacy-relshift.CrossEntropy.v1")
def make_cross_entropy(*, positive_weight: float = 1.0) -> Loss:
    """The mean cross-entropy of a softmax classifier.

    positive_weight (float): How many times a related pair counts.
    """
    if not positive_weight > 0:
        raise RelshiftError("positive_weight must be positive.")
    return partial(cross_entropy, positive_weight=positive_weight)


@registry.losses("spacy-relshift.BinaryCrossEntropy.v1")
def make_binary_cross_entropy() -> Loss:
    """The mean over pairs of each label's cross-entropy, for a sigmoid classifier."""
    return binary_cross_entropy


def cross_entropy(
    scores: Any, targets: Any, positive_weight: float = 1.0
) -> tuple[Floats2d, float]:
    weights = 1 + (positive_weight - 1) * (1 - targets[:, :1])
    return weights * (scores - targets) / len(scores), _log_loss(scores, weights * targets)


def binary_cross_entropy(scores: Floats2d, targets: Floats2d) -> tuple[Floats2d, float]:
    real, gold = scores[:, 1:], targets[:, 1:]
    return (scores - targets) / len(scores), _log_loss(real, gold) + _log_loss(1 - real, 1 - gold)


def _log_loss(scores: Any, targets: Any) -> float:
    xp = get_array_module(scores)
    return float(-(targets * xp.log(xp.maximum(scores, 1e-12))).sum() / len(scores))
