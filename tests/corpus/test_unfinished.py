"""Exports of projects that are half done, or that a curator has gone through."""

import io
import json
import zipfile
from pathlib import Path

import pytest

from spacy_relshift import RelshiftError, RelshiftWarning
from spacy_relshift.corpus.annotations import convert_docs, read_labelled
from spacy_relshift.corpus.io.texts import read_texts
from tests.corpus.samples import FILES, ITEMS, NLP, TRIPLES, Converted, write_files

CASES = Path(__file__).with_name("cases")
NEW = "Eve met Bo in Rome ."
BLANK = {"text": NEW, "entities": [], "relations": []}
LEFT_OUT = "Skipped: 1 x text that nobody has annotated"


def webanno(label=None, name="Orla"):
    """With no label there are no entities either, and with an empty one no relation."""
    cells = ["_\t_\t_"] * 2
    if label is not None:
        cells = ["PER\t_\t_", f"ORG\t{label}\t1-1" if label else "ORG\t_\t_"]
    return (
        "#FORMAT=WebAnno TSV 3.3\n#T_SP=c.Span|label\n#T_RL=c.Link|label|BT_c.Span\n\n"
        f"#Text={name} Halvex\n1-1\t0-4\t{name}\t{cells[0]}\n1-2\t5-11\tHalvex\t{cells[1]}\n"
    )


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


HALF_DONE = {
    "doccano": {"a.jsonl": [BLANK, *ITEMS["doccano"]]},
    "doccano, by batch": {"a.jsonl": [BLANK], "b.jsonl": ITEMS["doccano"]},
    "ubiai": {"a.json": [*ITEMS["ubiai"], {"document": NEW, "tokens": [], "relations": []}]},
    "prodigy": {"a.jsonl": [*ITEMS["prodigy"], {"text": NEW, "spans": [{"start": 0, "end": 3}]}]},
    "brat": FILES["brat"] | {"new.txt": NEW, "new.ann": ""},
    "webanno": FILES["brat"] | {"new.tsv": webanno()},
}


@pytest.mark.parametrize("name", HALF_DONE)
def test_an_untouched_text_is_left_out_and_one_with_no_relation_is_kept(tmp_path, name):
    for policy in ("half", "separate"):
        out = Converted(tmp_path, HALF_DONE[name], annotators=policy)
        assert (len(out.docs), out.triples) == (3, TRIPLES) and LEFT_OUT in out.summary
    for read in (convert_docs, read_labelled):
        with pytest.warns(RelshiftWarning, match=LEFT_OUT):
            assert len(list(read(tmp_path / "input", NLP))) == 3


@pytest.mark.parametrize(
    "name, item",
    [
        ("native", BLANK),
        ("prodigy", {"text": NEW, "spans": [], "answer": "accept"}),
        ("label-studio", {"data": {"text": NEW}, "annotations": [{"result": []}]}),
    ],
)
def test_a_finished_text_with_nothing_in_it_is_kept(tmp_path, name, item):
    out = Converted(tmp_path, {"a.jsonl": [item, *ITEMS[name]]})
    assert (len(out.docs), out.summary) == (4, "")


def test_raw_input_keeps_every_text(tmp_path):
    assert len(list(read_texts(write_files(tmp_path, HALF_DONE["doccano"]), NLP))) == 4


def test_a_project_is_read_by_its_states(tmp_path):
    states = [{"name": "empty.txt", "user": "anna", "state": "FINISHED"}]
    files = {
        "exportedproject.json": json.dumps({"annotation_documents": states}),
        "annotation/curated.txt/anna.tsv": webanno("owns", "Orla"),
        "curation/curated.txt/CURATION_USER.tsv": webanno("", "Orla"),
        "annotation/done.txt/INITIAL_CAS.tsv": webanno("owns", "Bram"),
        "annotation/done.txt/anna.tsv": webanno("left", "Bram"),
        "annotation/empty.txt/anna.tsv": webanno(None, "Tove"),
        "annotation/opened.txt/INITIAL_CAS.tsv": webanno("owns", "Ines"),
        "annotation/opened.txt/anna.tsv": webanno("owns", "Ines"),
        "annotation_ser/done.txt/anna.ser": "never read",
        "source/new.tsv": webanno("owns", "Ravi"),
    }
    out = Converted(tmp_path, {"project.zip": zipped(files)})
    assert out.triples == [("Bram", "left", "Halvex")]
    assert {doc.user_data["id"] for doc in out.docs} == {"curated.txt", "done.txt", "empty.txt"}
    assert "Skipped: 2 x text that nobody" in out.summary and out.result.tally.total("skipped") == 2
    backup = {name: files[name] for name in ("exportedproject.json", "source/new.tsv")}
    with pytest.raises(RelshiftError, match="secondary format"):
        Converted(tmp_path, {"project.zip": zipped(backup)})


def test_a_folder_that_only_looks_like_a_project_keeps_its_files_names(tmp_path):
    files = {f"annotation/may/{name}.tsv": webanno("owns", name) for name in ("Orla", "Bram")}
    assert {doc.user_data["id"] for doc in Converted(tmp_path, files).docs} == {"Orla", "Bram"}


def test_a_project_of_zipped_xmi_files(tmp_path, monkeypatch):
    xmi = (CASES / "uima-cas-xmi/input.xmi").read_text()
    files = {
        "annotation/a.txt/anna.zip": zipped({"anna.xmi": xmi.replace("lives_in", "left")}),
        "curation/a.txt/export123.zip": zipped({"CURATION_USER.xmi": xmi + " " * 50_000}),
    }
    out = Converted(tmp_path, {"project.zip": zipped(files)})
    assert [label for _, label, _ in out.triples] == ["works_for", "lives_in"]
    assert out.docs[0].user_data["id"] == "a.txt"
    monkeypatch.setattr("spacy_relshift.corpus.io.archives.MAX_UNPACKED_BYTES", 50_000)
    with pytest.raises(RelshiftError, match=r"project\.zip unpacks to more than"):
        Converted(tmp_path, {"project.zip": zipped(files)})
