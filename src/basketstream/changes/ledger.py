"""The rules that meet support and confidence, each beside the counts that it was last published with."""

from typing import NamedTuple

import numpy as np

from basketstream.items import Ints, Mask
from basketstream.mining.compiled import Array, kernel, step
from basketstream.mining.derivation import ANTECEDENT, CONSEQUENT, ITEMSET, SIDES, Bar, clears
from basketstream.mining.table import ABSENT, positions, table_of

# A rule is a column: its three nodes, then its published counts in the same order, then BASKETS.
BASKETS = 2 * SIDES  # 0 while it is not published
FIELDS = BASKETS + 1
ADDED, UPDATED, REMOVED, DROPPED = 1, 2, 4, 8  # bits of a verdict; a dropped rule leaves the ledger
ROUNDING = 1e-12  # a measure that has moved by exactly the tolerance has not moved by more
BLOCK = 512


class Policy(NamedTuple):
    to_add: Bar
    to_keep: Bar
    tolerance: float
    watches_interest: bool  # in place of support, confidence and lift


class Ledger:
    def __init__(self) -> None:
        self._entries = np.empty((FIELDS, 0), np.int32)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def entries(self) -> Array:
        return self._entries[:, : self._size]

    def published(self) -> Array:
        published: Array = self.entries.take(self.entries[BASKETS].nonzero()[0], axis=1)
        return published

    def extend(self, rules: Array) -> None:
        start, size = self._size, self._size + rules.shape[1]
        if size > self._entries.shape[1]:
            old, self._entries = self.entries, np.empty((FIELDS, size + size // 2), np.int32)
            self._entries[:, :start] = old
        self._entries[:SIDES, start:size], self._entries[SIDES:, start:size] = rules, 0
        self._size = size

    def mark_published(self, published: Array, nodes: Ints) -> Mask:
        """Note the counts of these entries, whose sides `nodes` translates. Marks those that it lacks."""
        keys = _keys(self.entries[ANTECEDENT], self.entries[CONSEQUENT])
        left, right = nodes.take(published[ANTECEDENT]), nodes.take(published[CONSEQUENT])
        places = positions(table_of(keys, len(keys)), keys, _keys(left, right))
        _copy_counts(np.ascontiguousarray(published), places, self._entries)
        return np.equal(places, ABSENT)

    def review(
        self, counts: Ints, baskets: int, policy: Policy, wanted: Mask | None
    ) -> tuple[Array, int, int]:
        """The entries added, updated and removed, in that order, and where the last two kinds start."""
        verdicts = np.ones(self._size, np.uint8) if wanted is None else wanted.astype(np.uint8)
        added, updated, removed = _judge(
            self._entries, counts, baskets, policy, verdicts, np.empty((SIDES, BLOCK), np.int32)
        )
        changes = np.empty((FIELDS, added + updated + removed), np.int32)
        changed = verdicts.view(np.bool_).nonzero()[0]
        self._size = _apply(self._entries, counts, baskets, verdicts, changed, changes, added, updated)
        return changes, added, added + updated


def _keys(antecedents: Ints, consequents: Ints) -> Ints:
    return antecedents.astype(np.int64) << 32 | consequents


@kernel
def _copy_counts(published: Array, places: Array, entries: Array) -> None:
    for field in range(SIDES, FIELDS):
        for i in range(len(places)):
            if places[i] != ABSENT:
                entries[field, places[i]] = published[field, i]


@kernel
def _judge(
    entries: Array, counts: Array, baskets: int, policy: Policy, verdicts: Array, now: Array
) -> tuple[int, int, int]:
    """Turn `verdicts` from "is it wanted" into what happens to each rule, and count the changes by kind.

    Every rule is judged at every window, so this is written without branches, for the vector unit.
    """
    added = updated = removed = 0
    for start in range(0, len(verdicts), BLOCK):
        block = verdicts[start : start + BLOCK]
        for side in range(SIDES):
            nodes, current = entries[side][start:], now[side]
            for i in range(len(block)):
                current[i] = counts[np.uint32(nodes[i])]
        count, x, y = now[ITEMSET], now[ANTECEDENT], now[CONSEQUENT]
        old, old_baskets = entries[SIDES + ITEMSET][start:], entries[BASKETS][start:]
        old_x, old_y = entries[SIDES + ANTECEDENT][start:], entries[SIDES + CONSEQUENT][start:]
        for i in range(len(block)):
            stays, published, wanted = (
                clears(policy.to_keep, count[i], x[i]),
                old_baskets[i] > 0,
                block[i] > 0,
            )
            drifted = _has_drifted(
                (float(count[i]), float(x[i]), float(y[i]), float(baskets)),
                (float(old[i]), float(old_x[i]), float(old_y[i]), float(old_baskets[i])),
                policy,
            )
            add = (not published) & wanted & clears(policy.to_add, count[i], x[i])
            update, remove = published & wanted & stays & drifted, published & (not wanted & stays)
            block[i] = ADDED * add | UPDATED * update | REMOVED * remove | DROPPED * (not stays)
            added, updated, removed = added + add, updated + update, removed + remove
    return added, updated, removed


@step
def _has_drifted(now: tuple[float, ...], published: tuple[float, ...], policy: Policy) -> bool:
    """Each test compares two fractions, multiplied out."""
    (count, x, y, baskets), (old, old_x, old_y, old_baskets) = now, published
    tolerance = policy.tolerance + ROUNDING
    counts = (count != old) | (x != old_x) | (y != old_y) | (baskets != old_baskets)
    support = _is_off(count * old_baskets, old * baskets, tolerance)
    confidence = _is_off(count * old_x, old * x, tolerance)
    lift = _is_off(count * old_x * (baskets * old_y), old * x * (old_baskets * y), tolerance)
    interest = _is_off(
        (x * y - count * baskets) * (old_x * old_baskets),
        (old_x * old_y - old * old_baskets) * (x * baskets),
        tolerance,
    )
    measures = interest & policy.watches_interest | (support | confidence | lift) & (
        not policy.watches_interest
    )
    return measures | counts & (policy.tolerance == 0)


@step
def _is_off(now: float, then: float, tolerance: float) -> bool:
    return abs(now - then) > then * tolerance


@kernel
def _apply(
    entries: Array,
    counts: Array,
    baskets: int,
    verdicts: Array,
    changed: Array,
    changes: Array,
    added: int,
    updated: int,
) -> int:
    """Carry out the verdicts and copy the changed entries into `changes`. Returns the ledger's new size."""
    size, removed_end = len(verdicts), changes.shape[1]
    added_end, updated_end = added, added + updated
    for rule in changed[::-1]:  # backwards, so that the last entry can fill a dropped one's place
        verdict = verdicts[rule]
        if verdict & (ADDED | UPDATED):
            for side in range(SIDES):
                entries[SIDES + side, rule] = counts[entries[side, rule]]
            entries[BASKETS, rule] = baskets
        if verdict != DROPPED:
            added_end -= verdict == ADDED
            updated_end -= verdict == UPDATED
            removed_end -= verdict >= REMOVED
            place = added_end if verdict == ADDED else updated_end if verdict == UPDATED else removed_end
            for field in range(FIELDS):
                changes[field, place] = entries[field, rule]
        if verdict & REMOVED:
            entries[BASKETS, rule] = 0
        if verdict & DROPPED:
            size -= 1
            for field in range(FIELDS):
                entries[field, rule] = entries[field, size]
    return size
