"""The extractor's model: an encoder, then a classifier."""

from collections.abc import Callable
from typing import Any, NamedTuple

from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from .batch import EncoderInput


class SecondPass(NamedTuple):
    """What a backward pass returns to have its batch learned again, with the same loss."""

    # Gives a new output and its backward pass.
    run: Callable[[], tuple[Any, Callable]]


@registry.architectures("spacy-relshift.RelationModel.v1")
def build_relation_model(encoder: Model, classifier: Model) -> Model[EncoderInput, Floats2d]:
    """Join the two swappable parts.

    encoder (Model[tuple[list[Doc], list[Ints2d]], Floats2d]): Gives a vector for each pair. A
        pair is a row of token offsets in its Doc: head start, head end, tail start, tail end.
    classifier (Model[Floats2d, Floats2d]): Turns the vectors into probabilities.
    """
    return Model(
        "relation_model",
        _forward,
        init=_init,
        layers=[encoder, classifier],
        refs={"encoder": encoder, "classifier": classifier},
    )


def _init(model: Model, X: EncoderInput | None = None, Y: Floats2d | None = None) -> None:
    encoder, classifier = model.layers[:2]
    encoder.initialize(X=X)
    width = encoder.get_dim("nO") if encoder.has_dim("nO") else encoder.predict(X).shape[1]
    classifier.initialize(X=model.ops.alloc2f(1, width), Y=Y)


def _forward(model: Model, inputs: EncoderInput, is_train: bool) -> tuple[Floats2d, Callable]:
    encoder, classifier = model.layers[:2]
    return _classify(classifier, encoder(inputs, is_train), is_train)


def _classify(
    classifier: Model, encoded: tuple[Floats2d, Callable], is_train: bool
) -> tuple[Floats2d, Callable]:
    vectors, backprop_encoder = encoded
    scores, backprop_classifier = classifier(vectors, is_train)

    def backprop(d_logits: Floats2d) -> Any:
        result = backprop_encoder(backprop_classifier(d_logits))
        if isinstance(result, SecondPass):
            return SecondPass(lambda: _classify(classifier, result.run(), is_train))
        return result

    return scores, backprop
