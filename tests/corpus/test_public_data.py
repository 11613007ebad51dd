"""The real files of annotation tools and research corpora give their published counts."""

import pytest

from spacy_relshift.workflows.convert import convert

pytestmark = pytest.mark.heavy

PGR = {
    f"{role}{part}": f"{name}{ending}"
    for role, name in (("head", "GENE"), ("tail", "PHENOTYPE"))
    for part, ending in (("", ""), ("_start", "_START_POSITION"), ("_end", "_END_POSITION"))
}
REPEAT = "skipped", "repeat of a relation in the same text"


@pytest.mark.parametrize(
    "path, format, relations, negatives",
    [
        ("formats/prodigy/annotations.jsonl", "prodigy", 233, {"No-rel": 34}),
        # Three of the 1,031 are two-way.
        ("formats/label_studio/cprex_corpus.json", "label-studio", 1034, {}),
        ("formats/brat", "brat", 44 + 2 * 13, {}),
        ("formats/ubiai/relations_training.json", "ubiai", 412, {}),
        ("formats/doccano", "doccano", 6, {}),
        ("formats/opennre/semeval_val.jsonl", "opennre", 1229, {"Other": 264}),
        ("semeval2010/TEST_FILE_FULL.TXT", "semeval", 2263, {"Other": 454}),
        ("conll04/test.json", "spert", 422, {}),
        ("scierc/dygie_sample_dev.jsonl", "dygie", 65, {}),
        ("crossre/music-train.json", "crossre", 513, {}),
        ("nyt/human_test.json", "cotype", 410, {"None": 3430}),
        # Two more rows name a gene that is not in their sentence, at offsets inside a word.
        ("pgr/expert.tsv", "table", 729, {"0": 1658}),
    ],
)
def test_counts(shared_data, tmp_path, path, format, relations, negatives):
    columns = PGR if format == "table" else None
    result = convert(
        shared_data / path, tmp_path / "out.spacy", columns=columns, annotators="separate"
    )
    assert list(result.formats) == [format]
    assert result.counts.relations.total() + result.tally.counts[REPEAT] == relations
    assert result.negative_labels == negatives
