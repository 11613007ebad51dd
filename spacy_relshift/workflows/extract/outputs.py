"""The output formats of `extract`: a batch of Docs to plain data, and that data to a file."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, DocBin

from ...corpus.io.corpora import text_writer
from ...corpus.io.docbin import DocBinWriter
from ...corpus.io.native import record_to_json, to_line
from ...corpus.io.sources import STANDARD
from ...corpus.records import doc_to_record
from ...doc import get_relations
from ...doc.facts import get_facts, with_id
from ...doc.identity import Identities
from ...output.rows import COLUMNS, make_rows, quote, quote_fact, sentence_bounds
from ...output.tables import open_table

FORMATS = ("jsonl", "jsonl.gz", "spacy", "csv", "tsv")


def format_of(path: Path) -> str | None:
    """The format that a file name asks for, if any."""
    return next((name for name in FORMATS if path.name.lower().endswith(f".{name}")), None)


def encode_docs(docs: Sequence[Doc], keep_tokens: Sequence[bool], output_format: str) -> Any:
    """Turn Docs into data that can be pickled and outlives their vocabulary.

    keep_tokens (Sequence[bool]): For each Doc, whether JSONL should fix its tokenisation.
    RETURNS (Any): What the function from `open_writer` takes.
    """
    if output_format == "spacy":
        for doc in docs:
            # A transformer's hidden states are some twenty times the size of all the rest.
            trf_data: Any = ("._.", "trf_data", None, None)
            doc.user_data.pop(trf_data, None)
        return DocBin(store_user_data=True, docs=docs)
    if output_format in ("csv", "tsv"):
        return [row for doc in docs for row in make_rows(doc, doc.user_data["id"])]
    # Encoding now makes half an emoji the fault of its record, and not of the whole file.
    return "".join(map(_make_line, docs, keep_tokens)).encode("utf8")


@contextmanager
def open_writer(path: Path, output_format: str) -> Iterator[Callable[[Any], object]]:
    """Give a function that appends the result of `encode_docs` to a new file."""
    with ExitStack() as stack:
        if path is STANDARD:
            stream = sys.stdout.buffer
            # What a component prints must not get among the data.
            stack.enter_context(redirect_stdout(sys.stderr))
            yield lambda lines: (stream.write(lines), stream.flush())
        elif output_format == "spacy":
            writer = DocBinWriter(path, stack)

            def add(docbin: DocBin) -> None:
                # A DocBin that was pickled by a worker has its user data, but has lost this flag.
                docbin.store_user_data = True
                writer.extend(docbin)

            yield add
            writer.finish()
        elif output_format in ("csv", "tsv"):
            write_row = stack.enter_context(open_table(path, COLUMNS))
            yield lambda rows: [write_row(row) for row in rows]
        else:
            write = stack.enter_context(text_writer(path))
            yield lambda lines: write(lines.decode("utf8"))


def _make_line(doc: Doc, keep_tokens: bool) -> str:
    item = record_to_json(doc_to_record(doc, tokens=keep_tokens))
    if not (item["relations"] or item.get("facts")):
        return to_line(item)
    bounds, identities = sentence_bounds(doc), Identities(doc)
    for fields, relation in zip(item["relations"], get_relations(doc), strict=True):
        fields.update(head_name=relation.head_name, tail_name=relation.tail_name)
        fields["sentence"] = quote(relation, bounds)
    for fields, fact in zip(item.get("facts", ()), get_facts(doc), strict=True):
        if fact.evidence:
            ends = (
                with_id(fact.evidence[0].head, fact.head),
                with_id(fact.evidence[0].tail, fact.tail),
            )
            head, tail = (identities.get_names(end)[0] for end in ends)
            fields.update(score=fact.score, head_name=head, tail_name=tail)
            fields["sentences"] = quote_fact(fact, bounds)
    return to_line(item)
