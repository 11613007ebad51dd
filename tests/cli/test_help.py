"""The help, and the next step that each command names."""

import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import srsly
import typer
from typer.testing import CliRunner

from spacy_relshift.cli import app
from tests.util import ROOT

COMMANDS = typer.main.get_group(app).commands
JOINT = ROOT / "tests/stored/1862191/joint/pipeline"


def run(*args):
    result = CliRunner().invoke(app, list(map(str, args)))
    assert result.exit_code == 0, result.output
    return result.stdout


def next_step(*args):
    """Run a command, and give the words of the one that it suggests."""
    *_, purpose, line = run(*args).splitlines()
    program, *words = shlex.split(line)
    assert purpose.startswith("Next, ") and program == "relshift"
    return words


def test_help_lists_every_command_with_its_whole_summary():
    shown = " ".join(run("--help").split())
    for name, command in COMMANDS.items():
        assert shown.count(f"{name} {command.help.splitlines()[0]}") == 1
        assert command.help.splitlines()[0].endswith(".")


def test_version():
    assert run("--version") == f"spacy-relshift {version('spacy-relshift')}\n"


@pytest.mark.parametrize("name", ["Ada's $(notes) & more", "-dashed"])
def test_the_suggested_commands_run_as_they_are_pasted(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).symlink_to(JOINT)
    sample = ROOT / "assets/demo/sample.jsonl"
    texts = "\n".join(line["text"] for line in srsly.read_jsonl(JOINT.parent / "answers.jsonl"))
    Path("texts.txt").write_text(texts, encoding="utf8")

    train = next_step("convert", sample, f"./{name}.spacy", "--split", "dev=10,train=90")
    assert [Path(word).name for word in train] == [
        *("train", f"{name}-train.spacy", "model", "--dev", f"{name}-dev.spacy")
    ]
    assert next_step("inspect", train[1]) == train[:3]

    calibrate = next_step("sample", f"./{name}", "texts.txt", f"./{name}.jsonl")
    assert next_step(*calibrate) == ["evaluate", "calibrated", "test.jsonl"]
    extract = next_step("evaluate", f"./{name}", f"./{name}.jsonl")
    run(*next_step(*extract))
    assert Path("graph.html").is_file()


def test_options_that_the_next_command_needs_are_passed_on(tmp_path):
    (table := tmp_path / "scores.csv").write_text(
        "data set,café,b\n" + "".join(f"d{n},{n},{2 * n + 1}\n" for n in range(7)), "cp1252"
    )
    options = ["--control", "café", "--encoding", "cp1252"]
    assert next_step("compare", table, "--lower-is-better", *options) == [
        *("compare", str(table), "--lower-is-better", "--output", "ranks.svg", *options)
    ]


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("--help", "spacy"),
        ("train --help", "spacy"),
        ("evaluate only-a-model", "spacy"),
        ("init-config fast fast.cfg", "spacy"),
        ("graph rows.csv graph.html", "torch"),
        ("compare scores.csv", "torch"),
    ],
)
def test_a_command_imports_no_large_library_that_it_does_not_use(command, unused, tmp_path):
    (tmp_path / "rows.csv").write_text("head,label,tail\nAda Roe,born_in,Oslo\n")
    (tmp_path / "scores.csv").write_text("set,a,b\n" + "".join(f"d{n},{n},9\n" for n in range(7)))
    args = [sys.executable, "-v", "-m", "spacy_relshift", *command.split()]
    result = subprocess.run(args, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == (2 if "only" in command else 0), result.stderr[-2000:]
    assert "import 'typer'" in result.stderr and f"import '{unused}'" not in result.stderr


def test_a_program_gets_the_extensions_by_importing_the_package_before_spacy():
    code = "import spacy_relshift, spacy.tokens; assert spacy.tokens.Doc.has_extension('relations')"
    subprocess.run([sys.executable, "-c", code], check=True)
