import numpy as np
import pytest
from scipy.stats import binomtest

from basketstream.columns.change import PairCounts, discoveries, item_change, pair_change


@pytest.mark.parametrize("recent, earlier, side, share", [(18, 1, "greater", 1 / 3), (2, 90, "less", 2 / 11)])
def test_an_item_is_tested_by_the_binomial_at_the_least_ratio(recent, earlier, side, share):
    change = item_change(recent, 5600, earlier, 16_800, least_ratio=1.5)
    assert change.p_value == pytest.approx(2 * binomtest(recent, recent + earlier, share, side).pvalue)
    assert (change.rising, change.expected) == (side == "greater", pytest.approx(earlier / 3))


def test_a_pair_is_a_discovery_only_beyond_the_sales_of_its_items():
    # X is promoted; both are, apart; X sells out; they come together; they part.
    recent = [(500, 1000, 700), (100, 1000, 1000), (0, 0, 100), (100, 200, 200), (4, 200, 200)]
    earlier = [(100, 200, 300), (4, 200, 200), (100, 200, 200), (4, 200, 200), (100, 200, 200)]
    change = pair_change(*(PairCounts(*np.array(counts).T, 10_000) for counts in (recent, earlier)))
    assert change.p_value.max() < 1e-20
    assert discoveries(change).tolist() == [False, False, False, True, True]


def test_false_discoveries_are_about_one_in_twenty_at_most():
    rng, rates = np.random.default_rng(0), np.repeat([100, 150], [18_000, 2000])
    found = discoveries(item_change(rng.poisson(rates), 1, rng.poisson(100, len(rates)), 1))
    assert found.sum() > 1000 and 0.02 < found[:18_000].sum() / found.sum() < 0.06
