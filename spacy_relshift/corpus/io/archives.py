"""A zip file as a folder."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...errors import RelshiftError
from ...files import scratch_folder
from ..tally import Tally

MAX_UNPACKED_BYTES = 2**30
MAX_FILES = 200_000
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, UnicodeError)


@contextmanager
def unpacking(source: Path, tally: Tally) -> Iterator[Path]:
    """Give a folder with a zip's content, or any other path as it is. Messages name the zip."""
    if source.suffix.lower() != ".zip" or not source.is_file():
        yield source
        return
    with scratch_folder() as scratch:
        folder = str(scratch)
        _unpack(source, folder)
        try:
            yield scratch
        except RelshiftError as error:
            raise RelshiftError(str(error).replace(folder, str(source))) from None
        tally.faults = [fault.replace(folder, str(source)) for fault in tally.faults]
        tally.first = {k: where.replace(folder, str(source)) for k, where in tally.first.items()}


def list_members(path: Path) -> list[zipfile.ZipInfo]:
    """List what a zip file holds, which is nothing if it is damaged."""
    with suppress(*ZIP_DAMAGE), zipfile.ZipFile(path) as archive:
        return archive.infolist()
    return []


def check_members(members: list[zipfile.ZipInfo], source: Path, advice: str) -> None:
    """Refuse an archive that is too large. zipfile gives no more than a member's stated size."""
    if len(members) > MAX_FILES or sum(m.file_size for m in members) > MAX_UNPACKED_BYTES:
        raise RelshiftError(
            f"{source} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB or {MAX_FILES:,} "
            f"files, the limit. {advice}"
        )


def _unpack(source: Path, folder: str) -> None:
    advice = "Unpack it, and give the folder."
    try:
        with zipfile.ZipFile(source) as archive:
            members = list(archive.infolist())
            check_members(members, source, advice)
            # zipfile keeps every member inside the folder.
            archive.extractall(folder)
    except ZIP_DAMAGE as error:
        raise RelshiftError(f"Can't unpack {source}: {error}") from None
    for inner in Path(folder).rglob("*.[zZ][iI][pP]"):
        members += list_members(inner)
    check_members(members, source, advice)
