"""Seconds from the node judging a series complete to its last result arriving.

    python benchmarks/node.py DICOM_FOLDER [--runs 5] [--outputs rtstruct seg sr]

The folder holds one CT series. The node runs in its own process, and everything is on loopback.
The first run is that of a node that has just started.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.misc import is_dicom
from pynetdicom import AE, AllStoragePresentationContexts, evt

LOOPBACK = "127.0.0.1"
CONFIG = """
port = 0
callers = ["CT"]
spool = "spool"
quiet_seconds = 1
hold_minutes = 0
outputs = {outputs}
destination = {{ ae_title = "PACS", host = "127.0.0.1", port = {port}, retries = 0 }}
"""


def read_until(log: Iterable[str], text: str) -> str:
    line = ""
    for line in log:
        if text in line:
            return line
        if " ERROR " in line or "sends nothing" in line:
            break
    raise SystemExit(f"The node said: {line}")


def send(images: list[Dataset], port: int) -> None:
    ae = AE("CT")
    for kind in {(image.SOPClassUID, image.file_meta.TransferSyntaxUID) for image in images}:
        ae.add_requested_context(*kind)
    association = ae.associate(LOOPBACK, port, ae_title="HEPAR")
    statuses = {association.send_c_store(image).Status for image in images}
    association.release()
    if statuses != {0}:
        raise SystemExit("The node refused an image.")


def measure(images: list[Dataset], outputs: list[str], runs: int, config: Path) -> list[float]:
    arrivals: list[float] = []

    def arrive(_: evt.Event) -> int:
        arrivals.append(time.time())
        return 0

    pacs = AE("PACS")
    pacs.supported_contexts = AllStoragePresentationContexts
    server = pacs.start_server((LOOPBACK, 0), False, evt_handlers=[(evt.EVT_C_STORE, arrive)])
    config.write_text(CONFIG.format(outputs=json.dumps(outputs), port=server.server_address[1]))
    command = [sys.executable, "-m", "hepar", "serve", "--config", str(config)]
    seconds = []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as node:
        try:
            port = int(re.findall(r":(\d+) as ", read_until(node.stderr, "Listening"))[0])
            for _ in range(runs):
                send(images, port)
                stamp = read_until(node.stderr, "complete with")[:23]
                read_until(node.stderr, "emptied")
                seconds.append(arrivals[-1] - datetime.fromisoformat(stamp).timestamp())
        finally:
            node.terminate()
            pacs.shutdown()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--outputs", nargs="+", default=["rtstruct", "seg", "sr"])
    arguments = parser.parse_args()
    files = [path for path in arguments.folder.rglob("*") if path.is_file() and is_dicom(path)]
    images = [dcmread(path) for path in files if path.name != "DICOMDIR"]
    if not images:
        raise SystemExit(f"There is no DICOM file in {arguments.folder}.")
    with tempfile.TemporaryDirectory() as folder:
        seconds = measure(images, arguments.outputs, arguments.runs, Path(folder, "node.toml"))
    print(
        f"{len(images)} images to {', '.join(arguments.outputs)}: first {seconds[0]:.2f} s, "
        f"median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s of {len(seconds)}"
    )


if __name__ == "__main__":
    main()
