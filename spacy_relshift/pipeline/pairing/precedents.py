"""How often each id had a part in a fact of the training documents. Curators pass over some
concepts, such as a general one beside a specific one, and the text doesn't show which."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy
from numpy import ndarray

_ROLES = ("head", "tail")

# "seen" is the documents that mention each id. For each role, "held" is those in which an id has
# it, by label, and "rates" is the share of all such chances that were taken.
Precedents = dict[str, Any]
# A fact's head, tail and label.
Triple = tuple[str, str, str]


def count_precedents(
    docs: Iterable[tuple[Mapping[str, str], Sequence[Triple]]], symmetric: Collection[str]
) -> Precedents:
    """docs (Iterable): For each, the entity type of every id that it mentions, and its facts."""
    seen: Counter[str] = Counter()
    by_type: Counter[str] = Counter()
    held: dict[str, dict[str, Counter[str]]] = {role: defaultdict(Counter) for role in _ROLES}
    holders: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for types, facts in docs:
        seen.update(types.keys())
        by_type.update(types.values())
        for role, label, kb_id in sorted(set(_list_parts(facts, symmetric))):
            if kb_id in types:
                held[role][kb_id][label] += 1
                holders[role, label][types[kb_id]] += 1
    rates: dict[str, dict[str, float]] = {role: {} for role in _ROLES}
    for (role, label), counts in holders.items():
        rates[role][label] = (counts.total() + 1) / (sum(by_type[name] for name in counts) + 2)
    plain = {role: {kb_id: dict(n) for kb_id, n in ids.items()} for role, ids in held.items()}
    return {"seen": dict(seen), "held": plain, "rates": rates}


def _list_parts(facts: Iterable[Triple], symmetric: Collection[str]) -> Iterator[tuple[str, ...]]:
    for *ends, label in facts:
        for role, kb_id in zip(_ROLES, ends, strict=True):
            for taken in _ROLES if label in symmetric else (role,):
                yield taken, label, kb_id


def weigh_precedents(
    precedents: Precedents,
    ids: Sequence[str],
    pairs: ndarray,
    labels: Sequence[str],
    weight: float,
    prior_docs: float,
) -> ndarray:
    """For each end of a pair, take its id's log-odds under a beta prior, less the prior's own.

    pairs (ndarray): (n, 2) positions in `ids`.
    RETURNS (ndarray): (n, len(labels)) what to add to the logits. An unseen id adds nothing.
    """
    offsets = numpy.zeros((len(pairs), len(labels)))
    columns = {label: column for column, label in enumerate(labels)}
    for role, ends in zip(_ROLES, pairs.T, strict=True):
        used, rows = numpy.unique(ends, return_inverse=True)
        seen = numpy.array([precedents["seen"].get(ids[i], 0) for i in used]).reshape(-1, 1)
        held = numpy.zeros((len(used), len(labels)))
        for row, index in enumerate(used):
            for label, count in precedents["held"][role].get(ids[index], {}).items():
                held[row, columns[label]] = count
        rates = numpy.array([precedents["rates"][role].get(label, numpy.nan) for label in labels])
        odds = numpy.log1p(held / (prior_docs * rates))
        odds -= numpy.log1p((seen - held) / (prior_docs * (1 - rates)))
        offsets += weight * numpy.nan_to_num(odds)[rows]
    return offsets
