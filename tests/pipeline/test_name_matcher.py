import pickle
import random
import unicodedata
from importlib.metadata import entry_points

import pytest
from spacy.matcher import PhraseMatcher
from spacy.tokens import Span

from spacy_relshift.entities.name_matcher import FACTORY, NameMatcher
from tests.corpus.samples import NLP


def make_matcher(*names, ignore_case=False):
    matcher = NameMatcher()
    matcher.ignore_case = ignore_case
    for name in names:
        matcher.add(matcher.key(name), "NAME", name)
    return matcher


def find(matcher, text):
    return [entity.text for entity in matcher(NLP(text)).ents]


def test_it_finds_the_leftmost_longest_matches_of_spacys_phrase_matcher():
    rng = random.Random(0)

    def phrase(n):
        return " ".join(rng.choices(["New", "York", "City", "of", "Bank", "&"], k=n))

    names = {phrase(rng.randint(1, 4)) for _ in range(12)}
    oracle = PhraseMatcher(NLP.vocab)
    oracle.add("NAME", list(map(NLP, names)))
    doc = make_matcher(*names)(NLP(phrase(500)))
    expected = []
    for _, start, end in sorted(oracle(doc), key=lambda match: (match[1], -match[2])):
        if not expected or start >= expected[-1][1]:
            expected.append((start, end))
    assert len(expected) > 20
    assert [(entity.start, entity.end) for entity in doc.ents] == expected


@pytest.mark.parametrize(
    "name, spelling",
    [
        ("Washington, D.C.", "Washington , D.C."),
        ("O'Neil", "O’Neil"),
        ("New York", "New\n York"),
        ("Zoë", unicodedata.normalize("NFD", "Zoë")),
    ],
)
def test_spacing_quotes_and_composition_do_not_matter(name, spelling):
    assert find(make_matcher(name), f"Ask {spelling} now") == [spelling]


def test_case_matters_unless_it_is_ignored_and_a_part_of_a_word_is_no_match():
    assert find(make_matcher("Ada"), "Adam, ADA and Ada") == ["Ada"]
    assert find(make_matcher("Ada", ignore_case=True), "Adam, ADA and Ada") == ["ADA", "Ada"]


def test_entities_that_a_doc_has_are_kept():
    doc = NLP("Ada Lovelace met Ada")
    doc.ents = [Span(doc, 0, 2, "PERSON")]
    assert [entity.label_ for entity in make_matcher("Ada")(doc).ents] == ["PERSON", "NAME"]


def test_it_survives_saving_and_loads_with_no_import():
    matcher = make_matcher("New York", ignore_case=True)
    for copy in (NameMatcher().from_bytes(matcher.to_bytes()), pickle.loads(pickle.dumps(matcher))):
        assert [entity.kb_id_ for entity in copy(NLP("in new york")).ents] == ["New York"]
    assert FACTORY in entry_points(group="spacy_factories").names
