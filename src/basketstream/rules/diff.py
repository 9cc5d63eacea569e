"""The tests that each rule of the table takes in each window.

An unpublished rule is *passing* if it meets the thresholds. A published one is *failing* if it does not, and
has *moved* if a measure is further from its published value than the tolerance allows.
"""

from typing import Any, TypeAlias

import numpy as np

from basketstream.columns.items import Ints
from basketstream.kernels.compiled import Array, inlined, int64, kernel, not_inlined, uint64
from basketstream.kernels.intrinsics import popcount
from basketstream.rules.candidate_rules import ANTECEDENT, BASKETS, CONSEQUENT, ITEMSET, NODES, CandidateRules
from basketstream.rules.thresholds import Thresholds, meets

ROUNDING = 1e-12  # a measure that has moved by exactly the tolerance has not moved by more
MARGIN = 1e-5  # covers the rounding of single precision
BLOCK = 512  # rules that are screened at once

Counts: TypeAlias = tuple[Any, Any, Any, Any]  # of the itemset, its two sides, and all baskets

_meets = inlined(meets)


def test_rows(
    table: CandidateRules,
    counts: Ints,
    baskets: int,
    thresholds: Thresholds,
    tolerance: float,
    start: int,
    stop: int,
) -> tuple[Ints, Ints, Ints]:
    """The passing, the moved and the failing rows of this range. No rule is two of those."""
    found, boundary = np.empty((3, stop - start), np.int32), min(max(start, table.published), stop)
    facts = table.nodes, table.published_counts, counts, baskets, thresholds, tolerance
    passes, moves, failures = _test(*facts, start, boundary, np.empty((NODES + 1, BLOCK), np.int32), found)
    return found[0, :passes], found[1, :moves], found[2, :failures]


@not_inlined
def _find_passing(nodes: Array, counts: Array, thresholds: Thresholds, start: int, rows: Array) -> int:
    itemsets, antecedents, found = nodes[ITEMSET][start:], nodes[ANTECEDENT][start:], uint64(0)
    for i in range(len(rows)):
        if _meets(thresholds, counts[np.uint32(itemsets[i])], counts[np.uint32(antecedents[i])]):
            rows[found] = start + i
            found += uint64(1)
    return int64(found)


@kernel
def _test(
    nodes: Array,
    published_counts: Array,
    counts: Array,
    baskets: int,
    thresholds: Thresholds,
    tolerance: float,
    first: int,
    boundary: int,
    block: Array,
    found: Array,
) -> tuple[int, int, int]:
    """Published rules, up to `boundary`, are screened in blocks. Only the doubtful get the exact test."""
    passes = _find_passing(nodes, counts, thresholds, boundary, found[0][: first + found.shape[1] - boundary])
    moved, failing, moves, failures = found[1], found[2], uint64(0), uint64(0)
    current, doubtful = block[:NODES], block[NODES]
    for start in range(first, boundary, BLOCK):
        size = min(BLOCK, boundary - start)
        for place in range(size):
            for column in range(NODES):
                current[column, place] = counts[np.uint32(nodes[column, uint64(start + place)])]
        doubts = _screen(current, baskets, published_counts, start, thresholds, tolerance, doubtful, size)
        for place in doubtful[:doubts]:
            row = start + place
            now, then = _counts_at(current, int64(place), baskets), _published_at(published_counts, row)
            stays = _meets(thresholds, now[ITEMSET], now[ANTECEDENT])
            moved[moves] = failing[failures] = row
            moves += uint64(stays & _has_moved(now, then, tolerance))
            failures += uint64(not stays)
    return passes, int64(moves), int64(failures)


@inlined
def _screen(
    current: Array,
    baskets: int,
    published_counts: Array,
    start: int,
    thresholds: Thresholds,
    tolerance: float,
    marks: Array,
    size: int,
) -> int:
    """List the places in the block of the rules that may fail or have moved, and say how many there are.

    Every published rule comes here in every window, so this is made for the vector unit: it has no branches,
    and it works in single precision, with every limit tightened by a margin.
    """
    rough = np.float32
    limit, above = rough(tolerance - MARGIN * (1 + tolerance)), rough(1 + MARGIN)
    confidence = rough(thresholds.numerator / thresholds.denominator * (1 + MARGIN))
    for place in range(size):
        now = _counts_at(current, place, baskets)
        then = _published_at(published_counts, start + place)
        count, x, y, total = rough(now[0]), rough(now[1]), rough(now[2]), rough(now[3])
        old, old_x, old_y, old_total = rough(then[0]), rough(then[1]), rough(then[2]), rough(then[3])
        may_fail = (current[ITEMSET, place] < np.int32(thresholds.min_count)) | (count < x * confidence)
        stays_positive = (count * total > x * y * above) & (old * old_total > old_x * old_y * above)
        stays_negative = (count * total * above < x * y) & (old * old_total * above < old_x * old_y)
        stays_zero = (now[CONSEQUENT] == now[BASKETS]) & (then[CONSEQUENT] == then[BASKETS])
        keeps_sign = stays_positive | stays_negative | stays_zero
        may_move = measures_moved((count, x, y, total), (old, old_x, old_y, old_total), limit, limit)
        marks[place] = may_fail | may_move | (limit < 0) | (not keeps_sign)
    return _marked_places(marks, size)


@inlined
def _marked_places(marks: Array, size: int) -> int:
    """Write the places of the ones among the first `size` over the marks, and say how many there are."""
    found = uint64(0)
    for first in range(0, size, 32):  # most are zeros, so they are packed into bits and passed over together
        bits = np.uint32(0)
        for place in range(32):
            bits = np.uint32(bits | (marks[uint64(first + place)] & 1) << place)
        left = int64(bits) & ((1 << min(size - first, 32)) - 1)
        while left:
            marks[found] = first + popcount(~left & (left - 1))  # the lowest bit's place
            found, left = found + uint64(1), left & (left - 1)
    return int64(found)


@inlined
def _counts_at(columns: Array, row: int, baskets: int) -> Counts:
    at = uint64(row)
    return columns[ITEMSET, at], columns[ANTECEDENT, at], columns[CONSEQUENT, at], np.int32(baskets)


@inlined
def _published_at(published_counts: Array, row: int) -> Counts:
    return _counts_at(published_counts, row, int64(published_counts[BASKETS, uint64(row)]))


@inlined
def counts_now(nodes: Array, counts: Array, row: int, baskets: int) -> Counts:
    itemset, antecedent, consequent = nodes[ITEMSET, row], nodes[ANTECEDENT, row], nodes[CONSEQUENT, row]
    return _floats((counts[itemset], counts[antecedent], counts[consequent], np.int32(baskets)))


@inlined
def counts_published(published_counts: Array, row: int) -> Counts:
    return _floats(_published_at(published_counts, row))


@inlined
def _has_moved(now: Counts, then: Counts, tolerance: float) -> bool:
    if tolerance == 0:
        return now != then
    has_changed_sign = _sign_of_interest(now) != _sign_of_interest(then)
    limit = tolerance + ROUNDING
    return has_changed_sign | measures_moved(_floats(now), _floats(then), limit, limit)


@inlined
def _sign_of_interest(counts: Counts) -> int:
    count, x, y, baskets = counts
    return int64(np.sign(int64(count) * baskets - int64(x) * y))


@inlined
def _floats(counts: Counts) -> Counts:
    count, x, y, baskets = counts
    return np.float64(count), np.float64(x), np.float64(y), np.float64(baskets)


@inlined
def measures_moved(now: Counts, then: Counts, tolerance: Any, confidence_tolerance: Any) -> bool:
    """Each test compares two fractions, multiplied out."""
    (count, x, y, baskets), (old, old_x, old_y, old_baskets) = now, then
    support = _is_off(count * old_baskets, old * baskets, tolerance)
    confidence = _is_off(count * old_x, old * x, confidence_tolerance)
    lift = _is_off(count * old_x * (baskets * old_y), old * x * (old_baskets * y), tolerance)
    # Interest is confidence - P(Y). It passes through zero, so the greater of those two sets its scale.
    interest = (count * baskets - x * y) * (old_x * old_baskets)
    old_interest = (old * old_baskets - old_x * old_y) * (x * baskets)
    scale = max(old * old_baskets, old_x * old_y) * (x * baskets)
    return support | confidence | lift | bool(abs(interest - old_interest) > scale * tolerance)


@inlined
def _is_off(now: float, then: float, tolerance: float) -> bool:
    return abs(now - then) > then * tolerance
