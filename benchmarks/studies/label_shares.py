"""Training sets with a chosen label shift: S0 to S5 of Ye et al. (2019)."""

import numpy
from numpy import ndarray

N_DEGREES = 5


def interpolate_priors(priors: ndarray, rng: numpy.random.Generator) -> ndarray:
    """Step evenly from some priors, S0, to random ones, S5.

    RETURNS (ndarray): (N_DEGREES + 1, n_labels). A label with no share never gets one.
    """
    random = rng.uniform(size=len(priors)) * (priors > 0)
    weights = numpy.linspace(0, 1, N_DEGREES + 1)[:, None]
    return (1 - weights) * priors + weights * random / random.sum()


def draw_stratified(
    labels: ndarray, shares: ndarray, size: int, rng: numpy.random.Generator
) -> ndarray:
    """Draw about `size` instances so that their labels have some shares.

    labels (ndarray): (n,) each instance's label.
    RETURNS (ndarray): (n,) how often each was drawn. None repeats until its label runs out.
    """
    times = numpy.zeros(len(labels), dtype="int64")
    for label in numpy.unique(labels):
        members = rng.permutation(numpy.flatnonzero(labels == label))
        rounds, extra = divmod(round(size * shares[label]), len(members))
        times[members] = rounds + (numpy.arange(len(members)) < extra)
    return times
