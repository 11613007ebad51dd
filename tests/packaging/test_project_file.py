"""project.yml, checked without training anything."""

import argparse
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
import spacy.cli
import srsly
import typer
from spacy.util import split_command
from weasel.util import substitute_project_variables

import spacy_relshift.cli
from tests.util import ROOT

SOURCE = srsly.read_yaml(ROOT / "project.yml")
NAMES = [command["name"] for command in SOURCE["commands"]]
APPS = {"spacy": spacy.cli.app, "spacy_relshift": spacy_relshift.cli.app}


def load_commands(**overrides):
    overrides = {f"vars.{name}": value for name, value in overrides.items()}
    project = substitute_project_variables(srsly.read_yaml(ROOT / "project.yml"), overrides)
    return {command["name"]: command for command in project["commands"]}


COMMANDS = load_commands()


class Parsed(Exception):
    pass


@pytest.fixture
def parse(monkeypatch):
    """Run a line of a script as far as its own parser takes it, and no further."""
    parse_args = argparse.ArgumentParser.parse_args

    def stop_argparse(parser):
        raise Parsed(vars(parse_args(parser)), [])

    def stop_typer(command, context):
        raise Parsed(context.params, context.args)

    def run(line):
        python, *args = split_command(line)
        assert python == "python"
        with pytest.raises(Parsed) as parsed:
            if args[0] == "-m" and args[1] in APPS:
                APPS[args[1]](args[2:], standalone_mode=False)
            elif args[0] == "-m":
                monkeypatch.setattr(sys, "argv", args[1:])
                runpy.run_module(args[1], run_name="__main__")
            else:
                monkeypatch.setattr(sys, "argv", args)
                monkeypatch.syspath_prepend(Path(args[0]).parent)
                runpy.run_path(args[0], run_name="__main__")
        return parsed.value.args

    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", stop_argparse)
    monkeypatch.setattr(typer.core.TyperCommand, "invoke", stop_typer)
    return run


@pytest.mark.parametrize("name", NAMES)
def test_every_line_is_accepted_by_its_program(name, parse):
    assert COMMANDS[name]["help"]
    for line in COMMANDS[name]["script"]:
        params, _ = parse(line)
        if "command" in params:
            parse(shlex.join(["python", "-m", "spacy_relshift", *params["command"]]))


def test_a_misspelt_option_would_be_noticed(parse):
    with pytest.raises(Exception, match="No such option"):
        parse("python -m spacy_relshift inspect a.spacy --ouput a.html")
    with pytest.raises(SystemExit):
        parse("python scripts/build_wheel.py model packages --nome x")


def test_scierc_declares_its_symmetric_labels(parse):
    params, _ = parse(*COMMANDS["train-scierc"]["script"])
    assert list(params["symmetric"]) == ["Compare", "Conjunction"]


@pytest.mark.parametrize("workflow", SOURCE["workflows"])
def test_a_step_needs_only_shipped_files_assets_and_earlier_outputs(workflow):
    downloads = [Path(asset["dest"]) for asset in SOURCE["assets"]]
    made, verified = [], []
    for step in SOURCE["workflows"][workflow]:
        command = COMMANDS[step]
        verified += re.findall(r"verify_data\.py (\S+)", " ".join(command["script"]))
        for dep in map(Path, command.get("deps", [])):
            if any(path.is_relative_to(dep) for path in downloads):
                assert dep.parts[2] in verified, f"{step} reads {dep} unverified"
            elif dep.parts[0] in SOURCE["directories"]:
                assert any(dep.is_relative_to(p) or p.is_relative_to(dep) for p in made), dep
            else:
                assert (ROOT / dep).exists()
        made += map(Path, command.get("outputs", []))


def test_no_list_items_fuse_and_paths_may_hold_spaces():
    paths = {k: v for k, v in SOURCE["vars"].items() if isinstance(v, str) and "/" in v}
    spaced = load_commands(**{name: f"my files/{path}" for name, path in paths.items()})
    for source in SOURCE["commands"]:
        plain, command = COMMANDS[source["name"]], spaced[source["name"]]
        for key in ("script", "deps", "outputs"):
            assert len(command.get(key, [])) == len(source.get(key, []))
        for lines in zip(plain["script"], command["script"], strict=True):
            assert len(split_command(lines[0])) == len(split_command(lines[1])), lines[1]


def test_everything_has_one_name_and_is_documented():
    names = [*NAMES, *SOURCE["workflows"]]
    assert len(set(names)) == len(names)
    assert set(re.findall(r"\$\{vars\.(\w+)\}", str(SOURCE["commands"]))) == set(SOURCE["vars"])
    documented = re.findall(r"`([\w-]+)`", (ROOT / "docs/project.md").read_text(encoding="utf8"))
    assert {*SOURCE["vars"], *SOURCE["workflows"]} - set(documented) == set()


def test_assets_are_optional_and_match_the_manifest(shared_data):
    manifest = {item["file"]: item for item in srsly.read_json(shared_data / "manifest.json")}
    for asset in SOURCE["assets"]:
        item = manifest[asset["dest"].removeprefix("assets/downloads/")]
        assert (asset["url"], asset["checksum"], asset["extra"]) == (item["url"], item["md5"], True)
