"""Labelling text with a teacher, and keeping its labels for the next run."""

import json
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from ...corpus.io.native import record_from_json, record_to_json, to_line
from ...corpus.records import Record, doc_to_record, record_to_doc
from ...doc import get_relations, pair_offsets, set_relations
from ...doc.arguments import clear_arguments, get_arguments
from ...doc.blocks import CANDIDATES, Header, get_blocks, scores_facts
from ...doc.reading import read_relations
from ...entities.roles import get_entity_setters
from ...evaluation.matching import get_symmetric_labels
from ...pipeline.adjuster import LabelShiftAdjuster
from ...pipeline.fitting.settings import resolve_settings
from ...progress import progress
from ...shift.adjustment import Adjustment
from ...shift.decisions import decide_blocks
from ...teachers.llm.failures import check_answered, skipping_unanswered
from .store import digest, list_own_code

# A pair that scores less for every label is taught as a plain negative.
_MIN_SCORE = 0.02
# The most that a killed run loses.
_DOCS_AT_ONCE = 64
# The kept labels that are checked, of texts with a relation and again of texts with none.
_N_CHECKED = 8
_MAX_CHANGE = 0.05


class Labelled(NamedTuple):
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


def drop_stale_labels(teacher: Language, records: Sequence[Record], store: Path) -> bool:
    """Code of the user's own may read a file or ask a service, which no digest shows. So ask such
    a teacher about a few texts again, and empty the store if an answer has changed."""
    if not list_own_code(teacher):
        return False
    wanted = {_key(record): record for record in records}
    kept = [(wanted[key], answer) for key, answer in _read_store(store) if key in wanted]
    checked = []
    for has_relations in (True, False):
        alike = [item for item in kept if bool(item[1].decided) == has_relations]
        checked += random.Random(0).sample(alike, min(_N_CHECKED, len(alike)))
    with skipping_unanswered(teacher):
        again = dict(_teach(teacher, [record for record, _ in checked]))
    if is_stale := not all(_agree(checked[place][1], new) for place, new in again.items()):
        store.unlink()
    return is_stale


def label_texts(
    teacher: Language, records: Sequence[Record], store: Path
) -> tuple[list[Labelled], int]:
    """Label the texts that the store lacks, adding them to it as they are done.

    RETURNS (tuple[list[Labelled], int]): One for each distinct text that the teacher answered,
        and how many were stored.
    """
    wanted = {_key(record): record for record in records}
    answers = {key: answer for key, answer in _read_store(store) if key in wanted}
    n_stored = len(answers)
    todo = [key for key in wanted if key not in answers]
    store.parent.mkdir(parents=True, exist_ok=True)
    with skipping_unanswered(teacher) as failed:
        for keys in minibatch(progress(todo, "Labelling"), _DOCS_AT_ONCE):
            new = {keys[i]: one for i, one in _teach(teacher, [wanted[key] for key in keys])}
            lines = [
                to_line({"key": key, **answer._asdict(), "record": record_to_json(answer.record)})
                for key, answer in new.items()
            ]
            with store.open("a", encoding="utf8") as file:
                # A kill may have cut the last line short.
                file.write("".join(["\n", *lines]))
            answers.update(new)
            check_answered(failed, len(answers))
    for key, answer in answers.items():
        answer.record.id, answer.record.meta = wanted[key].id, wanted[key].meta
    return [answers[key] for key in wanted if key in answers], n_stored


def time_pipeline(nlp: Language, docs: list[Doc]) -> tuple[dict[int, Doc], float]:
    """Run a pipeline, keeping the entities of the Docs that have some.

    RETURNS (tuple[dict[int, Doc], float]): The Docs that came out by their places, and the seconds.
    """
    start = time.perf_counter()
    done: dict[int, Doc] = {}
    given = [bool(get_arguments(doc)) for doc in docs]
    for has_entities, disabled in ((True, get_entity_setters(nlp)), (False, [])):
        places = [place for place, own in enumerate(given) if own == has_entities]
        todo = ((docs[i] if has_entities else clear_arguments(docs[i]), i) for i in places)
        done.update((i, doc) for doc, i in nlp.pipe(todo, as_tuples=True, disable=disabled))
    return done, time.perf_counter() - start


def start_doc(record: Record, nlp: Language) -> Doc:
    """A record's Doc with no relations, for a pipeline to label."""
    doc = record_to_doc(replace(record, relations=[], facts=None), nlp)
    set_relations(doc, None)
    return doc


def _teach(teacher: Language, records: list[Record]) -> Iterator[tuple[int, Labelled]]:
    docs, seconds = time_pipeline(teacher, [start_doc(record, teacher) for record in records])
    for place, doc in docs.items():
        relations = get_relations(doc)
        decided = {(pair_offsets(r.head, r.tail), r.label) for r in relations}
        set_relations(doc, [*_find_near_misses(teacher, doc), *map(_as_soft, relations)])
        found = [(pair_offsets(r.head, r.tail), r.label) for r in get_relations(doc)]
        yield (
            place,
            Labelled(
                doc_to_record(doc),
                [index for index, key in enumerate(found) if key in decided],
                seconds * len(doc) / sum(map(len, docs.values())),
                sorted(get_symmetric_labels(doc)),
            ),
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


def _read_store(path: Path) -> Iterator[tuple[str, Labelled]]:
    if path.exists():
        with path.open("rb") as file:
            for line in file:
                with suppress(ValueError):
                    fields = json.loads(line)
                    key, record = fields.pop("key"), record_from_json(fields.pop("record"))
                    yield key, Labelled(record, **fields)


def _key(record: Record) -> str:
    return digest([record.text, record.entities, record.pairs, record.sents])


def _agree(old: Labelled, new: Labelled) -> bool:
    """Scores may differ by the rounding that another batch brings."""
    before, after = (
        {link[:3]: link.score or 1.0 for link in x.record.relations} for x in (old, new)
    )
    changes = (abs(before.get(key, 0.0) - after.get(key, 0.0)) for key in {*before, *after})
    same_entities = old.record.entities == new.record.entities
    return same_entities and max(changes, default=0.0) < _MAX_CHANGE
