"""`relshift name-clusters`: from named clusters to a training corpus."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...corpus.counts import CorpusCounts
from ...corpus.io.fields import get
from ...corpus.io.jsonstream import read_json
from ...corpus.io.texts import read_text_records
from ...corpus.language import blank_pipeline
from ...corpus.records import Entity, Link, Record, record_to_doc
from ...corpus.splits import PartWriters, assign_parts, parse_split
from ...corpus.tally import Tally
from ...doc import NO_RELATION
from ...errors import RelshiftError, located, warn
from ..discover.folder import CLUSTERS, DOCS, read_summary
from .names import Name, read_names


class _Member(NamedTuple):
    head: Entity
    tail: Entity
    cluster: int
    reversed: bool


def name_clusters(
    folder: Path | str,
    names: Path | str,
    output: Path | str,
    *,
    split: str | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
) -> CorpusCounts:
    """Label the pairs of the named clusters. Other pairs count neither for nor against. The
    arguments are those of `relshift name-clusters`.
    """
    folder, names = Path(folder), Path(names)
    set_aside = read_summary(folder).get("set_aside", ())
    shares = None if split is None else parse_split(split)
    writers = PartWriters(Path(output), shares, names, folder / CLUSTERS, folder / DOCS)
    members, examples = _read_members(folder / CLUSTERS)
    clusters = {member.cluster for group in members.values() for member in group}
    named = read_names(names, clusters, examples, encoding)
    records = list(_label_records(folder, members, named))
    for number in named.keys() & set_aside:
        if (label := named[number].label) != NO_RELATION:
            warn(
                f"Cluster {number} holds the pairs that were set aside, which have nothing in "
                f"common, and all are now '{label}'. Leave it unnamed, or name it {NO_RELATION}."
            )
    if not any(name.label == NO_RELATION for name in named.values()):
        warn(
            f"No cluster is named {NO_RELATION}, so a model will take most pairs to be related. "
            "Give that name to the clusters that hold no relation."
        )

    parts = [""] * len(records) if shares is None else assign_parts(records, shares, seed)
    # The records have their tokens, so the language doesn't matter.
    nlp = blank_pipeline("xx")
    nlp.max_length = max(len(record.text) for record in records)
    with writers:
        for record, part in zip(records, parts, strict=True):
            writers.add(record_to_doc(record, nlp), part)
    return writers.counts


def _read_members(path: Path) -> tuple[dict[int, list[_Member]], dict[str, set[int]]]:
    """RETURNS (tuple): The pairs of each Doc, and the clusters of each example."""
    members, examples = defaultdict(list), defaultdict(set)
    for where, item in read_json(path):
        with located(where):
            head, tail = (
                Entity(get(end, "start", int), get(end, "end", int), get(end, "label", str, ""))
                for end in (get(item, "head", dict), get(item, "tail", dict))
            )
            member = _Member(head, tail, get(item, "cluster", int), bool(item.get("reversed")))
            members[get(item, "doc", int)].append(member)
            if example := get(item, "example", str, ""):
                examples[example].add(member.cluster)
    if not members:
        raise RelshiftError(f"{path} has no pairs. Run `discover` again.")
    return members, examples


def _label_records(
    folder: Path, members: Mapping[int, list[_Member]], names: Mapping[int, Name]
) -> Iterator[Record]:
    n_docs = 0
    for n_docs, record in enumerate(read_text_records(folder / DOCS, Tally()), 1):
        if kept := [member for member in members.get(n_docs - 1, ()) if member.cluster in names]:
            yield _label(record, kept, names)
    if not 0 <= min(members) <= max(members) < n_docs:
        raise RelshiftError(
            f"{folder / DOCS} lacks Docs that {CLUSTERS} has. Run `discover` again."
        )


def _label(record: Record, members: Sequence[_Member], names: Mapping[int, Name]) -> Record:
    places = {entity[:2]: index for index, entity in enumerate(record.entities)}

    def place(entity: Entity) -> int:
        # A custom suggester's spans may not be among the Doc's entities.
        if places.setdefault(entity[:2], len(record.entities)) == len(record.entities):
            record.entities.append(entity)
        return places[entity[:2]]

    record.relations, record.pairs = [], []
    for member in members:
        head, tail = place(member.head), place(member.tail)
        record.pairs.append((head, tail))
        label, direction = names[member.cluster]
        if label != NO_RELATION and not member.reversed:
            if direction != "reverse":
                record.relations.append(Link(head, tail, label))
            if direction != "forward":
                record.relations.append(Link(tail, head, label))
    return record
