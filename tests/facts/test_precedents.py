"""What the training facts say of each id."""

import math

import numpy
import pytest

from spacy_relshift.pipeline.pairing.precedents import count_precedents, weigh_precedents

TYPES = {"drug": "Chemical", "rash": "Disease", "toxicity": "Disease"}
IDS = ["drug", "rash", "toxicity", "new"]
DOCS = [(TYPES, [("drug", "rash", "CID"), ("drug", "absent", "CID")])] * 3


def weigh(precedents, *pairs):
    pairs = numpy.array(pairs, dtype="int64").reshape(-1, 2)
    return weigh_precedents(precedents, IDS, pairs, ["NO_RELATION", "CID", "added later"], 0.6, 2.0)


def test_an_id_counts_by_its_record_against_its_types():
    precedents = count_precedents(DOCS, ())
    offsets = weigh(precedents, (3, 1), (3, 2), (3, 3))
    # Half of the diseases are tails, so three documents multiply the odds by 1 + 3 / (2 * 0.5).
    assert offsets[:, 1] == pytest.approx([0.6 * math.log(4), -0.6 * math.log(4), 0])
    assert not offsets[:, [0, 2]].any() and weigh(precedents).shape == (0, 3)


def test_a_symmetric_label_has_no_roles():
    one_way, both_ways = (count_precedents(DOCS, labels) for labels in ((), ["CID"]))
    forward, backward = weigh(both_ways, (0, 1), (1, 0))[:, 1]
    assert forward == pytest.approx(backward) and forward > 0
    assert weigh(one_way, (1, 0))[0, 1] < 0
