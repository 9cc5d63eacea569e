"""Fisher's one-sided exact test for many rules at once, and its corrections."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from basketstream.columns.items import Floats, Mask

# A p-value is a sum of rounded terms; one that equals its limit must still pass.
ROUNDING = 1 + 1e-9


def p_values(count: Any, x: Any, y: Any, baskets: Any) -> Floats:
    """The chance that `x` baskets drawn at random include at least `count` of the `y` that hold Y.

    `scipy.stats.hypergeom.sf` gives the same, but is too slow to call for every rule of every window.
    """
    shape = np.shape(count)
    count, x, y, baskets = np.broadcast_arrays(*(np.ravel(n).astype(float) for n in (count, x, y, baskets)))
    # Sum whichever tail leads away from the mean, so that its terms soon vanish.
    above = count * baskets > x * y
    tail = _upper_tail(np.where(above, count, x - count + 1), x, np.where(above, y, baskets - y), baskets)
    return np.where(above, tail, 1 - tail).reshape(shape)


def significant(p: Floats, max_p: float, adjust: str) -> Mask:
    limit = max_p * ROUNDING
    if adjust == "bonferroni":
        return p * len(p) <= limit
    if adjust == "bh":
        ranked = np.sort(p)
        passing = ranked[ranked * len(p) <= limit * np.arange(1, len(p) + 1)]
        limit = passing.max(initial=-1)
    return p <= limit


def significant_counts(count: Any, x: Any, y: Any, baskets: Any, max_p: float, adjust: str) -> Mask:
    """`significant` of the `p_values`. Most pass by so much that Chernoff's bound on p will do."""
    expected, tests = x * (y / baskets), max(len(count), 1)
    above = np.maximum(count, expected)
    log_bound = above - expected - above * np.log(above / expected)
    sure_to_pass = max_p if adjust == "none" else max_p / tests
    if adjust == "bh":  # each test that passes raises the limit for all
        sure_to_pass *= max(int(np.count_nonzero(log_bound <= np.log(sure_to_pass))), 1)
    p, doubtful = np.zeros(len(count)), np.flatnonzero(log_bound > np.log(sure_to_pass))
    p[doubtful] = p_values(*(column[doubtful] for column in np.broadcast_arrays(count, x, y, baskets)))
    return significant(p, max_p, adjust)


def _upper_tail(count: Floats, x: Floats, y: Floats, baskets: Floats) -> Floats:
    total = np.zeros(len(count))
    rows = np.flatnonzero(count <= np.minimum(x, y))
    k, x, y, n = count[rows], x[rows], y[rows], baskets[rows]
    term = np.exp(_log_choose(y, k) + _log_choose(n - y, x - k) - _log_choose(n, x))
    while len(rows):
        total[rows] += term
        term *= (x - k) * (y - k) / ((k + 1) * (n - x - y + k + 1))
        matters = term > total[rows] * 1e-17
        rows, term, k, x, y, n = (column[matters] for column in (rows, term, k + 1, x, y, n))
    return total


def _log_choose(n: Floats, k: Floats) -> Any:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
