"""The stream of batches that a training steps through."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

type Batch = tuple[Tensor, ...]

_REPEAT_AFTER_STEPS = 20


@dataclass(frozen=True)
class Feed(Dataset[Batch]):
    """A step's batch depends on the seed and the step alone, so a run can stop anywhere."""

    draw: Callable[[np.random.Generator], Batch]
    seed: int
    device: torch.device
    repeats: int = 0
    """How many more steps use each draw. A GPU learns from patches faster than they are made."""
    workers: int = 0
    """Processes that draw ahead, on the CPU."""

    def __getitem__(self, index: int) -> Batch:
        return self.draw(np.random.default_rng([self.seed, index]))

    def batches(self, first_step: int) -> Iterator[Batch]:
        """On a GPU each is made beside the work under way, so keep it until that has ended."""
        draws = DataLoader(
            self,
            batch_size=None,
            sampler=itertools.count(first_step),
            num_workers=self.workers,
            generator=torch.Generator(),
        )
        stream = torch.cuda.Stream(priority=-1) if self.device.type == "cuda" else None
        held: deque[Batch] = deque(maxlen=self.repeats * _REPEAT_AFTER_STEPS + 1)
        pending = iter(draws)
        while True:
            with torch.cuda.stream(stream) if stream else nullcontext():
                held.append(tuple(part.to(self.device) for part in next(pending)))
                used = list(held)[::_REPEAT_AFTER_STEPS]
                batch = tuple(torch.cat(parts) for parts in zip(*used, strict=True))
            if stream:
                stream.synchronize()
            if len(held) == held.maxlen:
                yield batch
