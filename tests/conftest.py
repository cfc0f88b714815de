import gc
import os
import warnings
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import hepar
from hepar.cli import main
from hepar.outputs import write_volume
from hepar.phantom import phantom

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """highdicom leaves its databases open, which must not warn in a later, strict test."""
    if item.get_closest_marker("filterwarnings"):
        with warnings.catch_warnings(action="ignore", category=ResourceWarning):
            gc.collect()


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    if not os.environ.get("HEPAR_DATA"):
        pytest.skip("HEPAR_DATA is not set")
    return Path(os.environ["HEPAR_DATA"]).resolve()


@pytest.fixture(scope="session")
def formats(data):
    """The folder of small real files with known answers, which lies beside the scans."""
    if not (data.parent / "formats").is_dir():
        pytest.skip("there is no formats folder beside HEPAR_DATA")
    return data.parent / "formats"


@pytest.fixture(scope="session")
def abdomen():
    """A small synthetic scan and its true mask. Do not change their arrays."""
    return phantom((3.0, 3.0, 4.0))


@pytest.fixture(scope="session")
def scan_file(abdomen, tmp_path_factory):
    path = tmp_path_factory.mktemp("phantom") / "scan.nii.gz"
    write_volume(abdomen[0], path)
    return path


@pytest.fixture(scope="session")
def segmenter():
    return hepar.Segmenter()


@pytest.fixture(scope="session")
def cli():
    """Run the command in this process. A traceback fails the test."""

    def run(*words):
        return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)

    return run
