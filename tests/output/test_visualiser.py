import itertools
import random
import re
from xml.etree import ElementTree

import pytest
import spacy
from spacy.tokens import Span

from spacy_relshift import NO_RELATION, Relation, RelshiftError, render

nlp = spacy.blank("en")


def parse(markup):
    return ElementTree.fromstring(markup.replace(' xmlns="http://www.w3.org/2000/svg"', ""))


def extent(rect):
    x, y, width, height = (float(rect.get(name)) for name in ("x", "y", "width", "height"))
    return x, y, x + width, y + height


def labels(svg):
    return sorted(text.text for text in svg.findall(".//g[@class='label']/text"))


def arrow_tips(svg):
    paths = " ".join(path.get("d") for path in svg.findall(".//path[@class='arrow']"))
    return [(float(x), float(y)) for x, y in re.findall(r"M([\d.]+),([\d.]+)", paths)]


def make_crowded_doc(seed):
    """A long sentence with nested and crossing spans, and a dozen arcs."""
    rng = random.Random(seed)
    doc = nlp(
        " ".join(rng.choice(["a", "Wimbledon", "of", "illicit", "x" * 14]) for _ in range(70))
    )
    places = {(start, start + rng.randint(1, 4)) for start in rng.choices(range(66), k=14)}
    spans = [Span(doc, *place, rng.choice(["ORG", "Material"])) for place in sorted(places)]
    doc.spans["arguments"] = spans
    doc._.relations = [(*rng.sample(spans, 2), f"relation_{i}") for i in range(12)]
    return doc


@pytest.fixture
def doc():
    doc = nlp("Ada left London for Paris.")
    doc.ents = [Span(doc, 0, 1, "PERSON"), Span(doc, 2, 3, "GPE"), Span(doc, 4, 5, "GPE")]
    doc._.relations = [Relation(doc.ents[0], doc.ents[1], "born_in", 0.75)]
    return doc


@pytest.mark.parametrize(("head", "tail"), [(0, 2), (2, 0)])
def test_the_arrow_touches_the_tail(doc, head, tail):
    doc._.relations = [(doc.ents[head], doc.ents[tail], "r")]
    svg = parse(render(doc))
    left, top, right, _ = sorted(map(extent, svg.findall(".//rect[@class='span']")))[tail]
    ((x, y),) = arrow_tips(svg)
    assert left < x < right
    assert y == top


def test_a_notebook_gets_the_picture(doc):
    picture = render(doc, scores=True)
    assert labels(parse(picture._repr_html_())) == ["born_in 0.75"]
    assert render(doc, scores=True, page=True)._repr_html_() == picture


@pytest.mark.parametrize("seed", range(20))
def test_in_a_crowd_no_label_is_lost_covered_or_cut_off(seed):
    svg = parse(render(make_crowded_doc(seed), width=700))
    assert svg.get("width") == "700"
    assert len(set(re.findall(r"relation_\d+", " ".join(labels(svg))))) == 12
    assert len(set(arrow_tips(svg))) == 12
    tags = [extent(rect) for rect in svg.findall(".//g[@class='label']/rect")]
    boxes = [extent(rect) for rect in svg.findall(".//rect[@class='span']")]
    for left, top, right, bottom in tags + boxes:
        assert 0 <= left < right <= 700
        assert 0 <= top < bottom <= float(svg.get("height"))
    for a, b in [*itertools.combinations(tags, 2), *itertools.product(tags, boxes)]:
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


def test_an_arc_between_lines_names_its_far_end_on_each():
    doc = nlp(f"Ada {'and so on ' * 100}London")
    doc._.relations = [(doc[:1], doc[-1:], "born_in")]
    assert labels(parse(render(doc))) == ["Ada → born_in", "born_in → London"]


def test_a_nested_span_lies_inside_its_parent():
    doc = nlp("Bank of England")
    doc.spans["arguments"] = [Span(doc, 2, 3, "GPE"), Span(doc, 0, 3, "ORG")]
    outer, inner = map(extent, parse(render(doc)).findall(".//rect[@class='span']"))
    assert outer[0] < inner[0] and outer[1] < inner[1]
    assert outer[2] > inner[2] and outer[3] > inner[3]


def test_changes_show_what_the_adjuster_added_and_removed(doc):
    ada, london, paris = doc.ents
    doc._.relation_candidates = [
        Relation(ada, london, "kept", scores={NO_RELATION: 0.01, "kept": 0.99}),
        Relation(ada, paris, "rare", scores={NO_RELATION: 0.4, "rare": 0.6}),
        Relation(london, paris, NO_RELATION, scores={NO_RELATION: 0.6, "common": 0.4}),
    ]
    even = dict.fromkeys([NO_RELATION, "kept", "rare", "common"], 1)
    priors = {"train_priors": even, "target_priors": {**even, "rare": 0.1, "common": 10}}
    doc = spacy.blank("en").add_pipe("label_shift_adjuster", config=priors)(doc)
    assert labels(parse(render(doc))) == ["common", "kept"]
    assert labels(parse(render(doc, changes=True))) == ["+ common", "kept", "− rare"]


def test_relations_that_no_model_scored_are_not_changes(doc):
    assert labels(parse(render(doc, changes=True))) == ["born_in"]


def test_markup_and_control_characters_stay_text():
    attack = '"><script>alert(1)</script>'
    doc = nlp.make_doc(f"{attack} \x00 &amp; Ada")
    doc.ents = [Span(doc, 0, 1, attack)]
    doc._.relations = [(doc.ents[0], doc[-1:], attack)]
    doc.user_data["id"] = attack
    assert labels(parse(render(doc))) == [attack]
    assert "<script" not in render(doc, page=True)


def test_a_span_shows_the_relations_inside_it(doc):
    assert labels(parse(render(doc[:3]))) == ["born_in"]
    assert labels(parse(render(doc[1:]))) == []


def test_right_to_left_text_starts_at_the_right():
    first, second = parse(render(spacy.blank("he")("דוד נולד"))).iter("text")
    assert float(first.get("x")) > float(second.get("x"))


@pytest.mark.parametrize("docs", [[], nlp(""), [nlp(" \n")]])
def test_nothing_to_draw_is_an_empty_picture(docs):
    assert not list(parse(render(docs)).iter("text"))


def test_the_suffix_chooses_the_file_format(doc, tmp_path):
    render(iter([doc, doc]), tmp_path / "a.svg")
    render([doc, doc], str(tmp_path / "a.html"))
    assert labels(parse((tmp_path / "a.svg").read_text("utf8"))) == ["born_in"] * 2
    page = (tmp_path / "a.html").read_text("utf8")
    assert page.startswith("<!DOCTYPE html>")
    assert page.count("<svg") == 2


def test_bad_arguments_are_named(doc, tmp_path):
    with pytest.raises(RelshiftError, match=r"\.html or \.svg"):
        render(doc, tmp_path / "a.png")
    with pytest.raises(RelshiftError, match="not str"):
        render("Ada left London.")
    with pytest.raises(RelshiftError, match="at least 200"):
        render(doc, width=80)


_COUNT_OVERLAPS = """() => {
const boxes = [...document.querySelectorAll("svg text")].map(t => t.getBoundingClientRect());
const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 3
  && Math.min(a.bottom, b.bottom) > Math.max(a.top, b.top);
const overlaps = boxes.filter((a, i) => boxes.slice(0, i).some(b => meet(a, b))).length;
return `${boxes.filter(box => box.width).length} drawn, ${overlaps} overlap`;
}"""


def test_no_text_overlaps_in_a_browser(page, tmp_path):
    markup = render([make_crowded_doc(seed) for seed in range(3)], page=True)
    (path := tmp_path / "page.html").write_text(markup, encoding="utf8")
    page.goto(path.as_uri())
    assert page.evaluate(_COUNT_OVERLAPS) == f"{markup.count('<text')} drawn, 0 overlap"
