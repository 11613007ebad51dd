"""The names that the docs show exist. They are the public interface."""

import ast
import inspect
import pkgutil
import re
from importlib import import_module
from importlib.metadata import distribution

import spacy
import srsly
import typer

from spacy_relshift.cli import app
from tests.util import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TEXT = "\n".join(page.read_text("utf8") for page in PAGES).replace("\\\n", " ")
# What is set as code: blocks, and the stretches between backticks.
BLOCKS = re.findall(r"```(\w*)\n(.*?)```", TEXT, re.S)
INLINE = [
    " ".join(s.split()) for s in re.findall("`(.*?)`", re.sub(r"(?s)```.*?```", "", TEXT), re.S)
]
SHELL = [line for kind, block in BLOCKS if kind in ("bash", "sh") for line in block.splitlines()]
CODE = "\n".join([*SHELL, *INLINE])


def find(pattern, text=TEXT):
    found = re.findall(pattern, text, re.M)
    assert found, f"the docs no longer show {pattern}"
    return sorted(set(found))


def resolve(name):
    """As an import does, which takes a package's attribute before its module of the same name."""
    module, _, last = name.rpartition(".")
    return getattr(pkgutil.resolve_name(module), last, None) or import_module(name)


def test_imports_and_the_arguments_of_their_calls():
    for name in find(r"\bspacy_relshift(?:\.\w+)+"):
        resolve(name)
    known = {}
    for module, names in find(r"^from (spacy_relshift\S*) import ([\w, ]+)"):
        known |= {name: resolve(f"{module}.{name}") for name in names.split(", ")}
    for block in (block for kind, block in BLOCKS if kind == "python"):
        for node in ast.walk(ast.parse(block)):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in known:
                keywords = {word.arg: None for word in node.keywords if word.arg}
                inspect.signature(known[node.func.id]).bind_partial(*node.args, **keywords)


def test_factories_and_registered_names():
    own = re.findall(r'@Language\.\w+\(\s*"(\w+)"', TEXT)
    nlp = spacy.blank("xx")
    for name in find(r'(?:add_pipe\(|factory = )"(\w+)"'):
        assert name in own or nlp.has_factory(name), name
    registered = {point.name for point in distribution("spacy-relshift").entry_points}
    for name in find(r"(?:spacy-relshift\.|`)([A-Z]\w+\.v\d+)\b"):
        assert f"spacy-relshift.{name}" in registered


def test_commands_have_the_flags_that_they_are_shown_with():
    commands = typer.main.get_group(app).commands
    for name, rest in find(r"(?<![\w-])relshift ([a-z][a-z-]*)([^#|&\n]*)", CODE):
        flags = {flag for p in commands[name].params for flag in (*p.opts, *p.secondary_opts)}
        assert set(re.findall(r" (--[\w-]+)", rest)) <= {*flags, "--help"}, name


def test_the_reference_has_each_commands_flags_and_no_others():
    page = (ROOT / "docs/commands.md").read_text("utf8")
    for name, command in typer.main.get_group(app).commands.items():
        (section,) = find(rf"(?s)^## `{name}`$(.*?)^## ", page)
        flags = {flag for param in command.params for flag in param.opts if flag.startswith("--")}
        assert set(find(r"`(--[\w-]+)", section)) == flags, name


def test_the_projects_workflows_and_vars():
    project = srsly.read_yaml(ROOT / "project.yml")
    steps = {*project["workflows"], *(command["name"] for command in project["commands"])}
    assert set(find(r"spacy project run ([a-z][\w-]*)", CODE)) <= steps
    tables = find(r"^\| Var \|.*\n((?:\|.*\n)+)")
    listed = {
        name for rows in tables for name in find(r"`(\w+)`", "".join(find(r"^\|.*?\|", rows)))
    }
    assert {*listed, *find(r"--vars\.([a-z]\w*)", CODE)} <= project["vars"].keys()
