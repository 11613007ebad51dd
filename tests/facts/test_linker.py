import pytest
from spacy.tokens import Span

from spacy_relshift.pipeline.facts.linker import Linker

NAMES = {
    "cerebral hemorrhage": "D1",
    "hypertension": "D2",
    "hepatitis B": "D3",
    "methanol": "D4",
    "NO": "D5",
    "seizure": "D6",
}


@pytest.fixture
def link():
    linker = Linker()
    linker.learn((name, "X", kb_id) for name, kb_id in NAMES.items())
    linker.learn(
        [("cold", "", "D7"), ("cold", "", "D8"), ("seizure", "X", "D9"), ("gout", "", "D0")]
    )
    return linker


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Haemorrhages, cerebral", "D1"),
        ("hypertention", "D2"),
        ("SEIZURES", "D6"),
        ("gout", "D0"),
        ("NO", "D5"),
        *(
            (name, f"unlinked:{name.lower()}")
            for name in ("no", "hypotension", "hepatitis C", "ethanol", "cold")
        ),
    ],
)
def test_a_variant_is_linked_and_nothing_is_guessed(link, blank, name, expected):
    doc = blank(name)
    assert link([Span(doc, 0, len(doc), "X")])[0].kb_id_ == expected


def test_abbreviations_follow_their_definition_and_given_ids_stay(link, blank):
    doc = blank("CH after cerebral hemorrhage (CH), new syndrome (NS), hypertension (NO), seizure")
    places = [(0, 1), (2, 4), (5, 6), (8, 10), (11, 12), (14, 15), (16, 17)]
    spans = [*(Span(doc, *place, "X") for place in places), Span(doc, 19, 20, "X", kb_id="OWN")]
    expected = ["D1"] * 3 + ["unlinked:new syndrome"] * 2 + ["D2", "D5", "OWN"]
    assert [span.kb_id_ for span in link(spans)] == expected
