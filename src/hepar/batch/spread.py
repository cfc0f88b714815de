"""Running a function on many jobs at once, in threads or on a Dask cluster.

Nothing here knows what a job is. Each job's result is given once, as soon as it is ready.
"""

import logging
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from textwrap import shorten
from typing import Any

from hepar.cpus import available_cpus
from hepar.errors import HeparError, InputError, require_extra
from hepar.reporting import Report

_BACKLOG = 1000
"""The jobs that a scheduler holds at a time: enough to keep a large cluster busy."""
_CONNECT_TIMEOUT_S = 10
_LOCAL_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


def worker_threads(workers: int | None, scheduler: str | None, threads: int | None) -> int:
    """The threads of each worker: `threads`, or a fair share. Refused if the choices conflict."""
    if workers is not None and (workers < 1 or scheduler):
        raise InputError("Expected at least 1 worker, or a scheduler, but not both.")
    if scheduler:
        require_extra("cluster", "distributed")
    return threads or (1 if scheduler else max(1, available_cpus() // (workers or 1)))


def in_threads[Job, Outcome](
    function: Callable[[Job], Outcome], jobs: Iterable[Job], threads: int
) -> Iterator[tuple[Job, Outcome]]:
    """Each job with its outcome. After an error, only the jobs that have begun are finished."""
    waiting = iter(jobs)
    with futures.ThreadPoolExecutor(threads) as pool:
        running = {pool.submit(function, job): job for job in islice(waiting, threads)}
        while running:
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
                running |= {pool.submit(function, job): job for job in islice(waiting, 1)}


def on_dask[Job, Outcome](
    function: Callable[[Job], Outcome],
    lost: Callable[[Job], Outcome],
    workers: int | None,
    scheduler: str | None,
    report: Report,
    jobs: Sequence[Job],
) -> Generator[tuple[Job, Outcome]]:
    """`on_cluster`, with the workers of `scheduler` or with `workers` new ones."""
    with dask_client(workers and min(workers, len(jobs)), scheduler) as client:
        if not client.nthreads():
            report("Connecting", 1, "The scheduler has no workers yet; waiting for some.")
        yield from on_cluster(function, jobs, client, lost)


@contextmanager
def dask_client(workers: int | None = None, scheduler: str | None = None) -> Iterator[Any]:
    """A client of `scheduler`, or of `workers` new processes that listen on loopback only."""
    import dask
    import distributed

    with ExitStack() as stack:
        for logger in ("distributed", "distributed.client"):
            stack.enter_context(_silenced(logger))
        cluster: Any = scheduler
        if scheduler is None:
            stack.enter_context(dask.config.set(_LOCAL_CONFIG))
            cluster = stack.enter_context(_local_cluster(workers))
        try:
            client = distributed.Client(cluster, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {scheduler}. Check that one runs there; an "
                "address looks like tcp://HOST:8786."
            ) from error
        stack.callback(client.close)
        yield client


def on_cluster[Job, Outcome](
    function: Callable[[Job], Outcome],
    jobs: Iterable[Job],
    client: Any,
    lost: Callable[[Job], Outcome],
) -> Iterator[tuple[Job, Outcome]]:
    """Each job with its outcome, which is `lost(job)` if worker after worker died of it.

    A job whose worker dies runs again on another, so `function` must be safe to repeat.
    """
    from distributed import KilledWorker, as_completed

    waiting = iter(jobs)
    running: dict[str, Job] = {}
    finished = as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for job in islice(waiting, count):
            key = f"hepar-{os.urandom(16).hex()}"
            running[key] = job
            finished.add(client.submit(partial(function, job), key=key))

    with _explained():
        submit(_BACKLOG)
        for future in finished:
            job = running.pop(future.key)
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = lost(job)
            future.release()
            yield job, outcome
            submit(1)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except HeparError:
        raise
    except Exception as error:  # Dask hands on whatever any of its processes raised.
        cause = shorten(f"{type(error).__name__}: {error}", 140, placeholder=" ...")
        raise HeparError(
            f"The cluster stopped working ({cause}).\nCheck that its scheduler and workers run "
            "and have hepar installed, then repeat the command."
        ) from error


def _local_cluster(workers: int | None) -> Any:
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        security=True,  # TLS with a throwaway key, or any user of the machine could submit code.
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Its web server always starts.
        memory_limit=0,  # An even share would kill the worker that happens to get a large scan.
        silence_logs=logging.CRITICAL,
    )


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)
