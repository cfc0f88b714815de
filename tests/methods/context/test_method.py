import io
import tracemalloc

import numpy as np
import pytest
from numba.core import caching
from support.geometry import ORDERS, dice, stored_as

import hepar
from hepar import errors
from hepar.errors import InputError, MissingExtraError, ModelError
from hepar.methods.context.method import PACKAGED_MODEL
from hepar.methods.context.rounds import Subject
from hepar.methods.context.settings import Settings
from hepar.methods.kernels import kernel
from hepar.methods.modelfile import read_model, write_model
from hepar.volume import Volume


@pytest.fixture(scope="module")
def context():
    return hepar.Segmenter("context", threads=1)


@pytest.fixture(scope="module")
def result(context, abdomen):
    return context(abdomen[0])


def test_it_outlines_the_phantom_and_every_map_can_be_saved(result, abdomen, tmp_path):
    assert dice(result.mask, abdomen[1]) > 0.88
    assert list(result.working_maps) == ["appearance", *(f"round{n}" for n in range(1, 6)), "walk"]
    result.save_probability(tmp_path / "p.nii.gz", "round2")
    assert dice(hepar.load(tmp_path / "p.nii.gz").array > 0.5, abdomen[1]) > 0.8


def test_threads_and_the_voxel_order_change_no_voxel(result, abdomen):
    mask = hepar.segment(stored_as(abdomen[0], ORDERS[29]), "context", threads=2).mask
    np.testing.assert_array_equal(mask.on_grid(result.mask.grid), result.mask)


def test_all_48_orders_give_the_rounds_the_same_images(abdomen, result):
    def images(scan):
        subject = Subject(scan.upright(), Settings())
        return subject.overview.array, subject.image(3, result.working_maps["round2"]).array

    expected = images(abdomen[0])
    for order in ORDERS:
        np.testing.assert_equal(images(stored_as(abdomen[0], order)), expected)


@pytest.mark.parametrize("kept", [slice(40, None), slice(None, 40)])
def test_a_scan_may_end_inside_the_liver(context, abdomen, kept):
    scan, liver = (volume.cropped((slice(None), slice(None), kept)) for volume in abdomen)
    result = context(scan)
    assert dice(result.mask, liver) > 0.85 and "cut_off" in result.flags


def test_a_mirrored_scan_is_flagged_and_still_outlined(context, abdomen, result):
    flipped = context(Volume(np.flip(abdomen[0].array, 0), abdomen[0].affine))
    assert "orientation_suspect" in flipped.flags and "orientation_suspect" not in result.flags
    assert dice(np.flip(flipped.mask.array, 0), result.mask) > 0.99


@pytest.mark.parametrize("shape", [(40, 40, 30), (2, 2, 2)])
@pytest.mark.parametrize("hu", [-1000, 0, np.nan])
def test_a_blank_scan_has_no_liver(context, shape, hu):
    assert context(Volume(np.full(shape, hu), np.diag([4, 4, 4, 1]))).status == "no_liver"


def test_a_long_scan_takes_little_memory(context, abdomen):
    scan, liver = abdomen
    long = np.pad(scan.array, ((0, 0), (0, 0), (435, 0)), "constant", constant_values=-1000)
    tracemalloc.start()
    mask = context(Volume(long, scan.affine)).mask.array
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert dice(mask[..., 435:], liver) > 0.88 and peak < 500e6


def test_real_scans(context, data):
    result = context(data / "val/images/lits_041.nii.gz")
    assert dice(result.mask, hepar.load_mask(data / "val/labels/lits_041.nii.gz")) > 0.95
    assert context(data / "no_liver/images/sarcoma_43.nii.gz").status == "no_liver"


@pytest.mark.parametrize(
    ("part", "damage"),
    [
        ("1/features.npy", lambda array: array + 999),
        ("1/features.npy", lambda array: array.astype(np.int16)),
        ("0/table.npy", lambda array: array + np.int16([0, 9, 0, 0, 0])),
        ("2/votes.npy", lambda array: array[:, 1:]),
        ("2/votes.npy", lambda array: array.astype(object)),
        ("atlas.npy", lambda array: array[1:]),
    ],
)
def test_a_damaged_model_is_refused_before_a_kernel_reads_it(tmp_path, part, damage):
    file, stream = read_model(PACKAGED_MODEL, "context"), io.BytesIO()
    np.save(stream, damage(np.load(io.BytesIO(file.parts[part]))))
    write_model(
        tmp_path / "m", "context", file.settings, {}, file.parts | {part: stream.getvalue()}
    )
    with pytest.raises(ModelError, match="damaged"):
        hepar.Segmenter("context", tmp_path / "m")


def test_a_wrong_model_device_or_install_is_named(tmp_path, monkeypatch):
    write_model(tmp_path / "m", "cascade", {}, {}, {})
    with pytest.raises(ModelError, match="a model for cascade"):
        hepar.Segmenter("context", tmp_path / "m")
    with pytest.raises(InputError, match="CPU only"):
        hepar.Segmenter("context", device="cuda")
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    with pytest.raises(MissingExtraError, match=r"\[methods\]"):
        hepar.Segmenter("context")


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    def read_only(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    doubled = kernel(lambda x: 2 * x)
    assert doubled(2) == 4 and doubled.stats.cache_path is None
