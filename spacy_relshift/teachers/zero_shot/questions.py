"""From pairs and their descriptions to questions, and from the answers to log-odds."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span

from ...doc.identity import UNLINKED, Identities
from ...doc.names import is_anaphor
from ...errors import RelshiftError
from ...models.transformer.entailment import Question
from ..naming import End
from ..schema import SLOT, Description
from .corrections import is_vague_date

MAX_QUESTIONS_PER_DOC = 100_000
# An answer this low is a no, and needs no exception to be asked about.
_NO = -4.0
# An exception holds if it gets a yes that is no further than this below the claim's.
_CLOSE = 1.0
# What a premise calls the other mentions of a name that it asks about.
_STAND_INS = ("X", "Y")
_AT_A_TIME = re.compile(r"(?i)\b(in|on|since|until)\s+\{\s*tail")
_AFTER_AN_OBJECT = {
    "a",
    "an",
    "and",
    "as",
    "at",
    "by",
    "for",
    "from",
    "in",
    "on",
    "the",
    "to",
    "with",
}


class Claim(NamedTuple):
    """That a described relation holds between two spans."""

    head: Span
    tail: Span
    description: Description


def make_claim(description: Description, *ends: End) -> Claim | None:
    """The claim about a head and a tail, each with its types, or None if those don't fit. Both
    orders of a symmetric pair come to the same claim."""
    orders = [ends]
    if description.symmetric:
        orders = [ends, ends[::-1]] if ends[0].span < ends[1].span else [ends[::-1], ends]
    for head, tail in orders:
        if description.fits(head.types, tail.types):
            return Claim(head.span, tail.span, description)
    return None


def is_pointless(claim: Claim) -> bool:
    """Whether a claim joins an entity to itself, or puts an event "in" a date such as "weekly"."""
    if claim.head.kb_id and claim.head.kb_id == claim.tail.kb_id:
        return True
    return is_vague_date(claim.tail) and all(map(_AT_A_TIME.search, claim.description.says))


def judge(
    claims: Sequence[Claim], ask: Callable[..., ndarray], margin: int, needed: ndarray | None = None
) -> ndarray:
    """
    ask (Callable): Answers questions. It is also given what each one needs, if that is known.
    needed (ndarray | None): The answer that each claim needs in order to hold.
    RETURNS (ndarray): For each claim, the log-odds of the best of its sentences, or a no if one of
        its exceptions follows as surely.
    """
    if not claims:
        return numpy.zeros(0)
    sizes: Counter[Doc] = Counter()
    for claim in claims:
        sizes[claim.head.doc] += len(claim.description.says)
    if (most := max(sizes.values())) > MAX_QUESTIONS_PER_DOC:
        raise RelshiftError(
            f"A Doc would take {most:,} questions, and the limit is {MAX_QUESTIONS_PER_DOC:,}. "
            "Split the text, or give the relations head and tail types."
        )
    counts = numpy.array([len(claim.description.says) for claim in claims])
    questions = [question for claim in claims for question in make_questions(claim, margin)]
    answers = ask(questions) if needed is None else ask(questions, needed.repeat(counts))
    answers = numpy.maximum.reduceat(answers, counts.cumsum() - counts)
    rows = [
        row for row, claim in enumerate(claims) if claim.description.unless and answers[row] > _NO
    ]
    exceptions = [
        Claim(head, tail, entry._replace(says=list(entry.unless), unless=()))
        for head, tail, entry in (claims[row] for row in rows)
    ]
    against = judge(exceptions, ask, margin)
    holds = against > numpy.maximum(answers[rows] - _CLOSE, 0)
    answers[rows] = numpy.where(holds, _NO - against, answers[rows])
    return answers


def make_questions(claim: Claim, margin: int) -> list[Question]:
    head, tail = claim[:2]
    names = {"head": _name(head), "tail": _name(tail)}
    if names["head"] == names["tail"]:
        names["tail" if head < tail else "head"] += " (2)"
    premise = _write_premise(head, tail, names, margin)
    return [
        Question(premise, SLOT.sub(lambda slot: names[slot[1].lower()], sentence))
        for sentence in claim.description.says
    ]


def _write_premise(head: Span, tail: Span, names: dict[str, str], margin: int) -> str:
    """The text round a pair, in which each of the two names stands only for the pair's mention."""
    doc = head.doc
    first, last = min(head.start, tail.start), max(head.end, tail.end)
    start, end = first, last
    while start > max(first - margin, 0) and not doc[start].is_sent_start:
        start -= 1
    while end < min(last + margin, len(doc)) and not doc[end].is_sent_start:
        end += 1
    words = [token.text for token in doc[start:end]]
    parts = [token.text_with_ws for token in doc[start:end]]
    taken = {i - start for span in (head, tail) for i in range(span.start, span.end)}

    def write(place: int, length: int, text: str) -> None:
        space = doc[start + place + length - 1].whitespace_
        parts[place : place + length] = [text + space, *[""] * (length - 1)]

    ends = sorted({"head": head, "tail": tail}.items(), key=lambda end: (-len(end[1]), end[1]))
    for (slot, span), stand_in in zip(ends, _STAND_INS, strict=True):
        name = [token.text for token in span]
        if names[slot] != _squeeze(span.text):
            write(span.start - start, len(span), names[slot] + "'s" * _is_possessive(span))
        for place in range(0 if is_anaphor(span) else len(words) - len(name) + 1):
            covered = range(place, place + len(name))
            if words[place : place + len(name)] == name and taken.isdisjoint(covered):
                taken.update(covered)
                write(place, len(name), stand_in)
    return _squeeze("".join(parts))


def _name(mention: Span) -> str:
    """An entailment model is asked about the entity that a pronoun stands for."""
    if not is_anaphor(mention):
        return _squeeze(mention.text)
    if mention.kb_id_.startswith(UNLINKED):
        return mention.kb_id_.removeprefix(UNLINKED)
    return Identities(mention.doc).get_names(mention)[0]


def _is_possessive(mention: Span) -> bool:
    """The word "her" is one unless a function word follows, as in "hired her in May"."""
    word, following = mention.text.lower(), mention.doc[mention.end : mention.end + 1]
    is_object = not following or following[0].is_punct or following[0].lower_ in _AFTER_AN_OBJECT
    return is_anaphor(mention) and (word in ("his", "its") or (word == "her" and not is_object))


def _squeeze(text: str) -> str:
    return " ".join(text.split())
