import base64
from xml.etree import ElementTree

import pytest

from spacy_relshift import RelshiftError
from spacy_relshift.output.figures import add_legend, figure_uri, make_figure, save_figure

pytest.importorskip("matplotlib")

LABELS = ["US$ to HK$", r"$\nosuch{$", "_private", "<b>&amp;", "出生于"]


def drawn_texts(figure):
    svg = ElementTree.fromstring(base64.b64decode(figure_uri(figure).partition(",")[2]))
    return [node.text for node in svg.iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.filterwarnings("error")
def test_labels_stay_text_in_ticks_and_legends():
    figure, [axes] = make_figure()
    bars = axes.barh(LABELS, [1, 10, 100, 50, 5])
    axes.set_title("bell\x07")
    add_legend(axes, list(bars), LABELS)
    texts = drawn_texts(figure)
    assert [texts.count(label) for label in LABELS] == [2] * len(LABELS)
    assert "100" in texts


@pytest.mark.parametrize(
    "name,start", [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_the_suffix_names_the_format(tmp_path, name, start):
    save_figure(make_figure(2, 2)[0], tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(RelshiftError, match=r"\.svg"):
        save_figure(make_figure()[0], tmp_path / "plot.doc")
    assert not list(tmp_path.iterdir())
