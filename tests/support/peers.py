"""A node in its own process, and the DICOM peers that talk to it on loopback."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from pynetdicom import AE, AllStoragePresentationContexts, evt

from support.programs import program, wait_for

LOOPBACK = "127.0.0.1"
PATIENT = {"PatientName": "Quillfeather^Zebedee", "PatientID": "MRN-7741902"}
IDENTITIES = re.compile("Quillfeather|Zebedee|7741902")


def dcmtk(name):
    """DCMTK's program; pynetdicom puts programs of the same names on the PATH."""
    return program(name, str(Path(program("dcmdump")).parent))


def start(*words):
    return subprocess.Popen(
        [str(word) for word in words],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"TCP_NODELAY": "1"},
    )


@contextmanager
def running(port, *words):
    """A server, once it listens on `port`."""
    process = start(*words)
    try:
        wait_for(lambda: is_listening(port))
        yield
    finally:
        process.kill()
        process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def write_config(folder, pacs_port, destination=None, **keys):
    defaults = {"port": 0, "callers": ["CT"], "spool": "spool", "quiet_seconds": 0, "threads": 1}
    pacs = {"ae_title": "PACS", "host": LOOPBACK, "port": pacs_port, "retry_seconds": 0.05}
    table = defaults | keys | {"destination": pacs | (destination or {})}
    path = folder / "node.toml"
    path.write_text("\n".join(_dotted(table)), "utf-8")
    return path


def _dotted(table, prefix=""):
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name} = {json.dumps(value, default=str)}"


class Node:
    def __init__(self, config):
        self.config, self.spool = config, config.parent / "spool"
        self._log = config.with_suffix(".log")
        self.process = None

    def start(self):
        earlier = self.log.count("Listening") if self._log.exists() else 0
        with self._log.open("ab") as log:
            command = [sys.executable, "-m", "hepar", "serve", "--config", self.config]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        self.wait_for_log("Listening", earlier + 1)
        self.port = int(re.findall(r"Listening on 127\.0\.0\.1:(\d+)", self.log)[-1])
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text("utf-8", errors="replace")

    def wait_for_log(self, text, times=1):
        wait_for(lambda: self.log.count(text) >= times or self.process.poll(), lambda: self.log)
        assert self.log.count(text) >= times, self.log

    def call(self, name, *words, caller="CT", called="HEPAR"):
        return start(dcmtk(name), "-aet", caller, "-aec", called, LOOPBACK, self.port, *words)

    def send(self, *files):
        assert self.call("storescu", "+sd", *files).wait() == 0, self.log

    def spooled(self):
        return list(self.spool.rglob("*.dcm"))


class Pacs:
    """A destination that keeps every object it is offered, and answers with `answer(object)`."""

    def __init__(self):
        self.port = free_port()
        self.received = []
        self.answer = lambda _: 0
        self._ae = AE("PACS")
        self._ae.supported_contexts = AllStoragePresentationContexts

    def start(self, ssl_context=None):
        handlers = [(evt.EVT_C_STORE, self._store)]
        self._ae.start_server((LOOPBACK, self.port), False, ssl_context, handlers)
        return self

    def stop(self):
        self._ae.shutdown()

    def _store(self, event):
        self.received.append(event.dataset)
        return self.answer(event.dataset)


def referenced_images(rtstruct):
    study = rtstruct.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence[0]
    images = study.RTReferencedSeriesSequence[0].ContourImageSequence
    return {image.ReferencedSOPInstanceUID for image in images}


def instance_uids(images):
    return {image.SOPInstanceUID for image in images}
