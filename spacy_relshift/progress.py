"""The progress bar for long work."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(
    items: Iterable[T], description: str, *, total: int | None = None, unit: str = "docs"
) -> Iterable[T]:
    """Show a bar on standard error once the work has taken a second, if that is a terminal."""
    return tqdm(
        items, desc=description, total=total, unit=f" {unit}", delay=1, leave=False, disable=None
    )
