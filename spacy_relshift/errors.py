"""The error and the warning that users are meant to read."""

import difflib
import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType


class RelshiftError(ValueError):
    """Bad input or a bad setting. The message names the cause and the fix.

    A message names an argument as `name` or `name=value`, which the CLI prints as its flag.
    """


class RelshiftWarning(UserWarning):
    """Something that works, but probably not as the user meant."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Put a place, such as "train.jsonl, line 3", in front of any RelshiftError."""
    try:
        yield
    except RelshiftError as error:
        raise RelshiftError(f"{where}: {error}" if where else str(error)) from None


def suggest(name: str, known: Iterable[str]) -> str:
    """Write the end of a message about an unknown name.

    name (str): What the user gave.
    known (Iterable[str]): What they could have given.
    RETURNS (str): The nearest name if one is close, then the choices.
    """
    choices = list(known)
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    hint = f"Did you mean '{by_folded[nearest[0]]}'? " if nearest else ""
    more = ", ..." if len(choices) > 30 else "."
    return f"{hint}The choices are: {', '.join(choices[:30])}{more}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it.

    module (str): The module, such as "matplotlib.figure".
    extra (str): The extra of this package that provides it.
    """
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RelshiftError(
            f'This needs {module.partition(".")[0]}: pip install "spacy-relshift[{extra}]"'
        ) from error
