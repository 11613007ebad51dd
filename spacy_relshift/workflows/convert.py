"""`relshift convert`: annotation files to a corpus."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..corpus.annotations import read_annotations
from ..corpus.counts import CorpusCounts
from ..corpus.formats.base import Context
from ..corpus.formats.detection import get_format
from ..corpus.language import blank_pipeline
from ..corpus.records import record_to_doc
from ..corpus.repair.labels import LabelRules
from ..corpus.repair.merging import POLICIES
from ..corpus.splits import PartWriters, assign_parts, name_documents, parse_split
from ..corpus.tally import Tally
from ..errors import check_choice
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
    annotators: str = "half",
    strict: bool = False,
) -> Conversion:
    """Convert annotations to a corpus. The options are those of `relshift convert`."""
    source = Path(source)
    pairs = check_choice("`pairs`", pairs, ("auto", "all", "listed"))
    offsets = check_choice("`offsets`", offsets, ("auto", "chars", "utf-16"))
    annotators = check_choice("`annotators`", annotators, POLICIES)
    shares = None if split is None else parse_split(split)
    writers = PartWriters(Path(output), shares, source)
    nlp = blank_pipeline(lang)
    kind = None if format is None else get_format(format)
    rules = LabelRules(negative_labels, rename or {}, drop, reverse)
    context = Context(nlp, encoding, columns or {}, kind, rules, pairs, offsets, annotators, strict)
    records = read_annotations(source, context)
    if split_by is not None:
        name_documents(records, split_by)
    parts = [""] * len(records) if shares is None else assign_parts(records, shares, seed)
    with writers:
        for record, part in zip(progress(records, "Writing"), parts, strict=True):
            writers.add(record_to_doc(record, nlp, context.tally), part)
    return Conversion(context.formats, context.negatives, writers.counts, context.tally)
