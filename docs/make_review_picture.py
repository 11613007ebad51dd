"""Take review.png, the picture in review.md. It needs Chromium and the `dev` extra."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from spacy_relshift.corpus.records import Entity, Link, Record
from spacy_relshift.output.review import Label, write_review_page
from spacy_relshift.teachers.schema import read_schema

TEXT = "Born in Warsaw, Marie Curie led the Radium Institute in Paris until 1934."
AROUND = "The first laboratory was a shed.", "Her daughter later took over the work."
NAMES = {"Warsaw": "GPE", "Marie Curie": "PERSON", "Radium Institute": "ORG", "Paris": "GPE"}
LINKS = [Link(1, 0, "lives_in"), Link(1, 2, "leads"), Link(2, 3, "based_in")]
LABELS = ("works_for", "leads", "founded", "born_in", "lives_in", "married_to", "based_in")


def write_example(path: Path) -> None:
    entities = [Entity(TEXT.index(n), TEXT.index(n) + len(n), kind) for n, kind in NAMES.items()]
    record = Record(TEXT, entities, LINKS, id="3:12")
    schema = read_schema("general")
    labels = [Label(name, **schema[name]._asdict()) for name in LABELS]
    types = sorted({*NAMES.values()})
    write_review_page(path, [record] * 20, [AROUND] * 20, labels, types, is_random=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_example(path := Path(folder, "review.html"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1180, "height": 870})
        page.goto(path.as_uri())
        for _ in range(7):
            page.keyboard.press("Enter")
        picture = Image.open(io.BytesIO(page.screenshot()))
    picture.quantize(method=Image.Quantize.FASTOCTREE).save(
        Path(__file__).with_name("review.png"), optimize=True
    )
