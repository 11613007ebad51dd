import pytest
import spacy
from spacy.tokens import Span

from spacy_relshift import RelshiftError, RelshiftWarning
from spacy_relshift.coref.linker import Linker
from spacy_relshift.coref.resolver import Resolver
from tests.util import ROOT

NAMES = {
    "cerebral hemorrhage": "D1",
    "hypertension": "D2",
    "hepatitis B": "D3",
    "methanol": "D4",
    "NO": "D5",
    "seizure": "D6",
    "IL-2": "D10",
    "Edema, Pulmonary": "D11",
}
# A known name, and another thing whose name is nearly the same.
NEAR = [
    ("arthritis", "arteritis"),
    ("nitrate", "nitrite"),
    ("CD4+ T cells", "CD4- T cells"),
    ("CD8 cells", "CD8− cells"),
    ("(+)-nicotine", "(-)-nicotine"),
    ("left-to-right shunt", "right-to-left shunt"),
    ("1,2-diol", "2,1-diol"),
    ("B12", "B1.2"),
    ("3' end", "3 end"),
    ("C", "C#"),
    ("Paris Hilton", "Hilton Paris"),
    ("Michel", "Michael"),
    ("William", "Williams"),
    ("काल", "कुल"),
]


def find(link, nlp, name, entity_type="X"):
    doc = nlp.make_doc(name)
    return link(doc, [Span(doc, 0, len(doc), entity_type)])[0].kb_id_


@pytest.fixture
def link():
    linker = Linker()
    linker.learn((name, "x", kb_id) for name, kb_id in NAMES.items())
    linker.learn(
        [("cold", "", "D7"), ("cold", "", "D8"), ("seizure", "X", "D9"), ("gout", "", "D0")]
    )
    return linker


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Haemorrhages, cerebral", "D1"),
        ("pulmonary oedema", "D11"),
        ("SEIZURES", "D6"),
        ("gout", "D0"),
        ("NO", "D5"),
        ("IL2", "D10"),
        *(
            (name, f"unlinked:{name.lower()}")
            for name in ("no", "hypertention", "hepatitis C", "ethanol", "cold")
        ),
    ],
)
def test_a_variant_is_linked_and_nothing_is_guessed(link, blank, name, expected):
    assert find(link, blank, name) == expected


@pytest.mark.parametrize(("known", "other"), NEAR)
def test_a_name_that_is_nearly_the_same_is_another_thing(link, blank, known, other):
    link.learn([(known, "X", "A")])
    assert find(link, blank, known) == "A" and find(link, blank, other).startswith("unlinked:")
    link.learn([(other, "X", "B")])
    assert [find(link, blank, name) for name in (known, other)] == ["A", "B"]


def test_abbreviations_follow_their_definition_and_given_ids_stay(link, blank):
    doc = blank("CH after cerebral hemorrhage (CH), new syndrome (NS), hypertension (NO), seizure")
    places = [(0, 1), (2, 4), (5, 6), (8, 10), (11, 12), (14, 15), (16, 17)]
    spans = [*(Span(doc, *place, "X") for place in places), Span(doc, 19, 20, "X", kb_id="OWN")]
    expected = ["D1"] * 3 + ["unlinked:new syndrome"] * 2 + ["D2", "D5", "OWN"]
    assert [span.kb_id_ for span in link(doc, spans)] == expected


@pytest.mark.parametrize("resolver", [None, Resolver()])
def test_an_unlinked_symbol_keeps_its_letter_case(blank, resolver):
    doc = blank("CO and Co and Co and Zinc and zinc")
    spans = [Span(doc, i, i + 1, "Chemical") for i in range(0, len(doc), 2)]
    ids = [span.kb_id_.removeprefix("unlinked:") for span in Linker(resolver=resolver)(doc, spans)]
    assert ids == ["co", "Co", "Co", "zinc", "zinc"]


def test_a_text_with_two_ids_in_a_document_lends_neither(link, blank):
    doc = blank("Ann Ann Ann")
    spans = [Span(doc, i, i + 1, "X", kb_id=kb_id) for i, kb_id in enumerate(["A", "B", ""])]
    assert link(doc, spans)[2].kb_id_ == "unlinked:ann"


@pytest.mark.parametrize("entity_type", ["X", "x", ""])
def test_a_correction_wins_in_every_spelling(link, blank, entity_type):
    link.learn([("seizures", "X", "D6")])
    link.learn([("Seizure", entity_type, "NEW")], replace=True)
    assert {find(link, blank, name) for name in ("seizure", "seizures")} == {"NEW"}


def test_a_stored_linker_takes_corrections_and_no_longer_guesses(tmp_path):
    nlp = spacy.load(ROOT / "tests/stored/1862191/facts/pipeline")
    extractor = nlp.get_pipe("fact_extractor")
    entity_type, old = next(iter(extractor.grouping.state["unordered"].items()))
    old.update({"left right shunt to": "S", "4 cd cell t": "T", "arthriti": "A"})
    names = ["right-to-left shunt", "CD4- T cells", "arteritis", "Arthritis"]
    ids = [find(extractor.grouping, nlp, name, entity_type) for name in names]
    assert [kb_id.partition(":")[0] for kb_id in ids] == [*["unlinked"] * 3, "A"]
    extractor.add_names([("arthritis", entity_type.upper(), "NEW")])
    nlp.to_disk(tmp_path)
    link = spacy.load(tmp_path).get_pipe("fact_extractor").grouping
    assert find(link, nlp, "arthritis", entity_type) == "NEW"
    with pytest.raises(RelshiftError, match="No entity has the type 'Drug'"):
        extractor.add_names([("aspirin", "Drug", "D")])
    with pytest.warns(RelshiftWarning, match="its 1 name"):
        extractor.add_names([("aspirin", "Drug", "D"), ("gout", "", "G")])
