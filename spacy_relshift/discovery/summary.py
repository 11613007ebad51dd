"""What a person needs in order to recognise a cluster."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy
from scipy import sparse
from spacy.tokens import Span

from .clustering import members_of
from .contexts import Contexts
from .features import group_means

N_WORDS = 8
N_EXAMPLES = 5
_MIN_SENTENCES = 5
_MIN_COHERENCE = 0.6

# A stretch of a sentence, and "head", "tail" or "".
Piece = tuple[str, str]


@dataclass(frozen=True)
class Cluster:
    """One cluster.

    number (int): Its value of `cluster` in clusters.jsonl.
    size (int): Its pairs. The two orders of a pair count once.
    words (list[str]): The words that best tell it from the other clusters.
    type_pairs (list[tuple[str, int]]): Its entity-type pairs with their counts, commonest first.
    gold (list[tuple[str, int]]): The same for gold labels.
    examples (list[list[Piece]]): The sentences nearest to its centre.
    n_sentences (int): The distinct sentences that its pairs come from.
    coherence (float): The share of its pairs that have its commonest types, times the share that
        have one of its three commonest words between the two entities, or none.
    set_aside (bool): Whether it holds the pairs that were not clustered.
    """

    number: int
    size: int
    words: list[str]
    type_pairs: list[tuple[str, int]]
    gold: list[tuple[str, int]]
    examples: list[list[Piece]]
    n_sentences: int
    coherence: float
    set_aside: bool

    @property
    def merit(self) -> float:
        """How coherent and how widespread it is."""
        return 0.0 if self.set_aside else self.coherence * math.log(self.n_sentences)

    @property
    def worth_naming(self) -> bool:
        enough = self.n_sentences >= _MIN_SENTENCES and self.coherence >= _MIN_COHERENCE
        return enough and not self.set_aside


def summarise(
    contexts: Contexts,
    clusters: numpy.ndarray,
    typicality: numpy.ndarray,
    gold: Sequence[tuple[str, ...]],
    aside: numpy.ndarray,
) -> list[Cluster]:
    """Describe every cluster, given each pair's cluster, typicality and gold labels."""
    type_pairs = [name_type_pair(*types) for types in contexts.type_pairs()]
    summaries = []
    links, sentences = contexts.between(stop_words=True), contexts.number_sentences()
    groups = zip(members_of(clusters), _distinctive_words(contexts, clusters), strict=True)
    for number, (members, words) in enumerate(groups):
        examples: dict[str, list[Piece]] = {}
        for index in members[numpy.argsort(-typicality[members], kind="stable")]:
            sentence = contexts.sentence(index)
            examples.setdefault(sentence.text, mark_pair(sentence, *contexts.pairs[index]))
            if len(examples) == N_EXAMPLES:
                break
        types = Counter(type_pairs[i] for i in members).most_common()
        labels = Counter(label for i in members for label in gold[i]).most_common()
        coherence = _share_common_link(links[members]) * types[0][1] / len(members)
        shown, n_sentences = [*examples.values()], len(set(sentences[members].tolist()))
        described = words, types, labels, shown, n_sentences, coherence
        summaries.append(Cluster(number, len(members), *described, bool(aside[members[0]])))
    return summaries


def _share_common_link(links: sparse.csr_matrix) -> float:
    """A word counts for less in a long link, which would hold a common one by chance."""
    lengths = numpy.asarray(links.sum(axis=1)).ravel()
    shares = links.sign().multiply(numpy.minimum(3 / lengths.clip(1), 1)[:, None]).tocsc()
    commonest = numpy.argsort(-numpy.asarray(shares.sum(axis=0)).ravel())[:3]
    return float(numpy.maximum(shares[:, commonest].toarray().max(axis=1), lengths == 0).mean())


def rank_clusters(clusters: Sequence[Cluster]) -> list[Cluster]:
    """Those worth naming come first, and then the most coherent and widespread."""
    return sorted(clusters, key=lambda cluster: (not cluster.worth_naming, -cluster.merit))


def name_type_pair(head: str, tail: str) -> str:
    return f"{head or '?'} → {tail or '?'}"


def mark_pair(sentence: Span, head: Span, tail: Span) -> list[Piece]:
    """Cut a sentence at the edges of two entities. Where they overlap, the shorter one shows."""
    roles = [
        (span.start_char, span.end_char, role) for span, role in ((head, "head"), (tail, "tail"))
    ]
    roles.sort(key=lambda role: role[1] - role[0])
    text, first = sentence.text, sentence.start_char
    edges = sorted({first, first + len(text), *(edge for role in roles for edge in role[:2])})
    return [
        (text[a - first : b - first], next((r for start, end, r in roles if start <= a < end), ""))
        for a, b in pairwise(edges)
    ]


def as_text(pieces: Sequence[Piece]) -> str:
    """Write an example on one line: "[head Ada] was born in [tail London]."."""
    return " ".join("".join(f"[{role} {text}]" if role else text for text, role in pieces).split())


def _distinctive_words(contexts: Contexts, clusters: numpy.ndarray) -> Iterator[list[str]]:
    # The words between the entities are likeliest to say what the relation is, and names least.
    between, outside = contexts.between(), contexts.outside()
    names = contexts.heads() + contexts.tails()
    weights = numpy.zeros(len(contexts.tokens.terms))
    weights[contexts.tokens.ids[contexts.tokens.content]] = 1
    weights[names.getnnz(axis=0) >= (between + outside).getnnz(axis=0)] /= 3
    present = between.sign().maximum((names + outside).sign() / 2).multiply(weights).tocsr()
    present.eliminate_zeros()
    overall = numpy.asarray(present.sum(axis=0)).ravel()
    for shares in group_means(present, clusters):
        # Each word's part in the cluster's divergence from the corpus. The added 1 holds back
        # words that are seen once, and lets a lone cluster show its commonest words.
        expected = (overall[shares.indices] + 1) / len(clusters)
        scores = shares.data * numpy.log1p(shares.data / expected)
        best = numpy.lexsort((shares.indices, -scores))[:N_WORDS]
        yield [contexts.tokens.terms[term] for term in shares.indices[best]]
