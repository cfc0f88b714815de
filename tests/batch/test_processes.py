"""The packaged model in real processes, which are really killed."""

import json
import os
import signal
import subprocess
from importlib.util import find_spec

import numpy as np
import pytest
from support.batches import block_scan, put, read_rows, write_times
from support.programs import wait_for

import hepar

needs_dask = pytest.mark.skipif(not find_spec("distributed"), reason="Dask is not installed")
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.fixture
def cohort(scans, abdomen):
    put(scans / "00.nii.gz", abdomen[0])
    for number in range(1, 24):
        put(scans / f"{number:02}.nii.gz", block_scan(0))
    return sorted(path.name for path in scans.iterdir())


def check_complete(out, cohort):
    rows = read_rows(out)
    assert [row["scan"] for row in rows] == cohort
    assert sorted(path.name for path in out.glob("*.nii.gz")) == cohort
    for row in rows:
        mask = hepar.load(out / row["mask"])
        volume_ml = mask.array.sum() * mask.grid.voxel_ml
        assert volume_ml == pytest.approx(float(row["volume_ml"]), abs=0.01)


def finish(process):
    stdout, stderr = process.communicate(timeout=300)
    assert process.returncode == 0, stderr
    assert all(line.startswith(("Finding", "Segmenting")) for line in stderr.splitlines())
    return stdout


def test_kills_leave_whole_files_and_lose_nothing_finished(start, scans, out, cohort, segmenter):
    for count in (1, 6, 12):
        run = start("hepar", "batch", scans, "-o", out, "--threads", 2)
        wait_for(lambda count=count: len(list(out.glob("*.nii.gz"))) >= count)
        run.kill()
        run.wait()
        for path in out.glob("*.nii.gz"):
            assert hepar.load(path).shape == hepar.load(scans / path.name).shape
    records = write_times(out / ".hepar-batch" / "scans", "*.json")
    (out / ".left.hepar-partial").touch()
    assert f"({len(records)} already done)" in finish(start("hepar", "batch", scans, "-o", out))
    assert len(records) >= 10 and records.items() <= write_times(out, "*.json").items()
    assert not list(out.rglob("*partial"))
    check_complete(out, cohort)
    alone = segmenter(scans / cohort[0]).mask.array
    assert np.mean(hepar.load(out / cohort[0]).array != alone) < 1e-4


@needs_dask
def test_local_workers_stay_on_loopback(start, scans, out, cohort):
    finish(start("hepar", "batch", scans, "-o", out, "--workers", 2))
    check_complete(out, cohort)


@needs_dask
def test_a_worker_killed_mid_run_loses_and_doubles_nothing(start, tmp_path, scans, out, cohort):
    from distributed import Client

    card = tmp_path / "scheduler.json"
    host = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    start("distributed.cli.dask_scheduler", *host, "--port", 0, "--scheduler-file", card, **QUIET)
    wait_for(lambda: card.exists() and card.read_text().endswith("}"))
    address = json.loads(card.read_text())["address"]
    for _ in range(2):
        start("distributed.cli.dask_worker", address, *host, "--nthreads", 1, "--no-nanny", **QUIET)
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=180)
        pids = client.run(os.getpid)
        run = start("hepar", "batch", scans, "-o", out, "--scheduler", address)
        wait_for(lambda: list(out.glob("*.nii.gz")))
        busy = wait_for(lambda: [worker for worker, keys in client.processing().items() if keys])
        os.kill(pids[busy[0]], getattr(signal, "SIGKILL", signal.SIGTERM))
        finish(run)
        assert len(client.nthreads()) == 1
    check_complete(out, cohort)


@needs_dask
def test_a_wrong_address_is_a_short_refusal(cli, method, scans, out):
    put(scans / "a.nii")
    result = cli("batch", scans, "-o", out, "--scheduler", "nonsense://127.0.0.1:1")
    assert result.exit_code == 1 and "Error: Cannot reach" in result.stderr
