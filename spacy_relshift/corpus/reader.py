"""The corpus reader for `spacy train`. spaCy's own loses the relations of a Doc that it splits or
augments, which turns them into negatives."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import dot_to_object, registry

from ..doc import get_pairs, get_relations, set_pairs, set_relations
from ..doc.arguments import copy_arguments
from ..doc.blocks import RELATIONS, get_blocks
from ..doc.facts import get_facts, has_facts, has_only_facts, set_facts
from ..doc.runs import check_runs
from ..errors import RelshiftError
from ..internals import slice_doc
from ..layout.components import clean_corpus
from ..pipeline.training.held_out import DEV_MARK
from .io.corpora import read_corpus


@registry.readers("spacy-relshift.Corpus.v1")
def create_corpus_reader(
    path: Path | None,
    *,
    gold_entities: bool = True,
    gold_preproc: bool = False,
    max_length: int = 0,
    limit: int = 0,
    augmenter: Callable | None = None,
) -> Callable[[Language], Iterator[Example]]:
    """Read Examples from a `.spacy` or native `.jsonl` file, or a folder of them. See
    docs/api.md for the settings."""
    if path is None:
        raise RelshiftError("A corpus has no path. Set the config's paths.train and paths.dev.")

    def read(nlp: Language) -> Iterator[Example]:
        config = nlp.config.interpolate()
        dev_path = dot_to_object(config, config["training"]["dev_corpus"]).get("path")
        is_dev = dev_path is not None and Path(dev_path) == Path(path)
        docs = (doc for doc in read_corpus(path, nlp, require_relations=True) if len(doc))
        for doc in clean_corpus(nlp, islice(docs, limit or None)):
            for piece in split_doc(doc, 1 if gold_preproc else max_length):
                for reference in _augment(nlp, piece, augmenter) if augmenter else [piece]:
                    if is_dev:
                        reference.user_data[DEV_MARK] = True
                    yield make_example(
                        nlp, reference, gold_entities=gold_entities, gold_tokens=gold_preproc
                    )

    return read


def _augment(nlp: Language, doc: Doc, augmenter: Callable) -> Iterator[Doc]:
    for example in augmenter(nlp, make_example(nlp, doc, gold_entities=False)):
        if not get_blocks(example.reference, RELATIONS):
            _carry_over(doc, example.reference)
        yield example.reference


def make_example(
    nlp: Language, reference: Doc, *, gold_entities: bool, gold_tokens: bool = False
) -> Example:
    """Pair a gold Doc with the Doc that a pipeline starts from."""
    if not (gold_entities or gold_tokens or reference.has_unknown_spaces):
        return Example(nlp.make_doc(check_runs(nlp, reference.text)), reference)
    words = [token.text for token in reference]
    doc = Doc(nlp.vocab, words=words, spaces=[bool(token.whitespace_) for token in reference])
    if gold_entities:
        copy_arguments(reference, doc)
    return Example(doc, reference)


def split_doc(doc: Doc, max_length: int) -> list[Doc]:
    """Cut a Doc into runs of sentences of up to `max_length` tokens. A piece is longer if its
    sentence is, or if a cut would go through a relation, an annotated pair or a span. A Doc
    with facts stays whole."""
    if not max_length or len(doc) <= max_length or not doc.has_annotation("SENT_START"):
        return [doc]
    if has_only_facts(doc) or get_facts(doc):
        return [doc]
    relations, pairs = get_relations(doc), get_pairs(doc)
    groups = [(span, span) for spans in (doc.ents, *doc.spans.values()) for span in spans]
    joined = numpy.zeros(len(doc) + 1, dtype=bool)
    for head, tail in (*groups, *((link.head, link.tail) for link in (*relations, *(pairs or ())))):
        joined[min(head.start, tail.start) + 1 : max(head.end, tail.end)] = True
    starts = [0]
    cuts = [sentence.start for sentence in doc.sents if not joined[sentence.start]]
    for start, end in pairwise([*cuts, len(doc)]):
        if start > starts[-1] and end - starts[-1] > max_length:
            starts.append(start)

    pieces = slice_doc(doc, pairwise([*starts, len(doc)]))

    def move(span: Span) -> Span:
        index = bisect_right(starts, span.start) - 1
        return _copy_span(span, pieces[index], span.start - starts[index], span.end - starts[index])

    _transfer(doc, pieces, move)
    return pieces


def _carry_over(original: Doc, variant: Doc) -> None:
    """Give an augmented Doc the relations of its original, token for token."""
    old, new = ([token.i for token in doc if not token.is_space] for doc in (original, variant))
    if len(original) == len(variant):
        old = new = list(range(len(original)))
    elif len(old) != len(new):
        raise RelshiftError(
            "The augmenter changed the number of words, so the relations can't be carried over. "
            "Have it assign doc._.relations on the reference that it makes."
        )

    def move(span: Span) -> Span:
        first, last = bisect_right(old, span.start - 1), bisect_right(old, span.end - 1) - 1
        return _copy_span(span, variant, new[first], new[last] + 1)

    _transfer(original, [variant], move)
    if has_facts(original):
        set_facts(variant, [(f.head, f.tail, f.label, f.score) for f in get_facts(original)])
        # An augmenter keeps the entities, but not their ids.
        variant.set_ents(list(map(move, original.ents)))


def _transfer(source: Doc, targets: list[Doc], move: Callable[[Span], Span]) -> None:
    def by_target(items: Iterable[tuple[Any, ...]]) -> list[list[tuple[Any, ...]]]:
        found: dict[int, list] = {id(target): [] for target in targets}
        for item in items:
            found[id(item[0].doc)].append(item)
        return list(found.values())

    relations = (
        (move(r.head), move(r.tail), r.label, r.score, r.scores) for r in get_relations(source)
    )
    for target, items in zip(targets, by_target(relations), strict=True):
        set_relations(target, items)
    if (pairs := get_pairs(source)) is not None:
        moved = ((move(pair.head), move(pair.tail)) for pair in pairs)
        for target, items in zip(targets, by_target(moved), strict=True):
            set_pairs(target, items)
    for key, group in source.spans.items():
        for target, items in zip(targets, by_target((move(s),) for s in group), strict=True):
            target.spans[key] = [span for (span,) in items]


def _copy_span(span: Span, doc: Doc, start: int, end: int) -> Span:
    return Span(doc, start, end, span.label_, kb_id=span.kb_id_, span_id=span.id_)
