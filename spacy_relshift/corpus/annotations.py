"""Annotations in any format, as repaired records or as Docs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import RelshiftError, warn
from ..progress import progress
from .formats.base import Context, Format
from .formats.detection import find_inputs
from .formats.docbin import is_from_tutorial
from .formats.inception import describe_versions
from .io.archives import unpacking
from .io.corpora import CORPUS_SUFFIXES, read_corpus
from .io.sources import JSON_SUFFIXES, content_suffix, list_files
from .language import note_unspaced_text
from .records import Record, check_record, doc_to_record, record_to_doc
from .repair.labels import relabel, resolve_directions
from .repair.merging import merge_annotators, merge_repeats, merge_runs
from .repair.offsets import check_names, compose_accents, fit_offsets, shorten_line_ends
from .repair.reviews import check_answer, is_reviewed
from .tally import Tally

_CONVERT_OPTION = re.compile("`(format|columns|offsets|negative_labels|pairs)[`=]")


def read_annotations(source: Path, context: Context) -> list[Record]:
    """Read a file, a folder or a zip file."""
    tally = context.tally
    with unpacking(source, tally) as unpacked:
        inputs = find_inputs(unpacked, context)
        found = {}
        for file, kind in inputs:
            try:
                found[file] = _read(file, kind, context)
            except RelshiftError as error:
                if len(inputs) == 1:
                    raise
                context.reject(error)
        if (n_faults := len(tally.faults)) > context.n_read:
            more = f" Most records can't be read: {n_faults:,} of {n_faults + context.n_read:,}."
            raise RelshiftError(tally.faults[0] + more * (n_faults > 1))
        records = _join_copies(found, dict(inputs), context.annotators, tally)
    if not any(record.entities for record in records):
        raise RelshiftError(
            " ".join([f"{source} has no entities, so there is nothing to relate.", *tally.lines()])
            + " Check `format`, or export the annotations with their entities."
        )
    answers: dict[str, Record] = {}
    for record in (record for record in records if is_reviewed(record.meta)):
        check_answer(record, answers)
    if context.pairs != "auto":
        for record in records:
            listed = [link[:2] for link in record.relations]
            record.pairs = None if context.pairs == "all" else record.pairs or listed
    context.formats.update(kind.name for _, kind in inputs)
    context.negatives = relabel(records, context.rules, tally)
    note_unspaced_text(records, context.nlp, tally)
    return records


def convert_docs(path: Path, nlp: Language, *, encoding: str = "utf-8") -> Iterator[Doc]:
    """Read what `relshift convert` would write with no options. Its repairs become warnings. Of a
    folder that holds corpora, as of one that it wrote, only those are read."""
    context = Context(nlp, encoding)
    try:
        for source in _find_corpora(path, context) or [path]:
            for record in read_annotations(source, context):
                yield record_to_doc(record, nlp, context.tally)
    except RelshiftError as error:
        hint = " Run `relshift convert` first, which has that option."
        raise RelshiftError(f"{error}{hint * bool(_CONVERT_OPTION.search(str(error)))}") from None
    for line in context.tally.lines():
        warn(line)


def read_labelled(path: Path | str, nlp: Language, *, encoding: str = "utf-8") -> Iterator[Doc]:
    """Stream a corpus as it is, and convert annotations in any other format."""
    path = Path(path)
    if not _is_corpus(path, Context(nlp, encoding)):
        return convert_docs(path, nlp, encoding=encoding)
    return _check_answers(read_corpus(path, nlp, require_relations=True, encoding=encoding))


def _check_answers(docs: Iterator[Doc]) -> Iterator[Doc]:
    answers: dict[str, Record] = {}
    for doc in docs:
        if is_reviewed(doc.user_data.get("meta")):
            check_answer(doc_to_record(doc, tokens=False), answers)
        yield doc


def _find_corpora(path: Path, context: Context) -> list[Path]:
    if not path.is_dir() or not _is_corpus(path, context):
        return []
    # `supervise` saves a pipeline beside its corpus, and that may hold a file of patterns.
    pipelines = [config.parent for config in path.rglob("config.cfg") if config.parent != path]
    files = list_files(path, CORPUS_SUFFIXES)
    return [file for file in files if not any(map(file.is_relative_to, pipelines))]


def _is_corpus(path: Path, context: Context) -> bool:
    """Whether the first .spacy or .jsonl file is in our own format, and none is a tool's export."""
    suffixes = CORPUS_SUFFIXES if path.is_dir() else (".spacy", *JSON_SUFFIXES)
    files = [file for file in list_files(path) if content_suffix(file) in suffixes]
    kinds = {}
    for file in files:
        with suppress(RelshiftError):
            kinds[file] = find_inputs(file, context)[0][1]
    if not files or any(kind.annotators for kind in kinds.values()):
        return False
    name = kinds[files[0]].name if files[0] in kinds else "native"
    return not is_from_tutorial(files[0]) if name == "spacy" else name == "native"


def _join_copies(
    found: dict[Path, list[Record]], kinds: dict[Path, Format], policy: str, tally: Tally
) -> list[Record]:
    """Of the records from annotation tools, keep one for each text that someone has annotated."""
    describe_versions(
        {file: r for file in found if kinds[file].name in ("webanno", "uima") for r in found[file]}
    )
    has_export = any(kind.annotators for kind in kinds.values())
    copies = []
    for file, records in found.items():
        # The file of someone who annotated nothing doesn't show which tool it is from.
        is_blank = kinds[file].name == "native" and not any(r.entities for r in records)
        if kinds[file].annotators or (has_export and is_blank):
            copies += records
    dropped = set(map(id, copies)) - set(map(id, merge_annotators(copies, policy, tally)))
    return [record for records in found.values() for record in records if id(record) not in dropped]


def _read(path: Path, kind: Format, context: Context) -> list[Record]:
    found = list(progress(kind.read(path, context), f"Reading {path.name}", unit="records"))
    if kind.offsets:
        fit_offsets(found, context.tally, units=context.offsets, likely=kind.offsets)
    records = []
    for record in found:
        with context.reading(record.where):
            check_record(record, context.nlp.max_length, has_offsets=bool(kind.offsets))
            check_names(record)
            compose_accents(record, context.tally)
            if kind.raw_line_ends:
                shorten_line_ends(record)
            records.append(record)
    context.n_read += len(records)
    if kind.one_pair_each or kind.name == "semeval":
        resolve_directions(records)
    if kind.one_pair_each:
        return merge_repeats(records, context.tally)
    return merge_runs(records, context.tally) if kind.name == "native" else records
