from collections import Counter

import pytest
import srsly
from typer.testing import CliRunner

from benchmarks.synthetic_shift import app
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from tests.util import ROOT, make_docs

pytestmark = pytest.mark.heavy


def test_trains_on_shifted_shares_plots_and_resumes(blank, tmp_path):
    corpus, output = tmp_path / "corpus.spacy", tmp_path / "study"
    write_corpus(make_docs(blank.vocab), corpus)
    arguments = [*[corpus] * 3, output, "--configs", ROOT / "configs/default.cfg", "--size", 200]
    arguments += ["--draws", 1, "--training.max_steps", 2, "--training.eval_frequency", 2]
    first, second = (CliRunner().invoke(app, list(map(str, arguments))) for _ in range(2))
    assert [run.output.count("Saved pipeline") for run in (first, second)] == [6, 0]

    def shares(degree):
        docs = list(read_corpus(output / f"S{degree}" / "train.spacy", blank))
        assert sum(len(doc._.relation_pairs) for doc in docs) == pytest.approx(200, abs=2)
        counts = Counter(relation.label for doc in docs for relation in doc._.relations)
        return [n / 200 for n in (counts["born_in"], counts["works_for"], 200 - counts.total())]

    assert shares(0) == pytest.approx([0.15, 0.1, 0.75])
    results = srsly.read_json(output / "results.json")
    distances = [
        sum(abs(a - b) for a, b in zip(shares(0), shares(n), strict=True)) / 2 for n in range(6)
    ]
    assert [result["distance"] for result in results] == pytest.approx(distances, abs=0.02)
    assert distances == sorted(set(distances))
    assert "default, auto" in (output / "f1.svg").read_text("utf8")
