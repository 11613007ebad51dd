"""Output that appears whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import RelshiftError


@contextmanager
def atomic_output(path: Path, *, marker: str | None = None) -> Iterator[Path]:
    """Give a path to write to, and move the result to `path` if nothing is raised.

    path (Path): Where the file or folder belongs. Missing parents are made.
    marker (str | None): For folder output, a file that every such folder holds. A folder with
        other contents is never replaced.
    YIELDS (Path): A path with the same name, which does not exist yet.
    """
    check_output(path, marker=marker)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".relshift-", dir=path.parent))
    try:
        yield staging / path.name
        if path.is_dir():
            path.rename(staging / f"{path.name}.old")
        (staging / path.name).replace(path)
    finally:
        shutil.rmtree(staging)


def check_output(path: Path, *, marker: str | None = None) -> None:
    """Refuse an output path as `atomic_output` would, before the work is done."""
    if marker is None:
        if path.is_dir():
            raise RelshiftError(f"{path} is a folder. Give the name of a file to write.")
    elif path.is_file():
        raise RelshiftError(f"{path} is a file. Give the name of a folder to write.")
    elif path.is_dir() and any(path.iterdir()) and not (path / marker).exists():
        raise RelshiftError(f"{path} already holds other files. Give a new or empty folder.")
