import bz2
import gzip

import numpy as np
import pytest
from support.volumes import assert_same, itk_read

from hepar.errors import InputError
from hepar.io import load

ARRAY = (np.arange(24, dtype=np.int16) * 50 - 1000).reshape(4, 3, 2, order="F")
RAW = ARRAY.astype("<i2").tobytes("F")
FIELDS = {
    "type": "short",
    "dimension": 3,
    "space": "LPS",
    "sizes": "4 3 2",
    "space directions": "(1,0,0) (0,2,0) (0,0.5,3)",
    "space origin": "(10,20,30)",
    "endian": "little",
    "encoding": "raw",
}
AFFINE = np.array([[-1, 0, 0, -10], [0, -2, -0.5, -20], [0, 0, 3, 30], [0, 0, 0, 1]])


@pytest.fixture
def nrrd(tmp_path):
    def make(data=RAW, **changes):
        fields = FIELDS | {name.replace("_", " "): value for name, value in changes.items()}
        lines = "".join(f"{name}: {value}\n" for name, value in fields.items() if value)
        path = tmp_path / "a.nrrd"
        path.write_bytes(f"NRRD0005\n# Größe: 3\nsizes:=a note\n{lines}\n".encode() + data)
        return path

    return make


@pytest.mark.parametrize(
    ("data", "changes"),
    [
        (ARRAY.astype(">i2").tobytes("F"), {"endian": "big"}),
        (ARRAY.astype(">f8").tobytes("F"), {"endian": "BIG", "type": "double"}),
        (gzip.compress(b"12345" + RAW), {"encoding": "gz", "byte_skip": 5}),
        (bz2.compress(RAW), {"encoding": "bzip2"}),
        (RAW.hex("\n", 8).encode(), {"encoding": "hex"}),
        (" \n".join(map(str, ARRAY.ravel("F"))).encode(), {"encoding": "ASCII", "endian": None}),
        (b"one\ntwo\n123" + RAW, {"line_skip": 2, "byteskip": 3}),
        (b"anything" + RAW, {"byte_skip": -1}),
        (RAW, {"sizes": "1 4 3 2", "space_directions": f"none {FIELDS['space directions']}"}),
        (RAW, {"sizes": "4 3 2 1", "space_directions": f"{FIELDS['space directions']} none"}),
    ],
    ids=lambda value: "data" if isinstance(value, bytes) else str(value),
)
def test_ways_to_store_one_volume(nrrd, data, changes):
    volume = load(nrrd(data, **changes))
    assert np.array_equal(volume.array, ARRAY)
    assert np.array_equal(volume.affine, AFFINE)


@pytest.mark.parametrize(
    "space", ["RAS", "LAS", "right-anterior-superior", "left-anterior-superior", "scanner-xyz"]
)
def test_spaces_agree_with_simpleitk(nrrd, space):
    assert_same(load(nrrd(space=space)), itk_read(nrrd(space=space)))


def test_an_unusual_space_and_unit(nrrd):
    volume = load(nrrd(space="inferior-right-posterior", space_units='"cm" "cm" "cm"'))
    assert np.allclose(volume.affine[:3, 3], [200, -300, -100])


def test_spacings_without_a_space(nrrd):
    path = nrrd(space=None, space_directions=None, space_origin=None, spacings="1 2 3")
    assert_same(load(path), itk_read(path))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"space_directions": None}, "voxel size"),
        ({"space_directions": None, "spacings": "1 1 nan"}, "voxel size"),
        ({"space_directions": "(1,0,0) (0,1,0) none"}, "voxel size"),
        ({"space_directions": "(1,0,0) (0,1,0) (0,0,0)"}, "no size"),
        ({"sizes": "4 6", "space_directions": "(1,0,0) (0,1,0)"}, "single slice"),
        ({"sizes": "4 -3 2"}, "size"),
        ({"space": "left-right-superior"}, "unknown space"),
        ({"type": "block"}, "unknown type"),
        ({"encoding": "zrl"}, "unknown encoding"),
        ({"encoding": "bzip2"}, "Invalid data"),
        ({"endian": None}, "lacks the field 'endian'"),
    ],
)
def test_refusals_name_the_cause(nrrd, changes, cause):
    with pytest.raises(InputError, match=cause):
        load(nrrd(**changes))
