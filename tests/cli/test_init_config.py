from pathlib import Path

import pytest
from typer.testing import CliRunner

from spacy_relshift.cli import app

CONFIGS = Path(__file__).parents[2] / "configs"
DEFAULT = (CONFIGS / "default.cfg").read_text(encoding="utf8")


def run(*args):
    return CliRunner().invoke(app, ["init-config", *map(str, args)])


def test_every_config_is_listed_and_written_as_it_is(tmp_path):
    names = run().output.split()
    assert names == sorted(path.stem for path in CONFIGS.glob("*.cfg"))
    for name in names:
        assert run(name, tmp_path / "new" / name).exit_code == 0
        assert (tmp_path / "new" / name).read_bytes() == (CONFIGS / f"{name}.cfg").read_bytes()


@pytest.mark.parametrize("name", ["default", "default.cfg", "Default"])
def test_a_config_prints_under_any_spelling_of_its_name(name):
    assert run(name, "-").output == DEFAULT


def test_an_unknown_name_gets_the_nearest(tmp_path):
    result = run("defualt", tmp_path / "config.cfg")
    assert result.exit_code == 1
    assert "Did you mean 'default'?" in result.output
    assert not any(tmp_path.iterdir())


def test_an_edited_config_is_replaced_only_by_force(tmp_path):
    path = tmp_path / "config.cfg"
    assert [run("default", path).exit_code for _ in range(2)] == [0, 0]
    path.write_text("# mine")
    assert "--force" in run("default", path).output
    assert path.read_text() == "# mine"
    assert run("default", path, "--force").exit_code == 0
    assert path.read_text(encoding="utf8") == DEFAULT
