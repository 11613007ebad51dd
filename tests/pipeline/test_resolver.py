"""Which mentions the resolver makes one entity."""

import pickle
import re

import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_relshift.coref.resolver import Resolver
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.doc.arguments import get_arguments, set_arguments
from spacy_relshift.evaluation.scorer import score_entities, score_relations
from spacy_relshift.workflows.train.command import train
from tests.util import make_docs, small_batches

NLP = spacy.blank("en")
TYPES = {"P": "PERSON", "O": "ORG", "G": "GPE", "C": "Chemical"}


def mark(text, nlp=NLP):
    """ "<P Ann> left . / Next ." has a person, and two sentences. "<P:Q1 Ann>" has an id."""
    words, starts, spans = [], {0}, []
    for kind, kb_id, name, word in re.findall(r"<(\w):?(\w*) ([^>]*)>|(\S+)", text):
        if word == "/":
            starts.add(len(words))
            continue
        added = (name or word).split()
        spans += [(len(words), len(words) + len(added), TYPES[kind], kb_id)] if kind else []
        words += added
    doc = Doc(nlp.vocab, words=words, sent_starts=[i in starts for i in range(len(words))])
    doc.ents = [Span(doc, start, end, label, kb_id=kb_id) for start, end, label, kb_id in spans]
    return doc


def resolve(doc):
    """Each mention whose entity goes by another name."""
    doc = mark(doc) if isinstance(doc, str) else doc
    named = (
        (s.text, s.kb_id_.removeprefix("unlinked:")) for s in Resolver()(doc, get_arguments(doc))
    )
    return [(text, name) for text, name in named if name not in ("", text)]


@pytest.mark.parametrize(
    ("text", "short", "full"),
    [
        ("<P Ann Okoye> left . / <P Okoye> won .", "Okoye", "Ann Okoye"),
        ("<P Ann Okoye> left . / <P Dr. Okoye> won .", "Dr. Okoye", "Ann Okoye"),
        ("<P Okoye> won . / <P Ann B. Okoye> left .", "Okoye", "Ann B. Okoye"),
        ("<P Ann B. Okoye> left . / <P A. Okoye> won .", "A. Okoye", "Ann B. Okoye"),
        ("<O Acme Steel Inc.> fell . / <O Acme Steel> rose .", "Acme Steel", "Acme Steel Inc."),
        ("<O Norvale Bank> fell . / <O Norvale> rose .", "Norvale", "Norvale Bank"),
        ("<O Bank of West Asia> fell . / <O B.W.A.> rose .", "B.W.A.", "Bank of West Asia"),
        ("<O Kelp Research Trust> ( <O KeRT> ) fell .", "KeRT", "Kelp Research Trust"),
        ("<P Laura F. Benwick> ( <P LFB> ) left .", "LFB", "Laura F. Benwick"),
        ("<G Palo Alto> ( <G PA> ) grew .", "PA", "Palo Alto"),
        ('<O Acme> ( the " <O Buyer> " ) paid .', "Buyer", "Acme"),
        ("<P Ann Bea Roe> left . / <P Ann Roe> won .", "Ann Roe", "Ann Bea Roe"),
        ("<P Ann Roe> . / <P Ann Bea Roe> is a mother .", "Ann Roe", "Ann Bea Roe"),
        ("<P Ann Bea Roe> left . / <P Ann B. Roe> won .", "Ann B. Roe", "Ann Bea Roe"),
        ("<O Norvale Bank> fell . / <O Norvale> owns a farm .", "Norvale", "Norvale Bank"),
        ("<P Ann Okoye> , known as <P Birdie> , sang .", "Birdie", "Ann Okoye"),
        (
            "<P Ann Okoye> sings . / Then came <P Tom Okoye> . / <P Okoye> won .",
            "Okoye",
            "Ann Okoye",
        ),
    ],
)
def test_two_names_are_one_entity(text, short, full):
    assert resolve(text) == [(short, full)]


@pytest.mark.parametrize(
    "text",
    [
        "<P Ann Okoye> met <P Tom Okoye> . / <P Okoye> won .",
        "<P Ann Okoye> left . / <P Tom Okoye> stayed . / <P Okoye> won .",
        "<P Tom Okoye> left . / <P Mrs. Okoye> won .",
        "<P Ann Okoye> left . / <P Mr. Okoye> won .",
        "<P Tom Okoye Jr.> left . / <P Tom Okoye> won .",
        "<P Tom Ford> left . / <O Ford> rose .",
        "<O Acme Inc.> fell . / <O Acme GmbH> rose .",
        "<O Acme Motors> belongs to <O Acme> .",
        "<O Acme Music> fell . / <O Acme> rose .",
        "<O Denver Steel> fell . / <G Denver> is cold .",
        "<O Big Wide Air> fell . / <O Bank of West Asia> too . / <O BWA> rose .",
        "<P Peter H. W. Halloran> left . / <P Peter W. Halloran> won .",
        "<P Peter Hugh Ward Roe> left . / <P Peter Ward Roe> won .",
        "<P Peter Roe> built it . / <P Peter James Roe> took over .",
        "<P Peter James Roe> left . / Father <P Peter Roe> stayed .",
        "<P Peter James Roe> met <P Peter Roe> .",
        "<P Roe> built it . / A son , <P Peter Roe> , took over .",
        "<O Norvale Motors> grew . / This is a unit of <O Norvale> .",
        "<O Norvale Motors> grew . / <O Norvale> , the parent , fell .",
        "<O Norvale Motors> grew . / <O Norvale> owns it .",
        "<O Norvale Motors> grew . / <O Norvale AG> fell .",
        "<O Norvale Ltd> is owned by <O Norvale> .",
        "<O Norvale Motors> grew . / <O Norvale Music> too . / <O Norvale> fell .",
        "<G Carlsbad> ( <G CA> ) grew .",
        "<O Carlsbad> ( <O CA> ) grew .",
        "<O Nordic Steel> ( <G NO> ) grew .",
        "<P Ann Lee> ( <G AL> ) voted .",
        "<P Ann Lee Roe> ( <P AE> ) voted .",
        "<C CO> is a gas . / <C Co> is a metal .",
        "<P:Q1 Ann Okoye> left . / <P:Q2 Okoye> won .",
    ],
)
def test_names_that_may_be_of_two_entities_stay_apart(text):
    assert [pair for pair in resolve(text) if pair[1] not in ("Q1", "Q2")] == []
    doc = mark(text)
    ids = [span.kb_id_ or span.text for span in Resolver()(doc, doc.ents)]
    assert len(set(ids)) == len(ids)


@pytest.mark.parametrize(
    "text",
    [
        "<G Calder> ( <G CA> ) , <G Costa Alta> ( <G CA> ) and <G Casa Azul> ( <G CA> ) grew .",
        '<O Acme> ( " <O Seller> " ) sold . / <O Vexa> ( " <O Seller> " ) sold .',
        "<O Norvale Motors> grew . / <O Norvale> fell . / <O Norvale> paid <O Norvale Motors> .",
    ],
)
def test_a_name_that_comes_again_may_show_that_it_is_no_alias(text):
    assert resolve(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<P Kim Lee> is a vet . / She left . / Her dog stayed .", ["Kim Lee"] * 2),
        (
            "<P Peter Roe> married <P Helen Lee> . / She left . / He stayed .",
            ["Helen Lee", "Peter Roe"],
        ),
        ("<P Kim Lee> is a vet . / His father , <P Sam Roe> , left . / He stayed .", ["Kim Lee"]),
        ("<P Tom Roe> sang . / His brother is a doctor . / He left . / He won .", ["Tom Roe"]),
        ("<P Tom Roe> sang . / In May , his best friend left . / He won .", ["Tom Roe"]),
        ("<P Tom Roe> sang . / His mother is a doctor . / He left .", ["Tom Roe"] * 2),
        (
            "<P Tom Roe> sang . / His wife , <P Kim Lee> , left . / She won .",
            ["Tom Roe", "Kim Lee"],
        ),
        ("<P Tom Roe> 's brother is a doctor . / He left .", []),
        ("The brother of <P Tom Roe> is a doctor . / He left .", []),
        ("<P Ann Roe> has a daughter . / She left .", []),
        ("<P Tom Roe> sang . / A spokesman said he left .", []),
        ("<P Tom Roe> sang . / The son of a farmer , he left . / He won .", ["Tom Roe"] * 2),
        ("<P Tom Roe> , a lawyer , sang . / He left .", ["Tom Roe"]),
        ("<O Norvale Bank> bought a startup . / The startup is in <G Oslo> . / It grew .", []),
        ("<O Norvale Bank> bought a small rival . / It is in <G Oslo> .", []),
        ("<O Norvale Bank> bought a startup . / The company is in <G Oslo> .", []),
        ("<O Norvale Bank> bought a startup . / The bank is in <G Oslo> .", ["Norvale Bank"]),
        ("<O Acme> bought <O Vexa> , a startup . / The startup is in <G Oslo> .", ["Vexa"]),
        ("<O Acme> bought a startup called <O Vexa> . / The startup grew .", ["Vexa"]),
        ("<O Acme> is a small startup . / The startup is in <G Oslo> .", ["Acme"]),
        ("<P Kim Lee> sang . / In 1990 , <P Sam Roe> came . / He left .", ["Sam Roe"]),
        ("<O Acme> bought <O Vexa> . / It grew . / The company is in <G Oslo> .", ["Acme"] * 2),
        ("<O Acme> paid <O Corbin University> . / The university grew .", ["Corbin University"]),
        ("<P Helen Lee> and <P Mary Roe> met . / She left .", []),
        ("<P Peter Roe> left . / She stayed .", []),
        ("She left . / <P Helen Lee> stayed .", []),
        ("<O Acme> grew . / It rained . / It is clear that prices rose .", []),
        ("<O Acme> grew . / The club won .", []),
        ("<P Helen Lee> left . / <P Helen Lee> said she won .", []),
    ],
)
def test_an_anaphor_refers_to_an_entity_when_that_is_clear(text, expected):
    assert [name for _, name in resolve(text)] == expected


def test_an_id_spreads_to_the_entitys_other_mentions():
    found = resolve("<P:Q1 Ann Okoye> left . / <P Okoye> won . / She sang .")
    assert found == [("Ann Okoye", "Q1"), ("Okoye", "Q1"), ("She", "Q1")]


def test_coreference_clusters_are_believed():
    doc = mark("<P Helen Lee> met <P Mary Roe> . / She beat <P Lee> .")
    doc.spans["coref_clusters_1"] = [doc[3:5], doc[6:7]]
    assert resolve(doc) == [("She", "Mary Roe")]


def test_another_language_has_its_names_merged():
    doc = mark("<P Ann Okoye> kam . / <P Okoye> ging her .", spacy.blank("de"))
    assert resolve(doc) == [("Okoye", "Ann Okoye")]


def test_a_chemical_is_no_pronoun_and_a_second_run_changes_nothing():
    doc = mark("<P Tom Roe> used <C:D1 His> . / He left . / <P Roe> won .")
    for _ in range(2):
        set_arguments(doc, Resolver()(doc, get_arguments(doc)))
        assert [span.text for span in doc.ents] == ["Tom Roe", "His", "Roe"]
        assert resolve(doc) == [("His", "D1"), ("He", "Tom Roe"), ("Roe", "Tom Roe")]


@pytest.mark.parametrize(("gold_text", "precision"), [("She", 1.0), ("<P She>", 0.5)])
def test_a_pronoun_is_scored_only_if_the_annotations_mark_it(gold_text, precision):
    doc, gold = (
        mark(f"<P Ann> left <G Oslo> . / {she} left <G Lima> .") for she in ("She", gold_text)
    )
    set_arguments(doc, spans := Resolver()(doc, doc.ents))
    doc._.relations = [(*spans[:2], "left"), (*spans[2:], "left")]
    gold._.relations = [(*gold.ents[:2], "left")]
    assert score_relations([Example(doc, gold)])["rel_micro_p"] == precision
    assert score_entities([Example(doc, gold)])["ents_f"] == 1


@pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
@small_batches()
def test_a_trained_pipeline_names_the_entity_of_a_pronoun(tmp_path):
    write_corpus(make_docs(NLP.vocab, 120), tmp_path / "data.jsonl")
    train(tmp_path / "data.jsonl", tmp_path / "model", preset="fast", steps=120)
    nlp = spacy.load(tmp_path / "model")
    text = "Hana Sato works for Vexa . She was born in Lima ."
    twice = nlp(nlp(text))
    for doc in (twice, pickle.loads(pickle.dumps(nlp))(text), *nlp.pipe([text], n_process=2)):
        facts = [(r.head_name, r.label, r.tail_name) for r in doc._.relations]
        assert facts == [("Hana Sato", "works_for", "Vexa"), ("Hana Sato", "born_in", "Lima")]
        assert [span.text for span in doc.ents] == ["Hana Sato", "Vexa", "Lima"]
