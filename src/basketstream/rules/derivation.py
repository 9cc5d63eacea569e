"""Apriori's rule generation: which rules enter the table as candidates.

An itemset I gives the rules I - Y → Y. Those with one item on the right enter with the itemset. Moving an
item to the right can only lower confidence, so a longer consequent enters only once a shorter one has passed.
"""

from basketstream.columns.items import Ints
from basketstream.itemsets.trie import ROOT, Trie, child_of, item_key, length_of, members_of, node_with
from basketstream.kernels.compiled import Array, inlined, int64, kernel, uint64
from basketstream.rules.candidate_rules import ANTECEDENT, CONSEQUENT, EXTENDED, ITEMSET, CandidateRules


def add_rules_of_itemsets(table: CandidateRules, trie: Trie, start: int, stop: int) -> None:
    table.make_room(trie.offsets.item(stop) - trie.offsets.item(start))
    table.size = _add_rules_of_itemsets(table.nodes, table.size, trie, start, stop)


def add_longer_consequents(table: CandidateRules, trie: Trie, passing: Ints, max_consequent: int) -> None:
    rows = passing[table.nodes[EXTENDED, passing] == 0]
    table.nodes[EXTENDED, rows] = 1
    antecedents = table.nodes[ANTECEDENT, rows]
    table.make_room(int((trie.offsets[antecedents + 1] - trie.offsets[antecedents]).sum()))
    table.size = _add_longer_consequents(table.nodes, table.size, trie, rows, max_consequent)


@kernel
def _add_rules_of_itemsets(nodes: Array, size: int, trie: Trie, start: int, stop: int) -> int:
    for itemset in range(start, stop):
        if length_of(trie, itemset) > 1:
            for member in range(trie.offsets[itemset], trie.offsets[itemset + 1]):
                item = child_of(trie, int64(ROOT), int64(trie.item_slot[trie.members[uint64(member)]]))
                size = _append(nodes, size, itemset, int64(trie.subsets[uint64(member)]), item)
    return size


@kernel
def _add_longer_consequents(nodes: Array, size: int, trie: Trie, rows: Array, max_consequent: int) -> int:
    for row in rows:
        left, right = int64(nodes[ANTECEDENT, row]), int64(nodes[CONSEQUENT, row])
        if length_of(trie, left) == 1 or length_of(trie, right) == max_consequent:
            continue
        last = 0  # only a later item may follow, so that each consequent is reached once
        for item in members_of(trie, right):
            last = max(last, item)
        for member in range(trie.offsets[left], trie.offsets[left + 1]):
            if trie.members[member] > last:
                longer = node_with(trie, trie.keys[right] + item_key(trie, int64(trie.members[member])))
                size = _append(nodes, size, int64(nodes[ITEMSET, row]), int64(trie.subsets[member]), longer)
    return size


@inlined
def _append(nodes: Array, size: int, itemset: int, antecedent: int, consequent: int) -> int:
    row = uint64(size)
    nodes[ITEMSET, row], nodes[ANTECEDENT, row], nodes[CONSEQUENT, row] = itemset, antecedent, consequent
    nodes[EXTENDED, row] = 0
    return size + 1
