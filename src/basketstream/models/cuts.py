"""How a model raises its counts when its rules do not fit: the longest rules give way first.

All the ways to do so form one ladder, on which each rung has no more rules than the one before. A model takes
the lowest rung that fits.
"""

from bisect import bisect_left
from collections.abc import Callable
from math import ceil
from typing import NamedTuple

from basketstream.itemsets.budget import Lengths
from basketstream.itemsets.trie import LONGEST

_COUNTS = sorted({ceil(1.2**power) for power in range(119)})  # the last is more than any window holds


class Cut(NamedTuple):
    """Rules of `length` items need this count, and there are no longer ones."""

    length: int
    min_count: int


def with_cut(lengths: Lengths, cut: Cut | None) -> Lengths:
    if cut is None:
        return lengths
    *shorter, own = spelled_out(lengths.min_counts, cut.length)
    return Lengths(min(lengths.longest or cut.length, cut.length), (*shorter, max(own, cut.min_count)))


def spelled_out(min_counts: tuple[int, ...], length: int) -> list[int]:
    """One count for each length from two up to this one."""
    return [*min_counts, *min_counts[-1:] * length][: max(length, 2) - 1]


def ladder(lengths: Lengths, threshold: int, baskets: int) -> list[Cut | None]:
    """From no cut at all to one that leaves no rule."""
    counts = _COUNTS[: bisect_left(_COUNTS, max(baskets, threshold, *lengths.min_counts) + 1) + 1]
    uncut = list(enumerate(spelled_out(lengths.min_counts, min(lengths.longest or LONGEST, LONGEST)), 2))
    cuts = (Cut(length, n) for length, least in uncut[::-1] for n in counts if n > max(least, threshold))
    return [None, *cuts]


def rung_of(cut: Cut | None, rungs: list[Cut | None]) -> int:
    """The lowest rung that cuts at least as much."""

    def height(cut: Cut | None) -> tuple[int, int]:
        return (-cut.length, cut.min_count) if cut else (-LONGEST - 1, 0)

    return min(bisect_left(rungs, height(cut), key=height), len(rungs) - 1)


def lowest_that_fits(fits: Callable[[int], bool], low: int, high: int, guess: int) -> int:
    """The rung above `low`, which does not fit, and up to `high`, which does.

    Each try mines the window, so the search goes outwards from the guess, in steps that double.
    """
    step = 1
    while low < guess < high:
        low, high, guess = (low, guess, guess - step) if fits(guess) else (guess, high, guess + step)
        step *= 2
    return bisect_left(range(high), True, low + 1, high, key=fits)
