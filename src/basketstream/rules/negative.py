"""Negative rules, X → not y: y is bought much less often with X than in general, perhaps never.

Interest is at least minus y's support, so only a few very popular items can be such a y. For each, the
trie gets a second set of counts, taken over just the baskets that hold it.
"""

import numpy as np

from basketstream.columns.items import Ints, ItemLists
from basketstream.index.arrays import IndexArrays
from basketstream.index.lookup import find_rows
from basketstream.itemsets.budget import Budget
from basketstream.itemsets.counting import count_baskets
from basketstream.itemsets.frequent import FrequentItemsets
from basketstream.itemsets.trie import ROOT, Trie, members_of
from basketstream.itemsets.workspace import Workspace, scratch
from basketstream.kernels.compiled import Array, kernel
from basketstream.rules.candidate_rules import ANTECEDENT, COLUMNS, ITEMSET, CandidateRules
from basketstream.rules.filters import Counts

LINGER = 0.9  # an item's counts are kept up until its support is this far below what a rule needs
_COUNTS_A_RULE = 16  # so many counts, with their room to grow, take the memory of one rule


class NegativeRules:
    def __init__(self, frequent: FrequentItemsets, interest: float) -> None:
        self._frequent, self._interest = frequent, interest
        self._counts_with: dict[int, Ints] = {}
        self._nodes = 0

    def count(self, arrived: Ints, left: Ints) -> None:
        """Take in the slide that the trie has just followed."""
        trie, index = self._frequent.trie, self._frequent.index
        slide = [(rows, index.rows(rows)) for rows in (arrived, left)]
        for item, counts in self._counts_with.items():
            self._count(
                counts, *(np.repeat(rows, lists.lengths)[lists.items == item] for rows, lists in slide)
            )
            with scratch(index.arrays) as work:
                _count_new_nodes(trie, index.arrays, work, self._nodes, item, counts)

    def derive(self, least: int, budget: Budget) -> tuple[CandidateRules, Ints]:
        """The rules, and counts for them to point into: the trie's, then one for each rule's itemset."""
        frequent, trie, index = self._frequent, self._frequent.trie, self._frequent.index
        self._nodes = len(frequent)
        needed = self._interest * len(index)
        self._counts_with = {y: c for y, c in self._counts_with.items() if index.counts[y] >= LINGER * needed}
        can_grow = frequent.members.lengths < trie.state[0]["max_length"]
        antecedents = np.flatnonzero(frequent.meeting(least) & can_grow)
        antecedent_counts = frequent.counts[antecedents].astype(np.int64)

        found, counts = [np.empty((COLUMNS, 0), np.int32)], [frequent.counts]
        popular = np.flatnonzero(index.counts >= max(least, int(needed))).tolist()
        for item in popular:
            if max(len(popular) * len(frequent) // _COUNTS_A_RULE, sum(map(len, counts[1:]))) > budget.rules:
                raise budget.passed_by("negative rules", "raise negative_interest or min_count")
            if item not in self._counts_with:
                self._counts_with[item] = self._count_afresh(item)
            joint = self._counts_with[item][antecedents]
            # An antecedent that holds the item has full confidence, so it does not pass.
            measures = Counts(joint.astype(np.int64), antecedent_counts, index.counts[[item]], len(index))
            passed = measures.interest <= -self._interest
            single = index.named(ItemLists(np.array([0, 1]), np.array([item]), ()))
            node = frequent.nodes_of(single)[0]
            found.append(np.full((COLUMNS, np.count_nonzero(passed)), node, np.int32))
            found[-1][ANTECEDENT] = antecedents[passed]
            counts.append(joint[passed])
        table = CandidateRules()
        table.nodes = np.concatenate(found, axis=1)
        table.size = table.nodes.shape[1]
        table.nodes[ITEMSET] = len(frequent) + np.arange(table.size)
        return table, np.concatenate(counts)

    def _count_afresh(self, item: int) -> Ints:
        trie, index = self._frequent.trie, self._frequent.index
        counts = np.zeros(len(trie.counts), np.int32)
        if trie.state[0]["has_border"]:
            self._count(counts, index.holding(item), np.empty(0, np.int64))
        else:  # no basket can be counted into it, so each node is looked up
            index.build_bitmaps()
            with scratch(index.arrays) as work:
                _count_new_nodes(trie, index.arrays, work, ROOT + 1, item, counts)
        return counts

    def _count(self, counts: Ints, arrived: Ints, left: Ints) -> None:
        trie, index = self._frequent.trie, self._frequent.index.arrays
        with scratch(index, len(trie.nodes)) as work:
            count_baskets(trie, index, work, arrived, left, counts, False, 0, 1)


@kernel
def _count_new_nodes(
    trie: Trie, index: IndexArrays, work: Workspace, first: int, item: int, counts: Array
) -> None:
    for node in range(first, trie.state[0].nodes):
        members = members_of(trie, node)
        if len(members) == trie.state[0].max_length:
            continue
        for i in range(len(members)):
            work.itemset[i] = members[i]
        work.itemset[len(members)] = item
        counts[node] = find_rows(index, work.itemset[: len(members) + 1], work.rows)
