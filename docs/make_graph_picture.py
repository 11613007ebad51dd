"""Take graph.png, the picture in graph.md, of the page made there. It needs Chromium.

python docs/make_graph_picture.py facts.html
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1200, "height": 640}, offline=True)
    page.goto(Path(sys.argv[1]).resolve().as_uri())
    page.locator("summary", has_text="leads").click()
    page.wait_for_timeout(1000)
    page.screenshot(path=Path(__file__).with_name("graph.png"))
