"""`graph` given its own table of facts, or a folder of `extract`'s tables."""

import csv

import pytest

from spacy_relshift import RelshiftError, RelshiftWarning
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.workflows.graph import export_graph
from tests.corpus.samples import NLP, relshift, write_files
from tests.output.test_graph import mention, read_table
from tests.util import make_docs

GENE = {"types": ("Gene", "LOC"), "kb_ids": ("Gene:7157", "")}


@pytest.fixture
def table(tmp_path):
    docs = [
        *(
            mention(f"Ada King saw Oslo {n}", "Ada King", "Oslo", score=n / 10, id=f"a{n}")
            for n in range(1, 6)
        ),
        mention("Smith saw Lima", "Smith", "Lima", score=0.5, id="b"),
        mention("Smith left Lima", "Smith", "Lima", score=0.5, id="c"),
        mention("=p53 in Oslo", "=p53", "Oslo", **GENE),
        mention("TP53x in Oslo", "TP53x", "Oslo", **GENE),
    ]
    write_corpus(docs, tmp_path / "in.jsonl")
    for name in ("facts.csv", "facts.json"):
        export_graph(tmp_path / "in.jsonl", tmp_path / name, max_evidence=4)
    return tmp_path / "facts.csv"


def merge_edited(table, changes):
    """Change the rows that have some ids for their heads, and list the facts."""
    rows = [row | changes.pop(row["head_id"], {}) for row in read_table(table)]
    with table.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows([*rows, *changes.values()])
    edges = export_graph(table, table.with_name("out.json")).edges
    return {(head, edge["label"], tail): edge for head, tail, edge in edges}


def test_a_table_of_facts_comes_back_whole(table, tmp_path):
    assert relshift("graph", table, again := tmp_path / "again.csv").exit_code == 0
    assert again.read_bytes() == table.read_bytes()
    first = export_graph(tmp_path / "in.jsonl", tmp_path / "first.json")
    assert export_graph(table, tmp_path / "again.json").nodes == first.nodes
    assert {"PER:smith#b", "PER:smith#c"} < first.nodes.keys()
    assert first.nodes["Gene:7157"]["aliases"] == ["=p53"]


def test_a_changed_name_joins_its_node_and_the_counts_add_up(table):
    with pytest.warns(RelshiftWarning, match="In 1 row.s. a name"):
        facts = merge_edited(table, {"PER:smith#b": {"head": "ada king", "tail": "Oslo"}})
    edge = facts["PER:ada king", "born_in", "LOC:oslo"]
    assert (edge["count"], len(facts)) == (6, 3) and "Smith saw Lima" in edge["evidence"]
    assert edge["confidence"] == pytest.approx(1 - 0.9 * 0.8 * 0.7 * 0.6 * 0.5 * 0.5)


@pytest.mark.filterwarnings("ignore:In . row")
def test_rows_may_be_turned_round_relabelled_and_added(table):
    changes = {
        "PER:smith#b": {"head": "Lima", "tail": "Smith"},
        "PER:smith#c": {"label": "No relation"},
        "new": {"head": "Ada King", "label": "Born in", "tail": "Lima", "confidence": "1"},
    }
    assert set(merge_edited(table, changes)) == {
        *(("LOC:lima", "born_in", "PER:smith#b"), ("Gene:7157", "born_in", "LOC:oslo")),
        *(("PER:ada king", "born_in", place) for place in ("LOC:oslo", "LOC:lima")),
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"head_id": "Gene:7157"}, "is called 'Smith' here"), ({"count": "x"}, "line 4: the count")],
)
def test_a_row_that_is_unclear_is_named(table, changes, message):
    with pytest.raises(RelshiftError, match=message):
        merge_edited(table, {"PER:smith#b": changes})


def test_symbols_stay_apart_by_their_letter_case(tmp_path):
    types = ("Chemical", "LOC")
    docs = [mention(f"{name} in Oslo", name, "Oslo", types=types) for name in ("CO", "Co")]
    write_corpus(docs, tmp_path / "in.jsonl")
    export_graph(tmp_path / "in.jsonl", table := tmp_path / "facts.csv")
    assert len(export_graph(table, tmp_path / "again.json").edges) == 2
    with pytest.warns(RelshiftWarning, match="In 1 row"):
        facts = merge_edited(table, {"Chemical:co": {"head": "Co"}})
    assert facts["Chemical:Co", "born_in", "LOC:oslo"]["count"] == 2


def test_a_folder_of_extracts_tables_gives_the_graph_of_one_table(text_model_path, tmp_path):
    texts = [doc.text for doc in make_docs(NLP.vocab, 12)]
    files = {"a.txt": texts[:6], "b.txt": texts[6:], "c.txt": ["It rained ."]}
    write_files(tmp_path, {f"in/{name}": "\n".join(lines) for name, lines in files.items()})
    for output in (["found.csv"], ["found", "--format", "csv"]):
        relshift("extract", text_model_path, tmp_path / "in", tmp_path / output[0], *output[1:])
    whole = export_graph(tmp_path / "found.csv", tmp_path / "facts.csv")
    assert export_graph(tmp_path / "found", tmp_path / "facts.json") == whole
    with pytest.raises(RelshiftError, match="next run would read it"):
        export_graph(tmp_path / "found", tmp_path / "found/facts.csv")
    (tmp_path / "facts.csv").rename(tmp_path / "found/facts.csv")
    with pytest.raises(RelshiftError, match="is a table of facts"):
        export_graph(tmp_path / "found", tmp_path / "facts.json")
