import json
from collections import Counter
from xml.etree import ElementTree

import pytest
import spacy

from spacy_relshift import RelshiftError
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.workflows.sample import WRITERS, sample
from spacy_relshift.workflows.supervise import supervise
from tests.corpus.samples import NLP, relshift, write_files
from tests.util import NAMES, make_docs, triples

DOCS = make_docs(NLP.vocab, 24, seed=5)
# Two sentences a line, so that offsets have to be moved.
TEXT = "".join(f"{a.text}{b.text}\n" for a, b in zip(DOCS[::2], DOCS[1::2], strict=True))


@pytest.fixture(scope="module")
def nlp(text_model_path):
    return spacy.load(text_model_path)


@pytest.fixture
def source(tmp_path):
    return write_files(tmp_path, {"target.txt": TEXT})


def test_every_sentence_is_as_likely_to_be_drawn(nlp, tmp_path):
    lines = [f"Ada was born in Oslo .{' It rained .' * 9}", *["Chen never visited Lima ."] * 10]
    source = write_files(tmp_path, {"target.txt": "\n".join(lines * 40)})
    result = sample(nlp, source, tmp_path / "out.jsonl", size=200)
    assert (result.population, len({record.id for record in result.records})) == (800, 200)
    shares = Counter(record.text[:2] for record in result.records)
    assert shares == pytest.approx({"Ad": 10, "It": 90, "Ch": 100}, rel=0.15, abs=6)
    # Whoever stops correcting early still has a random sample.
    documents = [int(record.meta["document"]) for record in result.records]
    assert sum(number > 220 for number in documents[:60]) == pytest.approx(30, abs=12)


def test_the_seed_fixes_the_draw(nlp, source, tmp_path):
    ids = [
        [record.id for record in sample(nlp, source, tmp_path / "a.jsonl", size=6, seed=s).records]
        for s in (0, 0, 1)
    ]
    assert ids[0] == ids[1] != ids[2]


def test_with_pairs_passes_over_sentences_with_no_candidate(nlp, tmp_path):
    source = write_files(tmp_path, {"target.txt": "It rained . Ada slept .\n" + TEXT})
    assert sample(nlp, source, tmp_path / "a.jsonl", with_pairs=True).population == len(DOCS)


def test_a_model_with_no_recogniser_uses_the_inputs_entities(model_path, source, tmp_path):
    write_corpus(DOCS, tmp_path / "target.spacy")
    result = sample(model_path, tmp_path / "target.spacy", tmp_path / "a.jsonl")
    assert (result.entities, result.relations) == ("gold", {"born_in": 12, "works_for": 8})
    with pytest.raises(RelshiftError, match="`entities_from`"):
        sample(model_path, source, tmp_path / "b.jsonl")
    assert not (tmp_path / "b.jsonl").exists()


def remove_relations(task, format):
    """Correct a task as its tool would."""
    if format == "label-studio":
        regions = [part for part in task["predictions"][0]["result"] if part["type"] != "relation"]
        return task | {"annotations": [{"result": regions}]}
    return task | {"relations": []}


@pytest.mark.parametrize("format", WRITERS)
def test_the_file_converts_as_drawn_and_as_corrected(nlp, tmp_path, format):
    source = write_files(
        tmp_path, {"target.txt": "It rained . 🎉🎉 Dora was born in  Lima .\n" + TEXT}
    )
    path, output = tmp_path / "sample.json", tmp_path / "sample.spacy"
    records = sample(nlp, source, path, format=format).records
    assert f"in the format {format}" in relshift("convert", path, output).output
    docs = list(read_corpus(output, NLP))
    if format != "native":
        # A tool's copies of one text are joined.
        records = [r for i, r in enumerate(records) if r.text not in [x.text for x in records[:i]]]
        records = [record for record in records if record.entities]
    assert [doc.user_data["id"] for doc in docs] == [record.id for record in records]
    assert [triples(doc) for doc in docs] == [triples(nlp(record.text)) for record in records]
    assert sum(len(doc._.relations) for doc in docs) >= 20

    text = path.read_text(encoding="utf8")
    tasks = json.loads(text) if format == "label-studio" else map(json.loads, text.splitlines())
    write_files(tmp_path, {path.name: [remove_relations(task, format) for task in tasks]})
    assert relshift("convert", path, output).exit_code == 0
    corrected = [(len(doc.ents), doc._.relations) for doc in read_corpus(output, NLP)]
    assert [c for c in corrected if c[0]] == [(len(doc.ents), ()) for doc in docs if doc.ents]


def test_from_a_table_to_a_calibrated_pipeline_for_plain_strings(model_path, source, tmp_path):
    places = [(name, kind) for kind in ("LOC", "ORG") for name in NAMES[kind]]
    rows = [f"{who},knows,{name},PER,{kind}\n" for who in NAMES["PER"] for name, kind in places]
    facts = write_files(
        tmp_path, {"a.csv": "head,relation,tail,head_type,tail_type\n" + "".join(rows)}
    )
    finder = ["--entities-from", supervise(source, facts, tmp_path / "distant.spacy").finder]
    drawn, clean, final = (tmp_path / name for name in ("drawn.jsonl", "clean.spacy", "final"))
    assert "Drew 24 of 24" in relshift("sample", model_path, source, drawn, *finder).output

    # The correction: nobody works anywhere.
    records = list(map(json.loads, drawn.read_text(encoding="utf8").splitlines()))
    for record in records:
        record["relations"] = [r for r in record["relations"] if r["label"] != "works_for"]
    write_files(tmp_path, {drawn.name: records})
    assert relshift("convert", drawn, clean).exit_code == 0
    result = relshift("calibrate", model_path, clean, final, *finder, "--method", "shrunk-priors")
    assert "12 relations" in result.output

    doc = spacy.load(final)("Gus was born in Porto . Ada works for Vexa .")
    assert triples(doc)[0] == ("Gus", "born_in", "Porto")
    raw = max(candidate.scores["works_for"] for candidate in doc._.relation_candidates)
    assert all(relation.score < raw for relation in doc._.relations[1:])


def test_label_studios_interface_is_printed(text_model_path, source, tmp_path):
    args = text_model_path, source, tmp_path / "a.json", "--format", "Label Studio"
    output = relshift("sample", *args).output
    view = ElementTree.fromstring(output[output.index("<View>") : output.index("</View>") + 7])
    assert [tag.get("value") for tag in view.iter("Relation")] == ["born_in", "works_for"]
    assert [tag.get("value") for tag in view.iter("Label")] == sorted(NAMES)


@pytest.mark.parametrize(
    "name, options, message",
    [
        ("a.xls", {}, r"must end in \.html, \.xlsx"),
        ("a.html", {"format": "prodigy"}, r"must end in \.jsonl"),
        ("a.jsonl", {"format": "docano"}, "Did you mean 'doccano'"),
        ("a.jsonl", {"size": 0}, "`size`"),
        ("target.jsonl", {}, "would replace"),
    ],
)
def test_bad_options_are_refused(nlp, tmp_path, name, options, message):
    source = write_files(tmp_path, {"target.jsonl": [{"text": DOCS[0].text}]})
    with pytest.raises(RelshiftError, match=message):
        sample(nlp, source, tmp_path / name, **options)


def test_doccano_gets_ascii_so_that_it_need_not_guess_an_encoding(nlp, tmp_path):
    source = write_files(tmp_path, {"target.txt": "🎉 " + DOCS[0].text})
    sample(nlp, source, output := tmp_path / "drawn.jsonl", format="doccano")
    assert json.loads(output.read_bytes().decode("ascii"))["text"].startswith("🎉 ")
