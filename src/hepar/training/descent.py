"""Ways to step a network's weights down their gradients."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from hepar.training.muon import Muon

WARM_UP_STEPS = 40
_DECAY_FROM = 0.4
_RATE_DROPS_AT = (0.2, 0.6)


class Descent(Protocol):
    @property
    def optimisers(self) -> Sequence[Optimizer]:
        """Their states are all that a checkpoint needs."""

    def step(self, number: int, spent: float) -> None:
        """Take step `number`, with the share `spent` of the run behind it."""


class MuonDescent:
    """Muon on kernels and AdamW on the rest and on any "head", at a rate that ends at zero."""

    def __init__(self, network: nn.Module, rate: float) -> None:
        self._named, self._rate = dict(network.named_parameters()), rate
        kernels = {n: p for n, p in self._named.items() if p.ndim > 1 and "head" not in n}
        rest = [p for n, p in self._named.items() if n not in kernels]
        self.optimisers = (
            Muon(kernels.values(), rate, weight_decay=0.05),
            torch.optim.AdamW(rest, weight_decay=0),
        )

    def step(self, number: int, spent: float) -> None:
        nn.utils.clip_grad_norm_(self._named.values(), 2.0)
        share = min(1, (number + 1) / WARM_UP_STEPS, (1 - spent) / (1 - _DECAY_FROM))
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self._rate * share
            optimiser.step()


class AdamDescent:
    """Table 1 of the SBBS-CNN paper: Adam, at a rate that twice drops to a tenth.

    The weight decay is an L2 term in the loss, on the dense layer alone as in CifarNet.
    """

    def __init__(self, network: nn.Module, rate: float, weight_decay: float, decay: float) -> None:
        named = dict(network.named_parameters())
        dense = {n: p for n, p in named.items() if n.endswith("dense.weight")}
        groups: list[dict[str, Any]] = [
            {"params": list(dense.values()), "weight_decay": weight_decay},
            {"params": [p for n, p in named.items() if n not in dense]},
        ]
        self._rate = rate
        self.adam, self.average = torch.optim.Adam(groups), MovingAverage(named.values(), decay)
        self.optimisers = (self.adam, self.average)

    def step(self, number: int, spent: float) -> None:
        for group in self.adam.param_groups:
            group["lr"] = self._rate / 10 ** sum(spent >= at for at in _RATE_DROPS_AT)
        self.adam.step()
        self.average.step()


class MovingAverage(Optimizer):
    """Follows the weights and leaves them alone, until `adopt` puts the average in their place."""

    def __init__(self, weights: Iterable[Tensor], decay: float) -> None:
        super().__init__(weights, {"decay": decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            average = self.state[weight].setdefault("average", weight.clone())
            average.lerp_(weight, 1 - group["decay"])

    @torch.no_grad()
    def adopt(self) -> None:
        for weight, state in self.state.items():
            weight.copy_(state["average"])
