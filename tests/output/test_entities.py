"""Names in place of anaphors, and one node for an entity, in every output."""

import copy
import csv
import json
import random
import re

import networkx
import pytest
import spacy
from spacy.tokens import Span
from typer.testing import CliRunner

from spacy_relshift import Fact, Relation, RelshiftError, build_graph, render, to_rows
from spacy_relshift.cli import app
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.doc import identity
from spacy_relshift.doc.arguments import set_arguments
from spacy_relshift.workflows.extract.outputs import encode_docs, open_writer
from spacy_relshift.workflows.graph import export_graph

nlp = spacy.blank("en")
nlp.add_pipe("sentencizer")
TYPES = {"P": "PERSON", "O": "ORG", "G": "GPE", "C": "Chemical"}


def make(marked, *links, id=None):
    """Mentions are {words/type/entity}. The entity is a name, or # and an id, or left out."""
    text, found = "", []
    for part in re.split(r"(\{.*?\})", marked):
        words, *fields = part.strip("{}").split("/")
        if fields:
            kind, entity = [*fields, ""][:2]
            kb_id = entity[1:] if entity[:1] in "#" else f"unlinked:{entity}"
            found.append((len(text), len(text) + len(words), TYPES[kind], kb_id))
        text += words
    doc = nlp(text)
    spans = [doc.char_span(*mention) for mention in found]
    set_arguments(doc, spans)
    doc._.relations = [Relation(spans[a], spans[b], "in", 0.5) for a, b in links or [(-2, -1)]]
    doc.user_data["id"] = id or text
    return doc


def curie(entity="Marie Curie"):
    return make(
        f"{{Marie Curie/P/{entity}}} was a chemist. {{She/P/{entity}}} left {{Warsaw/G}}. "
        f"{{Curie/P/{entity}}} died in {{Passy/G}}.",
        *((1, 2), (3, 4)),
        id="marie",
    )


def defining(long, short, kind="O"):
    return make(f"{{{long}/{kind}/{long}}} ({{{short}/{kind}/{long}}}) is in {{Oslo/G}}.", (0, 2))


def naming(name, kind="O", place="Rome"):
    return make(f"{{{name}/{kind}}} is in {{{place}/G}}.")


def heads(docs, **settings):
    graph = build_graph(docs, **settings)
    return sorted(graph.nodes[node]["name"] for node in graph if graph.out_degree(node))


def extract(docs, path):
    with open_writer(path, path.suffix[1:]) as write:
        write(encode_docs(docs, [False] * len(docs), path.suffix[1:]))
    return path


def read_rows(path):
    with path.open(encoding="utf8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("entity", ["Marie Curie", "marie curie", "#Q7186"])
def test_a_relation_names_its_entities(entity):
    doc = curie(entity)
    first, second = doc._.relations
    assert (first.head.text, first.head_name, first.tail_name) == ("She", "Marie Curie", "Warsaw")
    assert second.head_name == copy.deepcopy(first).head_name == "Marie Curie"
    assert repr(first) == "Relation('Marie Curie', 'Warsaw', 'in', score=0.500)"
    assert Relation(first.tail, first.head, "of").tail_name == "Marie Curie"
    for picture in (render(doc), render(list(doc.sents)[1])):
        assert "PERSON = Marie Curie" in picture and "Marie Curie → in → Warsaw" in picture
    assert picture.count("PERSON") == 1


@pytest.mark.parametrize(("entity", "name"), [("Marie Curie", "Marie Curie"), ("#Q7", "Q7")])
def test_a_slice_never_names_an_entity_she(entity, name):
    (relation,) = list(curie(entity).sents)[1].as_doc(copy_user_data=True)._.relations
    assert relation.head_name == name


def test_a_doc_is_read_once_for_all_its_names(monkeypatch):
    marked = " ".join(f"{{Ann Lee{i}/P/#Q{i}}} and {{her/P/#Q{i}}} {{Oslo/G}}." for i in range(40))
    relations = make(marked, *((3 * i + 1, 3 * i + 2) for i in range(40)))._.relations
    asked, is_anaphor = [], identity.is_anaphor
    monkeypatch.setattr(identity, "is_anaphor", lambda span: asked.append(1) or is_anaphor(span))
    assert [relation.head_name for relation in relations] == [f"Ann Lee{i}" for i in range(40)]
    assert len(asked) <= 120


def test_tables_and_jsonl_name_entities_and_an_anaphor_stays_out_of_the_ents(tmp_path):
    row = read_rows(extract([curie()], tmp_path / "found.csv"))[0]
    assert list(row)[13:17] == ["sentence", "meta", "head_name", "tail_name"]
    assert (row["head"], row["head_name"], row["tail_name"]) == ("She", "Marie Curie", "Warsaw")
    path = extract([curie()], tmp_path / "found.jsonl")
    link = json.loads(path.read_text())["relations"][0]
    assert (link["head_name"], link["sentence"]) == ("Marie Curie", "She left Warsaw.")
    (doc,) = read_corpus(path, nlp)
    assert [ent.text for ent in doc.ents] == ["Marie Curie", "Warsaw", "Curie", "Passy"]
    assert "She" in [span.text for span in doc.spans["arguments"]]


@pytest.mark.parametrize(
    ("names", "kind", "expected"),
    [
        (["Acme", "ACME, Inc.", "the  Acme Corp.", "Acme S.A.", "Acme's"], "O", 1),
        (["U.S. Steel", "US Steel"], "O", 1),
        (["Fund 1.5", "Fund 1-5", "Company", "Limited"], "O", 4),
        (["CO", "Co", "co", "CoCl2", "COCl2"], "C", 4),
        (["Aspirin", "ASPIRIN", "aspirin", "IL-2", "Il-2"], "C", 2),
        (["Reno", "Reno NV"], "G", 2),
        (["Ann King", "ANN KING", "Dr. Al Gore", "Dr. Al Gore"], "P", 2),
        (["习近平", "习近平"], "P", 1),
        (["Lee", "Lee", "Ann Lee", "Dr. Lee", "Dr. Lee", "van Gogh", "van Gogh"], "P", 7),
    ],
)
def test_documents_are_merged_by_full_names_only(names, kind, expected):
    assert len(heads(naming(name, kind, f"Town{i}") for i, name in enumerate(names))) == expected


def test_legal_forms_count_once_a_document_keeps_them_apart():
    others = [naming(name) for name in ("Norvale A.G.", "Norvale Limited", "Norvale")]
    both = make("{Norvale AG/O} left {Oslo/G}. {Norvale Ltd/O} left {Rome/G}.", (0, 1), (2, 3))
    assert heads([both, *others]) == ["Norvale", "Norvale A.G.", "Norvale Limited"]
    for parent in ("Norvale AG", "Norvale"):
        graph = build_graph(make(f"{{{parent}/O}} owns {{Norvale Ltd/O}} now."))
        assert list(graph.edges()) == [(f"ORG:{parent.lower()}", "ORG:norvale ltd")]


def test_a_table_of_names_tells_symbols_apart():
    docs = [naming(name, "C") for name in ("CO", "Co", "NaCl")]
    graph = build_graph(docs, names=[("CO", "", "gas"), ("Co", "", "metal"), ("nacl", "", "salt")])
    assert [graph.nodes[node]["name"] for node in ("gas", "metal", "salt")] == ["CO", "Co", "NaCl"]


def test_a_bare_name_is_one_node_within_its_document_even_if_that_has_no_id():
    docs = [make("{Lee/P} left {Oslo/G}. {Lee/P} saw {Rome/G}.", (0, 1), (2, 3)) for _ in "ab"]
    for doc in docs:
        del doc.user_data["id"]
    assert heads(docs) == ["Lee", "Lee"]
    assert "PERSON:lee" in build_graph(docs[0])
    assert heads([curie(), naming("Curie", "P")]) == ["Curie", "Marie Curie"]


def test_an_alias_joins_other_documents_only_if_it_has_one_meaning():
    docs = [naming("ABC"), defining("Alpha Beta Club", "ABC")]
    assert heads(docs) == ["Alpha Beta Club"]
    assert len(heads([*docs, defining("Alpha Beta Club Inc.", "ABC")])) == 1
    assert len(heads([*docs, defining("Able Baker Choir", "ABC")])) == 3
    assert len(heads([naming("Ford"), defining("Ford Foundation", "Ford")])) == 2
    assert len(heads([naming("Buyer"), defining("Acme Steel", "Buyer")])) == 2
    assert len(heads([naming("The Who"), defining("World Health Office", "WHO")])) == 2
    circle = [
        defining("Mark Twain", "Sam Clemens", "P"),
        defining("Sam Clemens", "Mark Twain", "P"),
    ]
    assert heads(circle) == ["Sam Clemens"]


def test_a_sentence_that_names_an_entity_twice_states_a_fact_once(tmp_path):
    long, short = "{World Bank/O/World Bank}", "{WB/O/World Bank}"
    text = f"{{Ann Lee/P/Ann Lee}} led {long} ({short}). {{She/P/Ann Lee}} ran {short}."
    doc = make(text, (0, 1), (0, 2), (3, 4))
    pairs = zip(doc._.relations, (0.6, 0.7, 0.5), strict=True)
    doc._.relations = [Relation(r.head, r.tail, "led", score) for r, score in pairs]
    assert [(row["tail"], row["score"]) for row in to_rows(doc)] == [("WB", 0.7), ("WB", 0.5)]
    for suffix in ("csv", "jsonl", "spacy"):
        found = extract([doc], tmp_path / f"in.{suffix}")
        ((_, _, edge),) = export_graph(found, tmp_path / "out.csv").edges
        assert (edge["count"], edge["confidence"]) == (2, pytest.approx(0.85))
    assert len(doc._.relations) == 3
    assert len(to_rows(make("{Lee/P} and {Lee/P} left {Oslo/G}.", (0, 2), (1, 2)))) == 2


def test_rows_are_the_table_for_relations_and_for_facts(tmp_path):
    docs = [curie(), curie("#Q7186"), nlp("Nothing.")]
    docs[0].user_data["meta"], docs[2].user_data["id"] = {"page": 3}, "empty"
    _, she, warsaw, name, passy = docs[1].spans["arguments"]
    docs[1]._.facts = [
        Fact("Q7186", "unlinked:passy", "died_in"),
        Fact("Q7186", "unlinked:warsaw", "left", 0.9, [(she, warsaw), (name, passy)]),
    ]
    rows = to_rows(iter(docs))
    table = read_rows(extract(docs, tmp_path / "found.csv"))
    assert [[(k, str(v)) for k, v in row.items()] for row in rows] == [[*r.items()] for r in table]
    assert [row["sentence"] for row in rows[2:]] == [
        "Curie died in Passy.",
        "She left Warsaw. … Curie died in Passy.",
    ]
    assert (rows[0]["score"], rows[0]["head_start"]) == (0.5, 27)
    del docs[1].user_data["id"]
    assert [row["id"] for row in to_rows(docs)] == ["marie", "marie", 1, 1]
    with pytest.raises(RelshiftError, match="not str"):
        to_rows(["Ada saw Paris"])


def test_no_edge_joins_an_entity_to_itself():
    owns = make("{ABC/O} owns {Alpha Beta Club/O}.")
    graph = build_graph([owns, defining("Alpha Beta Club", "ABC")])
    assert list(graph.edges()) == [("ORG:alpha beta club", "GPE:oslo")]


def test_a_link_made_after_the_resolver_reaches_the_anaphors():
    doc = curie()
    doc.ents = [Span(doc, 0, 2, "PERSON", kb_id="Q7186"), *doc.ents[1:]]
    assert build_graph(doc).out_degree("Q7186") == 2


def test_a_table_of_names_joins_and_parts(tmp_path):
    path = tmp_path / "names.csv"
    path.write_text(
        "name,id,aliases\nBig Blue,1,ABC\nMarie Curie,2,\nCurie,3,\nAcme Inc.,4,\nAcme Ltd,5,\n"
    )
    docs = [curie(), defining("Alpha Beta Club", "ABC"), defining("Pierre Curie", "Curie", "P")]
    graph = build_graph([*docs, *map(naming, ["Big Blue", "Acme Inc.", "Acme Ltd"])], names=path)
    found = {n: [a["name"], *a["aliases"]] for n, a in graph.nodes.items() if a["type"] != "GPE"}
    assert found == {
        "1": ["Alpha Beta Club", "ABC", "Big Blue"],
        "2": ["Marie Curie"],
        "3": ["Curie"],
        "4": ["Acme Inc."],
        "5": ["Acme Ltd"],
        "PERSON:pierre curie": ["Pierre Curie", "Curie"],
    }
    assert (list(graph["2"]), list(graph["3"])) == (["GPE:warsaw"], ["GPE:passy"])
    lees = [naming("Lee", "P", place) for place in ("Oslo", "Rome")]
    assert heads(lees, names=[("Lee", "person", "7")]) == ["Lee"]
    with pytest.raises(RelshiftError, match="would replace"):
        export_graph(extract(docs, tmp_path / "found.jsonl"), path, names=path)


def test_every_input_and_order_gives_one_graph(tmp_path):
    docs = [curie(), naming("Curie", "P"), naming("Curie", "P", "Oslo"), naming("ABC")]
    docs += [defining("Alpha Beta Club", "ABC"), naming("the Alpha Beta Club Ltd's", place="Nice")]
    docs += [make("{Acme/O/#Q1}, or {Acme Steel/O/#Q1}, grew. {The firm/O/#Q1} left {Oslo/G}.")]
    graph = build_graph(docs)
    assert graph.nodes["Q1"] == {
        "name": "Acme Steel",
        "type": "ORG",
        "kb_id": "Q1",
        "aliases": ["Acme"],
    }
    assert graph.nodes["ORG:alpha beta club ltd"]["aliases"] == ["ABC", "Alpha Beta Club"]
    for suffix in ("jsonl", "spacy", "csv", "tsv"):
        random.Random(suffix).shuffle(docs)
        nodes, edges = export_graph(extract(docs, tmp_path / f"in.{suffix}"), tmp_path / "out.csv")
        assert nodes == dict(graph.nodes.items())
        assert sorted(edges, key=str) == sorted(graph.edges(data=True), key=str)


def test_every_format_lists_aliases(tmp_path):
    (names := tmp_path / "names.csv").write_text("name,id\nMarie Curie,Q7186\n")
    data = extract([curie()], tmp_path / "in.jsonl")
    for name in ("g.csv", "g.graphml", "neo"):
        arguments = ["graph", str(data), str(tmp_path / name), "--names", str(names)]
        assert "Marie Curie" in CliRunner().invoke(app, arguments).output
    assert (
        read_rows(tmp_path / "g.csv")[0]["head_aliases"]
        == networkx.read_graphml(tmp_path / "g.graphml").nodes["Q7186"]["aliases"]
        == read_rows(tmp_path / "neo" / "nodes.csv")[-1]["aliases"]
        == '["Curie"]'
    )


NEW_COLUMNS = ("head_name", "tail_name", "head_aliases", "tail_aliases")


@pytest.mark.parametrize("without", [(), NEW_COLUMNS[2:]])
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "Marie Curie > Warsaw"),
        ({"head_name": "Irène Joliot"}, "Irène Joliot > Warsaw"),
        ({"head": "Irène Joliot"}, "Irène Joliot > Warsaw"),
        ({"head": "Eve"}, "Eve > Warsaw"),
        ({"head": "Curie"}, "Marie Curie > Warsaw"),
        ({"head": "Eve", "head_name": "Eve Denise"}, "Eve Denise > Warsaw"),
        ({"head_name": ""}, "Marie Curie > Warsaw"),
        ({"head_kb_id": ""}, "Marie Curie > Warsaw"),
        ({"tail": "Krakow"}, "Marie Curie > Krakow"),
        ({"tail_name": "Krakow"}, "Marie Curie > Krakow"),
        ({"head": "Warsaw", "tail": "She"}, "Warsaw > Marie Curie"),
        ({"head_name": "Warsaw", "tail_name": "Marie Curie"}, "Warsaw > Marie Curie"),
    ],
)
def test_a_correction_of_the_words_or_of_the_name_counts(tmp_path, changes, expected, without):
    assert merge_edited(tmp_path, curie(), changes, without) == {expected, "Marie Curie > Passy"}


def test_a_name_that_is_corrected_beside_a_real_id_counts(tmp_path):
    found = merge_edited(tmp_path, curie("#Q7186"), {"head_name": "Eve Denise"}, ())
    assert found == {"Eve Denise > Warsaw", "Marie Curie > Passy"}


def test_a_table_with_no_names_is_read(tmp_path):
    found = merge_edited(tmp_path, curie(), {}, NEW_COLUMNS)
    assert found == {"Marie Curie > Warsaw", "Marie Curie > Passy"}


def merge_edited(folder, doc, changes, without):
    rows = read_rows(path := extract([doc], folder / "found.csv"))
    rows[0].update(changes)
    with path.open("w", encoding="utf8", newline="") as file:
        writer = csv.DictWriter(
            file, [c for c in rows[0] if c not in without], extrasaction="ignore"
        )
        writer.writeheader()
        writer.writerows(rows)
    nodes, edges = export_graph(path, folder / "facts.csv")
    assert len({node["name"] for node in nodes.values()}) == len(nodes)
    return {f"{nodes[head]['name']} > {nodes[tail]['name']}" for head, tail, _ in edges}
