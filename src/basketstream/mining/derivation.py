"""Rule derivation: the rules that meet support and confidence now, and did not one window ago.

An itemset I gives the rules I - Y → Y. Moving an item to the right can only lower confidence, so a
consequent is tried only when every consequent one item shorter has passed.
"""

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from basketstream.mining.compiled import Array, Full, int64, kernel, step, uint64, view
from basketstream.mining.cores import in_parts
from basketstream.mining.intrinsics import popcount
from basketstream.mining.trie import ROOT, Trie, child_of, item_key, members_of, node_with

# Rules are the columns of an array whose rows are these nodes.
ITEMSET, ANTECEDENT, CONSEQUENT = range(SIDES := 3)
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
    return (count >= bar.count) & (count * bar.denominator >= antecedent_count * bar.numerator)


@kernel
def _list_links(trie: Trie, first: int, links: Array, size: int) -> int:
    """Append an itemset and an antecedent for each one-item consequent of the nodes from `first` on."""
    for node in range(first, trie.state[0].nodes):
        for subset in trie.subsets[trie.offsets[node] : trie.offsets[node + 1]]:
            links[uint64(size), ITEMSET], links[uint64(size), ANTECEDENT] = node, subset
            size += subset != ROOT
    return size


@kernel
def _find_cleared(counts: Array, bar: Bar, links: Array, start: int, found: Array) -> int:
    """Of `len(found)` links from `start`, list those that clear the bar, and say how many."""
    size = 0
    for i in range(len(found)):
        link = uint64(start + i)
        if clears(bar, counts[links[link, ITEMSET]], counts[links[link, ANTECEDENT]]):
            found[size] = start + i
            size += 1
    return size


@kernel
def _take_out(links: Array, size: int, places: Array) -> int:
    for place in places[::-1]:
        size -= 1
        links[place, ITEMSET], links[place, ANTECEDENT] = links[size, ITEMSET], links[size, ANTECEDENT]
    return size


@kernel
def derive(
    trie: Trie,
    itemsets: Array,
    before: Array,
    bar: Bar,
    bar_before: Bar,
    max_consequent: int,
    queue: Array,
    passed: Array,
    rules: Array,
) -> int:
    """Write the sorted itemsets' new rules into `rules`. A consequent is a bit mask over the members."""
    size, last = 0, ROOT
    for node in itemsets:
        if node == last:
            continue
        last = node
        members = members_of(trie, node)
        longest = min(max_consequent or len(members), len(members) - 1)
        queue[0], passed[0] = 0, True
        head, tail = 0, 1
        while head < tail and popcount(queue[head]) < longest:
            for place in range(len(members) - 1, -1, -1):
                if queue[head] >> place:
                    break
                consequent = queue[head] | 1 << place
                if head and not _shorter_ones_passed(passed, consequent, len(members)):
                    continue
                left, right = _sides(trie, int64(node), consequent)
                if not clears(bar, trie.counts[node], trie.counts[left]):
                    continue
                queue[tail], passed[consequent] = consequent, True
                tail += 1
                if not clears(bar_before, before[node], before[left]):
                    if size == rules.shape[1]:
                        raise Full
                    rules[ITEMSET, size], rules[ANTECEDENT, size], rules[CONSEQUENT, size] = node, left, right
                    size += 1
            head += 1
        for consequent in queue[:tail]:
            passed[consequent] = False
    return size


@step
def _shorter_ones_passed(passed: Array, consequent: int, length: int) -> bool:
    for place in range(length):
        if consequent >> place & 1 and not passed[consequent ^ 1 << place]:
            return False
    return True


@view
def _sides(trie: Trie, node: int, consequent: int) -> tuple[int, int]:
    if consequent & (consequent - 1):
        return _sides_by_key(trie, node, consequent)
    link = uint64(trie.offsets[node] + popcount(consequent - 1))
    return int64(trie.subsets[link]), child_of(trie, int64(ROOT), int64(trie.item_slot[trie.members[link]]))


@step
def _sides_by_key(trie: Trie, node: int, consequent: int) -> tuple[int, int]:
    members = members_of(trie, node)
    key = 0
    for place in range(len(members)):
        if consequent >> place & 1:
            key += item_key(trie, int64(members[place]))
    return node_with(trie, trie.keys[node] - key), node_with(trie, key)


class Derivation:
    """Watches the rules with one item on the right that do not hold, and derives an itemset when one does.

    A longer consequent can appear under any rule that holds, so where those are wanted it watches all.
    """

    def __init__(self, trie: Trie, max_consequent: int) -> None:
        self._max_consequent = max_consequent
        self._counts, self._bar = np.zeros(len(trie.counts), np.int32), Bar(1, 0, 1)  # one window ago
        self._links = np.empty((len(trie.subsets), 2), np.uint32)
        self._watched = self._nodes = 0

    def watch(self, rules: Array) -> None:
        """These rules no longer hold."""
        if self._max_consequent == 1:
            start, self._watched = self._watched, self._watched + rules.shape[1]
            self._links[start : self._watched] = rules[:CONSEQUENT].T

    def new_rules(self, trie: Trie, bar: Bar, most: int) -> Array:
        """Raises `Full` at more than `most`."""
        watched = self._watched = _list_links(trie, self._nodes, self._links, self._watched)
        nodes = self._nodes = int(trie.state[0]["nodes"])

        def sweep(part: int, parts: int) -> Array:
            start = watched * part // parts
            found = np.empty(watched * (part + 1) // parts - start, np.int32)
            return found[: _find_cleared(trie.counts, bar, self._links, start, found)]

        cleared = np.concatenate(in_parts(watched / 4, sweep))
        stirred = np.sort(self._links[:, ITEMSET][cleared])
        if self._max_consequent == 1:
            self._watched = _take_out(self._links, watched, cleared)
        # An itemset with k members has 2**k subsets, and each of them is a node.
        masks = min(nodes, 2 ** int(trie.state[0]["max_length"]))
        room = len(stirred)
        while True:
            rules = np.empty((SIDES, min(room, most)), np.int32)
            scratch = np.empty(masks, np.int64), np.zeros(masks, np.bool_)
            try:
                size = derive(
                    trie, stirred, self._counts, bar, self._bar, self._max_consequent, *scratch, rules
                )
            except Full:
                if room >= most:
                    raise
                room *= 8
            else:
                self._counts[:nodes], self._bar = trie.counts[:nodes], bar
                return rules[:, :size]
