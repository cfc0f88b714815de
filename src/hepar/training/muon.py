"""Muon for convolutions: momentum whose singular values are evened out before each step."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Treats each kernel as a matrix with a row per filter; PyTorch's own takes matrices only."""

    def __init__(self, kernels: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 0.1)
                update = orthogonalised(kernel.grad.lerp(momentum, 0.9).flatten(1))
                size = 0.2 * max(update.shape) ** 0.5  # Steps as large as AdamW's at the same rate.
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(update.reshape(kernel.shape), alpha=group["lr"] * size)


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values moved near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    # Every step multiplies from the left, so the steps can run on the small Gram matrix alone.
    gram = (matrix @ matrix.T).double()
    total = identity = torch.eye(len(gram), dtype=gram.dtype, device=gram.device)
    for _ in range(5):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * gram @ gram
        total, gram = factor @ total, factor @ gram @ factor
    return total.to(matrix.dtype) @ matrix
