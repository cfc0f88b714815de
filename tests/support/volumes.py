"""Random geometry, and comparisons with SimpleITK."""

import numpy as np
import SimpleITK as sitk
from hypothesis import strategies as st

from hepar.volume import LPS_TO_RAS, Volume

seeds = st.integers(0, 2**16)


def random_affine(seed, shear=0.3):
    """Oblique, anisotropic, of either handedness."""
    rng = np.random.default_rng(seed)
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.choice([-1, 1], 3)
    affine = np.eye(4)
    affine[:3, :3] = turn @ (np.eye(3) + shear * np.triu(rng.uniform(-1, 1, (3, 3)), 1))
    affine[:3, :3] *= rng.uniform(0.5, 5, 3)
    affine[:3, 3] = rng.uniform(-1500, 1500, 3)
    return affine


def random_volume(seed, dtype="i2", shear=0.3):
    array = np.random.default_rng(seed).uniform(0, 120, (5, 4, 3)).astype(dtype)
    return Volume(array, random_affine(seed, shear))


def itk_read(path):
    image = sitk.ReadImage(str(path))
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    affine[:3, 3] = image.GetOrigin()
    return Volume(sitk.GetArrayFromImage(image).T, LPS_TO_RAS @ affine)


def itk_write(volume, path, compress=False, phases=None):
    """With `phases`, the file has a fourth axis of that length."""
    lps = (LPS_TO_RAS @ volume.affine)[:3]
    image = sitk.GetImageFromArray(volume.array.T)
    image.SetSpacing(volume.spacing_mm.tolist())
    image.SetDirection((lps[:, :3] / volume.spacing_mm).ravel().tolist())
    image.SetOrigin(lps[:, 3].tolist())
    sitk.WriteImage(sitk.JoinSeries([image] * phases) if phases else image, str(path), compress)
    return path


def assert_same(found, expected):
    np.testing.assert_array_equal(found.array, expected.array)
    np.testing.assert_allclose(found.affine, expected.affine, atol=1e-6)
