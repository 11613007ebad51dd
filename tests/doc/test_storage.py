import copy
import json
import pickle

import pytest
import srsly
from spacy.tokens import Doc, DocBin, Span

from spacy_relshift import NO_RELATION, Relation, RelshiftError, get_relations, set_relations
from spacy_relshift.doc import register_extensions
from tests.util import make_doc, make_docs, strip, triples

NAMES = ["relations", "relation_candidates", "relation_pairs"]
SCORES = {NO_RELATION: 0.25, "per:born": 0.75}


@pytest.fixture
def doc(blank):
    doc = make_doc(
        blank.vocab,
        "Ada Lovelace left New York . Chen joined Acme .",
        [(0, 2, "PER"), (3, 5, "LOC"), (6, 7, "PER"), (8, 9, "ORG")],
        sent_starts=[True] + [False] * 5 + [True] + [False] * 3,
    )
    ada, york, chen, acme = doc.ents
    born = Relation(ada, york, "per:born", 0.75, SCORES)
    doc._.relations = [(chen, acme, "US$"), born]
    doc._.relation_candidates = [born, Relation(acme, chen, NO_RELATION, 1.0)]
    doc._.relation_pairs = [(ada, york), (acme, chen)]
    return doc


def describe(doc):
    def relation(r):
        return r.head.text, r.head.label_, r.tail.text, r.label, r.score, r.scores

    return (
        [relation(r) for r in doc._.relations],
        [relation(r)[:5] for r in doc._.relation_candidates],
        [(head.text, tail.text) for head, tail in doc._.relation_pairs],
    )


def merge_entities(doc):
    with doc.retokenize() as retokenizer:
        for entity in doc.ents:
            retokenizer.merge(entity)
    return doc


def through_docbin(doc):
    data = DocBin(docs=[doc], store_user_data=True).to_bytes()
    return next(DocBin().from_bytes(data).get_docs(doc.vocab))


def split_and_join(doc):
    return Doc.from_docs([sentence.as_doc(copy_user_data=True) for sentence in doc.sents])


def test_relations_come_in_text_order_with_their_spans(doc):
    first, second = doc._.relations
    assert (first.head, first.tail, first.scores) == (doc.ents[0], doc.ents[1], SCORES)
    assert (second.label, second.score, second.scores) == ("US$", 1.0, None)


def test_pairs_behave_as_a_tuple_of_tuples(doc):
    ada, york, chen, acme = doc.ents
    pairs = doc._.relation_pairs
    assert pairs == ((ada, york), (acme, chen)) == doc._.relation_pairs == pairs
    assert (acme, chen) in pairs and pairs[-1][0] == acme and set(pairs) == {*pairs[::-1]}
    assert srsly.is_json_serializable(list(pairs))
    doc._.relation_pairs += ((york, ada),)
    assert len(doc._.relation_pairs) == 3


def test_a_new_doc_has_nothing(blank):
    doc = blank("")
    assert (doc._.relations, doc._.relation_candidates, doc._.relation_pairs) == ((), (), None)
    doc._.relation_pairs = ()
    assert through_docbin(doc)._.relation_pairs == ()


@pytest.mark.parametrize(
    "trip",
    [
        lambda doc: Doc(doc.vocab).from_bytes(doc.to_bytes()),
        lambda doc: pickle.loads(pickle.dumps(doc)),
        lambda doc: Doc(doc.vocab).from_json(doc.to_json(NAMES)),
        lambda doc: Doc(doc.vocab).from_json(json.loads(json.dumps(doc.to_json(NAMES)))),
        lambda doc: Doc(doc.vocab).from_json(json.loads(srsly.json_dumps(doc.to_json(NAMES)))),
        Doc.copy,
        through_docbin,
        merge_entities,
        split_and_join,
    ],
)
def test_all_three_survive(doc, trip):
    expected = describe(doc)
    assert describe(trip(doc)) == expected


def test_a_slice_keeps_only_its_own_relations(doc):
    assert triples(doc[6:].as_doc(copy_user_data=True)) == [("Chen", "US$", "Acme")]
    assert triples(doc[:2].as_doc(copy_user_data=True)) == []


def test_joining_does_not_revive_a_relation_on_other_words(doc, blank):
    other = blank("Nobody did anything at all today or on any other day.")
    joined = Doc.from_docs([other, doc[6:].as_doc(copy_user_data=True), other])
    assert triples(joined) == [("Chen", "US$", "Acme")]
    assert joined._.relations[0].head.start == len(other)


def test_joined_copies_each_keep_their_relations(doc):
    starts = [relation.head.start for relation in Doc.from_docs([doc, doc])._.relations]
    assert starts == [0, 6, 10, 16]


def test_assigning_replaces_and_leaves_a_copy_alone(doc):
    copy = doc.copy()
    doc._.relations = [relation for relation in doc._.relations if relation.score == 1]
    assert (len(doc._.relations), len(copy._.relations)) == (1, 2)


def test_nested_spans_and_repeated_words_stay_apart(blank):
    doc = blank("New York University and New York")
    spans = [Span(doc, 0, 3, "ORG"), Span(doc, 0, 2, "LOC"), Span(doc, 4, 6, "LOC")]
    doc._.relations = [(spans[0], spans[1], "in"), (spans[0], spans[2], "in")]
    assert [relation.tail for relation in through_docbin(doc)._.relations][1].start == 4
    assert [relation.tail for relation in doc._.relations] == spans[1:]


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda doc, other: (doc[:1], doc[1:2], NO_RELATION), "can't hold NO_RELATION"),
        (lambda doc, other: (doc[0], doc[1], "a"), "must be a Span"),
        (lambda doc, other: (other[:1], doc[1:2], "a"), "another Doc"),
        (lambda doc, other: (doc[:1], doc[1:2], ""), "non-empty"),
        (lambda doc, other: (doc[:1], doc[1:2], "a", float("nan")), "finite"),
        (lambda doc, other: "a", "Expected a Relation"),
    ],
)
def test_a_bad_assignment_changes_nothing(doc, blank, make, message):
    with pytest.raises(RelshiftError, match=message):
        doc._.relations = [make(doc, blank("Other words"))]
    assert len(doc._.relations) == 2


def test_a_later_format_is_refused(doc):
    for key, block in doc.user_data.items():
        doc.user_data[key] = {**block, "version": 99}
    with pytest.raises(RelshiftError, match="format 99"):
        get_relations(doc)


def test_the_functions_outlive_a_foreign_extension(doc):
    Doc.set_extension("relations", default=None, force=True)
    try:
        assert register_extensions() == ["relations"]
        set_relations(doc, get_relations(doc)[:1])
        assert doc._.relations is None
        assert triples(get_relations(doc)) == [("Ada Lovelace", "per:born", "New York")]
    finally:
        Doc.remove_extension("relations")
        register_extensions()


@pytest.mark.parametrize("listed_first", [True, False])
def test_a_doc_with_no_list_of_pairs_keeps_its_candidates_when_joined(trained, listed_first):
    listed, free = strip(trained, make_docs(trained.vocab, 3)[::2])
    listed._.relation_pairs = [listed.ents]
    for doc in (listed, free):
        doc[0].is_sent_start = True
    joined = trained(Doc.from_docs([listed, free] if listed_first else [free, listed]))
    assert len(joined._.relation_candidates) == 3
    assert {relation.label for relation in joined._.relations} == {"born_in", "works_for"}


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_relation_is_a_relation(blank, duplicate):
    (relation,) = make_docs(blank.vocab, 1)[0]._.relations
    assert (duplicate(relation).head, duplicate(relation)) == (relation.head, relation)
