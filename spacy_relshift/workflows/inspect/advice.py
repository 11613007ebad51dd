"""What an inspection means, in words."""

from collections.abc import Iterator, Sequence

from .command import Inspection
from .profile import CorpusProfile

SIDES = ("source", "target")
FEW_EXAMPLES = 10

_HEADLINES = {
    "large": "Label shift: large. Calibrate the model.",
    "small": "Label shift: real, but small.",
    "none": "Label shift: none beyond sampling noise.",
    "unclear": "Label shift: none found, but there is too little data to rule it out.",
    "unlabelled": "Label shift: can't be measured without relations on both sides.",
}
_CALIBRATE = "`relshift calibrate MODEL SAMPLE OUTPUT`"


def recommend(inspection: Inspection) -> tuple[str, list[str]] | None:
    """For two corpora, a headline and what to do."""
    verdict = inspection.verdict
    return None if verdict is None else (_HEADLINES[verdict], list(_advise(inspection)))


def find_problems(inspection: Inspection) -> list[str]:
    """RETURNS (list[str]): What in the data would hold a model back or flatter its scores."""
    profiles = inspection.profiles
    problems: list[str] = []
    for side, profile in zip(SIDES, profiles, strict=False):
        subject = f"The {side}" if len(profiles) > 1 else "The corpus"
        problems += _check_corpus(profile, subject, is_training=side == "source")
    if len(profiles) > 1:
        problems += _check_target(inspection)
    return problems


def format_ratio(part: int, whole: int) -> str:
    """RETURNS (str): A percentage that is 0.0% only for none, and 100.0% only for all."""
    if not whole:
        return "-"
    return f"{min(max(part / whole, 0.001), 0.999) if 0 < part < whole else part / whole:.1%}"


def _advise(inspection: Inspection) -> Iterator[str]:
    shift, verdict = inspection.shift, inspection.verdict
    assert shift is not None
    if verdict == "unlabelled":
        yield (
            "If the target is unlabelled, `relshift sample` draws sentences to label, and "
            "`relshift calibrate --method em` needs no labels but can't see a shift that lies in "
            "the labelling. If its pairs really are all negative, label more text."
        )
        return
    p_value = "p < 0.001" if shift.p_value < 0.001 else f"p = {shift.p_value:.3f}"
    yield (
        f"The distributions are {shift.distance:.3f} apart in total variation, where chance gives "
        f"up to {shift.distance_noise:.3f} ({p_value})."
    )
    source, target = shift.source[0], shift.target[0]
    if verdict in ("large", "small") and shift.delta[0] > shift.delta_noise[0]:
        effect = "too many" if target > source else "too few"
        yield (
            f"{source:.1%} of the source's pairs are negative, and {target:.1%} of the target's. "
            f"A model trained on the source is likely to find {effect} relations in the target."
        )
        if target < source:
            yield "The two threshold methods only remove relations, so they can't correct that."
    if verdict == "large":
        yield f"Run {_CALIBRATE} on correctly labelled target text that you don't also test on."
    elif verdict == "small":
        yield f"Expect little gain. {_CALIBRATE} estimates it, and is cheap to try."
    elif verdict == "unclear":
        yield (
            "Label more text on the smaller side: four times the documents halve the noise. "
            f"Meanwhile, {_CALIBRATE} is made for small samples."
        )
    else:
        yield "Adjusting the priors is unlikely to help."


def _check_corpus(profile: CorpusProfile, subject: str, *, is_training: bool) -> Iterator[str]:
    if not profile.relations:
        yield f"{subject} has no relations."
    elif not profile.negative_gaps:
        yield f"{subject} has no negative pairs, so it says nothing of when there is no relation."
    if profile.misses:
        reasons = [f"{n:,} {miss.value}" for miss, n in profile.misses.most_common()]
        reach = format_ratio(profile.reached.total(), profile.relations.total())
        yield (
            f"{subject} has {_count(profile.misses.total(), 'relation')} that no candidate pair "
            f"reaches, which caps recall at {reach}: {'; '.join(reasons)}."
        )
    rare = [label for label, n in profile.relations.most_common() if n < FEW_EXAMPLES]
    if rare and is_training:
        yield f"{subject} has fewer than {FEW_EXAMPLES} examples of {_list(rare)}."
    if profile.n_multilabel and is_training:
        share = profile.n_multilabel / profile.related_type_pairs.total()
        yield (
            f"{subject} has several labels on {_count(profile.n_multilabel, 'pair')}, {share:.1%} "
            "of the related ones. Only the multilabel config predicts more than one."
        )
    if repeats := profile.n_docs - len(profile.texts):
        yield f"{subject} has {_count(repeats, 'document')} whose text repeats an earlier one."


def _check_target(inspection: Inspection) -> Iterator[str]:
    source, target = inspection.profiles
    if source.relations and target.relations:
        if unseen := inspection.labels_only_in(1):
            share = sum(target.relations[label] for label in unseen) / target.relations.total()
            yield (
                f"Only the target has {_list(unseen)}: {share:.1%} of its relations. No adjustment "
                "recovers a label that training lacks. Add examples, or fix the spelling."
            )
        if absent := inspection.labels_only_in(0):
            yield (
                f"Only the source has {_list(absent)}. A small target can miss rare labels by "
                "chance, which calibrate's default method allows for."
            )
    if types := [name for name in target.entity_types if name not in source.entity_types]:
        yield (
            f"The target has entity types that the source lacks: {_list(types)}. "
            "Translate them with the extractor's entity_map."
        )
    if shared := sum(n for text, n in target.texts.items() if text in source.texts):
        yield (
            f"The target has {_count(shared, 'document')} whose text is also in the source, "
            "which flatters any score on it."
        )


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def _list(names: Sequence[str], limit: int = 8) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(f"'{name}'" for name in names[:limit]) + more
