import csv
from collections import Counter

import pytest
import spacy

from spacy_relshift import RelshiftWarning, discover
from spacy_relshift.corpus.io.corpora import read_corpus
from tests.discovery.discovery_util import four_relations, run
from tests.util import ROOT, make_doc, train_extractor, triples

# The clusters are 0 born, 1 died, 2 works for and 3 hired, where the firm is the head.
NAMES = "cluster,name,direction\n0,,\n1,NO_RELATION,\n2,staff,reverse\n3,staff,reverse\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("clusters") / "out"
    discover(four_relations(spacy.blank("en").vocab), path, clusters=4)
    return path


@pytest.fixture
def name(folder, tmp_path, blank):
    def name(table, code=0, folder=folder):
        (tmp_path / "names.csv").write_text(table, encoding="utf8")
        output = tmp_path / "train.spacy"
        printed = run("name-clusters", folder, tmp_path / "names.csv", output, code=code)
        assert output.exists() == (code == 0)
        return printed if code else list(read_corpus(output, blank))

    return name


def count(docs):
    return Counter((r.head.label_, r.label, r.tail.label_) for d in docs for r in d._.relations)


def test_merged_negative_and_unnamed_clusters_train_a_model(name):
    docs = name(NAMES)
    assert count(docs) == {("PER", "staff", "ORG"): 20}
    assert [len(doc._.relation_pairs) for doc in docs] == [2] * 30
    assert not any("born" in doc.text for doc in docs)
    nlp = train_extractor(docs=lambda vocab: docs, steps=25)
    new = make_doc(nlp.vocab, "Initech hired Zoe .", [(0, 1, "ORG"), (2, 3, "PER")])
    assert triples(nlp(new)) == [("Zoe", "staff", "Initech")]


@pytest.mark.parametrize(
    "table",
    [
        "My names\n\nCluster;Label;Direction\n1.0;negative\n\n#2; staff ;REVERSE\n3;staff;reverse",
        "\ufeffdirection\tname\tcluster\r\n\tnone\t1\r\nreverse\tstaff\t2\r\nreverse\tstaff\t3",
    ],
)
def test_tables_as_people_type_them(name, table):
    docs = name(table)
    assert len(docs) == 30 and count(docs) == {("PER", "staff", "ORG"): 20}


def test_both_directions_and_no_negatives(name):
    with pytest.warns(RelshiftWarning, match="No cluster is named NO_RELATION"):
        docs = name("cluster,name,direction\n0,near,both\n")
    assert count(docs) == {("PER", "near", "LOC"): 10, ("LOC", "near", "PER"): 10}


def test_a_table_from_another_run_is_noticed(name, folder):
    with (folder / "names.csv").open(encoding="utf8") as file:
        born = next(csv.DictReader(file))["example"]
    assert "is in cluster 0, not 2" in name(f"cluster,name,example\n2,born_in,{born}\n", code=1)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("cluster,name\n0,\n1,NO_RELATION\n", "names no relation"),
        ("cluster,name\n7,a\n", "line 2: there is no cluster '7'"),
        ("cluster,name\n0,a\n0,b\n", "line 3: an earlier row"),
        ("cluster,name\n0,Born\n1,born\n", "differ only in case"),
        ("cluster,name,direction\n0,a,up\n", "forward, reverse, both"),
        ("cluster,title\n0,a\n", "no column 'name'"),
        ("name,example\na,Not in the corpus\n", "is in 0 clusters"),
    ],
)
def test_bad_tables(name, table, message):
    assert message in name(table, code=1)


def test_a_folder_that_discover_did_not_write(name, tmp_path):
    assert "has no discovery.json" in name(NAMES, code=1, folder=tmp_path)


def test_the_demos_names_fit_its_clusters(name, tmp_path):
    discover(ROOT / "assets" / "discovery" / "texts.jsonl", tmp_path / "demo", clusters=30)
    table = (ROOT / "assets" / "discovery" / "names.csv").read_text(encoding="utf8")
    assert set(count(name(table, folder=tmp_path / "demo"))) == {
        ("PERSON", "born_in", "GPE"),
        ("PERSON", "works_for", "ORG"),
        ("PERSON", "founded", "ORG"),
        ("ORG", "based_in", "GPE"),
    }
    with pytest.warns(RelshiftWarning, match="Cluster 29 holds the pairs that were set aside"):
        name("cluster,name\n29,born_in\n0,none\n", folder=tmp_path / "demo")
