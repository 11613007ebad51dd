"""The representations by name, and how one is given its settings."""

import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal, get_args, get_origin

import numpy
from scipy import sparse

from ..errors import RelshiftError, check_choice, suggest
from . import representations
from .contexts import Contexts
from .cooccurrence import cooccurrence, lda, svd, term_document
from .features import Features
from .masked import transformer
from .pair_vectors import extractor
from .words import vectors, words

# Arguments that `discover` fills in from its own, for a representation that has them.
SUPPLIED = ("seed", "nlp", "encoder", "background")

for _name, _function in {
    "words": words,
    "term-document": term_document,
    "cooccurrence": cooccurrence,
    "svd": svd,
    "lda-kl": partial(lda, "kl"),
    "lda-sym": partial(lda, "sym"),
    "lda-js": partial(lda, "js"),
    "vectors": vectors,
    "extractor": extractor,
    "transformer": transformer,
}.items():
    representations.register(_name, func=_function)


class Representation:
    """A registered function whose settings have been checked. Numbers may come as strings."""

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        known = representations.get_all()
        name = check_choice("`representation`", name, known)
        self.name = name
        self._function: Callable[..., Any] = known[name]
        _, *parameters = inspect.signature(self._function).parameters.values()
        self.takes = {parameter.name for parameter in parameters}
        free = {p.name: p for p in parameters if p.name not in SUPPLIED}
        for key in settings.keys() - free.keys():
            raise RelshiftError(f"'{name}' has no setting '{key}'. {suggest(key, free)}")
        self.settings = {key: _convert(free[key], value) for key, value in settings.items()}

    def __call__(self, contexts: Contexts, **supplied: Any) -> Features:
        taken = {key: value for key, value in supplied.items() if key in self.takes}
        result = self._function(contexts, **taken, **self.settings)
        if not isinstance(result, Features):
            convert = sparse.csr_matrix if sparse.issparse(result) else numpy.asarray
            result = Features(convert(result, dtype="float32"))
        shape = result.rows.shape
        if len(shape) != 2 or shape[0] != len(contexts.pairs) or not shape[1]:
            raise RelshiftError(
                f"'{self.name}' must give a row for each of the {len(contexts.pairs)} pairs, but "
                f"gave the shape {shape}."
            )
        if not numpy.isfinite(result.rows.sum()):
            raise RelshiftError(f"'{self.name}' gave values that are not finite.")
        return result


def _convert(parameter: inspect.Parameter, value: Any) -> Any:
    kind = parameter.annotation
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            choices = suggest(str(value), map(str, get_args(kind)))
            raise RelshiftError(f"The setting {parameter.name} can't be '{value}'. {choices}")
        return value
    low, high = -math.inf, math.inf
    if get_origin(kind) is Annotated:
        kind, low, high = get_args(kind)
    if kind not in (int, float):
        return value
    with suppress(ValueError):
        if low <= kind(str(value)) <= high:
            return kind(str(value))
    wanted = "a whole number" if kind is int else "a number"
    bounds = f" from {low:g} to {high:g}" if high < math.inf else ""
    raise RelshiftError(f"The setting {parameter.name} must be {wanted}{bounds}, not '{value}'.")
