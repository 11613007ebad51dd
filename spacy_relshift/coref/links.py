"""A learned grouping: which pairs of mentions a model is asked about, and entities from its scores.

The comparisons of names are only features. What each one means is learned.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, takewhile
from operator import eq
from typing import NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Span

from ..doc.identity import UNLINKED, is_linked

# A mention is compared with the latest few names, and with a few more for each of its words.
_RECENT = 10
_PER_WORD = 6
_N_FEATURES = 12


class Links(NamedTuple):
    """
    pairs (ndarray): (n, 2) an earlier mention and a later one, in the order of the later.
    features (ndarray): (n, n_features) small whole numbers that compare their names.
    """

    pairs: ndarray
    features: ndarray


class _Name(NamedTuple):
    text: str
    words: tuple[str, ...]
    letters: str
    initials: str
    capitals: str


def find_links(mentions: Sequence[Span]) -> Links:
    """Pair each mention with the last mention of some earlier names. The cost is linear."""
    latest: dict[_Name, int] = {}
    by_key: dict[str, deque[_Name]] = defaultdict(lambda: deque(maxlen=_PER_WORD))
    pairs, features = [], []
    for number, mention in enumerate(mentions):
        name = _read_name(mention.text)
        keys = dict.fromkeys([name.letters, name.initials, name.capitals, *name.words])
        sharing = (other for key in keys if len(key) > 1 for other in by_key[key])
        others = {*islice(reversed(latest), _RECENT), *sharing, *([name] if name in latest else ())}
        for other in sorted(others, key=latest.__getitem__):
            pairs.append((latest[other], number))
            features.append(_compare(other, name))
        latest.pop(name, None)
        latest[name] = number
        for key in keys:
            if name in by_key[key]:
                by_key[key].remove(name)
            by_key[key].append(name)
    return Links(
        numpy.array(pairs, dtype="int64").reshape(-1, 2),
        numpy.array(features, dtype="int64").reshape(-1, _N_FEATURES),
    )


def _read_name(text: str) -> _Name:
    words = re.findall(r"\w+", text) or [text]
    folded = tuple(word.casefold() for word in words)
    initials = "".join(word[0] for word in words if not word.islower()).casefold()
    capitals = "".join(filter(str.isupper, text)).casefold()
    return _Name(text, folded, "".join(folded), initials, capitals)


@lru_cache(maxsize=2**14)
def _compare(one: _Name, other: _Name) -> tuple[int, ...]:
    ours, theirs = set(one.words), set(other.words)
    return (
        (one.letters == other.letters) + (one.text == other.text),
        one.words[0] == other.words[0],
        one.words[-1] == other.words[-1],
        min(len(ours & theirs), 3),
        4 * min(len(ours - theirs), 3) + min(len(theirs - ours), 3),
        (ours <= theirs) + 2 * (theirs <= ours),
        (one.letters in other.letters) + 2 * (other.letters in one.letters),
        _abbreviates(one, other),
        _abbreviates(other, one),
        sum(takewhile(bool, map(eq, one.letters[:6], other.letters))),
        one.text.isupper() + 2 * other.text.isupper(),
        any(len(word) == 1 for word in ours ^ theirs),
    )


def _abbreviates(short: _Name, full: _Name) -> int:
    """2 for its initials, and 1 for other letters of it, in order and from its first."""
    if not 1 < len(short.letters) < len(full.letters) or short.letters[0] != full.letters[0]:
        return 0
    if short.letters in (full.initials, full.capitals):
        return 2
    rest = iter(full.letters)
    return int(len(short.letters) < 8 and all(letter in rest for letter in short.letters))


def join_mentions(
    mentions: Sequence[Span], pairs: ndarray, scores: ndarray, are_found: Sequence[bool]
) -> list[Span]:
    """Give the mentions of each entity one `kb_id`. A mention joins the earlier entity that its
    links score best with, if that is likelier than not. Ids that mentions have are believed.

    are_found (Sequence[bool]): Which mentions may take the prevailing type of their entity.
    """
    links: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for (earlier, later), score in zip(pairs.tolist(), scores.tolist(), strict=True):
        links[later].append((earlier, score))
    texts = [mention.text for mention in mentions]
    entities: list[int] = []
    ids: dict[int, str] = {}
    by_id: dict[str, int] = {}
    for number, mention in enumerate(mentions):
        given = mention.kb_id_ if is_linked(mention.kb_id_) else ""
        votes, repeats = defaultdict(list), {}
        for earlier, score in links[number]:
            if not (given and entities[earlier] in ids):
                votes[entities[earlier]].append(score)
                if texts[earlier] == texts[number]:
                    # An entity's other names, which this one has joined before, can't outvote it.
                    repeats[entities[earlier]] = score
        merits = {key: repeats.get(key, sum(own) / len(own)) for key, own in votes.items()}
        likely = [key for key, merit in merits.items() if merit > 0.5]
        entity = max(likely, key=merits.__getitem__, default=number)
        if given:
            entity = by_id.setdefault(given, entity)
            ids[entity] = given
        entities.append(entity)

    names: dict[int, str] = {}
    n_letters = sum(map(len, texts))
    types: dict[int, Counter[int]] = defaultdict(Counter)
    for entity, text, mention, is_found in zip(entities, texts, mentions, are_found, strict=True):
        names[entity] = max(names.get(entity, ""), " ".join(text.split()), key=_rank_name)
        # A full name says more of a type than its initials do, and a given type decides.
        types[entity][mention.label] += len(text) if is_found else n_letters
    return [
        Span(
            span.doc,
            span.start,
            span.end,
            types[entity].most_common(1)[0][0] if is_found else span.label,
            kb_id=ids.get(entity) or UNLINKED + names[entity].replace("|", "/"),
            span_id=span.id,
        )
        for entity, span, is_found in zip(entities, mentions, are_found, strict=True)
    ]


def _rank_name(name: str) -> tuple[int, bool]:
    return len(name), not name.isupper()
