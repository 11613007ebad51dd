"""Reading and writing a corpus: a DocBin or native JSONL."""

import gzip
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ...errors import RelshiftError, warn
from ...files import atomic_output, check_output
from ..records import doc_to_record, record_to_doc
from ..tally import Tally
from .docbin import DocBinWriter, read_docbin
from .jsonstream import read_json
from .native import read_native, record_to_json, to_line
from .pubtator import to_pubtator
from .sources import JSON_SUFFIXES, content_suffix, list_files

CORPUS_SUFFIXES = (".spacy", ".jsonl")

_PUBTATOR = re.compile(r"(?i)\.pubtator(\.txt)?$")


def read_corpus(
    path: Path | str, nlp: Language, *, require_relations: bool = False, encoding: str = "utf-8"
) -> Iterator[Doc]:
    """Stream the Docs of a `.spacy` or native `.jsonl(.gz)` file, or of a folder of them.

    require_relations (bool): Refuse a DocBin that has lost its relations, or never had any.
    """
    tally = Tally()
    for file in list_files(Path(path), CORPUS_SUFFIXES):
        if file.suffix.lower() == ".spacy":
            yield from read_docbin(file, nlp.vocab, require_relations=require_relations)
        elif content_suffix(file) in JSON_SUFFIXES:
            for where, item in read_json(file, encoding):
                try:
                    record = read_native(item, tally, where)
                except RelshiftError as error:
                    raise RelshiftError(
                        f"{error} If this file is not native JSONL, use `relshift convert` first."
                    ) from None
                yield record_to_doc(record, nlp, tally)
        else:
            raise RelshiftError(
                f"{file} is not a .spacy or .jsonl corpus. Make one with `relshift convert`."
            )
    for line in tally.lines():
        warn(line)


def write_corpus(docs: Iterable[Doc], path: Path | str) -> int:
    """Write Docs in constant memory, and count them. The file appears whole or not at all."""
    count = 0
    check_corpus_output(Path(path))
    with atomic_output(Path(path)) as staged, corpus_writer(staged) as add:
        for doc in docs:
            add(doc)
            count += 1
    return count


@contextmanager
def corpus_writer(
    path: Path, *, attrs: Sequence[str] | None = None
) -> Iterator[Callable[[Doc], object]]:
    """Give a function that adds a Doc to a new file. A DocBin keeps `attrs`, or else all."""
    with ExitStack() as stack:
        if path.suffix.lower() == ".spacy":
            writer = DocBinWriter(path, stack, attrs)
            yield writer.add
            writer.finish()
        elif _PUBTATOR.search(path.name):
            write, numbers = stack.enter_context(text_writer(path)), itertools.count(1)
            yield lambda doc: write(to_pubtator(doc_to_record(doc, tokens=False), next(numbers)))
        else:
            write = stack.enter_context(text_writer(path))
            yield lambda doc: write(to_line(record_to_json(doc_to_record(doc))))


@contextmanager
def text_writer(path: Path) -> Iterator[Callable[[str], object]]:
    """Give a function that writes UTF-8 text to a file, gzipped if its name ends in .gz."""
    gzipped = path.suffix.lower() == ".gz"
    with gzip.GzipFile(path, "wb", 6, mtime=0) if gzipped else path.open("wb") as stream:
        yield lambda text: stream.write(text.encode("utf8"))


def check_corpus_output(path: Path, *inputs: Path) -> None:
    """Refuse a path that `write_corpus` can't write, before the work is done."""
    name = path.name.lower()
    if not (name.endswith((*CORPUS_SUFFIXES, ".jsonl.gz")) or _PUBTATOR.search(name)):
        raise RelshiftError(
            f"The name of the output {path} must end in .spacy or .jsonl, or .pubtator."
        )
    check_output(path, *inputs)
