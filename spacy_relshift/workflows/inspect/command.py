"""Data checks for one corpus, and the label shift between two."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from spacy.language import Language
from spacy.pipeline import Sentencizer

from ...corpus.annotations import read_labelled
from ...corpus.language import blank_pipeline
from ...doc import NO_RELATION
from ...errors import RelshiftError
from ...pipeline.suggester import PairSuggester
from ...progress import progress
from ...shift.diagnostics import LARGE_DELTA, Shift, measure_shift
from .profile import CorpusProfile, profile_corpus

Verdict = Literal["large", "small", "none", "unclear", "unlabelled"]

_SENTENCIZER = Sentencizer()
SIGNIFICANCE = 0.05
# Where nearly all pairs are negative no δ can reach LARGE_DELTA, however much the relations
# change. So a distance is also large if it is this much of the share of related pairs.
LARGE_RELATIVE_DISTANCE = 0.3


@dataclass(frozen=True)
class Inspection:
    """
    paths (list[Path]): The corpus, then the target if there is one.
    profiles (list[CorpusProfile]): The counts for each.
    labels (list[str]): NO_RELATION, then the labels of both, commonest first.
    suggester (PairSuggester): What found the candidate pairs.
    shift (Shift | None): The comparison with the target, in the order of `labels`.
    """

    paths: list[Path]
    profiles: list[CorpusProfile]
    labels: list[str]
    suggester: PairSuggester
    shift: Shift | None

    @property
    def verdict(self) -> Verdict | None:
        """How much shift there is. "unclear" means that chance could hide a large one."""
        shift = self.shift
        if shift is None:
            return None
        if not all(profile.relations for profile in self.profiles):
            return "unlabelled"
        related = 1 - min(shift.source[0], shift.target[0])
        large_distance = LARGE_RELATIVE_DISTANCE * related
        if shift.p_value < SIGNIFICANCE:
            large = shift.delta.max() > LARGE_DELTA or shift.distance > large_distance
            return "large" if large else "small"
        could_hide = shift.delta_noise.max() > LARGE_DELTA or shift.distance_noise > large_distance
        return "unclear" if could_hide else "none"

    def labels_only_in(self, side: int) -> list[str]:
        """The labels that the corpus (0) or the target (1) has and the other lacks."""
        own, other = self.profiles[side].relations, self.profiles[1 - side].relations
        return [label for label, _ in own.most_common() if label not in other]


def inspect_corpora(
    data: Path,
    target: Path | None = None,
    *,
    lang: str = "en",
    encoding: str = "utf-8",
    suggester: PairSuggester | None = None,
) -> Inspection:
    """Count what a corpus holds, and compare its labels with a target's, as `relshift inspect`
    does. Labels are counted over the suggester's pairs.
    """
    paths = [data] if target is None else [data, target]
    suggester = suggester or PairSuggester()
    nlp = blank_pipeline(lang)
    profiles = [_read_profile(path, nlp, suggester, encoding) for path in paths]
    by_frequency = [label for profile in profiles for label, _ in profile.relations.most_common()]
    labels = list(dict.fromkeys([NO_RELATION, *by_frequency]))
    shift = None
    if target is not None:
        shift = measure_shift(profiles[0].count_labels(labels), profiles[1].count_labels(labels))
    return Inspection(paths, profiles, labels, suggester, shift)


def _read_profile(
    path: Path, nlp: Language, suggester: PairSuggester, encoding: str
) -> CorpusProfile:
    read = read_labelled(path, nlp, encoding=encoding)
    # Text that comes with no boundaries gets a sentencizer's, in training and in use.
    docs = (doc if doc.has_annotation("SENT_START") else _SENTENCIZER(doc) for doc in read)
    profile = profile_corpus(progress(docs, f"Reading {path.name}"), suggester)
    if not profile.n_docs:
        raise RelshiftError(f"{path} holds no documents.")
    if not profile.n_pairs and not profile.entity_types:
        raise RelshiftError(
            f"{path} has no entities, so there are no pairs to count. Give a corpus with "
            "entities and relations; `relshift sample` makes one from plain text."
        )
    if not profile.n_pairs:
        raise RelshiftError(
            f"{path} has no candidate pairs: no two entities are near enough to each other, "
            "or its lists of annotated pairs are empty. Try a larger `sentence_window` or "
            "`max_distance`."
        )
    return profile
