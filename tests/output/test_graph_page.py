"""The graph's page, in Chromium."""

import pytest

from spacy_relshift.output.facts import FactGraph
from spacy_relshift.output.graph import choose_graph_writer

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
    """Click where an expression says, once the layout has come to rest."""
    x, y = page.evaluate(
        f"""async () => {{
            while (network.physics.options.enabled) await new Promise(requestAnimationFrame);
            return Object.values(network.canvasToDOM({place}));
        }}"""
    )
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
    assert page.evaluate("network.body.data.edges.getIds()") == [2, 1]
    click_picture(page, "network.getPosition(2)")
    expect(page.locator("#name")).to_have_text("Armonk")
    page.get_by_label("Minimum confidence").fill("1")
    expect(page.locator("#status")).to_have_text("No fact passes the filters.")
    page.go_back()
    expect(page.locator("#name")).to_have_text("The whole graph")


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


def test_a_large_graph_is_shown_a_neighbourhood_at_a_time(page, tmp_path):
    facts = [(f"n{i}", "in", "hub" if i < 5010 else f"n{i // 7}", 0.5) for i in range(50_000)]
    open_graph(page, tmp_path / "facts.html", facts)
    expect(page.locator("#status")).to_have_text("1–25 of 5,010 facts")
    expect(page.get_by_text("too large to draw whole")).to_be_visible()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("summary").first).to_contain_text("n25 in hub")
    assert page.evaluate("network.body.data.edges.length") == 25
    page.keyboard.type("/n49999\n")
    expect(page.locator("summary").first).to_contain_text("n49999 in n7142")
    expect(page.locator("summary")).to_have_count(6)
    expect(page.get_by_text("too large to draw whole")).to_be_hidden()
