"""Word vectors cut down to a study's corpora. spaCy saves the whole table with every checkpoint."""

from collections.abc import Iterable
from pathlib import Path

import numpy
import spacy
from spacy.vectors import Mode, Vectors
from thinc.api import to_numpy

from spacy_relshift.assembly.sources import open_pipeline
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.errors import RelshiftError
from spacy_relshift.files import PIPELINE, atomic_output
from spacy_relshift.models.paper.clusters import MAX_WORDS


def trim_vectors(pipeline: str | Path, corpora: Iterable[Path], output: Path) -> None:
    """Save a blank pipeline on whose vectors a model trains and scores as it would on the whole
    table, for these corpora and no others.

    pipeline (str | Path): The name or folder of a pipeline with vectors.
    """
    source = open_pipeline(pipeline)
    table = source.vocab.vectors
    if not table.size:
        raise RelshiftError(f"{pipeline} has no word vectors. Try en_core_web_lg, or none.")
    nlp = spacy.blank(source.vocab.lang)
    if table.mode != Mode.default:
        # Floret vectors have no row for each word.
        nlp.vocab.vectors = table
    else:
        docs = (doc for corpus in corpora for doc in read_corpus(corpus, nlp))
        words = {key for doc in docs for token in doc for key in (token.orth, token.lower)}
        found = {key: table.key2row[key] for key in words if key in table.key2row}
        rows = numpy.union1d(numpy.arange(min(MAX_WORDS, len(table))), [0, *found.values()])
        trimmed = Vectors(strings=nlp.vocab.strings, data=to_numpy(table.data[rows]))
        for key, row in sorted(found.items()):
            trimmed.add(key, row=int(rows.searchsorted(row)))
        nlp.vocab.vectors = trimmed
    with atomic_output(output, marker=PIPELINE) as staged:
        nlp.to_disk(staged)
