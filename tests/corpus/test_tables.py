import csv
import io
import zipfile

import openpyxl
import pytest
import xlsxwriter

from spacy_relshift import RelshiftError, RelshiftWarning
from spacy_relshift.corpus.io.tables import read_table
from spacy_relshift.corpus.io.texts import read_items, read_text_records
from tests.corpus.samples import SENTENCES, TABLE, TRIPLES, Converted, as_table, rows

HEADER, *BODY = TABLE
MESSY = {
    "semicolons": as_table(TABLE, ";"),
    "tabs": as_table(TABLE, "\t"),
    "bars": as_table(TABLE, "|"),
    "excel's hint": "sep=;\n" + as_table(TABLE, ";"),
    "title": "Relations, checked in May\n\n" + as_table(TABLE, ";"),
    "padded title": "Relations,,,,,\n,,,,,\n" + as_table(TABLE),
    "blank rows": as_table([HEADER, [""] * 6, *BODY, [""], [" "] * 6]),
    "header case": as_table([[f" {c.upper().replace('_', ' ')}" for c in HEADER], *BODY]),
    "other names": as_table([["Sentence", "Subject", "Object", "Relation", "a", "b"], *BODY]),
    "other order": as_table([row[::-1] for row in TABLE]),
    "repeated header": as_table([*TABLE[:2], HEADER, *TABLE[2:]]),
    "row names": as_table([[str(i) if i else "", *row] for i, row in enumerate(TABLE)]),
    "old mac line ends": as_table(TABLE).replace("\n", "\r"),
}


@pytest.mark.parametrize("name", MESSY)
def test_a_messy_table_reads_as_the_clean_one(tmp_path, name):
    out = Converted(tmp_path, {"a.csv": MESSY[name]})
    assert out.triples == TRIPLES
    assert [doc.text for doc in out.docs] == [sentence.text for sentence in SENTENCES]


def test_a_workbook_with_a_cover_sheet_a_title_and_numeric_offsets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported in May", "text"])
    sheet = book.create_sheet("Pairs")
    for row in (["Pairs"], [], ["Text", "e1 start", "e1 end", "e2 start", "e2 end", "Label"]):
        sheet.append(row)
    for s, head, tail, label in rows("None"):
        sheet.append([s.text, head.start, float(head.end), str(tail.start), tail.end, label])
    book.save(stream := io.BytesIO())
    assert Converted(tmp_path, {"a.xlsx": stream.getvalue()}).triples == TRIPLES


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, table in sheets.items():
        sheet = book.create_sheet(name)
        for row in table:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def test_every_sheet_of_pairs_is_read_by_its_own_header(tmp_path):
    data = workbook(
        Key=[["Relation", "Head type", "Tail type"], ["born_in", "PER", "LOC"]],
        One=[HEADER, *BODY[:2]],
        Two=[
            row[::-1]
            for row in (["Sentence", "Subject", "Object", "Relation", "a", "b"], *BODY[2:])
        ],
        Faulty=[["text", "head", "tail", "lable"], BODY[0][:4]],
    )
    out = Converted(tmp_path, {"a.xlsx": data})
    assert out.triples == TRIPLES and out.result.tally.total("skipped") == 1
    assert "Sheet 'Faulty'" in out.summary and "passed over (first: Key)" in out.summary


@pytest.mark.parametrize("escape", ["_x000D_", "_x005F_x000D_"])
def test_excels_escape_for_a_line_end_is_no_text(tmp_path, escape):
    row = [f"Lima is where{escape}\nChen was born", f"Chen{escape}\n", "Lima", f"born_in{escape}"]
    out = Converted(tmp_path, {"a.xlsx": workbook(A=[HEADER[:4], row])})
    assert (out.docs[0].text, out.triples) == ("Lima is where\nChen was born", TRIPLES[2:])


def test_texts_and_other_tables_come_from_every_sheet_too(tmp_path):
    (path := tmp_path / "a.xlsx").write_bytes(
        workbook(Cover=[["Of May"]], A=[["id", "text"], [1, "a"]], B=[["Text", "ID"], ["b", 2]])
    )
    assert [(r.id, r.text) for r in read_text_records(path)] == [("1", "a"), ("2", "b")]
    assert len({item.line for item in read_items(path, "a", "utf-8")}) == 2
    table = read_table(path, columns=["id", "text"])
    assert [(row.sheet, *row.cells) for row in table.rows] == [("A", "1", "a"), ("B", "2", "b")]
    path.write_bytes(workbook(A=[["id", "text"], [1, "a"]], B=[["id", "body"], [2, "b"]]))
    with pytest.raises(RelshiftError, match="sheet 'B' has the column 'body'"):
        read_table(path, columns=["id", "text", "body"])


def test_a_cell_in_a_far_corner_is_refused_but_an_empty_one_is_harmless(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook(A=TABLE)))
    book["A"]["CA1000000"].number_format = "0.0"
    book.save(stream := io.BytesIO())
    assert Converted(tmp_path, {"a.xlsx": stream.getvalue()}).triples == TRIPLES
    book["A"]["CA1000000"] = "x"
    book.save(stream := io.BytesIO())
    with pytest.raises(RelshiftError, match="10,000,000 empty cells"):
        Converted(tmp_path, {"a.xlsx": stream.getvalue()})


@pytest.mark.parametrize(
    "row",
    [
        '<row r="1000000">' + "<c/>" * 100 + "<c><v>1</v></c></row>",
        '<row r="999999"/><row><c r="CA1"/><c t="inlineStr"><is><t>x</t></is></c></row>',
        '<row><c a=">" r="CA1000000"><v>1</v></c></row>',
    ],
    ids=range(3),
)
def test_a_far_cell_is_refused_however_its_place_is_given(tmp_path, row):
    edited = edit_workbook(tmp_path, b"</sheetData>", f"{row}</sheetData>")
    with pytest.raises(RelshiftError, match="10,000,000 empty cells"):
        read_table(edited)


def test_a_long_string_that_many_cells_share_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x" * 32_000] * 34_000)
    with pytest.raises(RelshiftError, match="over 1 GiB of text"):
        read_table(tmp_path / "a.xlsx")


def edit_workbook(tmp_path, old, new):
    source = zipfile.ZipFile(io.BytesIO(workbook(A=TABLE)))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as edited:
        for name in source.namelist():
            edited.writestr(name, source.read(name).replace(old, new.encode()))
    return tmp_path / "a.xlsx"


def test_columns_can_be_named(tmp_path):
    files = {"a.csv": as_table([["Satz", "Wer", "Wo", "Art", "a", "b"], *BODY])}
    with pytest.raises(RelshiftError, match=r"no column for the text.*'Satz'.*`columns=text=NAME`"):
        Converted(tmp_path, files)
    columns = {"text": "satz", "head": "Wer", "tail": "Wo", "label": "Art"}
    assert Converted(tmp_path, files, columns=columns).triples == TRIPLES
    with pytest.raises(RelshiftError, match="Did you mean 'Satz'"):
        Converted(tmp_path, files, columns=columns | {"text": "Saz"})


def test_tags_in_the_text_stand_for_the_head_and_tail_columns(tmp_path):
    table = "sentence,relation\n<e2>Lima</e2> bore <e1>Chen</e1>,born_in\n"
    assert Converted(tmp_path, {"a.csv": table}).triples == TRIPLES[2:]


def test_a_string_is_placed_on_a_whole_word_near_its_partner(tmp_path):
    table = "text,head,tail,label\nAda said Adam and Ada left Oslo,Ada,oslo,left\n"
    out = Converted(tmp_path, {"a.csv": table})
    assert [(r.head.start, r.tail.text) for r in out.docs[0]._.relations] == [(4, "Oslo")]
    assert "occurs more than once" in out.summary


def test_a_row_whose_head_is_not_in_its_text_is_counted(tmp_path):
    out = Converted(tmp_path, {"a.csv": as_table([*TABLE, ["Rain fell", "Snow", "fell", "x"]])})
    assert out.triples == TRIPLES
    assert "the head 'Snow' is not in the text" in out.summary
    assert "line 6" in out.summary


def test_offsets_as_a_spreadsheet_writes_them_above_a_row_of_totals(tmp_path):
    table = "text,h_start,h_end,t_start,t_end,label\n"
    table += "Lima is where Chen was born,1.4E+01,18.0, 0,4,born_in\n,14,18,0,4,Total\n"
    out = Converted(tmp_path, {"a.csv": table})
    assert (out.triples, out.result.tally.total("skipped")) == (TRIPLES[2:], 1)


def test_unquoted_tsv_may_start_a_cell_with_a_quote(tmp_path):
    table = 'text\thead\ttail\tlabel\n"Hi," said Chen in Lima\tChen\tLima\tborn_in\n'
    out = Converted(tmp_path, {"a.tsv": table})
    assert (out.docs[0].text, out.triples) == ('"Hi," said Chen in Lima', TRIPLES[2:])


@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman"])
def test_another_encoding_is_refused_until_it_is_named(tmp_path, encoding):
    files = {"a.csv": as_table(TABLE).encode(encoding)}
    with pytest.raises(RelshiftError, match=r"a\.csv is not utf-8 text.*`encoding`"):
        Converted(tmp_path, files)
    assert Converted(tmp_path, files, encoding=encoding).triples == TRIPLES


@pytest.mark.parametrize(
    "table, message",
    [
        ("text,head,tail,label\nAda, of Oslo,Ada,Oslo,x\n", "line 2: this row has 5 cells"),
        ('text,head,tail,label\n"Ada of Oslo,Ada,Oslo,x\n', "line 2: a cell's double quotes"),
        ("text,head,tail,label,Label\nAda Oslo,Ada,Oslo,x,y\n", "several columns called 'label'"),
        ("text,head,tail,label\nAda Oslo,0,1,x\n", "line 2: the head '0' is not in"),
        ("text,h_start,h_end,tail,label\nAda Oslo,0,2.5,Oslo,x\n", "must be a whole number"),
    ],
)
def test_an_ambiguous_table_gets_its_cause(tmp_path, table, message):
    with pytest.raises(RelshiftError, match=message):
        Converted(tmp_path, {"a.csv": table})


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_left_out_and_named(tmp_path, state):
    book = openpyxl.load_workbook(io.BytesIO(workbook(New=TABLE[:2], Old=TABLE)))
    book["Old"].sheet_state = state
    book.save(path := tmp_path / "a.xlsx")
    with pytest.warns(RelshiftWarning, match=r"sheet 'Old' of .* is hidden"):
        assert [row.sheet for row in read_table(path, columns=HEADER).rows] == ["New"]


@pytest.mark.parametrize("separator", ",;\t")
def test_the_paragraphs_of_a_cell_do_not_choose_the_separator(tmp_path, separator):
    text = "\n\n".join(['It rained; "so what", she said | then left.'] * 80)
    rows = [["url", "text"], ["a,b", text], ["c", text]]
    with (path := tmp_path / "articles.csv").open("w", newline="", encoding="utf8") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    table = read_table(path)
    assert [table.header, *(row.cells for row in table.rows)] == rows
