"""The one training loop: seeded, time-boxed and resumable."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from hepar.errors import InputError
from hepar.io.atomic import atomic_write
from hepar.training.descent import WARM_UP_STEPS, Descent

_FREEZE_NORMS_FROM = 0.85
_SAVE_EVERY_S = 60


class Task(Protocol):
    """A network, with the way to draw a batch for it and to score it."""

    @property
    def network(self) -> nn.Module: ...

    def batch(self, rng: np.random.Generator) -> tuple[Tensor, ...]: ...

    def loss(self, *batch: Tensor) -> Tensor: ...


@dataclass
class State:
    step: int = 0
    seconds: float = 0.0
    loss: float = 0.0
    """A running mean."""


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever comes first, and the learning rate's schedule ends there too."""

    steps: int
    seconds: float = float("inf")


class Trainer:
    """Trains `task`, and takes up where `checkpoint` left off if that file exists."""

    def __init__(
        self, task: Task, descent: Descent, budget: Budget, checkpoint: Path, seed: int
    ) -> None:
        self.task, self.descent, self.budget = task, descent, budget
        self.checkpoint, self.seed = checkpoint, seed
        self.state = State()
        if checkpoint.exists():
            self._load()

    @property
    def spent(self) -> float:
        """The share of the budget that is used."""
        state, budget = self.state, self.budget
        return min(1.0, max(state.step / budget.steps, state.seconds / budget.seconds))

    def run(self, report: Callable[[float, State], None]) -> None:
        """Train until the budget is spent, calling `report` with its share after each step."""
        saved = self.state.seconds
        while (spent := self.spent) < 1:
            started = time.perf_counter()
            loss = self._step(spent)
            self.state.step += 1
            self.state.seconds += time.perf_counter() - started
            self.state.loss += (loss - self.state.loss) / min(self.state.step, 100)
            if self.state.seconds - saved > _SAVE_EVERY_S or self.spent == 1:
                self._save()
                saved = self.state.seconds
            report(self.spent, self.state)

    def _step(self, spent: float) -> float:
        network = self.task.network
        # The last steps adapt the weights to the fixed statistics that inference will use.
        network.train(spent < _FREEZE_NORMS_FROM or self.state.step < WARM_UP_STEPS)
        batch = self.task.batch(np.random.default_rng([self.seed, self.state.step]))
        device = batch[0].device
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            loss = self.task.loss(*batch)
        if not loss.isfinite():
            raise InputError("Training diverged. Start again with a lower --set rate=VALUE.")
        network.zero_grad()
        loss.backward()
        self.descent.step(self.state.step, spent)
        return loss.item()

    def _save(self) -> None:
        """Save as plain arrays, so that loading needs no pickle."""
        tensors = {f"weight/{k}": v for k, v in self.task.network.state_dict().items()}
        for n, optimiser in enumerate(self.descent.optimisers):
            for index, values in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser{n}/{index}/{k}": v for k, v in values.items()}
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        with atomic_write(self.checkpoint) as stream:
            np.savez(stream, allow_pickle=False, state=json.dumps(asdict(self.state)), **arrays)

    def _load(self) -> None:
        with np.load(self.checkpoint) as saved:
            self.state = State(**json.loads(str(saved["state"])))
            weights = self.task.network.state_dict()
            self.task.network.load_state_dict(
                {name: torch.from_numpy(saved[f"weight/{name}"]) for name in weights}
            )
            for n, optimiser in enumerate(self.descent.optimisers):
                contents = optimiser.state_dict()
                for name in saved.files:
                    if name.startswith(f"optimiser{n}/"):
                        _, index, key = name.split("/")
                        values = contents["state"].setdefault(int(index), {})
                        values[key] = torch.from_numpy(saved[name])
                optimiser.load_state_dict(contents)


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
