"""Running the shared loop with the optimiser that a CifarNet's schedule names."""

from hepar.training.descent import AdamDescent, MuonDescent
from hepar.training.loop import Task
from hepar.training.run import Run


def fit(run: Run, task: Task) -> None:
    """Train, and leave the network ready for export."""
    recipe, network = run.recipe, task.network
    if recipe.optimiser == "muon":
        run.fit(run.trainer(run.method, task, MuonDescent(network, recipe.rate), recipe.steps))
    else:
        descent = AdamDescent(network, recipe.rate, recipe.weight_decay, recipe.average_decay)
        run.fit(run.trainer(run.method, task, descent, recipe.steps))
        descent.average.adopt()
