"""The input of `extract`, as files and as batches."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from time import monotonic
from typing import Any, NamedTuple

from ...corpus.io.sources import STANDARD, content_suffix, list_files
from ...corpus.io.tables import TABLE_SUFFIXES
from ...corpus.io.texts import INPUT_SUFFIXES, Item, choose_unit
from ...errors import RelshiftError, warn

BATCH_ITEMS = 1000
BATCH_SIZE = 200_000
# How many seconds a batch waits for more of standard input.
PATIENCE = 0.5
TEXT_UNITS = ("auto", "line", "paragraph", "file")
_UNIT_WORDS = {
    "line": "one text a line",
    "paragraph": "prose, one text a paragraph",
    "file": "prose, one text a file",
}


class Source(NamedTuple):
    """An input file. `name` is its path within the input folder."""

    path: Path
    name: str


def find_sources(path: Path) -> list[Source]:
    """List an input file, or the input files in a folder."""
    if path is STANDARD:
        return [Source(path, "stdin")]
    files = list_files(path, INPUT_SUFFIXES)
    if content_suffix(files[0]) not in (*INPUT_SUFFIXES, *TABLE_SUFFIXES, "", ".text"):
        raise RelshiftError(
            f"{path} can't be read as texts. Give a .txt, .md or .html file, a .jsonl "
            'file with a "text" field, a table with a text column, or a .spacy file.'
        )
    if others := sorted(set(list_files(path)) - set(files)):
        warn(
            f"Left out {len(others):,} file(s), such as {others[0]}. In a folder, only names that "
            f"end in {', '.join(INPUT_SUFFIXES)} are read."
        )
    root = path if path.is_dir() else path.parent
    return [Source(file.absolute(), file.relative_to(root).as_posix()) for file in files]


def describe_units(sources: Sequence[Source], encoding: str) -> Iterator[str]:
    """Say what is taken for one document in the files of prose."""
    if sources[0].path is STANDARD:
        yield "Reading standard input as JSONL, or else one text a line. `text_unit` changes that."
        return
    units = [(choose_unit(source.path, encoding), source.name) for source in sources]
    names = dict(reversed(units))
    for unit, count in Counter(unit for unit, _ in units if unit).items():
        others = f" and {count - 1:,} more" * (count > 1)
        yield f"Reading {names[unit]}{others} as {_UNIT_WORDS[unit]}. `text_unit` changes that."


def make_batches(items: Iterable[Item | None]) -> Iterator[list[Item]]:
    """Group items, the same way on every run, so that no result depends on who computes it.
    None ends a batch early."""
    batch: list[Item] = []
    size = 0
    for item in chain(items, [None]):
        if item is not None:
            batch.append(item)
            size += len(item.content["text"] if item.kind == "doc" else item.content)
        if batch and (item is None or len(batch) == BATCH_ITEMS or size >= BATCH_SIZE):
            yield batch
            batch, size = [], 0


def mark_pauses(items: Iterable[Item]) -> Iterator[Item | None]:
    """Put None among items that are slow to come, so that those before it needn't wait."""
    queue: Queue[Any] = Queue(32)

    def read() -> None:
        try:
            for item in items:
                queue.put(item)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=read, daemon=True).start()
    left = PATIENCE
    while True:
        start = monotonic()
        try:
            item = queue.get(timeout=max(left, 0))
        except Empty:
            left = PATIENCE
            yield None
            continue
        left -= monotonic() - start
        if item is None:
            return
        if isinstance(item, Exception):
            raise item
        yield item
