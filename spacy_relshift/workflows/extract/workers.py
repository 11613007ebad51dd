"""Where the work of `extract` is done: in this process, or on the workers of a Dask cluster."""

import logging
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import torch

from ...assembly.pipelines import use_gpu
from ...corpus.io.texts import Item
from ...errors import RelshiftError, import_extra, warn
from .batches import BatchRunner, Job, Result
from .shards import Shard, fingerprint_pipelines, write_shard

# A worker may have several threads, and a pipeline's memory zones can't overlap.
_LOCK = threading.Lock()


@dataclass
class Workers:
    """Does the work in this process."""

    job: Job

    @cached_property
    def runner(self) -> BatchRunner:
        return BatchRunner(self.job)

    def run_batches(self, batches: Iterable[Sequence[Item]]) -> Iterator[Result]:
        """Give the result of each batch, in order."""
        yield from map(self.runner.run, batches)

    def write_shards(self, shards: Sequence[Shard]) -> Iterator[None]:
        """Save some shards, yielding once as each is finished."""
        for shard in shards:
            write_shard(self.runner, shard, show_progress=True)
            yield


@contextmanager
def start_workers(job: Job, n_workers: int, scheduler: str | None) -> Iterator[Workers]:
    """Use this process, new local processes, or the cluster at an address."""
    if scheduler is None and n_workers == 1:
        with _limit_threads(job.threads):
            yield Workers(job)
        return
    distributed = import_extra("distributed", "dask")
    with ExitStack() as stack:
        address = scheduler or stack.enter_context(_local_cluster(n_workers, job.threads))
        try:
            client = stack.enter_context(distributed.Client(address, set_as_default=False))
        except (OSError, ValueError) as error:
            raise RelshiftError(
                f"Can't reach a Dask scheduler at {address} ({error}). Give the address that "
                "`dask scheduler` printed, such as tcp://127.0.0.1:8786."
            ) from None
        try:
            yield _Cluster(job, client)
        except distributed.KilledWorker:
            raise _explain_deaths("one batch of the input") from None


def _explain_deaths(place: str) -> RelshiftError:
    return RelshiftError(
        f"Workers kept dying on {place}, most often for lack of memory. Use fewer workers, "
        "smaller DocBins or a lower `max_length`."
    )


class _Cluster(Workers):
    def __init__(self, job: Job, client: Any) -> None:
        super().__init__(job)
        self.client = client
        self.warned: set[str] = set()
        if not client.nthreads():
            warn("The cluster has no workers yet. Waiting for one: run `dask worker ADDRESS`.")

    def run_batches(self, batches: Iterable[Sequence[Item]]) -> Iterator[Result]:
        # Reading only a little ahead of the workers is what bounds the memory.
        ahead = 3 * max(len(self.client.nthreads()), 2)
        pending: deque[Any] = deque()
        for batch in batches:
            pending.append(self._submit(BatchRunner.run, batch))
            if len(pending) > ahead:
                yield self._collect(pending.popleft())
        while pending:
            yield self._collect(pending.popleft())

    def write_shards(self, shards: Sequence[Shard]) -> Iterator[None]:
        # The largest go first, so that no worker is left with one at the end.
        by_size = sorted(shards, key=lambda shard: -shard.source.path.stat().st_size)
        futures = {self._submit(write_shard, shard, -i): shard for i, shard in enumerate(by_size)}
        distributed = import_extra("distributed", "dask")
        fatal = []
        for future in distributed.as_completed(futures, loop=self.client.loop):
            try:
                yield self._collect(future)
            except distributed.KilledWorker:
                fatal.append(futures[future].source.name)
        if fatal:
            raise _explain_deaths(f"{', '.join(sorted(fatal))} (any other shard is saved)")

    def _submit(self, function: Callable[..., Any], argument: Any, priority: int = 0) -> Any:
        # As one object, Dask doesn't search its arguments for futures.
        task = partial(_run_task, self.job, function, argument)
        return self.client.submit(task, pure=False, priority=priority)

    def _collect(self, future: Any) -> Any:
        """Wait for a task's result, and pass on the warnings that no other worker has given."""
        result, messages = future.result()
        for message in messages:
            if message not in self.warned:
                self.warned.add(message)
                warn(message)
        return result


def _run_task(job: Job, function: Callable[..., Any], argument: Any) -> tuple[Any, list[str]]:
    """Give the result and the warnings, which nobody would read in a worker's log."""
    with _LOCK, _limit_threads(job.threads), warnings.catch_warnings(record=True) as caught:
        # CUDA's current device is a thread's own, and any thread may be given a task.
        use_gpu(job.gpu_id)
        result = function(_load_once(job), argument)
    return result, [str(warning.message) for warning in caught]


@lru_cache(maxsize=1)
def _load_once(job: Job) -> BatchRunner:
    runner = BatchRunner(job)
    if fingerprint_pipelines(job.model, job.entities_from, job.code) != job.fingerprint:
        raise RelshiftError(
            f"A worker's copy of {' or '.join([job.model, *job.entities_from])} differs from this "
            "machine's. Put the same files at the same path, or install the same package, on "
            "every machine."
        )
    return runner


@contextmanager
def _limit_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _local_cluster(n_workers: int, threads: int) -> Iterator[Any]:
    settings = {
        # A forked worker would hang as soon as it was given several threads.
        "distributed.worker.multiprocessing-method": "spawn",
        # Tasks are long, so none should wait on a busy worker while another is free.
        "distributed.scheduler.worker-saturation": 1.0,
        # Dask's default hands every freed array back to the system, which slows the models.
        "distributed.nanny.pre-spawn-environ": {},
        # With no dashboard to show it, Dask's watching of itself only takes time from the work.
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.system-monitor.interval": "10s",
    }
    # BLAS libraries read these when they are loaded.
    limits = {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "MKL", "OPENBLAS")}
    with (
        import_extra("dask", "dask").config.set(settings),
        # Given no host, Dask looks for its own address by opening a socket to a public one.
        import_extra("distributed", "dask").LocalCluster(
            host="127.0.0.1",
            n_workers=n_workers,
            processes=True,
            threads_per_worker=1,
            memory_limit=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
            env=limits,
            # Ctrl-C reaches every process. This one stops the others, with no traceback from each.
            preload=["import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"],
        ) as cluster,
    ):
        yield cluster
