"""The rules that meet support and confidence, each beside the counts that it was last published with."""

from typing import NamedTuple

import numpy as np

from basketstream.items import Ints, Mask
from basketstream.mining.compiled import Array, kernel, resized, step
from basketstream.mining.derivation import RULE, Bar, clears
from basketstream.mining.table import ABSENT, positions, table_of
from basketstream.rules import COUNTS

ENTRY = np.dtype([*RULE.descr, *((name, np.int32) for name in COUNTS)])  # no baskets: not published
ADDED, UPDATED, REMOVED = range(3)
ROUNDING = 1e-12  # a measure that has moved by exactly the tolerance has not moved by more


class Policy(NamedTuple):
    to_add: Bar
    to_keep: Bar
    tolerance: float
    watches_interest: bool  # in place of support, confidence and lift


class Ledger:
    def __init__(self) -> None:
        self._entries = np.empty(0, ENTRY)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def entries(self) -> Array:
        return self._entries[: self._size]

    def extend(self, rules: Array) -> None:
        size = self._size + len(rules)
        if size > len(self._entries):
            self._entries = resized(self._entries, self._size, size + size // 2)
        _write(self._entries[self._size : size], rules)
        self._size = size

    def mark_published(self, antecedents: Ints, consequents: Ints, counts: list[Ints]) -> Mask:
        """Note the published counts of these rules. Returns which of them the ledger has."""
        keys = _keys(self.entries["antecedent"], self.entries["consequent"])
        places = positions(table_of(keys, len(keys)), keys, _keys(antecedents, consequents))
        known: Mask = places != ABSENT
        for name, column in zip(COUNTS, counts, strict=True):
            self._entries[name][places[known]] = column[known]
        return known

    def review(self, counts: Ints, baskets: int, policy: Policy, wanted: Mask | None) -> list[Array]:
        """The entries added, updated and removed. Entries that no longer meet `to_keep` are dropped."""
        changes, sizes = np.empty((3, self._size), ENTRY), np.zeros(3, np.int64)
        wanted = np.ones(self._size, np.bool_) if wanted is None else wanted
        self._size = _review(self.entries, counts, baskets, policy, wanted, changes, sizes)
        return [changed[:size] for changed, size in zip(changes, sizes.tolist(), strict=True)]


def _keys(antecedents: Ints, consequents: Ints) -> Ints:
    return antecedents.astype(np.int64) << 32 | consequents


@kernel
def _write(entries: Array, rules: Array) -> None:
    for i in range(len(rules)):
        entry, rule = entries[i], rules[i]
        entry.itemset, entry.antecedent, entry.consequent = rule.itemset, rule.antecedent, rule.consequent
        entry.baskets = 0


@kernel
def _review(
    entries: Array, counts: Array, baskets: int, policy: Policy, wanted: Array, changes: Array, sizes: Array
) -> int:
    size = len(entries)
    for i in range(size - 1, -1, -1):
        entry = entries[i]
        count, x, y = counts[entry.itemset], counts[entry.antecedent], counts[entry.consequent]
        stays = clears(policy.to_keep, count, x)
        if entry.baskets and not (stays and wanted[i]):
            changes[REMOVED, sizes[REMOVED]] = entry
            sizes[REMOVED] += 1
            entry.baskets = 0
        elif (
            _has_drifted(entry, count, x, y, baskets, policy)
            if entry.baskets
            else wanted[i] and clears(policy.to_add, count, x)
        ):
            kind = UPDATED if entry.baskets else ADDED
            entry.count, entry.antecedent_count, entry.consequent_count, entry.baskets = count, x, y, baskets
            changes[kind, sizes[kind]] = entry
            sizes[kind] += 1
        if not stays:
            size -= 1
            entries[i] = entries[size]
    return size


@step
def _has_drifted(entry: np.record, count: int, x: int, y: int, baskets: int, policy: Policy) -> bool:
    """Each test compares two fractions, multiplied out."""
    old, old_x, old_y, old_baskets = (
        entry.count,
        entry.antecedent_count,
        entry.consequent_count,
        entry.baskets,
    )
    if policy.tolerance == 0:
        return bool((count != old) | (x != old_x) | (y != old_y) | (baskets != old_baskets))
    if policy.watches_interest:
        now = float(x * y - count * baskets) * (old_x * old_baskets)
        return _is_off(now, float(old_x * old_y - old * old_baskets) * (x * baskets), policy.tolerance)
    now, then = float(count * old_x), float(old * x)
    return (
        _is_off(float(count * old_baskets), float(old * baskets), policy.tolerance)
        | _is_off(now, then, policy.tolerance)
        | _is_off(now * (baskets * old_y), then * (old_baskets * y), policy.tolerance)
    )


@step
def _is_off(now: float, then: float, tolerance: float) -> bool:
    return abs(now - then) > then * (tolerance + ROUNDING)
