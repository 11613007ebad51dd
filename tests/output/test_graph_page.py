"""The graph's page, in a browser."""

from itertools import combinations

import pytest

from spacy_relshift.output.facts import FactGraph
from spacy_relshift.output.graph import choose_graph_writer
from spacy_relshift.workflows.graph import export_graph

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow

FACTS = [
    ("Thomas Watson", "leads", "International Business Machines", 0.8),
    ("Thomas Watson", "works_for", "International Business Machines", 0.7),
    ("International Business Machines", "based_in", "Armonk", 0.9),
    ("Émile Zola", "born_in", "Paris", 0.6),
]


def open_graph(page, path, facts):
    nodes = {
        name: {"name": name, "type": name[0], "kb_id": "", "aliases": ["IBM"] * ("Mach" in name)}
        for head, _, tail, _ in facts
        for name in (head, tail)
    }
    edges = []
    for head, label, tail, confidence in facts:
        evidence = {"evidence": [f"So {head} {label} {tail}."], "doc_ids": [label]}
        edges.append(
            (head, tail, {"label": label, "count": 1, "confidence": confidence} | evidence)
        )
    choose_graph_writer(path)(FactGraph(nodes, edges), path)
    page.goto(path.as_uri())


def click_picture(page, place):
    x, y = page.evaluate(f"(({{network}}) => Object.values(network.canvasToDOM({place})))(picture)")
    page.locator("canvas").click(position={"x": x, "y": y})


def test_clicks_and_filters(page, tmp_path):
    open_graph(page, tmp_path / "facts.html", FACTS)
    for number, (head, label, tail, _) in enumerate(FACTS):
        click_picture(page, f"network.body.edges[{number}].edgeType.getPoint(0.5)")
        expect(page.locator("blockquote:visible")).to_contain_text(f"So {head} {label} {tail}.")
    expect(page.locator("mark:visible")).to_have_text(["Émile Zola", "Paris"])
    page.get_by_label("Minimum confidence").fill("0.7")
    page.get_by_label("leads").uncheck()
    expect(page.locator("summary .label")).to_have_text(["based_in", "works_for"])
    assert page.evaluate("picture.network.body.data.edges.getIds()") == [2, 1]
    click_picture(page, "network.getPosition(2)")
    expect(page.locator("#name")).to_have_text("Armonk")
    page.get_by_label("Minimum confidence").fill("1")
    expect(page.locator("#status")).to_have_text("No fact passes the filters.")
    page.go_back()
    expect(page.locator("#name")).to_have_text("All facts")


def test_the_keyboard_reaches_a_sentence_by_an_alias_or_without_accents(page, tmp_path):
    open_graph(page, tmp_path / "facts.html", FACTS)
    for query, name in (("ibm", "International Business Machines"), ("zola emi", "Émile Zola")):
        page.keyboard.type(f"/{query}\n")
        expect(page.locator("#name")).to_have_text(name)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(page.locator("blockquote:visible")).to_contain_text(f"So {name}")


def test_markup_stays_text_and_nothing_can_be_fetched(browser, page, tmp_path):
    odd = ["</script><img src=x onerror=alert(1)>", "<!--<script>{{ 1 }}", "a(*\\ 😀\ud83d"]
    open_graph(page, path := tmp_path / "<i>.html", [(*odd, 1), ("__proto__", "x", "y", 0.5)])
    page.keyboard.type("/<img\n")
    expect(page.locator("#name")).to_have_text(odd[0])
    page.locator("summary").click()
    expect(page.locator("blockquote")).to_contain_text(f"So {odd[0]} {odd[1]} a(*\\ 😀")
    assert page.locator("img, i").count() == 0 and page.title() == "<i>"
    assert "Permission is hereby granted" in path.read_text("utf8")
    # The refusal is logged as an error, which the `page` fixture doesn't allow.
    other = browser.new_page(offline=True)
    other.goto(path.as_uri())
    assert other.evaluate("fetch('data:,a').then(() => 'fetched', () => 'refused')") == "refused"
    other.close()


@pytest.mark.heavy
def test_the_list_has_every_fact_of_a_large_graph(page, tmp_path):
    facts = [(f"n{i}", "in", "hub" if i < 5010 else f"n{i // 7}", 0.5) for i in range(50_000)]
    open_graph(page, tmp_path / "facts.html", facts)
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#status")).to_have_text("26–50 of 50,000 facts")
    expect(page.locator("summary").first).to_contain_text("n25 in hub")
    assert page.evaluate("picture.network.body.data.edges.length") == 25
    page.keyboard.type("/n49999\n")
    expect(page.locator("summary").first).to_contain_text("n49999 in n7142")
    expect(page.locator("summary")).to_have_count(6)


@pytest.mark.parametrize("width", [1280, 390])
def test_names_are_in_sight_apart_and_large_enough(page, tmp_path, width):
    page.set_viewport_size({"width": width, "height": 720})
    facts = [(f"Marie Curie {i}", "works_for", f"University of Paris {i}", 1) for i in range(45)]
    open_graph(page, tmp_path / "facts.html", facts)
    page.evaluate("picture.network.redraw()")
    boxes = page.evaluate(
        """Object.values(picture.network.body.nodes).map(({ shape: s }) => [0, 1].flatMap((k) =>
            Object.values(picture.network.canvasToDOM({
                x: s.left + k * s.width, y: s.top + k * s.height }))))"""
    )
    room = page.locator("canvas").bounding_box()
    assert len(boxes) == 2 * page.locator("summary").count() >= 20
    for left, top, right, bottom in boxes:
        assert 0 <= left < right <= room["width"] and 0 <= top < bottom <= room["height"]
    for a, b in combinations(boxes, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    size = "picture.network.getScale() * picture.network.body.nodes[0].options.font.size"
    first = page.evaluate(size)
    page.get_by_label("Zoom in").click()
    assert page.evaluate(size) > first >= 11
    page.get_by_label("Zoom out").click(click_count=5)
    assert 11 <= page.evaluate(size) <= first


def test_counts_follow_the_confidence_as_it_is_shown(page, tmp_path):
    facts = [("A", "near", "B", 0.8951), ("A", "near", "C", 0.8949), ("B", "in", "C", 0.5)]
    open_graph(page, tmp_path / "facts.html", facts)
    page.get_by_label("Minimum confidence").fill("0.9")
    expect(page.locator("summary .number")).to_have_text(["0.90"])
    expect(page.locator("#labels label")).to_have_text(["near1", "in0"])
    expect(page.locator("#types li")).to_have_text(["A1", "B1", "C0"])


def test_search_and_namesakes(page, tmp_path):
    rows = [
        "a,O’Brien,PERSON,in,Łódź,GPE",
        "a,Smith,PERSON,at,IBM,ORG",
        "b,Smith,PERSON,at,IBM,ORG",
    ]
    table, names, path = (tmp_path / name for name in ("rows.csv", "names.csv", "facts.html"))
    table.write_text("\n".join(["id,head,head_type,label,tail,tail_type", *rows]), "utf8")
    names.write_text("name,id,synonyms\nIBM,Q37156,Big Blue")
    export_graph(table, path, names=names)
    page.goto(path.as_uri())
    for query, found in {
        "O'Brien": ["O’Brien"],
        "Lodz": ["Łódź"],
        "I.B.M.": ["IBM"],
        "q37156": ["IBM · Q37156"],
        "big blue": ["IBM · Big Blue"],
        "smith": ["Smith (a)", "Smith (b)"],
        "PERSON:smith#b": ["Smith (b) · PERSON:smith#b"],
        "son": [],
    }.items():
        page.get_by_label("Find an entity").fill(query)
        expect(page.locator("#results span:nth-child(2)")).to_have_text(found)


def test_back_keeps_the_place_and_an_address_outlives_a_rebuild(page, tmp_path):
    facts = [*FACTS, *((f"n{i}", "in", "Paris", 0.9) for i in range(23))]
    open_graph(page, path := tmp_path / "facts.html", facts)
    page.get_by_label("Minimum confidence").fill("0.5")
    page.get_by_label("leads").uncheck()
    page.get_by_role("button", name="Next").click()
    page.locator("summary").click()
    page.get_by_role("button", name="Go to Thomas Watson").click()
    address = page.url
    page.go_back()
    expect(page.locator("#status")).to_have_text("26–26 of 26 facts")
    expect(page.locator("blockquote:visible")).to_contain_text("Watson works_for")
    open_graph(page, path, FACTS[::-1])
    page.goto(address)
    expect(page.locator("#name")).to_have_text("Thomas Watson")
    expect(page.locator("#least")).to_have_text("0.50")
    expect(page.locator("summary .label")).to_have_text(["works_for", "based_in"])
    page.goto(path.as_uri() + "#entity=PERSON:zola&min=x&skip=99")
    expect(page.locator("#about")).to_have_text("This graph has no PERSON:zola.")
    expect(page.locator("#results")).to_contain_text("Émile Zola")
