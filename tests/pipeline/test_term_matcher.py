import pickle

import pytest
import spacy

from spacy_relshift import RelshiftError
from spacy_relshift.assembly.sources import open_sources
from tests.facts.test_linker import NEAR

TABLE = """name,type,id,synonyms
aspirin,Drug,D1,acetylsalicylic acid | ASA
Seizures,Disease,D2,
allergy,Disease,D3,
psychosis,Disease,D4,
rash,disease,N/A,
ALL,Disease,D5,
aid,Drug,D6,
As,Drug,D7,
acute renal,Disease,D8,
acute,Disease,D9,
renal failure syndrome,Disease,D10,
cold,Disease,D11,
cold,Disease,D12,
Turkey,LOC,Q1,
turkey,Food,Q2,
William,Person,Q3,
Parkinson's,Disease,D13,
"""


def load(tmp_path, table, name="terms.csv"):
    (tmp_path / name).write_text(table, encoding="utf8")
    return open_sources(tmp_path / name)[0]


def find(nlp, text):
    return [(span.text, span.label_, span.kb_id_) for span in nlp(text).ents]


@pytest.mark.parametrize(
    ("text", "label", "kb_id"),
    [
        ("ASPIRIN", "Drug", "D1"),
        ("Aspirins", "Drug", "D1"),
        ("Acetylsalicylic  acids", "Drug", "D1"),
        ("ASA", "Drug", "D1"),
        ("seizure", "Disease", "D2"),
        ("allergies", "Disease", "D3"),
        ("psychoses", "Disease", "D4"),
        ("rashes", "Disease", ""),
        ("ALL", "Disease", "D5"),
        ("As", "Drug", "D7"),
        ("cold", "Disease", ""),
        ("Turkey", "LOC", "Q1"),
        ("turkeys", "Food", "Q2"),
        ("TURKEY", "LOC", ""),
        ("Parkinson’s", "Disease", "D13"),
    ],
)
def test_case_and_number_do_not_count(tmp_path, text, label, kb_id):
    assert find(load(tmp_path, TABLE), f"We saw {text} today.") == [(text, label, kb_id)]


def test_abbreviations_and_peoples_names_match_only_as_they_are(tmp_path):
    assert find(load(tmp_path, TABLE), "Williams, as all say, has AIDS, ALLs, asa, coldness") == []


@pytest.mark.parametrize(("known", "other"), NEAR)
def test_a_name_that_is_nearly_the_same_gets_no_id(tmp_path, known, other):
    nlp = load(tmp_path, f"name\ttype\tid\n{known}\tX\tA\n", "terms.tsv")
    assert find(nlp, f"Of {known} .") == [(known, "X", "A")] and find(nlp, f"Of {other} .") == []


def test_the_longest_match_wins_wherever_it_starts(tmp_path):
    found = find(load(tmp_path, TABLE), "acute renal failure syndrome")
    assert [kb_id for *_, kb_id in found] == ["D9", "D10"]


def test_it_is_saved_and_pickled(tmp_path):
    nlp, text = load(tmp_path, TABLE), "Aspirins gave all a seizure, and ALL."
    nlp.to_disk(tmp_path / "saved")
    for copy in (spacy.load(tmp_path / "saved"), pickle.loads(pickle.dumps(nlp))):
        assert [span.id_ for span in copy(text).ents] == ["aspirin", "Seizures", "ALL"]


def test_a_table_as_people_save_it(tmp_path):
    nlp = load(tmp_path, "\ufeffOur drugs\n\nTerm;Label\n\n aspirin ; Drug \n;\n", "My terms.TXT")
    assert find(nlp, "aspirin") == [("aspirin", "Drug", "")]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,id\na,1\n", "no column 'type'"),
        ("label,pattern\nDrug,aspirin\n", "no column 'type'"),
        ("name,type\na,X\nb,\n", "line 3: 'b' has no type"),
        ("name,type\n", "no row with a name"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, table, message):
    with pytest.raises(RelshiftError, match=message):
        load(tmp_path, table)
