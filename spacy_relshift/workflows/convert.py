"""`relshift convert`: annotation files to a corpus."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..corpus.counts import CorpusCounts
from ..corpus.formats.base import Context, Format
from ..corpus.formats.detection import find_inputs, get_format
from ..corpus.language import blank_pipeline, note_unspaced_text
from ..corpus.records import Record, check_record, record_to_doc
from ..corpus.repair.labels import LabelRules, relabel, resolve_directions
from ..corpus.repair.merging import merge_repeats, merge_runs
from ..corpus.repair.offsets import compose_accents, fit_offsets, shorten_line_ends
from ..corpus.splits import PartWriters, assign_parts, name_documents, parse_split
from ..corpus.tally import Tally
from ..errors import RelshiftError, located, suggest
from ..progress import progress


@dataclass
class Conversion:
    """What `convert` read and wrote.

    formats: The number of files read in each format.
    negative_labels: How often each label that was taken to mean "no relation" occurred.
    """

    formats: Counter[str]
    negative_labels: dict[str, int]
    counts: CorpusCounts
    tally: Tally


def convert(
    source: Path | str,
    output: Path | str,
    *,
    format: str | None = None,
    lang: str = "en",
    split: str | None = None,
    split_by: str | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    negative_labels: Collection[str] = (),
    rename: Mapping[str, str] | None = None,
    drop: Collection[str] = (),
    reverse: Collection[str] = (),
    pairs: str = "auto",
    offsets: str = "auto",
) -> Conversion:
    """Convert annotations to a corpus. The options are those of `relshift convert`.

    source (Path | str): An annotation file, or a folder of them.
    output (Path | str): A `.spacy` or `.jsonl` file. With `split`, it may be a folder.
    RETURNS (Conversion): What was read, repaired, skipped and written.
    """
    source = Path(source)
    _check_choice("`pairs`", pairs, ("auto", "all", "listed"))
    _check_choice("`offsets`", offsets, ("auto", "chars", "utf-16"))
    shares = None if split is None else parse_split(split)
    writers = PartWriters(Path(output), shares, source)
    nlp = blank_pipeline(lang)
    context = Context(nlp.vocab, encoding, columns or {})
    tally = context.tally

    inputs = find_inputs(source, None if format is None else get_format(format), context)
    records = [record for file, kind in inputs for record in _read(file, kind, context, offsets)]
    if not any(record.entities for record in records):
        raise RelshiftError(
            " ".join([f"{source} has no entities, so there is nothing to relate.", *tally.lines()])
            + " Check `format`, or export the annotations with their entities."
        )
    if pairs != "auto":
        for record in records:
            listed = [link[:2] for link in record.relations]
            record.pairs = None if pairs == "all" else record.pairs or listed
    negatives = relabel(records, LabelRules(negative_labels, rename or {}, drop, reverse), tally)
    note_unspaced_text(records, nlp, tally)

    if split_by is not None:
        name_documents(records, split_by)
    parts = [""] * len(records) if shares is None else assign_parts(records, shares, seed)
    with writers:
        for record, part in zip(progress(records, "Writing"), parts, strict=True):
            writers.add(record_to_doc(record, nlp, tally), part)
    return Conversion(Counter(kind.name for _, kind in inputs), negatives, writers.counts, tally)


def _check_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise RelshiftError(f"{option} can't be '{value}'. {suggest(value, choices)}")


def _read(path: Path, kind: Format, context: Context, offsets: str) -> list[Record]:
    records = list(progress(kind.read(path, context), f"Reading {path.name}", unit="records"))
    if kind.offsets:
        fit_offsets(records, context.tally, units=offsets, likely=kind.offsets)
    for record in records:
        with located(record.where):
            check_record(record)
        compose_accents(record, context.tally)
        if kind.raw_line_ends:
            shorten_line_ends(record)
    if kind.one_pair_each or kind.name == "semeval":
        resolve_directions(records)
    if kind.one_pair_each:
        return merge_repeats(records, context.tally)
    return merge_runs(records, context.tally) if kind.name == "native" else records
