import json

import pytest

from spacy_relshift import RelshiftError
from spacy_relshift.teachers.naming import End
from spacy_relshift.teachers.schema import Description, list_types, read_schema
from spacy_relshift.teachers.zero_shot.questions import Claim, judge, make_claim, make_questions
from tests.util import make_doc

WORKS = Description(["{head} works for {tail}."], ["PER"], ["ORG", "GPE"], False)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yml", 'w:\n  says: "{head} works for {tail}."\n  head: PER\n  tail: [ORG, GPE]\n'),
        (
            "a.YAML",
            '\ufeffw:\r\n\r\n  Says: ["{head} works for {tail}."]\r\n  HEAD: PER\r\n'
            "  tail: ORG, GPE",
        ),
        ("a.json", json.dumps({"w": WORKS._asdict()}, indent="\t")),
    ],
)
def test_a_schema_reads_however_it_was_saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_schema(tmp_path / name) == {"w": WORKS}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('w: {says: "{head} works."}', r"the relation 'w'.*has no \{tail\}"),
        ('w: {say: "{head} x {tail}"}', "no key 'say'. Did you mean 'says'"),
        ("w: {head: PER}", "needs a sentence"),
        ("w:\n  says: {head} works for {tail}.", "put quotes round"),
        ('w: "{head} x {tail}"\nw: "{head} y {tail}"', "Name each relation once"),
        ('w: {says: "{head} x {tail}", symmetric: maybe}', "true or false"),
        ('w: {says: "{head} x {tail}", head: 3}', "takes a string"),
        ('NO_RELATION: "{head} x {tail}"', "can't be a label"),
        ("w: !!python/object/apply:print [1]", "not valid YAML"),
        ("- w", "maps each label"),
        ("", "maps each label"),
    ],
)
def test_a_bad_schema_is_named_with_its_fix(tmp_path, text, message):
    (tmp_path / "schema.yml").write_text(text)
    with pytest.raises(RelshiftError, match=f"schema.yml: .*{message}"):
        read_schema(tmp_path / "schema.yml")


def test_the_general_schema_suits_spacys_english_pipelines(en_core_web_sm):
    import spacy

    schema = read_schema("general")
    assert len(schema) == 15
    assert list_types(schema) <= set(spacy.load(en_core_web_sm).get_pipe("ner").labels)


def ask(doc, head, tail, says="{head} works for {tail}."):
    (question,) = make_questions(
        Claim(doc.ents[head], doc.ents[tail], WORKS._replace(says=[says])), 15
    )
    return tuple(question)


def test_braces_and_dollars_stay_text(blank):
    doc = make_doc(blank.vocab, r"{tail} paid \1${x}", [(0, 1, "PER"), (2, 3, "ORG")])
    assert ask(doc, 0, 1, "{Head} owes {0} $5 to {tail}")[1] == r"{tail} owes {0} $5 to \1${x}"


def test_a_name_that_occurs_twice_is_told_apart(blank):
    ents = [(0, 1, "PER"), (2, 3, "ORG"), (4, 5, "PER")]
    doc = make_doc(blank.vocab, "Ada joined Acme and Ada left", ents)
    assert ask(doc, 0, 1)[0] == "Ada joined Acme and X left"
    assert ask(doc, 2, 1)[0] == "Y joined Acme and Ada left"
    assert ask(doc, 2, 0) == ("Ada joined Acme and Ada (2) left", "Ada (2) works for Ada.")


def test_a_premise_is_the_pairs_own_sentences_and_has_a_limit(blank):
    starts = [True, False, True, *[False] * 42]
    ents = [(2, 3, "PER"), (4, 5, "ORG")]
    doc = make_doc(blank.vocab, "Hello . Ada joined Acme" + " on" * 40, ents, sent_starts=starts)
    assert ask(doc, 0, 1)[0] == "Ada joined Acme" + " on" * 15


def test_both_orders_of_a_symmetric_pair_are_one_claim(blank):
    ends = [
        End(s, [s.label_])
        for s in make_doc(blank.vocab, "Acme Ada", [(0, 1, "ORG"), (1, 2, "PER")]).ents
    ]
    assert make_claim(WORKS, *ends) is None
    both = WORKS._replace(symmetric=True)
    assert (
        make_claim(both, *ends) == make_claim(both, *ends[::-1]) == (ends[1][0], ends[0][0], both)
    )


def test_too_many_questions_are_refused_before_any_is_asked(blank):
    doc = make_doc(blank.vocab, "Ada Acme", [(0, 1, "PER"), (1, 2, "ORG")])
    with pytest.raises(RelshiftError, match="100,001 questions"):
        judge([Claim(*doc.ents, WORKS)] * 100_001, None, 15)
