"""The counting kernel against its plain twin, which takes one basket and one join at a time."""

import random
from collections import Counter, defaultdict
from math import inf

import numpy as np

import basketstream as bs
from basketstream.itemsets import frequent
from basketstream.itemsets.counting import count_baskets
from basketstream.itemsets.negative_border import ALL_PARTNERS, OWN, PARTNER, REST, UNHASHED
from basketstream.itemsets.trie import NO_SLOT, ROOT
from basketstream.kernels import cores


class PlainCounting:
    def __init__(self, trie):
        self.trie, self.nodes = trie, trie.nodes.copy()
        self.counts, self.counters = trie.counts.copy(), trie.counters.copy()
        self.arriving = {}  # the candidates that an arriving basket holds, each with its kind of counter

    def count(self, basket, change):
        siblings = []
        for item in basket:
            if (slot := self.trie.item_slot[item]) != NO_SLOT:
                siblings.append(self.trie.children[self.nodes[ROOT]["first_child"] + slot]["node"])
            elif change > 0:
                self.arriving[ROOT, int(item)] = "item"
        self.visit(siblings, 1, change)

    def visit(self, siblings, length, change):
        siblings = sorted(siblings)
        for place, node in enumerate(siblings):
            self.counts[node] += change
            if length == self.trie.state[0]["max_length"]:
                continue
            children = []
            for partner in self.nodes["slot"][siblings[:place]]:
                counter, is_own = self.counter_of(node, partner)
                if self.counters[counter] < 0:
                    children.append(~self.counters[counter])
                    continue
                self.counters[counter] += change
                if change > 0:
                    self.arriving[int(node), int(partner)] = "own counter" if is_own else "bucket"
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

    def itemset(self, node, partner):
        trie = self.trie
        if node == ROOT:
            return {partner}
        sibling = trie.children[self.nodes[self.nodes[node]["parent"]]["first_child"] + partner]
        return {*trie.members[trie.offsets[node] : trie.offsets[node + 1]].tolist(), int(sibling["item"])}


def test_the_kernel_leaves_what_its_plain_twin_leaves(monkeypatch):
    seen = Counter()

    def count_both_ways(trie, index, work, arrived, left, *others):
        plain = PlainCounting(trie)
        for rows, change in (left, -1), (arrived, 1):
            for row in rows:
                plain.count(index.items[index.offsets[row] : index.offsets[row + 1]], change)
        joins = count_baskets(trie, index, work, arrived, left, *others)

        nodes, counters = trie.state[0][["nodes", "counters"]]
        np.testing.assert_array_equal(trie.counts[:nodes], plain.counts[:nodes])
        np.testing.assert_array_equal(trie.counters[:counters], plain.counters[:counters])

        proposed = set(map(tuple, work.to_promote[: work.to_promote_size[0]].tolist()))
        assert {(node, partner) for node, partner in proposed if partner != ALL_PARTNERS} <= {*plain.arriving}
        holding = defaultdict(set)
        for row in np.flatnonzero(index.alive[: arrived[-1] + 1]).tolist():
            for item in index.items[index.offsets[row] : index.offsets[row + 1]].tolist():
                holding[item].add(row)
        for (node, partner), kind in plain.arriving.items():
            if len(set.intersection(*map(holding.get, plain.itemset(node, partner)))) >= 5:
                assert (node, partner) in proposed or (node, ALL_PARTNERS) in proposed
                seen[kind] += 1
        for node in np.flatnonzero(trie.nodes["overflows"][:nodes] > plain.nodes["overflows"][:nodes]):
            if trie.nodes[node]["overflows"] >= 8 + trie.nodes[node]["hash_mask"] // 16:
                assert (node, ALL_PARTNERS) in proposed
                seen["all partners"] += 1
        return joins

    monkeypatch.setattr(cores, "WORTH_SPLITTING", inf)
    monkeypatch.setattr(frequent, "count_baskets", count_both_ways)
    rng, items = random.Random(1), list(range(300))
    miner = bs.Miner(window=800, slide=100, min_count=5, max_length=3, related=0)
    for slides in (8, 3, 3):  # the favourites change, so that rare items meet often
        rng.shuffle(items)
        weights = [1 / (rank + 5) for rank in range(len(items))]
        miner.push([rng.choices(items, weights, k=rng.randint(1, 8)) for _ in range(100 * slides)])
    miner.push([rng.sample(items[:9], 7) for _ in range(300)])  # dense, so that visits fill their word
    assert seen.keys() == {"item", "own counter", "bucket", "all partners"}
