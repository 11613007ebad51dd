"""Rules for where entities start and end, which a few annotations are enough to learn.

A rule is an edit and a cue. A cue is a lower-case word, or a phrase such as "a title (PER)". Saved
pipelines hold those phrases, so their wording and their meaning can't change.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from spacy.tokens import Span, Token

from ..doc.arguments import SpanFinder
from ..doc.endings import find_whole_names
from ..doc.words import load_words

EDITS = {
    "drop_first": "Left out at the start",
    "drop_last": "Left out at the end",
    "add_before": "Taken in before",
    "add_after": "Taken in after",
    "join": "Joined",
    "part": "Parted at",
}
Rules = Mapping[str, set[str]]
Verdicts = Counter[tuple[str, str, bool]]

_MAX_EDITS = 3
_MAX_GAP = 2
MIN_EVIDENCE = 2
# These are so often a convention, and so seldom half of one, that one example is enough.
_USUAL = re.compile(
    r"a title \(|a full stop|a punctuation|an article|any two|(\S+) and \1 with ',' .*, after"
)
_AFTER = ", after "
# A rule needs this many examples for each against it, or else a lead that is beyond chance.
_ODDS = 2


def apply_rules(spans: Sequence[Span], rules: Rules) -> list[Span]:
    """Part, join and then trim or widen some spans that are in text order."""
    joined: list[Span] = []
    for span in (part for whole in spans for part in _part(whole, rules["part"])):
        cues = _describe_gap(joined[-1], span) if joined and rules["join"] else {}
        if label := next((cues[cue] for cue in cues if cue in rules["join"]), None):
            span = Span(span.doc, joined.pop().start, span.end, label)
        joined.append(span)
    taken = {index for span in joined for index in range(span.start, span.end)}
    whole = find_whole_names(joined)
    uncut = {**rules, "drop_last": set()}
    return [_move(span, uncut if whole and span.text in whole else rules, taken) for span in joined]


def judge_rules(
    spans: Sequence[Span], annotated: Sequence[Span], *, any_word: bool = False
) -> Verdicts:
    """Count, for each edit and cue, how often one Doc's annotations agree with it and don't.

    any_word (bool): Let a word be a cue even if it could be a name.
    """
    finder = SpanFinder((span.start_char, span.end_char) for span in annotated)
    golds = [finder.find(span.start_char, span.end_char) for span in spans]
    taken = {index for span in spans for index in range(span.start, span.end)}
    verdicts: Verdicts = Counter()

    def is_inside(token: Token, gold: int | None) -> bool:
        return (
            gold is not None and annotated[gold].start_char <= token.idx < annotated[gold].end_char
        )

    around = [None, *golds, None]
    for span, before, gold, after in zip(spans, around, golds, around[2:], strict=False):
        if gold is None:
            continue
        # What lies between two parts of one entity is evidence for a join, and not for an edge.
        sides = (("add_before", span.start - 1, before), ("add_after", span.end, after))
        edges = {
            edit: index
            for edit, index, other in sides
            if other != gold and 0 <= index < len(span.doc) and index not in taken
        }
        if len(span) > 1:
            edges |= {"drop_first": span.start, "drop_last": span.end - 1}
        for edit, index in edges.items():
            token = span.doc[index]
            agrees = is_inside(token, gold) == edit.startswith("add")
            words = [token.lower_] if any_word or _is_common(token) else []
            verdicts.update((edit, cue, agrees) for cue in (*words, *_describe(token, span)))
        for token, cue in _list_cuts(span):
            is_between = finder.find(token.idx, token.idx + len(token)) is None
            verdicts["part", cue, is_between] += 1
    for (left, gold), (right, other) in pairwise(zip(spans, golds, strict=True)):
        for cue, label in _describe_gap(left, right).items():
            if gold != other:
                verdicts["join", cue, False] += 1
            elif gold is not None and annotated[gold].label_ == label:
                verdicts["join", cue, True] += 1
    return verdicts


def choose_rules(verdicts: Verdicts) -> dict[str, set[str]]:
    """A wrong join destroys two entities, so examples that all follow one word teach it only
    there: "in Austin, Texas" says nothing of the list "Spain, Italy"."""
    alike: Counter[str] = Counter()
    for (_, cue, agrees), count in verdicts.items():
        wider, after, _ = cue.partition(_AFTER)
        if agrees and after:
            alike[wider] = max(alike[wider], count)
    rules: dict[str, set[str]] = {edit: set() for edit in EDITS}
    for (edit, cue, agrees), count in sorted(verdicts.items()):
        against = verdicts[edit, cue, False]
        is_clear = count > _ODDS * against or count - against > 2 * (count + against) ** 0.5
        is_enough = count - alike[cue] >= MIN_EVIDENCE or _USUAL.match(cue)
        if agrees and is_clear and is_enough and cue.partition(_AFTER)[0] not in rules[edit]:
            rules[edit].add(cue)
    return rules


def _is_common(token: Token) -> bool:
    known, word = load_words(), token.lower_.rstrip(".")
    lists = known.titles, known.legal_forms, known.generations, known.bodies, known.trades
    return _connects(token) or word == "the" or any(word in words for words in lists)


def _is_title(token: Token) -> bool:
    return token.lower_.rstrip(".") in load_words().titles and not token.is_lower


def _describe(token: Token, span: Span) -> Iterator[str]:
    """The phrases that fit a token at an entity's edge, or just outside it."""
    before = token.doc[token.i - 1] if token.i and not token.is_sent_start else None
    if token.text == "." and token.i >= span.end and before:
        if not before.whitespace_:
            yield "a full stop with no space before it"
        if not token.is_sent_end:
            yield "a full stop within a sentence"
    elif token.is_punct:
        if span.start <= token.i < span.end:
            yield "a punctuation mark"
    elif token.lower_ in ("the", "a", "an"):
        if token.i == span.start:
            yield "an article"
    elif _is_title(token):
        follows = before and before.text[0].isupper() and not before.is_stop
        yield f"a title{' that follows a name' if follows else ''} ({span.label_})"
    elif token.is_lower and not token.is_stop:
        yield f"a lower-case word ({span.label_})"


def _describe_gap(left: Span, right: Span) -> dict[str, str]:
    """The cues for joining two entities, each with the type that the whole would get."""
    doc, gap = left.doc, left.doc[left.end : right.start]
    if not 0 <= right.start - left.end <= _MAX_GAP or left.kb_id or right.kb_id:
        return {}
    if any(t.is_sent_start for t in (*gap, right[0])) or not all(map(_connects, gap)):
        return {}
    link = f"'{' '.join(token.lower_ for token in gap)}'" if gap else "nothing"
    cue = f"{left.label_} and {right.label_} with {link} between"
    cues = {f"{cue}, as {label}": label for label in (right.label_, left.label_)}
    if left.start and _connects(word := doc[left.start - 1]) and word.is_alpha:
        cues |= {f"{key}{_AFTER}'{word.lower_}'": label for key, label in cues.items()}
    if gap.text == "-" and not (left[-1].whitespace_ or gap[0].whitespace_):
        cues["any two with a hyphen between"] = right.label_
    return cues


def _connects(token: Token) -> bool:
    return token.is_punct or (token.is_stop and token.is_lower)


def _list_cuts(span: Span) -> Iterator[tuple[Token, str]]:
    for token in span[1:-1] if len(span) > 2 and not span.kb_id else ():
        if _connects(token):
            yield token, f"'{token.lower_}' in {span.label_}"


def _part(span: Span, cues: set[str]) -> list[Span]:
    cuts = [token.i for token, cue in _list_cuts(span) if cue in cues] if cues else []
    edges = pairwise([span.start - 1, *cuts, span.end])
    return [Span(span.doc, a + 1, b, span.label) for a, b in edges if b > a + 1] if cuts else [span]


def _move(span: Span, rules: Rules, taken: set[int]) -> Span:
    doc, start, end = span.doc, span.start, span.end

    def fits(edit: str, index: int) -> bool:
        if not (cues := rules[edit]) or doc[index].lower_ in cues:
            return bool(cues)
        is_free = index not in taken or span.start <= index < span.end
        return is_free and not cues.isdisjoint(_describe(doc[index], span))

    for _ in range(_MAX_EDITS):
        if end - start > 1 and fits("drop_first", start):
            start += 1
        elif 0 < start <= span.start and fits("add_before", start - 1):
            start -= 1
        if end - start > 1 and fits("drop_last", end - 1):
            end -= 1
        elif span.end <= end < len(doc) and fits("add_after", end):
            end += 1
    return Span(doc, start, end, span.label, kb_id=span.kb_id, span_id=span.id)
