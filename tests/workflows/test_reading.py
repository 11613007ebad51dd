import gzip
import json
from pathlib import Path

import pytest
import spacy

from spacy_relshift.assembly.finders import add_layout, make_entity_finder
from spacy_relshift.assembly.sources import open_sources
from spacy_relshift.corpus.io.texts import read_text_records, read_texts
from spacy_relshift.doc import Relation
from spacy_relshift.doc.endings import POSSESSIVES
from spacy_relshift.entities.adapter import EntityAdapter
from spacy_relshift.layout.components import RESTORE
from spacy_relshift.markup.text import clean_text
from spacy_relshift.workflows.extract.outputs import encode_docs, open_writer
from spacy_relshift.workflows.graph import export_graph

CASES = [*map(json.loads, Path(__file__).with_name("reading.jsonl").read_text("utf8").splitlines())]
NAMES = {name for case in CASES for edge in case["want"] for name in edge[::2]}
NAMES |= {"Paris", "Lisbon", "She", "McDonald's"}
TEXT = "<p>Zoë Müller left."


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": n} for n in NAMES])
    add_layout(nlp)
    return nlp


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_the_names_of_each_fact_and_no_others_share_a_sentence(nlp, tmp_path, case):
    path = tmp_path / f"a{case['suffix']}"
    path.write_bytes(case["text"].encode(case.get("encoding", "utf8")))
    [doc] = nlp.pipe(read_texts(path, nlp))
    found = [[clean_text(span) for span in sentence.ents] for sentence in doc.sents]
    found = [names for names in found if len(names) > 1]
    wanted = [name for edge in case["want"] for name in edge[::2]]
    if "She" in case["text"]:
        wanted[0] = "She"
    assert [name for names in found for name in names] == wanted
    assert all(len(names) % 2 == 0 for names in found)


@pytest.mark.parametrize(
    ("name", "data", "encoding"),
    [
        ("a.txt", TEXT.encode("utf-8-sig"), "cp1252"),
        ("a.md.gz", gzip.compress(f"\ufeff{TEXT}".encode("utf-16-be")), "utf-8"),
        ("a.jsonl", json.dumps({"text": TEXT}, ensure_ascii=False).encode("utf-16"), "utf-8"),
        ("a.csv", f"text\r\n{TEXT}".encode("utf-16"), "utf-8"),
        ("a.txt", TEXT.encode("utf-32"), "utf-32"),
        ("a.html", TEXT.encode(), "utf-8"),
        ("a.html", TEXT.encode("utf-16"), "utf-8"),
        ("a.html", f"<meta charset=utf-8>{TEXT}".encode("cp437"), "cp437"),
        (
            "a.xhtml",
            f'<?xml version="1.0" encoding="macintosh"?>{TEXT}'.encode("mac-roman"),
            "utf8",
        ),
    ],
    ids=range(9),
)
def test_bytes_become_text(tmp_path, name, data, encoding):
    (tmp_path / name).write_bytes(data)
    [record] = read_text_records(tmp_path / name, encoding=encoding)
    assert record.text.removeprefix("<p>") == "Zoë Müller left."


@pytest.mark.parametrize(("size", "n_docs"), [(1000, 1), (1001, 1001)])
def test_an_article_is_one_document_up_to_the_limit(tmp_path, size, n_docs):
    (tmp_path / "a.txt").write_text(f"Ada {'x' * 93}.\n\n" * size, newline="")
    assert len(list(read_text_records(tmp_path / "a.txt"))) == n_docs


def test_recasing_hides_no_listed_term(tmp_path):
    table = "name,type\nEGFR,Gene\nIL-2,Gene\nALL,Disease\nSjögren,Disease\n"
    (tmp_path / "terms.csv").write_bytes(table.encode("cp1252"))
    nlp = make_entity_finder(open_sources(tmp_path / "terms.csv", encoding="cp1252"))
    nlp.add_pipe("entity_ruler", before=RESTORE).add_patterns([{"label": "G", "pattern": "KRAS"}])
    doc = nlp("# ALL OF EGFR, KRAS AND IL-2 ARE FOUND IN SJÖGREN")
    assert [span.text for span in doc.ents] == ["EGFR", "KRAS", "IL-2", "SJÖGREN"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Ada works for McDonald's. McDonald's staff like her.", ["McDonald's"] * 2),
        ("McDonald's is based in Chicago, unlike Acme's staff.", ["McDonald's", "Acme"]),
        ("Acme grew, and the profit was Acme's.", ["Acme"] * 2),
    ],
)
def test_a_name_keeps_an_ending_that_is_no_possessive(blank, text, names):
    patterns = [{"label": "ORG", "pattern": name} for name in ("McDonald's", "Acme's", "Acme")]
    blank.add_pipe("entity_ruler").add_patterns(patterns)
    adapter = EntityAdapter()
    adapter.words["drop_last"] = set(POSSESSIVES)
    assert [span.text for span in adapter(blank(text)).ents] == names


@pytest.mark.parametrize(
    "name", ["[Laura](/a/b) Benwick", "Laura *Benwick*", "Laura <b>Benwick</b>", "Laura Ben-\nwick"]
)
def test_names_reach_the_graph_as_their_clean_words(nlp, tmp_path, name):
    doc = nlp(f"{name} works for McDonald's in the north.")
    doc.user_data["id"] = "a"
    doc._.relations = [Relation(*doc.ents, "works_for")]
    [relation] = doc._.relations
    assert (relation.head_name, relation.tail_name) == ("Laura Benwick", "McDonald's")
    with open_writer(path := tmp_path / "found.csv", "csv") as write:
        write(encode_docs([doc], [], "csv"))
    graph = export_graph(path, tmp_path / "facts.csv")
    assert {node["name"] for node in graph.nodes.values()} == {"Laura Benwick", "McDonald's"}
