"""Save today's formats in a new folder: python -m tests.stored.make tests/stored/format-N

The folders that exist were written by earlier releases. Never change them.
"""

import json
import sys
from pathlib import Path

import spacy

from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.workflows.pipelines import predict_examples
from tests.util import NAMES, make_docs, make_examples, train

TEXTS = ["Vexa hired Chen, who was born in Lima. Gus never visited Oslo.", "Nobody came."]
ENCODER = {"width": 16, "hidden_width": 32, "embed_size": 64}


def describe(doc):
    """What a Doc's relations say, as plain values."""
    return {
        name: [[r.head.text, r.label, r.tail.text, r.score] for r in getattr(doc._, name)]
        for name in ("relations", "relation_candidates")
    }


def main(folder):
    folder.mkdir()
    nlp = spacy.blank("xx")
    nlp.add_pipe("relation_extractor", config={"model": {"encoder": ENCODER}})
    train(nlp, make_examples(nlp, make_docs(nlp.vocab)), steps=150)
    sample = list(predict_examples(nlp, make_docs(nlp.vocab, 10, seed=1), "gold"))
    nlp.add_pipe("label_shift_adjuster").fit(sample, "temperature").configure(max_threshold=0.3)
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": k, "pattern": n} for k, names in NAMES.items() for n in names])
    nlp.add_pipe("sentencizer", first=True)
    nlp.to_disk(folder / "pipeline")

    docs = list(nlp.pipe(TEXTS))
    (folder / "expected.json").write_text(json.dumps({doc.text: describe(doc) for doc in docs}))
    docs[0]._.relation_pairs = [(r.head, r.tail) for r in docs[0]._.relation_candidates]
    for name in ("docs.spacy", "docs.jsonl"):
        write_corpus(docs, folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
