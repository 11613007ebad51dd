"""Nothing that a user made or changed is lost to any command's output."""

import os
import signal
import stat
import subprocess
import sys
import threading
from contextlib import nullcontext
from pathlib import Path

import pytest
import spacy

from spacy_relshift import RelshiftError, RelshiftWarning
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.files import PIPELINE, atomic_output, check_output, scratch_folder
from spacy_relshift.workflows.calibrate import calibrate
from spacy_relshift.workflows.convert import convert
from spacy_relshift.workflows.extract.command import extract
from spacy_relshift.workflows.sample import sample
from spacy_relshift.workflows.supervise import supervise
from tests.util import make_docs
from tests.workflows.extract_util import write_jsonl

pytestmark = pytest.mark.filterwarnings("error:.*is kept as")
GOOD = {"text": "Ada was born in Oslo."}


def write(path, text, **options):
    with atomic_output(path, **options) as staged:
        staged.write_text(text)


def listing(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".relshift")


@pytest.fixture
def corpus(tmp_path, blank):
    write_corpus(make_docs(blank.vocab, 40), tmp_path / "ann" / "data.jsonl")
    return tmp_path / "ann" / "data.jsonl"


def test_a_rerun_replaces_its_own_file_and_keeps_the_permissions(tmp_path):
    write(tmp_path / "a.txt", "one")
    (tmp_path / "a.txt").chmod(0o640)
    write(tmp_path / "a.txt", "two")
    assert listing(tmp_path) == ["a.txt"]
    assert (tmp_path / "a.txt").read_text() == "two"
    assert stat.S_IMODE((tmp_path / "a.txt").stat().st_mode) == 0o640


def test_every_edit_is_kept_under_a_name_that_is_given(tmp_path):
    for edit, name in (("mine", "a.txt.bak"), ("also mine", "a.txt.bak1")):
        (tmp_path / "a.txt").write_text(edit)
        with pytest.warns(RelshiftWarning, match=f"kept as .*{name}$"):
            write(tmp_path / "a.txt", "ours")
        assert (tmp_path / name).read_text() == edit


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    for text in ("one", "two"):
        write(tmp_path / "link", text)
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "two"


def test_a_project_folder_is_refused(tmp_path, model_path, corpus):
    project = tmp_path / "project"
    project.mkdir()
    for name in ("config.cfg", "meta.json", "annotations.jsonl"):
        (project / name).write_text("mine")
    (tmp_path / "facts.csv").write_text("head,relation,tail\nAda,born_in,Oslo\n")
    with pytest.raises(RelshiftError, match="already holds other files"):
        calibrate(model_path, corpus, project)
    with pytest.raises(RelshiftError, match="already holds other files"):
        supervise(corpus, tmp_path / "facts.csv", tmp_path / "out.spacy", finder=project)
    assert len(listing(project)) == 3


def test_a_pipeline_is_replaced_only_if_it_is_ours_and_unchanged(tmp_path, model_path, corpus):
    output = tmp_path / "model"
    spacy.blank("de").to_disk(output)
    with pytest.warns(RelshiftWarning, match="kept as"):
        calibrate(model_path, corpus, output)
    assert spacy.load(tmp_path / "model.bak").lang == "de"
    calibrate(output, corpus, output)
    assert listing(tmp_path) == ["ann", "model", "model.bak"]
    (output / "notes.txt").write_text("mine")
    with pytest.raises(RelshiftError, match=r"would lose notes\.txt"):
        calibrate(model_path, corpus, output)


def test_a_corrected_sample_outlives_a_second_draw(tmp_path, text_model_path, corpus):
    output = tmp_path / "sample.jsonl"
    sample(text_model_path, corpus, output, size=5)
    corrected = output.read_text() + "\n"
    output.write_text(corrected)
    with pytest.warns(RelshiftWarning, match="kept as"):
        sample(text_model_path, corpus, output, size=5)
    assert (tmp_path / "sample.jsonl.bak").read_text() == corrected


@pytest.mark.parametrize(("output", "prefix"), [("out", ""), ("out/data.spacy", "data-")])
def test_a_new_split_takes_the_place_of_all_the_old_parts(tmp_path, corpus, blank, output, prefix):
    convert(corpus, tmp_path / output, split="60,20,20")
    convert(corpus, tmp_path / output, split="80,20")
    assert listing(tmp_path / "out") == [f"{prefix}dev.spacy", f"{prefix}train.spacy"]
    assert len(list(read_corpus(tmp_path / "out", blank))) == len(list(read_corpus(corpus, blank)))


def test_a_test_set_from_elsewhere_stays(tmp_path, corpus):
    convert(corpus, tmp_path / "out" / "test.spacy")
    convert(corpus, tmp_path / "out", split="80,20")
    assert listing(tmp_path / "out") == ["dev.spacy", "test.spacy", "train.spacy"]


def test_a_kill_between_two_parts_leaves_no_old_one(tmp_path, corpus, monkeypatch):
    convert(corpus, tmp_path / "out", split="60,20,20")
    replace = Path.replace

    def die_on_dev(path, target):
        if target.name == "dev.spacy":
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", die_on_dev)
    with pytest.raises(KeyboardInterrupt):
        convert(corpus, tmp_path / "out", split="60,20,20", seed=1)
    assert listing(tmp_path / "out") == ["train.spacy"]


def test_an_output_that_the_next_run_would_read_is_refused(corpus):
    with pytest.raises(RelshiftError, match="next run would read it"):
        convert(corpus.parent, corpus.parent / "all.jsonl")


def test_an_error_list_is_removed_only_by_a_rerun_of_its_own(tmp_path, text_model_path):
    bad = write_jsonl(tmp_path / "bad.jsonl", [GOOD, {}])
    good = write_jsonl(tmp_path / "good.jsonl", [GOOD])
    extract(text_model_path, bad, tmp_path / "may.csv")
    extract(text_model_path, good, tmp_path / "may.jsonl")
    assert (tmp_path / "may.errors.jsonl").exists()
    extract(text_model_path, good, tmp_path / "may.csv")
    assert not (tmp_path / "may.errors.jsonl").exists()
    extract(text_model_path, good, tmp_path / "may.csv", errors=bad)
    assert bad.exists()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_never_replaced(tmp_path, text_model_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    texts = write_jsonl(tmp_path / "in.jsonl", [GOOD])
    extract(text_model_path, texts, tmp_path / "out.csv", errors=pipe)
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    extract(text_model_path, write_jsonl(texts, [GOOD, {}]), tmp_path / "out.csv", errors=pipe)
    reader.join(10)
    assert pipe.is_fifo() and '"line": 2' in received[0]


def test_an_edited_shard_is_kept(tmp_path, text_model_path):
    write_jsonl(tmp_path / "in" / "a.jsonl", [GOOD])
    extract(text_model_path, tmp_path / "in", tmp_path / "out")
    (tmp_path / "out" / "a.jsonl").write_text("mine")
    write_jsonl(tmp_path / "in" / "a.jsonl", [GOOD, GOOD])
    with pytest.warns(RelshiftWarning, match="kept as"):
        extract(text_model_path, tmp_path / "in", tmp_path / "out")
    assert (tmp_path / "out" / "a.jsonl.bak").read_text() == "mine"


@pytest.mark.parametrize("marker", [None, PIPELINE])
@pytest.mark.parametrize(
    "name", ["file/out", "file/new/out", "n" * 300, f"new/{'n' * 300}/out", "n" * 250, "loop"]
)
def test_an_impossible_output_is_refused_and_nothing_is_left(tmp_path, name, marker):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(RelshiftError, match="Can't write"):
        check_output(tmp_path / name, tmp_path / "file", marker=marker)
    check_output(tmp_path / "new" / "out", marker=marker)
    assert sorted(os.listdir(tmp_path)) == ["file", "loop"]


@pytest.mark.skipif(os.name == "nt", reason="needs permission bits")
@pytest.mark.parametrize("marker", [None, PIPELINE])
def test_an_output_without_permission_is_refused(tmp_path, marker):
    (tmp_path / "closed").mkdir(0o555)
    user = os.geteuid()
    # Root may write anywhere.
    os.seteuid(user or 65534)
    try:
        with pytest.raises(RelshiftError, match="Permission denied"):
            check_output(tmp_path / "closed" / "new" / "out", marker=marker)
    finally:
        os.seteuid(user)


@pytest.mark.skipif(os.name == "nt", reason="needs permission bits")
def test_scratch_is_private_and_outputs_are_ordinary(tmp_path):
    with scratch_folder(tmp_path / "new" / "model") as folder:
        assert stat.S_IMODE(folder.parent.stat().st_mode) == 0o700
        write(folder / "corpus", "text")
    assert not os.listdir(tmp_path)
    for path in (tmp_path / "plain", tmp_path / "ours"):
        with atomic_output(path, marker="a") if path.name == "ours" else nullcontext(path) as made:
            made.mkdir()
            (made / "a").write_text("text")
    for name in ("", "a"):
        assert len({(tmp_path / top / name).stat().st_mode for top in ("plain", "ours")}) == 1


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_what_a_killed_run_left_is_cleared_but_not_while_it_lives(tmp_path, name):
    script = """if True:
        import pathlib, spacy_relshift.cli as cli, spacy_relshift.files as files

        @cli.app.command("wait")
        def wait():
            with files.scratch_folder(pathlib.Path("model")) as folder:
                with files.atomic_output(pathlib.Path("out")) as staged:
                    for path in (folder / "corpus", staged):
                        path.write_text("unfinished")
                    input("ready\\n")

        cli.main()
    """
    (tmp_path / ".relshift-notes" / "work").mkdir(parents=True)
    (tmp_path / ".relshift-notes" / "lock").touch()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, "wait"], cwd=tmp_path, **pipes) as run:
        assert run.stdout.readline() == b"ready\n"
        check_output(tmp_path / "out")
        assert len(list(tmp_path.glob("*/work/*"))) == 2
        run.send_signal(getattr(signal, name))
        assert run.wait() != 0
    if name == "SIGKILL":
        assert len(listing(tmp_path)) == 3
        check_output(tmp_path / "out")
    assert os.listdir(tmp_path) == [".relshift-notes"]
