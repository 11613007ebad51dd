"""A zip file as a folder."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import RelshiftError
from ..tally import Tally

MAX_UNPACKED_BYTES = 2**30
MAX_FILES = 200_000


@contextmanager
def unpacking(source: Path, tally: Tally) -> Iterator[Path]:
    """Give a folder with a zip's content, or any other path as it is. Messages name the zip."""
    if source.suffix.lower() != ".zip" or not source.is_file():
        yield source
        return
    with tempfile.TemporaryDirectory() as folder:
        _unpack(source, folder)
        try:
            yield Path(folder)
        except RelshiftError as error:
            raise RelshiftError(str(error).replace(folder, str(source))) from None
        tally.faults = [fault.replace(folder, str(source)) for fault in tally.faults]
        tally.first = {k: where.replace(folder, str(source)) for k, where in tally.first.items()}


def _unpack(source: Path, folder: str) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            # zipfile gives no more than a member's stated size, and keeps it inside the folder.
            members = archive.infolist()
            if len(members) > MAX_FILES or sum(m.file_size for m in members) > MAX_UNPACKED_BYTES:
                raise RelshiftError(
                    f"{source} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB or "
                    f"{MAX_FILES:,} files, the limit. Unpack it, and give the folder."
                )
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise RelshiftError(f"Can't unpack {source}: {error}") from None
