"""What a user can ask of a training run, whatever the method."""

from dataclasses import dataclass, field
from pathlib import Path

from hepar.changes import Changes


@dataclass(frozen=True)
class Options:
    work: Path
    """The folder for checkpoints."""
    minutes: float | None = None
    seed: int = 0
    threads: int | None = None
    device: str | None = None
    labels: tuple[int, ...] | None = None
    roi: str | None = None
    stage: str | None = None
    """Train only this network, so that each can run in a process of its own."""
    changes: Changes = field(default_factory=dict)
    start: Path | None = None
    """A model to take the first weights from."""
    scans: Path | None = None
    """The folder for prepared scans, which runs may share. By default it lies in `work`."""
