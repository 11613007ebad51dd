"""Samples from a classifier whose scores are exactly calibrated under its training priors."""

import numpy

from spacy_relshift.shift.adjustment import Adjustment
from spacy_relshift.shift.fit import Setup
from spacy_relshift.shift.sample import Sample

LABELS = ("NO_RELATION", "a", "b")
SOURCE = numpy.array([0.5, 0.3, 0.2])
TARGET = numpy.array([0.9, 0.02, 0.08])
SETUP = Setup(LABELS, Adjustment(source=SOURCE))


def simulate(n_sentences, priors=TARGET, *, seed=0, separation=2.0, sharpness=1.0):
    """Four pairs a sentence. Each label's evidence is a Gaussian round its own axis."""
    rng = numpy.random.default_rng(seed)
    gold = numpy.eye(3, dtype=bool)[rng.choice(3, 4 * n_sentences, p=priors)]
    evidence = rng.normal(size=gold.shape) + separation * gold
    scores = (numpy.exp(separation * evidence) * SOURCE) ** sharpness
    return make_sample(scores / scores.sum(axis=1, keepdims=True), gold.argmax(axis=1), 4)


def make_sample(scores, labels, pairs_per_sentence=1):
    scores = numpy.array(scores, dtype="float64")
    gold = numpy.eye(scores.shape[1], dtype=bool)[labels]
    sentences = numpy.arange(len(scores)) // pairs_per_sentence
    return Sample(scores, gold, sentences, numpy.bincount(sentences, ~gold[:, 0]))
