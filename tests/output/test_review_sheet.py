"""A sample as a spreadsheet, and what users and their programs do to it."""

import csv
import zipfile

import openpyxl
import pytest
import spacy

from spacy_relshift import RelshiftError, RelshiftWarning
from spacy_relshift.corpus.annotations import read_labelled
from spacy_relshift.corpus.records import Entity, Link, Record
from spacy_relshift.files import atomic_output
from spacy_relshift.output.review import Label
from spacy_relshift.output.review_sheet import write_review_sheet
from spacy_relshift.workflows.calibrate import calibrate, is_chosen
from spacy_relshift.workflows.sample import sample
from tests.corpus.samples import NLP, pair_texts, relshift, write_files
from tests.util import make_docs, triples

pytestmark = pytest.mark.filterwarnings("ignore:.*(nearest match|relation with an)")
MARK = {"checked_to_here": "x"}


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
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def save_rows(path, rows):
    """As a German Excel does."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


def mark_last_row(path):
    if path.suffix.lower() == ".xlsx":
        book = openpyxl.load_workbook(path)
        assert book["Pairs"]["F1"].value == "checked_to_here"
        book["Pairs"]["F"][-1].value = "x"
        book.save(path)
    else:
        *rows, last = read_rows(path)
        save_rows(path, [*rows, last | MARK])


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.XLSX"])
def test_each_candidate_comes_back_with_the_models_label(text_model_path, source, tmp_path, name):
    said = relshift("sample", text_model_path, source, tmp_path / name).output
    assert said.split()[-2:] == [str(tmp_path / name), "calibrated"]
    for command in ("evaluate", "calibrate"):
        output = [tmp_path / "calibrated"] * (command == "calibrate")
        result = relshift(command, text_model_path, tmp_path / name, *output)
        assert result.exit_code == 1 and "no mark and no change" in " ".join(result.output.split())
    mark_last_row(tmp_path / name)
    nlp, docs = spacy.load(text_model_path), list(read_labelled(tmp_path / name, NLP))
    assert {"It rained .", *(doc.text for doc in docs)} == {*source.read_text().splitlines()}
    for doc in docs:
        found = nlp(doc.text)
        assert sorted(triples(doc)) == sorted(triples(found))
        pairs = [(c.head.text, c.tail.text) for c in found._.relation_candidates]
        assert sorted(pair_texts(doc)) == sorted(pairs)


def test_a_corrected_workbook_calibrates_and_is_kept(text_model_path, source, tmp_path):
    sample(text_model_path, source, path := tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(path)
    for cell in book["Pairs"]["D"]:
        cell.value = cell.value.replace("works_for", "no_relation")
    book.save(path)
    mark_last_row(path)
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
    with pytest.raises(RelshiftError, match="no mark and no change"):
        list(read_labelled(path, NLP))
    if name == "a.csv":
        path.write_bytes(path.read_bytes().replace(b",has,", b",had,"))
    else:
        # openpyxl would undo the escapes.
        with zipfile.ZipFile(path) as book:
            parts = {part: book.read(part) for part in book.namelist()}
        with zipfile.ZipFile(path, "w") as book:
            for part, content in parts.items():
                book.writestr(part, content.replace(b">has<", b">had<"))
    (doc,) = read_labelled(path, NLP)
    assert doc.text == text.replace("\r", "").replace("\f", "\n")
    assert set(triples(doc)) == {("@Ada", "had", other) for other in names[1:]}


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
    rows = [added, tom | {"label": "No relation"}, bo, sam | {"label": ""}, rex]
    save_rows(path, [*(row | MARK for row in rows), {}])
    with pytest.warns(RelshiftWarning, match="empty label, taken as not checked"):
        ada, gus = read_labelled(path, NLP)
    assert set(triples(ada)) == {("Ada", "has", "Rex"), ("Ada", "feeds", "old Max")}
    assert {tail for _, tail in pair_texts(ada)} == {"Rex", "Tom", "old Max"}
    assert triples(gus) == [("Gus", "has", "Bo")]


@pytest.fixture
def sheet(tmp_path):
    """Five sentences of one row each, of which the first was drawn twice."""
    records = [star(f"Ada has {n:03} or Bo", "Ada", f"{n:03}") for n in (1, 2, 1, 3, 4, 5)]
    write_review_sheet(path := tmp_path / "a.csv", records, [Label("has"), Label("Born_In")])
    return path


def read_numbers(path):
    return sorted(int(doc.text.split()[2]) for doc in read_labelled(path, NLP))


@pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
@pytest.mark.parametrize(
    ("changes", "n_rows"),
    [
        ({"checked_to_here": "✓"}, 4),
        ({"label": "no_relation"}, 4),
        ({"tail": "Bo"}, 4),
        ({"head_type": "Y"}, 4),
        # These are what a spreadsheet does, or say that the row is not checked.
        ({"tail": "4", "head_start": "0.0", "label": " Has"}, 2),
        ({"checked_to_here": "FALSE"}, 2),
        ({"label": ""}, 2),
    ],
)
@pytest.mark.parametrize("without", ["", "tail_type"])
def test_rows_count_down_to_the_last_mark_or_change(sheet, changes, n_rows, without):
    rows = read_rows(sheet)
    rows[1] |= MARK
    rows[3] |= changes
    save_rows(sheet, [{k: v for k, v in row.items() if k != without} for row in rows])
    assert read_numbers(sheet) == list(range(1, n_rows + 1))


def test_a_type_that_is_changed_in_one_row_is_the_entitys(tmp_path):
    record = star("Ada has Rex and Bo", "Ada", "Rex", "Bo")
    write_review_sheet(path := tmp_path / "a.csv", [record], [])
    rex, bo = read_rows(path)
    save_rows(path, [rex, bo | {"head_type": "PER"}])
    (doc,) = read_labelled(path, NLP)
    assert [entity.label_ for entity in doc.ents] == ["PER", "X", "X"]


@pytest.mark.filterwarnings("ignore:.*(repeats an earlier text|two types)")
def test_a_row_added_at_the_bottom_vouches_for_no_other_sentence(sheet):
    rows = read_rows(sheet)
    added = {"sentence": rows[1]["sentence"], "head": "Ada", "label": "born in", "tail": "Bo"}
    save_rows(sheet, [*rows, added])
    with pytest.warns(RelshiftWarning, match="3 x row below the last change or mark"):
        _, second = read_labelled(sheet, NLP)
    assert ("Ada", "Born_In", "Bo") in triples(second)


@pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
def test_in_a_sorted_sheet_one_mark_is_not_enough(sheet):
    rows = read_rows(sheet)[::-1]
    rows[2] |= MARK
    save_rows(sheet, rows)
    with pytest.raises(RelshiftError, match="are sorted"):
        read_numbers(sheet)
    save_rows(sheet, [*rows[:2], *(row | MARK for row in rows[2:])])
    assert read_numbers(sheet) == [1, 2, 3]


def test_an_older_sheet_counts_whole_once_it_is_changed(tmp_path):
    header = "number,sentence,head,label,tail,head_start,tail_start,id,document,sampling\n"
    rows = "".join(f"{n},Ada has {n},Ada,born_in,{n},0,8,{n}:1,{n},uncertain\n" for n in (1, 2))
    with atomic_output(path := tmp_path / "a.csv") as staged:
        staged.write_text(header + rows)
    with pytest.raises(RelshiftError, match="as `relshift sample` wrote it"):
        read_numbers(path)
    path.write_text(header + rows.replace("born_in", "Born in", 1))
    docs = list(read_labelled(path, NLP))
    assert [triples(doc) for doc in docs] == [[("Ada", "born_in", n)] for n in "12"]
    assert all(map(is_chosen, docs))


def test_a_sentence_that_no_cell_can_hold_is_refused(tmp_path):
    with pytest.raises(RelshiftError, match="32,767 characters a cell"):
        write_review_sheet(
            tmp_path / "a.xlsx", [star("Ada Rex " + "🎉" * 17_000, "Ada", "Rex")], []
        )
    assert not (tmp_path / "a.xlsx").exists()
