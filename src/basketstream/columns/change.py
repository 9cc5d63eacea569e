"""Whether items and pairs sell differently in two sets of baskets, called recent and earlier.

Every test is exact and conditional: of the baskets that hold the subject in either set, each is a recent one
with a probability that follows from the sizes of the sets. Arguments are arrays, which broadcast.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betainc

from basketstream.columns.fisher import significant
from basketstream.columns.items import Floats, Ints, Mask

FALSE_DISCOVERY_RATE = 0.05
# Rare items may never have had the occasion to meet. So a rising pair's earlier counts get some imagined
# baskets with both: for its lift, up to ten in all, as by chance; for a confidence, one among many.
IMAGINED_BY_CHANCE, IMAGINED_AMONG = 10, 30
_RUN = 100  # baskets in a row, over which sales are taken to be steady


class Change(NamedTuple):
    rising: Mask
    expected: Floats  # the recent count, had nothing changed
    p_value: Floats  # two-sided, of the change in the share of baskets
    p_explained: Floats  # one-sided, of a change beyond what is otherwise explained; 0 if nothing is


class PairCounts(NamedTuple):
    both: Any
    x: Any
    y: Any
    baskets: Any
    overlap: Any = 1  # see `overlap`


def one_sided_p(
    rising: Any, recent: Any, recent_size: Any, earlier: Any, earlier_size: Any, least_ratio: Any = 1
) -> Floats:
    """The chance of so great a rise, or fall, if the rate has changed by no more than `least_ratio`."""
    more, fewer = np.where(rising, recent, earlier), np.where(rising, earlier, recent)
    weight = np.where(rising, recent_size, earlier_size) * least_ratio
    share = _divided(weight, weight + np.where(rising, earlier_size, recent_size), otherwise=1)
    return np.where(more > 0, betainc(np.maximum(more, 1), fewer + 1, share), 1.0)


def item_change(
    recent: Any, recent_baskets: Any, earlier: Any, earlier_baskets: Any, least_ratio: float = 1
) -> Change:
    """Has the item's share of baskets changed, by more than `least_ratio`?"""
    expected = _divided(earlier, earlier_baskets) * recent_baskets
    rising = recent > expected
    p = one_sided_p(rising, recent, recent_baskets, earlier, earlier_baskets, least_ratio)
    return Change(rising, expected, np.minimum(2 * p, 1), np.zeros_like(p))


def pair_change(recent: PairCounts, earlier: PairCounts, least_ratio: float = 1) -> Change:
    """Has the pair's share changed, and by more than the sales of its two items explain?

    They explain it if its lift has stayed the same, or the confidence of either of its rules. `expected`
    follows from whichever of these three explains most.
    """
    rising, _, p_value, _ = item_change(
        recent.both, recent.baskets, earlier.both, earlier.baskets, least_ratio
    )
    sizes = np.array(np.broadcast_arrays(_by_chance(recent), recent.x, recent.y))
    by_chance, among = rising * np.maximum(IMAGINED_BY_CHANCE - earlier.both, 0), rising * IMAGINED_AMONG
    earlier_sizes = np.array([_by_chance(earlier) + by_chance, earlier.x + among, earlier.y + among])
    both = earlier.both + np.array([by_chance, rising, rising])
    p_explained = one_sided_p(rising, recent.both, sizes, both, earlier_sizes).max(axis=0)
    expected = sizes * _divided(both, earlier_sizes)
    return Change(rising, np.where(rising, expected.max(axis=0), expected.min(axis=0)), p_value, p_explained)


def overlap(x: Ints, y: Ints, baskets: int) -> float:
    """How many times as often chance brings two items together, because they sell at the same times.

    Two offers that begin on the same Wednesday have a lift over that week, though on no day of it.
    `x` and `y` are the places of their baskets, in the order sold.
    """
    runs, both = max(baskets // _RUN, 1), len(np.intersect1d(x, y, assume_unique=True))
    x_runs, y_runs = (np.bincount(places * runs // max(baskets, 1), minlength=runs) for places in (x, y))
    return max(runs * float(x_runs @ y_runs - both) / max(len(x) * len(y) - both, 1), 1)


def discoveries(change: Change, tests: int = 0, rate: float = FALSE_DISCOVERY_RATE) -> Mask:
    """Which changes are real, by Benjamini and Hochberg's rule: first of all, then of the unexplained.

    `tests` is the number of subjects, if only the promising ones are given.
    """
    given = len(change.p_value)
    found = significant(change.p_value, rate * given / max(tests, given, 1), "bh")
    found[found] = significant(change.p_explained[found], rate, "bh")
    return found


def _by_chance(counts: PairCounts) -> Any:
    return _divided(counts.x, counts.baskets) * counts.y * counts.overlap


def _divided(top: Any, bottom: Any, otherwise: float = 0) -> Floats:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)
