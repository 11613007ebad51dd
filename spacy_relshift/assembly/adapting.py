"""Fitting a borrowed recogniser to annotations, for the commands that have both."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy
from numpy import ndarray
from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus.reader import split_doc
from ..doc.arguments import SPANS_KEY, get_arguments, get_pairs
from ..entities.adapter import EntityAdapter, Votes, add_votes, find_commonest
from ..entities.fitting import N_FOLDS, Pair, extend_rules, find_entities, judge_pairs
from ..entities.roles import (
    get_entity_setters,
    get_entity_types,
    get_extractor,
    get_relation_setters,
)
from ..errors import RelshiftWarning
from ..evaluation.matching import MentionMatch, match_example
from ..shift.auto import loses
from ..shift.sample import f1_score
from ..teachers.base import SchemaExtractor
from ..teachers.schema import get_type_kind, list_types
from .finders import borrows_entities, get_type_translator
from .pipelines import forget_conventions, run_examples, set_conventions

# The entities that show that a type is never wanted, and that it is always another.
_MIN_TO_DROP = 4
_MIN_TO_OVERRULE = 3


class Adaptation(NamedTuple):
    """
    adapter (EntityAdapter | None): What was kept.
    lines (Sequence[str]): What was learned and how it did, for the user.
    examples (list[Example] | None): The sample, each Doc under an adapter fitted to others.
    unadapted (dict[Doc, ndarray] | None): Their correct, predicted and gold relations with none.
    """

    adapter: EntityAdapter | None = None
    lines: Sequence[str] = ()
    examples: list[Example] | None = None
    unadapted: dict[Doc, ndarray] | None = None


def adapt_entities(nlp: Language, docs: list[Doc]) -> Adaptation:
    """Fit a pipeline's borrowed recogniser to a sample, in place of an earlier fit. Cross-validate
    that, and go without its rules, or without all of it, if it loses."""
    has_entities = any(map(get_arguments, docs))
    if not (has_entities and borrows_entities(nlp)) or _corrects_no_entities(nlp, docs):
        return Adaptation()
    forget_conventions(nlp)
    docs = _split(docs)
    disable = [name for name in get_relation_setters(nlp) if name not in get_entity_setters(nlp)]
    pairs = list(find_entities(nlp, docs, disable))
    is_enough = len(docs) >= N_FOLDS
    lines: list[str] = []
    plain = None
    for with_rules in (True, False) if is_enough else (False,):
        adapter = _fit(nlp, pairs, with_rules)
        if not (any(adapter.words.values()) or (adapter.types and not with_rules)):
            continue
        if not is_enough:
            set_conventions(nlp, adapter)
            return Adaptation(adapter, adapter.describe())
        if plain is None:
            with warnings.catch_warnings(action="ignore", category=RelshiftWarning):
                plain = {e.reference: _tally(e) for e in run_examples(nlp, docs, "predicted")}
        examples = [e for e in _cross_validate(nlp, pairs, with_rules) if e.reference in plain]
        records = numpy.array([[_tally(e), plain[e.reference]] for e in examples])
        new, old = 100 * f1_score(records.sum(axis=0))
        scores = (
            f"On the sentences left out, F1 went from {old[0]:.1f} to {new[0]:.1f} for the edges "
            f"of entities, and from {old[1]:.1f} to {new[1]:.1f} for relations."
        )
        if not (loses(records[:, :, 0]) or loses(records[:, :, 1])):
            set_conventions(nlp, adapter)
            unadapted = {e.reference: plain[e.reference][1] for e in examples}
            lines += [*adapter.describe(), f"Kept these. {scores}"]
            return Adaptation(adapter, lines, examples, unadapted)
        lines.append(f"New entity {'edges' if with_rules else 'types'} did worse. {scores}")
    return Adaptation(None, lines or ["The sample shows no convention for entities to learn."])


def _corrects_no_entities(nlp: Language, docs: list[Doc]) -> bool:
    """A spreadsheet lists pairs of the pipeline's own entities, so an earlier fit still holds."""
    if any(get_pairs(doc) is None for doc in docs):
        return False
    types = get_type_translator(nlp)
    with warnings.catch_warnings(action="ignore", category=RelshiftWarning):
        for example in run_examples(nlp, docs, "predicted"):
            check = MentionMatch(example).make_check(types, SPANS_KEY)
            if any(map(check, get_arguments(example.reference))):
                return False
    return True


def _split(docs: list[Doc]) -> list[Doc]:
    """Cut a few long Docs into enough parts to cross-validate on."""
    if len(docs) >= N_FOLDS:
        return docs
    length = max(sum(map(len, docs)) // (4 * N_FOLDS), 1)
    marked = (d if d.has_annotation("SENT_START") else Sentencizer()(d.copy()) for d in docs)
    parts = [part for doc in marked for part in split_doc(doc, length)]
    return parts if len(parts) >= N_FOLDS else docs


def _cross_validate(nlp: Language, pairs: list[Pair], with_rules: bool) -> list[Example]:
    examples: list[Example] = []
    for fold in range(N_FOLDS):
        others = [pair for index, pair in enumerate(pairs) if index % N_FOLDS != fold]
        set_conventions(nlp, _fit(nlp, others, with_rules))
        examples += run_examples(nlp, (gold for _, gold in pairs[fold::N_FOLDS]), "predicted")
        forget_conventions(nlp)
    return examples


def _tally(example: Example) -> ndarray:
    """(2, 3) the correct, predicted and gold entities, whatever their types, and relations."""
    mentions, match = MentionMatch(example), match_example(example)
    spans = filter(mentions.counts, get_arguments(example.predicted))
    entities = {mentions.name(span, span)[:2] for span in spans}, mentions.list_gold_ends()
    both = entities, (match.predicted(), match.gold)
    return numpy.array([(len(found & gold), len(found), len(gold)) for found, gold in both], float)


def _fit(nlp: Language, pairs: list[Pair], with_rules: bool) -> EntityAdapter:
    adapter = EntityAdapter()
    adapter.types = {old: new for old, new in _choose_types(nlp, pairs).items() if new != old}
    if with_rules:
        adapter.words = extend_rules(adapter, judge_pairs(adapter, pairs))
    return adapter


def _choose_types(nlp: Language, pairs: list[Pair]) -> dict[str, str | None]:
    """What to call each of the recogniser's types. One that the extractor relates is never dropped,
    and another needs more evidence to become such a type."""
    votes: Votes = defaultdict(Counter)
    for doc, gold in pairs:
        add_votes(votes, get_arguments(doc), get_arguments(gold))
    own = get_entity_types(nlp) | set(votes)
    extractor, translator = get_extractor(nlp), get_type_translator(nlp)
    annotated = {span.label_ for _, gold in pairs for span in get_arguments(gold)}
    if isinstance(extractor, SchemaExtractor):
        related, allowed = list_types(extractor.schema), annotated
    else:
        related = allowed = set(translator.known)
    is_complete = all(get_pairs(gold) is None for _, gold in pairs)

    def choose(old: str) -> str | None:
        (top, count), total = find_commonest(votes[old]), votes[old].total()
        if top in allowed and count >= _MIN_TO_OVERRULE and 3 * count > 2 * total:
            return top
        if old in annotated | allowed:
            return old
        twins = [new for new in allowed - own if get_type_kind(new) == get_type_kind(old)]
        if len(twins) == 1:
            return twins[0]
        is_promotion = old not in related and top in {*related, *map(types.get, related)}
        if top in allowed - own and count > total / (2 if is_promotion else 3):
            return top
        is_unwanted = is_complete and total >= _MIN_TO_DROP and 2 * votes[old][None] >= total
        return None if is_unwanted and old not in related else old

    types: dict[str, str | None] = {}
    for old in sorted(own, key=lambda name: (name not in related, name)):
        types[old] = old if old in translator else choose(old)
    return types
