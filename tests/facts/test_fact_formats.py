import json

import pytest

from spacy_relshift import RelshiftError
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.corpus.io.texts import read_texts
from spacy_relshift.workflows.convert import convert
from tests.facts.fact_util import keys

PUBTATOR = (
    "7|t|Heparin & us.\n7|a|Eye or ear damage, itch.\n7\t0\t7\tHeparin\tChemical\tD1\n"
    "7\t14\t31\tEye or ear damage\tDisease\tD2|D3\n7\t33\t37\titch\tDisease\t-1\n7\tCID\tD1\tD3\n\n"
)
MENTIONS = [
    (0, "Heparin", "Chemical", "D1"),
    (14, "Eye or ear damage", "Disease", "D2|D3"),
    (33, "itch", "Disease", "-1"),
]


def write_xml(head=""):
    def annotate(start, text, label, kb_id):
        return (
            f'<annotation id="{start}"><infon key="type">{label}</infon><infon key="MESH">{kb_id}'
            f'</infon><location offset="{start}" length="{len(text)}"/>'
            f"<text>{text}</text></annotation>"
        )

    return (
        f"<?xml version='1.0'?><!DOCTYPE collection SYSTEM 'BioC.dtd' {head}><collection><document>"
        f"<id>7</id><passage><offset>0</offset><text>Heparin &amp; us.</text>"
        f"{annotate(*MENTIONS[0])}"
        "</passage><passage><offset>14</offset><text>Eye or ear damage, itch.</text>"
        f'{annotate(*MENTIONS[1])}{annotate(*MENTIONS[2])}</passage><relation id="R"><infon '
        'key="relation">CID</infon><infon key="Chemical">D1</infon><infon key="Disease">D3</infon>'
        "</relation></document></collection>"
    )


def write_json():
    annotations = [
        {
            "infons": {"type": label, "identifier": kb_id},
            "text": text,
            "locations": [{"offset": start, "length": len(text)}],
        }
        for start, text, label, kb_id in MENTIONS
    ]
    passages = [
        {"offset": 0, "infons": {}, "text": "Heparin & us.", "annotations": annotations[:1]},
        {"offset": 14, "text": "Eye or ear damage, itch.", "annotations": annotations[1:]},
    ]
    relation = {"infons": {"type": "CID", "entity1": "D1", "entity2": "D3", "novel": "No"}}
    return json.dumps({"documents": [{"id": "7", "passages": passages, "relations": [relation]}]})


FILES = {
    "a.txt": PUBTATOR,
    "windows.pubtator": "\ufeffOur corpus\n\n"
    + PUBTATOR.replace("\n", "\r\n\r\n").replace("D2|", "D2,"),
    "a.xml": write_xml(),
    "a.json": write_json(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_document(tmp_path, blank, name):
    (source := tmp_path / name).write_bytes(FILES[name].encode())
    convert(source, tmp_path / "a.jsonl")
    convert(tmp_path / "a.jsonl", tmp_path / "out.pubtator")
    assert (tmp_path / "out.pubtator").read_text() == PUBTATOR
    (doc,) = read_texts(source, blank)
    assert [span.kb_id_ for span in doc.ents] == ["D1", "D2|D3", ""]


@pytest.mark.parametrize(
    "head", ["", '[<!ENTITY us "them">]', '[<!ENTITY us SYSTEM "secret.txt">]']
)
def test_an_xml_entity_is_never_expanded(tmp_path, head):
    (tmp_path / "secret.txt").write_text("them")
    (tmp_path / "a.xml").write_text(write_xml(head).replace(" us.", " &us;."))
    with pytest.raises(RelshiftError, match="never expanded"):
        convert(tmp_path / "a.xml", tmp_path / "a.jsonl")


def test_labels_of_facts_can_be_changed(tmp_path, blank):
    (tmp_path / "a.txt").write_text(PUBTATOR)
    convert(tmp_path / "a.txt", tmp_path / "a.spacy", rename={"CID": "caused_by"}, reverse=["CID"])
    assert keys(next(read_corpus(tmp_path / "a.spacy", blank))) == [("D3", "caused_by", "D1")]


def test_docred_keeps_its_facts_beside_its_relations(tmp_path, blank):
    vertices = [[{"sent_id": 0, "pos": [i, i + 1], "type": "X"}] for i in (0, 2)]
    item = {"title": "T", "sents": [["A", "in", "B"]], "vertexSet": vertices}
    (tmp_path / "a.json").write_text(
        json.dumps([{**item, "labels": [{"h": 0, "t": 1, "r": "P1"}]}])
    )
    convert(tmp_path / "a.json", tmp_path / "a.spacy")
    (doc,) = read_corpus(tmp_path / "a.spacy", blank)
    assert keys(doc) == [("T#0", "P1", "T#1")] and len(doc._.relations) == 1


def test_bc5cdr_is_the_same_in_both_formats(shared_data, tmp_path):
    for name, suffix in (("a", "PubTator.txt"), ("b", "BioC.xml")):
        result = convert(
            shared_data / f"bc5cdr/CDR_TestSet.{suffix}", tmp_path / f"{name}.pubtator"
        )
        assert result.counts.relations == {"CID": 1066}
    assert (tmp_path / "a.pubtator").read_bytes() == (tmp_path / "b.pubtator").read_bytes()


def test_docred_documents_with_no_title_share_no_entity(tmp_path, blank):
    vertices = [[{"sent_id": 0, "pos": [0, 1], "type": "X"}]]
    items = [{"sents": [[word]], "vertexSet": vertices, "labels": []} for word in "AB"]
    (tmp_path / "a.json").write_text(json.dumps(items))
    convert(tmp_path / "a.json", tmp_path / "a.spacy")
    assert len({doc.ents[0].kb_id_ for doc in read_corpus(tmp_path / "a.spacy", blank)}) == 2
