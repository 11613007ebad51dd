"""Fitting a teacher to annotations, so that its labels follow them."""

import random
from collections.abc import Callable, Iterable
from copy import deepcopy

from spacy.language import Language
from spacy.tokens import Doc

from ...assembly.adapting import adapt_entities
from ...assembly.pipelines import choose_entities
from ...entities.adapter import CALIBRATED
from ...entities.roles import get_extractor, get_extractors
from ...pipeline.adjuster import LabelShiftAdjuster
from ...teachers.base import SchemaExtractor
from ..calibrate import fit_sample, is_chosen
from ..train.data import get_links
from .store import digest

# The teacher reads up to this much of the annotations, some 200 sentences, two or three times.
_MAX_WORDS = 5000
# A trained teacher that scores more has probably seen them.
_TOO_GOOD = 0.9


def fit_teacher(
    teacher: Language, docs: list[Doc], tell: Callable[[str], object]
) -> tuple[Language, str]:
    """RETURNS (tuple[Language, str]): A fitted copy and a digest of what was fitted. If there is
    nothing to gain, the teacher itself and ""."""
    if not docs:
        return teacher, ""
    fitted, lines = _fit_copy(teacher, _draw(docs))
    if fitted is None:
        tell(f"The teacher is not fitted to `labelled`. {lines[0]}")
        return teacher, ""
    for line in lines:
        tell(line)
    kept = (p for n, p in fitted.pipeline if n == CALIBRATED or isinstance(p, LabelShiftAdjuster))
    refit = getattr(get_extractor(fitted), "cfg", {}).get("refit")
    return fitted, digest([refit, *(pipe.to_bytes().hex() for pipe in kept)])  # type: ignore[attr-defined]


def take_first(docs: Iterable[Doc], n_words: int) -> list[Doc]:
    """The fewest that have so many words, or all."""
    taken = []
    for doc in docs:
        taken.append(doc)
        if (n_words := n_words - len(doc)) <= 0:
            break
    return taken


def _draw(docs: list[Doc]) -> list[Doc]:
    if sum(map(len, docs)) <= _MAX_WORDS:
        return docs
    return take_first(random.Random(0).sample(docs, len(docs)), _MAX_WORDS)


def _fit_copy(teacher: Language, docs: list[Doc]) -> tuple[Language | None, list[str]]:
    """RETURNS (tuple): The copy and what it learned, or None and why there is nothing to gain."""
    if not get_extractors(teacher):
        return None, ["It stores no scores of candidates."]
    extractor = get_extractor(teacher)
    labels = {relation.label for doc in docs for relation in get_links(doc)}
    if labels.isdisjoint(getattr(extractor, "labels", labels)):
        return None, ["They have no label in common."]
    is_calibrated = any(isinstance(p, LabelShiftAdjuster) and p.report for _, p in teacher.pipeline)
    if is_calibrated and CALIBRATED in teacher.pipe_names:
        return None, ["It has been calibrated already."]
    nlp = deepcopy(teacher)
    heading = f"Fitted the teacher to {len(docs):,} labelled docs"
    # Its own calibration stands, and sentences that were chosen say nothing of the label shares.
    if is_calibrated or any(map(is_chosen, docs)):
        if (adapted := adapt_entities(nlp, docs)).adapter is None:
            return None, ["It is calibrated already, or they are not a random sample."]
        return nlp, [f"{heading}, in its entities only", *adapted.lines]
    adjuster, adapted, _ = fit_sample(nlp, docs, choose_entities(nlp, None))
    f1, gain, interval = (adjuster.report[key] for key in ("expected_f1", "gain", "interval"))
    if isinstance(extractor, SchemaExtractor):
        helps = adapted.adapter is not None or bool(gain)
    else:
        # Its scores on what it was trained on would lead a fit astray.
        helps = bool(gain) and interval[0] > 0 and f1 - gain < _TOO_GOOD
    if not helps:
        return None, ["That would gain nothing."]
    expected = f", for an expected gain of {100 * gain:+.1f} F1" if gain is not None else ""
    return nlp, [heading + expected, *adapted.lines]
