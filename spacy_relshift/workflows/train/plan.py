"""The choices that `train` makes from a corpus."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import numpy
from spacy.tokens import Doc

from ...doc import Relation, pair_offsets
from ...doc.arguments import get_arguments
from ...doc.facts import get_facts, list_names
from ...doc.identity import is_linked
from ...errors import RelshiftError, check_choice, suggest
from ...models.transformer.loading import Checkpoint
from ...models.transformer.sources import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, SMALL_ENCODER
from ...pipeline.pairing.entities import REACH
from ...pipeline.training.data_summary import get_type_pairs
from .data import get_links, measure_familiarity

PRESETS = ("accurate", "fast")

# The config of each preset, by whether the model finds entities too. The ready model's is apart.
_CONFIGS = {
    ("accurate", True): "encoder",
    ("fast", True): "fast",
    ("accurate", False): "transformer",
    ("fast", False): "default",
}
# The steps for a corpus of _WORDS words. They grow with the square root of its size.
_STEPS = {"accurate": 1380, "encoder": 1500, "fast": 1500, "transformer": 750, "default": 1000}
_WORDS = 25_000
_MIN_STEPS = 240
# From the ready model's weights, a small corpus needs only about twelve passes.
_READY_WORDS_PER_STEP = 14
_MIN_READY_STEPS = 90
# A teacher's labels are plentiful and noisy, so a student gets fewer passes.
_STUDENT_STEPS = 0.12
N_EVALUATIONS = 6
_REACH = 0.97
_WINDOWS = range(6)
_DISTANCES = (100, 200, 400)
_SYMMETRIC_SHARE = 0.8
_MULTILABEL_SHARE = 0.05
# A transformer at least this wide is fine-tuned more gently, and needs fewer steps.
_BASE_WIDTH = 768
_BASE_STEPS = 0.7
_FACT_STEPS = {"fast": 0.8, "encoder": 0.4, "accurate": 0.25}
# On text as far from news as SciERC's, the ready model's heads learn more slowly than fresh ones.
_FAMILIAR = 0.35
_REASONS = {
    ENGLISH_ENCODER: "it reads letter case, and learns entities from few examples",
    SMALL_ENCODER: "the model learns no entities, so a small and quick encoder is enough",
    MULTILINGUAL_ENCODER: "the text is not English",
}


@dataclass
class Plan:
    """
    config (str): The name of a shipped config.
    encoder (str | None): The pretrained transformer.
    reason (str): Why that one was chosen, unless the user named it.
    large (bool): Whether it is of base size or more.
    reach (float): The share of the training relations that the suggester's limits let through.
    finds_entities (bool): Whether the model learns entities too.
    facts (bool): Whether the model learns the facts of whole documents.
    has_local_ids (bool): Whether their entities' ids mean nothing outside a Doc.
    declared (list[str]): The symmetric labels that the user named.
    steps_given (bool): Whether the user set the length.
    """

    config: str
    encoder: str | None
    reason: str
    large: bool
    steps: int
    sentence_window: int
    max_distance: int
    reach: float
    type_pairs: list[tuple[str, str]]
    symmetric: list[str]
    multilabel: bool
    finds_entities: bool
    facts: bool
    has_local_ids: bool
    declared: list[str]
    steps_given: bool

    @property
    def is_ready(self) -> bool:
        """Whether training starts from the ready model's weights."""
        return self.config == "accurate"

    def describe(self) -> Iterator[str]:
        yield f"Model: {self.config}.cfg{f' with {self.encoder}' if self.encoder else ''}"
        if self.is_ready:
            yield "Start: the ready model's weights, with each type and label as its nearest there"
        if self.reason:
            yield f"Why that encoder: {self.reason}"
        if self.facts:
            yield "Level: facts of whole documents, between the ids that mentions have"
        yield f"Length: {self.steps:,} steps"
        sentences = (
            f"{self.sentence_window + 1} sentences" if self.sentence_window else "a sentence"
        )
        within = f"{sentences} and " * (not self.facts) + f"{self.max_distance} tokens"
        unit = "facts" if self.facts else "relations"
        yield f"Reach: pairs within {within}, which holds {self.reach:.1%} of the {unit}"
        pairs = [f"{head} -> {tail}" for head, tail in self.type_pairs]
        more = f" and {len(pairs) - 12} more" if len(pairs) > 12 else ""
        yield f"Type pairs: {', '.join(pairs[:12])}{more}"
        yield f"Symmetric labels: {', '.join(self.symmetric) or 'none'}"
        yield f"Multi-label: {'yes' if self.multilabel else 'no'}"


def check_preset(
    preset: str, encoder: str | None, vectors: str | None, steps: int | None = None
) -> str:
    """Refuse what can't be trained, before any data is read. RETURNS (str): The preset's name."""
    preset = check_choice("`preset`", preset, PRESETS)
    if steps is not None and steps < 1:
        raise RelshiftError(f"`steps` must be at least 1, not {steps}.")
    if preset == "fast" and encoder:
        raise RelshiftError("`encoder` names a transformer, which `preset=fast` doesn't have.")
    if preset == "accurate" and vectors:
        raise RelshiftError("Only `preset=fast` reads `vectors`.")
    if preset == "accurate" and not has_transformers():
        raise RelshiftError(
            'The accurate preset needs a transformer: pip install "spacy-relshift[transformers]". '
            "Or give `preset=fast`, which needs no download."
        )
    return preset


def has_transformers() -> bool:
    return find_spec("spacy_transformers") is not None


def make_plan(
    docs: Sequence[Doc],
    preset: str | None,
    *,
    lang: str = "en",
    encoder: str | None = None,
    finds_entities: bool = True,
    one_pair: bool = False,
    symmetric: Collection[str] = (),
    steps: int | None = None,
    is_student: bool = False,
) -> Plan:
    """Choose the settings for gold Docs that have the sentence boundaries of training.

    preset (str | None): None if the user has a config.
    one_pair (bool): Whether they mark only one pair a sentence, which a marker model reads best.
    is_student (bool): Whether the labels are a teacher's.
    """
    facts = any(map(get_facts, docs))
    config = _CONFIGS[preset or "fast", finds_entities or facts]
    reason = ""
    if preset == "accurate" and not encoder:
        english = ENGLISH_ENCODER if config == "encoder" else SMALL_ENCODER
        encoder = english if lang == "en" else MULTILINGUAL_ENCODER
        reason = _REASONS[encoder]
        if lang == "en" and not one_pair:
            if facts or (share := measure_familiarity(docs)) >= _FAMILIAR:
                config, encoder, reason = "accurate", ENGLISH_ENCODER, ""
            else:
                reason += f". The ready model is no start: it knows only {share:.0%} of these names"
    large = encoder is not None and _read_width(encoder) >= _BASE_WIDTH
    steps_given = steps is not None
    steps = steps or _choose_steps(config, sum(map(len, docs)), large, facts, is_student)
    links = list(map(get_links, docs))
    both_ways, multilabel = _read_labels(links, symmetric)
    type_pairs = sorted({pair for found in links for pair in get_type_pairs(found, both_ways)})
    reach = _choose_reach(links, facts)
    # A teacher may give two labels a high score each, which a softmax would have to halve.
    labels = type_pairs, both_ways, multilabel or facts or (is_student and config == "accurate")
    model = config, encoder, reason, large
    names = list_names((span for doc in docs for span in get_arguments(doc)), {})
    are_local = facts and not any(is_linked(kb_id) for *_, kb_id in names)
    level = finds_entities or facts, facts, are_local
    return Plan(*model, steps, *reach, *labels, *level, [*symmetric], steps_given)


def _choose_steps(config: str, n_words: int, large: bool, facts: bool, is_student: bool) -> int:
    steps = _STEPS[config] * math.sqrt(n_words / _WORDS)
    steps *= (_BASE_STEPS if large else 1) * (_FACT_STEPS[config] if facts else 1)
    if config == "accurate":
        steps = min(steps, n_words / _READY_WORDS_PER_STEP) * (_STUDENT_STEPS if is_student else 1)
        steps = max(steps, _MIN_READY_STEPS)
    else:
        steps = max(steps, _MIN_STEPS)
    return N_EVALUATIONS * round(steps / N_EVALUATIONS)


def _read_width(encoder: str) -> int:
    try:
        checkpoint = Checkpoint(encoder)
        with checkpoint.explaining():
            return checkpoint.config.hidden_size
    except RelshiftError as error:
        raise RelshiftError(f"`encoder`: {error} `preset=fast` needs no transformer.") from None


def _choose_reach(links: Sequence[Sequence[Relation]], facts: bool) -> tuple[int, int, float]:
    """The narrowest limits that let nearly as many relations through as the widest do."""
    rows = []
    for relations in filter(None, links):
        sentences = (relations[0].head.doc.to_array("SENT_START") == 1).cumsum()
        for relation in relations:
            first, second = sorted((relation.head, relation.tail), key=lambda span: span.start)
            window = sentences[second.start] - sentences[first.end - 1]
            rows.append((window, second.start - first.end))
    windows, distances = numpy.array(rows).T
    if facts:
        share = float((distances <= REACH["max_distance"]).mean())
        return REACH["sentence_window"], REACH["max_distance"], share
    reach = {
        (window, distance): float(((windows <= window) & (distances <= distance)).mean())
        for distance in _DISTANCES
        for window in _WINDOWS
    }
    return next((*k, share) for k, share in reach.items() if share >= _REACH * max(reach.values()))


def _read_labels(
    links: Sequence[Sequence[Relation]], declared: Collection[str]
) -> tuple[list[str], bool]:
    """RETURNS (tuple[list[str], bool]): The symmetric labels, and whether pairs have several."""
    totals: Counter[str] = Counter()
    mirrored: Counter[str] = Counter()
    n_labels: list[int] = []
    for relations in links:
        found = {(pair_offsets(r.head, r.tail), r.label) for r in relations}
        totals.update(r.label for r in relations)
        mirrored.update(
            r.label for r in relations if (pair_offsets(r.tail, r.head), r.label) in found
        )
        n_labels += Counter(place for place, _ in found).values()
    for label in sorted(set(declared) - set(totals)):
        raise RelshiftError(f"`symmetric`: no relation is '{label}'. {suggest(label, totals)}")
    both_ways = {label for label, n in mirrored.items() if n >= _SYMMETRIC_SHARE * totals[label]}
    several = sum(n > 1 for n in n_labels) / len(n_labels)
    return sorted({*declared, *both_ways}), several >= _MULTILABEL_SHARE
