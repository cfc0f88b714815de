"""Outside programs, and waiting for them."""

import os
import shutil
import time

import pytest


def program(name, path=None):
    """Where a program is. Its absence skips the test, except in CI."""
    found = shutil.which(name, path=path)
    if found is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is missing")
    return found


def wait_for(condition, explain=str):
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain\n{explain()}"
        time.sleep(0.01)
    return value
