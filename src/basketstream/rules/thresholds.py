"""The support and confidence that a rule must meet, in whole numbers, so that each test is exact."""

from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from basketstream.options.mining import exact

_MOST = 2**31 - 1  # more than any count


class Thresholds(NamedTuple):
    min_count: int
    numerator: int  # of the least confidence
    denominator: int


NO_THRESHOLDS = Thresholds(0, 0, 1)


@lru_cache
def thresholds_of(min_count: int, min_confidence: float, share: float = 1) -> Thresholds:
    """This count, and `share` of this confidence."""
    confidence = _within_reach(exact(min_confidence) * exact(share))
    return Thresholds(min(min_count, _MOST), *confidence.as_integer_ratio())


def meets(thresholds: Thresholds, count: Any, antecedent_count: Any) -> Any:
    """For one rule or for columns. Neither margin may be negative: one test of both saves a branch."""
    support_margin = count - thresholds.min_count
    confidence_margin = count * thresholds.denominator - antecedent_count * thresholds.numerator
    return support_margin | confidence_margin >= 0


@lru_cache
def _within_reach(share: Fraction) -> Fraction:
    """The least ratio of two counts that meets `share`. It admits the same rules, and cannot overflow."""
    near = share.limit_denominator(_MOST)
    if near >= share:
        return near
    top, bottom = near.as_integer_ratio()
    # Its neighbour above, in the Farey sequence of that order.
    denominator = _MOST - (_MOST + pow(top, -1, bottom)) % bottom
    return Fraction((top * denominator + 1) // bottom, denominator)
