import gc
import os
import re
import shutil
from pathlib import Path

import pytest
import spacy
import torch
from filelock import FileLock
from spacy.lang.en import English
from threadpoolctl import threadpool_limits

from tests.models.encoder_util import save_tiny_entailment
from tests.util import NAMES, ROOT, train_extractor

# Each full collection walks the million objects that the libraries hold.
gc.set_threshold(50_000)

_TEXTS = (".py", ".txt", ".jsonl", ".json", ".csv", ".tsv", ".xml", ".md", ".html")
# The skips that no install of .ci/run could prevent.
_MAY_SKIP = re.compile(r"\.\./shared|\bGPU\b|names no environment with the tool")


def pytest_configure():
    """spaCy builds 1,300 special cases for each English pipeline, which is most of the time that a
    small test takes. So leave out those that no text in the tests or the demos holds."""
    folders = [ROOT / "tests", *(ROOT / "assets" / n for n in ("demo", "discovery", "distant"))]
    files = [file for folder in folders for file in folder.rglob("*.*") if file.suffix in _TEXTS]
    texts = (file.read_bytes().lower() for file in files if file.is_file())
    words = {word for text in texts for word in text.split()}
    text, cases = b" ".join(words), English.Defaults.tokenizer_exceptions

    def is_kept(case):
        # The files may spell other characters as escapes.
        plain = case.lower().replace("’", "'")
        return plain.isspace() or not plain.isascii() or plain.encode() in text

    English.Defaults.tokenizer_exceptions = {case: cases[case] for case in filter(is_kept, cases)}


def pytest_collection_finish():
    """The models here are too small to gain from threads. A program that a test starts keeps its
    own, as a user's does."""
    torch.set_num_threads(1)
    threadpool_limits(1)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    """With RELSHIFT_TEST_STRICT, as in CI, a missing package, model or program is a failure."""
    is_strict = os.environ.get("RELSHIFT_TEST_STRICT")
    if is_strict and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not _MAY_SKIP.search(reason):
            report.outcome, report.longrepr = "failed", f"{reason}, which CI doesn't allow."
    return report


@pytest.fixture(autouse=True)
def _no_language_model(monkeypatch):
    """An empty address is refused, so a test reaches only a server that it names itself."""
    monkeypatch.setenv("OPENAI_BASE_URL", "")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@pytest.fixture
def blank():
    return spacy.blank("en")


@pytest.fixture(scope="session")
def save_once(tmp_path_factory):
    """`save_once(name, save)` gives the path that `save(path)` wrote, in any process of the run."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder

    def get_path(name, save):
        path, done = folder / name / "model", folder / name / "done"
        path.parent.mkdir(exist_ok=True)
        with FileLock(folder / f"{name}.lock"):
            if not done.exists():
                save(path)
                done.touch()
        return path

    return get_path


@pytest.fixture(scope="session")
def model_path(save_once):
    """A saved extractor for born_in and works_for, which needs entities to be given."""
    return save_once("extractor", lambda path: train_extractor().to_disk(path))


@pytest.fixture
def trained(model_path):
    """A fresh copy of that pipeline, which a test may change."""
    return spacy.load(model_path)


@pytest.fixture(scope="session")
def text_model_path(model_path, tmp_path_factory):
    """The same with a sentence splitter and rules for the names in tests.util.NAMES."""
    nlp = spacy.load(model_path)
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": k, "pattern": n} for k, names in NAMES.items() for n in names])
    nlp.add_pipe("sentencizer", first=True)
    path = tmp_path_factory.mktemp("text_model") / "model"
    nlp.to_disk(path)
    return path


@pytest.fixture(scope="session")
def entailment(save_once):
    """The folder of a tiny entailment model that knows the descriptions in tests.util.SCHEMA."""
    return str(save_once("entailment", save_tiny_entailment))


@pytest.fixture(scope="session")
def shared_data():
    path = ROOT.parent / "shared" / "data"
    if not path.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return path


@pytest.fixture(scope="session")
def en_core_web_sm():
    """The package name or the folder of spaCy's small English pipeline."""
    if spacy.util.is_package("en_core_web_sm"):
        return "en_core_web_sm"
    path = os.environ.get("RELSHIFT_TEST_MODEL_SM")
    if not path or not Path(path).is_dir():
        pytest.skip("needs en_core_web_sm, installed or in the folder RELSHIFT_TEST_MODEL_SM")
    return path


def _launch_chromium(playwright):
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    flags = ["--disable-gpu", "--disable-quic"]
    return playwright.chromium.launch(executable_path=program, args=flags)


def _launch_firefox(playwright):
    """A stock Firefox, driven through WebDriver BiDi on 127.0.0.1. That mode turns off its
    telemetry, updates and captive-portal checks."""
    program = Path(os.environ.get("RELSHIFT_TEST_FIREFOX", ".firefox"), "bin/firefox")
    if not program.is_file():
        pytest.skip("needs Firefox in RELSHIFT_TEST_FIREFOX: run `make firefox`")
    preferences = {
        # Users have this on, and drivers turn it off. It gives each file a store of its own.
        "security.fileuri.strict_origin_policy": True,
        # Playwright can't follow Back to a page that was kept in memory, in either browser.
        "browser.sessionhistory.max_total_viewers": 0,
        "network.dns.disabled": True,
        "network.proxy.type": 0,
    }
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=program.resolve(),
        firefox_user_prefs=preferences,
        # Without this, a release build still asks Mozilla for its remote settings.
        env=os.environ | {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
    )


# A running Playwright holds the thread's event loop, which other modules' tests need.
@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.heavy)]
)
def browser(request):
    launch = {"chromium": _launch_chromium, "firefox": _launch_firefox}[request.param]
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def page(browser):
    """A Playwright page with empty storage and no network: `page.goto(path.as_uri())`.

    The test fails if any of its tabs throws, logs an error or asks for something remote.
    """
    context = browser.new_context(offline=True)
    faults = []

    def note_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            faults.append(request.url)

    context.on("request", note_request)
    context.on("weberror", lambda event: faults.append(event.error.stack))
    context.on("console", lambda line: faults.append(line.text) if line.type == "error" else None)
    yield context.new_page()
    context.close()
    assert not faults
