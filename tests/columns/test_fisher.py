import random

import numpy as np
import pytest
from scipy.stats import hypergeom

from basketstream.columns.fisher import p_values, significant, significant_counts


@pytest.mark.parametrize("baskets", [1, 7, 1000, 10_000_000])
def test_p_values_equal_scipys(baskets):
    rng, tables = random.Random(baskets), []
    for _ in range(60):
        x, y = (round(baskets ** rng.random()) for _ in "xy")
        near = round(x * y / baskets + rng.gauss(0, 2) * (1 + x * y / baskets) ** 0.5)
        tables.append((min(max(near, x + y - baskets, 0), x, y), x, y))
    count, x, y = np.array(tables).T
    assert p_values(count, x, y, baskets) == pytest.approx(hypergeom.sf(count - 1, baskets, y, x), rel=1e-6)


@pytest.mark.parametrize("adjust", ["none", "bonferroni", "bh"])
@pytest.mark.parametrize("baskets", [30, 100_000])
def test_bounds_pass_the_same_tests_as_p_values(baskets, adjust):
    rng = np.random.default_rng(1)
    x, y = rng.integers(1, baskets, (2, 2000))
    expected = x * y / baskets
    count = (expected + rng.normal(2, 3, len(x)) * expected**0.5).astype(int)
    count = count.clip(np.maximum(x + y - baskets, 1), np.minimum(x, y))
    passed = significant(p_values(count, x, y, baskets), 0.02, adjust)
    assert 0 < passed.mean() < 1
    assert significant_counts(count, x, y, baskets, 0.02, adjust).tolist() == passed.tolist()
