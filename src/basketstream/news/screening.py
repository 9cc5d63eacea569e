"""The kernels that find the few items and pairs which are worth an exact test.

They read only a span's rows and those of some earlier stretches, and for pairs only a sample of those.
"""

from math import log, sqrt
from typing import NamedTuple

import numpy as np

from basketstream.columns.change import IMAGINED_AMONG, IMAGINED_BY_CHANCE
from basketstream.columns.items import Ints, ItemLists
from basketstream.columns.log import BasketLog
from basketstream.index.arrays import IndexArrays, prefetch_rows
from basketstream.index.basket_index import BasketIndex
from basketstream.kernels.compiled import Array, inlined, int64, kernel, not_inlined, returns_view
from basketstream.kernels.hash_table import ABSENT
from basketstream.news.settings import LEAST_EXCESS, LEAST_RATIO

RECENT, EARLIER = range(2)
X, Y, COUNT, BASKETS, RISING = range(5)  # of a candidate. An item's Y is ABSENT
_MOST_PARTNERS = 4  # an item that changes with more has changed by itself, as in a bulk order
_LEAST_COUNT = 6
_STRIDE = 16  # through the rows of a pair's commoner item
_SAMPLE = 200  # of an item's baskets in each stretch
# In standard deviations: a pair's change that is worth a test, and an item's, which has more to compare with;
# the change beyond each other explanation; and a rise of an item's own sales that hints at a pair.
_SURPRISE, _ITEM_SURPRISE, UNEXPLAINED, _HINT = 4.0, 4.7, 3.0, 2.3


class Scratch(NamedTuple):
    """Zeros, with a row for each item of the index."""

    sold: Array  # baskets with the item: RECENT and EARLIER
    together: Array  # those of them that are in the sample of one item's
    met: Array  # the items with something in `together`; it has a place to spare


def screen(index: BasketIndex, stretches: Ints, ratio: float, all_pairs: bool) -> Array:
    """The candidates, one a row. Each stretch is a start and a stop of rows, and the first is the recent one.

    Without `all_pairs`, pairs are sought only for items whose own sales have moved.
    """
    sold, together = np.zeros((2, index.known, 2), np.int32)
    scratch = Scratch(sold, together, np.empty(index.known + 1, np.uint32))
    found = np.empty((np.count_nonzero(index.counts >= _LEAST_COUNT) * (_MOST_PARTNERS + 2), RISING + 1))
    return found[: _screen(index.arrays, len(index), stretches, float(ratio), all_pairs, scratch, found)]


def rows_holding(index: BasketIndex, subjects: Ints, start: int = 0) -> tuple[Ints, Ints]:
    """For each X and Y, which may be the same, the live rows from `start` on with both: offsets and rows."""
    offsets = np.zeros(len(subjects) + 1, np.int64)
    rows = np.empty(most_rows(index, subjects).sum(), np.int64)
    _find_rows(index.arrays, subjects, start, offsets, rows)
    return offsets, rows[: offsets[-1]]


def most_rows(index: BasketIndex, subjects: Ints) -> Ints:
    """How many rows can hold each X and Y."""
    counts = np.zeros(subjects.shape, np.int64)
    counts[subjects != ABSENT] = index.counts[subjects[subjects != ABSENT]]
    most: Ints = counts.min(axis=1)
    return most


def warm_up() -> None:
    """Compile, or load, the kernels."""
    index = BasketIndex(BasketLog(ItemLists.of([])), ())
    screen(index, np.zeros((0, 2), np.int64), 1, False)
    rows_holding(index, np.zeros((0, 2), np.int32))


def surprise(recent: float, recent_size: float, earlier: float, earlier_size: float, ratio: float) -> float:
    """Roughly, by how many standard deviations a rate has risen by more than `ratio`. A fall is negative."""
    sign = 1
    if recent * earlier_size < earlier * recent_size:
        sign, recent, recent_size, earlier, earlier_size = -1, earlier, earlier_size, recent, recent_size
    if recent * earlier_size <= ratio * earlier * recent_size or not recent_size:
        return 0.0
    rate = (recent + earlier) / (ratio * recent_size + earlier_size)
    deviance = recent * log(recent / (rate * ratio * recent_size))
    if earlier:
        deviance += earlier * log(earlier / (rate * earlier_size))
    return sign * sqrt(2 * max(deviance, 0))


_surprise = not_inlined(surprise)


@kernel
def _screen(
    index: IndexArrays,
    baskets: int,
    stretches: Array,
    ratio: float,
    all_pairs: bool,
    scratch: Scratch,
    found: Array,
) -> int:
    """Returns the number of rows in `found`."""
    sold, count = scratch.sold, int64(0)
    recent = _count_items(index, stretches[:1], sold, int64(RECENT))
    earlier = _count_items(index, stretches[1:], sold, int64(EARLIER))
    for item in range(len(sold)):
        now, before = float(sold[item, RECENT]), float(sold[item, EARLIER])
        is_rare = now < _LEAST_COUNT and before * recent < LEAST_EXCESS * earlier
        if is_rare or index.counts[item] < _LEAST_COUNT:
            continue
        move = _surprise(now, recent, before, earlier, 1.0)
        if abs(move) >= UNEXPLAINED:
            rest = _surprise(now, recent, index.counts[item] - now, baskets - recent, LEAST_RATIO)
            beyond = _surprise(now, recent, before, earlier, ratio)
            if abs(rest) >= _ITEM_SURPRISE and abs(beyond) >= UNEXPLAINED and rest * beyond > 0:
                count = _note(found, count, item, ABSENT, now, recent, move > 0)
        may_fall = now >= LEAST_EXCESS and (all_pairs or move <= -_SURPRISE)
        if may_fall or (now >= _LEAST_COUNT and move >= _HINT):
            sizes = recent, earlier
            count = _screen_pairs(index, item, stretches, sizes, ratio, may_fall, scratch, found, count)
    return count


@not_inlined
def _count_items(index: IndexArrays, stretches: Array, sold: Array, side: int) -> float:
    """Returns the number of baskets. One loop over all rows, less the few dead ones, is the quickest."""
    baskets = 0
    for start, stop in stretches:
        for item in index.items[index.offsets[start] : index.offsets[stop]]:
            sold[item, side] += 1
        for row in range(start, stop):
            baskets += index.alive[row]
            if not index.alive[row]:
                for item in _basket(index, row):
                    sold[item, side] -= 1
    return float(baskets)


@not_inlined
def _screen_pairs(
    index: IndexArrays,
    x: int,
    stretches: Array,
    baskets: tuple[float, float],
    ratio: float,
    may_fall: bool,
    scratch: Scratch,
    found: Array,
    first: int,
) -> int:
    sold, together, count = scratch.sold, scratch.together, first
    met, may_rise = _sample(index, x, stretches[:1], scratch, int64(RECENT), int64(0)), False
    for y in scratch.met[:met]:
        by_chance = together[x, RECENT] * sold[y, RECENT] / baskets[RECENT]
        may_rise |= y != x and together[y, RECENT] >= max(_LEAST_COUNT, LEAST_RATIO * by_chance)
    if not may_rise and not may_fall:
        for y in scratch.met[:met]:
            together[y, RECENT] = 0
        return first
    met = _sample(index, x, stretches[1:], scratch, int64(EARLIER), met)
    x_now, x_before = float(together[x, RECENT]), float(together[x, EARLIER])
    # The share of the baskets that the sample stands for.
    part_now, part_before = x_now / sold[x, RECENT], x_before / sold[x, EARLIER] if x_before else 1.0
    recent, earlier = part_now * baskets[RECENT], part_before * baskets[EARLIER]
    for y in scratch.met[:met]:
        now, before = float(together[y, RECENT]), float(together[y, EARLIER])
        together[y, RECENT] = together[y, EARLIER] = 0
        if y == x or now + before < _LEAST_COUNT or count - first > _MOST_PARTNERS:
            continue
        move = _surprise(now, recent, before, earlier, 1.0)
        if abs(move) < _SURPRISE:
            continue
        sign, imagined = (1, 1) if move > 0 else (-1, 0)  # as in `pair_change`
        topped_up = imagined * max(IMAGINED_BY_CHANCE - before, 0.0)
        y_now, y_before = part_now * sold[y, RECENT], part_before * sold[y, EARLIER]
        chances = x_now * y_now / recent, x_before * y_before / earlier + topped_up
        unexplained = min(
            sign * _surprise(now, recent, before, earlier, ratio),
            sign * _surprise(now, chances[0], before + topped_up, chances[1], 1.0),
            sign * _surprise(now, x_now, before + imagined, x_before + IMAGINED_AMONG * imagined, 1.0),
            sign * _surprise(now, y_now, before + imagined, y_before + IMAGINED_AMONG * imagined, 1.0),
        )
        if unexplained >= UNEXPLAINED:
            count = _note(found, count, x, int64(y), now, recent, move > 0)
    return count if count - first <= _MOST_PARTNERS else first


@not_inlined
def _sample(index: IndexArrays, x: int, stretches: Array, scratch: Scratch, side: int, met: int) -> int:
    """Count the items in the last baskets of each stretch that hold X. Returns how many were met."""
    together = scratch.together
    for start, stop in stretches:
        rows, wanted = _postings(index, x, start, stop)[::-1], _SAMPLE
        for place in range(len(rows)):
            prefetch_rows(index, rows, place)
            if index.alive[rows[place]]:
                for item in _basket(index, int64(rows[place])):
                    scratch.met[met] = item
                    met += together[item, RECENT] + together[item, EARLIER] == 0
                    together[item, side] += 1
                wanted -= 1
                if not wanted:
                    break
    return met


@kernel
def _find_rows(index: IndexArrays, subjects: Array, start: int, offsets: Array, rows: Array) -> None:
    found = 0
    for subject in range(len(subjects)):
        x, y = int64(subjects[subject, X]), int64(subjects[subject, Y])
        if x != ABSENT and y != ABSENT:
            if index.counts[y] < index.counts[x]:
                x, y = y, x
            with_y, place = _postings(index, y, start, len(index.alive)), 0
            for row in _postings(index, x, start, len(index.alive)):
                while place + _STRIDE < len(with_y) and with_y[place + _STRIDE] <= row:
                    place += _STRIDE
                while place < len(with_y) and with_y[place] < row:
                    place += 1
                if place < len(with_y) and with_y[place] == row and index.alive[row]:
                    rows[found] = row
                    found += 1
        offsets[subject + 1] = found


@inlined
def _note(found: Array, row: int, x: int, y: int, count: float, baskets: float, rising: bool) -> int:
    found[row, X], found[row, Y], found[row, RISING] = x, y, rising
    found[row, COUNT], found[row, BASKETS] = count, baskets
    return row + 1


@returns_view
def _basket(index: IndexArrays, row: int) -> Array:
    return index.items[index.offsets[row] : index.offsets[row + 1]]


@returns_view
def _postings(index: IndexArrays, item: int, start: int, stop: int) -> Array:
    rows = index.postings[index.posting[item].start : index.posting[item].stop]
    return rows[_rank(rows, start) : _rank(rows, stop)]


@not_inlined
def _rank(rows: Array, row: int) -> int:
    low, high = 0, len(rows)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rows[middle] < row else (low, middle)
    return low
