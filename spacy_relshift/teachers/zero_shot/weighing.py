"""From an entailment model's answers to logits."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Span

from ...doc.names import is_place
from ...pipeline.candidates import Candidates
from ...shift.adjustment import find_mirrors
from ..naming import End
from .questions import Claim

_LIST_WORDS = {",", ";", "and", "or", "the", "&", "as", "well", "then", "later"}
# "{head} died in {tail}." is an event, and "{head} is based in {tail}." a state.
_EVENT = re.compile(r"(?i)(?<! is)(?<! are) (born|\w+ed) (in|at) \{\s*tail")


class Tuning(NamedTuple):
    """The constants of a zero-shot extractor. The defaults are those of format 1.

    temperature (float), offset (float): A logit starts as the answer over one, plus the other.
    near (int), far (int): The distances between which `distance_weight` counts.
    same_name (float), label_weight (float): What it costs that the two names are equal, and that a
        pair is asked about many labels, which makes a yes by chance likelier.
    reverse_weight (float), max_reverse (float): What a surer yes to the reversed pair costs.
    rival_weight (float): And one to another pair with the same head or tail.
    label_rival_weight (float): And one to another label of the same pair.
    list_weight (float): What it costs a directed label that the two are in one list with an "and".
    region_weight (float): And an event, which has one place, that its tail is "Texas" in
        "Austin, Texas".
    found_weight (float): And any claim, that a mention finder found its entity. It finds more
        names than a recogniser does, adjectives among them, and its types are coarse.
    margin (int): The tokens that a premise keeps on each side of its pair.
    multilabel (bool): Whether a pair may have several labels.
    reads_lists (bool): Whether a list's members are as near as the list is, and no rivals.
    skips_pointless (bool): Whether pointless claims are left out.
    type_limits (Sequence): The `Limits` for correcting a recogniser. Empty leaves it as it is.
    screen_limits (Sequence): Below one and above the other, a small model's answer is enough.
    screen_slack (float | None): So it is if it falls this far short of what its claim needs.
    screen_bonus (float | None): What its sure yes to a claim gains, since the large model's are
        firmer. With None, the large one is asked even so.
    """

    temperature: float = 4.0
    offset: float = 1.15
    near: int = 3
    far: int = 30
    distance_weight: float = 0.85
    reverse_weight: float = 3.0
    max_reverse: float = 1.5
    rival_weight: float = 0.25
    same_name: float = 3.0
    label_weight: float = 0.5
    label_rival_weight: float = 0.0
    list_weight: float = 0.0
    region_weight: float = 0.0
    found_weight: float = 0.0
    margin: int = 15
    multilabel: bool = False
    reads_lists: bool = False
    skips_pointless: bool = False
    type_limits: Sequence[float] = ()
    screen_limits: Sequence[float] = ()
    screen_slack: float | None = None
    screen_bonus: float | None = None


# What a new component gets. Set together on the dev sets of CoNLL04, CrossRE and Re-DocRED, and
# `found_weight` and `region_weight` on those of Wikinews and Re-DocRED. The screen's were set on
# those of Wikinews and CoNLL04.
TUNING = Tuning(
    offset=1.1,
    far=60,
    distance_weight=0.68,
    reverse_weight=4.0,
    rival_weight=0.43,
    label_weight=0.44,
    label_rival_weight=0.42,
    list_weight=1.5,
    region_weight=1.25,
    found_weight=0.3,
    multilabel=True,
    reads_lists=True,
    skips_pointless=True,
    type_limits=(2.0, 0.0, 3.0, 10),
    screen_limits=(-3.0, 4.5),
    screen_slack=3.0,
    screen_bonus=1.0,
)


def weigh_claims(
    candidates: Candidates,
    claims: Sequence[Claim],
    ends: Sequence[End],
    rows: ndarray,
    tuning: Tuning,
) -> ndarray:
    """Each claim's logit before it is asked about. An entailment model agrees to what it knows of
    the world, however far apart the names are.

    rows (ndarray): (n_claims,) each claim's candidate.
    """
    pairs, lists = candidates.batch.pairs[rows], _find_lists(candidates, tuning)
    gaps = _measure_gaps(candidates.batch.arguments, lists, pairs).clip(tuning.near, tuning.far)
    logits = tuning.offset - tuning.distance_weight * numpy.log(gaps / tuning.near)
    logits -= tuning.same_name * numpy.array([head.text == tail.text for head, tail, _ in claims])
    logits -= tuning.label_weight * numpy.log(numpy.bincount(rows)[rows])
    logits -= tuning.found_weight * numpy.array([end.is_found for end in ends])[pairs].any(axis=1)
    directed = numpy.array([not claim.description.symmetric for claim in claims])
    joined = [n for n, span in zip(lists, candidates.spans, strict=True) if _follows_and(span)]
    is_listed, in_one = numpy.isin(lists[pairs[:, 1]], joined), numpy.equal(*lists[pairs].T)
    logits -= tuning.list_weight * (directed & in_one & is_listed)
    regions = numpy.array(list(map(_is_region, candidates.spans, [None, *candidates.spans])))
    events = numpy.array([bool(_EVENT.search(claim.description.says[0])) for claim in claims])
    return logits - tuning.region_weight * (events & regions[pairs[:, 1]] & ~is_listed)


def weigh_answers(
    candidates: Candidates,
    claims: Sequence[Claim],
    answers: ndarray,
    rows: ndarray,
    labels: ndarray,
    tuning: Tuning,
) -> ndarray:
    """What the answers add to each claim's logit. An entailment model is too sure, and often can't
    tell a pair from its reverse, or from one that shares an entity.

    rows (ndarray), labels (ndarray): (n_claims,) each claim's candidate, and its label's number.
    """
    pairs, lists = candidates.batch.pairs[rows], _find_lists(candidates, tuning)
    logits = answers / tuning.temperature
    says_one = ~numpy.array([_is_coordinated(head, tail) for head, tail, _ in claims])
    logits -= tuning.label_rival_weight * says_one * (_find_best(answers, rows) - answers)

    heads, tails = (pairs * (labels.max() + 1) + labels[:, None]).T
    mirror = find_mirrors(heads, tails)
    directed = numpy.array([not claim.description.symmetric for claim in claims])
    has_reverse = directed & (mirror != numpy.arange(len(mirror)))
    against = numpy.logaddexp(0, answers[mirror] - answers).clip(max=tuning.max_reverse)
    logits -= tuning.reverse_weight * has_reverse * against
    for ends, others in ((heads, pairs[:, 1]), (tails, pairs[:, 0])):
        of_list = _find_best(answers, ends * len(lists) + lists[others])
        logits -= tuning.rival_weight * (_find_best(answers, ends) - of_list)
    return logits


def _find_best(answers: ndarray, keys: ndarray) -> ndarray:
    """For each answer, the best of those with its key."""
    groups = numpy.unique(keys, return_inverse=True)[1]
    best = numpy.full(len(answers), -numpy.inf)
    numpy.maximum.at(best, groups, answers)
    return best[groups]


def _find_lists(candidates: Candidates, tuning: Tuning) -> ndarray:
    """Number the arguments, alike for those of one type with only commas and "and" between."""
    if not tuning.reads_lists:
        return numpy.arange(len(candidates.spans))
    numbers = [0]
    for (a, a_type), (b, b_type) in pairwise(zip(candidates.spans, candidates.types, strict=True)):
        between = a.doc[a.end : b.start] if a.doc is b.doc and b.start - a.end < 4 else ()
        is_next = a_type == b_type and between and _LIST_WORDS.issuperset(t.lower_ for t in between)
        numbers.append(numbers[-1] + (not is_next))
    return numpy.array(numbers)


def _is_coordinated(head: Span, tail: Span) -> bool:
    """Whether the words between two names say two things, as in "was born and died in"."""
    between = head.doc[min(head.end, tail.end) : max(head.start, tail.start)]
    return len(between) < 10 and any(token.lower_ == "and" for token in between)


def _follows_and(span: Span) -> bool:
    return any(t.lower_ in ("and", "or") for t in span.doc[max(span.start - 2, 0) : span.start])


def _is_region(span: Span, before: Span | None) -> bool:
    if before is None or before.doc is not span.doc or before.end + 1 != span.start:
        return False
    return span.doc[before.end].text == "," and is_place(before.label_) and is_place(span.label_)


def _measure_gaps(places: ndarray, lists: ndarray, pairs: ndarray) -> ndarray:
    """The tokens between each pair's two lists, or between its arguments if they are in one."""
    firsts, lasts = lists.searchsorted(lists), lists.searchsorted(lists, side="right") - 1
    whole = numpy.column_stack([places[firsts, 0], places[lasts, 1]])
    in_one = lists[pairs[:, 0]] == lists[pairs[:, 1]]
    ends = numpy.where(in_one[:, None, None], places[pairs], whole[pairs])
    return ends[:, :, 0].max(axis=1) - ends[:, :, 1].min(axis=1)
