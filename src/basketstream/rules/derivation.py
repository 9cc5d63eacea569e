"""Rule derivation: the rules that meet support and confidence now, and did not one window ago.

An itemset I gives the rules I - Y → Y. Moving an item to the right can only lower confidence, so a longer
consequent is a candidate only once the rule before it has held. Every candidate is either *watched* here,
or holds and has been handed out.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from basketstream.columns.items import end_to_end
from basketstream.itemsets.trie import ROOT, Trie, child_of, item_key, length_of, members_of, node_with
from basketstream.kernels.compiled import Array, Full, int64, kernel, step, uint64, with_room
from basketstream.kernels.cores import span_jobs

# Rules are the columns of an array whose rows are these nodes.
ITEMSET, ANTECEDENT, CONSEQUENT = range(SIDES := 3)
_HAS_HELD = np.int32(-(2**31))  # a bit in a watched consequent: its longer ones are candidates already
_MOST = 2**31 - 1  # more than any count


class Bar(NamedTuple):
    """The support and confidence that a rule must meet, in whole numbers."""

    count: int  # type: ignore[assignment]
    numerator: int
    denominator: int

    @staticmethod
    def of(count: int, confidence: Fraction) -> "Bar":
        return Bar(min(count, _MOST), *_within_reach(confidence).as_integer_ratio())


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


@step
def clears(bar: Bar, count: int, antecedent_count: int) -> bool:
    """Both margins are tested at once, since a branch on the first could not be foreseen."""
    return (count - bar.count) | (count * bar.denominator - antecedent_count * bar.numerator) >= 0


class Derivation:
    def __init__(self, max_consequent: int) -> None:
        self._max_consequent = max_consequent
        self._watched = np.empty((SIDES, 0), np.int32)
        self._size = 0
        self._nodes = 0  # whose rules have been listed

    def __len__(self) -> int:
        return self._size

    def sweep(self, counts: Array, bar: Bar) -> list[Callable[[], Array]]:
        """Jobs that find the places of the watched rules that hold now."""

        def find(start: int, stop: int) -> Array:
            places = np.empty(stop - start, np.int32)
            return places[: _find_cleared(counts, bar, self._watched, start, places)]

        return span_jobs(0, self._size, find)

    def new_rules(self, trie: Trie, bar: Bar, swept: list[Array], most: int) -> Array:
        """The rules that the sweep found, and those of new itemsets. Raises `Full` at more than `most`."""
        cleared = end_to_end(swept, np.int32)
        first, self._nodes = self._nodes, trie.state["nodes"].item()
        links = trie.offsets.item(self._nodes) - trie.offsets.item(first)
        self._make_room(links)
        rules = np.empty((SIDES, min(len(cleared) + links, most) + 1), np.int32)
        self._size, found = derive(trie, bar, cleared, first, self._watched, self._size, rules)
        rules = rules[:, :found]
        return rules if self._max_consequent == 1 else self._with_longer_consequents(trie, bar, rules, most)

    def watch(self, rules: Array) -> None:
        """These rules no longer hold."""
        if not rules.size:
            return
        self._make_room(rules.shape[1])
        start, self._size = self._size, self._size + rules.shape[1]
        self._watched[:, start : self._size] = rules
        if self._max_consequent != 1:
            self._watched[CONSEQUENT, start : self._size] ^= _HAS_HELD

    def _with_longer_consequents(self, trie: Trie, bar: Bar, rules: Array, most: int) -> Array:
        levels = [rules]
        while (parents := levels[-1]).size:
            most -= parents.shape[1]
            lengths = trie.offsets[parents[ANTECEDENT] + 1] - trie.offsets[parents[ANTECEDENT]]
            self._make_room(candidates := int(lengths.sum()))
            rules = np.empty((SIDES, min(candidates, most) + 1), np.int32)
            arrays = np.ascontiguousarray(parents), self._watched, self._size, rules
            self._size, found = lengthen(trie, bar, self._max_consequent, *arrays)
            levels.append(rules[:, :found])
        rules = np.concatenate(levels, axis=1)
        rules[CONSEQUENT] &= ~_HAS_HELD
        return rules

    def _make_room(self, more: int) -> None:
        self._watched = with_room(self._watched, self._size, self._size + more + 1)


@kernel
def _find_cleared(counts: Array, bar: Bar, watched: Array, start: int, places: Array) -> int:
    """Of `len(places)` watched rules from `start`, list those that clear the bar, and say how many."""
    itemsets, antecedents, size = watched[ITEMSET][start:], watched[ANTECEDENT][start:], 0
    for i in range(len(places)):
        if clears(bar, counts[np.uint32(itemsets[i])], counts[np.uint32(antecedents[i])]):
            places[size] = start + i
            size += 1
    return size


@kernel
def derive(
    trie: Trie, bar: Bar, cleared: Array, first: int, watched: Array, size: int, rules: Array
) -> tuple[int, int]:
    """Move the cleared rules into `rules`, and sort the one-item consequents of the nodes from `first` on.

    Returns the sizes of `watched` and `rules`.
    """
    if len(cleared) >= rules.shape[1]:
        raise Full
    for found in range(len(cleared)):
        place = cleared[len(cleared) - 1 - found]  # backwards, so that the last rule can fill the gap
        size -= 1
        for side in range(SIDES):
            rules[side, found], watched[side, place] = watched[side, place], watched[side, size]
    found = len(cleared)
    for node in range(first, trie.state[0].nodes):
        for link in range(trie.offsets[node], trie.offsets[node + 1] if length_of(trie, node) > 1 else 0):
            item = child_of(trie, int64(ROOT), int64(trie.item_slot[trie.members[uint64(link)]]))
            rule = int64(node), int64(trie.subsets[uint64(link)]), item
            size, found = _sort(trie.counts, bar, rule, watched, size, rules, found)
    return size, found


@kernel
def lengthen(
    trie: Trie, bar: Bar, max_consequent: int, parents: Array, watched: Array, size: int, rules: Array
) -> tuple[int, int]:
    """Sort the rules that move one more item to the right, from those that hold for the first time."""
    found = int64(0)
    for parent in range(parents.shape[1]):
        left, right = int64(parents[ANTECEDENT, parent]), int64(parents[CONSEQUENT, parent])
        if right < 0 or length_of(trie, left) == 1 or length_of(trie, right) == max_consequent:
            continue
        last = 0  # only a later item may follow, so that each consequent is reached once
        for item in members_of(trie, right):
            last = max(last, item)
        for link in range(trie.offsets[left], trie.offsets[left + 1]):
            if trie.members[link] > last:
                longer = node_with(trie, trie.keys[right] + item_key(trie, int64(trie.members[link])))
                rule = int64(parents[ITEMSET, parent]), int64(trie.subsets[link]), longer
                size, found = _sort(trie.counts, bar, rule, watched, size, rules, found)
    return size, found


@step
def _sort(
    counts: Array, bar: Bar, rule: tuple[int, int, int], watched: Array, size: int, rules: Array, found: int
) -> tuple[int, int]:
    """Append a rule to `rules` if it holds, or else to `watched`. Both have a column to spare."""
    for side in range(SIDES):
        watched[side, uint64(size)] = rules[side, uint64(found)] = rule[side]
    holds = clears(bar, counts[uint64(rule[ITEMSET])], counts[uint64(rule[ANTECEDENT])])
    if found + holds == rules.shape[1]:
        raise Full
    return size + (not holds), found + holds
