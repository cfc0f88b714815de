"""What holds for NRRD and MetaImage alike."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.volumes import assert_same, itk_read, itk_write, random_volume, seeds

from hepar.errors import InputError
from hepar.io import load
from hepar.outputs import write_volume
from hepar.volume import Volume

ATTACHED, DETACHED = [".nrrd", ".mha"], [".nhdr", ".mhd"]
dtypes = st.sampled_from(["u1", "i1", "i2", ">i2", "u2", "i4", "u4", "i8", "f4"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("volumes")


@pytest.mark.parametrize("ending", ATTACHED)
@given(seeds, dtypes)
def test_a_sheared_volume_comes_back_here_and_in_simpleitk(folder, ending, seed, dtype):
    volume, path = random_volume(seed, dtype), folder / f"written{ending}"
    write_volume(volume, path)
    assert_same(load(path), volume)
    assert_same(itk_read(path), volume)


@pytest.mark.parametrize("ending", ATTACHED + DETACHED)
@given(seeds, st.sampled_from(["u1", "i2", "i8", "f4"]), st.booleans(), st.sampled_from([None, 1]))
def test_reads_what_simpleitk_writes(folder, ending, seed, dtype, compress, phases):
    volume = random_volume(seed, dtype, shear=0)
    found = load(itk_write(volume, folder / f"itk{ending}", compress, phases))
    assert_same(found, volume)
    assert len(found.source.files) == (ending in DETACHED)


@pytest.mark.parametrize("ending", ATTACHED)
@pytest.mark.parametrize("high", [1, 2000])
def test_a_volume_larger_than_the_buffers(tmp_path, ending, high):
    array = np.random.default_rng(0).integers(0, high, (256, 256, 70), np.int16)
    write_volume(Volume(array, np.eye(4)), tmp_path / f"large{ending}")
    assert np.array_equal(load(tmp_path / f"large{ending}").array, array)


@pytest.mark.parametrize("name", ["ct5n.nrrd", "ct5n.mha"])
def test_real_files(formats, name):
    path = formats / "derived_codecs" / name
    assert_same(load(path), itk_read(path))


@pytest.mark.parametrize("ending", ATTACHED + DETACHED)
def test_true_4d_is_refused(tmp_path, ending):
    with pytest.raises(InputError, match="is 4D"):
        load(itk_write(random_volume(0, shear=0), tmp_path / f"a{ending}", phases=2))


@pytest.mark.parametrize("ending", ATTACHED + DETACHED)
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("lost", [1, 40])
def test_a_file_cut_short_is_refused(tmp_path, ending, compress, lost):
    path = itk_write(random_volume(0, shear=0), tmp_path / f"a{ending}", compress)
    file = (load(path).source.files or [path])[0]
    file.write_bytes(file.read_bytes()[:-lost])
    with pytest.raises(InputError, match="cut short"):
        load(path)


@pytest.mark.parametrize("ending", ATTACHED)
def test_limits_are_checked_from_the_header(tmp_path, ending):
    path = itk_write(random_volume(0, shear=0), tmp_path / f"a{ending}", True)
    path.write_bytes(path.read_bytes().replace(b"5 4 3", b"9000 9000 9000"))
    with pytest.raises(InputError, match="the limit is"):
        load(path)


@pytest.mark.parametrize("ending", DETACHED)
def test_data_files_have_any_name_but_stay_in_the_folder(tmp_path, ending):
    volume, inner = random_volume(0, shear=0), tmp_path / "inner"
    inner.mkdir()
    path = itk_write(volume, inner / f"a{ending}")
    header = path.read_bytes()
    raw = (inner / "a.raw").rename(inner / "肝 50% b.raw")
    with pytest.raises(InputError, match=r"a\.raw', which is missing"):
        load(path)
    path.write_bytes(header.replace(b"a.raw", raw.name.encode()).replace(b"\n", b"\r\n"))
    assert_same(load(path), volume)
    raw.rename(tmp_path / "a.raw")
    path.write_bytes(header.replace(b"a.raw", b"../a.raw"))
    with pytest.raises(InputError, match="outside its own folder"):
        load(path)


@pytest.mark.parametrize("ending", DETACHED)
@pytest.mark.parametrize("names", [b"s%02d.raw 3 1 -1", b"LIST\ns03.raw\ns02.raw\ns01.raw"])
def test_a_file_for_each_slice(tmp_path, ending, names):
    volume = random_volume(0, shear=0)
    path = itk_write(volume, tmp_path / f"a{ending}")
    path.write_bytes(path.read_bytes().replace(b"a.raw", names))
    for k in range(3):
        (tmp_path / f"s0{3 - k}.raw").write_bytes(volume.array[:, :, k].tobytes("F"))
    assert_same(load(path), volume)
    assert len(load(path).source.files) == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ending", ATTACHED)
@given(st.integers(0, 500), st.integers(0, 30), st.binary(max_size=6))
def test_any_damage_gives_a_volume_or_a_short_refusal(folder, ending, at, lost, added):
    path = folder / f"damaged{ending}"
    write_volume(random_volume(0), path)
    whole = path.read_bytes()
    path.write_bytes(whole[:at] + added + whole[at + lost :])
    try:
        assert load(path).array.size <= 60
    except InputError as error:
        assert "\n" not in str(error)
