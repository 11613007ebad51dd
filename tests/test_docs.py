"""The docs' examples and links, and the names that the package registers."""

import ast
import re
from importlib.metadata import distribution
from importlib.util import resolve_name

import pytest
import spacy
from spacy.cli.train import train
from spacy.util import registry

from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.corpus.records import Record
from spacy_relshift.teachers.schema import read_schema
from spacy_relshift.workflows.distil.teacher import label_texts
from tests.util import ROOT, strip, triples

PAGES = [page for folder in ("", "assets", "docs") for page in sorted((ROOT / folder).glob("*.md"))]
REGISTERED = [
    point
    for point in distribution("spacy-relshift").entry_points
    if re.search(r"\.v\d$", point.name)
]


def find_block(page, language, number=0):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf8"), re.S)[number]


def test_the_schema_and_the_teacher_of_rules_work(tmp_path, en_core_web_sm):
    (tmp_path / "schema.yml").write_text(find_block("docs/zero-shot.md", "yaml"))
    assert read_schema(tmp_path / "schema.yml")["married_to"].symmetric
    (code := tmp_path / "rules.py").write_text(find_block("docs/zero-shot.md", "python", 1))
    spacy.util.import_file("rules", code)
    teacher = spacy.load(en_core_web_sm)
    teacher.add_pipe("takeover_rules")
    (lesson,), _ = label_texts(teacher, [Record("Google bought YouTube.")], tmp_path / "kept")
    assert triples(lesson.to_doc(teacher, soft=False)) == [("Google", "acquired", "YouTube")]


def test_the_general_schema_is_printed_as_it_is():
    page = (ROOT / "docs/zero-shot.md").read_text("utf8")
    rows = re.findall(r"^\| `(\w+)`(.*?) \| (\{head.*?) \| (.*?) \| (.*?) \|$", page, re.M)
    shown = {
        label: {"says": says, "head": head.split(", "), "tail": tail.split(", ")}
        | {"symmetric": bool(note)}
        for label, note, says, head, tail in rows
    }
    for label, sentence in re.findall(r"^\| `(\w+)` \| ([^|`]*\{head[^|]*) \|$", page, re.M):
        shown[label].setdefault("unless", []).append(sentence)
    assert read_schema(shown) == read_schema("general")


def test_the_grouping_example_joins_names_by_their_last_word(blank):
    exec(find_block("docs/api.md", "python", 2), {})
    doc = blank("Ada Lovelace wrote. Lovelace left.")
    group = registry.misc.get("my.LastWord.v1")()
    assert [span.kb_id_ for span in group(doc, [doc[:2], doc[4:5]])] == ["lovelace"] * 2


def test_the_readmes_line_of_json_trains(tmp_path):
    path = tmp_path / "train.jsonl"
    path.write_text(find_block("README.md", "json"), encoding="utf8")
    overrides = {"paths.train": str(path), "paths.dev": str(path), "training.max_steps": 30}
    train(ROOT / "configs/default.cfg", tmp_path, overrides=overrides)
    nlp = spacy.load(tmp_path / "model-last")
    (doc,) = nlp.pipe(strip(nlp, read_corpus(path, nlp)))
    assert triples(doc) == [("Ada Lovelace", "born_in", "London")]


def test_the_docbin_example_keeps_its_relation(tmp_path, monkeypatch, blank):
    monkeypatch.chdir(tmp_path)
    exec(find_block("docs/training.md", "python"), {})
    (doc,) = read_corpus(tmp_path / "train.spacy", blank)
    assert triples(doc) == [("Ada Lovelace", "born_in", "London")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf8"), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("point", REGISTERED, ids=lambda point: point.name)
def test_an_entry_point_is_the_function_of_its_name(point):
    assert registry.get(point.group.partition("_")[2], point.name) is point.load()


def test_every_registered_name_has_an_entry_point_and_is_documented():
    source = "".join(path.read_text("utf8") for path in (ROOT / "spacy_relshift").rglob("*.py"))
    names = set(re.findall(r'\bregistry\.\w+\("(.*?)"', source))
    assert names == {point.name for point in REGISTERED}
    docs = "".join(page.read_text("utf8") for page in PAGES)
    assert [name for name in names if name.partition(".")[2] not in docs] == []


def list_imports(path):
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_a_folder_imports_only_those_above_it_in_the_table():
    page, package = (ROOT / "docs/architecture.md").read_text("utf8"), ROOT / "spacy_relshift"
    order = re.findall(r"(?m)^\| `(\w+)` \|", page.split("## The folders")[1].split("\n## ")[0])
    assert sorted(order) == sorted(path.parent.name for path in package.glob("*/__init__.py"))
    for place, folder in enumerate(order):
        below = tuple(f"spacy_relshift.{name}." for name in order[place + 1 :])
        for path in (package / folder).rglob("*.py"):
            assert not [name for name in list_imports(path) if f"{name}.".startswith(below)], path
