"""A rule is redundant if one with its consequent and a part of its antecedent is at least as confident."""

import numpy as np

from basketstream.columns.items import Ints, Mask
from basketstream.itemsets.frequent import FrequentItemsets
from basketstream.itemsets.trie import Trie, item_key, members_of, node_with
from basketstream.kernels.compiled import Array, int64, kernel
from basketstream.kernels.hash_table import ABSENT, probe, table_of
from basketstream.rules.candidate_rules import ANTECEDENT, CONSEQUENT, ITEMSET, rule_keys


def redundant(rules: Array, frequent: FrequentItemsets) -> Mask:
    """`rules` has the nodes of each rule's itemset, antecedent and consequent."""
    lengths = frequent.members.lengths.take(rules[ANTECEDENT])
    shorter = rules.compress(lengths < lengths.max(initial=0), axis=1)  # only these can make one redundant
    keys, found = rule_keys(shorter[ANTECEDENT], shorter[CONSEQUENT]), np.zeros(rules.shape[1], np.bool_)
    _find_redundant(frequent.trie, rules, table_of(keys, len(keys)), keys, shorter[ITEMSET], found)
    return found


@kernel
def _find_redundant(trie: Trie, rules: Array, table: Array, keys: Array, itemsets: Ints, found: Mask) -> None:
    """`table` and `keys` find a shorter rule by its sides, and `itemsets` has its itemset."""
    counts = trie.counts
    for rule in range(len(found)):
        itemset, antecedent = rules[ITEMSET, rule], int64(rules[ANTECEDENT, rule])
        members = members_of(trie, antecedent)
        for dropped in range(1, (1 << len(members)) - 1):  # a bit for each member
            key = trie.keys[antecedent]
            for place in range(len(members)):
                key -= item_key(trie, int64(members[place])) * (dropped >> place & 1)
            part = node_with(trie, key)
            other = table[probe(table, keys, part << 32 | rules[CONSEQUENT, rule])]
            if other != ABSENT and (
                int64(counts[itemsets[other]]) * counts[antecedent] >= int64(counts[itemset]) * counts[part]
            ):
                found[rule] = True
                break
