"""The review page, in a browser."""

import json
from dataclasses import replace
from itertools import takewhile

import openpyxl
import pytest
import spacy

from spacy_relshift import RelshiftError
from spacy_relshift.corpus.annotations import convert_docs, read_labelled
from spacy_relshift.corpus.io.native import record_to_json
from spacy_relshift.corpus.records import Entity, Link, Record
from spacy_relshift.output.review import Label, write_review_page
from spacy_relshift.workflows.calibrate import is_chosen
from spacy_relshift.workflows.distil import distil
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.sample import sample
from tests.corpus.samples import NLP, relshift, write_files
from tests.util import NAMES, SCHEMA, make_docs, triples

pytestmark = pytest.mark.filterwarnings("ignore:Repaired. .* off token boundaries")

LABELS = [
    Label("born_in", False, ["{head} was born in {tail}."], ["PER"], ["LOC"]),
    Label("works_for"),
    Label("married_to", symmetric=True),
    *(Label(f"other_{number}") for number in range(40)),
]


def record(text, names=(), relations=(), **fields):
    entities = [Entity(text.index(n), text.index(n) + len(n), kind) for n, kind in names]
    return Record(text, entities, [Link(*link) for link in relations], id=text[:9], **fields)


ADA = record(
    "🎉👩‍👩‍👧 Ada left New Delhi for **Acme**'s\nshop in 東京都.",
    [("Ada", "PER"), ("Delhi", "LOC"), ("Acme", "ORG")],
    [(0, 1, "works_for")],
)
RAIN = record("It rained.")
GUS = record("Gus wed Dora.", [("Gus", "PER"), ("Dora", "PER")], [(0, 1, "married_to")])


def show(page, path, records=(ADA, RAIN, GUS), labels=LABELS):
    around = [("Before.", "After.")] * len(records)
    write_review_page(path, records, around, labels, list(NAMES))
    if page.url == "about:blank":
        page.on("dialog", lambda dialog: dialog.accept())
    page.goto(path.as_uri())


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save(page, folder):
    with page.expect_download() as download:
        press(page, "Control+s")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def read_saved(page, folder):
    """The entities and the relations of each saved sentence."""
    docs = read_labelled(save(page, folder), NLP)
    return [
        ({(e.text, e.label_) for e in doc.spans.get("arguments", doc.ents)}, triples(doc))
        for doc in docs
    ]


def open_file(page, path):
    page.set_input_files("#file", path)
    return page.locator("#message", has_text=path.name).inner_text()


def warns_on_leaving(page):
    return page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def test_from_sample_to_calibrate(page, text_model_path, tmp_path):
    lines = [f"It rained . {doc.text}" for doc in make_docs(NLP.vocab, 24, seed=5)]
    source, path = write_files(tmp_path, {"target.txt": "\n".join(lines)}), tmp_path / "review.html"
    said = relshift("sample", text_model_path, source, path).output
    page.goto(path.as_uri())
    texts = []
    for _ in range(22):
        texts.append("".join(page.locator(".piece").all_text_contents()))
        assert (page.inner_text("#before") == "It rained .") == (texts[-1] != "It rained .")
        # The correction: nobody works anywhere.
        for row in page.locator("ol li", has_text="works_for").all():
            row.get_by_text("Remove").click()
        press(page, "Enter")
    saved = save(page, tmp_path)

    drawn = sample(text_model_path, source, tmp_path / "drawn.jsonl").records
    drawn = list(takewhile(lambda record: record.text in texts, drawn))
    # A sentence is asked once, and saved as often as it was drawn.
    assert len(set(texts)) == len(texts) < len(drawn)
    for read in (read_labelled, convert_docs):
        assert [doc.text for doc in read(saved, NLP)] == [r.text for r in drawn]
    n_born = sum(link.label == "born_in" for r in drawn for link in r.relations)
    assert evaluate(text_model_path, saved)["support"]["born_in"] == n_born > 5
    assert said.split()[-3:] == [str(text_model_path), str(saved), "calibrated"]
    result = relshift("calibrate", text_model_path, saved, tmp_path / "calibrated")
    assert f"{n_born} relations" in result.output
    doc = spacy.load(tmp_path / "calibrated")("Gus was born in Porto . Ada works for Vexa .")
    assert triples(doc) == [("Gus", "born_in", "Porto")]
    with pytest.raises(RelshiftError, match="would save as"):
        sample(text_model_path, source, path, exclude=[saved])


@pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
@pytest.mark.parametrize("name", ["a.html", "a.xlsx"])
def test_a_correction_reaches_evaluate_train_and_distil(page, text_model_path, tmp_path, name):
    """Each `works_for` becomes `born_in`, which the model doesn't find there."""
    lines = [f"In {1900 + n} {doc.text}" for n, doc in enumerate(make_docs(NLP.vocab, 102))]
    source = write_files(tmp_path, {"target.txt": "\n".join(lines)})
    drawn = sample(text_model_path, source, path := tmp_path / name, size=12, with_pairs=True)
    if name == "a.html":
        page.goto(path.as_uri())
        for record in drawn.records:
            wrong = [n for n, link in enumerate(record.relations, 1) if link.label == "works_for"]
            press(page, "".join(f"{n} b " for n in wrong) + "Enter")
        path = save(page, tmp_path)
    else:
        book = openpyxl.load_workbook(path)
        for cell in book["Pairs"]["D"]:
            cell.value = cell.value.replace("works_for", "born_in")
        book["Pairs"]["F"][-1].value = "x"
        book.save(path)

    n_all, n_right = sum(drawn.relations.values()), drawn.relations["born_in"]
    assert 0 < n_right < n_all
    assert evaluate(text_model_path, path)["rel_micro_r"] == pytest.approx(n_right / n_all)
    relshift("train", path, tmp_path / "trained", "--preset", "fast", "--steps", 1)
    assert spacy.load(tmp_path / "trained").get_pipe("relation_extractor").labels == ("born_in",)
    said = []
    distil(
        text_model_path,
        source,
        tmp_path / "student",
        labelled=path,
        steps=1,
        say=said.append,
        preset="fast",
    )
    # It leaves the corrected sentences to their labels.
    assert f"The teacher found {len(lines) - 12} docs" in "\n".join(said)


def test_every_change_by_keyboard(page, tmp_path):
    show(page, tmp_path / "review.html")
    # A wrong label takes three keys with the accepting, and a right sentence one.
    press(page, "1 b Enter Enter")
    assert [links for _, links in read_saved(page, tmp_path)] == [[("Ada", "born_in", "Delhi")], []]

    press(page, "Home b ArrowLeft Enter")
    press(page, "c a w 2 r")
    press(page, "Space ArrowRight ArrowRight ArrowRight ArrowRight o")
    press(page, f"Space {'ArrowRight ' * 12} Shift+ArrowRight l")
    press(page, "c Space l")
    # The types show which way round a label goes. A label with no key is found by its name.
    press(page, "e a b a d / r _ 3 9 Enter")
    press(page, "End b a m")
    assert page.locator("ol li").count() == 1
    press(page, "a x Control+z Enter")
    first, _, last = read_saved(page, tmp_path)
    places = {(name, "LOC") for name in ("New Delhi", "Acme", "東京")}
    assert first[0] == {("Ada", "PER"), ("New", "ORG"), *places}
    assert set(first[1]) == {
        *(("Ada", "born_in", "New Delhi"), ("Ada", "works_for", "Acme")),
        *(("Ada", "born_in", "東京"), ("Ada", "other_39", "New")),
    }
    assert last[1] == [("Dora", "married_to", "Gus")]


def test_every_change_by_mouse_in_a_narrow_window(page, tmp_path):
    def word(text):
        return page.locator(".piece").get_by_text(text, exact=True)

    def choose(name):
        page.locator("#panel button", has_text=name).first.click()

    page.set_viewport_size({"width": 340, "height": 900})
    show(page, tmp_path / "review.html")
    choose("works_for")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    choose("born_in")
    word("New").drag_to(word("Delhi"))
    choose("Make these the edges")
    word("shop").click()
    choose("ORG")
    word("shop").click()
    word("Ada").click()
    choose("works_for")
    page.locator("ol li").last.get_by_text("Reverse").click()
    word("Acme").click()
    choose("Remove")
    # In Firefox, `page.click` would first scroll the relations out of sight.
    box = page.locator("#accept").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert read_saved(page, tmp_path) == [
        (
            {("Ada", "PER"), ("New Delhi", "LOC"), ("shop", "ORG")},
            [("Ada", "born_in", "New Delhi"), ("Ada", "works_for", "shop")],
        )
    ]


def test_all_that_enter_accepts_is_in_sight(page, tmp_path):
    page.set_viewport_size({"width": 1000, "height": 500})
    links = [Link(0, 1, label.name) for label in LABELS[:4]]
    show(page, tmp_path / "review.html", [RAIN, replace(GUS, relations=links)])
    press(page, "Enter")
    last, footer = (page.locator(name).last.bounding_box() for name in ("ol li", "footer"))
    assert page.locator("#sentence").bounding_box()["y"] >= 0
    assert last["y"] + last["height"] <= footer["y"]


def test_markup_stays_text(page, tmp_path):
    text = "</script><img src=x onerror=alert(1)> {{ a }} $& <!--\u2028Ada"
    meta = {"tweet": 2**63 + 1, "weight": float("nan")}
    odd = record(text, [("<img", "<b>"), ("Ada", "PER")], [(0, 1, "<i>")], meta=meta)
    show(page, tmp_path / "<s>.html", [odd])
    assert "".join(page.locator(".piece").all_text_contents()) == text
    assert page.locator("img, i, s").count() == 0
    press(page, "Enter")
    (doc,) = read_labelled(save(page, tmp_path), NLP)
    assert (doc.text, triples(doc)) == (text, [("<img", "<i>", "Ada")])
    assert doc.user_data["meta"]["tweet"] == str(2**63 + 1)


def test_a_sample_must_be_done_in_order(page, tmp_path):
    show(page, tmp_path / "review.html", [record(str(number)) for number in range(1000)])
    # A key that is held down accepts one sentence.
    for _ in range(3):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.locator("#number").select_text()
    press(page, "1 0 0 0 Enter")
    assert "passed over" in page.inner_text("#message")
    press(page, "Enter")
    lines = save(page, tmp_path).read_text().splitlines()
    assert [json.loads(line)["id"] for line in lines] == ["0", "1"]


# In Firefox, Playwright's double click arrives as two single ones.
@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_a_double_click_acts_once(page, tmp_path):
    links = [Link(0, 1, label.name) for label in LABELS[3:6]]
    show(page, tmp_path / "review.html", [replace(GUS, relations=links), RAIN, ADA])
    page.get_by_role("button", name="Remove").first.dblclick()
    assert page.locator("ol li").count() == 2
    page.dblclick("#accept")
    assert page.inner_text("#count") == "1 of 3 reviewed"


def test_enter_shows_every_relation_before_it_accepts(page, tmp_path):
    page.set_viewport_size({"width": 340, "height": 500})
    links = [Link(0, 1, label.name) for label in LABELS[:12]]
    show(page, tmp_path / "review.html", [replace(GUS, relations=links), RAIN])
    seen = set()
    for _ in range(12):
        floor = page.locator("footer").bounding_box()["y"]
        boxes = enumerate(row.bounding_box() for row in page.locator("ol li").all())
        seen |= {n for n, box in boxes if 0 <= box["y"] <= floor - box["height"] + 1}
        press(page, "Enter")
        if page.input_value("#number") == "2":
            break
    assert page.input_value("#number") == "2" and len(seen) == 12


def test_an_entity_gets_no_twin(page, tmp_path):
    nested = record("New Delhi grew.", [("New Delhi", "LOC"), ("Delhi", "LOC")])
    show(page, tmp_path / "review.html", [GUS, nested])
    press(page, "Space o Enter b ArrowLeft Enter Enter")
    gus, delhi = map(json.loads, save(page, tmp_path).read_text().splitlines())
    assert [(e["text"], e["label"]) for e in gus["entities"]] == [("Gus", "ORG"), ("Dora", "PER")]
    assert gus["relations"] == [{"head": 0, "tail": 1, "label": "married_to"}]
    assert [e["text"] for e in delhi["entities"]] == ["New Delhi", "Delhi"]


def test_two_pages_keep_their_work_apart_and_a_move_loses_none(page, tmp_path):
    show(page, first := tmp_path / "anna.html")
    press(page, "1 b Enter")
    show(page, tmp_path / "ben.html")
    assert page.inner_text("#count") == "0 of 3 reviewed"
    press(page, "1 x Enter")
    assert read_saved(page, tmp_path)[0][1] == []
    page.goto(first.as_uri())
    assert read_saved(page, tmp_path)[0][1] == [("Ada", "born_in", "Delhi")]
    press(page, "Enter")
    page.goto((moved := first.rename(tmp_path / "moved.html")).as_uri())
    if page.context.browser.browser_type.name == "firefox":
        # No file can read another's store, so the page has to go back.
        assert page.inner_text("#count") == "0 of 3 reviewed"
        page.goto(moved.rename(first).as_uri())
    else:
        page.get_by_text("Copy that work").click()
    assert [links for _, links in read_saved(page, tmp_path)] == [[("Ada", "born_in", "Delhi")], []]


def test_an_older_file_reverts_nothing_and_a_newer_one_counts(page, tmp_path):
    show(page, tmp_path / "review.html")
    press(page, "Enter")
    older = save(page, tmp_path).rename(tmp_path / "older.jsonl")
    assert "Saved" not in page.inner_text("#message")
    press(page, "Home 1 b Enter")
    newer = save(page, tmp_path).rename(tmp_path / "newer.jsonl")
    assert "answer was kept" in open_file(page, older)
    assert read_saved(page, tmp_path)[0][1] == [("Ada", "born_in", "Delhi")]
    show(page, tmp_path / "other.html")
    open_file(page, older)
    assert "newer answer replaced" in open_file(page, newer)
    assert read_saved(page, tmp_path)[0][1] == [("Ada", "born_in", "Delhi")]

    both = write_files(tmp_path, {"both.jsonl": older.read_text("utf8") + newer.read_text("utf8")})
    for read in (read_labelled, convert_docs):
        with pytest.raises(RelshiftError, match="two answers that differ"):
            list(read(both, NLP))


def test_a_sample_drawn_over_a_page_strands_no_work(page, tmp_path):
    show(page, path := tmp_path / "review.html", [ADA, RAIN])
    press(page, "1 b Enter")
    saved = save(page, tmp_path).rename(tmp_path / "small.jsonl")
    show(page, path)
    assert page.inner_text("#count") == "1 of 3 reviewed"
    show(page, tmp_path / "larger.html")
    assert "Opened 1 sentence" in open_file(page, saved)
    assert page.inner_text("#count") == "1 of 3 reviewed"
    # An answer says nothing of a label that was not on offer.
    show(page, tmp_path / "labels.html", labels=[*LABELS, Label("new")])
    assert "Check 1 sentence again" in open_file(page, saved)

    show(page, path, [GUS])
    with page.expect_download() as download:
        page.get_by_text("Download that work").click()
    download.value.save_as(rescued := tmp_path / download.value.suggested_filename)
    assert [triples(doc) for doc in read_labelled(rescued, NLP)] == [[("Ada", "born_in", "Delhi")]]
    page.reload()
    assert page.is_hidden("#offer")


def test_an_earlier_releases_file_opens_and_stays_known_as_not_random(page, tmp_path):
    meta = {"review": "0123456789ab:0", "sampling": "uncertain"}
    lines = [
        record_to_json(replace(one, meta=meta)) for one in (ADA, replace(ADA, relations=[]), GUS)
    ]
    show(page, tmp_path / "review.html")
    assert "Check 1 sentence again" in open_file(page, write_files(tmp_path, {"old.jsonl": lines}))
    (doc,) = read_labelled(save(page, tmp_path), NLP)
    assert doc.text == GUS.text and is_chosen(doc)


def test_work_outlives_a_tab_and_samples_do_not_mix(page, tmp_path):
    path = tmp_path / "review.html"
    show(page, path)
    assert not warns_on_leaving(page)
    press(page, "1 b Enter")
    other = page.context.new_page()
    other.goto(path.as_uri())
    press(other, "Enter 1 x")
    page.get_by_text("3 unsaved").wait_for()
    other.close()
    page.reload()
    assert page.input_value("#number") == "3" and warns_on_leaving(page)
    press(page, "Enter")
    relations = [links for _, links in read_saved(page, tmp_path)]
    assert relations == [[("Ada", "born_in", "Delhi")], [], []]
    assert not warns_on_leaving(page)

    show(page, path, [record("It snowed.")])
    assert "another sample" in open_file(page, tmp_path / "review.jsonl")
    assert page.inner_text("#count") == "0 of 1 reviewed"


def test_with_full_storage_the_file_keeps_the_work(page, tmp_path):
    show(page, tmp_path / "review.html")
    page.evaluate("""() => {
        for (let size = 2 ** 23; size >= 1; size /= 2) {
            try { localStorage.setItem(size, "x".repeat(size)) } catch {}
        }
    }""")
    press(page, "1 b Enter Enter")
    assert page.is_visible("#unkept")
    saved = save(page, tmp_path)
    assert warns_on_leaving(page)
    content = saved.read_text("utf8")

    page.reload()
    bad = {
        "not saved by a review page": '{"text": "It rained."}',
        "no longer fits": content.replace('"tail":1', '"tail":7'),
    }
    for reason, text in bad.items():
        assert reason in open_file(page, write_files(tmp_path, {f"{reason[:3]}.jsonl": text}))
    assert "Opened 2 sentences" in open_file(page, saved)
    assert page.input_value("#number") == "3"
    assert save(page, tmp_path).read_text("utf8") == content
    # An older file doesn't replace what is in no file yet.
    press(page, "Home 1 x")
    assert "answer was kept" in open_file(page, saved)
    assert read_saved(page, tmp_path)[0][1] == []


def test_a_schema_describes_the_labels(page, text_model_path, entailment, tmp_path):
    nlp = spacy.load(text_model_path, exclude=["relation_extractor"])
    knows = {"says": "{head} knows {tail}.", "symmetric": True, "unless": "{head} forgot {tail}."}
    config = {"relations": SCHEMA | {"knows": knows}, "encoder": entailment}
    nlp.add_pipe("zero_shot_relation_extractor", config=config)
    sample(nlp, write_files(tmp_path, {"a.txt": "Ada was born in Oslo ."}), tmp_path / "a.html")
    page.goto((tmp_path / "a.html").as_uri())
    legend = page.inner_text("#labels")
    assert "A was born in B. PER → LOC" in legend and "Unless: A forgot B. any ↔ any" in legend
    press(page, "b a")
    assert "Ada was born in Oslo." in page.inner_text(".options")
