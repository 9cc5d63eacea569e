"""Rule derivation: the rules that meet support and confidence now, and did not one window ago.

An itemset I gives the rules I - Y → Y. Moving an item to the right can only lower confidence, so a
consequent is tried only when every consequent one item shorter has passed.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from basketstream.mining.compiled import Array, Full, int64, kernel, popcount, step
from basketstream.mining.trie import ROOT, Trie, item_key, members_of, node_with

RULE = np.dtype([("itemset", np.uint32), ("antecedent", np.uint32), ("consequent", np.uint32)])


class Bar(NamedTuple):
    """The support and confidence that a rule must meet, in whole numbers."""

    count: int  # type: ignore[assignment]
    numerator: int
    denominator: int

    @staticmethod
    def of(count: int, confidence: Fraction) -> "Bar":
        return Bar(min(count, 2**31), *confidence.as_integer_ratio())


@step
def clears(bar: Bar, count: int, antecedent_count: int) -> bool:
    return (count >= bar.count) & (count * bar.denominator >= antecedent_count * bar.numerator)


@kernel
def find_stirred(
    trie: Trie, before: Array, bar: Bar, bar_before: Bar, max_consequent: int, found: Array
) -> int:
    """The itemsets that may have gained a rule, since their own count rose or a subset's fell."""
    size = 0
    for node in range(trie.state[0].nodes):
        count, start, stop = trie.counts[node], trie.offsets[node], trie.offsets[node + 1]
        if count < bar.count or stop - start < 2:
            continue
        # A rule with a longer consequent can appear under any rule that holds, new or not.
        has_longer = max_consequent != 1 and stop - start > 2
        stirred = False
        for subset in trie.subsets[start:stop]:
            held = clears(bar_before, before[node], before[subset])
            stirred |= clears(bar, count, trie.counts[subset]) & (has_longer | (not held))
        found[size] = node
        size += stirred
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
    """Write the itemsets' new rules into `rules`. A consequent is a bit mask over its itemset's members."""
    size = 0
    for node in itemsets:
        members = members_of(trie, node)
        longest = min(max_consequent or len(members), len(members) - 1)
        queue[0], passed[0] = 0, True
        head, tail = 0, 1
        while head < tail and popcount(queue[head]) < longest:
            for place in range(len(members) - 1, -1, -1):
                if queue[head] >> place:
                    break
                consequent = queue[head] | 1 << place
                if not _shorter_ones_passed(passed, consequent, len(members)):
                    continue
                left, right = _sides(trie, int64(node), consequent)
                if not clears(bar, trie.counts[node], trie.counts[left]):
                    continue
                queue[tail], passed[consequent] = consequent, True
                tail += 1
                if not clears(bar_before, before[node], before[left]):
                    if size == len(rules):
                        raise Full
                    rules[size].itemset, rules[size].antecedent, rules[size].consequent = node, left, right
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


@step
def _sides(trie: Trie, node: int, consequent: int) -> tuple[int, int]:
    members = members_of(trie, node)
    if popcount(consequent) == 1:
        place = popcount(consequent - 1)
        item_node = trie.cells[trie.nodes[ROOT].children + trie.item_slot[members[place]]]
        return int64(trie.subsets[trie.offsets[node] + place]), int64(item_node)
    key = 0
    for place in range(len(members)):
        if consequent >> place & 1:
            key += item_key(trie, int64(members[place]))
    return node_with(trie, trie.keys[node] - key), node_with(trie, key)


def new_rules(trie: Trie, before: Array, bar: Bar, bar_before: Bar, max_consequent: int, most: int) -> Array:
    """`before` has each node's count one window ago. Raises `Full` at more than `most` new rules."""
    nodes = int(trie.state[0]["nodes"])
    stirred = np.empty(nodes, np.int32)
    stirred = stirred[: find_stirred(trie, before, bar, bar_before, max_consequent, stirred)]
    # An itemset with k members has 2**k subsets, and each of them is a node.
    masks = min(nodes, 2 ** int(trie.state[0]["max_length"]))
    room = 4 * len(stirred)
    while True:
        queue, passed, rules = (
            np.empty(masks, np.int64),
            np.zeros(masks, np.bool_),
            np.empty(min(room, most), RULE),
        )
        try:
            return rules[
                : derive(trie, stirred, before, bar, bar_before, max_consequent, queue, passed, rules)
            ]
        except Full:
            if room >= most:
                raise
            room *= 8
