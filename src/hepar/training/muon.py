"""Muon for convolutions: momentum whose singular values are evened out before each step."""

from collections import defaultdict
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
        (group,) = self.param_groups
        by_shape = defaultdict(list)  # On a GPU, a stack costs no more than one matrix.
        for kernel in group["params"]:
            by_shape[kernel.shape].append(kernel)
        for kernels in by_shape.values():
            updates = orthogonalised(torch.stack([self._ahead(k) for k in kernels]).flatten(2))
            size = 0.2 * max(updates.shape[1:]) ** 0.5  # Steps as large as AdamW's at this rate.
            for kernel, update in zip(kernels, updates, strict=True):
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(update.reshape(kernel.shape), alpha=group["lr"] * size)

    def _ahead(self, kernel: Any) -> Tensor:
        """Nesterov's direction, after the momentum has taken in the gradient."""
        state = self.state[kernel]
        if not state:
            state["momentum"] = torch.zeros_like(kernel)
        return kernel.grad.lerp(state["momentum"].lerp_(kernel.grad, 0.1), 0.9)


def orthogonalised(matrices: Tensor) -> Tensor:
    """A stack of matrices with their singular values moved near 1, by five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    # Every step multiplies from the left, so the steps can run on the small Gram matrix alone.
    gram = matrices.bmm(matrices.mT).double()
    total = torch.eye(gram.shape[1], dtype=gram.dtype, device=gram.device).expand_as(gram)
    constant = 3.4445 * total
    for _ in range(5):
        factor = constant.add(gram, alpha=-4.775).baddbmm_(gram, gram, alpha=2.0315)
        total, gram = factor.bmm(total), factor.bmm(gram).bmm(factor)
    return total.to(matrices.dtype).bmm(matrices)
