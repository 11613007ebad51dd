"""Finding and opening input files, with errors that name the file."""

import codecs
import gzip
import sys
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from io import BufferedReader, StringIO, TextIOWrapper
from pathlib import Path
from typing import IO, Any

from w3lib.encoding import html_to_unicode, read_bom

from ...errors import RelshiftError, warn

MAX_RECORD_CHARS = 50_000_000
JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
# Standard input or output. It is this very object, so that a file called "-" is still a file.
STANDARD = Path("-")


def content_suffix(path: Path) -> str:
    """The lower-case suffix that tells what a file holds: ".jsonl" for "A.JSONL.gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def list_files(path: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """List a file, whatever its suffix, or else the files at any depth of a folder that are not
    hidden and have one of some content suffixes, in the order of their names."""
    if not path.exists():
        raise RelshiftError(f"{path} does not exist.")
    if not path.is_dir():
        return [path]
    files = [
        file for file in _walk(path, set()) if suffixes is None or content_suffix(file) in suffixes
    ]
    if not files:
        kinds = f"{' or '.join(suffixes)} " if suffixes else ""
        raise RelshiftError(f"The folder {path} holds no {kinds}files.")
    return files


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Follow links too, but enter no folder twice."""
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and path.resolve() not in seen:
            yield from _walk(path, seen)
        elif not path.exists():
            warn(f"Left out {path}, a link to nothing.")


def check_encoding(encoding: str) -> str:
    """RETURNS (str): The encoding's standard name."""
    try:
        "text".encode(encoding)
    except LookupError:
        raise RelshiftError(f"`encoding`: '{encoding}' is not a text encoding.") from None
    return codecs.lookup(encoding).name


@contextmanager
def open_binary(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for reading, unpacking it if its name ends in .gz."""
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        # Python can't exit while a thread waits on the buffer of standard input.
        stream: Any = (
            getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
            if path is STANDARD
            else opener(path, "rb")
        )
    except OSError as error:
        raise RelshiftError(f"Can't read {path}: {error.strerror}.") from None
    try:
        with stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RelshiftError(f"{path} is not a whole gzip file: {error}.") from None


@contextmanager
def open_text(
    path: Path, encoding: str = "utf-8", *, errors: str = "strict", newline: str | None = ""
) -> Iterator[IO[str]]:
    """Open a text file, gzipped or not, in the encoding of its byte-order mark if it has one.
    `errors` and `newline` are those of `open`, but line ends are kept by default."""
    # The mark of UTF-32 starts with that of UTF-16, which is all that `read_bom` knows.
    n_bytes = 0 if check_encoding(encoding).startswith("utf-32") else 3
    try:
        with open_binary(path) as raw:
            buffered: Any = raw if hasattr(raw, "peek") else BufferedReader(raw)
            marked, mark = read_bom(buffered.peek(3)[:n_bytes])
            buffered.read(len(mark or b""))
            with TextIOWrapper(buffered, marked or encoding, errors, newline) as stream:
                yield stream
    except UnicodeError as error:
        raise RelshiftError(
            f"{path} is not {encoding} text ({getattr(error, 'reason', error)}). Save it as UTF-8, "
            "or name its encoding with `encoding`, such as cp1252 or utf-16-le."
        ) from None


def open_page(path: Path) -> IO[str]:
    """Open an HTML file in the encoding that a browser would read it in."""
    with open_binary(path) as raw:
        return StringIO(html_to_unicode(None, raw.read(4 * MAX_RECORD_CHARS))[1])


def read_start(path: Path, encoding: str, errors: str = "replace") -> str:
    """Read enough of a text file to tell its format."""
    with open_text(path, encoding, errors=errors) as stream:
        return stream.read(20_000)


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Stream a text file's lines, with their line ends."""
    with open_text(path, encoding) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_RECORD_CHARS + 1), ""), 1):
            if len(line) > MAX_RECORD_CHARS:
                raise RelshiftError(
                    f"{path}, line {number}: a line may have at most {MAX_RECORD_CHARS:,} "
                    "characters. Split it into several."
                )
            if "\0" in line:
                raise RelshiftError(
                    f"{path}, line {number}: this is not {encoding} text, since it holds NUL "
                    "bytes. If it is UTF-16, give `encoding=utf-16` or utf-16-le."
                )
            yield line
