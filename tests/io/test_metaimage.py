import numpy as np
import pytest
from support.volumes import assert_same, itk_read

from hepar.errors import InputError
from hepar.io import load

ARRAY = (np.arange(24, dtype=np.int16) * 50 - 1000).reshape(4, 3, 2, order="F")
RAW = ARRAY.astype("<i2").tobytes("F")


def mhd(folder, lines, data=RAW):
    (folder / "a.raw").write_bytes(data)
    (folder / "a.mhd").write_text(
        f"ObjectType = Image\nNDims = 3\nDimSize = 4 3 2\nElementType = MET_SHORT\n{lines}\n"
        "ElementDataFile = a.raw\n"
    )
    return folder / "a.mhd"


@pytest.mark.parametrize(
    ("lines", "data"),
    [
        ("ElementByteOrderMSB = True", ARRAY.astype(">i2").tobytes("F")),
        ("HeaderSize = 5", b"12345" + RAW),
        ("HeaderSize = -1", b"anything" + RAW),
        ("BinaryData = False", " ".join(map(str, ARRAY.ravel("F"))).encode() + b"\n"),
        ("Position = 4 5 6\nOrientation = 0 1 0 -1 0 0 0 0 1", RAW),
        ("AnatomicalOrientation = LPI", RAW),
    ],
    ids=lambda value: "data" if isinstance(value, bytes) else value.split()[0],
)
def test_agrees_with_simpleitk(tmp_path, lines, data):
    path = mhd(tmp_path, f"ElementSpacing = 1 2 3\n{lines}", data)
    assert np.array_equal(load(path).array, ARRAY)
    assert_same(load(path), itk_read(path))


def test_element_size_and_units(tmp_path):
    volume = load(mhd(tmp_path, "ElementSize = 1 2 3\nDistanceUnits = cm"))
    assert np.allclose(volume.spacing_mm, [10, 20, 30])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("", "voxel size"),
        ("ElementSpacing = 1", "damaged"),
        ("ElementSpacing = 1 1 0", "no size"),
        ("ElementSpacing = 1 1 1\nElementNumberOfChannels = 3", "several values"),
    ],
)
def test_refusals_name_the_cause(tmp_path, lines, cause):
    with pytest.raises(InputError, match=cause):
        load(mhd(tmp_path, lines))
