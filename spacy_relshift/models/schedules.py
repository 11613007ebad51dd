"""The learning rate for fine-tuning a transformer."""

import numpy
from spacy.util import registry

from ..errors import RelshiftError

_MAX_STEPS = 10_000_000


@registry.schedules("spacy-relshift.WarmupLinear.v1")
def make_warmup_linear(
    *, peak_rate: float, warmup_steps: int, total_steps: int | str
) -> list[float]:
    """Rise from a tenth of the peak, then fall to nearly nothing.

    Thinc's `warmup_linear` is a generator, which keeps a pipeline that holds it from being
    pickled. It also starts at zero, so a loop that never steps the schedule learns nothing.

    total_steps (int | str): `nlp.resume_training` leaves a config variable as it is written. The
        length of such a run is unknown, so it keeps to a tenth of the peak.
    RETURNS (list[float]): The rate for each step. The optimizer keeps to the last one.
    """
    if isinstance(total_steps, str) and total_steps.startswith("${"):
        return [peak_rate / 10]
    if isinstance(total_steps, str) or not 0 < total_steps <= _MAX_STEPS:
        raise RelshiftError(
            f"The learning rate falls over total_steps, which must be from 1 to {_MAX_STEPS:,} "
            f"and is {total_steps}. Set training.max_steps, or the schedule's total_steps."
        )
    peak = min(warmup_steps, total_steps // 2)
    shares = numpy.interp(numpy.arange(total_steps), [-1, peak, total_steps], [0.1, 1, 0])
    return (peak_rate * shares).tolist()
