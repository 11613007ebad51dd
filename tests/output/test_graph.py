import csv
import json
import os
import re
import subprocess
import sys
import warnings

import networkx
import pytest
import spacy
from typer.testing import CliRunner

import spacy_relshift
from spacy_relshift import Relation, RelshiftError, RelshiftWarning
from spacy_relshift.cli import app
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.workflows.extract.outputs import encode_docs, open_writer
from spacy_relshift.workflows.graph import export_graph

nlp = spacy.blank("en")
nlp.add_pipe("sentencizer")


def mention(text, head, tail, label="born_in", score=1.0, *, types=("PER", "LOC"), **extra):
    doc = nlp(text)
    spans = [
        doc.char_span(text.index(name), text.index(name) + len(name), kind, kb_id)
        for name, kind, kb_id in zip(
            (head, tail), types, extra.get("kb_ids", ("", "")), strict=True
        )
    ]
    doc.ents = spans
    doc._.relations = [Relation(*spans, label, score)]
    doc.user_data["id"] = extra.get("id", "doc")
    return doc


def only_edge(graph):
    ((_, _, edge),) = graph.edges(data=True)
    return edge


def run_graph(tmp_path, docs, name, *options):
    write_corpus(docs, tmp_path / "in.jsonl")
    arguments = ["graph", str(tmp_path / "in.jsonl"), str(tmp_path / name), *options]
    return CliRunner().invoke(app, arguments)


def read_table(path, delimiter=","):
    with path.open(encoding="utf8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


@pytest.fixture
def docs():
    return [
        mention("It rained. Ada King is from London. Who knew?", "Ada King", "London", score=0.5),
        mention("ADA\nKING left Ｌondon.", "ADA\nKING", "Ｌondon", score=0.8, id="b"),
        mention("Ada King is from London.", "Ada King", "London", score=0.4),
    ]


def test_mentions_merge_by_normalised_text_and_a_repeated_sentence_adds_no_confidence(docs):
    graph = spacy_relshift.build_graph(iter(docs))
    node = {"name": "Ada King", "type": "PER", "kb_id": "", "aliases": []}
    assert graph.nodes["PER:ada king"] == node
    assert graph["PER:ada king"]["LOC:london"]["born_in"] == {
        "label": "born_in",
        "count": 3,
        "confidence": pytest.approx(1 - 0.5 * 0.2),
        "evidence": ["ADA KING left Ｌondon.", "Ada King is from London."],
        "doc_ids": ["b", "doc"],
    }


def test_a_kb_id_outranks_the_text_and_a_type_tells_namesakes_apart():
    graph = spacy_relshift.build_graph(
        [
            mention("Ada saw Paris", "Ada", "Paris", kb_ids=("Q1", "NIL")),
            mention("Lovelace saw Paris", "Lovelace", "Paris", kb_ids=("Q1", "")),
            mention("Ada saw Paris", "Ada", "Paris", kb_ids=("Q2", "NIL"), types=("PER", "PER")),
        ]
    )
    assert set(graph.edges(data="count")) == {("Q1", "LOC:paris", 2), ("Q2", "PER:paris", 1)}


def test_a_link_made_after_the_extractor_is_used():
    doc = mention("Ada saw Paris", "Ada", "Paris")
    doc[0].ent_kb_id_ = "Q1"
    assert "Q1" in spacy_relshift.build_graph(doc)


def test_direction_counts_unless_the_label_is_symmetric():
    names = [("Al", "Bo"), ("Bo", "Al")]
    docs = [mention("Al wed Bo", *pair, "spouse", types=("PER", "PER")) for pair in names]
    assert spacy_relshift.build_graph(docs).number_of_edges() == 2
    assert only_edge(spacy_relshift.build_graph(docs, symmetric_labels=["spouse"]))["count"] == 2
    with pytest.warns(RelshiftWarning, match="Did you mean 'spouse'"):
        spacy_relshift.build_graph(docs, symmetric_labels=["Spouse"])


def test_filters(docs):
    edge = only_edge(spacy_relshift.build_graph(docs, min_score=0.5, max_evidence=1))
    assert (edge["count"], edge["doc_ids"]) == (2, ["b"])
    assert len(spacy_relshift.build_graph(docs, min_count=4)) == 0


def test_evidence_is_bounded_in_a_text_with_no_sentence_ends():
    doc = mention(f"{'x ' * 500}Ada {'y ' * 500}Paris", "Ada", "Paris")
    (evidence,) = only_edge(spacy_relshift.build_graph(doc))["evidence"]
    assert evidence == f"{'x ' * 50}Ada {'y ' * 50}… {'y ' * 50}Paris"


def test_texts_in_place_of_docs_are_refused():
    with pytest.raises(RelshiftError, match="not str"):
        spacy_relshift.build_graph(["Ada saw Paris"])


def test_graphml_keeps_markup_as_text_and_gives_each_edge_its_own_id(tmp_path, docs):
    odd = mention("<x>&y; \x01 saw Paris", "<x>&y; \x01", "Paris")
    result = run_graph(tmp_path, [*docs, odd], "facts.graphml")
    assert "2 facts about 4 entities, from 4 mentions" in result.output
    graph = networkx.read_graphml(tmp_path / "facts.graphml", force_multigraph=True)
    assert "<x>&y; \ufffd" in dict(graph.nodes(data="name")).values()
    assert len({key for _, _, key in graph.edges(keys=True)}) == 2
    assert all(re.fullmatch(r"[A-Za-z0-9._:-]+", node) for node in graph)
    edge = graph["PER:ada_x20_king"]["LOC:london"]["e0"]
    assert (edge["count"], edge["confidence"]) == (3, pytest.approx(0.9))
    assert json.loads(edge["evidence"])[1] == "Ada King is from London."


def test_node_link_json_is_the_graph_that_python_gives(tmp_path, docs):
    docs.append(mention("Ada King left London", "Ada King", "London", "left"))
    assert run_graph(tmp_path, docs, "facts.JSON").exit_code == 0
    graph = networkx.node_link_graph(json.loads((tmp_path / "facts.JSON").read_text()))
    assert isinstance(graph, networkx.MultiDiGraph) and graph.number_of_edges() == 2
    assert networkx.utils.graphs_equal(graph, spacy_relshift.build_graph(docs))


@pytest.mark.parametrize(
    ("text", "head", "expected"),
    [
        ("- **Ada** left[2] [Oslo](http://a.b/c)", "Ada", "Ada left Oslo"),
        (
            "Inter-\nnational Steel left Oslo",
            "Inter-\nnational Steel",
            "International Steel left Oslo",
        ),
        ("Acme [Steel](/x) left Oslo", "Acme [Steel", "Acme Steel left Oslo"),
        ("AT&amp;T left Oslo", "AT&amp;T", "AT&T left Oslo"),
        ("<b>Ada</b> left <i>Oslo</i>", "<b>Ada</b>", "Ada left Oslo"),
        ("So <!-- Ada left Oslo -->", "Ada", "So <!-- Ada left Oslo -->"),
    ],
)
def test_evidence_is_clean_and_its_row_is_not_taken_for_edited(tmp_path, text, head, expected):
    ends = [(head, "ORG", "Q1"), ("Oslo", "LOC", "Q2")]
    entities = [
        {"start": text.index(name), "end": text.index(name) + len(name), "label": t, "kb_id": i}
        for name, t, i in ends
    ]
    relations = [{"head": 0, "tail": 1, "label": "left"}]
    record = {"id": 1, "text": text, "entities": entities, "relations": relations, "version": 1}
    (tmp_path / "in.jsonl").write_text(json.dumps(record))
    with warnings.catch_warnings(action="ignore", category=RelshiftWarning):
        docs = list(read_corpus(tmp_path / "in.jsonl", nlp))
    assert spacy_relshift.to_rows(docs)[0]["head"] == head
    with open_writer(path := tmp_path / "found.csv", "csv") as write:
        write(encode_docs(docs, [], "csv"))
    ((*ids, edge),) = export_graph(path, tmp_path / "facts.csv").edges
    assert (ids, edge["evidence"]) == (["Q1", "Q2"], [expected])


def test_shifted_offsets_are_pointed_out_and_an_error_file_is_no_data(tmp_path):
    entities = [{"start": 0, "end": 2, "label": "PER"}, {"start": 8, "end": 12, "label": "LOC"}]
    shared = {"entities": entities, "relations": [{"head": 0, "tail": 1, "label": "saw"}]}
    lines = [json.dumps({"text": text, **shared}) for text in ("Ada saw Oslo", "我" * 20)]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    (tmp_path / "a.errors.jsonl").write_text('{"reason": "malformed JSON"}')
    with pytest.warns(RelshiftWarning, match="^1 entities .* inside a word, such as 'Ad'"):
        assert len(export_graph(tmp_path, tmp_path / "facts.csv").edges) == 2


@pytest.mark.parametrize(("name", "delimiter"), [("facts.csv", ","), ("facts.TSV", "\t")])
def test_no_cell_of_a_triples_table_is_a_formula(tmp_path, name, delimiter):
    doc = mention('=SUM(1,2) saw @"x"', "=SUM(1,2)", '@"x"', "+label", types=("-A", "B"))
    assert run_graph(tmp_path, [doc], name).exit_code == 0
    (row,) = read_table(tmp_path / name, delimiter)
    assert (row["head"], row["label"], row["tail"]) == ("'=SUM(1,2)", "'+label", '\'@"x"')
    assert not any(cell.startswith(tuple("=+-@")) for cell in row.values())


def test_neo4j_edges_join_neo4j_nodes_and_other_files_survive_a_second_run(tmp_path, docs):
    docs.append(mention("Al saw Bo", "Al", "Bo", types=("A;B", "C"), kb_ids=("=1", "")))
    assert run_graph(tmp_path, docs, "neo").exit_code == 0
    (tmp_path / "neo" / "notes.txt").write_text("mine")
    assert run_graph(tmp_path, docs, "neo").exit_code == 0
    nodes = {row["id:ID"]: row[":LABEL"] for row in read_table(tmp_path / "neo" / "nodes.csv")}
    edges = read_table(tmp_path / "neo" / "relationships.csv")
    assert [(nodes[e[":START_ID"]], nodes[e[":END_ID"]], e["count:int"]) for e in edges] == [
        ("Entity;PER", "Entity;LOC", "3"),
        ("Entity;A_B", "Entity;C", "1"),
    ]
    assert (tmp_path / "neo" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["facts.xlsx"], "Use .graphml"), (["facts.csv", "--min-count", "9"], "has no relations")],
)
def test_a_refusal_writes_nothing(tmp_path, docs, arguments, message):
    result = run_graph(tmp_path, docs, *arguments)
    assert result.exit_code == 1
    assert message in result.output
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["in.jsonl"]


@pytest.mark.parametrize("label", ["no_relation", "No Relation", "NA", "other", "无关系"])
def test_a_negative_label_makes_no_edge(label):
    docs = [mention("Ada saw Paris", "Ada", "Paris", name) for name in (label, "saw")]
    assert only_edge(spacy_relshift.build_graph(docs))["label"] == "saw"


DRUGS = {"heparin": "D1", "lithium": "D2", "ASA": "D3", "zeta": "unlinked:zeta"}
ILLS = {"rash": "D11", "nausea": "D12", "anaemia": "D13"}
UNTOUCHED = {("D1", "causes", "D11"): 2, ("D2", "causes", "D12"): 1, ("D3", "causes", "D13"): 1}


@pytest.fixture
def merge_edited(tmp_path):
    """Gives a function that changes the last row of an extracted table, and says what it adds."""

    def merge(drug, ill, changes, without=()):
        pairs = [("heparin", "rash")] * 2 + [("lithium", "nausea"), ("ASA", "anaemia"), (drug, ill)]
        docs = [
            mention(
                f"After {head} came {tail}, unlike\nwith lithium and aspirin.",
                *(head, tail, "causes", 0.5),
                types=("Drug", "Ill"),
                kb_ids=(DRUGS.get(head, "D9"), ILLS[tail]),
            )
            for head, tail in pairs
        ]
        with open_writer(path := tmp_path / "found.csv", "csv") as write:
            write(encode_docs(docs, [], "csv"))
        rows = read_table(path)
        rows[-1].update(changes)
        with path.open("w", encoding="utf8", newline="") as file:
            columns = [name for name in rows[0] if name not in without]
            writer = csv.DictWriter(file, columns, delimiter=";", extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)
        edges = export_graph(path, tmp_path / "facts.csv").edges
        counts = {(head, edge["label"], tail): edge["count"] for head, tail, edge in edges}
        assert all(counts[key] >= count for key, count in UNTOUCHED.items())
        return [" ".join(key) for key, count in counts.items() if count > UNTOUCHED.get(key, 0)]

    return merge


ADDED = {f"{end}_{part}": "" for end in ("head", "tail") for part in ("type", "kb_id", "start")}


@pytest.mark.parametrize(
    ("drug", "changes", "expected"),
    [
        ("heparin", {}, "D1 causes D11"),
        ("heparin", {"head": " HEPARIN", "label": "Causes "}, "D1 causes D11"),
        ("heparin", {"head": "warfarin"}, "Drug:warfarin causes D11"),
        ("heparin", {"head": "warfarin", "head_kb_id": "D7"}, "D7 causes D11"),
        ("heparin", {"head": "aspirin"}, "Drug:aspirin causes D11"),
        ("heparin", {"head": "asa"}, "D3 causes D11"),
        ("heparin", {"head": "lithium"}, "D2 causes D11"),
        ("heparin", {"head": "ASA", "head_kb_id": "D3"}, "D3 causes D11"),
        ("heparin", {"head_kb_id": "D7"}, "D7 causes D11"),
        ("heparin", {"head_kb_id": ""}, "Drug:heparin causes D11"),
        ("heparin", {"head_kb_id": "N/A", "head_type": "drug"}, "Drug:heparin causes D11"),
        ("heparin", {"head": "rash", "tail": "heparin"}, "D11 causes D1"),
        ("cocaine", {"head": "crack", "head_kb_id": "D7", "head_start": ""}, "D7 causes D11"),
        ("heparin", {**ADDED, "head": "Lithium", "sentence": ""}, "D2 causes D11"),
        ("zeta", {}, "Drug:zeta causes D11"),
        ("zeta", {"head": "zetamide"}, "Drug:zetamide causes D11"),
        ("zeta", {"head": "heparin"}, "D1 causes D11"),
    ],
)
@pytest.mark.parametrize(
    "without", [(), ("head_name", "tail_name", "head_aliases", "tail_aliases")]
)
def test_an_edited_row_means_what_it_shows(merge_edited, drug, changes, expected, without):
    assert merge_edited(drug, "rash", changes, without) == [expected]


def test_edits_that_offsets_do_not_show(merge_edited):
    swapped = {"head": "anaemia", "tail": "heparin"}
    assert merge_edited("heparin", "anaemia", swapped) == ["D13 causes D1"]
    offsets = ["head_start", "head_end", "tail_start", "tail_end"]
    found = merge_edited("heparin", "rash", {"head": "warfarin"}, without=offsets)
    assert found == ["Drug:warfarin causes D11"]


def test_false_is_negative_beside_true():
    docs = [mention("Ada saw Paris", "Ada", "Paris", name) for name in ("False", "True")]
    assert only_edge(spacy_relshift.build_graph(docs))["label"] == "True"


def test_a_row_that_is_marked_as_negative_is_left_out(merge_edited):
    assert merge_edited("heparin", "nausea", {"label": "no relation", "score": ""}) == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"score": " "}, "line 6: the score .* is empty"),
        ({"score": "85"}, "line 6: the score .* not '85'"),
        ({"head": "warfarin"}, "(?s)may be the old.*line 6: 'warfarin', D9"),
    ],
)
def test_an_edit_that_could_mean_two_things_is_named(merge_edited, changes, message):
    with pytest.raises(RelshiftError, match=message):
        merge_edited("cocaine", "rash", changes)


@pytest.mark.slow
def test_names_that_standard_output_cannot_hold_are_escaped(tmp_path):
    (tmp_path / "in.csv").write_text("head,label,tail\nZoé,生于,Łódź\n", encoding="utf8")
    # spaCy prints its messages with wasabi.
    script = """if True:
        import atexit, wasabi, spacy_relshift.cli
        atexit.register(wasabi.msg.info, "Zo\\xe9 \\u751f")
        spacy_relshift.cli.main()
    """
    command = [sys.executable, "-c", script, "graph", "in.csv", "out.csv"]
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    run = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="cp1252")
    assert (run.returncode, run.stderr) == (0, "")
    assert re.search(r"(?s)Zoé +\\u751f\\u4e8e +\\u0141ód.*Zoé \\u751f", run.stdout)
