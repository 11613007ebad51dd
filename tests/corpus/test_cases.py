"""Files with the structure of real ones. Their sentences are model-written and model-labelled."""

import json
import re
import sys
import zipfile
from pathlib import Path

import pytest
import srsly
from typer.testing import CliRunner

from spacy_relshift import RelshiftError
from spacy_relshift.cli import app
from spacy_relshift.corpus.io import archives
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.corpus.io.texts import read_texts
from spacy_relshift.doc.facts import get_ids
from spacy_relshift.workflows.compare.score_table import read_scores
from spacy_relshift.workflows.convert import convert
from spacy_relshift.workflows.inspect.command import inspect_corpora

CASES = Path(__file__).with_name("cases")
TEXT = "Ada left Oslo for Oslo"


def names(doc, kb_id):
    return {span.text for span in doc.ents if kb_id in get_ids(span)}


@pytest.mark.parametrize("folder", sorted(CASES.iterdir()), ids=lambda folder: folder.name)
def test_case(folder, tmp_path, blank):
    case, output = srsly.read_json(folder / "case.json"), tmp_path / "out.jsonl"
    result = CliRunner().invoke(
        app, ["convert", str(folder / case["input"]), str(output), *case["args"]]
    )
    if "refusal" in case:
        assert result.exit_code == 1 and re.search(case["refusal"], result.output)
        return
    assert result.exit_code == 0 and "Skipped" not in result.output, result.output
    docs = list(read_corpus(output, blank))
    assert len({doc.text for doc in docs}) == len(docs)
    assert [[f.head, f.label, f.tail] for doc in docs for f in doc._.facts] == case.get("facts", [])
    assert len({doc.user_data.get("id") for doc in docs}) >= case.get("n_ids", 1)
    if "facts_by_name" in case:
        assert case["facts_by_name"] == [
            [*names(doc, f.head), f.label, *names(doc, f.tail)] for doc in docs for f in doc._.facts
        ]

    def spell(span):
        return span.text.replace(" ", "") if "zh" in case["args"] else span.text

    found = [
        [spell(r.head), r.head.start_char, r.label, spell(r.tail), r.tail.start_char]
        for doc in docs
        for r in doc._.relations
    ]
    for wanted in case.get("relations", ()):
        found.remove(
            next(f for f in found if all(w in (None, x) for w, x in zip(wanted, f, strict=True)))
        )
    assert found == []


@pytest.fixture
def read(tmp_path, blank):
    """Convert some files, and give the relations and the lines of the summary."""

    def run(files, **options):
        (folder := tmp_path / "in").mkdir(exist_ok=True)
        for name, content in files.items():
            lines = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
            (folder / name).write_bytes(lines.encode())
        result = convert(
            folder if len(files) > 1 else folder / name, tmp_path / "out.jsonl", **options
        )
        run.docs = list(read_corpus(tmp_path / "out.jsonl", blank))
        relations = [
            (r.head.start_char, r.label, r.tail.start_char) for d in run.docs for r in d._.relations
        ]
        return relations, "\n".join(result.tally.lines())

    return run


def doccano(*labels, text=TEXT, places=((0, 3), (9, 13))):
    entities = [
        {"id": i, "start_offset": a, "end_offset": b, "label": "X"}
        for i, (a, b) in enumerate(places)
    ]
    links = [{"from_id": 0, "to_id": 1, "type": label} for label in labels]
    return [{"text": text, "entities": entities, "relations": links}]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("half", "ab"),
        ("majority", "a"),
        ("any", "abc"),
        ("all", ""),
        ("last", ""),
        ("separate", "abcaba"),
    ],
)
def test_the_policies_for_several_annotators(read, policy, expected):
    copies = [doccano(*"abc"), doccano(*"ab"), doccano("a"), doccano(), doccano(places=())]
    relations, summary = read(
        {f"{n}.jsonl": copy for n, copy in enumerate(copies)}, annotators=policy
    )
    assert "".join(label for _, label, _ in relations) == expected
    assert ("agree to F1 44.4" in summary) == (policy != "separate")


def test_label_studios_annotators_vote_too(read):
    (task,) = srsly.read_json(CASES / "ls-hypertext/input.json")[:1]
    (given,) = task["annotations"]
    others = [{**given, "completed_by": n, "result": given["result"][:2]} for n in (2, 3)]
    assert len(read({"a.json": [{**task, "annotations": [given, others[0]]}]})[0]) == 1
    assert read({"a.json": [{**task, "annotations": [given, *others]}]})[0] == []


def test_offsets_that_cant_be_checked_are_said_to_be_so(read):
    relations, summary = read(
        {
            "a.jsonl": doccano(
                "a", text="简报\r\n本月岑望舒加入了澄石科技公司", places=((5, 8), (11, 15))
            )
        },
        lang="zh",
    )
    assert relations == [(6, "a", 12)] and "can't be checked" in summary


def test_a_bad_record_is_listed_and_only_most_of_them_stop_it(read):
    good = [json.dumps(doccano("a", text=f"{TEXT} {n}")[0]) for n in range(3)]
    bad = ["{oops", json.dumps(doccano("a", places=((0, 3), (9, 99)))[0])]
    relations, summary = read({"a.jsonl": "\n".join([bad[0], *good, bad[1]])})
    assert len(relations) == 3 and "2 x record that could not be read" in summary
    assert "line 1: malformed JSON" in summary and "line 5: the entity at 9-99" in summary
    with pytest.raises(RelshiftError, match="line 4: malformed JSON"):
        read({"a.jsonl": "\n".join([*good, bad[0]])}, strict=True)
    with pytest.raises(RelshiftError, match="Most records can't be read: 2 of 3"):
        read({"a.jsonl": "\n".join([good[0], *bad])})


def test_brat_sets_are_symmetric_and_a_bad_file_spoils_only_itself(read):
    entities = "T1\tX 0 3\tAda\nT2\tX 9 13\tOslo\n"
    files = {"a.txt": TEXT, "a.ann": entities + "*\tNear T1 T2\n", "b.txt": "B", "b.ann": "what?"}
    relations, summary = read(files)
    assert relations == [(0, "Near", 9), (9, "Near", 0)] and "b.ann, line 1" in summary


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": f"Sent;Subject;Object;Object offset;Relation\n{TEXT};Ada;Oslo;18.0;to"},
        {"a.tsv": f"Ada\tOslo\tto\t0\t18\t{TEXT}\n"},
        {"a.txt": f"Ada\tOslo\tto\t0\t18\t{TEXT}\n"},
        {
            "a.csv": "Ada left Oslo for Oslo,to\n".replace("Ada", "<e1>Ada</e1>").replace(
                "Oslo,", "<e2>Oslo</e2>,"
            )
        },
        {
            "a.jsonl": [
                {
                    "sentence": TEXT,
                    "head": "Ada",
                    "tail": "Oslo",
                    "tail_offset": "18",
                    "relation": "to",
                }
            ]
        },
        {
            "a.json": json.dumps(
                [{"text": TEXT, "h": {"name": "Ada"}, "t": {"start": 18, "end": 22}, "label": "to"}]
            )
        },
        {"a.jsonl": [{"Text": TEXT, "e1_span": [0, 3], "e2_span": "(18, 22)", "rel": "to"}]},
        {"a.csv": f"text,head,head_offset,tail,tail_offset,label\n{TEXT},Ada,0,Oslo,4,to"},
        {"a.csv": f"text,h,h span,t,t span,label\n{TEXT},Ada,0:1,Oslo,4:5,to"},
    ],
)
def test_one_pair_a_row_whatever_holds_it(read, files):
    assert read(files)[0] == [(0, "to", 18)]


def test_a_python_literal_is_never_run(read, tmp_path):
    line = (CASES / "python-literal-lines/input.txt").read_text().splitlines()[0]
    relations, summary = read({"a.txt": f"{line}\n{{'a': open({str(tmp_path / 'made')!r}, 'w')}}"})
    assert len(relations) == 1 and "line 2" in summary and not (tmp_path / "made").exists()


def test_quotes_in_unquoted_tsv_swallow_no_rows(read):
    texts = ['"Ada left Oslo', "Ada saw Oslo", 'Ada said Oslo"']
    read(
        {
            "a.tsv": "".join(
                f"{text}\t{a}\t{b}\t{c}\n"
                for text, a, b, c in [
                    ("text", "head", "tail", "label"),
                    *((t, "Ada", "Oslo", "x") for t in texts),
                ]
            )
        }
    )
    assert [doc.text for doc in read.docs] == texts


def test_brackets_are_unescaped(read):
    ends = {"subj_start": 0, "subj_end": 0, "obj_start": 2, "obj_end": 2}
    read({"a.json": [{"token": ["Ada", "-LRB-", "Oslo", "-RRB-"], **ends, "relation": "x"}]})
    assert read.docs[0].text == "Ada ( Oslo )"


def test_a_span_with_two_types_is_read_as_its_relation_has_it():
    (profile,) = inspect_corpora(CASES / "same-span-two-types/input.jsonl", lang="zh").profiles
    assert profile.related_type_pairs == {("人物", "地点"): 2} and profile.entity_types["住址"] == 1


def test_doccanos_zip_is_read_up_to_a_limit(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for file in (CASES / "doccano-per-user/input").iterdir():
            archive.write(file, f"../{file.name}")
    result = convert(tmp_path / "a.zip", tmp_path / "out.jsonl")
    assert result.counts.relations.total() == 3 and "a.zip/" in result.tally.lines()[0]
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(RelshiftError, match="unpacks to more than"):
        convert(tmp_path / "a.zip", tmp_path / "out.jsonl")


@pytest.mark.parametrize(
    "content", ['News\n\nID;Date;Text\n7;May;"Ada, Oslo"\n8;June;\n', "text\nAda, Oslo\n"]
)
def test_texts_are_read_from_a_tables_column(tmp_path, blank, content):
    (tmp_path / "a.csv").write_text(content)
    (doc,) = read_texts(tmp_path / "a.csv", blank)
    assert doc.text == "Ada, Oslo"
    assert "ID" not in content or (doc.user_data["id"], doc.user_data["meta"]) == (
        "7",
        {"Date": "May"},
    )


@pytest.mark.filterwarnings("ignore:The column")
def test_scores_may_have_remarks_but_not_bare_decimal_commas(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "No.,A,Data set,B,Remarks\n1,0.5,x,0.6,odd\n2,0.7,y,0.8,\n"
    )
    table = read_scores(path)
    assert (table.systems, table.data_sets, table.scores.tolist()) == (
        ["A", "B"],
        ["x", "y"],
        [[0.5, 0.6], [0.7, 0.8]],
    )
    path.write_text("dataset,A,B\nx,0,5,0,6\ny,0,7,0,8\nz,0,1,0,2\n")
    with pytest.raises(RelshiftError, match=r"line 2.*decimal comma"):
        read_scores(path)


def test_a_dbpedia_name_is_whole_words_and_a_literal_is_never_shortened(read):
    tails = ["Oslo,_Norway", '"Oslo"@en', '"Oslo, May"', "Osl_(town)", "a_b"]
    triples = [["Ada", str(number), tail] for number, tail in enumerate(tails)]
    relations, _ = read({"a.jsonl": [{"text": "Ada left Oslo a b a_b", "triples": triples}]})
    assert sorted(relations) == [(0, "0", 9), (0, "1", 9), (0, "4", 18)]


def test_parquet_holds_any_json_format_and_a_damaged_file_is_refused(tmp_path):
    import pyarrow.parquet

    tags = {"_type": "List", "feature": {"_type": "ClassLabel", "names": ["O", "B-X"]}}
    links = [{"type": {"_type": "ClassLabel", "names": ["to"]}}]
    about = json.dumps({"info": {"features": {"tags": tags, "relations": links}}})
    link = {"head": 0, "tail": 1, "type": 0}
    row = {"tokens": ["Ada", "left", "Oslo"], "tags": [1, 0, 1], "relations": [link]}
    table = pyarrow.Table.from_pylist([row], metadata={"huggingface": about})
    pyarrow.parquet.write_table(table, path := tmp_path / "a.parquet")
    assert convert(path, tmp_path / "a.jsonl").counts.relations == {"to": 1}
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(RelshiftError, match="not a readable Parquet file"):
        convert(path, tmp_path / "b.jsonl")


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("a.parquet", "pyarrow", "parquet"), ("a.xmi", "cassis", "uima")]
)
def test_a_format_names_its_missing_extra(read, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(RelshiftError, match=rf"spacy-relshift\[{extra}\]"):
        read({name: '<xmi:XMI xmlns:cas="http:///uima/cas.ecore"/>'})
