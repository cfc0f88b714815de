from itertools import islice

import pytest
import torch
from support.trainings import draw_pair

from hepar.training.feed import Feed


def steps(count, first=0, **choices):
    batches = Feed(draw_pair, 0, torch.device("cpu"), **choices).batches(first)
    return torch.stack([values for (values,) in islice(batches, count)])


@pytest.mark.parametrize("repeats", [0, 2])
def test_batches_depend_on_the_step_alone(repeats):
    whole = steps(30, repeats=repeats)
    assert torch.equal(steps(7, 23, repeats=repeats, workers=2), whole[23:])


def test_each_draw_is_repeated_in_other_steps():
    batches = steps(100, repeats=2)
    assert batches.shape == (100, 6) and all(len(batch.unique()) == 6 for batch in batches)
    assert all((batches == value).sum() == 3 for value in batches[50])
