from xml.etree import ElementTree

import pytest

from spacy_relshift import RelshiftWarning
from spacy_relshift.workflows.compare.score_table import read_scores
from tests.discovery.discovery_util import run
from tests.stats.demsar import DEMSAR


@pytest.fixture
def save(tmp_path):
    def save(text):
        (tmp_path / "scores.csv").write_text(text, encoding="utf8")
        return tmp_path / "scores.csv"

    return save


@pytest.fixture
def demsar(save):
    rows = [["system", *range(14)], *([name, *scores] for name, scores in DEMSAR.items())]
    return save("\n".join(",".join(map(str, row)) for row in rows))


def test_demsars_example(demsar, tmp_path):
    printed = run("compare", demsar, "--control", "c4.5", "--output", tmp_path / "ranks.svg")
    assert "chi-square(3) = 9.28" in printed and "F(3, 39) = 3.69" in printed
    assert "critical difference = 1.168" in printed and "+m 2.000 +1.143 no 93 12" in printed
    assert "By Bonferroni-Dunn, +m+cf is better than C4.5." in printed
    drawn = set(ElementTree.parse(tmp_path / "ranks.svg").getroot().itertext())
    assert {"C4.5 (control, 3.14)", "+m+cf (1.96)", "+m (2.00)", "+cf (2.89)"} <= drawn


def test_lower_is_better(demsar):
    assert "+m+cf is worse than C4.5" in run("compare", demsar, "--lower-is-better")


def test_all_ties_on_too_few_data_sets(save):
    with pytest.warns(RelshiftWarning, match="too few data sets"):
        printed = run("compare", save("data set,a,b,c\nx,1,1,1\ny,2,2,2\n"))
    assert "All systems tie" in printed and "nan" not in printed


@pytest.mark.parametrize(
    "text",
    [
        "data set,a,b\nx,1.5,2\ny,3,4\n",
        "Results, May\n\nDataset;a;b;\nx;1,5;2;\n\ny; 3 ;4;\n",
        "\ufeffModel\tx\ty\r\na\t1.5%\t3%\r\nb\t2%\t4%\r\n",
        "F1,system,corpus\n1.5,a,x\n3,a,y\n2,b,x\n4,b,y\n",
    ],
)
def test_tables_as_people_save_them(save, text):
    table = read_scores(save(text))
    assert (table.systems, table.data_sets) == (["a", "b"], ["x", "y"])
    assert table.scores.tolist() == [[1.5, 2], [3, 4]]


def test_a_row_of_means_is_not_a_data_set(save):
    with pytest.warns(RelshiftWarning, match="'Average' is not a data set"):
        assert read_scores(save("data,a,b\nx,1,2\ny,3,4\nAverage,2,3\n")).data_sets == ["x", "y"]


def test_an_empty_corner_is_settled_by_the_control_or_warned_of(save):
    path = save(",x,y,z\na,1,2,3\nb,4,5,6\n")
    assert read_scores(path, control="b").systems == ["a", "b"]
    with pytest.warns(RelshiftWarning, match="`systems=rows`"):
        assert read_scores(path).systems == ["x", "y", "z"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("data,a,b\nx,1,\ny,3,4\n", [], "line 2: the score of 'b' on 'x' is missing"),
        ("data,a,b\nx,1,2\ny,NaN,4\n", [], "'NaN', which is not a number"),
        ("data,a,b\nx,1,2\nx,3,4\n", [], "a second score for 'a' on 'x'"),
        ("data;a;b\nx;1,234;2\ny;3;4\n", [], "decimals or thousands"),
        ("data,a,b\nx,80%,0.7\ny,0.3,0.4\n", [], "is a percentage"),
        ("data,a,b\nx,1,2\n", [], "at least 2 data sets"),
        ("", [], "is empty"),
        ("data,a,b\nx,1,2\ny,3,4\n", ["--control", "c"], "there is no system 'c'"),
        ("data,a,b\nx,1,2\ny,3,4\n", ["--alpha", "5"], "between 0 and 1"),
    ],
)
def test_bad_input(save, text, options, message):
    assert message in run("compare", save(text), *options, code=1)
