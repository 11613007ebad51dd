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
    """What `auto` made. Each F1 is cross-validated on the sample, and each interval is the 95%
    bootstrap interval over its sentences. They are None if the sample is too small.

    chosen (str): The candidate with the most weight.
    f1 (dict[str, float]), weights (dict[str, float]): Each candidate's F1 alone, and its share.
    gain (float): The blend's F1 less the unadjusted F1.
    doubling_gain (float): What a sample of twice the size would probably add to that.
    """

    chosen: str
    reason: str
    f1: dict[str, float]
    weights: dict[str, float]
    gain: float | None = None
    interval: tuple[float, float] | None = None
    expected_f1: float | None = None
    expected_interval: tuple[float, float] | None = None
    doubling_gain: float | None = None


class Fit(NamedTuple):
    """
    notes (tuple[str, ...]): What the user should be warned of.
    tally (ndarray | None): As `Sample.tally` gives, but cross-validated.
    """

    adjustment: Adjustment
    notes: tuple[str, ...] = ()
    choice: Choice | None = None
    tally: ndarray | None = None
