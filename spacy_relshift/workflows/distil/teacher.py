"""Labelling text with a teacher, and keeping its labels for the next run."""

import hashlib
import inspect
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch, registry

from ...corpus.io.native import record_from_json, record_to_json, to_line
from ...corpus.records import Record, doc_to_record, record_to_doc
from ...doc import get_relations, pair_offsets, set_relations
from ...doc.arguments import clear_arguments, get_arguments
from ...doc.blocks import CANDIDATES, Header, get_blocks, scores_facts
from ...doc.reading import read_relations
from ...files import STATE, digest_file, digest_files
from ...pipeline.adjuster import LabelShiftAdjuster
from ...pipeline.assembly import get_entity_setters
from ...pipeline.decisions import decide_blocks
from ...pipeline.fitting.settings import resolve_settings
from ...progress import progress
from ...shift.adjustment import Adjustment

FORMAT_VERSION = 1
# A pair that scores less for every label is taught as a plain negative.
_MIN_SCORE = 0.02
# The most that a killed run loses.
_DOCS_AT_ONCE = 64


class Lesson(NamedTuple):
    """What the teacher made of one text.

    record (Record): Its entities, and every pair that it gave a chance, with its scores.
    decided (list[int]): Which of `record.relations` were in `doc._.relations`.
    seconds (float): The time that it took.
    """

    record: Record
    decided: list[int]
    seconds: float
    symmetric: list[str]

    def to_doc(self, nlp: Language, *, soft: bool) -> Doc:
        links = [self.record.relations[index] for index in self.decided]
        return record_to_doc(self.record if soft else replace(self.record, relations=links), nlp)


def find_store(teacher: Language, folder: Path, *, saved: bool) -> Path:
    """The file in a folder for the labels of this teacher: its weights, its settings and the code
    of any component of the user's own.

    saved (bool): Whether the teacher is just as it was loaded from its folder.
    """
    content = digest_files(teacher.path) if saved and teacher.path else None
    parts = [version("spacy-relshift"), content or hashlib.sha256(teacher.to_bytes()).hexdigest()]
    for name, pipe in teacher.pipeline:
        factory = registry.factories.get(teacher.get_pipe_meta(name).factory)
        for code in (factory, pipe if inspect.isfunction(pipe) else type(pipe)):
            if not code.__module__.startswith(("spacy.", "spacy_relshift.")):
                with suppress(TypeError, OSError):
                    parts.append(digest_file(Path(inspect.getfile(code))))
    return folder / STATE / "teachers" / f"{_digest([FORMAT_VERSION, *parts])}.jsonl"


def label_texts(
    teacher: Language, records: Sequence[Record], store: Path
) -> tuple[list[Lesson], int]:
    """Label the texts that the store lacks, adding them to it as they are done.

    RETURNS (tuple[list[Lesson], int]): A Lesson for each distinct text, and how many were stored.
    """
    wanted = {_digest([r.text, r.entities, r.pairs, r.sents]): r for r in records}
    lessons = {key: lesson for key, lesson in _read_store(store) if key in wanted}
    n_stored = len(lessons)
    todo = [key for key in wanted if key not in lessons]
    store.parent.mkdir(parents=True, exist_ok=True)
    for keys in minibatch(progress(todo, "Labelling"), _DOCS_AT_ONCE):
        new = dict(zip(keys, _teach(teacher, [wanted[key] for key in keys]), strict=True))
        lines = [
            to_line({"key": key, **lesson._asdict(), "record": record_to_json(lesson.record)})
            for key, lesson in new.items()
        ]
        with store.open("a", encoding="utf8") as file:
            # A kill may have cut the last line short.
            file.write("".join(["\n", *lines]))
        lessons.update(new)
    for key, record in wanted.items():
        lessons[key].record.id, lessons[key].record.meta = record.id, record.meta
    return [lessons[key] for key in wanted], n_stored


def time_pipeline(nlp: Language, docs: list[Doc]) -> tuple[list[Doc], float]:
    """Run a pipeline, keeping the entities of the Docs that have some.

    RETURNS (tuple[list[Doc], float]): The Docs, and the seconds that they took.
    """
    start, docs = time.perf_counter(), list(docs)
    given = [bool(get_arguments(doc)) for doc in docs]
    for has_entities, disabled in ((True, get_entity_setters(nlp)), (False, [])):
        places = [place for place, own in enumerate(given) if own == has_entities]
        todo = (docs[place] if has_entities else clear_arguments(docs[place]) for place in places)
        for place, doc in zip(places, nlp.pipe(todo, disable=disabled), strict=True):
            docs[place] = doc
    return docs, time.perf_counter() - start


def start_doc(record: Record, nlp: Language) -> Doc:
    """A record's Doc with no relations, for a pipeline to label."""
    doc = record_to_doc(replace(record, relations=[], facts=None), nlp)
    set_relations(doc, None)
    return doc


def _teach(teacher: Language, records: list[Record]) -> Iterator[Lesson]:
    docs, seconds = time_pipeline(teacher, [start_doc(record, teacher) for record in records])
    for doc in docs:
        relations = get_relations(doc)
        decided = {(pair_offsets(r.head, r.tail), r.label) for r in relations}
        set_relations(doc, [*_find_near_misses(teacher, doc), *map(_as_soft, relations)])
        found = [(pair_offsets(r.head, r.tail), r.label) for r in get_relations(doc)]
        models = [block["header"]["model"] for _, block in get_blocks(doc, CANDIDATES)]
        yield Lesson(
            doc_to_record(doc),
            [index for index, key in enumerate(found) if key in decided],
            seconds * len(doc) / sum(map(len, docs)),
            sorted({label for model in models if model for label in model["symmetric"]}),
        )


def _as_soft(relation: Any) -> Any:
    """A score on another scale than a probability's is taught as a plain yes."""
    scores = (relation.score, *(relation.scores or {}).values())
    if all(0 <= score <= 1 for score in scores):
        return relation
    return relation.head, relation.tail, relation.label


def _find_near_misses(teacher: Language, doc: Doc) -> list[Any]:
    """The pairs that fell short of the threshold, with their scores as the adjuster left them. One
    that passed it and that a later component removed is not among them."""
    adjusters = [pipe for _, pipe in teacher.pipeline if isinstance(pipe, LabelShiftAdjuster)]

    def usual(header: Header) -> Adjustment:
        return resolve_settings(adjusters[-1].settings, header) if adjusters else Adjustment()

    def loose(header: Header) -> Adjustment:
        rules = {"min_score": _MIN_SCORE, "max_threshold": None, "entropy_threshold": None}
        return replace(usual(header), **rules)  # type: ignore[arg-type]

    if not (found := get_blocks(doc, CANDIDATES)) or scores_facts(doc):
        return []
    keys, blocks = zip(*found, strict=True)
    passed, near = (
        read_relations(doc, list(zip(keys, decide_blocks(blocks, rule), strict=True)))
        for rule in (usual, loose)
    )
    taken = {pair_offsets(relation.head, relation.tail) for relation in passed}
    return [
        relation for relation in near if pair_offsets(relation.head, relation.tail) not in taken
    ]


def _read_store(path: Path) -> Iterator[tuple[str, Lesson]]:
    if path.exists():
        with path.open("rb") as file:
            for line in file:
                with suppress(ValueError):
                    fields = json.loads(line)
                    key, record = fields.pop("key"), record_from_json(fields.pop("record"))
                    yield key, Lesson(record, **fields)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
