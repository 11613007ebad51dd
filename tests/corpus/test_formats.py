import copy
import gzip
import json
import re
import unicodedata

import pytest
from spacy.tokens import DocBin

from spacy_relshift import RelshiftError
from spacy_relshift.corpus.formats.detection import FORMATS
from tests.corpus.samples import (
    FILES,
    ITEMS,
    NLP,
    SENTENCES,
    TRIPLES,
    Converted,
    as_array,
    pair_texts,
)
from tests.util import make_doc

ONE_PAIR_EACH = ("tacred", "opennre", "fewrel", "table")


def item(name, number=0):
    return copy.deepcopy(ITEMS[name][number])


# These are tested on files of their own.
WITH_CASES = {"webnlg", "bioc", "glirel", "pubtator", "spacy-llm", "tagged", "triples", "webanno"}
WITH_CASES |= {"ddi", "drugprot", "uima"}


def test_every_text_format_has_a_sample():
    assert set(FILES) == set(FORMATS) - {"spacy"} - WITH_CASES


@pytest.mark.parametrize("name", FILES)
def test_each_format_is_recognised_and_read(tmp_path, name):
    out = Converted(tmp_path, FILES[name])
    assert list(out.result.formats) == [name]
    assert out.triples == TRIPLES
    assert list(dict.fromkeys(doc.text for doc in out.docs)) == [s.text for s in SENTENCES]
    assert not out.result.tally.total("skipped") + out.result.tally.total("repaired")
    if name not in ("semeval", "fewrel"):
        assert [entity.label_ for entity in out.docs[0].ents] == ["PER", "ORG", "LOC"]
    pairs = pair_texts(out.docs[-1])
    if name in ONE_PAIR_EACH:
        assert pairs == [("Dora", "Quito")]
        assert pair_texts(out.docs[0]) == [("Zoë Okri", "Acme"), ("Acme", "Oslo")]
    elif name in ("semeval", "docred"):
        assert pairs == [("Dora", "Quito"), ("Quito", "Dora")]
    else:
        assert pairs is None


@pytest.mark.parametrize("name", FILES)
def test_a_gzipped_windows_file_reads_as_the_clean_one(tmp_path, name):
    files = {
        f"{file.upper()}.gz": gzip.compress(text.replace("\n", "\r\n\r\n").encode("utf-8-sig"))
        for file, text in FILES[name].items()
    }
    assert Converted(tmp_path, files).triples == TRIPLES


@pytest.mark.parametrize("name", FILES)
def test_decomposed_accents_read_as_the_clean_file(tmp_path, name):
    files = {file: unicodedata.normalize("NFD", text) for file, text in FILES[name].items()}
    assert Converted(tmp_path, files).triples == TRIPLES


@pytest.mark.parametrize("name", ITEMS)
def test_a_json_array_reads_as_json_lines_whatever_its_suffix(tmp_path, name):
    assert Converted(tmp_path, {"export.txt": as_array(ITEMS[name])}).triples == TRIPLES


def test_a_folder_may_mix_formats_and_its_other_files_are_counted(tmp_path):
    files = {"a.jsonl": ITEMS["doccano"], "b.json": ITEMS["spert"], "notes.md": "# Notes"}
    out = Converted(tmp_path, files)
    assert out.result.formats == {"doccano": 1, "spert": 1}
    assert out.triples == TRIPLES * 2
    assert re.search(r"1 x file in no known format .*notes\.md", out.summary)
    out = Converted(tmp_path, files, format="SpERT")
    assert out.triples == TRIPLES
    assert "1 x file in another format (doccano)" in out.summary


def test_records_without_annotations_do_not_decide_the_format(tmp_path):
    blank = {"text": "Nothing here.", "entities": [], "relations": []}
    out = Converted(tmp_path, {"a.jsonl": [blank, *ITEMS["doccano"]]})
    assert (list(out.result.formats), len(out.docs), out.triples) == (["doccano"], 3, TRIPLES)


def test_numbers_that_became_floats_and_padded_types_are_read_as_they_were_meant(tmp_path):
    record = json.loads(json.dumps(item("doccano") | {"id": 7}), parse_int=float)
    record["entities"][0]["label"] = " PER "
    out = Converted(tmp_path, {"a.jsonl": [record]})
    assert (out.triples, out.docs[0].ents[0].label_) == (TRIPLES[:2], "PER")
    assert repr(out.docs[0].user_data["id"]) == "7"


def test_native_lines_that_repeat_a_sentence_become_one_doc(tmp_path):
    whole = item("native")
    lines = [whole | {"relations": [relation]} for relation in whole["relations"]]
    out = Converted(tmp_path, {"a.jsonl": lines})
    assert (len(out.docs), out.triples) == (1, TRIPLES[:2])


def test_prodigy_answers_other_than_accept_are_left_out(tmp_path):
    tasks = [item("prodigy") | {"answer": answer} for answer in ("reject", "ignore")]
    out = Converted(tmp_path, {"a.jsonl": [*tasks, item("prodigy", 1)]})
    assert out.triples == TRIPLES[2:]
    assert re.search(r"1 x task with the answer 'reject' .*line 1", out.summary)
    assert re.search(r"1 x task with the answer 'ignore' .*line 2", out.summary)


def test_prodigy_arcs_by_token_reach_their_span_or_are_reported_as_bare(tmp_path):
    arcs = [{"head": 0, "child": 3, "label": "works_for"}, {"head": 3, "child": 6, "label": "is"}]
    out = Converted(tmp_path, {"a.jsonl": [item("prodigy") | {"relations": arcs}]})
    assert out.triples == [TRIPLES[0], ("Acme", "is", "firm")]
    assert re.search(r"1 x end of an arc on a bare token.*line 1", out.summary)


@pytest.mark.parametrize(
    "change, expected",
    [
        ({"direction": "left"}, [("Lima", "born_in", "Chen")]),
        ({"direction": "bi"}, [("Lima", "born_in", "Chen"), ("Chen", "born_in", "Lima")]),
        ({"labels": []}, [("Chen", "RELATED", "Lima")]),
        ({"labels": ["a", "b"]}, [("Chen", "a", "Lima"), ("Chen", "b", "Lima")]),
        ({"to_id": "deleted"}, []),
    ],
)
def test_label_studio_arrows(tmp_path, change, expected):
    task = item("label-studio", 1)
    task["annotations"][0]["result"][-1].update(change)
    out = Converted(tmp_path, {"a.json": [task]})
    assert out.triples == expected
    assert out.result.tally.total("skipped") == (not expected)


def test_label_studio_reads_one_finished_annotation_and_never_a_prediction_in_its_place(tmp_path):
    good, cancelled, untouched = (item("label-studio", number) for number in (0, 1, 1))
    good["annotations"] = [good["annotations"][0] | {"ground_truth": True}, {"result": []}]
    cancelled["annotations"][0]["was_cancelled"] = True
    untouched.update(predictions=untouched["annotations"], annotations=[])
    out = Converted(tmp_path, {"a.json": [good, cancelled, untouched]})
    assert (len(out.docs), out.triples) == (1, TRIPLES[:2])
    assert "2 x task that was skipped or not yet annotated" in out.summary
    assert "1 x annotation that a ground truth" in out.summary


def test_brat_lines_that_are_not_relations_are_counted(tmp_path):
    lines = [
        "R1\tworks_for Arg2:T2 Arg1:T1\t",
        "T1\tPER 0 3;4 8\tZoë Okri",
        "T2\tORG 16 20\tAcme",
        "N1\tReference T2 Wikidata:Q7\tAcme",
        "E1\tHire:T2",
        "#1\tAnnotatorNotes T1\tcheck",
    ]
    out = Converted(tmp_path, {"a.txt": SENTENCES[0].text, "a.ann": "\n".join(lines)})
    assert out.triples == TRIPLES[:1]
    assert out.docs[0].ents[1].kb_id_ == "Wikidata:Q7"
    assert (out.result.tally.total("skipped"), out.result.tally.total("repaired")) == (2, 1)


def test_semeval_tags_may_be_set_off_with_spaces_and_a_comment_may_hold_one(tmp_path):
    text = "7\t<e1> Rain </e1> caused a <e2> flood </e2> .\ncauses\nComment: not <e1>snow</e1>\n"
    out = Converted(tmp_path, {"a.txt": text})
    assert out.docs[0].text == "Rain caused a flood ."
    assert out.triples == [("Rain", "causes", "flood")]
    assert pair_texts(out.docs[0]) == [("Rain", "flood")]


def test_a_direction_in_the_label_lists_both_orders_in_any_format(tmp_path):
    pair = item("opennre") | {"relation": "employs(e2,e1)"}
    out = Converted(tmp_path, {"a.jsonl": [pair, item("opennre", 3)]})
    assert out.triples == [("Acme", "employs", "Zoë Okri")]
    assert [len(doc._.relation_pairs) for doc in out.docs] == [2, 2]


def test_cotype_names_are_placed_outside_longer_names_and_without_accents(tmp_path):
    types = {"York": "/location/city,/government,/location", "New York": "LOC", "José": "/a/b"}
    record = {
        "sentText": "José left New York for York .",
        "entityMentions": [{"text": name, "label": label} for name, label in types.items()],
        "relationMentions": [{"em1Text": "Jose", "em2Text": "York", "label": "lives_in"}],
    }
    [doc] = Converted(tmp_path, {"a.json": [record]}).docs
    assert [(r.head.text, r.tail.start) for r in doc._.relations] == [("José", 5)]
    assert [entity.label_ for entity in doc.ents] == ["/a", "LOC", "/location"]


def test_docred_labels_the_closest_mentions_of_two_entities(tmp_path):
    places = [[(0, 0), (1, 3)], [(1, 5)]]
    record = {
        "sents": [["Ada", "wrote", "."], ["Years", "later", ",", "Ada", "left", "Oslo"]],
        "vertexSet": [[{"sent_id": s, "pos": [i, i + 1]} for s, i in group] for group in places],
        "labels": [{"h": 0, "t": 1, "r": "P551"}],
    }
    [doc] = Converted(tmp_path, {"a.json": [record]}).docs
    assert [(r.head.start, r.tail.start) for r in doc._.relations] == [(6, 8)]
    assert (len(doc.ents), len(doc._.relation_pairs), len(list(doc.sents))) == (3, 2, 2)


def test_nested_entities_are_all_kept(tmp_path):
    record = item("spert")
    record["entities"].append({"start": 1, "end": 2, "type": "SURNAME"})
    record["relations"] = [{"head": 3, "tail": 0, "type": "part_of"}]
    out = Converted(tmp_path, {"a.json": [record]})
    assert out.triples == [("Okri", "part_of", "Zoë Okri")]
    assert (len(out.docs[0].spans["arguments"]), len(out.docs[0].ents)) == (4, 3)


def test_a_docbin_made_for_spacys_tutorial(tmp_path):
    doc = make_doc(NLP.vocab, "Zoë Okri joined Acme", [(0, 2, "PER"), (3, 4, "ORG")])
    doc.user_data["._.", "rel", None, None] = {
        (0, 0): {"works_for": 0.0},
        (0, 3): {"works_for": 1.0, "founded": 0.0},
        (3, 0): {"works_for": 0.0, "founded": 0.0},
    }
    docs = [doc, NLP("Nobody has looked at this.")]
    out = Converted(tmp_path, {"a.spacy": DocBin(docs=docs, store_user_data=True).to_bytes()})
    assert out.triples == TRIPLES[:1]
    assert re.search(r"1 x Doc whose relations were never set.*Doc 2", out.summary)
    with pytest.raises(RelshiftError, match=r"a\.spacy.*store_user_data=True"):
        Converted(tmp_path, {"a.spacy": DocBin(docs=[doc]).to_bytes()})


@pytest.mark.parametrize("name", ["spert", "tacred", "opennre", "crossre", "dygie", "docred"])
def test_offsets_past_the_last_token_say_that_they_count_tokens(tmp_path, name):
    record = item(name)
    for key in record.keys() & {"tokens", "token", "sentence", "sentences", "sents"}:
        record[key] = [["short"]] if key in ("sentences", "sents") else ["short"]
    with pytest.raises(RelshiftError, match=r"line 1: .*tokens from 0"):
        Converted(tmp_path, {"a.jsonl": [record]})
