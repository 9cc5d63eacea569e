"""The counting kernels against their plain twin, which takes one basket and one join at a time."""

import random
from collections import Counter
from math import inf

import numpy as np
import pytest

import basketstream as bs
from basketstream.itemsets import frequent
from basketstream.itemsets.negative_border import ALL_PARTNERS, OWN, PARTNER, REST, UNHASHED
from basketstream.itemsets.trie import NO_SLOT, ROOT
from basketstream.kernels import cores


class PlainCounting:
    def __init__(self, trie):
        self.trie, self.nodes = trie, trie.nodes.copy()
        self.counts, self.counters = trie.counts.copy(), trie.counters.copy()
        self.proposed, self.frequent, self.seen = set(), set(), Counter()

    def count(self, basket, item_counts, change):
        siblings = []
        for item in basket:
            if (slot := self.trie.item_slot[item]) != NO_SLOT:
                siblings.append(self.trie.children[self.nodes[ROOT]["first_child"] + slot]["node"])
            elif change > 0 and item_counts[item] >= self.trie.min_counts[1]:
                self.propose("item", ROOT, item)
        self.visit(siblings, 1, change)

    def visit(self, siblings, length, change):
        siblings = sorted(siblings)
        for place, node in enumerate(siblings):
            self.counts[node] += change
            if length == self.trie.state[0]["max_length"]:
                continue
            children, min_count = [], self.trie.min_counts[length + 1]
            for partner in self.nodes["slot"][siblings[:place]]:
                counter, is_own = self.counter_of(node, partner)
                if self.counters[counter] < 0:
                    children.append(~self.counters[counter])
                    continue
                self.counters[counter] += change
                if change > 0 and is_own and self.counters[counter] == min_count:
                    self.propose("own counter", node, partner)
                if change > 0 and not is_own and self.counters[counter] >= min_count:
                    self.overflow(node, partner)
            self.visit(children, length + 1, change)

    def counter_of(self, node, partner):
        first, mask = self.nodes[node][["first_counter", "hash_mask"]]
        if mask == UNHASHED:
            return first + partner, True
        bucket = first + partner % (mask + 1)
        while self.counters[bucket] < 0:
            entry = ~self.counters[bucket]
            if self.counters[entry + PARTNER] == partner:
                return entry + OWN, True
            bucket = entry + REST
        return bucket, False

    def overflow(self, node, partner):
        self.nodes["overflows"][node] += 1
        overflows, patience = self.nodes["overflows"][node], 8 + self.nodes["hash_mask"][node] // 16
        if overflows < patience:
            self.propose("bucket", node, partner)
        elif overflows == patience:
            self.propose("all partners", node, ALL_PARTNERS)

    def propose(self, why, node, partner):
        self.proposed.add((int(node), int(partner)))
        if why in ("item", "own counter"):
            self.frequent.add((int(node), int(partner)))
        self.seen[why] += 1


@pytest.mark.parametrize("kernel", ["count_baskets", "count_dense_baskets"])
def test_each_kernel_leaves_what_its_plain_twin_leaves(kernel, monkeypatch):
    seen, count_baskets, is_dense = Counter(), getattr(frequent, kernel), kernel == "count_dense_baskets"

    def count_both_ways(trie, index, work, arrived, left, *others):
        plain = PlainCounting(trie)
        for rows, change in (left, -1), (arrived, 1):
            for row in rows:
                plain.count(index.items[index.offsets[row] : index.offsets[row + 1]], index.counts, change)
        joins = count_baskets(trie, index, work, arrived, left, *others)

        nodes, counters = trie.state[0][["nodes", "counters"]]
        np.testing.assert_array_equal(trie.counts[:nodes], plain.counts[:nodes])
        np.testing.assert_array_equal(trie.counters[:counters], plain.counters[:counters])
        proposed = set(map(tuple, work.to_promote[: work.to_promote_size[0]].tolist()))
        if is_dense:  # it takes the baskets in another order, so other candidates find a bucket full
            assert proposed >= plain.frequent
        else:
            assert proposed == plain.proposed
        seen.update(plain.seen)
        return joins

    monkeypatch.setattr(cores, "WORTH_SPLITTING", inf)
    monkeypatch.setattr(frequent, "DENSE", 0 if is_dense else inf)
    monkeypatch.setattr(frequent, kernel, count_both_ways)
    rng, items = random.Random(1), list(range(300))
    miner = bs.Miner(window=800, slide=100, min_count=5, max_length=3, related=0, recent=0)
    for slides in (8, 3, 3):  # the favourites change, so that rare items meet often
        rng.shuffle(items)
        weights = [1 / (rank + 5) for rank in range(len(items))]
        miner.push([rng.choices(items, weights, k=rng.randint(1, 8)) for _ in range(100 * slides)])
    miner.push([rng.sample(items[:6], 5) for _ in range(200)])  # so alike that they fill a word of bits
    assert seen.keys() >= {"item", "own counter", "bucket"}
    assert is_dense or seen["all partners"]
