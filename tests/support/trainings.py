"""Small datasets, and interruptions of the training loop."""

from support.studies import add_case

ONE_CPU = ("--threads", 1, "--device", "cpu")
"""With these, a training gives the same bytes each time."""


def add_phantoms(folder, *seeds):
    for seed in seeds:
        add_case(folder, seed, seed, (5.0, 5.0, 5.0))
    return folder


def interrupt_third_step(monkeypatch):
    """Save after every step, and press Ctrl-C once. Returns the steps as they are begun."""
    from hepar.training import loop

    step, steps = loop.Trainer._step, []

    def interrupted(trainer, spent):
        steps.append(trainer.state.step)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return step(trainer, spent)

    monkeypatch.setattr(loop, "_SAVE_EVERY_S", 0)
    monkeypatch.setattr(loop.Trainer, "_step", interrupted)
    return steps
