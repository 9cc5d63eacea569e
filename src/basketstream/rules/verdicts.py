"""What becomes of each rule in a ledger: all are screened roughly, and the doubtful ones judged exactly."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from basketstream.kernels.compiled import Array, int64, kernel, step, uint64
from basketstream.kernels.intrinsics import popcount, word_at
from basketstream.rules.derivation import ANTECEDENT, CONSEQUENT, ITEMSET, SIDES, Bar, clears

# An entry is a column: its rule's three nodes, then its published counts in the same order, then BASKETS.
BASKETS = 2 * SIDES  # 0 while it is not published
FIELDS = BASKETS + 1
# A verdict is the place of an entry, shifted past these bits. A dropped entry leaves the ledger.
ADDED, UPDATED, REMOVED, DROPPED = 1, 2, 4, 8
SHIFT = 4
ROUNDING = 1e-12  # a measure that has moved by exactly the tolerance has not moved by more
MARGIN = 1e-5
WORD = 56  # marks; they leave the sign bit alone
BLOCK = 8 * WORD

Counts: TypeAlias = tuple[Any, Any, Any, Any]  # of the itemset, its two sides, and all baskets


class Policy(NamedTuple):
    to_add: Bar
    to_keep: Bar
    tolerance: float


@kernel
def find_verdicts(
    entries: Array,
    counts: Array,
    baskets: int,
    policy: Policy,
    wanted: Array,
    first: int,
    block: Array,
    verdicts: Array,
) -> int:
    """Of `len(verdicts)` entries from `first`, list those that change, and say how many.

    `wanted` marks the entries that pass the filters, or is one block of marks that serves for all.
    """
    found, stop = uint64(0), first + len(verdicts)
    doubtful = block[SIDES].view(np.bool_)
    for start in range(first, stop, BLOCK):
        size, is_wanted = min(BLOCK, stop - start), wanted[start if stop <= len(wanted) else 0 :]
        _screen(entries, start, counts, baskets, policy, is_wanted, block, doubtful[:size])
        for word in range(0, size, WORD):
            bits = _packed(doubtful, word, size - word)
            while bits:
                i = uint64(word + popcount((bits & -bits) - 1))
                bits &= bits - 1
                now = block[ITEMSET, i], block[ANTECEDENT, i], block[CONSEQUENT, i], baskets
                verdict = _judge(entries, start + int64(i), now, policy, is_wanted[i])
                verdicts[found] = (start + int64(i)) << SHIFT | verdict
                found += uint64(verdict != 0)
    return int64(found)


@step
def _screen(
    entries: Array,
    start: int,
    counts: Array,
    baskets: int,
    policy: Policy,
    wanted: Array,
    now: Array,
    doubtful: Array,
) -> None:
    """Fetch some entries' counts into `now`, and mark those that may change.

    Every rule passes here in every window, so this is made for the vector unit: it has no branches, and it
    works in single precision, with a margin for the rounding.
    """
    for side in range(SIDES):
        nodes, current = entries[side][start:], now[side]
        for i in range(len(doubtful)):
            current[i] = counts[np.uint32(nodes[i])]
    rough, keep = np.float32, policy.to_keep
    tolerance = rough(policy.tolerance - MARGIN * (1 + policy.tolerance))
    confidence = rough(keep.numerator / keep.denominator * (1 + MARGIN))
    olds, old_baskets = entries[SIDES + ITEMSET][start:], entries[BASKETS][start:]
    old_xs, old_ys = entries[SIDES + ANTECEDENT][start:], entries[SIDES + CONSEQUENT][start:]
    for i in range(len(doubtful)):
        count, x, y = rough(now[ITEMSET, i]), rough(now[ANTECEDENT, i]), rough(now[CONSEQUENT, i])
        old = rough(olds[i]), rough(old_xs[i]), rough(old_ys[i]), rough(old_baskets[i])
        weak = (now[ITEMSET, i] < np.int32(keep.count)) | (count < x * confidence)
        published = old_baskets[i] > 0
        moved = _measures_moved((count, x, y, rough(baskets)), old, tolerance) | (tolerance < 0)
        side = np.sign(old[0] * old[3] - old[1] * old[2])
        moved |= side * (count * rough(baskets) - x * y) <= rough(MARGIN) * x * y
        moved |= abs(old[0] * old[3] - old[1] * old[2]) <= rough(MARGIN) * old[1] * old[2]
        doubtful[i] = weak | (published != wanted[i]) | published & moved


@step
def _packed(marks: Array, start: int, size: int) -> int:
    """Up to WORD marks as bits. One multiplication gathers eight."""
    bits = 0
    for byte in range(0, WORD, 8):
        eight = uint64(word_at(int64(marks.ctypes.data) + start + byte) & 0x0101010101010101)
        bits |= int64(eight * uint64(0x0102040810204080) >> uint64(56)) << byte
    return bits & ((1 << min(size, WORD)) - 1)


@step
def _judge(entries: Array, place: int, now: Counts, policy: Policy, wanted: bool) -> int:
    count, x, y, baskets = now
    entry = entries[SIDES:, uint64(place)]
    old = float(entry[ITEMSET]), float(entry[ANTECEDENT]), float(entry[CONSEQUENT]), float(entry[SIDES])
    drifted = _has_drifted((float(count), float(x), float(y), float(baskets)), old, policy)
    old_excess = int64(entry[ITEMSET]) * entry[SIDES] - int64(entry[ANTECEDENT]) * entry[CONSEQUENT]
    drifted |= bool(np.sign(int64(count) * baskets - int64(x) * y) != np.sign(old_excess))
    stays, published = clears(policy.to_keep, count, x), old[SIDES] > 0
    add = (not published) & wanted & clears(policy.to_add, count, x)
    remove = published & (not (wanted & stays))
    update = published & (not remove) & drifted
    return ADDED * add | UPDATED * update | REMOVED * remove | DROPPED * (not stays)


@step
def _has_drifted(now: Counts, published: Counts, policy: Policy) -> bool:
    if policy.tolerance == 0:
        return now != published
    return _measures_moved(now, published, policy.tolerance + ROUNDING)


@step
def _measures_moved(now: Counts, published: Counts, tolerance: Any) -> bool:
    """Support, confidence, lift or interest. Each test compares two fractions, multiplied out."""
    (count, x, y, baskets), (old, old_x, old_y, old_baskets) = now, published
    excess, old_excess = count * baskets - x * y, old * old_baskets - old_x * old_y
    interest_moved = abs(excess * (old_x * old_baskets) - old_excess * (x * baskets))
    return (
        _is_off(count * old_baskets, old * baskets, tolerance)
        | _is_off(count * old_x, old * x, tolerance)
        | _is_off(count * old_x * (baskets * old_y), old * x * (old_baskets * y), tolerance)
        | bool(interest_moved > max(old * old_baskets, old_x * old_y) * (x * baskets) * tolerance)
    )


@step
def _is_off(now: float, then: float, tolerance: float) -> bool:
    return abs(now - then) > then * tolerance
