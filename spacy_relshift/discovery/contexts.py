"""The words of entity pairs and around them, as sparse counts."""

from collections.abc import Sequence

import numpy
from scipy import sparse
from spacy.tokens import Doc, Span

from ..models.passages import spread

# How far a pair's surroundings reach in a long sentence, or in a Doc with no sentence boundaries.
MAX_SURROUNDINGS = 30


class Tokens:
    """The tokens of some Docs, laid end to end.

    terms (list[str]): The distinct lower-case forms, in alphabetical order.
    ids (numpy.ndarray): Each token's position in `terms`.
    content (numpy.ndarray): Whether each token is a word, and not a stop word.
    sentences (numpy.ndarray): The offset of each sentence, and then the number of tokens.
    """

    def __init__(self, docs: Sequence[Doc]) -> None:
        attrs: list = ["LOWER", "SENT_START", "IS_STOP", "IS_PUNCT", "IS_SPACE"]
        table = numpy.vstack([doc.to_array(attrs) for doc in docs if len(doc)])
        self.doc_starts = numpy.cumsum([0, *map(len, docs)])
        _, first, ids = numpy.unique(table[:, 0], return_index=True, return_inverse=True)
        owners = numpy.searchsorted(self.doc_starts, first, side="right") - 1
        places = zip(owners.tolist(), (first - self.doc_starts[owners]).tolist(), strict=True)
        terms = [docs[owner][i].lower_ for owner, i in places]
        order = sorted(range(len(terms)), key=terms.__getitem__)
        self.terms = [terms[i] for i in order]
        self.ids = numpy.argsort(order)[ids]
        self.content = table[:, 2:].sum(axis=1) == 0
        self.sentences = numpy.union1d(numpy.flatnonzero(table[:, 1] == 1), self.doc_starts)

    def count(
        self, starts: numpy.ndarray, ends: numpy.ndarray, *, stop_words: bool = False
    ) -> sparse.csr_matrix:
        """Count the terms in stretches of tokens: a row for each stretch, a column for each term.

        stop_words (bool): Count stop words and punctuation too.
        """
        rows, places = spread(starts, ends)
        if not stop_words:
            rows, places = rows[self.content[places]], places[self.content[places]]
        ones = numpy.ones(len(rows), dtype="float32")
        shape = len(starts), len(self.terms)
        return sparse.csr_matrix((ones, (rows, self.ids[places])), shape=shape)


class Contexts:
    """The heads and tails of the pairs to cluster. This is what a representation is given."""

    def __init__(self, pairs: Sequence[tuple[Span, Span]]) -> None:
        self.pairs = pairs
        docs = {id(head.doc): head.doc for head, _ in pairs}
        self.docs = list(docs.values())
        self.tokens = Tokens(self.docs)
        doc_starts = dict(zip(docs, self.tokens.doc_starts.tolist(), strict=False))
        self._shifts = numpy.array([doc_starts[id(head.doc)] for head, _ in pairs])
        offsets = numpy.array([(h.start, h.end, t.start, t.end) for h, t in pairs])
        offsets += self._shifts[:, None]
        self._heads, self._tails = offsets[:, :2].T, offsets[:, 2:].T
        self.head_first = self._heads[0] <= self._tails[0]
        self._gap = offsets[:, 1::2].min(axis=1), offsets[:, ::2].max(axis=1)
        self._start, self._end = offsets.min(axis=1), offsets.max(axis=1)
        sentences = self.tokens.sentences
        before = sentences[numpy.searchsorted(sentences, self._start, side="right") - 1]
        after = sentences[numpy.searchsorted(sentences, self._end)]
        self._before = numpy.maximum(before, self._start - MAX_SURROUNDINGS)
        self._after = numpy.minimum(after, self._end + MAX_SURROUNDINGS)

    def heads(self) -> sparse.csr_matrix:
        return self.tokens.count(*self._heads, stop_words=True)

    def tails(self) -> sparse.csr_matrix:
        return self.tokens.count(*self._tails, stop_words=True)

    def between(self, *, stop_words: bool = False) -> sparse.csr_matrix:
        return self.tokens.count(*self._gap, stop_words=stop_words)

    def outside(self, reach: int = MAX_SURROUNDINGS) -> sparse.csr_matrix:
        """Count the terms before and after each pair, within its sentence."""
        left = self.tokens.count(numpy.maximum(self._before, self._start - reach), self._start)
        return left + self.tokens.count(self._end, numpy.minimum(self._after, self._end + reach))

    def near(self, reach: int) -> sparse.csr_matrix:
        """Count the terms within `reach` tokens of either entity."""
        start, end = self._gap
        middle = numpy.minimum(start + reach, end)
        inner = self.tokens.count(start, middle)
        inner += self.tokens.count(numpy.maximum(middle, end - reach), end)
        return inner + self.outside(reach)

    def sentence(self, index: int) -> Span:
        """Find the sentence of a pair, cut short where it runs far from the pair."""
        shift = self._shifts[index]
        return self.pairs[index][0].doc[self._before[index] - shift : self._after[index] - shift]

    def number_sentences(self) -> numpy.ndarray:
        """Give the pairs of one sentence the same number."""
        return numpy.searchsorted(self.tokens.sentences, self._start, side="right")

    def type_pairs(self) -> list[tuple[str, str]]:
        return [(head.label_, tail.label_) for head, tail in self.pairs]
