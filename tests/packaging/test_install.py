"""The plugin and a packaged pipeline, installed with pip outside the checkout.

Each environment is a new venv with links to the plugin's required packages, and to no others. So
nothing is downloaded, and an import of an extra or of a package that setup.cfg forgot fails.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest
import spacy
from packaging.requirements import Requirement

from spacy_relshift.corpus.io.corpora import write_corpus
from tests.util import ROOT, make_docs

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")]

SOURCES = ["spacy_relshift", "configs", "setup.cfg", "pyproject.toml", "README.md", "LICENSE"]
TEXTS = [
    "Ada was born in Oslo . Vexa hired Chen , who was born in Lima .",
    "",
    "Gus works for Acme .",
]
APPLICATION = """
import json, sys
import spacy

if __name__ == "__main__":
    nlp = spacy.load("en_tiny")
    print(json.dumps([
        [
            [[r.head.text, r.label, r.tail.text, r.score] for r in doc._.relations]
            for doc in nlp.pipe(sys.argv[1:], n_process=n, batch_size=1)
        ]
        for n in (1, 2)
    ]))
"""


def run(*command, cwd=None):
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def find_required(name, extras=(), found=None):
    """The installed distributions that one needs, directly or not, by name and extras."""
    found = {} if found is None else found
    for required in map(Requirement, distribution(name).requires or ()):
        marker, key = required.marker, (required.name, frozenset(required.extras))
        wanted = not marker or any(marker.evaluate({"extra": extra}) for extra in ("", *extras))
        if wanted and key not in found:
            found[key] = distribution(required.name)
            find_required(*key, found)
    return found


def install(folder, *requirements):
    """RETURNS (Path): The bin folder of a new environment that has these."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    links = {
        top: dist.locate_file(top)
        for dist in find_required("spacy-relshift").values()
        for top in {file.parts[0] for file in dist.files} - {"..", "__pycache__"}
    }
    for name, target in links.items():
        (site / name).symlink_to(target)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    run(*pip, "install", "--no-index", "--no-build-isolation", "--no-compile", *requirements)
    return folder / "bin"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the sources, so that building leaves nothing in the checkout."""
    folder = tmp_path_factory.mktemp("source")
    for name in [*SOURCES, ".gitignore"]:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.pyc"))
        else:
            shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """Built from the sdist, as a release is."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source, cwd=folder)
    [path] = folder.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def git_url(source):
    if not shutil.which("git"):
        pytest.skip("needs git")
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in ("init", "add .", "commit --no-gpg-sign --no-verify -m source"):
        run("git", *settings, *command.split(), cwd=source)
    return f"git+{source.as_uri()}"


def test_the_wheel_holds_every_file_of_the_package_and_the_configs(source, wheel):
    def list_files(folder):
        return {
            p.relative_to(source).as_posix() for p in (source / folder).rglob("*") if p.is_file()
        }

    configs = {f"spacy_relshift/{name}" for name in list_files("configs")}
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == list_files("spacy_relshift") | configs


@pytest.mark.heavy
def test_installing_from_git_gives_the_files_of_the_wheel(wheel, git_url, tmp_path):
    install(tmp_path, git_url)
    [site] = tmp_path.glob("lib/*/site-packages")
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            assert name.endswith("/RECORD") or (site / name).read_bytes() == archive.read(name)


@pytest.mark.heavy
def test_an_installed_plugin_trains_and_calibrates(wheel, tmp_path, blank):
    programs = install(tmp_path / "env", wheel)
    write_corpus(make_docs(blank.vocab), tmp_path / "data.spacy")
    for line in (
        "relshift init-config default config.cfg",
        "python -m spacy train config.cfg --output . --paths.train data.spacy "
        "--paths.dev data.spacy --training.max_steps 20 --training.eval_frequency 20",
        "relshift calibrate model-best data.spacy calibrated",
    ):
        program, *args = line.split()
        run(programs / program, *args, cwd=tmp_path)

    assert (tmp_path / "config.cfg").read_bytes() == (ROOT / "configs/default.cfg").read_bytes()
    nlp = spacy.load(tmp_path / "calibrated")
    assert nlp.pipe_names == ["relation_extractor", "label_shift_adjuster"]
    assert nlp.meta["performance"]["rel_micro_f"] > 0.5
    assert nlp.get_pipe("label_shift_adjuster").report["n_sentences"] == 60


def test_a_packaged_pipeline_gives_the_same_relations(wheel, text_model_path, tmp_path):
    def predict():
        return [
            [[r.head.text, r.label, r.tail.text, pytest.approx(r.score)] for r in doc._.relations]
            for doc in nlp.pipe(TEXTS, batch_size=1)
        ]

    nlp = spacy.load(text_model_path)
    raw = predict()
    nlp.add_pipe("label_shift_adjuster").configure(target_priors={"NO_RELATION": 0.99})
    expected = predict()
    assert expected[0] and expected[2] and expected[2][0][3].expected < raw[2][0][3].expected
    nlp.to_disk(tmp_path / "model")
    script = ROOT / "scripts" / "build_wheel.py"
    run(sys.executable, script, "model", ".", "--name", "tiny", "--version", "1.0", cwd=tmp_path)
    shutil.rmtree(tmp_path / "model")

    # The plugin is not named: the pipeline's wheel has to ask for it.
    [model_wheel] = tmp_path.glob("*.whl")
    programs = install(tmp_path / "env", model_wheel, "--find-links", wheel.parent)
    (tmp_path / "application.py").write_text(APPLICATION)
    output = run(programs / "python", "application.py", *TEXTS, cwd=tmp_path)
    assert json.loads(output) == [expected, expected]
