"""The error and the warning that users are meant to read."""

import difflib
import importlib
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType


class RelshiftError(ValueError):
    """Bad input or a bad setting. The message names the cause and the fix.

    A message names an argument as `name` or `name=value`, which the CLI prints as its flag.
    """


class RelshiftWarning(UserWarning):
    """Something that works, but probably not as the user meant."""


def warn(message: str) -> None:
    """Give a RelshiftWarning that points at the caller of the function that has the doubt."""
    warnings.warn(message, RelshiftWarning, stacklevel=3)


@contextmanager
def located(where: str) -> Iterator[None]:
    """Put a place, such as "train.jsonl, line 3", in front of any RelshiftError."""
    try:
        yield
    except RelshiftError as error:
        raise RelshiftError(f"{where}: {error}" if where else str(error)) from None


def suggest(name: str, known: Iterable[str]) -> str:
    """End a message about an unknown name with the nearest one, if close, and the choices."""
    choices = list(known)
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    hint = f"Did you mean '{by_folded[nearest[0]]}'? " if nearest else ""
    more = ", ..." if len(choices) > 30 else "."
    return f"{hint}The choices are: {', '.join(choices[:30])}{more}"


def check_choice(subject: str, value: str, choices: Collection[str]) -> str:
    """RETURNS (str): The choice that a value names, in any letter case and with any separator."""
    by_folded = {_fold(choice): choice for choice in choices}
    if found := value if value in choices else by_folded.get(_fold(value)):
        return found
    raise RelshiftError(f"{subject} can't be '{value}'. {suggest(str(value), choices)}")


def _fold(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra of this package installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RelshiftError(
            f'This needs {module.partition(".")[0]}: pip install "spacy-relshift[{extra}]"'
        ) from error
