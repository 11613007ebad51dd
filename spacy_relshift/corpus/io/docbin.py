"""Reading DocBin files with clear errors, and writing them in constant memory."""

import struct
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

import numpy
import srsly
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ...doc.blocks import FACTS, RELATIONS
from ...errors import RelshiftError

# All that a Doc made from a record has. A DocBin with only these is a third of the size.
RECORD_ATTRS = ("ORTH", "ENT_IOB", "ENT_TYPE", "ENT_KB_ID", "SENT_START")

_BYTE_FIELDS = ("tokens", "spaces", "lengths")
_LIST_FIELDS = ("strings", "cats", "flags", "span_groups", "user_data")
_BATCH_SIZE = 500
_MAX_REMEMBERED_STRINGS = 100_000
_MAX_FIELD_BYTES = 2**32 - 1
_DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, AssertionError, OverflowError),
    srsly.msgpack.UnpackException,
)


def read_docbin(path: Path, vocab: Vocab, *, require_relations: bool = False) -> Iterator[Doc]:
    """With `require_relations`, a file in which no Doc had its relations set is refused."""
    with reading_docbin(path):
        docbin = DocBin(store_user_data=True).from_bytes(path.read_bytes())
        if require_relations and len(docbin):
            _check_relations(docbin, path)
        # Left to itself, a DocBin has srsly search the entry points again for every Doc.
        packed, docbin.user_data = docbin.user_data, []
        unpacker = srsly.msgpack.Unpacker(raw=False, use_list=False, max_buffer_size=0)
        for doc, data in zip_longest(docbin.get_docs(vocab), packed):
            if data is not None:
                unpacker.feed(data)
                doc.user_data.update(unpacker.unpack())
            yield doc


@contextmanager
def reading_docbin(path: Path) -> Iterator[None]:
    """Turn the errors that a damaged DocBin causes into one that names the file."""
    try:
        yield
    except RelshiftError:
        raise
    except OSError as error:
        raise RelshiftError(f"Can't read {path}: {error.strerror}.") from None
    except _DAMAGE:
        raise RelshiftError(
            f"{path} is not a DocBin, or is damaged. Make it again with `relshift convert` or "
            "DocBin.to_disk."
        ) from None


def _check_relations(docbin: DocBin, path: Path) -> None:
    stored = [data for data in docbin.user_data if data]
    if not stored:
        raise RelshiftError(
            f"{path} has no relations, because the DocBin was saved without user data. "
            "Save it again with DocBin(store_user_data=True)."
        )
    if not any(RELATIONS.encode() in data or FACTS.encode() in data for data in stored):
        raise RelshiftError(
            f"No Doc in {path} has relations. Assign doc._.relations before adding a Doc to the "
            "DocBin. If the file was made for spaCy's tutorial (doc._.rel), use `relshift convert`."
        )


class DocBinWriter:
    """Writes what `DocBin.to_disk` would, without holding the Docs.

    A DocBin is one compressed msgpack map of columns. Each column is gathered in a temporary
    file, and `finish` joins them.
    """

    def __init__(self, path: Path, stack: ExitStack, attrs: Sequence[str] | None = None) -> None:
        self.path = path
        self.options: dict[str, Any] = {"attrs": attrs} if attrs else {}
        self.batch = DocBin(**self.options)
        self.columns: dict[str, IO[bytes]] = {
            name: stack.enter_context(tempfile.TemporaryFile(dir=path.parent))  # noqa: SIM115
            for name in (*_BYTE_FIELDS, *_LIST_FIELDS)
        }
        self.lengths = dict.fromkeys(_LIST_FIELDS, 0)
        self.strings: set[str] = set()
        # DocBin.add packs user data with srsly.msgpack_dumps, which searches the entry points on
        # every call. One packer does it here.
        self.pack = srsly.msgpack.Packer(use_bin_type=True).pack

    def add(self, doc: Doc) -> None:
        try:
            user_data = self.pack(doc.user_data)
        except (OverflowError, TypeError) as error:
            raise RelshiftError(
                f"The id or meta of the text {doc.text[:40]!r} can't be stored in a DocBin "
                f"({error}). Make the value a string, or write .jsonl."
            ) from None
        self.batch.add(doc)
        self.batch.user_data.append(user_data)
        if len(self.batch) == _BATCH_SIZE:
            self._flush()

    def extend(self, docbin: DocBin) -> None:
        """Add the Docs of a DocBin that has the same attributes, and user data."""
        self.batch.store_user_data = True
        self.batch.merge(docbin)
        self._flush()

    def finish(self) -> None:
        self._flush()
        head = {"version": self.batch.version, "attrs": self.batch.attrs}
        compressor = zlib.compressobj(3)
        with self.path.open("wb") as output:

            def write(data: bytes) -> None:
                output.write(compressor.compress(data))

            write(struct.pack(">BI", 0xDF, len(head) + len(self.columns)))  # msgpack's "map 32"
            for name, value in head.items():
                write(self.pack(name) + self.pack(value))
            for name, column in self.columns.items():
                write(self.pack(name))
                if name in _BYTE_FIELDS:
                    write(struct.pack(">BI", 0xC6, column.tell()))  # "bin 32"
                else:
                    write(struct.pack(">BI", 0xDD, self.lengths[name]))  # "array 32"
                column.seek(0)
                while chunk := column.read(1 << 20):
                    write(chunk)
            output.write(compressor.flush())

    def _flush(self) -> None:
        batch, self.batch = self.batch, DocBin(**self.options)
        for tokens, spaces in zip(batch.tokens, batch.spaces, strict=True):
            self.columns["tokens"].write(tokens.tobytes())
            self.columns["spaces"].write(spaces.tobytes())
        self.columns["lengths"].write(numpy.array(list(map(len, batch.tokens)), "int32").tobytes())
        if self.columns["tokens"].tell() > _MAX_FIELD_BYTES:
            raise RelshiftError("A DocBin can't hold this many tokens. Write .jsonl instead.")
        new_strings = sorted(batch.strings - self.strings)
        if len(self.strings) > _MAX_REMEMBERED_STRINGS:
            # A string that is stored twice does no harm.
            self.strings.clear()
        self.strings.update(new_strings)
        for name in _LIST_FIELDS:
            values = new_strings if name == "strings" else getattr(batch, name)
            self.columns[name].writelines(map(self.pack, values))
            self.lengths[name] += len(values)
