"""`relshift distil`: a slow pipeline and unlabelled text to a faster one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ...assembly.pipelines import use_gpu
from ...assembly.sources import open_pipeline
from ...corpus.io.texts import read_text_records
from ...corpus.records import Record
from ...doc import get_relations
from ...doc.arguments import get_arguments
from ...doc.runs import tokenize
from ...entities.roles import get_entity_finders
from ...errors import RelshiftError, warn
from ..train.command import Trainer
from ..train.data import count_docs, get_links, read_docs, split_off_dev
from ..train.fitting import score_pipeline
from ..train.plan import Plan, has_transformers
from .fitting import fit_teacher, take_first
from .store import find_store
from .teacher import Labelled, drop_stale_labels, label_texts, start_doc, time_pipeline

# Labelled Docs are repeated until they are about this share of the words, or this often.
_GOLD_WEIGHT = 0.25, 5
# A student that starts from the ready model passes over its text only about once.
_READY_GOLD_WEIGHT = 0.35, 30
_TIMED_WORDS = 5000
# With fewer texts and fewer words than these, a student can't come near its teacher.
MIN_TEXTS = 100
MIN_WORDS = 10_000
_ENOUGH_WORDS = 20_000
# One that starts from the ready model needs this many times less of each.
_HEAD_START = 10
# A student that agrees less with its teacher is not saved, if so many relations show it.
MIN_AGREEMENT = 0.3
_MIN_TO_JUDGE = 10
_USE_THE_TEACHER = "The teacher can be used as it is, with `relshift extract`."


@dataclass
class Distillation:
    """
    agreement (dict[str, Any]): The student's scores against the teacher, as `evaluate` gives them,
        on texts that it was not trained on.
    teacher_speed (float), student_speed (float): Words a second.
    n_stored (int): The texts whose labels were kept from an earlier run.
    adjuster (Any): The student's `label_shift_adjuster`.
    """

    plan: Plan
    agreement: dict[str, Any]
    teacher_speed: float
    student_speed: float
    n_stored: int
    adjuster: Any


def distil(
    teacher: str | Path | Language,
    texts: str | Path,
    output: str | Path,
    *,
    labelled: str | Path | None = None,
    **options: Any,
) -> Distillation:
    """Train and save a student. The arguments are those of `relshift distil`."""
    use_gpu(options.get("gpu_id", -1))
    opened = open_pipeline(teacher)
    inputs = [texts, labelled, None if isinstance(teacher, Language) else teacher]
    lang = opened.meta["lang"]
    may_be_ready = lang == "en" and has_transformers() and not options.get("vectors")
    preset = options.get("preset") or ("accurate" if may_be_ready else "fast")
    trainer = Trainer(Path(output), inputs, **{**options, "preset": preset, "lang": lang})
    may_be_ready &= trainer.preset == "accurate" and not (trainer.encoder or trainer.own)
    reader, tell, encoding = trainer.reader, trainer.tell, trainer.encoding
    gold = [] if labelled is None else read_docs([Path(labelled)], reader, encoding)[0]
    records = _read_records(texts, opened, encoding, skip={doc.text.strip() for doc in gold})
    every_text = [*(record.text for record in records), *(doc.text for doc in gold)]
    n_words = _count_words(every_text, reader)
    _refuse_too_little(len(every_text), n_words, may_be_ready)

    def check(plan: Plan) -> None:
        # Only the teacher's labels show whether the ready model is a start for this text.
        if problem := _refuse_too_little(len(every_text), n_words, plan.is_ready):
            warn(problem)

    fitted, fit = fit_teacher(opened, gold, tell)
    store = find_store(opened, Path(output).absolute().parent, saved=opened is not teacher, fit=fit)
    tell(f"The teacher's labels are kept in {store}")
    if drop_stale_labels(fitted, records, store):
        tell("The teacher no longer gives the labels that were kept, so it starts afresh")
    answers, n_stored = label_texts(fitted, records, store)
    decided = [answer.to_doc(reader, soft=False) for answer in answers]
    tell(f"The teacher found {count_docs(decided)}; {n_stored:,} docs were already done")
    _check_taught(decided, texts)
    docs, dev_docs = split_off_dev(decided, trainer.seed or 0)
    for problem in _note_other_names(decided, gold):
        warn(problem)
    n_taught, n_gold = (sum(map(len, part)) for part in (docs, gold))
    share, max_repeats = _READY_GOLD_WEIGHT if may_be_ready else _GOLD_WEIGHT
    gold *= min(max(round(n_taught * share / (1 - share) / max(n_gold, 1)), 1), max_repeats)

    labels = {relation.label for doc in (*docs, *gold) for relation in get_links(doc)}
    trainer.symmetric = labels & {label for answer in answers for label in answer.symmetric}
    by_doc = dict(zip(decided, answers, strict=True))
    soft = [by_doc[doc].to_doc(reader, soft=True) for doc in docs]
    nlp, plan = trainer.fit([*soft, *gold], dev_docs, [*docs, *gold], check=check)
    agreement = score_pipeline(nlp, dev_docs or docs, set_threshold=bool(dev_docs))
    # These are scores against the teacher, which would pass for accuracy.
    nlp.meta.pop("performance", None)
    if dev_docs:
        is_unsure = plan.is_ready and sum(len(get_links(doc)) for doc in dev_docs) < _MIN_TO_JUDGE
        _check_agreement(agreement, is_kept=plan.steps_given or is_unsure)
    adjuster = trainer.save(nlp)
    speeds = _find_speed(answers, decided), _measure_speed(nlp, records)
    return Distillation(plan, agreement, *speeds, n_stored, adjuster)


def _read_records(
    path: str | Path, teacher: Language, encoding: str, skip: set[str]
) -> list[Record]:
    found = read_text_records(path, encoding=encoding)
    records = [r for r in found if r.text.strip() and r.text.strip() not in skip]
    if not records:
        raise RelshiftError(f"{path} has no texts{' that are not in `labelled`' * bool(skip)}.")
    if not get_entity_finders(teacher) and not any(record.entities for record in records):
        # A component of the user's own may find entities without saying so.
        first = [start_doc(record, teacher) for record in records[:200]]
        if not any(map(get_arguments, time_pipeline(teacher, first)[0].values())):
            raise RelshiftError(
                f"The teacher finds no entities, and {path} has none. Make the teacher with "
                "`entities_from=en`, or give texts with their entities."
            )
    return records


def _count_words(texts: list[str], reader: Language) -> int:
    """As far as it takes to know that there are enough."""
    return sum(map(len, take_first((tokenize(reader, text) for text in texts), _ENOUGH_WORDS)))


def _refuse_too_little(n_texts: int, n_words: int, is_ready: bool) -> str | None:
    """RETURNS (str | None): A warning, if there is more than the least but not enough."""
    head_start = _HEAD_START if is_ready else 1
    found = f"{n_texts:,} text(s) with {n_words:,} words"
    advice = f"A student needs about {_ENOUGH_WORDS // head_start:,} words. {_USE_THE_TEACHER}"
    if head_start * n_texts < MIN_TEXTS and head_start * n_words < MIN_WORDS:
        raise RelshiftError(f"There is too little text: {found}. {advice}")
    is_enough = head_start * n_words >= _ENOUGH_WORDS
    return None if is_enough else f"There may be too little text: {found}. {advice}"


def _check_agreement(scores: dict[str, Any], *, is_kept: bool) -> None:
    """is_kept (bool): Only warn, as for a user who set `steps` and so asked for this student."""
    if (f1 := scores.get("rel_adjusted_micro_f", 0.0)) < MIN_AGREEMENT:
        message = f"The student agrees with its teacher at only {100 * f1:.1f} F1"
        if not is_kept:
            raise RelshiftError(
                f"{message}, so it is not saved. Run this again with more text: the labels so far "
                f"are kept. {_USE_THE_TEACHER}"
            )
        warn(f"{message}. Give more `steps` or more text.")


def _check_taught(docs: list[Doc], texts: str | Path) -> None:
    if not any(map(get_relations, docs)):
        raise RelshiftError(
            f"The teacher found no relation in {texts}, so there is nothing to learn. Try it on a "
            "few texts with `relshift extract`, and check that its entity types are the texts'."
        )


def _note_other_names(docs: list[Doc], gold: list[Doc]) -> Iterator[str]:
    names: dict[str, Callable[[Doc], set[str]]] = {
        "labels": lambda doc: {relation.label for relation in get_links(doc)},
        "entity types": lambda doc: {span.label_ for span in get_arguments(doc)},
    }
    for kind, get in names.items():
        taught, known = ({name for doc in part for name in get(doc)} for part in (docs, gold))
        if known and known.isdisjoint(taught):
            yield (
                f"The teacher and `labelled` have no {kind} in common: {sorted(taught)} against "
                f"{sorted(known)}. Rename one side's, or each contradicts the other."
            )


def _find_speed(answers: list[Labelled], docs: list[Doc]) -> float:
    return sum(map(len, docs)) / sum(answer.seconds for answer in answers)


def _measure_speed(nlp: Language, records: list[Record]) -> float:
    first = take_first((start_doc(record, nlp) for record in records), _TIMED_WORDS)
    docs, seconds = time_pipeline(nlp, first)
    return sum(map(len, docs.values())) / seconds
