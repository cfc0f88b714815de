import os
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset, dcmwrite, uid
from support.hospital import assert_same, encoded, noise, one_exam, save, zipped

import hepar
from hepar import limits
from hepar.errors import InputError


@pytest.fixture
def export(tmp_path):
    save(one_exam(noise()), tmp_path / "export/Müller/CT 1")
    return tmp_path / "export"


def structure_set(**tags):
    image = one_exam(noise(1), Modality="RTSTRUCT", SOPClassUID=uid.RTStructureSetStorage, **tags)[
        0
    ]
    del image.PixelData
    image.ROIContourSequence = [Dataset() for _ in range(3000)]
    image["ROIContourSequence"].is_undefined_length = True
    return image


@pytest.mark.parametrize("compression", [None, zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_stray_files_are_passed_over(export, compression):
    folder = export / "Müller/CT 1"
    strays = {"LOCKFILE": b"", "._IM1": b"\0\5", "notes.dcm": b"hello", "x.raw": b"\2\0\0\0" * 99}
    for name, content in strays.items():
        (folder / name).write_bytes(content)
    save(one_exam(noise(), PatientID="B"), export / "__MACOSX")
    cut = save([structure_set()], folder, "RS")[0]
    cut.write_bytes(cut.read_bytes()[:-5000])
    assert_same(hepar.load(export if compression is None else zipped(export, compression)), noise())


def test_a_long_header(tmp_path):
    save(one_exam(noise(), ICCProfile=bytes(300_000)), tmp_path)
    assert_same(hepar.load(tmp_path), noise())


def test_files_without_a_preamble(tmp_path):
    for number, image in enumerate(one_exam(noise())):
        del image.file_meta
        dcmwrite(tmp_path / str(number), image, implicit_vr=True)
    assert_same(hepar.load(tmp_path), noise())


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_links_in_a_circle_and_pipes_do_not_hang(export):
    (export / "Müller/again").symlink_to(export)
    (export / "up").symlink_to(export.parent)
    os.mkfifo(export / "pipe")
    assert len(hepar.load(export).source.files) == 6


def test_only_hepars_own_outputs_may_be_replaced(export):
    theirs, _ = save([structure_set(), structure_set(Manufacturer="hepar")], export, "RS")
    assert set(hepar.load(export).source.files) == {theirs, *export.rglob("IM*")}


def test_a_zip_writes_nothing_whatever_its_names(export, tmp_path):
    with zipfile.ZipFile(tmp_path / "odd.zip", "w") as archive:
        for file in export.rglob("IM*"):
            archive.writestr(f"../outside/{file.name}", file.read_bytes())
    before = set(tmp_path.rglob("*"))
    assert_same(hepar.load(tmp_path / "odd.zip"), noise())
    assert set(tmp_path.rglob("*")) == before and not (tmp_path.parent / "outside").exists()


def test_a_zip_that_is_cut_short(export):
    path = zipped(export)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        hepar.load(path)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_changed_byte_in_a_zip(export, compression):
    path = zipped(export, compression)
    data = bytearray(path.read_bytes())
    data[data.index(b"PK\1\2") - 30] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match="IM5 is damaged"):
        hepar.load(path)


def test_a_zip_of_one_nifti_says_what_to_do(tmp_path):
    with zipfile.ZipFile(tmp_path / "scan.zip", "w") as archive:
        archive.writestr("ct.nii.gz", b"voxels")
    with pytest.raises(InputError, match=r"ct\.nii\.gz\. Unpack it and give that file"):
        hepar.load(tmp_path / "scan.zip")


@given(place=st.integers(0, 1100), junk=st.binary(min_size=1, max_size=6))
def test_junk_in_a_header_gives_a_volume_or_a_refusal(tmp_path_factory, place, junk):
    folder = tmp_path_factory.mktemp("series")
    path = save(one_exam(noise(3)), folder)[1]
    data = path.read_bytes()
    path.write_bytes(data[:place] + junk + data[place + len(junk) :])
    try:
        assert hepar.load(folder).shape[:2] == (12, 10)
    except InputError as error:
        assert len(str(error).splitlines()) <= 2


def test_the_limits_lie_above_the_largest_scan():
    limits.check_shape("scan", (1024, 1024, 3000))
    limits.check_file_count("scan", 4 * 3000)
    limits.check_unpacked_size("scan", 4 * 3000 * (2 << 20))
    with pytest.raises(InputError, match="limit"):
        limits.check_file_count("scan", limits.MAX_FILES + 1)


def test_a_folder_of_too_many_files(export, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES", 5)
    with pytest.raises(InputError, match="limit of 5 files"):
        hepar.load(export)


def too_many_voxels(folder):
    save(one_exam(noise(), Rows=40_000, Columns=40_000), folder)
    return folder


def too_many_files(folder):
    with zipfile.ZipFile(folder / "many.zip", "w") as archive:
        for number in range(limits.MAX_FILES + 1):
            archive.writestr(str(number), b"")
    return folder / "many.zip"


def too_large_unpacked(folder):
    with zipfile.ZipFile(folder / "large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("IM0", b"")
        archive.infolist()[0].file_size = limits.MAX_UNPACKED_BYTES + 1
    return folder / "large.zip"


def deflated_zeros(folder):
    path = save([encoded(one_exam(noise())[0], uid.DeflatedExplicitVRLittleEndian)], folder)[0]
    data = path.read_bytes()
    packer = zlib.compressobj(wbits=-15)
    megabyte = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    path.write_bytes(data[: 144 + struct.unpack_from("<I", data, 140)[0]] + megabyte * 4096)
    return folder


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (too_many_voxels, "40000 × 40000 × 6 voxels; the limit"),
        (too_many_files, "limit of 100,000 files"),
        (too_large_unpacked, "the limit is 32 GiB"),
        (deflated_zeros, "has no pixels"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, make, cause):
    script = (
        "import resource, sys, hepar; resource.setrlimit(resource.RLIMIT_AS, (1 << 30,) * 2)\n"
        "try: hepar.load(sys.argv[1])\n"
        "except hepar.HeparError as error: print(error)"
    )
    run = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", script, make(tmp_path)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    assert cause in run.stdout and not run.stderr
