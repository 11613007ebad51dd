"""The one policy for output: remove only what this package wrote and nobody has changed since.

Output appears whole or not at all. A hidden folder beside it holds a receipt with its digest. A
file that doesn't match its receipt is kept aside under a name that a warning gives. A folder with
other people's files in it is refused before the work starts. Unfinished work lies in a hidden
folder that its process keeps locked, so the next run can tell and clear one that a kill has left.
"""

import hashlib
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from .errors import RelshiftError, warn

FORMAT_VERSION = 1
STATE = ".relshift"
# What every saved pipeline holds, and no project folder does.
PIPELINE = "vocab/strings.json"

_STAGING = f"{STATE}-"
_RECEIPTS = Path(STATE, "written")
_ID_BYTES = 8
_LOCK, _WORK = "lock", "work"


def check_output(
    path: Path, *inputs: Path, marker: str | None = None, reads: Collection[str] = ("",)
) -> None:
    """Refuse an output path before the work is done, given the paths that the command reads.

    marker (str | None): For folder output, a file that every such folder holds.
    reads (Collection[str]): How the names of the files that it reads in a folder end.
    """
    check_writable(path)
    check_not_input(path, *inputs, reads=reads)
    if marker is None:
        if path.is_dir():
            raise RelshiftError(f"{path} is a folder. Give the name of a file to write.")
        return
    check_folder(path, marker)
    if Path.cwd().is_relative_to(path.resolve()):
        raise RelshiftError(f"{path} holds the working directory. Give a new folder inside it.")
    if os.path.ismount(path.resolve()):
        raise RelshiftError(f"{path} is a mount point. Give a new folder inside it.")
    if written := read_receipt(_locate_receipt(path)).get("files"):
        for name, _ in sorted(digest_files(path).items() - written.items()):
            raise RelshiftError(
                f"Replacing {path} would lose {'your edits to ' * (name in written)}{name}. Move "
                "that file elsewhere, or give another folder."
            )


def check_folder(path: Path, marker: str) -> None:
    """Refuse to write into a folder that is neither empty nor of the kind that a marker shows."""
    if os.path.isfile(path):
        raise RelshiftError(f"{path} is a file. Give the name of a folder to write.")
    check_writable(path / marker)
    if path.is_dir() and any(path.iterdir()) and not (path / marker).exists():
        raise RelshiftError(f"{path} already holds other files. Give a new or empty folder.")


def check_writable(path: Path) -> None:
    """Refuse a path that can't be written, by trying its name and its receipt's in a scratch
    folder as near to it as exists."""
    try:
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise PermissionError("it is read-only")
        if _is_stream(path):
            return
        target = path.resolve()
        for wanted in (target, _locate_receipt(target)):
            parent = next(folder for folder in wanted.parents if folder.exists())
            if not parent.is_dir():
                raise NotADirectoryError(f"{parent} is a file")
            with scratch_folder(wanted) as scratch:
                (scratch / wanted.relative_to(parent)).mkdir(parents=True)
    except (OSError, RuntimeError) as error:
        # Before Python 3.13, a loop of links is a RuntimeError.
        reason = getattr(error, "strerror", None) or error
        raise RelshiftError(f"Can't write {path}: {reason}. Give another output.") from None


def check_not_input(output: Path, *inputs: Path, reads: Collection[str] = ("",)) -> None:
    """Refuse an output that would replace an input, or be read as one by the next run."""
    target = output.resolve()
    for source in inputs:
        if source.resolve().is_relative_to(target):
            raise RelshiftError(f"Writing {output} would replace {source}. Give another output.")
        if target.is_relative_to(source.resolve()) and output.name.lower().endswith(tuple(reads)):
            raise RelshiftError(
                f"{output} is inside the input folder {source}, so the next run would read it. "
                "Give an output outside that folder."
            )


@contextmanager
def atomic_output(path: Path, *, marker: str | None = None, owner: str = "") -> Iterator[Path]:
    """`atomic_outputs` for one file or, with a `marker` as for `check_output`, one folder."""
    if marker is None or not (path / marker).exists():
        check_output(path, marker=marker)
    with atomic_outputs([path], owner=owner) as [staged]:
        yield staged


@contextmanager
def atomic_outputs(paths: Iterable[Path], *, owner: str = "") -> Iterator[list[Path]]:
    """Give paths to write to, and move the results into place if nothing is raised. All the old
    ones go before a new one comes, so a kill never leaves a mixture.

    paths (Iterable[Path]): Where the results belong. Missing parents are made. A device or a pipe
        is written to. Where nothing is written, what this owner wrote before is removed.
    owner (str): Names what these outputs belong to. Another owner's are not removed.
    YIELDS (list[Path]): Paths with the same names, which don't exist yet.
    """
    with ExitStack() as stack:
        moves = []
        for path in paths:
            target = None if _is_stream(path) else path.resolve()
            if target is not None:
                target.parent.mkdir(parents=True, exist_ok=True)
            folder = scratch_folder(target, private=False)
            moves.append((Path(stack.enter_context(folder), path.resolve().name), path, target))
        yield [staged for staged, *_ in moves]
        digests = [digest_files(staged) for staged, *_ in moves]
        for (staged, _, target), new in zip(moves, digests, strict=True):
            if target is not None and target.exists():
                _make_room(target, staged, new, owner)
        for (staged, path, target), new in zip(moves, digests, strict=True):
            if new and target is None:
                with staged.open("rb") as source, path.open("ab") as stream:
                    shutil.copyfileobj(source, stream)
            elif new and target is not None:
                # A part of a folder that is still being written is covered by its receipt.
                if not any(part.startswith(_STAGING) for part in target.parent.parts):
                    write_receipt(_locate_receipt(target), staged, owner=owner, files=new)
                staged.replace(target)


@contextmanager
def scratch_folder(beside: Path | None = None, *, private: bool = True) -> Iterator[Path]:
    """Give an empty folder that is removed at the end or, after a kill, by the next run.

    beside (Path | None): An output, in whose folder to make it, or else in the nearest above that
        exists. By default it is among the system's temporary files.
    private (bool): Whether only this user may read it. What is moved out of a private folder
        stays private on Windows, so stage no output in one.
    """
    above = beside.resolve().parents if beside else [Path(tempfile.gettempdir())]
    parent = next(filter(Path.exists, above))
    _clear_abandoned(parent)
    folder = parent / f"{_STAGING}{secrets.token_hex(_ID_BYTES)}"
    # Only on Windows does what is made inside inherit this mode.
    folder.mkdir(0o700 if private or os.name != "nt" else 0o777)
    try:
        with FileLock(folder / _LOCK, thread_local=False):
            (folder / _WORK).mkdir()
            try:
                yield folder / _WORK
            finally:
                shutil.rmtree(folder / _WORK, ignore_errors=True)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def find_owned(folder: Path, owner: str) -> list[Path]:
    paths = (folder / receipt.stem for receipt in sorted((folder / _RECEIPTS).glob("*.receipt")))
    return [path for path in paths if path.is_file() and find_owner(path) == owner]


def find_owner(path: Path) -> str | None:
    """None if this package has no record of writing the path."""
    return read_receipt(_locate_receipt(path)).get("owner")


def is_as_written(path: Path) -> bool:
    """Whether this package wrote a file, and nobody has changed it since."""
    written = read_receipt(_locate_receipt(path)).get("files")
    return bool(written) and written == digest_files(path)


def read_receipt(receipt: Path) -> dict[str, Any]:
    """A receipt that is missing, or that a power cut has left empty, says nothing."""
    try:
        fields = json.loads(receipt.read_bytes())
        is_later = fields["version"] > FORMAT_VERSION
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    if is_later:
        raise RelshiftError(
            f"{receipt} was written by a later release: pip install --upgrade spacy-relshift"
        )
    return fields


def write_receipt(receipt: Path, staged: Path, **fields: Any) -> None:
    """Put a receipt in place whole, just before the staged output that it describes."""
    note = staged.with_name(receipt.name)
    note.write_text(json.dumps({"version": FORMAT_VERSION, **fields}))
    receipt.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(note, receipt)


def discard(path: Path, *known: Mapping[str, str]) -> None:
    """Remove a file or folder if `digest_files` gave the same for it before, or else rename it."""
    found = digest_files(path).items()
    if not found or any(found <= digests.items() for digests in known):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        return
    names = (path.with_name(f"{path.name}.bak{number or ''}") for number in count())
    kept = path.rename(next(name for name in names if not (name.exists() or name.is_symlink())))
    warn(f"{path} was changed, or written by something else, so it is kept as {kept}")


def digest_files(path: Path) -> dict[str, str]:
    """The SHA-256 of a file, under the name ".", or of each file in a folder, by its path."""
    return {
        file.relative_to(path).as_posix(): digest_file(file) if file.is_file() else ""
        for file in (path, *sorted(path.rglob("*")))
        if (file.is_file() or file.is_symlink()) and file.name != ".DS_Store"
    }


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _clear_abandoned(parent: Path) -> None:
    """The folder for work exists only while its lock is held, unless the holder has died."""
    for work in list(parent.glob(f"{_STAGING}{'[0-9a-f]' * 2 * _ID_BYTES}/{_WORK}")):
        # A lock that is held is a TimeoutError, and another user's is a PermissionError.
        with suppress(OSError):
            if not work.parent.is_symlink() and (work.parent / _LOCK).is_file():
                with FileLock(work.parent / _LOCK, timeout=0):
                    shutil.rmtree(work)
                shutil.rmtree(work.parent)


def _is_stream(path: Path) -> bool:
    # Under /dev, a name such as stderr may lead to a file that the shell has open.
    in_dev = path.absolute().parent.as_posix() in ("/dev", "/dev/fd", "/proc/self/fd")
    return path.exists() and (in_dev or not (path.is_file() or path.is_dir()))


def _make_room(target: Path, staged: Path, new: Mapping[str, str], owner: str) -> None:
    receipt = read_receipt(_locate_receipt(target))
    ours = receipt.get("owner") == owner
    if new:
        shutil.copymode(target, staged)
    elif not ours:
        return
    empty = {".": hashlib.sha256().hexdigest()}
    discard(target, receipt["files"] if ours else {}, new, empty)
    _locate_receipt(target).unlink(missing_ok=True)


def _locate_receipt(path: Path) -> Path:
    target = path.resolve()
    return target.parent / _RECEIPTS / f"{target.name}.receipt"
