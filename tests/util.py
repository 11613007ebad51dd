"""Small corpora and pipelines that tests share."""

import os
import random
from pathlib import Path
from unittest.mock import patch

import spacy
from spacy.tokens import Doc, Span
from spacy.util import fix_random_seed, load_config, load_model_from_config, minibatch

from spacy_relshift import NO_RELATION, Relation, set_relations
from spacy_relshift.corpus.reader import make_example

ROOT = Path(__file__).parent.parent

PEOPLE = ["Ada", "Ben Okri", "Chen", "Dora", "Emil Haas", "Farah", "Gus", "Hana Sato"]
PLACES = ["Oslo", "Lima", "New Delhi", "Quito", "Accra", "Porto"]
FIRMS = ["Acme", "Norden Steel", "Vexa", "Pillar Books"]
NAMES = {"PER": PEOPLE, "LOC": PLACES, "ORG": FIRMS}
# The words, with a type in place of each entity, and the relations between those entities.
TEMPLATES = [
    ("PER was born in LOC .", [(0, 1, "born_in")]),
    ("LOC is the birthplace of PER .", [(1, 0, "born_in")]),
    ("PER works for ORG .", [(0, 1, "works_for")]),
    ("ORG hired PER , who was born in LOC .", [(1, 0, "works_for"), (1, 2, "born_in")]),
    ("PER never visited LOC .", []),
    ("PER sued ORG over a shop near LOC .", []),
]
SCHEMA = {
    "born_in": {"says": "{head} was born in {tail}.", "head": "PER", "tail": "LOC"},
    "works_for": {"says": "{head} works for {tail}.", "head": "PER", "tail": "ORG"},
}


def make_doc(vocab, words, ents=(), relations=None, **kwargs):
    """ents: (start, end, type) by token. relations: (head, tail, label), indexing ents."""
    doc = Doc(vocab, words=words.split() if isinstance(words, str) else words, **kwargs)
    spans = [Span(doc, *ent) for ent in ents]
    doc.set_ents(spans)
    if relations is not None:
        set_relations(doc, [(spans[head], spans[tail], label) for head, tail, label in relations])
    return doc


def make_docs(vocab, n=60, seed=0, templates=TEMPLATES):
    """Gold Docs that a model can learn in a few dozen steps."""
    rng = random.Random(seed)
    docs = []
    for index in range(n):
        template, relations = templates[index % len(templates)]
        words, ents = [], []
        for word in template.split():
            filled = rng.choice(NAMES[word]).split() if word in NAMES else [word]
            if word in NAMES:
                ents.append((len(words), len(words) + len(filled), word))
            words += filled
        docs.append(make_doc(vocab, words, ents, relations))
    return docs


def make_examples(nlp, docs):
    return [make_example(nlp, doc, gold_entities=True) for doc in docs]


def strip(nlp, docs):
    """The same Docs with entities and no relations, ready for the pipeline."""
    return [example.predicted for example in make_examples(nlp, docs)]


def train(nlp, examples, steps=40, initialize=True):
    fix_random_seed(0)
    optimizer = nlp.initialize(lambda: examples) if initialize else nlp.resume_training()
    optimizer.learn_rate = 0.003
    batches = list(minibatch(examples, 30))
    for step in range(steps):
        nlp.update(batches[step % len(batches)], sgd=optimizer)
    return nlp


def train_extractor(config=None, docs=None, steps=40):
    nlp = spacy.blank("en")
    nlp.add_pipe("relation_extractor", config=config or {})
    return train(nlp, make_examples(nlp, (docs or make_docs)(nlp.vocab)), steps)


def load_shipped(name, **overrides):
    """An untrained pipeline from a file in configs/."""
    config = load_config(ROOT / "configs" / f"{name}.cfg", overrides=overrides)
    return load_model_from_config(config, auto_fill=True)


def small_batches():
    """A context or a decorator in which `train` and `distil` take quicker steps."""
    return patch.dict(os.environ, SPACY_CONFIG_OVERRIDES="--training.batcher.size 150")


def triples(doc_or_relations):
    is_doc = isinstance(doc_or_relations, Doc)
    relations = doc_or_relations._.relations if is_doc else doc_or_relations
    return [(rel.head.text, rel.label, rel.tail.text) for rel in relations]


def score_table(docs):
    """Every candidate's raw scores, as rows."""
    return [list(c.scores.values()) for doc in docs for c in doc._.relation_candidates]


def scored_doc(vocab, *rows, labels=(NO_RELATION, "a", "b")):
    """A Doc with one candidate for each row of scores, as another extractor would assign them."""
    doc = Doc(vocab, words=[f"w{i}" for i in range(2 * len(rows))])
    candidates = []
    for i, row in enumerate(rows):
        scores = dict(zip(labels, row, strict=True))
        label = max(scores, key=scores.get)
        candidates.append(
            Relation(
                doc[2 * i : 2 * i + 1], doc[2 * i + 1 : 2 * i + 2], label, scores[label], scores
            )
        )
    doc._.relation_candidates = candidates
    return doc
