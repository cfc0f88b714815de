"""Terms that the losses of several networks share."""

from torch import Tensor


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 1)


def dice_loss(found: Tensor, liver: Tensor) -> Tensor:
    """Over the whole batch. Both count voxels."""
    return 1 - (2 * (found * liver).sum() + 100) / (found.sum() + liver.sum() + 100)
