"""A refit, as the extractor keeps it: apart from the trained weights, so that it can be undone."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy
from numpy import ndarray
from spacy.tokens import Doc
from thinc.api import to_numpy

from ..shift.adjustment import Refit
from .candidates import Candidates


class Refittable:
    """An extractor whose classifier can be corrected on a clean sample."""

    cfg: dict[str, Any]
    _refit: tuple[Any, Refit] | None = None

    @property
    def is_refitted(self) -> bool:
        """Whether `calibrate` has corrected the classifier. Training again undoes that."""
        return self.cfg.get("refit") is not None

    def set_refit(self, refit: Refit | None, priors: Sequence[float] = ()) -> None:
        """priors (Sequence[float]): The label shares that the corrected scores stand for."""
        self.cfg["refit"] = refit and {
            "weights": refit.weights.tolist(),
            "bias": refit.bias.tolist(),
            "priors": list(map(float, priors)),
        }

    def encode(self, docs: Iterable[Doc]) -> tuple[Candidates, ndarray]:
        """RETURNS (tuple[Candidates, ndarray]): The pairs, and what a refit reads of each."""
        raise NotImplementedError

    def _correct(self, scores: ndarray, vectors: Any, multilabel: bool) -> ndarray:
        if (saved := self.cfg.get("refit")) is None or not len(scores):
            return scores
        if self._refit is None or self._refit[0] is not saved:
            arrays = (numpy.array(saved[key], dtype="float32") for key in Refit._fields)
            self._refit = saved, Refit(*arrays)
        features = get_features(scores, vectors)
        return self._refit[1].apply(scores, features, multilabel).astype("float32")


@contextmanager
def undoing_refit(extractor: Any) -> Iterator[bool]:
    """Have an extractor score as it was trained to. YIELDS (bool): Whether that is a change."""
    if not (isinstance(extractor, Refittable) and extractor.is_refitted):
        yield False
        return
    saved, extractor.cfg["refit"] = extractor.cfg["refit"], None
    try:
        yield True
    finally:
        extractor.cfg["refit"] = saved


def get_features(scores: ndarray, vectors: Any) -> ndarray:
    """The classifier's input or, if a model is all one layer, its log scores."""
    return numpy.log(numpy.maximum(scores, 1e-6)) if vectors is None else to_numpy(vectors)
