import os
import threading

import pytest

from hepar.batch import spread
from hepar.errors import HeparError


def test_threads_overlap_and_hold_few_jobs():
    together = threading.Barrier(2, timeout=60)
    taken = []
    jobs = (taken.append(number) or number for number in range(6))
    outcomes = spread.in_threads(lambda job: together.wait() * 0 + job**2, jobs, 2)
    first = next(outcomes)
    assert len(taken) == 2
    assert sorted([first, *outcomes]) == [(n, n**2) for n in range(6)]


def test_a_job_that_kills_its_workers_is_lost_alone(monkeypatch):
    pytest.importorskip("distributed")
    import dask

    monkeypatch.setattr(spread, "_BACKLOG", 1)
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        spread.dask_client(1) as client,
    ):
        outcomes = spread.on_cluster(
            lambda n: n or os._exit(1), [1, 0, 2], client, lambda _: "lost"
        )
        assert list(outcomes) == [(1, 1), (0, "lost"), (2, 2)]
        with pytest.raises(HeparError, match="ZeroDivisionError"):
            list(spread.on_cluster(lambda n: 1 / n, [0], client, str))
