import pytest

from spacy_relshift import RelshiftError
from tests.corpus.samples import FILES, TRIPLES, Converted, pair_texts


def table(*labels):
    lines = [f"Ada left Oslo {number},Ada,Oslo,{label}\n" for number, label in enumerate(labels)]
    return {"a.csv": "text,head,tail,label\n" + "".join(lines)}


def test_the_usual_negatives_are_recognised_and_reported(tmp_path):
    spellings = ["no_relation", "NA", "N/A", "None", "Other", "No-rel", "NO_RELATION"]
    out = Converted(tmp_path, table("left", *spellings))
    assert out.result.negative_labels == dict.fromkeys(spellings, 1)
    assert out.triples == [("Ada", "left", "Oslo")]
    assert all(pair_texts(doc) == [("Ada", "Oslo")] for doc in out.docs)


@pytest.mark.parametrize(
    "labels, negatives", [("01", ["0"]), (("TRUE", "False"), ["False"]), ("012", [])]
)
def test_zero_and_false_are_negative_only_in_binary_data(tmp_path, labels, negatives):
    assert list(Converted(tmp_path, table(*labels)).result.negative_labels) == negatives


def test_a_named_negative_replaces_the_usual_ones(tmp_path):
    out = Converted(tmp_path, table("Other", "nil"), negative_labels=["nil"])
    assert (out.result.negative_labels, out.triples) == ({"nil": 1}, [("Ada", "Other", "Oslo")])


def test_labels_are_renamed_dropped_and_reversed_by_their_names_in_the_input(tmp_path):
    options = {"rename": {"works_for": "employs"}, "reverse": ["works_for"], "drop": ["born_in"]}
    out = Converted(tmp_path, FILES["native"], **options)
    assert sorted(out.triples) == [TRIPLES[1], ("Acme", "employs", "Zoë Okri")]
    assert "1 x relation with 'born_in', as `drop` asks" in out.summary


def test_a_listed_pair_that_loses_its_label_is_unknown_unless_renamed_to_the_negative(tmp_path):
    out = Converted(tmp_path, table("a", "b", ""), drop=["a"], rename={"b": "NO_RELATION"})
    assert [pair_texts(doc) for doc in out.docs] == [[], [("Ada", "Oslo")], []]
    assert "1 x relation with an empty label" in out.summary


def test_the_pairs_option_overrides_the_format(tmp_path):
    assert pair_texts(Converted(tmp_path, table("a"), pairs="all").docs[0]) is None
    docs = Converted(tmp_path, FILES["native"], pairs="listed").docs
    assert [pair_texts(doc) for doc in docs[1:]] == [[("Chen", "Lima")], []]


def test_labels_that_differ_only_in_case_are_pointed_out(tmp_path):
    assert "('Left' and 'left')" in Converted(tmp_path, table("Left", " left ")).summary


def test_a_rule_for_an_unknown_label_gets_the_nearest(tmp_path):
    with pytest.raises(RelshiftError, match=r"`drop`: .* Did you mean 'born_in'"):
        Converted(tmp_path, FILES["native"], drop=["bornin"])
