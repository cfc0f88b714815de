import os
import shutil

import pytest
from PIL import Image
from support.batches import block_scan, put
from support.series import ct_images, save_images

from hepar.batch import segment_all
from hepar.batch.finding import find_scans
from hepar.errors import InputError

pytestmark = pytest.mark.usefixtures("method")


def volumes(batch):
    return {row["scan"]: row["volume_ml"] for row in batch.rows}


def test_stray_files_are_not_scans(scans, out):
    put(scans / "A.NII.GZ")
    put(scans / "__MACOSX" / "b.nii")
    for name in ("._A.NII.GZ", "notes.txt", "c.raw", "README", ".DS_Store"):
        (scans / name).write_bytes(b"stray " * 100)
    shutil.make_archive(scans / "papers", "zip", scans, "notes.txt")
    Image.new("L", (8, 8)).save(scans / "picture.png")
    assert [scan.name for scan in find_scans(scans, out)] == ["A.NII.GZ"]


def test_damaged_scans_are_failed_rows(scans, out):
    for name in ("a.zip", "b/1.dcm", "c.nrrd"):
        (scans / name).parent.mkdir(exist_ok=True)
        (scans / name).write_bytes(b"damaged")
    for image in save_images(ct_images(block_scan()), scans / "d").iterdir():
        image.write_bytes(image.read_bytes()[:-500])
    batch = segment_all(scans, out)
    assert [row["scan"][0] for row in batch.failed] == list("abcd")


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_links_are_followed_once(tmp_path, scans, out):
    (scans / "linked").symlink_to(put(tmp_path / "elsewhere" / "a.nii").parent)
    (scans / "loop").symlink_to(scans)
    (scans / "gone.nii").symlink_to(tmp_path / "gone")
    assert volumes(segment_all(scans, out)) == {"gone.nii": None, "linked/a.nii": 64}


def test_an_exam_in_sibling_folders_is_one_row(scans, out):
    exam = {"StudyInstanceUID": "1.2.3"}
    save_images(ct_images(block_scan(), **exam), scans / "p1" / "abdomen")
    scout = ct_images(block_scan(4), ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], **exam)
    save_images(scout[:1], scans / "p1" / "scout")
    assert volumes(segment_all(scans, out)) == {"p1/abdomen": 64}


def test_exams_whose_uids_were_erased_are_not_merged(scans, out):
    for side in (4, 8):
        save_images(ct_images(block_scan(side), StudyInstanceUID=""), scans / f"p{side}")
    assert volumes(segment_all(scans, out)) == {"p4": 8, "p8": 64}


def test_a_folder_that_is_one_exam(scans):
    save_images(ct_images(block_scan()), scans)
    for reused in (0, 1):
        batch = segment_all(scans, scans, ["nii.gz", "seg.dcm"])
        assert (batch.reused, [row["mask"] for row in batch.rows]) == (
            reused,
            ["scans_liver.nii.gz"],
        )


@pytest.mark.parametrize("zipped", [False, True])
def test_patients_in_one_folder_get_a_row_each(tmp_path, scans, out, zipped):
    pile = tmp_path / "pile" if zipped else scans / "pile"
    known = {}
    for side in (8, 10, 4):
        save_images(ct_images(block_scan(side), PatientID=f"P{side}"), pile)
        if zipped:
            shutil.make_archive(scans / "pile", "zip", pile)
        batch = segment_all(scans, out)
        now = {row["volume_ml"]: row["mask"] for row in batch.rows}
        assert now.keys() - known.keys() == {side**3 / 8} and known.items() < now.items()
        assert zipped or batch.reused == len(known)
        known = now
    assert len(set(known.values())) == len(volumes(batch)) == 3


def test_a_changed_series_is_stale(scans, out):
    images = ct_images(block_scan())
    save_images(images[:8], scans / "a")
    assert volumes(segment_all(scans, out)) == {"a": 32}
    save_images(images[8:], scans / "a")
    assert volumes(segment_all(scans, out)) == {"a": 64}


def test_an_exam_that_is_now_damaged_loses_its_mask(scans, out):
    save_images(ct_images(block_scan()), scans / "a")
    segment_all(scans, out)
    for image in (scans / "a").iterdir():
        image.write_bytes(b"damaged")
    assert len(segment_all(scans, out).failed) == 1
    assert not list(out.glob("*.nii.gz"))


def test_a_list_of_files_and_folders(tmp_path, scans, out):
    put(scans / "a.nii")
    outside = put(tmp_path / "far" / "a.nii", block_scan(10))
    save_images(ct_images(block_scan(4)), scans / "dicom")
    (scans / "empty").mkdir()
    entries = ["a.nii", ".\\a.nii", str(outside), "dicom", "gone.nii", "empty"]
    (scans / "list.csv").write_text("\n".join(["scan", *entries]))
    batch = segment_all(scans / "list.csv", out)
    assert list(volumes(batch).items()) == [
        *{"a.nii": 64, str(outside): 125, "dicom": 8, "gone.nii": None, "empty": None}.items()
    ]
    assert [row["mask"] for row in batch.rows[:3]] == ["a.nii.gz", "far/a.nii.gz", "dicom.nii.gz"]
    assert "does not exist" in batch.failed[0]["error"]


def test_a_workbook_is_refused_with_the_remedy(scans, out):
    (scans / "list.xlsx").write_bytes(b"PK")
    with pytest.raises(InputError, match="CSV"):
        find_scans(scans / "list.xlsx", out)


def test_a_listed_folder_that_is_gone_loses_its_mask(scans, out):
    save_images(ct_images(block_scan()), scans / "p1" / "abdomen")
    (scans / "list.csv").write_text("p1\n")
    assert segment_all(scans / "list.csv", out).rows[0]["mask"] == "p1.nii.gz"
    shutil.rmtree(scans / "p1")
    assert segment_all(scans / "list.csv", out).failed and not list(out.glob("*.nii.gz"))


def test_whole_copies_get_a_row_each_and_a_split_series_gets_one(scans, out):
    copied, split = ct_images(block_scan()), ct_images(block_scan(10))
    parts = {"a": copied, "b": copied, "c": copied[:8], "d/1": split[:8], "d/2": split[8:]}
    for name, images in parts.items():
        save_images(images, scans / name)
    assert volumes(segment_all(scans, out)) == {"a": 64, "b": 64, "d": 125}
