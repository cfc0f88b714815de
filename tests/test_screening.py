import numpy as np
import pytest

from hepar.errors import InputError
from hepar.screening import check_scan
from hepar.volume import Volume


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda hu: (hu.clip(-200, 200) + 200) / 400, "rescaled"),
        (lambda hu: (hu - hu.mean()) / hu.std(), "rescaled"),
        (lambda hu: ((hu.clip(-160, 240) + 160) * 0.6375).astype(np.uint8), "0–255"),
        (lambda hu: hu + 1024, "offset by 1024"),
        (lambda hu: np.where(hu < -1010, -2000, hu + 1024), "offset by 1024"),
        (lambda hu: hu - 1024, "offset by 1024"),
        (lambda hu: hu[:, :, :1], "single slice"),
    ],
)
def test_refuses_by_name(abdomen, change, cause):
    with pytest.raises(InputError, match=cause):
        check_scan(Volume(change(abdomen[0].array), abdomen[0].affine))


@pytest.mark.parametrize(("scale", "cause"), [(1000, "the limit is"), (0.001, "too small")])
def test_refuses_an_impossible_voxel_size(abdomen, scale, cause):
    with pytest.raises(InputError, match=cause):
        check_scan(Volume(abdomen[0].array, abdomen[0].affine * [scale, scale, scale, 1]))
