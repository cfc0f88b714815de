"""Small cohorts, and real processes to run them in."""

import csv
import os
import subprocess
import sys
from contextlib import contextmanager

import numpy as np

from hepar.outputs import write_volume
from hepar.volume import Volume

# Python imports this in every process that a test starts, Dask's children too.
_GUARD = """
import os, sys

def guard(event, args):
    address = args[1] if event in ("socket.connect", "socket.bind", "socket.sendto") else None
    if isinstance(address, tuple) and address[0] != "127.0.0.1":
        with open(os.environ["BEYOND_LOOPBACK"], "a") as log:
            print(event, address, file=log)
        raise OSError("tests stay on loopback")

sys.addaudithook(guard)
"""


def block_scan(side=8):
    """Air around a cube of 100 HU, `side` voxels of 1/8 mL wide."""
    array = np.full((24, 24, 24), -1000, np.int16)
    array[4 : 4 + side, 4 : 4 + side, 4 : 4 + side] = 100
    return Volume(array, np.diag([5.0, 5.0, 5.0, 1.0]))


def put(path, volume=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_volume(block_scan() if volume is None else volume, path)
    return path


def read_rows(folder):
    with (folder / "results.csv").open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def write_times(folder, pattern="*.nii.gz"):
    return {path: path.stat().st_mtime_ns for path in folder.rglob(pattern)}


@contextmanager
def processes(folder):
    """A function that starts `python -m ...`, kept to loopback. All are killed at the end."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(_GUARD)
    log = folder / "beyond-loopback.txt"
    env = os.environ | {"PYTHONPATH": str(folder), "BEYOND_LOOPBACK": str(log)}
    started = []

    def start(*words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        command = [sys.executable, "-m", *map(str, words)]
        started.append(subprocess.Popen(command, env=env, cwd=folder, **options))
        return started[-1]

    try:
        yield start
    finally:
        for process in started:
            process.kill()
            process.communicate()
    assert not log.exists(), log.read_text()
