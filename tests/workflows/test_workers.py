"""Real Dask schedulers and worker processes, all bound to 127.0.0.1."""

import json
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from spacy_relshift import RelshiftError, RelshiftWarning
from spacy_relshift.workflows.extract import workers
from spacy_relshift.workflows.extract.command import extract
from tests.util import ROOT
from tests.workflows.extract_util import run_extract, shard_bytes, write_shards

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
psutil = pytest.importorskip("psutil")

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, text_model_path):
    """Some shards with a bad line, and a folder with what one process makes of them."""
    folder = tmp_path_factory.mktemp("corpus")
    source = write_shards(folder / "in", 8, 200)
    with (source / "3.jsonl").open("a") as file:
        file.write("broken\n")
    extract(text_model_path, source, folder / "out")
    return source, folder


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client of a scheduler, and its two workers by name."""
    folder = tmp_path_factory.mktemp("cluster")
    shared = [*LOCAL, "--scheduler-file", folder / "scheduler.json"]
    with ExitStack() as stack:

        def start(role, *options):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *shared, *options]
            process = stack.enter_context(subprocess.Popen(command, cwd=ROOT))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        options = ["--no-nanny", "--local-directory", folder, "--preload", "spacy_relshift"]
        processes = {
            # Two threads on one worker must not share a memory zone.
            name: start("worker", *options, "--name", name, "--nthreads", threads)
            for name, threads in (("doomed", "1"), ("survivor", "2"))
        }
        wait_until(lambda: shared[-1].exists() and shared[-1].read_text().endswith("}"))
        address = json.loads(shared[-1].read_text())["address"]
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=180)
        yield client, processes


def test_a_cluster_that_loses_a_worker_writes_what_one_process_does(
    cluster, corpus, text_model_path, tmp_path
):
    (client, processes), (source, expected) = cluster, corpus
    doomed = psutil.Process(processes["doomed"].pid)
    with ThreadPoolExecutor() as pool:
        address = client.scheduler.address
        run = pool.submit(extract, text_model_path, source, tmp_path / "out", scheduler=address)
        wait_until(lambda: run.done() or any("/partial/" in f.path for f in doomed.open_files()))
        doomed.kill()
        assert len(shard_bytes(tmp_path / "out")) < 8
        summary = run.result()
    assert (summary.docs, summary.failed) == (1600, 1)
    assert shard_bytes(tmp_path / "out") == shard_bytes(expected / "out")
    assert shard_bytes(tmp_path) == shard_bytes(expected)
    assert len(list((tmp_path / "out").rglob("*.jsonl"))) == 8
    assert list(client.run(lambda: workers._load_once.cache_info().misses).values()) == [1]


def test_a_cluster_fills_one_file_in_order(cluster, corpus, text_model_path, tmp_path):
    address = cluster[0].scheduler.address
    for name, options in (("one.spacy", []), ("many.spacy", ["--scheduler", address])):
        run_extract(text_model_path, corpus[0], tmp_path / name, *options)
    assert (tmp_path / "one.spacy").read_bytes() == (tmp_path / "many.spacy").read_bytes()


def test_a_worker_reports_a_bad_model_in_one_line(cluster, corpus, text_model_path, tmp_path):
    model = shutil.copytree(text_model_path, tmp_path / "model")
    (model / "config.cfg").unlink()
    address = cluster[0].scheduler.address
    result = run_extract(model, corpus[0], tmp_path / "out", "--scheduler", address)
    assert result.exit_code == 1
    assert "Can't load the pipeline" in result.output


def test_a_warning_on_a_worker_reaches_the_user(cluster, text_model_path, tmp_path):
    source, address = write_shards(tmp_path / "in", 1, 6), cluster[0].scheduler.address
    options = "--scheduler", address, "--entity-map", "PER=Unheard"
    with pytest.warns(RelshiftWarning, match="not trained on the entity types.*Unheard"):
        run_extract(text_model_path, source, tmp_path / "out", *options)


@pytest.mark.heavy
def test_a_shard_that_keeps_killing_workers_is_named(cluster, corpus, text_model_path, tmp_path):
    """This uses up the cluster, so it comes after the other tests that need one."""
    client, processes = cluster
    client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    source, address = write_shards(tmp_path / "in", 1, 5000), client.scheduler.address
    with ThreadPoolExecutor() as pool:
        run = pool.submit(extract, text_model_path, source, tmp_path / "out", scheduler=address)
        wait_until(
            lambda: run.done() or list(tmp_path.glob("out/.relshift/partial/*/work/0.jsonl"))
        )
        for process in processes.values():
            process.kill()
        with pytest.raises(RelshiftError, match=r"Workers kept dying on 0\.jsonl"):
            run.result()


def test_local_workers_keep_to_one_thread_and_to_loopback(
    corpus, text_model_path, tmp_path, monkeypatch
):
    seen = {}
    write_shards = workers._Cluster.write_shards
    # An earlier test's download of a model may have left its connection open.
    earlier = {connection.laddr for connection in psutil.Process().net_connections()}

    def look_around(self, shards):
        yield from write_shards(self, shards)
        seen["threads"] = list(self.client.run(lambda: workers.torch.get_num_threads()).values())
        seen["hosts"] = {
            connection.laddr.ip
            for process in (psutil.Process(), *psutil.Process().children())
            for connection in process.net_connections()
            if connection.laddr not in earlier
        }

    monkeypatch.setattr(workers._Cluster, "write_shards", look_around)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert run_extract(text_model_path, corpus[0], tmp_path / "out", "--workers", 2).exit_code == 0
    assert shard_bytes(tmp_path / "out") == shard_bytes(corpus[1] / "out")
    assert seen == {"threads": [1, 1], "hosts": {"127.0.0.1"}}


def test_an_address_with_no_scheduler_is_named(corpus, text_model_path, tmp_path):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        arguments = text_model_path, corpus[0], tmp_path / "out", "--scheduler", address
        assert f"Can't reach a Dask scheduler at {address}" in run_extract(*arguments).output
        assert "not both" in run_extract(*arguments, "--workers", 2).output
