"""The relations between supervoxels, as messages along the lattice of their seeds."""

from torch import Tensor, nn
from torch.nn import functional

_LEVELS = 3


class _Exchange(nn.Module):
    """Each node hears its 26 neighbours, and updates its state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.messages = nn.Conv3d(width, width, 3, padding=1)
        self.update = nn.Conv3d(width, width, 1)

    def forward(self, states: Tensor) -> Tensor:
        return states + self.update(self.messages(states).relu_())


class _Level(nn.Module):
    """Exchanges between nodes, and in between them the same for groups of eight."""

    def __init__(self, width: int, growth: int, levels: int, rounds: int = 1) -> None:
        super().__init__()
        self.before, self.after = (
            nn.Sequential(*(_Exchange(width) for _ in range(rounds))) for _ in range(2)
        )
        self.groups = None
        if levels > 1:
            self.groups = nn.Sequential(
                nn.Conv3d(width, width + growth, 3, 2, 1),
                _Level(width + growth, growth, levels - 1, rounds=2),
                nn.Conv3d(width + growth, width, 1),
            )

    def forward(self, states: Tensor) -> Tensor:
        states = self.before(states)
        if self.groups is not None:
            _, _, z, y, x = states.shape
            news = functional.interpolate(self.groups(states), scale_factor=2.0)
            states = states + news[:, :, :z, :y, :x]
        return self.after(states)


class Relations(nn.Module):
    """Takes and gives (batch, z, y, x, values), with a node for each supervoxel."""

    def __init__(self, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        self.embed = nn.Linear(inputs, width)
        self.levels = _Level(width, 3 * width // 4, _LEVELS)
        self.head = nn.Linear(width, classes)

    def logits(self, nodes: Tensor) -> Tensor:
        return self.head(self.levels(self.embed(nodes).movedim(4, 1)).movedim(1, 4))

    def forward(self, nodes: Tensor) -> Tensor:
        return self.logits(nodes).softmax(-1)
