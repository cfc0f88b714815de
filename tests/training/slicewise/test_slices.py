import numpy as np

from hepar.training.cache import Prepared
from hepar.training.slicewise.slices import cut_slice


def test_a_slice_keeps_its_place_its_scale_its_sides_and_its_label(tmp_path):
    z, y, x = np.indices((3, 300, 200))
    back_mm, left_mm = y - 140, 1.5 * (x - 90)
    liver = (np.hypot(back_mm, left_mm) < 40) & (z == 1)
    voxels = np.empty(liver.shape, [("hu", np.float16), ("liver", np.uint8)])
    voxels["hu"], voxels["liver"] = np.where(liver, 200, -100 * (left_mm > 0)), 255 * liver
    np.save(tmp_path / "scan.npy", voxels)
    scan = Prepared(tmp_path / "scan.npy", "", np.array([5, 1, 1.5]), np.empty((0, 3)))
    rng = np.random.default_rng(0)
    patches = [cut_slice(scan, np.array([1, 140, 90]), 96, 2.0, rng) for _ in range(60)]
    hu, share = (np.concatenate([getattr(p, name) for p in patches]) for name in ("hu", "liver"))
    assert np.allclose(hu[share > 0.9999], 200, atol=0.1) and hu[share == 0].max() <= 0
    assert np.allclose(np.argwhere(share > 0.5)[:, 1:].mean(axis=0), 47.5, atol=1)
    areas = share.sum(axis=(1, 2)) * 2.0**2 / (np.pi * 40**2)
    assert 0.9 < np.median(areas) < 1.1 and areas.std() > 0.1
    assert hu[:, :, :10].mean() > -10 and hu[:, :, -10:].mean() < -90
