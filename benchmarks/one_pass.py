"""The transformer's one pass for a sentence against one pass for each pair, on SciERC."""

import time
from collections.abc import Iterator

import spacy
from common import get_splits, make_parser, print_table, train
from spacy.tokens import Doc, Span

from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.corpus.reader import make_example
from spacy_relshift.doc import set_pairs


def split_by_pair(doc: Doc) -> Iterator[Doc]:
    """Copy a scored Doc for each pair, with that pair's two arguments as its only ones."""
    for pair in doc._.relation_candidates:
        copy = Doc(doc.vocab, [token.text for token in doc], [bool(t.whitespace_) for t in doc])
        spans = [Span(copy, span.start, span.end, span.label) for span in (pair.head, pair.tail)]
        copy.spans["arguments"] = spans
        set_pairs(copy, [spans])
        yield copy


def time_pipe(nlp: spacy.Language, docs: list[Doc]) -> tuple[int, float]:
    start = time.process_time()
    scored = list(nlp.pipe(docs))
    seconds = time.process_time() - start
    return sum(len(doc._.relation_candidates) for doc in scored), seconds


def main() -> None:
    args = make_parser(__doc__).parse_args()
    splits = get_splits(args, "scierc")
    nlp = spacy.load(train(args, "transformer", splits))
    docs = [make_example(nlp, doc, gold_entities=True).x for doc in read_corpus(splits.test, nlp)]
    list(nlp.pipe(doc.copy() for doc in docs[:20]))
    once = time_pipe(nlp, docs)
    each = time_pipe(nlp, [copy for doc in docs for copy in split_by_pair(doc)])
    rows = [["for each sentence", *once, each[1] / once[1]], ["for each pair", *each, 1.0]]
    print_table(["One pass", "Pairs", "CPU s", "Speed"], rows)


if __name__ == "__main__":
    main()
