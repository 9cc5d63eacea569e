"""The rules that meet support and confidence, each beside the counts that it was last published with."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from basketstream.columns.items import Ints, Mask, end_to_end
from basketstream.kernels.compiled import Array, kernel, uint64, with_room
from basketstream.kernels.cores import span_jobs
from basketstream.kernels.hash_table import ABSENT, positions, table_of
from basketstream.rules.derivation import ANTECEDENT, CONSEQUENT, SIDES
from basketstream.rules.verdicts import (
    ADDED,
    BASKETS,
    BLOCK,
    DROPPED,
    FIELDS,
    REMOVED,
    SHIFT,
    UPDATED,
    Policy,
    find_verdicts,
)

_ALL_WANTED = np.ones(BLOCK, np.bool_)


class Review(NamedTuple):
    """The rules added, updated and removed, in that order."""

    sides: Array  # all their antecedents, then all their consequents
    counts: Array
    cuts: tuple[int, int]  # where the last two kinds start
    dropped: Array  # the rules that have left the ledger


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
        if not rules.size:
            return
        start, size = self._size, self._size + rules.shape[1]
        self._entries = with_room(self._entries, start, size)
        self._entries[:SIDES, start:size], self._entries[SIDES:, start:size] = rules, 0
        self._size = size

    def mark_published(self, published: Array, nodes: Ints) -> Mask:
        """Note the counts of these entries, whose sides `nodes` translates. Marks those that it lacks."""
        keys = _keys(self.entries[ANTECEDENT], self.entries[CONSEQUENT])
        left, right = nodes.take(published[ANTECEDENT]), nodes.take(published[CONSEQUENT])
        places = positions(table_of(keys, len(keys)), keys, _keys(left, right))
        _copy_counts(np.ascontiguousarray(published), places, self._entries)
        return np.equal(places, ABSENT)

    def sweep(
        self, counts: Ints, baskets: int, policy: Policy, wanted: Mask | None, first: int = 0
    ) -> list[Callable[[], Array]]:
        """Jobs that find the verdicts on the entries from `first` on."""
        facts = self._entries, counts, baskets, policy, _ALL_WANTED if wanted is None else wanted

        def find(start: int, stop: int) -> Array:
            verdicts, block = np.empty(stop - start, np.int64), np.empty((SIDES + 1, BLOCK), np.int32)
            return verdicts[: find_verdicts(*facts, start, block, verdicts)]

        return span_jobs(first, self._size, find)

    def review(self, counts: Ints, baskets: int, swept: list[Array]) -> Review:
        """Carry out the verdicts on all entries."""
        entries, verdicts = self._entries, end_to_end(swept, np.int64)
        most = len(verdicts)
        sides, published = np.empty(2 * most, np.int32), np.empty((FIELDS - SIDES, most), np.int64)
        dropped = np.empty((SIDES, most), np.int32)
        added, updated, changed = _apply(entries, counts, baskets, verdicts, sides, published)
        gone = _drop(entries, self._size, verdicts, dropped)
        self._size -= gone
        cuts = added, added + updated
        return Review(sides[: 2 * changed], published[:, :changed], cuts, dropped[:, :gone])


def _keys(antecedents: Ints, consequents: Ints) -> Ints:
    return antecedents.astype(np.int64) << 32 | consequents


@kernel
def _copy_counts(published: Array, places: Array, entries: Array) -> None:
    for field in range(SIDES, FIELDS):
        for i in range(len(places)):
            if places[i] != ABSENT:
                entries[field, places[i]] = published[field, i]


@kernel
def _apply(
    entries: Array, counts: Array, baskets: int, verdicts: Array, sides: Array, published: Array
) -> tuple[int, int, int]:
    """Note what is now published, and list it. Returns how many rules were added, updated, and changed."""
    added = updated = changed = 0
    for verdict in verdicts:
        added, updated = added + (verdict & ADDED != 0), updated + (verdict & UPDATED != 0)
        changed += verdict & (ADDED | UPDATED | REMOVED) != 0
    next_added, next_updated, next_removed = 0, added, added + updated
    for verdict in verdicts:
        if not verdict & (ADDED | UPDATED | REMOVED):
            continue
        entry, removed = uint64(verdict >> SHIFT), verdict & REMOVED != 0
        place = uint64(next_removed if removed else next_added if verdict & ADDED else next_updated)
        next_added += verdict & ADDED != 0
        next_updated += verdict & UPDATED != 0
        next_removed += removed
        sides[place], sides[uint64(changed) + place] = entries[ANTECEDENT, entry], entries[CONSEQUENT, entry]
        for side in range(SIDES):  # a removed rule keeps the counts that it was published with
            old, new = entries[SIDES + side, entry], counts[np.uint32(entries[side, entry])]
            published[side, place] = entries[SIDES + side, entry] = old if removed else new
        published[SIDES, place] = entries[BASKETS, entry] if removed else baskets
        entries[BASKETS, entry] = 0 if removed else baskets
    return added, updated, changed


@kernel
def _drop(entries: Array, size: int, verdicts: Array, dropped: Array) -> int:
    gone = 0
    for verdict in verdicts[::-1]:  # backwards, so that the last entry can fill the gap
        if verdict & DROPPED:
            entry = uint64(verdict >> SHIFT)
            for side in range(SIDES):
                dropped[side, gone] = entries[side, entry]
            gone += 1
            for field in range(FIELDS):
                entries[field, entry] = entries[field, uint64(size - gone)]
    return gone
