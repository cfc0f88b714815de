import numpy as np
import pytest
import torch
from scipy import ndimage
from torch.nn import functional

from hepar.methods.cascade.settings import Settings
from hepar.methods.runtime import Network
from hepar.training.augment import acquisition, anatomy, complications, contrast
from hepar.training.cache import Prepared, informative_surface
from hepar.training.cascade import samples, tasks
from hepar.training.cascade.blocks import use_blocks
from hepar.training.cascade.networks import FineNetwork
from hepar.training.cascade.recipe import Recipe
from hepar.training.cascade.unet import UNet, fold, unfold
from hepar.training.export import to_onnx
from hepar.training.muon import orthogonalised
from hepar.training.patches import Patch, any_pose, cut_patch, upsampled


def test_unfold_undoes_fold():
    field = torch.rand(2, 4, 6, 8)
    assert torch.equal(fold(field)[:, 5], field[:, 1::2, ::2, 1::2])
    assert torch.equal(unfold(fold(field)), field)


def test_upsampled_is_trilinear():
    field = torch.rand(3, 4, 5)
    expected = functional.interpolate(field[None, None], (7, 9, 12), mode="trilinear")[0, 0]
    assert torch.allclose(upsampled(field, (7, 9, 12)), expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(16, 200), (200, 16)])
def test_orthogonalised_keeps_the_singular_vectors(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalised(matrix) @ right.T
    assert torch.allclose(core, core.diag().diag(), atol=1e-4)
    assert core.diag().min() > 0.6 and core.diag().max() < 1.25


def test_the_boundary_class_is_the_livers_outer_voxel(abdomen):
    liver = abdomen[1].array > 0
    background, interior, boundary = tasks.class_shares(torch.tensor(liver).float(), 3)
    assert np.array_equal(interior, ndimage.binary_erosion(liver, border_value=1))
    assert np.array_equal(interior + boundary, liver) and np.array_equal(background, ~liver)


def test_patches_prefer_the_busy_part_of_the_surface():
    liver = np.zeros((20, 20, 40), bool)
    liver[:10] = True
    hu = np.where(liver, 100.0, 0)
    hu[:, :, 20:] = np.random.default_rng(0).uniform(-160, 240, (20, 20, 20))
    points = informative_surface(hu, liver, (-160, 240))
    assert np.all(points[:, 0] == 9) and np.mean(points[:, 2] >= 20) > 0.7


def ramp(folder, axis, mm):
    """A scan whose values and labels count the voxels along `axis`."""
    voxels = np.zeros((60, 60, 60), [("hu", "f2"), ("liver", "u1")])
    voxels["hu"] = voxels["liver"] = np.indices(voxels.shape)[axis]
    np.save(folder / "scan.npy", voxels)
    return Prepared(folder / "scan.npy", "", np.full(3, mm), np.full((1, 3), 30))


def ramp_patch(folder, axis, pose, mm, rng, pulls=0):
    scan, cpu = ramp(folder, axis, mm), torch.device("cpu")
    return cut_patch(scan, np.full(3, 30), pose, (16,) * 3, scan.spacing_mm, rng, cpu, pulls)


@pytest.mark.parametrize("seed", range(6))
def test_a_pull_drags_by_centimetres_and_folds_nothing(tmp_path, seed):
    def positions_mm(pulls):
        patches = (
            ramp_patch(tmp_path, axis, np.eye(3), 9, np.random.default_rng(seed), pulls)
            for axis in range(3)
        )
        return 9 * np.stack([patch.hu.numpy() for patch in patches], axis=-1)

    pulled = positions_mm(1)
    assert 5 < np.linalg.norm(pulled - positions_mm(0), axis=-1).max() < 70
    assert np.linalg.det(np.stack(np.gradient(pulled, axis=(0, 1, 2)), axis=-1)).min() > 0


@pytest.mark.parametrize("seed", range(4))
def test_varied_tissues_move_apart_and_air_stays(seed):
    hu = torch.tensor([-160.0, -90, 50, 120]).repeat_interleave(16).repeat(8, 8, 1)
    patch = Patch(hu.clone(), torch.zeros_like(hu), torch.ones(1), np.ones(3))
    contrast.vary_tissues(patch, (-160, 240), np.random.default_rng(seed))
    air, *tissues = (patch.hu - hu)[4, 4, 8::16].tolist()
    assert abs(air) < 0.01 and 1 < np.ptp(tissues) < 70


@pytest.mark.parametrize("seed", range(6))
def test_a_patch_is_turned_by_its_pose_and_keeps_its_label(tmp_path, seed):
    rng = np.random.default_rng(seed)
    pose = any_pose(rng)
    patch = ramp_patch(tmp_path, seed % 3, pose, 1, rng)
    slope = np.mean(np.gradient(patch.hu.numpy()), axis=(1, 2, 3))
    assert slope @ pose[seed % 3] / np.linalg.norm(slope) > 0.95
    assert torch.allclose(patch.hu, patch.liver * 255, atol=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_a_swapped_patch_comes_with_its_pose(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(samples, "augment", lambda *_: None)
    task = samples.CoarseSamples(Settings(), Recipe(swap_share=1), torch.device("cpu"))
    task.use([ramp(tmp_path, seed % 3, 20)])
    hu, liver, _, pose = (part.numpy() for part in task.sample(np.random.default_rng(seed)))
    slope = np.mean(np.gradient(hu), axis=(1, 2, 3))
    assert hu.shape == Settings().coarse_patch and abs(pose[0, 0]) < 0.5
    assert slope @ pose[seed % 3] / np.linalg.norm(slope) > 0.95
    assert np.allclose(hu, liver * 255, atol=1e-3)


def whole_patch(abdomen):
    scan, mask = (volume.upright().array.astype(np.float32) for volume in abdomen)
    spacing_mm = np.array([4.0, 3, 3])
    return scan, mask, Patch(torch.tensor(scan), torch.tensor(mask), torch.ones(1), spacing_mm)


def test_fluid_that_lifts_the_liver_leaves_its_label(abdomen):
    scan, mask, patch = whole_patch(abdomen)
    anatomy.add_ascites(patch, np.random.default_rng(1), lifts=True)
    gone, kept = (mask > 0) & (patch.liver.numpy() == 0), patch.liver.numpy() == 1
    assert 100 < gone.sum() < mask.sum() and -5 < patch.hu[gone].mean() < 30
    assert kept.any() and np.array_equal(patch.hu[kept], scan[kept])


@pytest.mark.parametrize(("lung_voxels", "hu"), [(0, 100), (1, -40), (2, -160), (5, -160)])
def test_a_thick_slice_is_averaged_with_lung_before_it_is_clipped(lung_voxels, hu):
    liver = torch.ones(30, 4, 4)
    liver[13 - lung_voxels :] = 0  # The slice at 10 spans the voxels 8 to 12.
    patch = Patch(260 * liver - 160, liver.clone(), torch.ones(1), np.full(3, 2.0))
    acquisition.thicken_slices(patch, (-160, 240), thickness_mm=10, phase=0)
    assert patch.hu[10].numpy() == pytest.approx(hu, abs=0.01)
    assert torch.equal(patch.liver, liver)


def test_a_dark_speck_in_fat_is_not_taken_for_lung():
    hu = torch.full((20, 9, 9), -100.0)
    hu[10, 4, 4] = -160
    patch = Patch(hu, torch.zeros_like(hu), torch.ones(1), np.full(3, 2.0))
    acquisition.thicken_slices(patch, (-160, 240), 10, 0)
    assert patch.hu.min().item() == pytest.approx(-112)


@pytest.mark.parametrize("seed", range(4))
def test_a_resected_lobe_leaves_the_label_and_the_rest_stays(abdomen, seed):
    scan, mask, patch = whole_patch(abdomen)
    anatomy.resect(patch, np.random.default_rng(seed), lobe=True)
    gone, same = (mask > 0) & (patch.liver.numpy() == 0), patch.liver.numpy() == mask
    assert 100 < gone.sum() < mask.sum() and patch.hu[gone].median() < scan[gone].mean()
    assert np.array_equal(patch.hu[same], scan[same])


@pytest.mark.parametrize("seed", range(4))
def test_a_filled_lung_leaves_no_dark_line_and_the_liver_as_it_was(seed):
    hu = torch.full((32, 32, 32), -160.0)
    hu[:16], hu[16] = 100, -70
    liver = (hu == 100).float()
    patch = Patch(hu.clone(), liver.clone(), torch.ones(1), np.full(3, 1.5))
    complications.fill_lung(patch, np.random.default_rng(seed))
    assert patch.hu[16].median() > -20 and patch.hu[17:].median() > -20
    assert torch.equal(patch.hu[:15], hu[:15]) and torch.equal(patch.liver, liver)


def test_a_collapsed_lung_is_mostly_bright_and_stays_inside_the_body():
    hu = torch.full((48, 48, 64), -160.0)
    hu[:24, :, :32], hu[:, :, 32:52] = 100, 50
    liver, levels = (hu == 100).float(), []
    for seed in range(12):
        patch = Patch(hu.clone(), liver.clone(), torch.ones(1), np.full(3, 1.5))
        complications.fill_lung(patch, np.random.default_rng(seed), collapsed=True)
        assert torch.all(patch.hu[:, :, 52:] == -160)
        assert torch.equal(patch.hu[:20], hu[:20]) and torch.equal(patch.liver, liver)
        levels.append(float(patch.hu[24:, :, :32].median()))
    assert 60 < np.median(levels) < 120


@pytest.mark.parametrize("seed", range(4))
def test_a_pocket_keeps_a_rim_of_liver(seed):
    mask = np.linalg.norm(np.indices((64, 64, 64)) - 31.5, axis=0) < 28
    liver = torch.tensor(mask).float()
    patch = Patch(torch.full_like(liver, 100), liver, torch.ones(1), np.full(3, 1.5))
    complications.add_pocket(patch, np.random.default_rng(seed))
    dark = patch.hu.numpy() < 40
    assert dark.any() and ndimage.binary_erosion(mask)[dark].all()
    assert np.array_equal(patch.liver, mask)


@pytest.mark.parametrize("seed", range(4))
def test_a_mass_lies_in_the_body_and_is_not_liver(seed):
    hu = torch.full((48, 64, 64), -160.0)
    hu[:, 12:52, 12:52] = -90
    patch = Patch(hu.clone(), torch.zeros_like(hu), torch.ones(1), np.full(3, 5.0))
    anatomy.add_mass(patch, np.random.default_rng(seed))
    changed = patch.hu != hu
    assert changed.sum() > 200 and patch.hu[changed].median() > -30
    assert torch.all(hu[changed] == -90) and not patch.liver.any()


def test_streaks_cross_a_few_slices_and_leave_the_air(abdomen):
    scan, _, patch = whole_patch(abdomen)
    complications.add_streaks(patch, np.random.default_rng(0))
    changed = patch.hu.numpy() != scan
    assert 1 <= changed.any(axis=(1, 2)).sum() <= 13 and not changed[scan < -160].any()


@pytest.mark.parametrize(
    "change", [anatomy.add_tumours, contrast.shift_liver, complications.riddle, anatomy.add_ascites]
)
def test_a_change_stays_on_its_side_of_the_surface(abdomen, change):
    scan, mask, patch = whole_patch(abdomen)
    change(patch, np.random.default_rng(1))
    side = mask[patch.hu.numpy() != scan]
    assert side.size > 100 and np.all(side == (change is not anatomy.add_ascites))
    assert np.array_equal(patch.liver, mask)


@pytest.mark.parametrize("width", [5, 32, 40])
def test_blocks_compute_what_the_plain_layers_do(width):
    torch.manual_seed(0)
    unet, channels = UNet(3, (width, 8, 8, 8), 3), torch.randn(2, 3, 16, 32, 48)
    unet(channels)  # Moves the norms' statistics off their defaults.
    expected = unet.eval()(channels)[0]
    use_blocks(unet)
    assert torch.allclose(unet(channels)[0], expected, atol=1e-5)


def test_the_exported_network_matches_at_another_size():
    torch.manual_seed(0)
    network = FineNetwork((8, 8, 8, 8), 3, use_context=True).eval()
    use_blocks(network.unet)

    def inputs(*shape):
        hu = torch.rand(1, *shape) * 400 - 160
        return {"hu": hu, "liver_hu": torch.tensor([90.0]), "context": torch.rand(1, *shape)}

    exported = Network(to_onnx(network, [inputs(32, 32, 32)], ["probability"]), 1, "cpu")
    given = inputs(16, 48, 32)
    (found,) = exported(**{name: value.numpy() for name, value in given.items()})
    logits = network.raw(**given).detach()
    assert np.allclose(found, unfold(1 - logits.softmax(1)[:, 0]), atol=5e-3)
