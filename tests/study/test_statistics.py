import numpy as np
import pytest
from scipy import stats

from hepar.study.statistics import Estimate, compare, estimate, unit_means


def test_intervals_and_tests_agree_with_scipy():
    first, second = np.random.default_rng(0).normal((0, 0.5), 1, (9, 2)).T
    found, expected = compare((first - second).tolist()), stats.ttest_rel(first, second)
    assert found.p_t == pytest.approx(expected.pvalue)
    assert (found.difference.low, found.difference.high) == pytest.approx(
        expected.confidence_interval()
    )
    assert found.p_wilcoxon == pytest.approx(stats.wilcoxon(first, second).pvalue)


def test_seven_wins_of_seven_give_the_least_p_that_ranks_can():
    assert compare([1, 2, 3, 4, 5, 6, 7]).p_wilcoxon == pytest.approx(2 / 2**7)


def test_too_few_or_equal_values_claim_nothing_false():
    assert (estimate([]), estimate([2.0])) == (Estimate(0), Estimate(1, 2.0))
    assert (compare([1.0]).p_t, compare([0, 0]).p_t, compare([0, 0]).p_wilcoxon) == (None, 1, 1)
    assert (compare([1, 1, 1]).p_t, compare([0, 0, 1]).p_wilcoxon) == (0, 1)


def test_a_person_counts_once():
    assert unit_means([("a", 1), ("b", 10), ("a", 3)]) == [2, 10]
