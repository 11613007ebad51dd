"""Correcting what a general recogniser gets wrong most: the types of names, and dates."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from numpy import ndarray
from spacy.tokens import Doc, Span

from ...doc.names import is_organisation, is_person, is_place, strip_name
from ...doc.words import load_words
from ...entities.origin import IsGuess
from ...models.transformer.entailment import Question
from .non_names import drop_non_names

# Types that a recogniser gives to a name that it doesn't know.
_OTHER_NAMES = ("fac", "product", "event", "work_of_art", "misc", "")
_HYPOTHESES = {
    "person": "{} is a person.",
    "body": "{} is an organization or a team.",
    "place": "{} is a place.",
}
_USUAL_LABELS: dict[str | None, str] = {"person": "PERSON", "body": "ORG", "place": "GPE"}
_YEAR = re.compile(r"\b\d{3,4}s?\b")
_POINT_IN_TIME = re.compile(
    r"\d{3}|\d[./-]\d|(?i:centur|today|yesterday|\b(last|next|this)\b)|day\b(?<=[a-z]{3}day)|\b(Jan|"
    r"Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|BC|AD)"
)
_PARTICLES = {"de", "du", "da", "di", "del", "la", "le", "van", "von", "der", "bin", "al", "-", '"'}


class Limits(NamedTuple):
    """The log-odds above which an answer changes a type, and the tokens that a premise keeps."""

    person: float
    body: float
    place: float
    margin: int


def correct_mentions(
    docs: Sequence[Doc],
    mentions: Sequence[Sequence[Span]],
    labels: Iterable[str],
    ask: Callable[[Sequence[Question]], ndarray],
    limits: Limits,
    is_guess: IsGuess = lambda span: True,
) -> list[list[Span]]:
    """Give each Doc's mentions in text order, with one type for each name that is asked about.

    labels (Iterable[str]): The entity types to choose from, if they have the kind that is needed.
    is_guess (Callable[[Span], bool]): Whether a mention may be changed.
    """
    by_kind: dict[str | None, str] = {
        **_USUAL_LABELS,
        **{_get_kind(label): label for label in reversed([*labels])},
    }
    mended = []
    for doc, spans in zip(docs, mentions, strict=True):
        names = drop_non_names(doc, _add_topic(doc, spans, is_guess), is_guess)
        mended.append([part for s in names for part in (_split(_trim(s)) if is_guess(s) else [s])])
    firsts: dict[tuple[int, str], Span] = {}
    for number, spans in enumerate(mended):
        for span in (span for span in spans if _get_kind(span.label_) and is_guess(span)):
            firsts.setdefault((number, strip_name(span.text)), span)
    kinds = dict(zip(firsts, _choose_kinds(list(firsts.values()), ask, limits), strict=True))

    def retype(number: int, span: Span) -> Span:
        kind = kinds.get((number, strip_name(span.text)))
        if kind not in _USUAL_LABELS or kind == _get_kind(span.label_) or not is_guess(span):
            return span
        return Span(span.doc, span.start, span.end, by_kind[kind])

    retyped = ((retype(number, span) for span in spans) for number, spans in enumerate(mended))
    return [_add_surnames([span for span in spans if span.label]) for spans in retyped]


def is_vague_date(mention: Span) -> bool:
    """Whether a date, such as "weekly" or "two years", names no point in time."""
    return mention.label_.casefold() == "date" and not _POINT_IN_TIME.search(mention.text)


def _get_kind(label: str) -> str | None:
    if is_person(label) or is_organisation(label):
        return "person" if is_person(label) else "body"
    if is_place(label):
        return "place"
    return "other" if label.casefold() in _OTHER_NAMES else None


def _choose_kinds(
    names: list[Span], ask: Callable[[Sequence[Question]], ndarray], limits: Limits
) -> list[str | None]:
    """Ask as little as will do: each answer says whether another question is needed."""
    found = [_get_kind(span.label_) for span in names]
    kinds = [_read_kind(span, kind) for span, kind in zip(names, found, strict=True)]

    def ask_of(topic: str, limit_by_kind: dict[str | None, float]) -> None:
        rows = [row for row, kind in enumerate(kinds) if not kind and found[row] in limit_by_kind]
        answers = ask([_make_question(names[row], topic, limits.margin) for row in rows])
        for row, answer in zip(rows, answers, strict=True):
            if answer > limit_by_kind[found[row]]:
                kinds[row] = topic

    ask_of("person", {"person": 0, "body": limits.person, "other": limits.person})
    # A team or a college is a place too, so being an organisation comes first, and one that the
    # recogniser found never becomes a place. A place takes a surer yes than a person does.
    ask_of("body", {"person": limits.body, "place": limits.body + 1, "other": limits.person})
    ask_of("place", {"person": limits.place, "other": limits.place})
    return [kind or first for kind, first in zip(kinds, found, strict=True)]


def _read_kind(name: Span, found: str | None) -> str | None:
    """The kind that a name's own words show."""
    known, words = load_words(), strip_name(name.text).lower().replace(".", "").split()
    has_form = len(words) > 1 and (words[-1] in known.bodies or words[-1] in known.legal_forms)
    if found == "body":
        is_sure = has_form or known.bodies.intersection(words) or words[-1] in known.trades
        return "body" if is_sure or name.text.isupper() else None
    if found == "place":
        # "Leicester City" may be a team. Asked about "Ghana", the model would say so too.
        return None if len(words) > 1 else "place"
    if has_form:
        return "body"
    return "person" if found == "person" and len(words) > 1 and words[0] in known.genders else None


def _make_question(name: Span, topic: str, margin: int) -> Question:
    doc, start, end = name.doc, name.start, name.end
    while start > max(name.start - margin, 0) and not doc[start].is_sent_start:
        start -= 1
    while end < min(name.end + margin, len(doc)) and not doc[end].is_sent_start:
        end += 1
    return Question(doc[start:end].text.strip(), _HYPOTHESES[topic].format(strip_name(name.text)))


def _add_topic(doc: Doc, mentions: Sequence[Span], is_guess: IsGuess) -> list[Span]:
    """The capitalised words that open a text, before a bracket, "is" or "was", are one name."""
    end = 0
    while end < min(len(doc) - 1, 10) and (
        doc[end].text[0].isupper() or doc[end].text in _PARTICLES
    ):
        end += 1
    inside = [span for span in mentions if span.start < end]
    opens = end > 1 and (doc[end].text in ("is", "was") or doc[end].text.startswith("("))
    if not (opens and doc[end - 1].text[0].isupper()) or doc[0].is_stop:
        return list(mentions)
    if any(not is_guess(span) or span.end > end or len(span) == end for span in inside):
        return list(mentions)
    # In "Norvale Bank CEO Ann Lee was", the recogniser has found the whole name.
    has_particle = any(token.text in _PARTICLES for token in doc[:end])
    if not has_particle and any(span.end == end and len(span) > 1 for span in inside):
        return list(mentions)
    return [Span(doc, 0, end, inside[0].label if inside else 0), *mentions[len(inside) :]]


def _add_surnames(mentions: list[Span]) -> list[Span]:
    """A recogniser often misses a surname that stands alone, though it found the full name."""
    people = {s[-1].orth: s for s in reversed(mentions) if is_person(s.label_) and len(s) > 1}
    if not people:
        return mentions
    doc, taken = mentions[0].doc, {i for span in mentions for i in range(span.start, span.end)}
    added = []
    for token in doc:
        full = people.get(token.orth)
        if full and full.end <= token.i and token.i not in taken and token.is_title:
            around = doc[token.i - (not token.is_sent_start) : token.i + 2]
            if not any(t.is_title for t in around if t.i != token.i):
                added.append(Span(doc, token.i, token.i + 1, full.label))
    return sorted([*mentions, *added], key=lambda span: (span.start, span.end))


def _trim(span: Span) -> Span:
    """The organisation in "Chemistry at Acme College" is its end."""
    bodies, words = load_words().bodies, [token.lower_ for token in span]
    if is_organisation(span.label_) and "at" in words[1:-1]:
        cut = words.index("at", 1)
        if bodies.isdisjoint(words[:cut]) and not bodies.isdisjoint(words[cut:]):
            return Span(span.doc, span.start + cut + 1, span.end, span.label)
    return span


def _split(span: Span) -> list[Span]:
    """Make two dates of "2 May 1900 – 3 June 1980", but not of "1900–1980 season"."""
    doc, is_date = span.doc, span.label_.casefold() == "date"
    for cut in (token.i for token in span if is_date and token.text in ("-", "–", "—", "to")):
        parts = [Span(doc, a, b, span.label) for a, b in ((span.start, cut), (cut + 1, span.end))]
        if all(len(part) and _YEAR.fullmatch(part[-1].text) for part in parts):
            return parts
    return [span]
