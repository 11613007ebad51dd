import csv
import re

import pytest
import spacy

from spacy_relshift import discover
from tests.discovery.discovery_util import four_relations
from tests.util import make_doc


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    vocab, path = spacy.blank("en").vocab, tmp_path_factory.mktemp("report") / "out"
    odd = make_doc(vocab, "=1+1 <b>x</b> $a_$ 東京 Lima", [(1, 2, "<i>"), (4, 5, "LOC")])
    discover([*four_relations(vocab), odd], path, by_types=True)
    return path


def test_the_report_stands_alone_and_describes_each_cluster(folder):
    page = (folder / "report.html").read_text(encoding="utf8")
    assert set(re.findall(r'(?:src|href)="(#|data:|[^"]*)', page)) == {"#", "data:"}
    assert page.count('<section id="cluster-') == 5
    assert re.search(r'"head">[^<]+</mark> hired <mark class="tail"', page)
    assert "PER → LOC" in page and "Entity types only" in page


def test_the_users_text_stays_text(folder):
    page = (folder / "report.html").read_text(encoding="utf8")
    assert "<b>" not in page and "<i>" not in page and "&lt;b&gt;x" in page
    with (folder / "names.csv").open(encoding="utf8") as file:
        assert list(csv.DictReader(file))[-1]["example"].startswith("'=1+1 [head <b>x</b>]")


def test_a_browser_draws_the_dendrogram(page, folder):
    page.goto((folder / "report.html").as_uri())
    assert page.evaluate("document.images[0].naturalWidth") > 0
