import gzip
import hashlib
from contextlib import suppress

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.geometry import volumes

import hepar
from hepar.errors import InputError
from hepar.outputs import write_volume

VALUES = np.arange(-60, 60).reshape(4, 5, 6)
AFFINE = np.diag([-0.8, 0.8, 2.5, 1])


def saved(path, array=VALUES, kind=nibabel.Nifti1Image):
    path.write_bytes(kind(array.astype(np.int16), AFFINE).to_bytes())
    return path


@given(volume=volumes(), name=st.sampled_from(["a.nii", "a.nii.gz", "A.NII.GZ"]))
def test_round_trip(tmp_path_factory, volume, name):
    path = tmp_path_factory.mktemp("nifti") / name
    write_volume(volume, path)
    for array, affine in ((hepar.load(path), hepar.load(path).affine), by_nibabel(path)):
        assert np.array_equal(array, volume.array)
        assert np.allclose(affine, volume.affine, atol=1e-4)


def by_nibabel(path):
    image = nibabel.load(path)
    return image.get_fdata(), image.affine


@pytest.mark.parametrize("stored", ["u1", "<i2", ">i2", "<u2", "<i4", ">f4", "<f8"])
@pytest.mark.parametrize(("slope", "intercept"), [(1, 0), (4, -160), (0.5, -1024), (1000, 0)])
def test_applies_the_scaling(tmp_path, stored, slope, intercept):
    header = nibabel.Nifti1Header(endianness=">" if stored[0] == ">" else "<")
    header.set_data_shape(VALUES.shape)
    header.set_data_dtype(stored)
    header.set_slope_inter(slope, intercept)
    with (tmp_path / "a.nii").open("wb") as stream:
        header.write_to(stream)
        stream.write((VALUES + 60).astype(stored).tobytes("F"))
    assert np.array_equal(hepar.load(tmp_path / "a.nii"), (VALUES + 60) * slope + intercept)


@pytest.mark.parametrize(("sform_code", "expected"), [(2, 3.0), (0, 2.0)])
def test_the_sform_comes_before_the_qform(tmp_path, sform_code, expected):
    image = nibabel.Nifti1Image(VALUES.astype(np.int16), None)
    image.set_qform(np.diag([2, 2, 2, 1]), 1)
    image.set_sform(np.diag([3, 3, 3, 1]), sform_code)
    nibabel.save(image, tmp_path / "a.nii")
    assert np.allclose(hepar.load(tmp_path / "a.nii").spacing_mm, expected)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_a_mask_keeps_both_forms_and_no_scaling_or_text(tmp_path, kind):
    image = kind(VALUES[..., None] * 0.37, None, dtype=np.int16)
    image.set_qform(AFFINE, 1)
    image.set_sform(AFFINE + np.outer([0, 0.3, 0, 0], [0, 0, 1, 0]), 2)
    image.header["descrip"] = b"a name"
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"a name"))
    nibabel.save(image, tmp_path / "scan.nii.gz")
    write_volume(hepar.load(tmp_path / "scan.nii.gz").blank(np.uint8), tmp_path / "mask.nii")
    mask = nibabel.load(tmp_path / "mask.nii")
    assert (type(mask), mask.shape, mask.get_data_dtype()) == (kind, image.shape, np.uint8)
    assert (mask.dataobj.slope, mask.dataobj.inter) == (1, 0)
    for form in ("get_qform", "get_sform"):
        (found, code), (wanted, wanted_code) = (getattr(i, form)(True) for i in (mask, image))
        assert code == wanted_code
        assert np.array_equal(found, wanted)
    assert b"a name" not in (tmp_path / "mask.nii").read_bytes()


@pytest.mark.parametrize(("unit", "step"), [("meter", 0.002), ("micron", 2000), ("meter", 2)])
def test_units_become_millimetres(tmp_path, unit, step):
    image = nibabel.Nifti1Image(VALUES.astype(np.int16), np.diag([step, step, step, 1]))
    image.header.set_xyzt_units(unit)
    nibabel.save(image, tmp_path / "a.nii")
    assert np.allclose(hepar.load(tmp_path / "a.nii").spacing_mm, 2)


def test_the_content_tells_whether_it_is_gzipped(tmp_path):
    plain = saved(tmp_path / "plain.nii.gz")
    content = plain.read_bytes()
    (tmp_path / "packed.nii").write_bytes(
        gzip.compress(content[:400]) + gzip.compress(content[400:])
    )
    assert np.array_equal(hepar.load(plain), VALUES)
    assert np.array_equal(hepar.load(tmp_path / "packed.nii"), VALUES)


def test_reads_the_named_file_and_not_its_neighbour(tmp_path):
    saved(tmp_path / "x.nii", VALUES * 0)
    assert np.array_equal(hepar.load(saved(tmp_path / "x.nii.gz")), VALUES)


def test_refuses_true_4d(tmp_path):
    with pytest.raises(InputError, match="4D"):
        hepar.load(saved(tmp_path / "a.nii", np.zeros((4, 4, 4, 2))))


def test_refuses_a_huge_header_before_reading(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((30000, 30000, 30000))
    with (tmp_path / "a.nii").open("wb") as stream:
        header.write_to(stream)
    with pytest.raises(InputError, match="the limit is"):
        hepar.load(tmp_path / "a.nii")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kept", [0, 0.1, 0.7, 0.99])
def test_refuses_a_file_cut_short(tmp_path, pack, kept):
    content = pack(saved(tmp_path / "a.nii").read_bytes())
    (tmp_path / "a.nii").write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match=r"cut short|no NIfTI header"):
        hepar.load(tmp_path / "a.nii")


def test_refuses_a_wrong_checksum(tmp_path):
    content = bytearray(gzip.compress(saved(tmp_path / "a.nii").read_bytes(), 0))
    content[-20] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        hepar.load(tmp_path / "a.nii.gz")


@given(st.dictionaries(st.integers(0, 351), st.integers(0, 255), min_size=1, max_size=30))
def test_a_damaged_header_is_read_or_refused(tmp_path_factory, damage):
    path = saved(tmp_path_factory.mktemp("nifti") / "a.nii")
    content = bytearray(path.read_bytes())
    for at, value in damage.items():
        content[at] = value
    path.write_bytes(content)
    with suppress(InputError):
        assert np.isfinite(hepar.load(path).affine).all()


def test_a_real_file(formats):
    volume = hepar.load(formats / "nifti_abdomen_3mm" / "example_ct_sm.nii.gz")
    assert hashlib.sha256(volume.array.T.tobytes()).hexdigest()[:16] == "d46fabdda64cab23"
    assert np.allclose(volume.affine[:3, 3], [-177.9563, 11.319, 94.3018], atol=1e-3)
