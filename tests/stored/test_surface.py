"""All that a release offered is still offered. surface.txt only ever gains lines."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import spacy
import typer
from spacy.util import registry

import spacy_relshift
from spacy_relshift.cli import app

LISTED = Path(__file__).with_name("surface.txt")
ROOT = Path(spacy_relshift.__file__).parent.parent
WORKFLOWS = (
    "calibrate compare convert discover distil evaluate extract name_clusters sample supervise "
    "train zero_shot"
)


def describe(name, thing):
    yield name
    if inspect.isclass(thing):
        for key, member in vars(thing).items():
            if not key.startswith("_"):
                yield from describe(f"{name}.{key}", member)
    elif inspect.isfunction(thing):
        for place, (key, p) in enumerate(inspect.signature(thing).parameters.items()):
            default = "" if p.default is p.empty else f"={p.default!r}"
            position = "" if p.kind is p.KEYWORD_ONLY else f"{place}: "
            yield f"{name}({position}{key}{default})"


def list_surface():
    for name in spacy_relshift.__all__:
        yield from describe(name, getattr(spacy_relshift, name))
    for name in WORKFLOWS.split():
        function = getattr(import_module(f"spacy_relshift.workflows.{name}"), name)
        yield from describe(f"workflows.{name}", function)

    points = (ROOT / "setup.cfg").read_text("utf8").partition("spacy_factories =")[2]
    group = "factories"
    for new_group, name in re.findall(r"^(?:\w+?_(\w+) =|    (\S+) =)", points, re.M):
        if new_group:
            group = new_group
        elif group != "factories":
            yield from describe(f"@{group} {name}", registry.get(group, name))
        else:
            nlp = spacy.blank("en")
            yield from (
                f"factory {name}.{key}" for key in nlp.get_factory_meta(name).default_config or ()
            )
            pipe = nlp.add_pipe(name)
            yield from (f"component {name}.{key}" for key in dir(type(pipe)) if key[0] != "_")

    for name, command in typer.main.get_group(app).commands.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        yield from (f"relshift {name} {place}: {p.name}" for place, p in enumerate(arguments))
        for p in command.params:
            yield from (
                f"relshift {name} {flag}={p.default!r}" for flag in p.opts if flag[0] == "-"
            )
    yield from (f"config {path.name}" for path in (ROOT / "configs").glob("*.cfg"))
    project = spacy.util.srsly.read_yaml(ROOT / "project.yml")
    yield from (f"project {name}" for name in project["workflows"])
    yield from (f"project {command['name']}" for command in project["commands"])
    yield from (f"project vars.{name}" for name in project["vars"])


def test_nothing_is_gone_and_nothing_is_new_by_accident():
    listed, offered = set(LISTED.read_text("utf8").splitlines()), set(list_surface())
    assert sorted(listed - offered) == [], "released, and so promised"
    assert sorted(offered - listed) == [], f"add these to {LISTED.name} if they are meant"
