import html
import json
import os
import re
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_relshift.cli import app
from spacy_relshift.pipeline.suggester import PairSuggester
from spacy_relshift.workflows.inspect.advice import format_ratio
from spacy_relshift.workflows.inspect.command import inspect_corpora
from spacy_relshift.workflows.inspect.profile import Miss, profile_corpus

DEMO = Path(__file__).parents[2] / "assets" / "demo"


def record(*labels, number=0, **extra):
    """Ada and Rome, with these labels on that pair; the reverse pair is negative."""
    return {
        "text": f"Ada saw Rome {number}",
        "entities": [
            {"start": 0, "end": 3, "label": "PER"},
            {"start": 8, "end": 12, "label": "LOC"},
        ],
        "relations": [{"head": 0, "tail": 1, "label": label} for label in labels],
        **extra,
    }


def write(path, records):
    path.write_text("".join(json.dumps(item) + "\n" for item in records), encoding="utf8")
    return path


def write_mix(path, counts):
    labels = [label for label, n in counts.items() for _ in range(n)]
    records = [
        record(*filter(None, [label]), number=f"{path.stem}{i}") for i, label in enumerate(labels)
    ]
    return write(path, records)


def run(*args):
    result = CliRunner().invoke(app, ["inspect", *map(str, args)])
    assert result.exception is None or isinstance(result.exception, SystemExit), result.exception
    return result.exit_code, " ".join(result.output.split())


def test_one_corpus_is_counted_as_training_counts_it(tmp_path):
    records = [
        record("born"),
        record("born", "lives", number=1),
        record(number=2),
        record(number=2),
    ]
    code, output = run(write(tmp_path / "data.jsonl", records))
    assert code == 0
    assert "Candidate pairs 8 Negative share of pairs 75.0%" in output
    assert "NO_RELATION 6 75.00% - born 2 18.75% 100.0% lives 1 6.25% 100.0%" in output
    assert "PER LOC born 4 2 50.0% LOC PER - 4 0 0.0%" in output
    assert "0 0.0% 0.0% 1 to 2 100.0% 100.0% 3 to 5" in output
    assert "several labels on 1 pair, 50.0%" in output
    assert "1 document whose text repeats" in output
    assert "Label shift" not in output


def test_only_the_annotated_pairs_count(tmp_path):
    records = [record("born", pairs=[[0, 1]]), record(number=1, pairs=[])]
    _, output = run(write(tmp_path / "data.jsonl", records))
    assert "Candidate pairs 1 Negative share of pairs 0.0%" in output
    assert "no negative pairs" in output


def test_each_unreached_relation_has_its_reason():
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    doc, listed = nlp("Ada Bob x x x Cy. Di left."), nlp("Ada Bob")
    doc.ents = [spacy.tokens.Span(doc, i, i + 1, "PER") for i in (0, 1, 5, 7)]
    ada, bob, cy, di = doc.ents
    ends = [(ada, bob), (cy, ada), (di, cy), (ada, doc[2:3]), (ada, ada)]
    doc._.relations = [(head, tail, "knows") for head, tail in ends]
    listed._.relations = [(listed[0:1], listed[1:2], "knows")]
    listed._.relation_pairs = [(listed[1:2], listed[0:1])]

    profile = profile_corpus([doc, listed], PairSuggester(max_distance=3))
    assert profile.misses == dict.fromkeys(set(Miss) - {Miss.NO_MENTION}, 1)
    assert (profile.reached.total(), profile.relations.total()) == (1, 6)
    wider = profile_corpus([doc, listed], PairSuggester(sentence_window=1, max_distance=4))
    assert wider.reached.total() == 3


def test_a_rare_miss_is_not_rounded_away():
    ratios = [format_ratio(part, 5000) for part in (0, 1, 2500, 4999, 5000)]
    assert ratios == ["0.0%", "0.1%", "50.0%", "99.9%", "100.0%"]


def test_two_corpora_side_by_side(tmp_path):
    source = write_mix(tmp_path / "a.jsonl", {"born": 60, "lives": 30, "died": 10})
    target = write_mix(tmp_path / "b.jsonl", {"born": 10, "lives": 30, "works": 10, None: 50})
    code, output = run(source, target)
    assert code == 0
    assert re.search(r"NO_RELATION 100 50.00% 150 75.00% 0.2500 \S+ up", output)
    assert re.search(r"born 60 30.00% 10 5.00% 0.2500 \S+ down", output)
    assert re.search(r"works 0 0.00% 10 5.00% 0.0500 \S+ target only", output)
    assert "0 to 0.01 15.0% 15.0% 0.01 to 0.02 0.0% 0.0% 0.02 to 0.05 5.0% 5.0%" in output
    assert "over 0.2 80.0% 80.0%" in output
    assert "Only the target has 'works': 20.0% of its relations" in output
    assert "Only the source has 'died'" in output
    assert "Label shift: large" in output
    assert "too many relations" in output
    assert "too few relations" in run(target, source)[1]


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        ({"a": 400, None: 400}, {"a": 404, None: 396}, "none"),
        ({"a": 400, None: 400}, {"a": 460, None: 340}, "small"),
        ({"a": 10, None: 790}, {"a": 50, None: 750}, "large"),
        ({"a": 400, None: 400}, {"a": 4, None: 1}, "unclear"),
        ({"a": 1}, {"b": 1}, "unclear"),
        ({"a": 5}, {None: 50}, "unlabelled"),
        ({None: 2}, {None: 2}, "unlabelled"),
    ],
)
def test_verdict(tmp_path, source, target, verdict):
    paths = write_mix(tmp_path / "a.jsonl", source), write_mix(tmp_path / "b.jsonl", target)
    assert inspect_corpora(*paths).verdict == verdict


def test_the_demo_has_shift_between_its_noisy_and_clean_parts_only():
    assert inspect_corpora(DEMO / "train.jsonl", DEMO / "test.jsonl").verdict == "large"
    assert inspect_corpora(DEMO / "sample.jsonl", DEMO / "test.jsonl").shift.p_value > 0.5


def test_test_text_that_is_also_training_text_is_reported(tmp_path):
    source = write(tmp_path / "a.jsonl", [record("born"), record(number=1)])
    target = write(tmp_path / "b.jsonl", [record("born"), record(number=2)])
    assert "1 document whose text is also in the source" in run(source, target)[1]


@pytest.mark.parametrize("n_corpora", [1, 2])
@pytest.mark.parametrize("counts", [{None: 1}, {"a": 1}, {f"label {i}": 1 for i in range(40)}])
def test_odd_corpora_give_a_finite_report(tmp_path, counts, n_corpora):
    page = tmp_path / "report.html"
    code, output = run(*[write_mix(tmp_path / "a.jsonl", counts)] * n_corpora, "--output", page)
    assert code == 0
    assert not re.search(r"\b(nan|inf)\b", output)
    assert page.read_text(encoding="utf8").count("<img") >= 1


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    source = write_mix(folder / "a.jsonl", {"<b>US$ & `x`</b>": 3, "出生地": 2, None: 1})
    target = write_mix(folder / "b.jsonl", {"出生地": 1, None: 9})
    assert run(source, target, "--output", folder / "report.html")[0] == 0
    return folder / "report.html"


def test_the_page_is_self_contained_and_labels_stay_text(report):
    markup = report.read_text(encoding="utf8")
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)', markup)} == {"data:"}
    assert "<b>" not in markup
    assert f"<td>{html.escape('<b>US$ & `x`</b>')}</td>" in markup


def test_a_browser_can_draw_every_plot(page, report):
    page.goto(report.as_uri())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3


def test_reach_is_measured_with_the_sentences_that_training_would_find(tmp_path):
    ents = [{"start": 0, "end": 3, "label": "PER"}, {"start": 13, "end": 17, "label": "LOC"}]
    across = {
        "text": "Ada left. In Oslo.",
        "entities": ents,
        "relations": [{"head": 0, "tail": 1, "label": "born"}],
    }
    _, output = run(write(tmp_path / "data.jsonl", [across, record("born")]))
    assert "caps recall at 50.0%: 1 across sentences" in output


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([], [], "data.jsonl holds no documents"),
        ([{"text": "Nothing here."}], [], "data.jsonl has no entities"),
        ([record("born")], ["--max-distance", "0"], "data.jsonl has no candidate pairs"),
        ([record("born")], ["--lang", "nonesuch"], "nonesuch"),
        ([record("born")], ["--output", "data.jsonl"], "must end in .html"),
        ([record("born")], ["missing.jsonl"], "missing.jsonl"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(
    tmp_path, monkeypatch, records, options, message
):
    monkeypatch.chdir(tmp_path)
    data = write(Path("data.jsonl"), records)
    code, output = run(data, "--output", "report.html", *options)
    assert code == 1
    assert message in output
    assert os.listdir() == ["data.jsonl"]


def test_a_docbin_without_user_data_is_refused(tmp_path):
    doc = spacy.blank("en")("Ada saw Rome")
    doc.ents = [doc.char_span(0, 3, "PER"), doc.char_span(8, 12, "LOC")]
    doc._.relations = [(*doc.ents, "born")]
    DocBin(docs=[doc]).to_disk(tmp_path / "data.spacy")
    code, output = run(tmp_path / "data.spacy")
    assert code == 1
    assert "store_user_data" in output
