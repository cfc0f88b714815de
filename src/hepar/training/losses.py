"""Terms that the losses of several networks share."""

from torch import Tensor


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 1)


def dice_loss(found: Tensor, liver: Tensor, voxels: Tensor | float = 1) -> Tensor:
    """Over the whole batch, in which each element stands for `voxels`."""
    return 1 - (2 * (found * liver * voxels).sum() + 100) / (((found + liver) * voxels).sum() + 100)
