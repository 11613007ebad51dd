"""Fitting an adapter to annotations: its types first, and then its rules for edges."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..doc.arguments import copy_sentences, get_arguments
from ..doc.runs import check_runs
from ..errors import RelshiftError
from ..progress import progress
from ..shift.auto import loses
from .adapter import EntityAdapter, retype
from .conventions import Verdicts, apply_rules, choose_rules, judge_rules

# What a recogniser made of a gold Doc's text, and that Doc.
Pair = tuple[Doc, Doc]

N_FOLDS = 5
# The training Docs that are held at once, to learn rules from.
_MAX_DOCS = 2000


def find_entities(
    nlp: Language, docs: Iterable[Doc], disable: Sequence[str] = ()
) -> Iterator[Pair]:
    texts = ((check_runs(nlp, doc.text), doc) for doc in docs)
    found = nlp.pipe(texts, as_tuples=True, disable=disable)
    yield from progress(found, "Finding entities")


def run_finder(finder: Language, docs: list[Doc], *, keep_sentences: bool) -> Iterator[Pair]:
    """Give each training Doc the pipeline's sentence boundaries, as it is yielded."""
    for doc, gold in find_entities(finder, docs):
        if not (keep_sentences and gold.has_annotation("SENT_START")):
            copy_sentences(doc, gold)
        yield doc, gold


def fit_to_corpus(pairs: Iterator[Pair], *, one_pair: bool) -> EntityAdapter:
    """Fit an adapter to a whole corpus. Beyond single words, it keeps no rules that do worse on
    the Docs that are left out."""
    adapter, first = EntityAdapter(), list(islice(pairs, _MAX_DOCS))
    annotated = ((doc, get_arguments(gold)) for doc, gold in chain(first, pairs))
    adapter.fit(annotated, **({"min_share": 0.05} if one_pair else {}))
    adapter.types["*"] = None
    if not any(adapter.types.values()):
        raise RelshiftError(
            "`entities_from` finds next to none of the annotated entities. Leave it out, and the "
            "model learns to find them itself."
        )
    folds = [first[fold::N_FOLDS] for fold in range(N_FOLDS)]
    verdicts = [judge_pairs(adapter, fold) for fold in folds]
    total: Verdicts = sum(verdicts, Counter())
    records = []
    for fold, own in zip(folds, verdicts, strict=True):
        both = extend_rules(adapter, total - own), adapter.words
        for doc, gold in fold:
            found = (apply_rules(_rename(adapter, doc), rules) for rules in both)
            records.append([_tally_edges(spans, get_arguments(gold)) for spans in found])
    if not loses(numpy.array(records, float)):
        adapter.words = extend_rules(adapter, total)
    return adapter


def _rename(adapter: EntityAdapter, doc: Doc) -> list[Span]:
    named = ((span, adapter.rename(span.label_)) for span in sorted(get_arguments(doc)))
    return [retype(span, new) for span, new in named if new]


def judge_pairs(adapter: EntityAdapter, pairs: list[Pair]) -> Verdicts:
    verdicts: Verdicts = Counter()
    for doc, gold in pairs:
        verdicts.update(judge_rules(_rename(adapter, doc), get_arguments(gold)))
    return verdicts


def extend_rules(adapter: EntityAdapter, verdicts: Verdicts) -> dict[str, set[str]]:
    return {edit: cues | adapter.words[edit] for edit, cues in choose_rules(verdicts).items()}


def _tally_edges(*both: Sequence[Span]) -> tuple[int, int, int]:
    found, gold = ({(span.start_char, span.end_char) for span in spans} for spans in both)
    return len(found & gold), len(found), len(gold)
