"""What a method is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from numpy import ndarray

from ..errors import RelshiftError
from .adjustment import Adjustment
from .unlabelled import HeldOut


@dataclass(frozen=True, eq=False)
class Setup:
    """All that a method knows apart from the sample.

    labels (Sequence[str]): The columns' names, for messages.
    base (Adjustment): The settings that were not fitted, with the training priors as `source`.
    fixed_bias (bool): Whether the classifier's bias was frozen at the log training priors.
    held_out (HeldOut | None): For the methods that need no labels.
    own_priors (bool): Whether the user gave the training priors, in place of the model's counts.
    precision (float | None), recall (float | None): What min-score aims at, in place of F1.
    """

    labels: Sequence[str]
    base: Adjustment
    fixed_bias: bool = False
    held_out: HeldOut | None = None
    own_priors: bool = False
    precision: float | None = None
    recall: float | None = None

    @property
    def source(self) -> ndarray:
        if self.base.source is None:
            raise RelshiftError(
                "This method needs the training priors, and these scores come with no training "
                "counts. Set train_priors to the label shares that their model learned."
            )
        return self.base.source

    def name(self, marked: ndarray) -> str:
        return ", ".join(label for label, mark in zip(self.labels, marked, strict=True) if mark)


class Choice(NamedTuple):
    """What `auto` chose. Each F1 is cross-validated on the sample.

    gain (float), interval (tuple[float, float]): The choice's F1 less the unadjusted F1, and the
        95% bootstrap interval of that over sentences. None if the sample is too small.
    """

    chosen: str
    reason: str
    f1: dict[str, float]
    gain: float | None
    interval: tuple[float, float] | None


class Fit(NamedTuple):
    """notes (tuple[str, ...]): What the user should be warned of."""

    adjustment: Adjustment
    notes: tuple[str, ...] = ()
    choice: Choice | None = None
