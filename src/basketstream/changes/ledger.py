"""The rules that meet support and confidence, each beside the counts that it was last published with."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from basketstream.columns.items import Ints, Mask
from basketstream.mining.compiled import Array, kernel, step, uint64
from basketstream.mining.cores import in_parts
from basketstream.mining.derivation import ANTECEDENT, CONSEQUENT, ITEMSET, SIDES, Bar, clears
from basketstream.mining.table import ABSENT, positions, table_of

# A rule is a column: its three nodes, then its published counts in the same order, then BASKETS.
BASKETS = 2 * SIDES  # 0 while it is not published
FIELDS = BASKETS + 1
ADDED, UPDATED, REMOVED, DROPPED = 1, 2, 4, 8  # bits of a verdict; a dropped rule leaves the ledger
ROUNDING = 1e-12  # a measure that has moved by exactly the tolerance has not moved by more
MARGIN = 1e-5
BLOCK = 512

Counts: TypeAlias = tuple[
    Any, Any, Any, Any
]  # of the itemset, the antecedent, the consequent and all baskets


class Policy(NamedTuple):
    to_add: Bar
    to_keep: Bar
    tolerance: float
    watches_interest: bool  # in place of support, confidence and lift


class Ledger:
    def __init__(self) -> None:
        self._entries = np.empty((FIELDS, 0), np.int32)
        self._size = 0
        self.dropped = self._entries[:SIDES]  # by the last review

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
        wanted = np.ones(self._size, np.bool_) if wanted is None else wanted
        doubtful = np.empty(self._size, np.bool_)

        def screen(part: int, parts: int) -> None:
            span = self._size * part // parts, self._size * (part + 1) // parts
            _screen(
                self._entries,
                counts,
                baskets,
                policy,
                wanted,
                doubtful,
                *span,
                np.empty((SIDES, BLOCK), np.int32),
            )

        in_parts(self._size / 2, screen)
        rules = doubtful.nonzero()[0]
        verdicts = np.empty(len(rules), np.uint8)
        added, updated, removed = _judge(self._entries, counts, baskets, policy, wanted, rules, verdicts)
        self.dropped = self._entries[:SIDES].take(rules[verdicts >= DROPPED], axis=1)
        changes = np.empty((FIELDS, added + updated + removed), np.int32)
        self._size = _apply(
            self._entries, self._size, counts, baskets, rules, verdicts, changes, added, updated
        )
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
def _screen(
    entries: Array,
    counts: Array,
    baskets: int,
    policy: Policy,
    wanted: Array,
    doubtful: Array,
    first: int,
    stop: int,
    now: Array,
) -> None:
    """Mark the rules that may change. Every rule passes here in every window, so this is made for the
    vector unit: it has no branches, and it works in single precision, with a margin for the rounding.
    """
    total, keep = np.float32(baskets), policy.to_keep
    tolerance = np.float32(
        -1 if policy.watches_interest else policy.tolerance - MARGIN * (1 + policy.tolerance)
    )
    confidence = np.float32(keep.numerator / keep.denominator * (1 + MARGIN))
    for start in range(first, stop, BLOCK):
        block, is_wanted = doubtful[start : min(start + BLOCK, stop)], wanted[start:]
        for side in range(SIDES):
            nodes, current = entries[side][start:], now[side]
            for i in range(len(block)):
                current[i] = counts[np.uint32(nodes[i])]
        olds, old_baskets = entries[SIDES + ITEMSET][start:], entries[BASKETS][start:]
        old_xs, old_ys = entries[SIDES + ANTECEDENT][start:], entries[SIDES + CONSEQUENT][start:]
        for i in range(len(block)):
            count, x, y = (
                np.float32(now[ITEMSET, i]),
                np.float32(now[ANTECEDENT, i]),
                np.float32(now[CONSEQUENT, i]),
            )
            old = (
                np.float32(olds[i]),
                np.float32(old_xs[i]),
                np.float32(old_ys[i]),
                np.float32(old_baskets[i]),
            )
            weak = (now[ITEMSET, i] < np.int32(keep.count)) | (count <= x * confidence)
            published = old_baskets[i] > 0
            moved = _measures_moved((count, x, y, total), old, tolerance) | (tolerance < 0)
            block[i] = weak | (published != is_wanted[i]) | published & moved


@kernel
def _judge(
    entries: Array, counts: Array, baskets: int, policy: Policy, wanted: Array, rules: Array, verdicts: Array
) -> tuple[int, int, int]:
    """Decide what happens to each of these rules, and count those added, updated and removed."""
    added = updated = removed = 0
    for i in range(len(rules)):
        entry = entries[:, rules[i]]
        count, x, y = counts[entry[ITEMSET]], counts[entry[ANTECEDENT]], counts[entry[CONSEQUENT]]
        old = (
            float(entry[SIDES + ITEMSET]),
            float(entry[SIDES + ANTECEDENT]),
            float(entry[SIDES + CONSEQUENT]),
            float(entry[BASKETS]),
        )
        drifted = _has_drifted((float(count), float(x), float(y), float(baskets)), old, policy)
        stays, published = clears(policy.to_keep, count, x), entry[BASKETS] > 0
        add = (not published) & wanted[rules[i]] & clears(policy.to_add, count, x)
        remove = published & (not wanted[rules[i]] & stays)
        update = published & (not remove) & drifted
        verdicts[i] = ADDED * add | UPDATED * update | REMOVED * remove | DROPPED * (not stays)
        added, updated, removed = added + add, updated + update, removed + remove
    return added, updated, removed


@step
def _has_drifted(now: Counts, published: Counts, policy: Policy) -> bool:
    if policy.tolerance == 0:
        return now != published
    if not policy.watches_interest:
        return _measures_moved(now, published, policy.tolerance + ROUNDING)
    (count, x, y, baskets), (old, old_x, old_y, old_baskets) = now, published
    shortfall, old_shortfall = x * y - count * baskets, old_x * old_y - old * old_baskets
    return _is_off(
        shortfall * (old_x * old_baskets), old_shortfall * (x * baskets), policy.tolerance + ROUNDING
    )


@step
def _measures_moved(now: Counts, published: Counts, tolerance: Any) -> bool:
    """Support, confidence or lift. Each test compares two fractions, multiplied out."""
    (count, x, y, baskets), (old, old_x, old_y, old_baskets) = now, published
    return (
        _is_off(count * old_baskets, old * baskets, tolerance)
        | _is_off(count * old_x, old * x, tolerance)
        | _is_off(count * old_x * (baskets * old_y), old * x * (old_baskets * y), tolerance)
    )


@step
def _is_off(now: float, then: float, tolerance: float) -> bool:
    return abs(now - then) > then * tolerance


@kernel
def _apply(
    entries: Array,
    size: int,
    counts: Array,
    baskets: int,
    rules: Array,
    verdicts: Array,
    changes: Array,
    added: int,
    updated: int,
) -> int:
    """Carry out the verdicts and copy the changed entries into `changes`. Returns the ledger's new size."""
    added_end, updated_end, removed_end = added, added + updated, changes.shape[1]
    for i in range(
        len(rules) - 1, -1, -1
    ):  # backwards, so that the last entry can fill a dropped one's place
        rule, verdict = uint64(rules[i]), verdicts[i]
        if verdict & (ADDED | UPDATED):
            for side in range(SIDES):
                entries[SIDES + side, rule] = counts[np.uint32(entries[side, rule])]
            entries[BASKETS, rule] = baskets
        if verdict & (ADDED | UPDATED | REMOVED):
            added_end -= verdict == ADDED
            updated_end -= verdict == UPDATED
            removed_end -= verdict >= REMOVED
            place = uint64(
                added_end if verdict == ADDED else updated_end if verdict == UPDATED else removed_end
            )
            for field in range(FIELDS):
                changes[field, place] = entries[field, rule]
        if verdict & REMOVED:
            entries[BASKETS, rule] = 0
        if verdict & DROPPED:
            size -= 1
            for field in range(FIELDS):
                entries[field, rule] = entries[field, uint64(size)]
    return size
