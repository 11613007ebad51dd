import unicodedata

import pytest

from spacy_relshift import RelshiftError
from tests.corpus.samples import ITEMS, Converted

BORN = [("Ada", "born_in", "Oslo")]


def native(text, head, tail):
    entities = [{"start": start, "end": end, "label": "X"} for start, end in (head, tail)]
    link = {"head": 0, "tail": 1, "label": "born_in"}
    return {"a.jsonl": [{"text": text, "entities": entities, "relations": [link]}]}


def doccano(text, head, tail):
    entities = [
        {"id": i, "start_offset": s, "end_offset": e} for i, (s, e) in enumerate((head, tail))
    ]
    link = {"from_id": 0, "to_id": 1, "type": "born_in"}
    return {"a.jsonl": [{"text": text, "entities": entities, "relations": [link]}]}


@pytest.mark.parametrize("write", [native, doccano])
@pytest.mark.parametrize("shift", [0, 2])
def test_offsets_after_emoji_may_count_characters_or_utf16_units(tmp_path, write, shift):
    files = write("🎉🎉 Ada was born in Oslo.", (3 + shift, 6 + shift), (19 + shift, 23 + shift))
    out = Converted(tmp_path, files)
    assert out.triples == BORN
    assert ("UTF-16" in out.summary) == bool(shift)


def test_chinese_after_an_emoji_fits_two_ways_so_the_choice_is_named(tmp_path):
    files = doccano("🎉他说鲁迅生于绍兴啊。", (4, 6), (8, 10))
    out = Converted(tmp_path, files, lang="zh")
    assert out.triples == [("鲁迅", "born_in", "绍兴")]
    assert "fit two ways, read as `offsets=utf-16`" in out.summary
    out = Converted(tmp_path, files, lang="zh", offsets="chars")
    assert out.triples == [("迅生", "born_in", "兴啊")]


def test_chinese_with_the_wrong_tokenizer_keeps_its_entities_and_names_the_option(tmp_path):
    out = Converted(tmp_path, native("鲁迅出生于绍兴。", (0, 2), (5, 7)))
    assert out.triples == [("鲁迅", "born_in", "绍兴")]
    assert "`lang=zh`" in out.summary


def test_a_sentence_may_start_inside_what_the_tokenizer_takes_for_one_token(tmp_path):
    sentences = ["天气很好。", "去年鲁迅生于绍兴。", "然后下雨了。"]
    [record] = native("".join(sentences), (7, 9), (11, 13))["a.jsonl"]
    [doc] = Converted(tmp_path, {"a.jsonl": [record | {"sents": sentences}]}).docs
    assert [sentence.text for sentence in doc.sents] == sentences


def test_offsets_into_decomposed_text_follow_it_when_it_is_composed(tmp_path):
    text = unicodedata.normalize("NFD", "Café owner Zoë is from Köln")
    out = Converted(tmp_path, native(text, (12, 16), (25, 30)))
    assert out.triples == [("Zoë", "born_in", "Köln")]


@pytest.mark.parametrize("line_end, shift", [("\r\n", 0), ("\r\n", 2), ("\n", 2)])
def test_brat_offsets_survive_a_change_of_line_ends(tmp_path, line_end, shift):
    lines = f"T1\tP {7 + shift} {10 + shift}\tAda\nT2\tL {19 + shift} {23 + shift}\tOslo\n"
    files = {
        "a.txt": "Title\n\nAda is from Oslo".replace("\n", line_end),
        "a.ann": lines + "R1\tborn_in Arg1:T1 Arg2:T2\n",
    }
    out = Converted(tmp_path, files)
    assert (out.triples, out.docs[0].text) == (BORN, "Title\n\nAda is from Oslo")


def test_entities_off_token_boundaries_are_repaired_and_counted(tmp_path):
    out = Converted(tmp_path, native("Ada  was Osloborn.", (0, 4), (9, 13)))
    assert (out.triples, out.docs[0].text) == (BORN, "Ada  was Osloborn.")
    assert "1 x entity off token boundaries" in out.summary
    assert "1 x entity with white space at an edge" in out.summary


def test_inclusive_ends_are_pointed_out(tmp_path):
    out = Converted(tmp_path, native("Ada is from Oslo", (0, 2), (12, 15)))
    assert "ends are exclusive" in out.summary


def test_offsets_that_miss_the_stated_text_move_to_it(tmp_path):
    table = "text,head,tail,label,head_start,head_end,tail_start,tail_end\n"
    out = Converted(tmp_path, {"a.csv": table + "Ada is from Oslo,Ada,Oslo,born_in,1,4,11,15\n"})
    assert out.triples == BORN
    assert "2 x entity whose offsets miss its text" in out.summary


def test_annotations_of_another_text_are_refused(tmp_path):
    task = ITEMS["ubiai"][0] | {"document": "Quite another sentence stands in this place."}
    with pytest.raises(RelshiftError, match="annotations belong to this text"):
        Converted(tmp_path, {"a.json": [task]})
