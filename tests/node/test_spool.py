"""The life of a series, step by step in one thread, with the phantom's true mask as the method."""

import os
import time
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from support.peers import IDENTITIES, instance_uids, referenced_images, write_config
from support.programs import wait_for

import hepar
from hepar.errors import InputError
from hepar.node.config import read_config
from hepar.node.delivery import Courier
from hepar.node.layout import RECEIPT_DAYS, drop_old_receipts, take_over
from hepar.node.processing import Processor
from hepar.node.spool import MAX_INTERRUPTIONS, Spool, SpoolFullError
from hepar.node.status import list_series, request


class Sender:
    title, is_open = "CT", True


class Bench:
    def __init__(self, config, truth):
        self.config, self.truth = config, truth
        self.meanwhile = lambda: None
        with take_over(config.spool):
            self.restart()

    def restart(self):
        self.spool = Spool(self.config)

    def segment(self, scan):
        self.meanwhile()
        heights = (np.linalg.inv(self.truth.affine) @ scan.affine)[2]
        slices = np.rint(heights[2] * np.arange(scan.shape[2]) + heights[3]).astype(int)
        mask = hepar.Volume(self.truth.array[:, :, slices], scan.affine)
        return replace(hepar.from_mask(scan, mask), method="cascade", model="0" * 64)

    def receive(self, images, close=True):
        sender = Sender()
        for image in images:
            image.save_as(stream := BytesIO(), enforce_file_format=True)
            uids = image.StudyInstanceUID, image.SeriesInstanceUID, image.SOPInstanceUID
            self.spool.store(uids, stream.getvalue(), sender)
        sender.is_open = not close
        self.spool.tend()
        return sender

    def process(self):
        return Processor(self.config, self.segment).work(self.spool)

    def deliver(self):
        return Courier(self.config).work(self.spool)

    def run(self, images):
        self.receive(images)
        assert self.process()
        self.deliver()
        self.spool.tend()

    def states(self):
        return [row["state"] for row in list_series(self.config.spool)]

    def note(self):
        return list_series(self.config.spool)[0]["note"]


@pytest.fixture
def bench(tmp_path, pacs, abdomen):
    return lambda **keys: Bench(read_config(write_config(tmp_path, pacs.port, **keys)), abdomen[1])


def is_marked(rtstruct):
    marks = {"REVIEW" in rtstruct.SeriesDescription, "REVIEW" in rtstruct.StructureSetLabel.upper()}
    assert len(marks) == 1
    return marks.pop()


def is_whole(rtstruct, images):
    return not is_marked(rtstruct) and referenced_images(rtstruct) == instance_uids(images)


def test_a_series_waits_for_its_association_and_then_the_quiet_period(bench, images, monkeypatch):
    node = bench(quiet_seconds=1000)
    clock = time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: clock)
    sender = node.receive(images[:2], close=False)
    clock += 5000
    assert not node.spool.next_to_process()
    sender.is_open = False
    node.spool.tend()
    clock += 999
    assert not node.spool.next_to_process()
    clock += 2
    assert node.spool.next_to_process()


def test_images_that_come_while_processing_void_the_result(bench, pacs, images):
    node, _ = bench(), pacs.start()
    node.meanwhile = lambda: node.receive(images[35:])
    node.run(images[:35])
    assert not pacs.received
    node.meanwhile = lambda: None
    node.run([])
    assert [is_whole(result, images) for result in pacs.received] == [True]
    assert node.states() == []


def test_images_that_come_between_retries_void_the_result(bench, pacs, images):
    node = bench()
    node.run(images[:35])
    assert node.states() == ["delivering"]
    pacs.start()
    node.run(images[35:])
    assert [is_whole(result, images) for result in pacs.received] == [True]


def test_images_that_come_during_delivery_stop_it_and_are_not_emptied(bench, pacs, images):
    node, _ = bench(outputs=["rtstruct", "seg"]), pacs.start()
    pacs.answer = lambda _: node.receive(images[60:]) and 0
    node.run(images[:60])
    pacs.answer = lambda _: 0
    node.run([])
    assert [result.Modality for result in pacs.received] == ["RTSTRUCT", "RTSTRUCT", "SEG"]
    assert is_whole(pacs.received[1], images)


@pytest.mark.parametrize(
    "first", [range(35), range(35, 65), range(0, 65, 2), [*range(35), *range(36, 65)]]
)
def test_a_part_is_marked_and_held_until_the_rest_makes_it_whole(bench, pacs, images, first):
    node, _ = bench(), pacs.start()
    node.run([images[k] for k in first])
    assert node.states() == ["held"]
    node.restart()
    node.run([image for k, image in enumerate(images) if k not in first])
    part, whole = pacs.received
    assert is_marked(part) and is_whole(whole, images)
    assert node.states() == []


def test_a_late_fragment_is_not_sent_and_a_resent_series_is(bench, pacs, images):
    node, _ = bench(hold_minutes=0), pacs.start()
    node.run(images[:35])
    assert node.states() == []
    node.run(images[35:])
    assert node.states() == ["failed"] and "whole series again" in node.note()
    node.run(images)
    part, whole = pacs.received
    assert is_marked(part) and is_whole(whole, images)
    assert node.states() == []


def test_a_late_part_that_looks_whole_is_still_marked(bench, pacs, images):
    node, _ = bench(hold_minutes=0, outputs=["rtstruct", "seg", "sr"]), pacs.start()
    node.run(images[:8])
    assert not pacs.received
    node.run(images[8:])
    assert ["REVIEW" in result.SeriesDescription for result in pacs.received] == [True] * 3


def test_a_repeated_part_sends_nothing_until_it_is_whole(bench, pacs, images):
    node, _ = bench(), pacs.start()
    node.run(images)
    node.run(images[:35])
    assert len(pacs.received) == 1 and node.states() == ["held"]
    node.run(images[35:])
    assert [is_whole(result, images) for result in pacs.received] == [True, True]


def test_no_liver_sends_nothing_and_says_why(bench, pacs, images, caplog):
    node, _ = bench(hold_minutes=0), pacs.start()
    node.run(images[:8])
    assert "No liver was found" in caplog.text
    assert not pacs.received and node.states() == []


def test_a_single_image_is_no_failure(bench, images):
    node = bench()
    node.run(images[30:31])
    assert node.states() == ["held"]


def test_retries_end_in_a_failure_that_can_be_retried(bench, pacs, images):
    node = bench(outputs=["rtstruct", "seg"], destination={"retries": 2})
    pacs.start().answer = lambda result: 0xA700 * (result.Modality == "RTSTRUCT")
    node.run(images)
    wait_for(lambda: node.deliver() and node.states() == ["failed"])
    assert "3 tries" in node.note() and "0xA700" in node.note()
    pacs.answer = lambda _: 0
    request(node.config.spool, "retry", images[0].SeriesInstanceUID)
    node.spool.tend()
    assert node.deliver() and node.states() == []
    assert len(pacs.received) == 5 and len(instance_uids(pacs.received)) == 2


def test_a_series_that_keeps_killing_the_node_is_set_aside(bench, images):
    node = bench()
    node.receive(images[:2])
    for _ in range(MAX_INTERRUPTIONS):
        assert node.spool.next_to_process()
        node.restart()
    assert not node.spool.next_to_process()
    assert node.states() == ["failed"]


@pytest.mark.parametrize("kind", [InputError, ValueError])
def test_a_cause_never_names_the_patient(bench, images, caplog, kind):
    def refuse():
        raise kind(f"It mixes {images[0].PatientName} ({images[0].PatientID}) and Zebedee.")

    node = bench()
    node.meanwhile = refuse
    node.run(images[:8])
    assert node.states() == ["failed"] and "failed" in caplog.text
    assert not IDENTITIES.search(caplog.text + node.note())


def test_two_patients_under_one_uid_fail_unnamed(bench, images):
    node = bench()
    images[0].PatientID = "MRN-7741902-B"
    node.run(images[:8])
    assert "several patients" in node.note() and not IDENTITIES.search(node.note())


def test_a_full_spool_drops_held_series_but_names_failed_ones(bench, images):
    node = bench(spool_limit_gb=0.0003)  # Twelve images.
    node.run(images[:8])
    for number, part in enumerate((images[8:16], images[16:24])):
        for image in part:
            image.SeriesInstanceUID = f"1.2.{number}"
    node.receive(images[8:16])
    assert node.states() == ["receiving"]
    node.spool.failed(node.spool.next_to_process(), "A cause.")
    with pytest.raises(SpoolFullError, match="1 failed series"):
        node.receive(images[16:24])
    assert sum(path.stat().st_size for path in node.config.spool.rglob("*.dcm")) <= 300_000
    request(node.config.spool, "discard", "all")
    node.spool.tend()
    node.receive(images[16:24])
    assert node.states() == ["receiving"]


def test_receipts_expire(bench, images):
    node = bench(hold_minutes=0)
    node.run(images[:8])
    drop_old_receipts(node.config.spool)
    (receipt,) = (node.config.spool / "receipts").iterdir()
    os.utime(receipt, (time.time() - (RECEIPT_DAYS + 1) * 86_400,) * 2)
    drop_old_receipts(node.config.spool)
    assert not receipt.exists()


@pytest.mark.parametrize(("name", "cause"), [("thesis.tex", "other files"), ("format", "version")])
def test_a_folder_that_is_not_this_spool_is_left_alone(tmp_path, name, cause):
    (tmp_path / name).write_text("hepar spool 0")
    with pytest.raises(InputError, match=cause), take_over(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == [name]
