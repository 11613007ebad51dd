"""What happens to relation labels on the way in: directions, negatives and the user's changes."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ...doc import NO_RELATION
from ...errors import RelshiftError, suggest
from ..io.tables import fold_name
from ..records import Link, Record, Statement
from ..tally import Tally

_NEGATIVE_SPELLINGS = {
    fold_name(label)
    for label in (
        *("no relation", "no rel", "NA", "none", "other", "unrelated", "not related"),
        *("无关系", "無關係", "没有关系", "沒有關係", "无关", "无", "無", "其他"),
        *("関係なし", "無関係", "관계 없음"),
        *("keine Relation", "keine Beziehung", "geen relatie", "ingen relation", "brak relacji"),
        *("aucune relation", "pas de relation", "sans relation", "nessuna relazione"),
        *("sin relación", "ninguna relación", "sem relação", "nenhuma relação"),
        *("нет отношения", "нет связи", "ilişki yok", "không có quan hệ", "لا علاقة"),
    )
}
_BINARY_LABELS = {"false": "true", "0": "1", "no": "yes", "negative": "positive"}
_DIRECTED = re.compile(r"(?is)(.*\S) ?\( ?e([12]) ?, ?e[12] ?\)")


@dataclass
class LabelRules:
    """The user's changes to labels. Each names a label as the input spells it.

    negative: The labels that mean "no relation". If empty, the usual spellings do.
    """

    negative: Collection[str] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    drop: Collection[str] = ()
    reverse: Collection[str] = ()


class Spellings:
    """Labels or types as people type them, of which "Born in" is one with "born_in".

    own (Iterable[str]): The right spellings. Where none fits, the commonest is taken.
    """

    def __init__(self, own: Iterable[str] = ()) -> None:
        self.own = set(own)
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        for word in sorted(self.own):
            self.add(word)

    def add(self, word: str) -> None:
        self.counts[fold_label(word)][word] += 1

    def spell(self, word: str) -> str:
        if word in self.own:
            return word
        counts = self.counts[fold_label(word)]
        return max(counts, key=lambda other: (other in self.own, counts[other], " " not in other))


@lru_cache(4096)
def fold_label(word: str) -> str:
    return " ".join(re.sub(r"_|\b-\b", " ", word).split()).casefold()


def clean_label(label: str) -> str:
    return unicodedata.normalize("NFC", label.strip())


def resolve_directions(records: Sequence[Record]) -> None:
    """Turn "Cause-Effect(e2,e1)" into "Cause-Effect" from the second entity, in place.

    If any label of the file has a direction, both orders of every pair count. With only the
    related order listed, a model would never have to find the direction.
    """
    directed = False
    for record in records:
        for index, (head, tail, label, score, _) in enumerate(record.relations):
            if match := _DIRECTED.fullmatch(label.strip()):
                ends = (head, tail) if match[2] == "1" else (tail, head)
                record.relations[index] = Link(*ends, match[1], score)
                directed = True
    if directed:
        for record in records:
            list_both_orders(record)


def list_both_orders(record: Record) -> None:
    if record.pairs is not None:
        both = [pair for head, tail in record.pairs for pair in ((head, tail), (tail, head))]
        record.pairs = list(dict.fromkeys(both))


@lru_cache(4096)
def is_negative(label: str) -> bool:
    return fold_name(label) in _NEGATIVE_SPELLINGS


def relabel(records: Sequence[Record], rules: LabelRules, tally: Tally) -> dict[str, int]:
    """Apply the rules in place. Negative links stay, with the label NO_RELATION.

    RETURNS (dict[str, int]): How often each spelling of the negative label occurred.
    """
    for record in records:
        record.entities, record.relations = _clean(record.entities), _clean(record.relations)
        record.facts = record.facts and _clean(record.facts)
    counts = Counter(link.label for r in records for link in r.relations or r.facts or ())
    _check_rules(rules, counts)
    changed = {*rules.rename, *rules.drop, *rules.reverse}
    negatives = {*(rules.negative or find_usual_negatives(counts) - changed), NO_RELATION}
    negatives.update(old for old, new in rules.rename.items() if new == NO_RELATION)
    for record in records:
        _relabel_record(record, rules, negatives, tally)
        record.facts = record.facts and list(_relabel_facts(record.facts, rules, negatives))
    kept = {link.label for record in records for link in record.relations}
    for names in _find_case_variants(kept):
        tally.add("note", f"labels that differ only in case ({names}); `rename` joins them")
    for names in _find_case_variants({e.label for record in records for e in record.entities}):
        tally.add("note", f"entity types that differ only in case ({names})")
    return {label: counts[label] for label in sorted(negatives) if counts[label]}


def _clean(items: list[Any]) -> list[Any]:
    return [item._replace(label=clean_label(item.label)) for item in items]


def _find_case_variants(names: set[str]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for name in sorted(names):
        groups.setdefault(name.casefold(), []).append(repr(name))
    return [" and ".join(group) for group in groups.values() if len(group) > 1]


def find_usual_negatives(labels: Iterable[str]) -> set[str]:
    folded = {label: label.casefold() for label in labels if label}
    for negative, positive in _BINARY_LABELS.items():
        if set(folded.values()) <= {negative, positive}:
            return {label for label in folded if folded[label] == negative}
    return {label for label in folded if is_negative(label)}


def _check_rules(rules: LabelRules, known: Collection[str]) -> None:
    options = {
        "`negative_labels`": [label for label in rules.negative if label != NO_RELATION],
        "`rename`": list(rules.rename),
        "`drop`": list(rules.drop),
        "`reverse`": list(rules.reverse),
    }
    for option, labels in options.items():
        for label in labels:
            if label not in known:
                raise RelshiftError(
                    f"{option}: the input has no label '{label}'. {suggest(label, sorted(known))}"
                )


def _relabel_scores(
    scores: dict[str, float] | None, rules: LabelRules, negatives: set[str]
) -> dict[str, float] | None:
    # A reversed label's score belongs to the other order of the pair, and so to no row here.
    if not scores or not scores.keys().isdisjoint(rules.reverse):
        return None
    renamed: dict[str, float] = {}
    for label in (label for label in scores if label not in rules.drop):
        name = NO_RELATION if label in negatives else rules.rename.get(label, label)
        renamed[name] = renamed.get(name, 0.0) + scores[label]
    return renamed


def _relabel_facts(
    facts: list[Statement], rules: LabelRules, negatives: set[str]
) -> Iterator[Statement]:
    for head, tail, label, score, evidence in facts:
        if label in rules.reverse:
            head, tail, evidence = tail, head, tuple((b, a) for a, b in evidence)
        if label and label not in rules.drop and label not in negatives:
            yield Statement(head, tail, rules.rename.get(label, label), score, evidence)


def _relabel_record(record: Record, rules: LabelRules, negatives: set[str], tally: Tally) -> None:
    links = []
    withdrawn = set()
    listed = set(record.pairs or ())
    for head, tail, label, score, scores in record.relations:
        if label in rules.drop or not (label or label in negatives):
            reason = f"'{label}', as `drop` asks" if label else "an empty label"
            tally.add("skipped", f"relation with {reason}", record.where)
            withdrawn.add((head, tail))
            continue
        if label in rules.reverse:
            if record.pairs is not None and (tail, head) not in listed:
                withdrawn.add((head, tail))
                reason = "listed pair turned round by `reverse`, while its negatives were not"
                tally.add("note", reason, record.where)
            head, tail = tail, head
        label = NO_RELATION if label in negatives else rules.rename.get(label, label)
        links.append(Link(head, tail, label, score, _relabel_scores(scores, rules, negatives)))
    related = {link[:2] for link in links if link.label != NO_RELATION}
    disputed = related.intersection(link[:2] for link in links if link.label == NO_RELATION)
    reason = "pair labelled both as related and as negative, kept as related"
    tally.add("repaired", reason, record.where, len(disputed))
    if record.pairs is not None:
        # A pair that lost its only label is unknown, not negative, and so is its other order.
        withdrawn -= {link[:2] for link in links}
        withdrawn |= {(tail, head) for head, tail in withdrawn}
        kept = [pair for pair in record.pairs if pair not in withdrawn]
        record.pairs = list(dict.fromkeys([*kept, *(link[:2] for link in links)]))
    record.relations = links
