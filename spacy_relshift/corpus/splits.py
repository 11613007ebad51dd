"""Dividing a corpus into parts, with no document in more than one."""

import hashlib
import math
import random
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from scipy.cluster.hierarchy import DisjointSet
from spacy.tokens import Doc

from ..errors import RelshiftError, suggest, warn
from ..files import atomic_outputs, check_not_input, find_owned, find_owner
from .counts import CorpusCounts
from .io.corpora import check_corpus_output, corpus_writer
from .io.docbin import RECORD_ATTRS
from .records import Record

_NAMES = ("train", "dev", "test")
_DOCUMENT_FIELDS = ("document", "document_id", "doc_id", "docid", "article_id")
_CORPUS_SUFFIX = re.compile(r"(?i)\.(spacy|jsonl|jsonl\.gz|pubtator)$")


def parse_split(text: str) -> dict[str, float]:
    """Read "0.8,0.1,0.1", "train=0.9,dev=0.1", or one share of two, the larger being train's."""
    shares = {}
    parts = re.split(r"[,/:; ]+", text.strip())
    for position, part in enumerate(parts):
        name, _, value = part.rpartition("=")
        name = name or (_NAMES[position] if position < len(_NAMES) else "")
        try:
            share = float(value.removesuffix("%")) / (100 if value.endswith("%") else 1)
        except ValueError:
            share = math.nan
        shares[name] = share if re.fullmatch(r"\w+", name) and name not in shares else math.nan
    if len(parts) == 1:
        [(name, share)] = shares.items()
        if "=" not in text and share <= 0.5:
            name = "dev"
        shares = {"train": share, "dev": 1 - share} if name == "train" else {"train": 1 - share}
        shares[name] = share
    total = sum(shares.values())
    whole = any(math.isclose(total, scale, rel_tol=0.02) for scale in (1, 100))
    if not whole or min(shares.values()) < 0:
        raise RelshiftError(
            f"`split`: can't read '{text}'. Give shares that add up to 1 or 100, such as "
            "0.8,0.1,0.1 for train, dev and test, or train=90,dev=10."
        )
    return {name: share / total for name, share in shares.items() if share}


class PartWriters(ExitStack):
    """Writes and counts Docs by part. The files appear when the block ends without an error, in
    place of all the parts that the last run wrote."""

    def __init__(self, output: Path, shares: Mapping[str, float] | None, *inputs: Path) -> None:
        """Name and check the file for each part. With no shares, there is one, called "".

        output (Path): "data.jsonl" gives "data-train.jsonl" and so on, and a folder "train.spacy".
        """
        super().__init__()
        match = _CORPUS_SUFFIX.search(output.name)
        self.owner = "" if shares is None else f"the parts of {output.name if match else '.'}"
        if shares is None:
            self.paths = {"": output}
        elif not match and (output.is_file() or (output.suffix and not output.is_dir())):
            raise RelshiftError(
                f"With `split`, {output} must be a folder or end in .spacy or .jsonl."
            )
        else:
            self.paths = {name: _name_part(output, name) for name in shares}
        for path in self.paths.values():
            check_corpus_output(path, *inputs)
        folder = output.parent if match else output
        old = find_owned(folder, self.owner) if shares else []
        self.stale = [path for path in old if path not in self.paths.values()]
        for path in self.stale:
            check_not_input(path, *inputs)
        for path in (_name_part(output, name) for name in _NAMES if shares and name not in shares):
            if path.exists() and find_owner(path) is None:
                warn(f"{path} is not of this split, and may hold some of the same documents.")
        self.counts = CorpusCounts(files=Counter(dict.fromkeys(self.paths.values(), 0)))
        self.writers: dict[str, Callable[[Doc], object]] = {}

    def __enter__(self) -> Self:
        outputs = atomic_outputs([*self.paths.values(), *self.stale], owner=self.owner)
        self.staged = dict(zip(self.paths, self.enter_context(outputs), strict=False))
        return self

    def add(self, doc: Doc, part: str) -> None:
        if part not in self.writers:
            writer = corpus_writer(self.staged[part], attrs=RECORD_ATTRS)
            self.writers[part] = self.enter_context(writer)
        self.writers[part](doc)
        self.counts.add(doc, self.paths[part])


def _name_part(output: Path, name: str) -> Path:
    match = _CORPUS_SUFFIX.search(output.name)
    return sibling_folder(output, name + (match.group() if match else ".spacy"))


def sibling_folder(output: Path, name: str) -> Path:
    """Name a folder that belongs with a corpus, as its parts are named."""
    if match := _CORPUS_SUFFIX.search(output.name):
        return output.with_name(f"{output.name[: match.start()]}-{name}")
    return output / name


def document_key(record: Record) -> str:
    """Name the document that a record comes from. A text that names none is its own."""
    for field in _DOCUMENT_FIELDS:
        if record.meta.get(field) is not None:
            return f"document {record.meta[field]}"
    return f"text {record.text}"


def name_documents(records: Sequence[Record], field: str) -> None:
    """Take each record's document from a field of its metadata, in place."""
    fields = {name for record in records for name in record.meta}
    if field not in fields:
        choices = suggest(field, sorted(fields)) if fields else "The input has no metadata."
        raise RelshiftError(f"`split_by`: no record's metadata has '{field}'. {choices}")
    for record in records:
        if field in record.meta:
            record.meta["document"] = record.meta[field]


def assign_parts(records: Sequence[Record], shares: Mapping[str, float], seed: int) -> list[str]:
    """Choose each record's part. Those that share a document, an id or a text get the same."""
    groups = DisjointSet()
    for record in records:
        groups.add(document := document_key(record))
        for key in (f"text {record.text}", *([] if record.id is None else [f"id {record.id}"])):
            groups.add(key)
            groups.merge(document, key)
    roots = [groups[document_key(record)] for record in records]
    sizes = Counter(roots)
    if len(sizes) < len(shares):
        raise RelshiftError(
            f"`split`: {len(sizes)} document(s) can't fill {len(shares)} parts. "
            "Give more text or fewer parts."
        )
    order = list(sizes)
    random.Random(seed).shuffle(order)
    filled = dict.fromkeys(shares, 0)
    parts = {}
    for root in order:
        parts[root] = min(shares, key=lambda name: filled[name] / shares[name])
        filled[parts[root]] += sizes[root]
    return [parts[root] for root in roots]


class StreamSplitter:
    """Chooses parts for input that is too large to hold.

    The first records are divided exactly, so that a small input fills every part. The part of any
    other document follows from a hash of its name.
    """

    def __init__(self, first: Sequence[Record], shares: Mapping[str, float], seed: int) -> None:
        self.shares = shares
        self.seed = seed
        self.known = {}
        for record, part in zip(first, assign_parts(first, shares, seed), strict=True):
            self.known[document_key(record)] = self.known[f"text {record.text}"] = part

    def __call__(self, record: Record) -> str:
        key = document_key(record)
        if key in self.known:
            return self.known[key]
        digest = hashlib.sha256(f"{self.seed} {key}".encode()).digest()
        point = int.from_bytes(digest[:7]) / 256**7
        for name, share in self.shares.items():
            point -= share
            if point < 0:
                return name
        return next(iter(self.shares))
