import random

import numpy as np
import pytest
from scipy.stats import hypergeom

from basketstream.columns.fisher import p_values


@pytest.mark.parametrize("baskets", [1, 7, 1000, 10_000_000])
def test_p_values_equal_scipys(baskets):
    rng, tables = random.Random(baskets), []
    for _ in range(60):
        x, y = (round(baskets ** rng.random()) for _ in "xy")
        near = round(x * y / baskets + rng.gauss(0, 2) * (1 + x * y / baskets) ** 0.5)
        tables.append((min(max(near, x + y - baskets, 0), x, y), x, y))
    count, x, y = np.array(tables).T
    assert p_values(count, x, y, baskets) == pytest.approx(hypergeom.sf(count - 1, baskets, y, x), rel=1e-6)
