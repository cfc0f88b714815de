"""`hepar serve` in its own process, against DCMTK and Orthanc."""

import json
import os
import socket
import ssl
import subprocess
import threading

import pytest
from pydicom import dcmread, uid
from pydicom.misc import is_dicom
from pynetdicom import AE
from support.peers import (
    IDENTITIES,
    LOOPBACK,
    PATIENT,
    Node,
    dcmtk,
    free_port,
    instance_uids,
    referenced_images,
    running,
    start,
    write_config,
)
from support.programs import program, wait_for
from support.series import ct_images, save_images

from hepar.io.dicom import pixels
from hepar.node import receiver
from hepar.node.config import read_config
from hepar.node.layout import take_over
from hepar.node.spool import Spool


@pytest.fixture
def serve(tmp_path):
    """Start a node. Whatever a test does to it, its log names no patient and has no traceback."""
    nodes = []

    def launch(pacs_port, **keys):
        nodes.append(Node(write_config(tmp_path, pacs_port, **keys)))
        return nodes[-1].start()

    yield launch
    for node in nodes:
        node.kill()
        assert not IDENTITIES.search(node.log) and "Traceback" not in node.log, node.log


@pytest.fixture
def folder(images, tmp_path):
    return save_images(images, tmp_path / "ct")


def associate(node, image):
    ae = AE("CT")
    ae.add_requested_context(image.SOPClassUID, image.file_meta.TransferSyntaxUID)
    return ae.associate(LOOPBACK, node.port, ae_title="HEPAR")


def test_four_senders_at_once_lose_nothing(serve, abdomen, tmp_path):
    port, inbox = free_port(), tmp_path / "inbox"
    inbox.mkdir()
    series = [ct_images(abdomen[0], **PATIENT) for _ in range(4)]
    folders = [save_images(images, tmp_path / f"ct{n}") for n, images in enumerate(series)]
    with running(port, dcmtk("storescp"), "-od", inbox, port):
        node = serve(port, outputs=["rtstruct", "seg", "sr"], hold_minutes=0)
        senders = [node.call("storescu", "+sd", folder) for folder in folders]
        assert [sender.wait() for sender in senders] == [0] * 4
        node.wait_for_log("emptied", 4)
    results = [dcmread(path) for path in inbox.iterdir()]
    for images in series:
        own = {r.Modality: r for r in results if r.StudyInstanceUID == images[0].StudyInstanceUID}
        assert set(own) == {"RTSTRUCT", "SEG", "SR"}
        assert referenced_images(own["RTSTRUCT"]) == instance_uids(images)
    assert len(results) == 12 and not node.spooled()


def test_orthanc_sends_a_series_and_gets_its_results(serve, images, folder, tmp_path):
    orthanc = program("Orthanc", f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    port, storage = free_port(), tmp_path / "orthanc"
    node = serve(port, callers=["PACS"], outputs=["rtstruct", "seg", "sr"], hold_minutes=0)
    settings = {
        "StorageDirectory": str(storage),
        "IndexDirectory": str(tmp_path / "index"),
        "Plugins": [],
        "HttpServerEnabled": False,
        "DicomAet": "PACS",
        "DicomPort": port,
        "DicomAlwaysAllowEcho": False,
        "DicomAlwaysAllowStore": False,
        "DicomCheckModalityHost": True,
        "DicomModalities": {"hepar": ["HEPAR", LOOPBACK, node.port], "ct": ["CT", LOOPBACK, 1]},
    }
    (tmp_path / "orthanc.json").write_text(json.dumps(settings))
    address = ("-aet", "CT", "-aec", "PACS", LOOPBACK, port)
    study = ("-k", "QueryRetrieveLevel=STUDY", "-k", f"0020,000D={images[0].StudyInstanceUID}")
    with running(port, orthanc, tmp_path / "orthanc.json"):
        assert start(dcmtk("storescu"), *address, "+sd", folder).wait() == 0
        assert start(dcmtk("movescu"), *address, "-S", "-aem", "HEPAR", *study).wait() == 0
        node.wait_for_log("emptied")
    stored = [dcmread(path) for path in storage.rglob("*") if path.is_file() and is_dicom(path)]
    results = {each.Modality: each for each in stored if each.Modality != "CT"}
    assert set(results) == {"RTSTRUCT", "SEG", "SR"}
    assert referenced_images(results["RTSTRUCT"]) == instance_uids(images)


def test_kills_lose_no_acknowledged_image_and_repeat_the_same_result(serve, pacs, images):
    node = serve(pacs.port, hold_minutes=0)
    association = associate(node, images[0])
    assert {association.send_c_store(image).Status for image in images} == {0}
    node.kill()  # While receiving.
    association.abort()
    node.start().wait_for_log("complete with 65 images")
    node.kill()  # While processing.
    node.start().wait_for_log("not delivered")
    killed = threading.Event()
    pacs.answer = lambda _: killed.wait(120) and 0
    pacs.start()
    wait_for(lambda: pacs.received)
    node.kill()  # Before the acknowledgement of the result.
    killed.set()
    node.start().wait_for_log("emptied")
    first, second = pacs.received
    assert first == second and referenced_images(second) == instance_uids(images)
    assert not node.spooled()


def test_an_outage_ends_in_a_failure_that_can_be_seen_and_retried(serve, pacs, folder, cli):
    node = serve(pacs.port, hold_minutes=0, destination={"retries": 2})
    command = ("serve", "--config", node.config)
    node.send(folder)
    node.wait_for_log("failed. Not delivered in 3 tries")
    status = cli(*command, "--status", "--json")
    (row,) = json.loads(status.stdout)
    assert (status.exit_code, row["state"], row["images"]) == (1, "failed", 65)
    assert "does not answer" in cli(*command, "--status").stdout
    assert cli(*command, "--retry", "nonesuch").exit_code == 1
    pacs.start()
    assert cli(*command, "--retry", row["id"]).exit_code == 0
    node.wait_for_log("emptied")
    assert len(pacs.received) == 1
    assert cli(*command, "--status").stdout == "The spool is empty.\n"


def test_late_compressed_images_complete_a_marked_result(serve, pacs, images, folder):
    node = serve(pacs.start().port)
    files = [folder / f"{image.SOPInstanceUID}.dcm" for image in images]
    node.send(*files[:42])
    node.wait_for_log("delivered")
    for file, coder in zip(files[42:], ("dcmcjpeg", "dcmcjpls", "dcmcrle"), strict=False):
        assert start(dcmtk(coder), file, file).wait() == 0
    assert node.call("dcmsend", "--decompress-never", *files[42:]).wait() == 0
    node.wait_for_log("delivered", 2)
    part, whole = pacs.received
    assert "REVIEW" in part.SeriesDescription and "REVIEW" in part.StructureSetLabel.upper()
    assert referenced_images(whole) == instance_uids(images)


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_what_the_node_turns_away(serve, pacs, images, tmp_path):
    node = serve(pacs.port, spool_limit_gb=0.0001, quiet_seconds=1000)
    assert node.call("echoscu").wait() == 0
    assert node.call("echoscu", caller="STRANGER").wait() != 0
    assert node.call("echoscu", called="OTHER").wait() != 0
    node.wait_for_log("STRANGER at 127.0.0.1 was rejected")

    localizer, screen, capture, *slices = images[:10]
    localizer.ImageType = ["ORIGINAL", "PRIMARY", "LOCALIZER"]
    screen.ImageType = ["DERIVED", "SECONDARY", "SCREEN SAVE"]
    del screen.ImagePositionPatient, screen.ImageOrientationPatient
    capture.SOPClassUID = uid.SecondaryCaptureImageStorage
    node.send(save_images([localizer, screen, capture], tmp_path / "others"))
    assert not node.spooled()

    association = associate(node, slices[0])
    slices[0].SeriesInstanceUID = "../../Quillfeather"
    statuses = [association.send_c_store(image).Status for image in slices]
    association.release()
    assert statuses == [0xC000, 0, 0, 0, 0, 0xA700, 0xA700]
    assert len(node.spooled()) == 4 and "The spool is full" in node.log
    assert not list(tmp_path.rglob("*Quillfeather*"))


@pytest.mark.skipif(os.name != "posix", reason="modes and SIGTERM")
def test_a_spool_has_one_owner_and_the_node_stops_cleanly(serve, pacs, images, tmp_path):
    (tmp_path / "spool").mkdir(0o755)
    node = serve(pacs.port)
    association = associate(node, images[0])
    assert association.send_c_store(images[0]).Status == 0
    assert {path.stat().st_mode & 0o077 for path in (node.spool, *node.spool.rglob("*"))} == {0}
    second = subprocess.run(node.process.args, capture_output=True, text=True, timeout=120)
    assert second.returncode == 1 and "Another node" in second.stderr
    node.process.terminate()
    assert node.process.wait(120) == 0
    association.abort()
    assert len(node.spooled()) == 1


def test_every_compression_that_the_reader_decodes_is_accepted():
    assert set(pixels._DECODERS) <= set(receiver.SYNTAXES)


def test_an_oversized_object_ends_its_association(images, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(receiver, "MAX_INSTANCE_BYTES", 30_000)
    config = read_config(write_config(tmp_path, 1, port=free_port()))
    with take_over(config.spool), receiver.listening(config, Spool(config)):
        association = associate(config, images[0])
        assert [association.send_c_store(image).Status for image in images[:2]] == [0, 0]
        images[2].PixelData *= 2
        assert "Status" not in association.send_c_store(images[2])
    assert "over 30,000 bytes" in caplog.text and len(list(config.spool.rglob("*.dcm"))) == 2


def make_certificate(folder, name):
    files = {"certificate": folder / f"{name}.pem", "key": folder / f"{name}.key"}
    words = f"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} -addext".split()
    outputs = ("-out", files["certificate"], "-keyout", files["key"])
    assert start(program("openssl"), *words, f"subjectAltName=IP:{LOOPBACK}", *outputs).wait() == 0
    return files


def test_tls_checks_certificates_in_both_directions(serve, pacs, folder, tmp_path):
    ours, theirs, stranger = (make_certificate(tmp_path, name) for name in ("a", "b", "c"))
    tls = ours | {"ca": theirs["certificate"]}
    node = serve(pacs.port, tls=tls, destination={"tls": tls}, hold_minutes=0)

    def showing(files):
        return "+tls", files["key"], files["certificate"], "+cf", ours["certificate"]

    def start_pacs(files):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ours["certificate"])
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_cert_chain(files["certificate"], files["key"])
        pacs.start(context)

    start_pacs(stranger)
    with socket.create_connection((LOOPBACK, node.port)):  # A silent caller blocks nobody.
        assert node.call("echoscu").wait() != 0
        assert node.call("echoscu", *showing(stranger)).wait() != 0
        node.send(*showing(theirs), folder)
    node.wait_for_log("not delivered")
    assert "certificate verify failed" in node.log and not pacs.received
    pacs.stop()
    start_pacs(theirs)
    node.wait_for_log("emptied")
    assert len(pacs.received) == 1
