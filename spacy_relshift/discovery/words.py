"""Representations from the words in, between and around the entities.

The weights of the parts were chosen on the second hundred pairs of each FewRel relation, and
on the Re-DocRED type pairs that benchmarks/hachey.py tunes on.
"""

import numpy
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from spacy.language import Language
from thinc.api import to_numpy

from ..errors import RelshiftError
from .condense import condense
from .contexts import Contexts
from .features import Count, Features, Size, join_columns, number

# Names that say nothing give 1. FewRel, SemEval, CoNLL04 and SciERC give 2.4 to 6.
MIN_NAME_LIFT = 1.5


def words(
    contexts: Contexts, *, seed: int = 0, dimensions: Size = 100, neighbours: Count = 20
) -> Features:
    """Represent a pair by tf-idf of its parts and its entity types. It needs no model."""
    between, link = contexts.between(), contexts.between(stop_words=True)
    sentence, forward = between + contexts.outside(), contexts.head_first[:, None]
    parts = [
        (1.0, between),
        (0.7, join_columns([link.multiply(forward), link.multiply(~forward)])),
        (0.6, contexts.near(3)),
    ]
    types = number(contexts.type_pairs())
    if types.any():
        parts.append((1.0, sentence))
    else:
        # With no types to tell the entities apart, their own words and shapes stand in.
        tails = contexts.tails()
        names = contexts.heads() + tails
        shapes = [number(pair[end][-1].shape_[:2] for pair in contexts.pairs) for end in (0, 1)]
        parts.append((0.5, join_columns([_one_hot(numbers) for numbers in shapes])))
        if _predicts(_tf_idf(names), _tf_idf(link + contexts.outside())):
            parts += [(2.0, sentence + names), (0.7, tails)]
        else:
            parts.append((1.0, sentence))
    blocks = [weight * _tf_idf(counts) for weight, counts in parts]
    blocks.append((2 if types.any() else 1) * _one_hot(types))
    return condense(join_columns(blocks), dimensions=dimensions, neighbours=neighbours, seed=seed)


def vectors(
    contexts: Contexts,
    *,
    nlp: Language | None = None,
    seed: int = 0,
    dimensions: Size = 32,
    neighbours: Count = 20,
) -> Features:
    """Represent a pair by the mean word vectors of its parts, by default the Docs' own."""
    vocab = (nlp or contexts.docs[0]).vocab
    if not vocab.vectors.size:
        raise RelshiftError(
            "The representation 'vectors' needs word vectors. Name a spaCy pipeline that has "
            "them, as in `encoder=en_core_web_lg`."
        )
    # Some words, such as names, have a vector only with their capital.
    forms = [
        next(filter(vocab.has_vector, (term, term.title(), term.upper())), term)
        for term in contexts.tokens.terms
    ]
    table = normalize(numpy.vstack([to_numpy(vocab.get_vector(form)) for form in forms]))
    between = contexts.between()
    parts = [
        (1.0, contexts.heads()),
        (1.0, contexts.tails()),
        (0.7, between),
        (0.7, contexts.near(3)),
        (0.7, between + contexts.outside()),
    ]
    rows = numpy.hstack([weight * _centre(counts @ table) for weight, counts in parts])
    return condense(rows, dimensions=dimensions, neighbours=neighbours, seed=seed)


def _one_hot(numbers: numpy.ndarray) -> sparse.csr_matrix:
    return sparse.identity(numbers.max() + 1, dtype="float32", format="csr")[numbers]


def _tf_idf(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    counts.eliminate_zeros()
    # A term in only one row can't make two rows alike.
    counts = counts[:, counts.getnnz(axis=0) > 1]
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts) if counts.nnz else counts


def _predicts(names: sparse.csr_matrix, contexts: sparse.csr_matrix) -> bool:
    """Whether pairs that share a name are clearly more alike in context than any two pairs.

    Where the same few names recur in every relation, they would split the clusters by name.
    """
    own = contexts.multiply(contexts).sum(axis=1)

    def mean_similarity(groups: sparse.csr_matrix) -> float:
        # Over any two different rows of a column of `groups`, with no matrix of all pairs.
        squares = groups.power(2)
        total = (groups.T @ contexts).power(2).sum() - (squares.T @ own).sum()
        return total / max(numpy.square(groups.sum(axis=0)).sum() - squares.sum(), 1e-6)

    everything = sparse.csr_matrix(numpy.ones((names.shape[0], 1)))
    return mean_similarity(names.astype("float64")) > MIN_NAME_LIFT * mean_similarity(everything)


def _centre(rows: numpy.ndarray) -> numpy.ndarray:
    rows, filled = normalize(rows, copy=False), rows.any(axis=1)
    if filled.any():
        rows[filled] -= rows[filled].mean(axis=0, dtype="float64").astype(rows.dtype)
    return normalize(rows, copy=False)
