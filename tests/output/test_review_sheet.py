"""A sample as a spreadsheet, and what users and their programs do to it."""

import csv

import openpyxl
import pytest
import spacy

from spacy_relshift import RelshiftError, RelshiftWarning
from spacy_relshift.corpus.annotations import read_labelled
from spacy_relshift.corpus.records import Entity, Link, Record
from spacy_relshift.output.review import Label
from spacy_relshift.output.review_sheet import write_review_sheet
from spacy_relshift.workflows.calibrate import calibrate
from spacy_relshift.workflows.sample import sample
from tests.corpus.samples import NLP, pair_texts, relshift, write_files
from tests.util import make_docs, triples

pytestmark = pytest.mark.filterwarnings("ignore:.*(nearest match|relation with an)")


@pytest.fixture
def source(tmp_path):
    texts = [doc.text.strip() for doc in make_docs(NLP.vocab, 24, seed=5)]
    return write_files(tmp_path, {"target.txt": "\n".join(dict.fromkeys(["It rained .", *texts]))})


def star(text, *names):
    """A record whose first name has the relation "has" to each of the others."""
    entities = [Entity(text.index(name), text.index(name) + len(name), "X") for name in names]
    links = [Link(0, number, "has") for number in range(1, len(names))]
    return Record(text, entities, links, id="1:1")


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save_rows(path, rows):
    """As a German Excel does."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.XLSX"])
def test_each_candidate_comes_back_with_the_models_label(text_model_path, source, tmp_path, name):
    said = relshift("sample", text_model_path, source, tmp_path / name).output
    assert said.split()[-2:] == [str(tmp_path / name), "calibrated"]
    nlp, docs = spacy.load(text_model_path), list(read_labelled(tmp_path / name, NLP))
    assert {"It rained .", *(doc.text for doc in docs)} == {*source.read_text().splitlines()}
    for doc in docs:
        found = nlp(doc.text)
        assert sorted(triples(doc)) == sorted(triples(found))
        pairs = [(c.head.text, c.tail.text) for c in found._.relation_candidates]
        assert sorted(pair_texts(doc)) == sorted(pairs)


def test_a_corrected_workbook_calibrates_and_is_kept(text_model_path, source, tmp_path):
    sample(text_model_path, source, path := tmp_path / "a.xlsx", strategy="uncertain")
    book = openpyxl.load_workbook(path)
    for cell in book["Pairs"]["D"]:
        cell.value = cell.value.replace("works_for", "no_relation")
    book.save(path)
    with pytest.warns(RelshiftWarning, match="not random"):
        calibrate(text_model_path, path, tmp_path / "calibrated")
    doc = spacy.load(tmp_path / "calibrated")("Gus was born in Porto . Ada works for Vexa .")
    assert triples(doc) == [("Gus", "born_in", "Porto")]

    corrected = path.read_bytes()
    with pytest.warns(RelshiftWarning, match="is kept as"):
        sample(text_model_path, source, path)
    assert (tmp_path / "a.xlsx.bak").read_bytes() == corrected


def test_the_drop_down_takes_many_labels(tmp_path):
    labels = [Label(f"=label, number {number}") for number in range(99)]
    write_review_sheet(path := tmp_path / "a.xlsx", [star("Ada has Rex", "Ada", "Rex")], labels)
    book = openpyxl.load_workbook(path)
    (rule,) = book["Pairs"].data_validations.dataValidation
    assert book["Pairs"]["D1"].value == "label" and "D2" in rule.sqref
    sheet, cells = rule.formula1.split("!")
    listed = [(cell.value, cell.data_type) for (cell,) in book[sheet.strip("'")][cells]]
    assert listed == [(name, "s") for name in ("no_relation", *(x.name for x in labels))]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_text_stays_text(tmp_path, name):
    text = '=1+1 🎉 and\r\n@Ada; "Red\nHat" <r>x</r> _x000A_ \f-5'
    names = ["@Ada", "Red\nHat", "Hat", "<r>x</r>", "-5"]
    write_review_sheet(path := tmp_path / name, [star(text, *names)], [])
    if name == "a.csv":
        cells = [cell for row in read_rows(path) for cell in row.values()]
        assert not any(cell.startswith(("=", "@", "-")) for cell in cells)
    else:
        assert {c.data_type for row in openpyxl.load_workbook(path).active for c in row} == {*"sn"}
    (doc,) = read_labelled(path, NLP)
    assert doc.text == text.replace("\r", "").replace("\f", "\n")
    assert set(triples(doc)) == {("@Ada", "has", other) for other in names[1:]}


def test_names_that_became_numbers_and_dates_are_read_at_their_offsets(tmp_path):
    saved = {"2 May 1900": "02-May-00", "007": "7", "1.0": "1", "3.50": "3.5", "MARCH1": "1-Mar"}
    record = star(f"Ada has {', '.join(saved)} and 1999 or 2001", "Ada", *saved, "1999")
    write_review_sheet(path := tmp_path / "a.csv", [record], [])
    # The last is the user's own change.
    save_rows(path, [r | {"tail": saved.get(r["tail"], "2001")} for r in read_rows(path)])
    with pytest.warns(RelshiftWarning, match="5 x name that a spreadsheet made a number"):
        (doc,) = read_labelled(path, NLP)
    assert [tail for *_, tail in triples(doc)] == [*saved, "2001"]


def test_rows_may_be_sorted_deleted_emptied_and_added(tmp_path):
    first = star("Ada has Rex, Tom, Sam, Kit and old Max", "Ada", "Rex", "Tom", "Sam", "Kit")
    write_review_sheet(path := tmp_path / "a.csv", [first, star("Gus has Bo", "Gus", "Bo")], [])
    rex, tom, sam, _, bo = read_rows(path)
    added = rex | {"tail": "old Max", "label": "feeds"}
    save_rows(path, [added, tom | {"label": "No relation"}, bo, {}, sam | {"label": ""}, rex])
    with pytest.warns(RelshiftWarning, match="empty label, taken as not checked"):
        ada, gus = read_labelled(path, NLP)
    assert set(triples(ada)) == {("Ada", "has", "Rex"), ("Ada", "feeds", "old Max")}
    assert {tail for _, tail in pair_texts(ada)} == {"Rex", "Tom", "old Max"}
    assert triples(gus) == [("Gus", "has", "Bo")]


def test_a_sentence_that_no_cell_can_hold_is_refused(tmp_path):
    with pytest.raises(RelshiftError, match="32,767 characters a cell"):
        write_review_sheet(
            tmp_path / "a.xlsx", [star("Ada Rex " + "🎉" * 17_000, "Ada", "Rex")], []
        )
    assert not (tmp_path / "a.xlsx").exists()
